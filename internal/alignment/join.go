package alignment

import (
	"cmp"
	"slices"

	"phylo/internal/alphabet"
)

// CanJoin reports whether two partitions code their cells alike, so that one model can serve both.
func CanJoin(p, q *Patterns) bool {
	return p.Alphabet.Type == q.Alphabet.Type && p.Alphabet.Symbols == q.Alphabet.Symbols && slices.Equal(p.Alphabet.Masks, q.Alphabet.Masks)
}

// Join makes one nameless partition of several that have the same rows and pass CanJoin.
func Join(parts ...*Patterns) *Patterns {
	type site struct {
		column, pattern int32
		part            *Patterns
	}
	var sites []site
	var ranges []Range
	for _, p := range parts {
		for i, column := range p.Columns {
			sites = append(sites, site{column, p.PatternOf[i], p})
		}
		ranges = append(ranges, p.ranges...)
	}
	slices.SortFunc(sites, func(a, b site) int { return cmp.Compare(a.column, b.column) })
	rows := matrix(len(parts[0].Rows), len(sites))
	for taxon, codes := range rows {
		for i, s := range sites {
			codes[i] = s.part.Rows[taxon][s.pattern]
		}
	}
	joined := compress(rows, columnRange(0, len(sites)), asCoded(parts[0].Alphabet))
	for i, s := range sites {
		joined.Columns[i] = s.column
	}
	if !slices.ContainsFunc(parts, func(p *Patterns) bool { return p.ranges == nil }) {
		joined.ranges = ranges
	}
	return joined
}

// asCoded is the coder of cells that are codes already.
func asCoded(a *alphabet.Alphabet) *coder {
	c := &coder{alphabet: a}
	for code := range c.codes {
		c.codes[code] = alphabet.Code(code)
	}
	return c
}

// OfTaxa returns the sites of some taxa, with the patterns that they do not tell apart made one.
func (p *Patterns) OfTaxa(taxa []int) *Patterns {
	q := compress(pick(p.Rows, taxa), p.PatternOf, asCoded(p.Alphabet))
	q.Name, q.Model, q.Columns, q.ranges = p.Name, p.Model, p.Columns, p.ranges
	return q
}
