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
	afterLength := false
	t.walk(func(n Node) {
		if !t.IsTip(n) {
			out = append(out, '(')
		}
	}, func(n Node) {
		if !t.IsTip(n) {
			out = append(out, ')')
		}
		name, hasLength := t.name[n], !math.IsNaN(t.length[n])
		// Unquoted, these would read as a decimal comma and as the start of NEXUS.
		misleads := name != "" && t.IsTip(n) && (afterLength && !hasLength && isDigit(int(name[0])) || n == 0 && name[0] == '#')
		out = appendName(out, name, misleads)
		if afterLength = hasLength; hasLength {
			out = appendLength(append(out, ':'), t.length[n])
		}
		if t.next[n] != None {
			out = append(out, ',')
		}
	})
	return string(append(out, ';'))
}

func appendName(out []byte, name string, quote bool) []byte {
	if !quote && !strings.ContainsFunc(name, needsQuotes) {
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
