package likelihood

import (
	"context"
	"math"

	"phylo/internal/optimise"
	"phylo/internal/topology"
)

// Fit fits the models, the partitions' rates and the branch lengths to within
// tolerance, and returns the log-likelihood from the stored messages. It calls
// Narrow with the given loss.
func (e *Engine) Fit(ctx context.Context, tolerance, loss float64) float64 {
	return e.fit(ctx, tolerance, loss, 0.1)
}

// Refit is Fit from a start that is near the optimum, where it saves a round.
func (e *Engine) Refit(ctx context.Context, tolerance, loss float64) float64 {
	return e.fit(ctx, tolerance, loss, 0)
}

// fit lets each joint fit leave ungained the share slack of what the step before it gained.
func (e *Engine) fit(ctx context.Context, tolerance, loss, slack float64) float64 {
	const maxRounds = 20
	if e.LengthsOnly {
		e.Narrow(loss)
		return e.Smooth(max(tolerance, float64(e.tree.Taxa())/100), 5)
	}
	fitted, within := math.Inf(-1), math.Inf(1)
	for round := 0; ; round++ {
		// Newton's method takes a branch from any length to its best in one go. The joint
		// fit follows the ridges that join lengths to each other and to the models.
		e.Narrow(loss)
		if round == 0 {
			fitted = e.LogLikelihood(0)
		}
		value := e.Smooth(tolerance, 1)
		if within == tolerance && value-fitted < tolerance || round == maxRounds || ctx.Err() != nil {
			return value
		}
		// While the steps between joint fits gain much, there is no point in making those exact.
		within = max(tolerance, (value-fitted)*slack)
		fitted = e.fitJointly(ctx, within, true, true)
	}
}

// FitUnstored is Fit for a tree too large to store messages for, whose lengths are nearly right.
func (e *Engine) FitUnstored(ctx context.Context, tolerance float64) {
	// A branch with k changes has a curvature of about 4k/length by the root of its length.
	clear(e.curvatures)
	for _, p := range e.parts {
		for i := p.LengthSet; i < len(e.curvatures); i += e.tree.Sets() {
			e.curvatures[i] += 1 + 6*p.sites*p.filled*p.Rate/(1+saturation*p.length(topology.Edge(i/e.tree.Sets())))
		}
	}
	// Among so many taxa a site's category is nearly certain, and the others are needless work.
	e.Narrow(1e-4)
	fitted := e.fitJointly(ctx, tolerance, true, true)
	// If the fit has moved sites to categories that were left out, many times what those add is still to gain.
	if e.widen(); e.Evaluate()-fitted > tolerance/20 {
		e.fitJointly(ctx, tolerance, true, true)
	}
}

// FitModels fits the models to within tolerance, leaving the lengths as they are.
func (e *Engine) FitModels(ctx context.Context, tolerance float64) {
	e.fitJointly(ctx, tolerance, false, false)
}

// FitAtLengths is FitModels with the rates of the partitions, which share one set of
// lengths, fitted too. Their mean stays 1, so the lengths keep their meaning.
func (e *Engine) FitAtLengths(ctx context.Context, tolerance float64) {
	e.fitJointly(ctx, tolerance, false, !e.SharedRate && len(e.parts) > len(e.solvers))
}

// FitScaled is FitModels for a single partition, with its rate fitted too.
func (e *Engine) FitScaled(ctx context.Context, tolerance float64) {
	e.fitJointly(ctx, tolerance, false, true)
}

// Hold keeps the marked edges at length 0 in Fit and Smooth, as a polytomy needs.
func (e *Engine) Hold(held []bool) { e.held = held }

// jointFit lays everything to be fitted out in one vector: each partition's block,
// and then the square roots of the lengths, in which the likelihood is nearly quadratic.
type jointFit struct {
	*Engine
	program []op
	blocks  []*block
	lengths int // where they start
	// meanHeld makes each rate relative to the mean of them all.
	meanHeld bool
	// floors, if the rates and the lengths are both fitted, holds each set's least length. It falls as
	// the mean rate rises, or the fit would shrink the empty branches by trading one for the other.
	floors []float64
}

