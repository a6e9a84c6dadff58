package tree

import (
	"bytes"
	"math"
	"strconv"
)

// supportIn returns the branch support that a comment holds, or "". RAxML
// writes [100], MrBayes [&prob=0.98], BEAST [&posterior=0.98], FigTree
// [&label=98] or [&label="95.2/100"], and NHX [&&NHX:B=98].
func supportIn(comment []byte) string {
	if !bytes.HasPrefix(comment, []byte("&")) {
		if _, ok := parseNumber(bytes.TrimSpace(comment)); ok {
			return string(bytes.TrimSpace(comment))
		}
		return ""
	}
	for field := range bytes.FieldsFuncSeq(comment, func(r rune) bool { return r == '&' || r == ',' || r == ':' }) {
		key, value, _ := bytes.Cut(field, []byte("="))
		switch string(bytes.TrimSpace(key)) {
		case "prob", "posterior", "label", "support", "bootstrap", "B":
			value = bytes.Trim(value, `"' `)
			if number, ok := parseNumber(value); ok {
				return string(appendLength(nil, number))
			}
			if _, ok := Supports(string(value)); ok {
				return string(value)
			}
		}
	}
	return ""
}

// Supports reads a label such as 95.2/100 as numbers separated by slashes. An
// empty field is NaN. It reports false if the label is not of that form.
func Supports(label string) ([]float64, bool) {
	var values []float64
	found := false
	for field := range bytes.SplitSeq([]byte(label), []byte("/")) {
		value, ok := parseNumber(field)
		if len(field) == 0 {
			value = math.NaN()
		} else if !ok {
			return nil, false
		}
		values, found = append(values, value), found || ok
	}
	return values, found
}

// parseNumber reads a finite decimal number, refusing what else Go would take:
// NaN, Inf, hexadecimal and underscores.
func parseNumber(text []byte) (float64, bool) {
	for _, c := range text {
		if !isDigit(int(c)) && c != '.' && c != '-' && c != '+' && c != 'e' && c != 'E' {
			return 0, false
		}
	}
	value, err := strconv.ParseFloat(string(text), 64)
	return value, err == nil
}

func isDigit(c int) bool { return c >= '0' && c <= '9' }
