package tree

import (
	"math"
	"strconv"
	"strings"
)

// Newick returns the tree in Newick format, ending in ";" with no newline.
// Names are quoted only where the format needs it, and [Parse] gives them back
// byte for byte. Lengths have at most ten significant digits and no exponent.
func (t *Tree) Newick() string {
	out := make([]byte, 0, 24*t.Len())
	t.walk(func(n Node) {
		if !t.IsTip(n) {
			out = append(out, '(')
		}
	}, func(n Node) {
		if !t.IsTip(n) {
			out = append(out, ')')
		}
		out = appendName(out, t.name[n])
		if !math.IsNaN(t.length[n]) {
			out = appendLength(append(out, ':'), t.length[n])
		}
		if t.next[n] != None {
			out = append(out, ',')
		}
	})
	return string(append(out, ';'))
}

func appendName(out []byte, name string) []byte {
	if !strings.ContainsFunc(name, needsQuotes) {
		return append(out, name...)
	}
	out = append(out, '\'')
	out = append(out, strings.ReplaceAll(name, "'", "''")...)
	return append(out, '\'')
}

func needsQuotes(r rune) bool {
	switch r {
	case '(', ')', '[', ']', ',', ':', ';', '\'', '"':
		return true
	}
	return r < ' ' || isBlank(r)
}

func appendLength(out []byte, length float64) []byte {
	if length == 0 { // also -0
		return append(out, '0')
	}
	// Only the exponent form counts significant digits, so round through it.
	var scratch [32]byte
	if rounded, err := strconv.ParseFloat(string(strconv.AppendFloat(scratch[:0], length, 'e', 9, 64)), 64); err == nil {
		length = rounded
	}
	return strconv.AppendFloat(out, length, 'f', -1, 64)
}
