package models

import (
	"math"
	"strconv"
	"strings"
	"unicode"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/alphabet"
	"phylo/internal/fault"
	"phylo/internal/textio"
)

const (
	aminoAcids  = 20
	pamlRates   = aminoAcids * (aminoAcids - 1) / 2
	pamlNumbers = pamlRates + aminoAcids
	pamlLayout  = "a PAML matrix is the 190 rates below the diagonal, row by row, and then 20 frequencies, in the order ARNDCQEGHILKMFPSTWYV"
)

func readPAML(path string) (*family, error) {
	text, err := textio.ReadFile(path, nil)
	if err != nil {
		return nil, err
	}
	f, err := parsePAML(path, text)
	if err != nil {
		return nil, err
	}
	f.fromFile = true
	return f, nil
}

// parsePAML reads a protein matrix in PAML's format.
func parsePAML(name string, text []byte) (*family, error) {
	numbers, line, err := scanPAML(name, string(text))
	if err != nil {
		return nil, err
	}
	f := &family{
		name: name, kind: alphabet.Protein, states: aminoAcids, empirical: true, source: published,
		classes: make([]int, pamlRates), rates: numbers[:pamlRates], frequencies: numbers[pamlRates:],
	}
	for j := range aminoAcids {
		for i := range j {
			f.classes[pairIndex(i, j, aminoAcids)] = pairCount(j) + i
		}
	}
	if sum := floats.Sum(f.frequencies); math.Abs(sum-1) > sumSlack {
		return nil, fault.At(name, line, "the 20 frequencies sum to %.6g, not 1; %s", sum, pamlLayout)
	}
	if least := floats.MinIdx(f.frequencies); f.frequencies[least] < leastFrequency {
		return nil, fault.At(name, line, "the frequency of %c is zero; give it a small value such as 0.0001", alphabet.AminoAcids().Symbols[least])
	}
	f.frequencies = normalised(f.frequencies)
	if err := checkProcess((&Model{family: f, classRates: f.rates}).exchange(), f.frequencies); err != nil {
		return nil, fault.At(name, 0, "%w", err)
	}
	return f, nil
}

// scanPAML returns the numbers of a matrix and the line on which they end.
// Lines of words may stand between lines of numbers, and, as in PAML's own
// files, anything may follow the frequencies after a line that is not numbers.
func scanPAML(name, text string) (numbers []float64, last int, err error) {
	line := 0
	for content := range strings.Lines(text) {
		line++
		if comment := strings.IndexAny(content, "#["); comment >= 0 {
			content = content[:comment]
		}
		content, _, _ = strings.Cut(content, "//")
		before := len(numbers)
		for word := range strings.FieldsFuncSeq(content, func(r rune) bool { return unicode.IsSpace(r) || r == ';' }) {
			value, err := strconv.ParseFloat(strings.TrimSuffix(word, ","), 64)
			switch {
			case err != nil && len(numbers) == pamlNumbers:
				return numbers, last, nil
			case err != nil && len(numbers) == before && !strings.ContainsAny(word[:1], "0123456789.-"):
			case err != nil || math.IsNaN(value) || math.IsInf(value, 0):
				return nil, 0, fault.At(name, line, "%.40q is not a number; write numbers with a decimal point and spaces between them", word)
			case value < 0:
				return nil, 0, fault.At(name, line, "%g is negative, as in a whole rate matrix; %s", value, pamlLayout)
			case len(numbers) == pamlNumbers:
				return nil, 0, fault.At(name, line, "more than %d numbers; %s", pamlNumbers, pamlLayout)
			default:
				numbers, last = append(numbers, value), line
				continue
			}
			break // a title or a label
		}
		if len(numbers) == pamlNumbers && before == pamlNumbers {
			break
		}
	}
	if len(numbers) < pamlNumbers {
		return nil, 0, fault.At(name, last, "only %d of %d numbers; %s", len(numbers), pamlNumbers, pamlLayout)
	}
	return numbers, last, nil
}
