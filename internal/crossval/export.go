package crossval

import (
	"io"
	"slices"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
	"phylo/internal/fault"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
)

// Alignment is one of a split's two sets of sites, with every taxon that the split keeps.
type Alignment struct {
	parts []*likelihood.Partition
	names [][]string
}

// Alignments returns the training sites and the test sites.
func (s *Split) Alignments() (train, test Alignment) {
	return Alignment{s.train, s.names}, Alignment{s.test, s.names}
}

// CheckWritable refuses data that one FASTA file cannot hold.
func CheckWritable(p *problem.Problem) error {
	first := p.Partitions[0].Patterns
	for _, part := range p.Partitions {
		if part.Patterns.Alphabet.Symbols != first.Alphabet.Symbols || !slices.Equal(part.Patterns.Alphabet.Masks, first.Alphabet.Masks) {
			return fault.Input("partitions %s and %s have different states, which one FASTA file cannot hold; split each kind of data on its own", first.Name, part.Patterns.Name)
		}
	}
	return nil
}

// places returns the column of the written alignment for each site of each partition.
func (a Alignment) places() (places [][]int32, sites int) {
	all := columns(a.parts)
	for _, part := range a.parts {
		own := make([]int32, len(part.Patterns.Columns))
		for i, column := range part.Patterns.Columns {
			place, _ := slices.BinarySearch(all, int(column)+1)
			own[i] = int32(place)
		}
		places = append(places, own)
	}
	return places, len(all)
}

// WriteFASTA writes the sites in their original order.
func (a Alignment) WriteFASTA(w io.Writer) error {
	places, sites := a.places()
	var rows [][]alphabet.Code
	for row, names := range a.names {
		codes := make([]alphabet.Code, sites)
		for i, part := range a.parts {
			for site, pattern := range part.Patterns.PatternOf {
				codes[places[i][site]] = part.Patterns.Rows[row][pattern]
			}
		}
		for range names {
			rows = append(rows, codes)
		}
	}
	return alignment.WriteFASTA(w, slices.Concat(a.names...), rows, a.parts[0].Patterns.Alphabet)
}

// WritePartitions writes where the partitions are in what WriteFASTA writes.
func (a Alignment) WritePartitions(w io.Writer) error {
	places, _ := a.places()
	var written alignment.Dataset
	for i, part := range a.parts {
		patterns := *part.Patterns
		patterns.Columns, written.Parts = places[i], append(written.Parts, &patterns)
	}
	return written.Scheme().Write(w)
}
