package alignment

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"phylo/internal/fault"
	"phylo/internal/nexus"
)

// parseNEXUS reads the matrices of a NEXUS file. Several are joined side by side.
func parseNEXUS(file string, data []byte, o ReadOptions) (*Alignment, error) {
	blocks, err := nexus.Blocks(file, data)
	if err != nil {
		return nil, err
	}
	var matrices []*Alignment
	var titles []string
	var listed dimensions
	for _, block := range blocks {
		switch block.Name {
		case "taxa":
			for _, c := range block.Commands {
				if c.Name == "dimensions" {
					listed.read(c)
				}
			}
		case "data", "characters":
			a, title, err := readCharacters(file, block, listed, o)
			if err != nil {
				return nil, err
			}
			if title == "" {
				title = fmt.Sprintf("matrix%d", len(matrices)+1)
			}
			matrices, titles = append(matrices, a), append(titles, title)
		}
	}
	switch {
	case len(matrices) == 0 && slices.ContainsFunc(blocks, func(b nexus.Block) bool { return b.Name == "trees" }):
		return nil, fault.At(file, 0, "this NEXUS file holds trees, not an alignment; trees are given with -t")
	case len(matrices) == 0:
		return nil, fault.At(file, 0, "this NEXUS file has no data or characters block; a file of partitions is given with -p")
	case len(matrices) > 1:
		a, err := concatenate(file, titles, matrices)
		if err != nil {
			return nil, err
		}
		a.Format = "NEXUS"
		a.Warnings = append(a.Warnings, exclusions(file, blocks)...)
		return a, nil
	}
	a := matrices[0]
	a.charsets = partitionCommands(blocks)
	a.Warnings = append(a.Warnings, exclusions(file, blocks)...)
	return a, nil
}

// exclusions warns of commands by which other programs would leave out sites or taxa.
func exclusions(file string, blocks []nexus.Block) (warnings []string) {
	for _, block := range blocks {
		for _, c := range block.Commands {
			switch c.Name {
			case "exset":
				if words := c.Words("*="); len(words) == 0 || !words[0].Is("*") || words[len(words)-1].Is("=") {
					continue // not in force, or empty
				}
				fallthrough
			case "exclude", "eliminate", "delete":
				warnings = append(warnings, fmt.Sprintf("%s, line %d: the %s command is not applied; to leave sites out, omit them from a partition file", file, c.Line, c.Name))
			}
		}
	}
	return warnings
}

// dimensions is what a dimensions command declares; 0 if it does not.
type dimensions struct{ taxa, sites, line int }

func (d *dimensions) read(c nexus.Command) {
	d.line = c.Line
	words := c.Words("=")
	for i := 0; i+2 < len(words); i++ {
		n, _ := strconv.Atoi(words[i+2].Text) // an overflow gives the largest int
		if words[i].Is("ntax") {
			d.taxa = n
		} else if words[i].Is("nchar") {
			d.sites = n
		}
	}
}

// readCharacters reads a data or characters block, whose taxa may have been listed before it.
func readCharacters(file string, block nexus.Block, listed dimensions, o ReadOptions) (a *Alignment, title string, err error) {
	var size dimensions
	var format nexusFormat
	for _, c := range block.Commands {
		switch c.Name {
		case "title":
			word, _ := c.Scanner().Word("")
			title = word.Text
		case "dimensions":
			size.read(c)
		case "format":
			if err := format.read(file, c); err != nil {
				return nil, "", err
			}
		case "matrix":
			if size.sites == 0 {
				return nil, "", fault.At(file, c.Line, `the number of sites is not declared; put "dimensions ntax=… nchar=…;" before the matrix`)
			}
			if size.taxa != 0 {
				listed = size
			}
			if err := checkDimensions(file, size.line, max(listed.taxa, 1), size.sites); err != nil {
				return nil, "", err
			}
			m := nexusMatrix{file, c, format, size, listed, o}
			if a, err = m.read(format.interleave); err != nil {
				// Programs forget to declare interleaving, and declare it for wrapped rows.
				if other, otherErr := m.read(!format.interleave); otherErr == nil && listed.taxa > 0 {
					return other, title, nil
				}
			}
			return a, title, err
		}
	}
	return nil, "", fault.At(file, size.line, "the %s block has no matrix; check that the command before the matrix ends with a semicolon", block.Name)
}

// nexusMatrix is a matrix command with the declarations that govern it.
type nexusMatrix struct {
	file         string
	command      nexus.Command
	format       nexusFormat
	size, listed dimensions
	options      ReadOptions
}

func (m nexusMatrix) read(interleaved bool) (*Alignment, error) {
	b := newBuilder(m.file, "NEXUS", m.options)
	b.declaredSites, b.declaredLine = m.size.sites, m.size.line
	for s := m.command.Scanner(); !b.full(); {
		name, ok := s.Word("")
		if !ok {
			break
		}
		if !interleaved {
			m.readRow(b, s, b.addRow(name.Text, name.Line, min(m.size.sites, len(s.Rest()), len(m.command.Body)/(len(b.rows)+1))))
			continue
		}
		i := b.namedRow(name.Text, name.Line)
		for run := s.Run(); run != nil; run = s.Run() {
			b.extend(i, run, s.Line())
		}
	}
	if m.listed.taxa != 0 {
		b.checkTaxa(m.listed.taxa, m.listed.line)
	}
	if len(b.rows) > 0 {
		m.format.apply(b)
	}
	return b.finish()
}

// readRow reads a row that may be wrapped over lines, or share its line with the next.
func (m nexusMatrix) readRow(b *builder, s *nexus.Scanner, i int) {
	for {
		for run := s.Run(); run != nil; run = s.Run() {
			if end := m.nextRowIn(run, m.size.sites-len(b.rows[i].cells)); end >= 0 {
				b.extend(i, run[:end], s.Line())
				s.Unread(len(run) - end)
				return
			}
			b.extend(i, run, s.Line())
		}
		length := len(b.rows[i].cells)
		if length >= m.size.sites || !s.More() {
			return
		}
		ahead, cells := *s, 0
		for run := ahead.Run(); run != nil; run = ahead.Run() {
			cells += countCells(run)
		}
		if rowEnds(length, cells, m.size.sites) {
			return
		}
	}
}

// nextRowIn returns where, after the wanted cells, a further name and whole row start in run; or -1.
func (m nexusMatrix) nextRowIn(run []byte, wanted int) int {
	if len(run) <= wanted+m.size.sites {
		return -1
	}
	rest := run
	for wanted > 0 && len(rest) > 0 {
		var n int
		_, rest, n = nextCells(rest)
		wanted -= n
	}
	if wanted != 0 || len(bytes.TrimLeft(rest, " \t")) == len(rest) || len(trim(rest)) <= m.size.sites {
		return -1
	}
	return len(run) - len(rest)
}
