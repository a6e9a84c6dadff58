package alignment

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"phylo/internal/fault"
)

// A PHYLIP file does not say how its names end or whether it is interleaved.
// Each layout is therefore measured against the header, and the one that fits is read.

type nameStyle uint8

const (
	relaxedNames nameStyle = iota // end at white space
	spacedNames                   // end at two spaces or a tab, as in PAML
	strictNames                   // are ten characters wide
)

// cut splits a line into its name and its sequence.
func (style nameStyle) cut(line phylipLine) (name, rest []byte) {
	text := trim(line.raw)
	switch style {
	case relaxedNames:
		return cutWord(text)
	case spacedNames:
		name, _, _ = bytes.Cut(text, []byte("  "))
		name, _, _ = bytes.Cut(name, []byte("\t"))
		return trim(name), text[len(name):]
	}
	end := 0
	for range 10 {
		_, size := utf8.DecodeRune(line.raw[end:])
		end += size
	}
	return trim(line.raw[:end]), line.raw[end:]
}

type phylipLine struct {
	raw           []byte
	number, cells int
}

func (line phylipLine) indented() bool { return line.raw[0] <= ' ' }

type phylipLayout struct {
	names       nameStyle
	interleaved bool
	renamed     bool // every block repeats the names
	indented    bool // sequential, and a row goes on while its lines are indented; only to place faults
}

// phylipFile is the header and the lines after it.
type phylipFile struct {
	file                    string
	options                 ReadOptions
	taxa, sites, headerLine int
	lines                   []phylipLine
	nextHeader              int // the line at which another alignment starts, or 0
}

// parsePHYLIP reads from the header, at which lines stands.
func parsePHYLIP(file string, lines lineReader, o ReadOptions) (*Alignment, error) {
	header := phylipHeader.FindSubmatch(lines.text)
	p := &phylipFile{file: file, options: o, headerLine: lines.number}
	p.taxa, _ = strconv.Atoi(string(header[1])) // an overflow gives the largest int
	p.sites, _ = strconv.Atoi(string(header[2]))
	if err := checkDimensions(file, p.headerLine, p.taxa, p.sites); err != nil {
		return nil, err
	}
	flags := strings.ToUpper(strings.Join(strings.Fields(string(header[3])), ""))
	if strings.Trim(strings.Replace(flags, "GC", "", 1), "IS") != "" {
		return nil, fault.At(file, p.headerLine, "the options %q are not supported, only I and S; remove them and their lines, and give partitions with -p", flags)
	}
	p.collect(lines)

	var fitting []phylipLayout
	for _, interleaved := range []bool{false, true} {
		if strings.Contains(flags, "I") && !interleaved || strings.Contains(flags, "S") && interleaved {
			continue
		}
		if layout, fits := p.firstFit(interleaved, p.taxa); fits {
			fitting = append(fitting, layout)
		}
	}
	switch {
	case len(fitting) == 0:
		return nil, p.diagnose()
	case len(fitting) == 1 || len(p.lines) == p.taxa || p.taxa == 1:
		return p.build(fitting[0], p.taxa).finish()
	}
	return p.choose(fitting[0], fitting[1])
}

func checkDimensions(file string, line, taxa, sites int) error {
	switch {
	case taxa < 1 || sites < 1:
		return fault.At(file, line, "the header declares an alignment without taxa or without sites; check the step that made it")
	case taxa > MaxTaxa || sites > MaxSites || int64(taxa)*int64(sites) > MaxCells:
		return fault.At(file, line, "the size declared is past the limits of %d taxa, %d sites and %d cells", MaxTaxa, MaxSites, MaxCells)
	}
	return nil
}

// collect takes the lines of the matrix. PAML's notes (after //) and trees may follow it.
func (p *phylipFile) collect(lines lineReader) {
	cells := 0
	for lines.next() {
		if bytes.HasPrefix(lines.text, []byte("//")) {
			return
		}
		complete := cells > p.taxa*p.sites && len(p.lines) >= p.taxa
		if complete && lines.text[0] == '(' && bytes.HasSuffix(lines.text, []byte(";")) {
			if last := len(p.lines) - 1; len(bytes.Trim(p.lines[last].raw, digits+" \t")) == 0 && p.lines[last].cells < min(p.sites, 6) {
				p.lines = p.lines[:last] // the number of trees
			}
			return
		}
		if complete && len(lines.text) < 40 {
			if next := phylipHeader.FindSubmatch(lines.text); next != nil && string(next[1]) == strconv.Itoa(p.taxa) {
				p.nextHeader = lines.number
				return
			}
		}
		p.lines = append(p.lines, phylipLine{lines.raw, lines.number, countCells(lines.text)})
		cells += p.lines[len(p.lines)-1].cells
	}
}

func phylipLayouts(interleaved bool) []phylipLayout {
	var layouts []phylipLayout
	for _, renamed := range []bool{false, true} {
		for _, names := range []nameStyle{relaxedNames, spacedNames, strictNames} {
			if interleaved || !renamed {
				layouts = append(layouts, phylipLayout{names: names, interleaved: interleaved, renamed: renamed})
			}
		}
	}
	return layouts
}

