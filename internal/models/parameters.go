package models

import (
	"math"
	"slices"
)

// quantity names a group of values that are fixed or estimated together.
type quantity uint8

const (
	exchangeRates quantity = iota
	stateFrequencies
	invariantShare
	gammaShape
	categoryRates
)

// block is the run of the parameter vector that holds one free quantity.
type block struct {
	quantity   quantity
	start, end int
	// reference is the value that the others are ratios to.
	reference int
}

// The ranges within which values are estimated.
const (
	minRate, maxRate                     = 1e-4, 1e4 // relative to the reference rate
	minFrequencyRatio, maxFrequencyRatio = 1e-5, 1e3
	minInvariant, maxInvariant           = 1e-6, 0.999
	minShape, maxShape                   = 0.02, 1000
	minWeightRatio, maxWeightRatio       = 1e-4, 1e4
	minCategoryRatio, maxCategoryRatio   = 1e-6, 1e3
)

// The invariant share p has the coordinate −4·log(1−p). It is scaled like a
// logit at usual values, but keeps its gradient at p = 0, where many fits end
// and where a logit would creep in and never come out.
const invariantScale = 4

func invariantCoordinate(p float64) float64 { return -invariantScale * math.Log1p(-p) }

// logRatios returns the logarithm of each value over values[reference], leaving that one out.
func logRatios(values []float64, reference int) []float64 {
	x := make([]float64, 0, len(values)-1)
	for i, v := range values {
		if i != reference {
			x = append(x, math.Log(v/values[reference]))
		}
	}
	return x
}

// ratios undoes logRatios, with 1 for the reference.
func ratios(x []float64, reference int) []float64 {
	values := make([]float64, len(x), len(x)+1)
	for i, v := range x {
		values[i] = math.Exp(v)
	}
	return slices.Insert(values, reference, 1)
}

// release makes a quantity free, starting from its present values.
func (m *Model) release(q quantity) {
	b := block{quantity: q, start: len(m.x)}
	switch q {
	case exchangeRates:
		b.reference = m.family.reference()
		m.x = append(m.x, logRatios(m.classRates, b.reference)...)
	case stateFrequencies:
		// Ratios to the commonest state are the least correlated.
		b.reference = slices.Index(m.frequencies, slices.Max(m.frequencies))
		m.x = append(m.x, logRatios(m.frequencies, b.reference)...)
	case invariantShare:
		m.x = append(m.x, invariantCoordinate(m.invariant))
	case gammaShape:
		m.x = append(m.x, math.Log(m.shape))
	case categoryRates:
		b.reference = m.categories / 2
		m.x = slices.Concat(m.x, logRatios(m.weights, b.reference), logRatios(m.rates, b.reference))
	}
	if b.end = len(m.x); b.end > b.start {
		m.free = append(m.free, b)
		m.load(b)
	}
}

// load derives the values of a block from its coordinates.
func (m *Model) load(b block) {
	x := m.x[b.start:b.end]
	switch b.quantity {
	case exchangeRates:
		m.classRates = ratios(x, b.reference)
	case stateFrequencies:
		m.frequencies = normalised(ratios(x, b.reference))
	case invariantShare:
		m.invariant = -math.Expm1(-x[0] / invariantScale)
	case gammaShape:
		m.shape = math.Exp(x[0])
	case categoryRates:
		m.setFreeRates(ratios(x[:len(x)/2], b.reference), ratios(x[len(x)/2:], b.reference))
	}
}

// bounds returns the range of coordinate i of the parameter vector, which lies in b.
func (b block) bounds(i int) (lower, upper float64) {
	switch {
	case b.quantity == exchangeRates:
		return math.Log(minRate), math.Log(maxRate)
	case b.quantity == stateFrequencies:
		return math.Log(minFrequencyRatio), math.Log(maxFrequencyRatio)
	case b.quantity == invariantShare:
		return invariantCoordinate(minInvariant), invariantCoordinate(maxInvariant)
	case b.quantity == gammaShape:
		return math.Log(minShape), math.Log(maxShape)
	case i < (b.start+b.end)/2:
		return math.Log(minWeightRatio), math.Log(maxWeightRatio)
	}
	return math.Log(minCategoryRatio), math.Log(maxCategoryRatio)
}

// Parameters returns the values that are not fixed, in coordinates that suit
// an optimiser, with their bounds. The slices are the caller's. The order is
// exchange rates, frequencies, invariant share, and gamma shape or free rates.
func (m *Model) Parameters() (x, lower, upper []float64) {
	lower, upper = make([]float64, len(m.x)), make([]float64, len(m.x))
	for _, b := range m.free {
		for i := b.start; i < b.end; i++ {
			lower[i], upper[i] = b.bounds(i)
		}
	}
	return slices.Clone(m.x), lower, upper
}

// SetParameters sets the values that Parameters describes. It is cheap, and it
// does not clamp: the map from x to the model is smooth up to and across the
// bounds, so that it can be differentiated there by central differences.
func (m *Model) SetParameters(x []float64) {
	if len(x) != len(m.x) {
		panic("models: wrong number of parameters")
	}
	for _, b := range m.free {
		if !slices.Equal(x[b.start:b.end], m.x[b.start:b.end]) {
			copy(m.x[b.start:b.end], x[b.start:b.end])
			m.load(b)
		}
	}
}

// HasFreeProcess reports whether any free parameter changes Q or the frequencies.
func (m *Model) HasFreeProcess() bool {
	return len(m.free) > 0 && m.free[0].quantity <= stateFrequencies
}

// FreeParameters returns the number of values taken from the data, as
// information criteria count them: counted frequencies are included, and branch lengths are not.
func (m *Model) FreeParameters() int {
	if m.source == counted {
		return len(m.x) + m.States() - 1
	}
	return len(m.x)
}
