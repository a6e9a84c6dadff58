package alignment

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"phylo/internal/alphabet"
)

// Dataset is an alignment made ready for analysis. It is the same whatever the order of the file's rows.
type Dataset struct {
	Taxa  []string // sorted bytewise
	Empty []string // the taxa left out because they have no data
	Sites int      // the columns of the original alignment
	// Parts has one entry for each partition that holds data, or one in all if there are no partitions.
	Parts           []*Patterns
	Notes, Warnings []string
}

// Type returns dna, protein or standard, or mixed if the partitions differ.
func (d *Dataset) Type() string {
	kind := d.Parts[0].Alphabet.Type
	if slices.ContainsFunc(d.Parts, func(p *Patterns) bool { return p.Alphabet.Type != kind }) {
		return "mixed"
	}
	return TypeName(kind)
}

// Patterns returns the number of patterns in all the partitions.
func (d *Dataset) Patterns() int {
	total := 0
	for _, p := range d.Parts {
		total += len(p.Weights)
	}
	return total
}

// Scheme returns the partitions as they are analysed.
func (d *Dataset) Scheme() *Scheme {
	s := &Scheme{}
	for _, p := range d.Parts {
		ranges := p.ranges
		if ranges == nil {
			sites := make([]int, len(p.Columns))
			for i, column := range p.Columns {
				sites[i] = int(column) + 1
			}
			ranges = rangesOf(sites)
		}
		s.Partitions = append(s.Partitions, Partition{Name: p.Name, Model: p.Model, Type: p.Alphabet.Type, Ranges: ranges})
	}
	return s
}

// Subset returns the data of some taxa, in the order given. The patterns keep their
// order, weights and counts, even where they become equal, and rows are shared with d.
func (d *Dataset) Subset(taxa []int) *Dataset {
	sub := *d
	sub.Taxa, sub.Parts = pick(d.Taxa, taxa), make([]*Patterns, len(d.Parts))
	for i, p := range d.Parts {
		q := *p
		q.Rows = pick(p.Rows, taxa)
		sub.Parts[i] = &q
	}
	return &sub
}

func pick[T any](items []T, indices []int) []T {
	picked := make([]T, len(indices))
	for i, index := range indices {
		picked[i] = items[index]
	}
	return picked
}

// Distinct sets aside the sequences that are identical to an earlier one in every partition.
// copies[i] lists the indices in d.Taxa of the taxa that reduced.Taxa[i] stands for, itself first.
func (d *Dataset) Distinct() (reduced *Dataset, copies [][]int) {
	var kept []int
	var hash maphash.Hash
	groups := make(map[uint64][]int, len(d.Taxa))
	for taxon := range d.Taxa {
		hash.Reset()
		for _, p := range d.Parts {
			_, _ = hash.Write(p.Rows[taxon]) // never fails
		}
		key := hash.Sum64()
		if i := slices.IndexFunc(groups[key], func(group int) bool { return d.identical(kept[group], taxon) }); i >= 0 {
			copies[groups[key][i]] = append(copies[groups[key][i]], taxon)
			continue
		}
		groups[key] = append(groups[key], len(kept))
		kept, copies = append(kept, taxon), append(copies, []int{taxon})
	}
	return d.Subset(kept), copies
}

func (d *Dataset) identical(a, b int) bool {
	return !slices.ContainsFunc(d.Parts, func(p *Patterns) bool { return !bytes.Equal(p.Rows[a], p.Rows[b]) })
}

// Digest identifies the names, cells and partitions. Neither the format of the file nor the order of its rows affects it.
func (d *Dataset) Digest() [32]byte {
	hash := sha256.New()
	var buffer []byte
	number := func(n int) { buffer = binary.AppendUvarint(buffer, uint64(n)) }
	texts := func(texts ...string) {
		number(len(texts))
		for _, text := range texts {
			number(len(text))
			buffer = append(buffer, text...)
		}
	}
	flush := func(rows [][]alphabet.Code) {
		hash.Write(buffer)
		buffer = buffer[:0]
		for _, codes := range rows {
			hash.Write(codes)
		}
	}
	texts(d.Taxa...)
	texts(d.Empty...)
	number(d.Sites)
	for _, p := range d.Parts {
		texts(p.Name, p.Model, p.Alphabet.Symbols)
		for _, mask := range p.Alphabet.Masks {
			number(int(mask))
		}
		number(len(p.Weights))
		for _, weight := range p.Weights {
			number(weight)
		}
		number(len(p.Columns))
		for i, column := range p.Columns {
			number(int(column))
			number(int(p.PatternOf[i]))
		}
		flush(p.Rows)
	}
	return [32]byte(hash.Sum(nil))
}
