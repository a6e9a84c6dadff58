package problem

import (
	"slices"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
	"phylo/internal/likelihood"
)

// Rows returns some sites of Data with a row for each of the problem's, as the engine takes them.
func (p *Problem) Rows(part *alignment.Patterns) *alignment.Patterns {
	own := *part
	own.Rows = make([][]alphabet.Code, len(p.Names))
	for taxon, row := range p.rowOf {
		if row >= 0 {
			own.Rows[row] = part.Rows[taxon]
		}
	}
	for row, names := range p.Names {
		if len(names) == 0 {
			own.Rows[row] = slices.Repeat([]alphabet.Code{part.Alphabet.Missing()}, len(part.Weights))
		}
	}
	return &own
}

// Repartition divides the same sites anew. The partitions give each part its model and rate, and are completed here.
func (p *Problem) Repartition(parts []*alignment.Patterns, partitions []*likelihood.Partition) {
	p.Data.Parts, p.Partitions, p.Unchosen = parts, partitions, nil
	p.ranges = savedRanges(p.Data)
	p.attachRows()
}

// Sample returns the problem of some rows, without the constraint, to choose models on. It shares Data with p.
func (p *Problem) Sample(rows []int) *Problem {
	sample, renumbered := *p, slices.Repeat([]int{-1}, len(p.Names))
	sample.Partitions, sample.Names, sample.rowOf, sample.Constraint = likelihood.Clone(p.Partitions), nil, nil, nil
	for i, row := range rows {
		sample.Names, renumbered[row] = append(sample.Names, p.Names[row]), i
	}
	for _, row := range p.rowOf {
		sample.rowOf = append(sample.rowOf, renumbered[row])
	}
	sample.attachRows()
	return &sample
}

func (p *Problem) attachRows() {
	for i, part := range p.Data.Parts {
		p.Partitions[i].Patterns = p.Rows(part)
		if p.Partitions[i].Grouping = likelihood.Group(p.Partitions[i].Patterns); p.Linkage == Separate {
			p.Partitions[i].LengthSet = i
		}
	}
}
