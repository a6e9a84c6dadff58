package likelihood

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"phylo/internal/topology"
)

// block is one partition's stretch of a joint fit: its model's parameters and,
// with scale, the logarithm of its rate.
type block struct {
	*part
	start, end int
	scale      bool

	information *mat.SymDense
	factor      mat.Cholesky
	held        []bool // the variables that factor leaves out

	value    float64
	gradient *gradient
}

func (b *block) own(x []float64) []float64 {
	if b.scale {
		return x[b.start : b.end-1]
	}
	return x[b.start:b.end]
}

func (b *block) set(x []float64) {
	if b.Model.SetParameters(b.own(x)); b.scale {
		b.Rate = math.Exp(x[b.end-1])
	}
}

// outputs lists what the model supplies, in the order of gradient.model.
func (b *block) outputs() []float64 {
	q, frequencies := b.Model.RateMatrix()
	rates, weights := b.Model.Categories()
	return slices.Concat(q, frequencies, rates, weights, []float64{b.Model.Invariant()})
}

// jacobian returns the derivatives of the outputs by each of the model's parameters.
// That map is cheap and smooth, so central differences serve.
func (b *block) jacobian(x []float64) (rows [][]float64) {
	const h = 1e-5
	y := slices.Clone(b.own(x))
	at := func(i int, step float64) []float64 {
		y[i] += step
		b.Model.SetParameters(y)
		y[i] = x[b.start+i]
		return b.outputs()
	}
	for i := range y {
		row := at(i, h)
		for j, below := range at(i, -h) {
			row[j] = (row[j] - below) / (2 * h)
		}
		rows = append(rows, row)
	}
	b.Model.SetParameters(y)
	return rows
}

// slopes writes the block's stretch of the gradient.
func (b *block) slopes(x, slopes []float64) {
	g := b.gradient
	byOutputs := slices.Concat(g.q, g.frequencies, g.rates, g.weights, []float64{g.invariant})
	for i, row := range b.jacobian(x) {
		slopes[b.start+i] = dot(row, byOutputs)
	}
	if b.scale {
		slopes[b.end-1] = g.logRate
	}
}

// Factors in the guess at the Hessian. They change how soon a fit ends, not where.
const (
	saturation        = 5   // long branches hide their changes
	rateInformation   = 30  // the most that a site says of its category's rate
	weightInformation = 0.5 // a site's category is only half known
	ridge             = 0.5
)

// estimateInformation guesses the Hessian from what the data would say if every
// change and every site's category were seen: each output of the model is then
// fixed by a count, of changes or of sites.
func (b *block) estimateInformation(x []float64) {
	if b.end == b.start {
		return
	}
	changes := 1.0
	for edge := range topology.Edge(b.tree.Edges()) {
		length := b.length(edge) * b.Rate
		changes += length / (1 + saturation*length) * b.sites * b.filled
	}
	q, frequencies := b.Model.RateMatrix()
	rates, weights := b.Model.Categories()
	n := len(frequencies)
	counts := make([]float64, 0, n*n+n+2*len(rates)+1)
	for i, rate := range q {
		counts = append(counts, changes*frequencies[i/n]*max(rate, 0))
	}
	for _, frequency := range frequencies {
		counts = append(counts, b.sites*frequency)
	}
	firstRate := len(counts)
	for c, rate := range rates {
		// Sites would sooner change category than follow a rate very far.
		counts = append(counts, weights[c]/(1/(changes*rate)+1/(rateInformation*b.sites)))
	}
	for _, weight := range weights {
		counts = append(counts, weightInformation*b.sites*weight)
	}
	counts = append(counts, 0)

	outputs, rows := b.outputs(), b.jacobian(x)
	if b.scale {
		row := make([]float64, len(outputs))
		copy(row[firstRate:], rates)
		rows = append(rows, row)
	}
	b.information = mat.NewSymDense(len(rows), nil)
	for i, row := range rows {
		for j, other := range rows[:i+1] {
			sum := 0.0
			for k, count := range counts {
				if count > 0 {
					sum += count * (row[k] / outputs[k]) * (other[k] / outputs[k])
				}
			}
			b.information.SetSym(i, j, sum)
		}
		b.information.SetSym(i, i, b.information.At(i, i)*1.001+ridge)
	}
}

// solve multiplies v by the inverse of the information, with the held variables left out.
func (b *block) solve(v []float64, held []bool) {
	if len(v) == 0 {
		return
	}
	if !slices.Equal(held, b.held) {
		b.held = slices.Clone(held)
		system := mat.NewSymDense(len(v), nil)
		for i := range v {
			for j := range v[:i+1] {
				if i == j || !held[i] && !held[j] {
					system.SetSym(i, j, b.information.At(i, j))
				}
			}
		}
		if !b.factor.Factorize(system) {
			panic("likelihood: a sum of squares is not positive definite")
		}
	}
	vector := mat.NewVecDense(len(v), v)
	_ = b.factor.SolveVecTo(vector, vector) // only warns of ill conditioning, which a guess can bear
}
