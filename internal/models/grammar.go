package models

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"phylo/internal/alphabet"
	"phylo/internal/textio"
)

// maxModelBytes is several times the length of the largest model with every value given.
const maxModelBytes = 64 << 10

// term is a word of a model string with its lists in braces, such as G4{0.5}.
type term struct {
	word  string
	lists [][]float64
}

// splitTerms cuts text at each + outside braces.
func splitTerms(text string) ([]term, error) {
	var terms []term
	for {
		end := strings.IndexAny(text, "+{")
		if end < 0 {
			end = len(text)
		}
		t := term{word: strings.TrimSpace(text[:end])}
		for text = text[end:]; strings.HasPrefix(text, "{"); {
			inside, rest, closed := strings.Cut(text[1:], "}")
			if !closed {
				return nil, fmt.Errorf("the { after %.40s is never closed; add }", t.word)
			}
			list, err := parseList(inside)
			if err != nil {
				return nil, err
			}
			t.lists, text = append(t.lists, list), strings.TrimSpace(rest)
		}
		terms = append(terms, t)
		if text == "" {
			return terms, nil
		}
		if text[0] != '+' {
			return nil, fmt.Errorf("expected + before %.40q", text)
		}
		text = text[1:]
	}
}

func parseList(text string) ([]float64, error) {
	separator := ","
	if strings.Contains(text, "/") {
		separator = "/" // a comma beside slashes is a decimal comma, and must not split a number
	}
	var list []float64
	for word := range strings.SplitSeq(text, separator) {
		value, err := strconv.ParseFloat(strings.TrimSpace(word), 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, fmt.Errorf("%.40q in braces is not a number; use decimal points, and either commas or slashes between values", word)
		}
		if value < 0 {
			return nil, fmt.Errorf("%g in braces is negative; no value of a model can be", value)
		}
		list = append(list, value)
	}
	return list, nil
}

// matrixFinder returns the matrix in the file at path, or nil if there is no such file.
type matrixFinder func(path string) (*family, error)

func findMatrixFile(path string) (*family, error) {
	if info, err := os.Stat(path); err != nil || info.IsDir() || path == "-" {
		return nil, nil
	}
	return readPAML(path)
}

// splitModel finds the family that text begins with, and returns it with the
// terms, of which the first is the family's own. A built-in name comes before a file's.
func splitModel(text string, states int, find matrixFinder) (*family, []term, error) {
	if len(text) > maxModelBytes {
		return nil, nil, fmt.Errorf("longer than the limit of %d bytes", maxModelBytes)
	}
	end := strings.IndexAny(text+"+", "+{")
	name := strings.TrimSpace(text[:end])
	if f := builtIn(name, states); f != nil {
		terms, err := splitTerms(text)
		return f, terms, err
	}
	// A path may hold + itself, so try the longest first.
	for end := len(text); end > 0; end = strings.LastIndexByte(text[:end], '+') {
		f, err := find(text[:end])
		if err != nil {
			return nil, nil, err
		}
		if f != nil {
			terms, err := splitTerms(text[end:])
			return f, terms, err
		}
	}
	return nil, nil, unknownFamily(name)
}

func unknownFamily(name string) error {
	const usual = "such as GTR+G4 for DNA, LG+G4 for protein or MK for standard data"
	if name == "" {
		return errors.New("no substitution model is named; begin with one, " + usual)
	}
	var names []string
	for _, kind := range []alphabet.Type{alphabet.DNA, alphabet.Protein, alphabet.Standard} {
		names = append(names, Names(kind)...)
	}
	if near, ok := textio.Closest(name, names); ok {
		return fmt.Errorf("%q is neither a known model nor a matrix file; did you mean %s?", name, near)
	}
	return fmt.Errorf("%.200q is neither a known model nor a matrix file; name a model, %s, or a file in PAML's format", name, usual)
}
