// Package optimise minimises smooth functions that are expensive to evaluate.
package optimise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	history  = 40 // steps whose curvature is remembered
	maxCalls = 1000
	// maxStep is the furthest that one step moves any coordinate.
	maxStep = 1.5
	// relativeNoise is the error expected of the value, relative to its size: that of sums of float32 terms.
	relativeNoise = 1e-7
	// maxFailures is how many trial steps may fail in a row.
	maxFailures = 12
)

// Problem is a smooth function of thousands of bounded variables, costly to
// evaluate and slightly noisy, but with an accurate gradient. A change of 1 in
// any variable is a large one, as it is for logarithms.
type Problem struct {
	// Evaluate returns the value at x and fills in the gradient. Where either is
	// not finite the step is shortened; if that is so at the start, x stays.
	Evaluate func(x, gradient []float64) float64
	// Precondition multiplies v by a guess at the inverse Hessian, as it is
	// with the held variables fixed. Their entries of v are 0, and stay so.
	Precondition func(v []float64, held []bool)
	Lower, Upper []float64
}

// point is a place at which the function has been evaluated.
type point struct {
	x, gradient []float64
	value       float64
}

func (p *Problem) at(x []float64) (here point, finite bool) {
	here = point{x: x, gradient: make([]float64, len(x))}
	here.value = p.Evaluate(x, here.gradient)
	sum := here.value + floats.Sum(here.gradient)
	return here, !math.IsNaN(sum) && !math.IsInf(sum, 0)
}

// pair is a step and the change of gradient along it.
type pair struct{ step, change []float64 }

// Minimise moves x towards a local minimum by projected L-BFGS, and returns the
// value there. It stops once the further gain that it predicts is below tolerance.
// The last call of Evaluate need not have been at the x that is returned.
func (p *Problem) Minimise(x []float64, tolerance float64) float64 {
	here, finite := p.at(p.project(slices.Clone(x)))
	if !finite || len(x) == 0 {
		return here.value
	}
	noise, lowest := relativeNoise*math.Abs(here.value), here.value
	var pairs []pair
	held := make([]bool, len(x))
	share, recent := 1.0, math.Inf(1)
	for calls, failures := 1, 0; calls < maxCalls && failures < maxFailures; calls++ {
		for i, slope := range here.gradient {
			held[i] = slope > 0 && here.x[i] <= p.Lower[i] || slope < 0 && here.x[i] >= p.Upper[i]
		}
		direction := p.direction(here.gradient, held, pairs)
		predicted := -floats.Dot(direction, here.gradient) / 2
		// Curvature not yet seen can hide gains, so the latest steps must have been small too.
		if !(predicted > tolerance/1000) || predicted < tolerance/4 && recent < tolerance {
			break
		}
		share = min(share, maxStep/floats.Norm(direction, math.Inf(1)))
		next := p.project(floats.AddScaledTo(direction, here.x, share, direction))
		there, finite := p.at(next)
		if !finite {
			share, failures = share/4, failures+1
			continue
		}

		step := floats.SubTo(make([]float64, len(x)), next, here.x)
		before, after := floats.Dot(here.gradient, step), floats.Dot(there.gradient, step)
		// A step that ends high up a wall says nothing of the curvature here.
		if after > before && after < -1000*before {
			pairs = append(pairs[max(0, len(pairs)+1-history):], pair{step, floats.SubTo(make([]float64, len(x)), there.gradient, here.gradient)})
		}
		// The trapezium rule on the slopes gives the gain free of noise. It is exact for
		// a quadratic, and is overruled only where the values clearly disagree with it.
		gain := -(before + after) / 2
		if seen := here.value - there.value; math.Abs(seen-gain) > noise {
			gain = seen
		}
		if gain <= 0 || there.value > lowest+noise {
			share, failures = share/2, failures+1
			continue
		}
		if math.IsInf(recent, 1) {
			recent = gain
		}
		here, lowest, failures, recent = there, min(lowest, there.value), 0, recent/2+gain
		if share = 1; after < 0.9*before { // hardly curved, or curved the wrong way
			share = 3
		}
	}
	copy(x, here.x)
	return here.value
}

func (p *Problem) project(x []float64) []float64 {
	for i := range x {
		x[i] = min(max(x[i], p.Lower[i]), p.Upper[i])
	}
	return x
}

// direction is the two-loop recursion, over the variables that are not held.
func (p *Problem) direction(gradient []float64, held []bool, pairs []pair) []float64 {
	free := func(v []float64) []float64 {
		for i, fixed := range held {
			if fixed {
				v[i] = 0
			}
		}
		return v
	}
	v := free(floats.ScaleTo(make([]float64, len(gradient)), -1, gradient))
	shares, curvatures := make([]float64, len(pairs)), make([]float64, len(pairs))
	scratch := make([]float64, len(v))
	for i, pair := range slices.Backward(pairs) {
		copy(scratch, pair.change)
		if curvatures[i] = floats.Dot(pair.step, free(scratch)); curvatures[i] > 0 {
			shares[i] = floats.Dot(pair.step, v) / curvatures[i]
			floats.AddScaled(v, -shares[i], scratch)
		}
	}
	p.Precondition(v, held)
	for i, pair := range pairs {
		if curvatures[i] > 0 {
			floats.AddScaled(v, shares[i]-floats.Dot(pair.change, v)/curvatures[i], pair.step)
			free(v)
		}
	}
	return v
}