// walk deals the lines out to rows, and returns the length of each. It calls
// visit, unless that is nil, with a name only on a row's first line. Sequential
// rows end when they are long enough, and so their number may differ from taxa.
func (p *phylipFile) walk(layout phylipLayout, taxa int, visit func(row int, name, text []byte, line int)) []int {
	var lengths []int
	for k, line := range p.lines {
		row, starts := len(lengths)-1, k == 0
		switch {
		case layout.interleaved:
			row, starts = k%taxa, k < taxa
		case layout.indented:
			starts = starts || !line.indented()
		default:
			starts = starts || rowEnds(lengths[row], line.cells, p.sites)
		}
		if starts {
			row = len(lengths)
		}
		name, text, cells := []byte(nil), line.raw, line.cells
		if starts || layout.renamed {
			name, text = layout.names.cut(line)
			cells -= countCells(name)
		}
		if starts {
			lengths = append(lengths, 0)
		} else if layout.renamed {
			if first, _ := layout.names.cut(p.lines[row]); !bytes.Equal(name, first) {
				return nil
			}
		}
		lengths[row] += cells
		if visit != nil {
			visit(row, name, text, line.number)
		}
	}
	return lengths
}

// rowEnds reports whether a wrapped row is nearer its declared length without the next line than
// with it. A row of the wrong length is then reported alone, and does not put all the later ones out of step.
func rowEnds(length, next, declared int) bool {
	return length >= declared || length > 0 && (next > declared || length+next-declared > declared-length)
}

// firstFit returns the first layout under which there are taxa rows of the declared length.
func (p *phylipFile) firstFit(interleaved bool, taxa int) (phylipLayout, bool) {
	for _, layout := range phylipLayouts(interleaved) {
		lengths := p.walk(layout, taxa, nil)
		if len(lengths) == taxa && !slices.ContainsFunc(lengths, func(n int) bool { return n != p.sites }) {
			return layout, true
		}
	}
	return phylipLayout{}, false
}

func (p *phylipFile) build(layout phylipLayout, taxa int) *builder {
	b := newBuilder(p.file, "PHYLIP", p.options)
	b.declaredSites, b.declaredLine = p.sites, p.headerLine
	lengths := p.walk(layout, taxa, nil)
	p.walk(layout, taxa, func(row int, name, text []byte, line int) {
		if row == len(b.rows) {
			b.addRow(string(name), line, max(lengths[row], 0))
		}
		b.extend(row, text, line)
	})
	if layout.names == strictNames {
		b.Notes = append(b.Notes, p.file+": read as strict PHYLIP, in which a name is the first ten characters of its line")
	}
	if p.nextHeader > 0 {
		b.secondAlignment(p.nextHeader)
	}
	return b
}

// choose decides between two readings that both fit the header. The wrong one takes names for sequence.
func (p *phylipFile) choose(sequential, interleaved phylipLayout) (*Alignment, error) {
	var clean []*Alignment
	var firstErr error
	for _, layout := range []phylipLayout{sequential, interleaved} {
		a, err := p.build(layout, p.taxa).finish()
		if err == nil {
			err = a.checkAsOneType()
		}
		if err == nil {
			clean = append(clean, a)
		} else if firstErr == nil || layout.interleaved == (p.firstBlock() == p.taxa) {
			firstErr = err
		}
	}
	switch {
	case len(clean) == 0:
		return nil, firstErr
	case len(clean) == 1:
		return clean[0], nil
	case p.firstBlock() == p.taxa && len(p.lines) != p.taxa*p.taxa:
		return clean[1], nil
	}
	return nil, fault.At(p.file, p.headerLine, "the file can be read as sequential or as interleaved PHYLIP; say which by adding S or I to this line")
}

// firstBlock returns the number of lines before the first blank one.
func (p *phylipFile) firstBlock() int {
	for k := 1; k < len(p.lines); k++ {
		if p.lines[k].number != p.lines[k-1].number+1 {
			return k
		}
	}
	return len(p.lines)
}

// diagnose explains why no layout fits, by the reading that comes nearest.
func (p *phylipFile) diagnose() error {
	if len(p.lines) == 0 {
		return fault.At(p.file, p.headerLine, "%s declared, but none found; the file may be truncated", plural(p.taxa, "taxon", "taxa"))
	}
	var best phylipLayout
	var bestTaxa int
	var least []int
	layouts := slices.Concat(phylipLayouts(true), phylipLayouts(false))
	if len(p.lines) > 1 && !p.lines[0].indented() && p.lines[1].indented() {
		layouts = []phylipLayout{{indented: true}, {names: strictNames, indented: true}, {}}
	}
	for _, layout := range layouts {
		for _, taxa := range []int{p.taxa, p.firstBlock()} {
			if lengths := p.walk(layout, taxa, nil); lengths != nil {
				if misfit := p.misfit(lengths); least == nil || slices.Compare(misfit, least) < 0 {
					best, bestTaxa, least = layout, taxa, misfit
				}
			}
		}
	}
	b := p.build(best, bestTaxa)
	b.checkTaxa(p.taxa, p.headerLine)
	if _, err := b.finish(); err != nil {
		return err
	}
	return fault.At(p.file, p.headerLine, "the sequences are not laid out as the I or S on this line says; remove that letter")
}

// misfit returns how many mistakes rows of these lengths imply and then, to break ties, how many cells are astray.
func (p *phylipFile) misfit(lengths []int) []int {
	wrongTaxa := max(len(lengths)-p.taxa, p.taxa-len(lengths))
	mistakes, astray := 0, wrongTaxa*p.sites
	for _, length := range lengths {
		if length != p.sites {
			mistakes++
			astray += max(length-p.sites, p.sites-length)
		}
	}
	// One wrong number in the header may explain everything.
	switch {
	case len(lengths) == p.taxa && slices.Min(lengths) == slices.Max(lengths):
		mistakes = min(mistakes, 1)
	case mistakes == 0:
		mistakes = 1
	default:
		mistakes += wrongTaxa
	}
	return []int{mistakes, astray}
}

func (b *builder) checkTaxa(declared, line int) {
	if len(b.rows) != declared {
		b.faults.add(line, "%s declared, but %d found; correct the number, or restore what is missing", plural(declared, "taxon", "taxa"), len(b.rows))
	}
}
