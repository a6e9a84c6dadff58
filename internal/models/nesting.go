package models

import (
	"math"
	"slices"
)

func (m *Model) isFree(q quantity) bool {
	return slices.ContainsFunc(m.free, func(b block) bool { return b.quantity == q })
}

// Nests reports whether m can do, at least in a limit, all that inner can. Its
// best likelihood on a tree is then no lower.
func (m *Model) Nests(inner *Model) bool {
	return m.ascertained == inner.ascertained && m.NestsSiteRates(inner) && m.NestsProcess(inner)
}

// NestsProcess is Nests for the exchange rates and the frequencies alone.
func (m *Model) NestsProcess(inner *Model) bool {
	if !m.isFree(stateFrequencies) && (inner.isFree(stateFrequencies) || !slices.Equal(m.frequencies, inner.frequencies)) {
		return false
	}
	outerFree, innerFree := m.isFree(exchangeRates), inner.isFree(exchangeRates)
	if innerFree && !outerFree {
		return false
	}
	for pair, class := range m.family.classes {
		own := inner.family.classes[pair]
		if !outerFree {
			if m.classRates[class] != inner.classRates[own] {
				return false
			}
			continue
		}
		// Pairs that share a rate in m must share it in inner.
		other := inner.family.classes[slices.Index(m.family.classes, class)]
		if own != other && (innerFree || inner.classRates[own] != inner.classRates[other]) {
			return false
		}
	}
	return true
}

// NestsSiteRates is Nests for the rates among sites alone.
func (m *Model) NestsSiteRates(inner *Model) bool {
	invariantFits := m.isFree(invariantShare) || !inner.isFree(invariantShare) && m.invariant == inner.invariant
	switch {
	case m.isFree(categoryRates):
		// A free category of rate 0 does the work of +I.
		return invariantFits && inner.categories <= m.categories || m.invariant == 0 && inner.categories < m.categories
	case m.isFree(gammaShape):
		return invariantFits && (inner.variation == uniform || inner.variation == gamma && inner.categories == m.categories)
	}
	if !invariantFits || inner.isFree(gammaShape) || inner.isFree(categoryRates) || m.variation != inner.variation {
		return false
	}
	return m.shape == inner.shape && slices.Equal(m.weights, inner.weights) && (m.variation == gamma || slices.Equal(m.rates, inner.rates))
}

// SiteRates describes the rates among sites, as the fields of Summary do, but with one category under uniform rates.
type SiteRates struct {
	Invariant, Shape float64
	Categories       []Category
}

// SiteRates returns the current values.
func (m *Model) SiteRates() SiteRates {
	return SiteRates{m.invariant, m.shape, sortedCategories(m.Categories())}
}

// StartFrom moves the free parameters as near as they can go to the process of one model and the
// given rates among sites. Under +R those must have as many categories as m, on any scale.
func (m *Model) StartFrom(process *Model, sites SiteRates) {
	x, lower, upper := m.Parameters()
	for _, b := range m.free {
		own := x[b.start:b.end]
		switch b.quantity {
		case exchangeRates:
			copy(own, logRatios(m.poolRates(process), b.reference))
		case stateFrequencies:
			// The frequencies of a model that does not estimate them are a worse guess than the counts.
			if process.isFree(stateFrequencies) || process.source == equal && m.NestsProcess(process) {
				copy(own, logRatios(process.frequencies, b.reference))
			}
		case invariantShare:
			own[0] = invariantCoordinate(sites.Invariant)
		case gammaShape:
			own[0] = math.Log(sites.Shape)
		case categoryRates:
			var weights, rates []float64
			for _, c := range sites.Categories {
				weights, rates = append(weights, c.Weight), append(rates, max(c.Rate, minCategoryRatio))
			}
			copy(own, slices.Concat(logRatios(weights, b.reference), logRatios(rates, b.reference)))
		}
	}
	for i := range x {
		x[i] = min(max(x[i], lower[i]), upper[i])
	}
	m.SetParameters(x)
}

// poolRates gives each class of m the mean of the rates that its pairs have in another model.
func (m *Model) poolRates(from *Model) []float64 {
	sums, counts := make([]float64, len(m.classRates)), make([]float64, len(m.classRates))
	for pair, rate := range from.exchange() {
		class := m.family.classes[pair]
		sums[class], counts[class] = sums[class]+max(rate, minRate), counts[class]+1
	}
	for class, count := range counts {
		sums[class] /= count
	}
	return sums
}

// GammaCategories returns the categories of equal weight that +G makes of a shape.
func GammaCategories(shape float64, count int) []Category {
	return sortedCategories(gammaRates(shape, count), evenShares(count))
}

// Estimates returns the free values that mean the same in other models, named as jModelTest
// reports them: a transition/transversion ratio apart from the rates of richer matrices,
// and the invariant share and the shape apart for +I, +G and +I+G.
func (m *Model) Estimates() (values []Value) {
	for state := 0; m.isFree(stateFrequencies) && state < len(m.frequencies); state++ {
		values = append(values, Value{"frequency " + m.alphabet.Symbols[state:state+1], m.frequencies[state]})
	}
	if f := m.family; m.isFree(exchangeRates) && len(f.rates) == 2 {
		values = append(values, Value{"kappa", m.classRates[1-f.reference()]})
	} else if m.isFree(exchangeRates) {
		for pair, label := range m.pairLabels("-") {
			if class := f.classes[pair]; class != f.reference() {
				values = append(values, Value{"rate " + label, m.classRates[class]})
			}
		}
	}
	form := [...]string{gamma: "+G", freeRate: "+R"}[m.variation]
	if m.invariant > 0 {
		form = "+I" + form
	}
	if m.isFree(invariantShare) {
		values = append(values, Value{"invariant (" + form + ")", m.invariant})
	}
	if m.isFree(gammaShape) {
		values = append(values, Value{"shape (" + form + ")", m.shape})
	}
	if m.isFree(categoryRates) {
		values = append(values, Value{"categories (" + form + ")", float64(m.categories)})
	}
	return values
}
