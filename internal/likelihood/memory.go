package likelihood

import (
	"bytes"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
)

// Bytes estimates the memory that e holds, once it has stored its messages.
func (e *Engine) Bytes() int64 {
	total := int64(1 << 20)
	for _, t := range e.working.tiles {
		total += int64(t.cost) * int64(t.RowBytes())
	}
	return total
}

// SearchBytes estimates the most memory that a search of d needs with four rate
// categories: a message for each inner edge, wherever there are data behind it.
func SearchBytes(d *alignment.Dataset) int64 {
	const program, categories, element = 24 << 20, 4, 4
	total := int64(program)
	for _, p := range d.Parts {
		cells, missing := 0, []alphabet.Code{p.Alphabet.Missing()}
		for _, row := range p.Rows {
			cells += len(row) - bytes.Count(row, missing)
		}
		all := len(p.Rows) * len(p.Weights)
		// Edges that join sparse data hold messages too.
		messages := int64(min(all, 2*cells))
		states := int64(p.Alphabet.States)
		matrices := int64(len(p.Rows)) * categories * states * (10*states + 64) * element
		total += messages*categories*(states+1)*element + matrices + 4*int64(all)
	}
	return total
}
