// Package optimise minimises smooth functions that are expensive to evaluate.
package optimise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// maxStep is the furthest that one step moves any coordinate.
	maxStep = 1.5
	// relativeNoise is the error expected of f, relative to its size: that of sums of float32 terms.
	relativeNoise = 1e-7
	// maxFailures is how many trial steps may fail in a row.
	maxFailures = 12
)

// BFGS is a quasi-Newton minimiser for tens of bounded variables. It assumes
// that f is costly and slightly noisy while its gradient is accurate, and that
// a change of 1 in any variable is a large one, as it is for logarithms.
//
// It remembers the curvature from one call of Minimise to the next, so a refit
// after a small change takes two or three evaluations. The zero value is ready
// to use, and the exported fields are its whole state, for checkpoints.
type BFGS struct {
	// Curvature optionally guesses the second derivative along each variable,
	// for the first step. Only the ratios between the guesses matter afterwards.
	Curvature []float64
	// Hessian is the row-major estimate learnt so far, or nil. It is dropped
	// when the number of variables changes.
	Hessian []float64
}

// Clone returns a copy that learns independently.
func (b *BFGS) Clone() *BFGS {
	return &BFGS{Curvature: slices.Clone(b.Curvature), Hessian: slices.Clone(b.Hessian)}
}

// point is a place at which f has been evaluated.
type point struct {
	x, gradient []float64
	value       float64
}

func evaluate(f func(x, gradient []float64) float64, x []float64) (p point, finite bool) {
	p = point{x: x, gradient: make([]float64, len(x))}
	p.value = f(x, p.gradient)
	sum := p.value + floats.Sum(p.gradient)
	return p, !math.IsNaN(sum) && !math.IsInf(sum, 0)
}

// Minimise moves x, within lower ≤ x ≤ upper, towards a local minimum of f,
// and returns f there. It stops once the further gain that it predicts is below
// tolerance. f returns its value at x and fills in the gradient. Where either
// is not finite the step is shortened; if that is so at the start, x stays.
//
// The last call of f need not have been at the x that is returned.
func (b *BFGS) Minimise(f func(x, gradient []float64) float64, x, lower, upper []float64, tolerance float64) float64 {
	n := len(x)
	for i := range x {
		x[i] = min(max(x[i], lower[i]), upper[i])
	}
	here, finite := evaluate(f, slices.Clone(x))
	if !finite || n == 0 {
		return here.value
	}
	noise := relativeNoise * math.Abs(here.value)
	fresh := len(b.Hessian) != n*n
	if fresh {
		b.guess(here.gradient)
	}
	lowest := here.value
	radius := maxStep
	// A small predicted gain is believed only after a step whose gain was foreseen.
	trusted := false
	for calls, failures := 1, 0; calls < 200+20*n && failures < maxFailures; calls++ {
		next, predicted := b.propose(here, lower, upper, radius)
		if !(predicted > 0) || radius == maxStep && predicted < tolerance*caution(trusted, fresh) {
			break
		}
		there, finite := evaluate(f, next)
		step := floats.SubTo(make([]float64, n), next, here.x)
		length := floats.Norm(step, math.Inf(1))
		if !finite {
			radius, failures = length/4, failures+1
			continue
		}
		// The trapezium rule on the slopes gives the gain free of noise. It is exact for
		// a quadratic, and is overruled only where the values clearly disagree with it.
		gain := -(floats.Dot(here.gradient, step) + floats.Dot(there.gradient, step)) / 2
		if seen := here.value - there.value; math.Abs(seen-gain) > noise {
			gain = seen
		}
		b.learn(step, floats.SubTo(make([]float64, n), there.gradient, here.gradient), fresh)
		fresh = false
		trusted = gain < 1.5*predicted && gain < 10*tolerance
		if gain <= 0 || there.value > lowest+noise {
			if predicted < tolerance && radius < maxStep {
				break
			}
			radius, failures = length/2, failures+1
			continue
		}
		here, lowest, failures = there, min(lowest, there.value), 0
		radius = min(maxStep, 4*radius)
		if gain < tolerance/10 && gain < 1.5*predicted && predicted < tolerance {
			break
		}
	}
	copy(x, here.x)
	return here.value
}

// caution returns the part of the tolerance below which a predicted gain ends the search.
func caution(trusted, fresh bool) float64 {
	switch {
	case fresh:
		return 1e-4
	case trusted:
		return 0.25
	}
	return 0.02
}
