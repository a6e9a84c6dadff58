package likelihood

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"phylo/internal/models"
	"phylo/internal/topology"
)

// FitModels fits each partition's model to within tolerance, on the tree as it is.
// With scale it also fits the size of the tree, and the partitions' rates.
func (e *Engine) FitModels(ctx context.Context, tolerance float64, scale bool) {
	program := e.planGradient()
	scale = scale && (!e.SharedRate || len(e.parts) == len(e.solvers))
	tolerance /= float64(len(e.parts))
	if len(e.parts) < 2*e.Threads {
		for _, p := range e.parts {
			e.fitModel(ctx, p, program, e.workers, tolerance, scale)
		}
	} else {
		var next atomic.Int64
		e.team.do(e.Threads, func(i int) {
			for p := next.Add(1); p <= int64(len(e.parts)); p = next.Add(1) {
				e.fitModel(ctx, e.parts[p-1], program, e.workers[i:i+1], tolerance, scale)
			}
		})
	}
	if scale {
		e.normaliseRates()
	}
	e.Refresh()
}

func (e *Engine) fitModel(ctx context.Context, p *part, program []op, workers []*worker, tolerance float64, scale bool) {
	x, lower, upper := p.Model.Parameters()
	own := len(x)
	if scale {
		x, lower, upper = append(x, math.Log(p.Rate)), append(lower, math.Log(1e-4)), append(upper, math.Log(1e3))
	}
	if len(x) == 0 {
		return
	}
	set := func(x []float64) {
		if p.Model.SetParameters(x[:own]); scale {
			p.Rate = math.Exp(x[own])
		}
	}
	p.optimiser.Curvature = p.curvature(x[:own], scale)
	p.optimiser.Minimise(func(x, slopes []float64) float64 {
		if ctx.Err() != nil {
			return math.NaN()
		}
		set(x)
		p.refresh()
		value, g := e.differentiate(p, program, workers)
		g.byParameters(p.Model, x[:own], slopes)
		if scale {
			slopes[own] = g.logRate
		}
		for i := range slopes {
			slopes[i] = -slopes[i]
		}
		return -value
	}, x, lower, upper, tolerance)
	set(x)
}

// byParameters completes the chain rule. The map from a model's parameters to its
// matrix and rates is cheap and smooth, so central differences serve for it.
func (g *gradient) byParameters(m *models.Model, x, slopes []float64) {
	const h = 1e-5
	at := func(y []float64) float64 {
		m.SetParameters(y)
		q, frequencies := m.RateMatrix()
		rates, weights := m.Categories()
		return dot(g.q, q) + dot(g.frequencies, frequencies) + dot(g.rates, rates) + dot(g.weights, weights) + g.invariant*m.Invariant()
	}
	y := slices.Clone(x)
	for i := range x {
		y[i] = x[i] + h
		above := at(y)
		y[i] = x[i] - h
		slopes[i] = (above - at(y)) / (2 * h)
		y[i] = x[i]
	}
	m.SetParameters(x)
}

// curvature guesses how sharply the data fix each parameter: those of Q by the
// number of changes, and those of the rates among sites by the number of sites.
func (p *part) curvature(x []float64, scale bool) (guess []float64) {
	changes := 1.0
	for edge := range topology.Edge(p.tree.Edges()) {
		changes += min(p.length(edge)*p.Rate, 0.3) * p.sites
	}
	probe := p.Model.Clone()
	q, _ := p.Model.RateMatrix()
	for i := range x {
		y := slices.Clone(x)
		y[i] += 0.1
		probe.SetParameters(y)
		if moved, _ := probe.RateMatrix(); slices.Equal(q, moved) {
			guess = append(guess, min(changes, p.sites)/4)
		} else {
			guess = append(guess, changes/2/float64(len(p.frequencies)))
		}
	}
	if scale {
		guess = append(guess, min(changes/2, 4*p.sites))
	}
	return guess
}

// normaliseRates moves the mean rate of each set's partitions into its lengths,
// which are then substitutions per site.
func (e *Engine) normaliseRates() {
	means := make([]float64, len(e.solvers))
	for _, p := range e.parts {
		means[p.LengthSet] += p.Rate * p.sites / e.solvers[p.LengthSet].sites
	}
	for _, p := range e.parts {
		p.Rate /= means[p.LengthSet]
	}
	for edge := range topology.Edge(e.tree.Edges()) {
		for set, mean := range means {
			if length := e.tree.Length(edge, set); length > e.minLength {
				e.tree.SetLength(edge, set, min(max(length*mean, e.minLength), MaxLength))
			}
		}
	}
}

// Fit fits the models and the branch lengths in turn, until a round gains less
// than tolerance, and returns the log-likelihood from the stored messages.
func (e *Engine) Fit(ctx context.Context, tolerance float64) float64 {
	const maxRounds = 100
	value := math.Inf(-1)
	for round := 0; round < maxRounds && ctx.Err() == nil; round++ {
		before := value
		e.FitModels(ctx, tolerance/4, true)
		e.Narrow(tolerance / 1000)
		if value = e.Smooth(tolerance/2, 4); value-before < tolerance {
			break
		}
	}
	return value
}
