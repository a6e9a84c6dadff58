package alignment

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"phylo/internal/alphabet"
	"phylo/internal/textio"
)

// builder gathers the rows that a format's reader finds, and makes the checks that all formats share.
type builder struct {
	Alignment
	faults  faults
	options ReadOptions
	taxa    textio.Quota

	declaredSites, declaredLine int // from a header; the line is 0 if there is none

	// Formats that name every line of a row need these.
	byName map[string]int
	visits []visits
}

type visits struct{ count, secondLine int }

func newBuilder(file, format string, o ReadOptions) *builder {
	return &builder{File: file, Format: format, faults: faults{file: file}, options: o, taxa: textio.NewQuota(MaxTaxa, 4096)}
}

// addRow starts a row with room for capacity cells, and returns its index.
func (b *builder) addRow(name string, line, capacity int) int {
	b.Names = append(b.Names, name)
	b.rows = append(b.rows, row{line: line, cells: make([]byte, 0, capacity)})
	return len(b.rows) - 1
}

// full reports that there are too many rows, and so that reading should stop.
func (b *builder) full() bool { return len(b.rows) > b.taxa.Most }

// namedRow returns the index of the row with a name, starting one if need be.
func (b *builder) namedRow(name string, line int) int {
	i, known := b.byName[name]
	if !known {
		if b.byName == nil {
			b.byName = map[string]int{}
		}
		i = b.addRow(name, line, 0)
		b.byName[name] = i
		b.visits = append(b.visits, visits{})
	}
	if b.visits[i].count++; b.visits[i].count == 2 {
		b.visits[i].secondLine = line
	}
	return i
}

// extend adds the cells in text, which stands on one line, to row i.
func (b *builder) extend(i int, text []byte, line int) {
	r := &b.rows[i]
	start := len(r.cells)
	for len(text) > 0 {
		piece, rest, n := nextCells(text)
		switch text = rest; {
		case n == 0:
		case isPlain(piece[0]) || len(piece) == 1 && piece[0] < firstSet:
			r.cells = append(r.cells, piece...)
		default:
			r.cells = append(r.cells, b.unusualCell(i, piece, line))
		}
	}
	r.mark(start, line)
}

// unusualCell reads a set of states or a character beyond ASCII. A faulty one
// still fills its site, so that it is not also reported as a wrong length.
func (b *builder) unusualCell(i int, piece []byte, line int) byte {
	site := len(b.rows[i].cells) + 1
	if members := setMembers(piece); members != nil {
		cell, ok := b.sets.cell(members)
		if !ok {
			b.faults.add(line, "%s at site %d: more than %d different sets of states, which is the limit; write the rarest as ?", b.Names[i], site, maxSets)
		}
		return cell
	}
	switch r, _ := utf8.DecodeRune(piece); {
	case r < firstSet:
		b.faults.add(line, "%s has %q at site %d, which is no set of states; write a set as {AG} or (01)", b.Names[i], piece, site)
	case r == utf8.RuneError:
		b.faults.add(line, "%s has the byte 0x%X at site %d, which is not UTF-8 text; retype it and save the file as UTF-8", b.Names[i], piece[0], site)
	case unicode.Is(unicode.Dash, r):
		b.faults.add(line, "%s has %q (%U) at site %d, a dash such as word processors make; replace it with the - or -- that it was", b.Names[i], r, r, site)
	default:
		b.faults.add(line, "%s has %q (%U) at site %d, which is no character of a sequence; correct it, or write ? for unknown", b.Names[i], r, r, site)
	}
	return '?'
}

// finish checks the rows and returns them as an alignment.
func (b *builder) finish() (*Alignment, error) {
	if b.full() {
		b.faults.add(0, "%s", b.taxa.Exceeded("taxa"))
		return nil, b.faults.err()
	}
	if len(b.rows) == 0 {
		b.faults.add(0, "the file holds no sequences; check the step that made it")
		return nil, b.faults.err()
	}
	b.checkNames()
	b.checkLengths(b.checkVisits())
	kind := b.options.Type
	if len(b.regions) == 0 || kind != alphabet.Auto && (len(b.regions) > 1 || b.regions[0].kind != kind) {
		b.regions = []region{{kind: kind}}
	}
	b.regions[len(b.regions)-1].end = b.Sites
	b.seen = b.countAll()
	b.resolveDots()
	b.checkCharacters()
	if err := b.faults.err(); err != nil {
		return nil, err
	}
	a := b.Alignment
	return &a, nil
}

