package alignment

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"unicode"

	"phylo/internal/alphabet"
)

// dataType is a kind of data and, for standard data, its symbols if they are not the usual ones.
type dataType struct {
	kind    alphabet.Type
	symbols string
}

const digits = "0123456789"

// TypeName returns the name of a data type in options, tables and JSON: dna, protein or standard.
func TypeName(kind alphabet.Type) string {
	return [...]string{"auto", "dna", "protein", "standard"}[kind]
}

// TypeNamed returns the data type that a word of an option, a partition file or a NEXUS file names.
func TypeNamed(word string) (alphabet.Type, bool) {
	switch strings.ToLower(word) {
	case "dna", "rna", "nt", "nucleotide", "dnax":
		return alphabet.DNA, true
	case "protein", "prot", "aa":
		return alphabet.Protein, true
	case "standard", "morph", "multi", "bin", "binary", "restriction":
		return alphabet.Standard, true
	}
	return alphabet.Auto, false
}

// String words the type for a message.
func (t dataType) String() string {
	return [...]string{"sequence", "DNA", "protein", "standard"}[t.kind]
}

// recognise returns the type that the cells most look like. N and X count for
// nothing, because masked genomes are mostly made of them.
func recognise(seen *histogram) dataType {
	bases, ambiguous, aminoOnly, numbers := seen.of("ACGTU"), seen.of("RYSWKMBDHV"), seen.of("EFIJLOPQZ"), seen.of(digits)
	letters := bases + ambiguous + aminoOnly
	switch {
	case numbers > letters:
		// Letters are states only once the digits are used up: otherwise they are mistakes, or DNA.
		if slices.Contains(seen['0':'9'+1], 0) {
			return dataType{alphabet.Standard, digits}
		}
		return dataType{kind: alphabet.Standard}
	case 10*bases >= 9*letters, 2*bases >= letters && 50*aminoOnly < letters:
		// The second case is that of SNPs, many of them heterozygous. A third of a real protein is aminoOnly.
		return dataType{kind: alphabet.DNA}
	}
	return dataType{kind: alphabet.Protein}
}

// foreign is the code of a cell that the data type does not have.
const foreign alphabet.Code = 255

// coder translates cells into the codes of an alphabet.
type coder struct {
	alphabet *alphabet.Alphabet
	codes    [256]alphabet.Code
}

// unusual lists what is read as unknown but deserves a note: stops, frameshifts and rare amino acids.
func (t dataType) unusual() string { return [...]string{"", "*!", "UOX*!", ""}[t.kind] }

// masks returns the states that each cell allows: none if it is foreign, and all 32 if it is unknown.
func (t dataType) masks(sets stateSets) (a *alphabet.Alphabet, masks [256]uint32) {
	unknown := "-?~" + t.unusual()
	switch t.kind {
	case alphabet.DNA:
		a, unknown = alphabet.Nucleotides(), unknown+"NX"
	case alphabet.Protein:
		a = alphabet.AminoAcids()
	default:
		symbols := t.symbols
		for _, c := range alphabet.StandardSymbols {
			if (t.symbols == "" || len(symbols) < 2) && !strings.ContainsRune(symbols, c) {
				symbols += string(c)
			}
		}
		a = alphabet.Characters(symbols)
	}
	set := func(c rune, mask uint32) {
		masks[c] = mask
		for _, other := range []rune{unicode.ToLower(c), unicode.ToUpper(c)} {
			if masks[other] == 0 {
				masks[other] = mask
			}
		}
	}
	for _, c := range unknown {
		set(c, ^uint32(0))
	}
	for code, c := range a.Symbols[:a.Missing()] {
		set(c, a.Masks[code])
	}
	if t.kind == alphabet.DNA {
		set('U', masks['T'])
	}
	for i, members := range sets {
		for _, c := range []byte(members) {
			if masks[c] == 0 {
				masks[firstSet+i] = 0
				break
			}
			masks[firstSet+i] |= masks[c]
		}
	}
	return a, masks
}

