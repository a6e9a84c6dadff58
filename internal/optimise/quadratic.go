package optimise

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// guess starts the Hessian as a diagonal matrix. Without a guess of the
// curvature, the first step moves the steepest variable by a half.
func (b *BFGS) guess(gradient []float64) {
	n := len(gradient)
	b.Hessian = make([]float64, n*n)
	fallback := max(2*floats.Norm(gradient, math.Inf(1)), 1e-8)
	for i := range n {
		b.Hessian[i*n+i] = fallback
		if len(b.Curvature) == n && b.Curvature[i] > 0 && !math.IsInf(b.Curvature[i], 0) {
			b.Hessian[i*n+i] = b.Curvature[i]
		}
	}
}

// times returns Hessian·v.
func (b *BFGS) times(v []float64) []float64 {
	n := len(v)
	product := make([]float64, n)
	for i := range product {
		product[i] = floats.Dot(b.Hessian[i*n:(i+1)*n], v)
	}
	return product
}

// learn updates the Hessian from a step and the change of gradient along it.
func (b *BFGS) learn(step, change []float64, first bool) {
	n := len(step)
	expected := b.times(step)
	modelled, measured := floats.Dot(step, expected), floats.Dot(step, change)
	if !(modelled > 0) {
		return
	}
	// A guess takes its scale from the first step. Later, a matrix that proves too stiff
	// is softened as a whole, since it would hide gains in the directions not yet tried.
	if scale := measured / modelled; scale > 0 && (first || scale < 0.5) {
		if !first {
			scale = max(2*scale, 0.3)
		}
		floats.Scale(scale, b.Hessian)
		floats.Scale(scale, expected)
		modelled *= scale
	}
	// Powell's damping keeps the matrix positive definite where f is not convex.
	if least := modelled / 10; measured < least {
		share := (modelled - least) / (modelled - measured)
		floats.Scale(share, change)
		floats.AddScaled(change, 1-share, expected)
		measured = least
	}
	for i := range n {
		for j := range n {
			b.Hessian[i*n+j] += change[i]*change[j]/measured - expected[i]*expected[j]/modelled
		}
	}
}

// propose minimises the quadratic model of f about p, within the bounds and
// within radius of p in every variable, by the active-set method. It returns
// the place and the gain that the model predicts there.
func (b *BFGS) propose(p point, lower, upper []float64, radius float64) (next []float64, gain float64) {
	n := len(p.x)
	step, low, high := make([]float64, n), make([]float64, n), make([]float64, n)
	held := make([]bool, n)
	for i, x := range p.x {
		low[i], high[i] = max(lower[i]-x, -radius), min(upper[i]-x, radius)
		held[i] = low[i] == 0 && p.gradient[i] >= 0 || high[i] == 0 && p.gradient[i] <= 0
	}
	slope := func() []float64 { return floats.AddTo(make([]float64, n), p.gradient, b.times(step)) }
	for range 4*n + 4 {
		direction, ok := b.newton(slope(), held)
		if !ok { // rounding has cost the matrix its definiteness
			b.guess(p.gradient)
			continue
		}
		share, blocked, wall := 1.0, -1, 0.0
		for i, d := range direction {
			limit := high[i]
			if d < 0 {
				limit = low[i]
			}
			if d != 0 && (limit-step[i])/d < share {
				share, blocked, wall = (limit-step[i])/d, i, limit
			}
		}
		floats.AddScaled(step, share, direction)
		if blocked >= 0 {
			step[blocked], held[blocked] = wall, true
			continue
		}
		keenest, pull := -1, 0.0
		for i, s := range slope() {
			inward := s < 0 && step[i] < high[i] || s > 0 && step[i] > low[i]
			if held[i] && inward && math.Abs(s) > pull {
				keenest, pull = i, math.Abs(s)
			}
		}
		if keenest < 0 {
			break
		}
		held[keenest] = false
	}
	next = make([]float64, n)
	for i, x := range p.x {
		switch next[i] = min(max(x+step[i], lower[i]), upper[i]); step[i] {
		case lower[i] - x:
			next[i] = lower[i]
		case upper[i] - x:
			next[i] = upper[i]
		}
	}
	return next, -floats.Dot(step, p.gradient) - floats.Dot(step, b.times(step))/2
}

// newton returns the step to the model's minimum over the variables that are not held.
func (b *BFGS) newton(slope []float64, held []bool) (direction []float64, ok bool) {
	n := len(slope)
	system, right := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	for i := range n {
		system.SetSym(i, i, b.Hessian[i*n+i])
		if held[i] {
			continue
		}
		right.SetVec(i, -slope[i])
		for j := range i {
			if !held[j] {
				system.SetSym(i, j, b.Hessian[i*n+j])
			}
		}
	}
	var factor mat.Cholesky
	if !factor.Factorize(system) || factor.SolveVecTo(right, right) != nil {
		return nil, false
	}
	return right.RawVector().Data, true
}
