package alignment

import (
	"bytes"
	"slices"
)

// DotRule says what a dot in a sequence means, where the format does not.
type DotRule uint8

// The readings of a dot.
const (
	DotsAuto  DotRule = iota // a gap if the data prove it; otherwise an error
	DotsGap                  // as HMMER and SILVA write
	DotsMatch                // the same as the first sequence, as editors and PAML write
)

// resolveDots replaces every dot.
func (b *builder) resolveDots() {
	if b.seen['.'] == 0 {
		return
	}
	rule := b.options.Dots
	if rule == DotsAuto {
		rule = b.recogniseDots()
	}
	if rule == DotsMatch {
		b.copyMatches('.')
	}
	for _, r := range b.rows {
		for site, c := range r.cells {
			if c == '.' {
				r.cells[site] = '-'
			}
		}
	}
	b.seen = b.countAll()
}

// recogniseDots relies on this: where dots mean a match, one sequence has
// none, and those that have them never spell out the same state as it.
func (b *builder) recogniseDots() DotRule {
	dotted := func(r row) bool { return bytes.IndexByte(r.cells, '.') >= 0 }
	reference := slices.IndexFunc(b.rows, func(r row) bool { return !dotted(r) })
	compared, repeated := 0, 0
	for _, r := range b.rows {
		if reference < 0 || !dotted(r) {
			continue
		}
		states := b.rows[reference].cells
		for site, c := range r.cells[:min(len(r.cells), len(states))] {
			if c != '.' && c != '-' && c != '?' && c|0x20 != 'n' && c|0x20 != 'x' {
				compared++
				if c|0x20 == states[site]|0x20 {
					repeated++
				}
			}
		}
	}
	switch {
	case reference < 0 || 10*repeated > compared:
		b.Notes = append(b.Notes, b.File+`: "." is read as a gap`)
		return DotsGap
	case reference == 0 && repeated == 0 && b.Format == "PHYLIP":
		b.Notes = append(b.Notes, b.File+`: "." is read as the state of the first sequence, as in PAML`)
		return DotsMatch
	}
	i := slices.IndexFunc(b.rows, dotted)
	site := bytes.IndexByte(b.rows[i].cells, '.')
	b.faults.add(b.rows[i].lineOf(site), `%s has "." at site %d, which could be a gap or mean the same as in %s; `+
		"say which with --dots gap or --dots match (the same as the first sequence)", b.Names[i], site+1, b.Names[reference])
	return DotsGap
}

// copyMatches replaces a match character with the cell of the first row.
func (b *builder) copyMatches(match byte) {
	first := b.rows[0].cells
	if site := bytes.IndexByte(first, match); site >= 0 {
		b.faults.add(b.rows[0].lineOf(site), "%s has %q at site %d, meaning the same as the first sequence, but is itself the first; "+
			"put the sequence that is written in full at the top", b.Names[0], string(rune(match)), site+1)
	}
	for _, r := range b.rows[1:] {
		for site, c := range r.cells[:min(len(r.cells), len(first))] {
			if c == match {
				r.cells[site] = first[site]
			}
		}
	}
}