func (e *Engine) fitJointly(ctx context.Context, tolerance float64, lengths, rates bool) float64 {
	f := jointFit{Engine: e, program: e.planGradient(), meanHeld: rates && !lengths && len(e.parts) > 1}
	scale := rates && (!e.SharedRate || len(e.parts) == len(e.solvers))
	var x []float64
	var problem optimise.Problem
	for _, p := range e.parts {
		own, lower, upper := p.Model.Parameters()
		if scale {
			own, lower, upper = append(own, math.Log(p.Rate)), append(lower, math.Log(1e-4)), append(upper, math.Log(1e3))
		}
		f.blocks = append(f.blocks, &block{part: p, start: len(x), end: len(x) + len(own), scale: scale})
		x, problem.Lower, problem.Upper = append(x, own...), append(problem.Lower, lower...), append(problem.Upper, upper...)
	}
	if f.lengths = len(x); scale && lengths {
		f.floors = make([]float64, len(e.solvers))
	}
	for i := 0; lengths && i < len(e.curvatures); i++ {
		x = append(x, math.Sqrt(e.tree.Length(topology.Edge(i/e.tree.Sets()), i%e.tree.Sets())))
		problem.Lower, problem.Upper = append(problem.Lower, math.Sqrt(e.minLength)), append(problem.Upper, math.Sqrt(MaxLength))
		if e.held != nil && e.held[i/e.tree.Sets()] {
			problem.Lower[len(x)-1], problem.Upper[len(x)-1], e.curvatures[i] = 0, 0, 1
		}
	}
	for _, b := range f.blocks {
		b.estimateInformation(x)
	}
	problem.Precondition = f.precondition
	problem.Evaluate = func(x, slopes []float64) float64 {
		if ctx.Err() != nil {
			return math.NaN()
		}
		return f.evaluate(x, slopes)
	}
	value := -problem.Minimise(x, tolerance)
	f.set(x)
	if scale && lengths {
		e.normaliseRates()
	}
	e.Refresh()
	return value
}

func (f *jointFit) set(x []float64) {
	for _, b := range f.blocks {
		b.set(x)
	}
	if f.meanHeld {
		f.divideRates()
	}
	for set, mean := range f.meanRates()[:len(f.floors)] {
		f.floors[set] = f.minLength / mean
	}
	for i, root := range x[f.lengths:] {
		length := root * root
		if root > 0 && root <= math.Sqrt(f.minLength) {
			length = f.minLength
		}
		if root > 0 && f.floors != nil {
			length += f.floors[i%f.tree.Sets()] - f.minLength
		}
		f.tree.SetLength(topology.Edge(i/f.tree.Sets()), i%f.tree.Sets(), length)
	}
}

// evaluate returns minus the log-likelihood and its gradient.
func (f *jointFit) evaluate(x, slopes []float64) (value float64) {
	f.set(x)
	one := func(b *block, workers []*worker) {
		b.refresh()
		b.value, b.gradient = f.differentiate(b.part, f.program, workers)
		b.slopes(x, slopes)
	}
	if len(f.blocks) < 2*f.threads {
		for _, b := range f.blocks {
			one(b, f.workers[:f.threads])
		}
	} else {
		f.team.each(f.threads, len(f.blocks), func(thread, b int) { one(f.blocks[b], f.workers[thread:thread+1]) })
	}
	roots, byRoots := x[f.lengths:], slopes[f.lengths:]
	byFloor := make([]float64, len(f.solvers))
	for _, b := range f.blocks {
		value -= b.value
		for i := b.LengthSet; i < len(roots); i += f.tree.Sets() {
			if slope := b.gradient.lengths[i/f.tree.Sets()]; roots[i] > 0 {
				byRoots[i], byFloor[b.LengthSet] = byRoots[i]+2*roots[i]*slope, byFloor[b.LengthSet]+slope
			}
		}
	}
	for i := 0; f.floors != nil && i < len(f.blocks); i++ {
		b := f.blocks[i]
		floor, share := f.floors[b.LengthSet], b.Rate*b.sites/f.solvers[b.LengthSet].sites
		slopes[b.end-1] -= byFloor[b.LengthSet] * floor * share * floor / f.minLength
	}
	if f.meanHeld { // raising one rate lowers them all
		all := 0.0
		for _, b := range f.blocks {
			all += slopes[b.end-1]
		}
		for _, b := range f.blocks {
			slopes[b.end-1] -= all * b.Rate * b.sites / f.solvers[0].sites
		}
	}
	for i := range slopes {
		slopes[i] = -slopes[i]
	}
	return value
}

func (f *jointFit) precondition(v []float64, held []bool) {
	for _, b := range f.blocks {
		b.solve(v[b.start:b.end], held[b.start:b.end])
	}
	for i := range v[f.lengths:] {
		v[f.lengths+i] /= f.curvatures[i]
	}
}

// meanRates returns the mean rate of each set's partitions.
func (e *Engine) meanRates() []float64 {
	means := make([]float64, len(e.solvers))
	for _, p := range e.parts {
		means[p.LengthSet] += p.Rate * p.sites / e.solvers[p.LengthSet].sites
	}
	return means
}

// divideRates divides the rates by those means, and returns them.
func (e *Engine) divideRates() []float64 {
	means := e.meanRates()
	for _, p := range e.parts {
		p.Rate /= means[p.LengthSet]
	}
	return means
}

// normaliseRates moves the mean rate of each set's partitions into its lengths,
// which are then substitutions per site.
func (e *Engine) normaliseRates() {
	means := e.divideRates()
	for edge := range topology.Edge(e.tree.Edges()) {
		for set, mean := range means {
			length := min(e.tree.Length(edge, set)*mean, MaxLength)
			if length > 0 && length < 1.001*e.minLength {
				length = e.minLength
			}
			e.tree.SetLength(edge, set, length)
		}
	}
}
