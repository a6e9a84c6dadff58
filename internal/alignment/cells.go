package alignment

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
	"unicode"
	"unicode/utf8"
)

// A cell is one byte: an ASCII character as the file has it or, from firstSet
// upwards, one of the sets of states such as {AG} or (01).
const (
	firstSet = utf8.RuneSelf
	maxSets  = 256 - firstSet
)

// stateSets holds the sorted members of each set.
type stateSets []string

// cell returns the cell that stands for members, or false if there is no room for another set.
func (s *stateSets) cell(members []byte) (byte, bool) {
	slices.Sort(members)
	if members = slices.Compact(members); len(members) == 1 {
		return members[0], true
	}
	i := slices.Index(*s, string(members))
	if i < 0 {
		if i = len(*s); i == maxSets {
			return '?', false
		}
		*s = append(*s, string(members))
	}
	return byte(firstSet + i), true
}

// members returns the characters that a cell stands for.
func (s stateSets) members(cell int) string {
	if cell < firstSet {
		return string(rune(cell))
	}
	return s[cell-firstSet]
}

// row is one sequence, with enough about its place in the file to point at any of its cells.
type row struct {
	cells  []byte
	line   int // of the name
	places []place
}

// place says that the cells from site onwards start on line, with width of them on each line.
type place struct{ site, line, width int }

// mark records that the cells from site to the end of the row stand on line.
func (r *row) mark(site, line int) {
	width := len(r.cells) - site
	if width == 0 {
		return
	}
	if n := len(r.places); n > 0 {
		if p := r.places[n-1]; width <= p.width && site == p.site+(line-p.line)*p.width {
			return
		}
	}
	r.places = append(r.places, place{site, line, width})
}

// lineOf returns the line of a 0-based site.
func (r *row) lineOf(site int) int {
	i := sort.Search(len(r.places), func(i int) bool { return r.places[i].site > site })
	if i == 0 {
		return r.line
	}
	p := r.places[i-1]
	return p.line + (site-p.site)/p.width
}

// isBlank also covers what text picks up unseen: no-break and zero-width spaces,
// the byte-order marks of joined files, and the end-of-file mark of DOS.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' || r == '\x1a' }

func trim(text []byte) []byte {
	if n := len(text); n > 0 && isPlain(text[0]) && isPlain(text[n-1]) {
		return text
	}
	return bytes.TrimFunc(text, isBlank)
}

// cutWord splits trimmed text at its first space or tab.
func cutWord(text []byte) (word, rest []byte) {
	if i := bytes.IndexAny(text, " \t"); i >= 0 {
		return text[:i], trim(text[i:])
	}
	return text, nil
}

// isPlain reports whether c is a cell by itself, and certainly no white space, bracket or part of a longer character.
func isPlain(c byte) bool { return '*' <= c && c <= 'z' }

// plainPrefix returns how many bytes at the start of text are plain. It tests eight at a time.
func plainPrefix(text []byte) int {
	const ones = 0x0101010101010101
	n := 0
	for ; n+8 <= len(text); n += 8 {
		w := binary.LittleEndian.Uint64(text[n:])
		if (w|(w-'*'*ones)|(w+(0x7f-'z')*ones))&(0x80*ones) != 0 {
			break
		}
	}
	for n < len(text) && isPlain(text[n]) {
		n++
	}
	return n
}

// nextCells splits off the first piece of text and says how many cells it makes. A piece
// is a run of plain characters, a set in brackets, or one other character, perhaps blank.
func nextCells(text []byte) (piece, rest []byte, cells int) {
	if n := plainPrefix(text); n > 0 {
		return text[:n], text[n:], n
	}
	if opening := bytes.IndexByte([]byte("({"), text[0]); opening >= 0 {
		const longestSet = 128
		if n := bytes.IndexByte(text[:min(len(text), longestSet)], ")}"[opening]); n > 0 {
			return text[:n+1], text[n+1:], 1
		}
	}
	r, n := utf8.DecodeRune(text)
	if isBlank(r) {
		return text[:n], text[n:], 0
	}
	return text[:n], text[n:], 1
}

func countCells(text []byte) int {
	total := 0
	for len(text) > 0 {
		var n int
		_, text, n = nextCells(text)
		total += n
	}
	return total
}

// setMembers returns the states of a piece such as {A,G}, or nil if it is no proper set.
func setMembers(piece []byte) []byte {
	if len(piece) < 2 || piece[0] != '(' && piece[0] != '{' {
		return nil
	}
	var members []byte
	for _, c := range piece[1 : len(piece)-1] {
		switch {
		case c == ' ' || c == '\t' || c == ',' || c == '/' || c == '&':
		case isPlain(c):
			members = append(members, c)
		default:
			return nil
		}
	}
	return members
}

// histogram counts cells by their value.
type histogram [256]int

func (h *histogram) add(cells []byte) {
	// Long runs of one value would make each increment wait for the last, so long rows use four tables.
	if len(cells) >= 1024 {
		var lanes [4][256]uint32
		for ; len(cells) >= 4; cells = cells[4:] {
			lanes[0][cells[0]]++
			lanes[1][cells[1]]++
			lanes[2][cells[2]]++
			lanes[3][cells[3]]++
		}
		for c := range h {
			h[c] += int(lanes[0][c] + lanes[1][c] + lanes[2][c] + lanes[3][c])
		}
	}
	for _, c := range cells {
		h[c]++
	}
}

// of sums the counts of some characters, in either letter case.
func (h *histogram) of(upper string) int {
	total := 0
	for _, c := range upper {
		total += h[c]
		if lower := unicode.ToLower(c); lower != c {
			total += h[lower]
		}
	}
	return total
}