func (a *Alignment) countAll() (seen histogram) {
	for i := range a.rows {
		seen.add(a.rows[i].cells)
	}
	return seen
}

func (b *builder) checkNames() {
	first := make(map[string]int, len(b.Names))
	for i, name := range b.Names {
		line := b.rows[i].line
		switch earlier, twice := first[name]; {
		case name == "":
			b.faults.add(line, "this sequence has no name; give it one")
		case !utf8.ValidString(name):
			b.faults.add(line, "the name %q is in an older encoding than UTF-8, so its letters are uncertain; save the file as UTF-8", name)
		case twice && bytes.Equal(b.rows[earlier].cells, b.rows[i].cells):
			b.faults.add(line, "the name %s is used twice, on lines %d and %d, for the same sequence; remove one", name, b.rows[earlier].line, line)
		case twice:
			b.duplicate(earlier, line)
		default:
			first[name] = i
		}
	}
}

func (b *builder) duplicate(i, line int) {
	b.faults.add(line, "the name %s is used twice, on lines %d and %d; rename or remove one", b.Names[i], b.rows[i].line, line)
}

// checkVisits finds the names that stand for two rows of an interleaved matrix, and returns which those are.
func (b *builder) checkVisits() map[int]bool {
	doubled := map[int]bool{}
	blocks, _ := commonest(len(b.visits), func(i int) int { return b.visits[i].count })
	for i, v := range b.visits {
		if v.count > blocks && v.count%blocks == 0 {
			b.duplicate(i, v.secondLine)
			doubled[i] = true
		}
	}
	return doubled
}

// commonest returns the most frequent of n values, the first to get there on a tie, and its frequency.
func commonest(n int, value func(int) int) (best, frequency int) {
	counts := map[int]int{}
	for i := range n {
		v := value(i)
		if counts[v]++; counts[v] > frequency {
			best, frequency = v, counts[v]
		}
	}
	return best, frequency
}

// extreme returns the first row whose length no other's beats.
func (b *builder) extreme(beats func(x, y int) bool) int {
	best := 0
	for i, r := range b.rows {
		if beats(len(r.cells), len(b.rows[best].cells)) {
			best = i
		}
	}
	return best
}

func (b *builder) longest() int { return b.extreme(func(x, y int) bool { return x > y }) }

func (b *builder) checkLengths(exempt map[int]bool) {
	length := func(i int) int { return len(b.rows[i].cells) }
	var agreeing int
	b.Sites, agreeing = commonest(len(b.rows), length)
	whose := "the others have"
	switch longest := b.longest(); {
	case length(longest) == 0:
		b.faults.add(b.rows[0].line, "there are names but no sequences; each sequence starts on the line after its name")
		return
	case length(longest) > MaxSites:
		b.faults.add(b.rows[longest].line, "more than %d sites, which is the limit", MaxSites)
		return
	case b.declaredLine > 0 && agreeing == len(b.rows) && b.Sites != b.declaredSites:
		b.faults.add(b.declaredLine, "%s declared, but every sequence has %d; correct the number, or restore what is missing", sites(b.declaredSites), b.Sites)
		return
	case b.declaredLine > 0:
		b.Sites, whose = b.declaredSites, "the header declares"
	case 2*agreeing <= len(b.rows) && len(b.rows) > 1 && len(exempt) == 0:
		shortest := b.extreme(func(x, y int) bool { return x < y })
		b.faults.add(0, "the sequences are not aligned: their lengths run from %d (%s, line %d) to %d (%s, line %d); align them first, for example with MAFFT",
			length(shortest), b.Names[shortest], b.rows[shortest].line, length(longest), b.Names[longest], b.rows[longest].line)
		return
	}
	for i, r := range b.rows {
		if length(i) != b.Sites && !exempt[i] {
			b.faults.add(r.line, "%s has %s, but %s %d; restore or remove this sequence, or align again", b.Names[i], sites(length(i)), whose, b.Sites)
		}
	}
}
