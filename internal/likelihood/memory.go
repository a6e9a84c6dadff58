package likelihood

import (
	"bytes"
	"slices"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
)

// Bytes estimates the memory that e holds, once it has stored its messages.
func (e *Engine) Bytes() int64 {
	messages := e.tree.Taxa()
	if e.residents != nil {
		messages = e.residents.capacity
	}
	return 1<<20 + e.working.messageBytes(messages)
}

// Memory is an estimate, in bytes, of what a search with four rate categories needs.
type Memory struct {
	// Program does not depend on the data. Fixed is what they take besides stored messages.
	Program, Fixed int64
	// Least is enough for the messages, Usual costs no time, and All holds one for each edge.
	Least, Usual, All int64
}

// SearchMemory estimates the memory of a search of d.
func SearchMemory(d *alignment.Dataset) Memory {
	const (
		categories = 4
		narrowed   = 0.7 // the share of the categories that Narrow leaves, typically
		garbage    = 1.12
		negligible = 8 << 20
	)
	element := 4.0
	if slices.ContainsFunc(d.Parts, isHeavy) {
		element = 8
	}
	var fixed, least, all, gradient float64
	for _, p := range d.Parts {
		taxa, patterns, states := float64(len(p.Rows)), float64(len(p.Weights)), float64(p.Alphabet.States)
		cells, missing := 0, []alphabet.Code{p.Alphabet.Missing()}
		for _, row := range p.Rows {
			cells += len(row) - bytes.Count(row, missing)
		}
		perPattern, filled := narrowed*categories*(states+1)*element, min(float64(sparseMessages(cells)), taxa*patterns)
		all += filled * perPattern
		least += min(filled, minResident*patterns) * perPattern
		gradient = max(gradient, taxa*min(patterns*perPattern, max(tileBytes, 800*states)))
		matrices := min(taxa, filled/patterns) * categories * states * (10*states + 64) * element
		fixed += matrices + 2*taxa*patterns + 4*filled + 2*taxa*float64(len(p.Columns)) + patterns*(100+60*states)
	}
	// Recently used messages are in the processor's cache, which pays for computing the others again.
	usual := min(all, max(all/4, least, negligible))
	return Memory{Program: 17 << 20, Fixed: int64(garbage*(fixed+gradient+usual) - usual), Least: int64(least), Usual: int64(usual), All: int64(all)}
}

// SearchBytes estimates the peak memory of a search of d on one thread.
func SearchBytes(d *alignment.Dataset) int64 {
	m := SearchMemory(d)
	return m.Program + m.Fixed + m.Usual
}
