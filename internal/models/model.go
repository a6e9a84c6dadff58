// Package models holds substitution models: their names and grammar, their
// rate matrices, and the variation of rates among sites.
package models

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/alphabet"
)

// frequencySource says where a model's state frequencies come from.
type frequencySource uint8

const (
	equal     frequencySource = iota // +FQ
	published                        // those of the protein matrix
	counted                          // +F
	estimated                        // +FO
	given                            // +F{…}
)

// variation says how the rates of variable sites differ.
type variation uint8

const (
	uniform  variation = iota
	gamma              // +G
	freeRate           // +R
)

// Model is a substitution model with current values for its parameters.
//
// Process and Categories compute their results on demand, so a Model is not
// safe for concurrent use: give each goroutine a Clone. Slices that it returns
// are shared and must not be modified, but stay valid when the parameters change.
type Model struct {
	family      *family
	alphabet    *alphabet.Alphabet
	source      frequencySource
	variation   variation
	categories  int
	ascertained bool

	// Values are replaced, never modified, which is what makes Clone shallow.
	classRates  []float64 // an exchange rate for each of the family's classes
	frequencies []float64
	invariant   float64
	shape       float64
	// Of the variable sites alone: weights sum to 1, and the mean rate is 1.
	// Under +G, rates belongs to ratesShape, which may lag behind shape.
	rates, weights []float64
	ratesShape     float64

	free []block
	x    []float64

	process      *Process
	processRates []float64 // the classRates that process was made from
}

// Clone returns a copy whose parameters change independently.
func (m *Model) Clone() *Model {
	clone := *m
	clone.x = slices.Clone(m.x)
	return &clone
}

// Alphabet returns the alphabet of the data that the model is for.
func (m *Model) Alphabet() *alphabet.Alphabet { return m.alphabet }

// File returns the path that the matrix was read from, or "" for a built-in model.
func (m *Model) File() string {
	if m.family.fromFile {
		return m.family.name
	}
	return ""
}

// States returns the number of states.
func (m *Model) States() int { return m.alphabet.States }

// Invariant returns the share of sites that cannot change, which is 0 without +I.
func (m *Model) Invariant() float64 { return m.invariant }

// Ascertained reports whether the likelihood is conditioned on sites being variable (+ASC).
func (m *Model) Ascertained() bool { return m.ascertained }

// exchange returns the upper triangle of exchange rates, row by row.
func (m *Model) exchange() []float64 {
	exchange := make([]float64, len(m.family.classes))
	for pair, class := range m.family.classes {
		exchange[pair] = m.classRates[class]
	}
	return exchange
}

// RateMatrix returns Q, row-major and scaled to one expected change per unit
// time, and the state frequencies. It computes no eigensystem.
func (m *Model) RateMatrix() (q, frequencies []float64) {
	if m.processIsCurrent() {
		return m.process.Q, m.frequencies
	}
	return rateMatrix(m.exchange(), m.frequencies), m.frequencies
}

// Process returns the substitution process. The pointer stays the same for as
// long as Q does, also when the parameters have left and come back between calls.
func (m *Model) Process() *Process {
	if !m.processIsCurrent() {
		m.process, m.processRates = decompose(m.exchange(), m.frequencies), m.classRates
	}
	return m.process
}

func (m *Model) processIsCurrent() bool {
	return m.process != nil && slices.Equal(m.processRates, m.classRates) && slices.Equal(m.process.Frequencies, m.frequencies)
}

// Categories returns the rates and weights of the categories of variable
// sites; without +G or +R there is one. The weights sum to 1 − Invariant, and
// the sum of weight × rate is 1. Gamma rates ascend. Free rates keep their
// places as the parameters change, so they may come in any order.
func (m *Model) Categories() (rates, weights []float64) {
	if m.variation == gamma && m.ratesShape != m.shape {
		m.rates, m.ratesShape = gammaRates(m.shape, m.categories), m.shape
	}
	if m.invariant == 0 {
		return m.rates, m.weights
	}
	variable := 1 - m.invariant
	return floats.ScaleTo(make([]float64, m.categories), 1/variable, m.rates),
		floats.ScaleTo(make([]float64, m.categories), variable, m.weights)
}

// setFreeRates takes weights and rates of any scale.
func (m *Model) setFreeRates(weights, rates []float64) {
	m.weights = normalised(weights)
	m.rates = floats.ScaleTo(make([]float64, len(rates)), 1/floats.Dot(m.weights, rates), rates)
}
