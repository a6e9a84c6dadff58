package models

import "gonum.org/v1/gonum/floats"

// Recount gives a model with +F the frequencies of other data. Other models stay as they are.
func (m *Model) Recount(counts []float64) {
	if m.source == counted && floats.Sum(counts) > 0 {
		m.frequencies = countedFrequencies(counts)
	}
}

func countedFrequencies(counts []float64) []float64 {
	frequencies := normalised(counts)
	for i, f := range frequencies {
		frequencies[i] = max(f, countedFloor)
	}
	return normalised(frequencies)
}