// newCoder returns the coder for some cells of a type. Standard data get the
// states up to the highest that is seen, as in IQ-TREE, and at least two.
func newCoder(t dataType, seen *histogram, sets stateSets) *coder {
	a, masks := t.masks(sets)
	if t.kind == alphabet.Standard {
		var used []uint32
		states := 2
		for cell, mask := range masks {
			if seen[cell] > 0 && mask != 0 && mask != ^uint32(0) {
				used, states = append(used, mask), max(states, bits.Len32(mask))
			}
		}
		a = alphabet.Characters(a.Symbols[:states], used...)
	}
	c := &coder{alphabet: a}
	for cell, mask := range masks {
		switch code := slices.Index(a.Masks, mask); {
		case mask == 0:
			c.codes[cell] = foreign
		case code < 0:
			c.codes[cell] = a.Missing()
		default:
			c.codes[cell] = alphabet.Code(code)
		}
	}
	return c
}

// foreignCells counts the cells that c cannot translate.
func (c *coder) foreignCells(seen *histogram) int {
	total := 0
	for cell, n := range seen {
		if c.codes[cell] == foreign {
			total += n
		}
	}
	return total
}

// columnRange returns the columns from start up to end.
func columnRange(start, end int) []int32 {
	columns := make([]int32, end-start)
	for i := range columns {
		columns[i] = int32(start + i)
	}
	return columns
}

// count returns the histogram of some columns, given in ascending order.
func (a *Alignment) count(columns []int32) *histogram {
	if len(columns) == a.Sites {
		return &a.seen
	}
	seen := new(histogram)
	for _, r := range a.rows {
		for _, column := range columns {
			if int(column) >= len(r.cells) {
				break
			}
			seen[r.cells[column]]++
		}
	}
	return seen
}

// reportForeign adds a fault for the first cell of each kind, in each row, that c cannot translate.
func (a *Alignment) reportForeign(f *faults, columns []int32, c *coder, t dataType) {
	for i, r := range a.rows {
		var reported [256]bool
		for _, column := range columns {
			if int(column) >= len(r.cells) {
				break
			}
			if cell := r.cells[column]; c.codes[cell] == foreign && !reported[cell] {
				reported[cell] = true
				text := a.sets.members(int(cell))
				if len(text) > 1 {
					text = "{" + text + "}"
				}
				f.add(r.lineOf(int(column)), "%s has %q at site %d, which is not a %v character; %s", a.Names[i], text, column+1, t, t.remedy(cell))
			}
		}
	}
}

func (t dataType) remedy(cell byte) string {
	switch {
	case cell == '>':
		return "a name must start on a line of its own"
	case t.symbols != "" && t.symbols != digits:
		return fmt.Sprintf("the symbols declared, of which 32 can be used, are %s", t.symbols)
	case cell < firstSet && (unicode.IsLetter(rune(cell)) || unicode.IsDigit(rune(cell))):
		return "correct it or write ? for unknown; for other data give --type, and for mixed data a partition file"
	}
	return "correct it, or write ? for unknown"
}

// checkCharacters reports the cells that are wrong whatever partitions may follow.
func (b *builder) checkCharacters() {
	start, longest := 0, len(b.rows[b.longest()].cells)
	for i, r := range b.regions {
		// Rows may be ragged still, and a header may declare far more than there is.
		if r.end = min(r.end, longest); i == len(b.regions)-1 {
			r.end = longest
		}
		seen := &b.seen
		if len(b.regions) > 1 {
			seen = b.count(columnRange(start, r.end))
		}
		t := r.dataType
		if t.kind == alphabet.Auto {
			t = recognise(seen)
		}
		c := newCoder(t, seen, b.sets)
		if r.kind == alphabet.Auto {
			// Cells of another type may belong to a partition of their own. A few
			// are surely mistakes, and are listed if the file is faulty anyway.
			lenient := b.anyType(c)
			faulty := b.faults.count > 0 || lenient.foreignCells(seen) > 0
			if !faulty || c.foreignCells(seen) >= max(len(b.rows), maxFaults) {
				c = lenient
			}
		}
		if c.foreignCells(seen) > 0 {
			b.reportForeign(&b.faults, columnRange(start, r.end), c, t)
		}
		start = r.end
	}
}

// anyType returns a coder to which only those cells are foreign that no data type has.
func (a *Alignment) anyType(c *coder) *coder {
	lenient := *c
	for _, kind := range []alphabet.Type{alphabet.Protein, alphabet.Standard} {
		_, masks := dataType{kind: kind}.masks(a.sets)
		for cell, mask := range masks {
			if mask != 0 {
				lenient.codes[cell] = 0
			}
		}
	}
	return &lenient
}
