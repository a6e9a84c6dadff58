package optimise

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
)

type objective = func(x, gradient []float64) float64

// minimise solves a problem of whose curvature nothing is known.
func minimise(f objective, x, lower, upper []float64, tolerance float64) float64 {
	p := Problem{Evaluate: f, Precondition: func([]float64, []bool) {}, Lower: lower, Upper: upper}
	return p.Minimise(x, tolerance)
}

func box(n int, radius float64) (lower, upper []float64) {
	return slices.Repeat([]float64{-radius}, n), slices.Repeat([]float64{radius}, n)
}

func counting(f objective, calls *int) objective {
	return func(x, gradient []float64) float64 {
		*calls++
		return f(x, gradient)
	}
}

// multinomial is the negative log-likelihood of counts, in log ratios to the
// last class. Its minimum is known: the proportions of the counts.
type multinomial []float64

func (counts multinomial) f(x, gradient []float64) float64 {
	logs := append(slices.Clone(x), 0)
	norm, total := floats.LogSumExp(logs), floats.Sum(counts)
	for i := range x {
		gradient[i] = total*math.Exp(x[i]-norm) - counts[i]
	}
	return total*norm - floats.Dot(counts, logs)
}

// excess returns how far f is above its minimum at x.
func (counts multinomial) excess(x []float64) float64 {
	value, total := counts.f(x, make([]float64, len(x))), floats.Sum(counts)
	for _, c := range counts {
		value += c * math.Log(c/total)
	}
	return value
}

func randomCounts(n int, rng *rand.Rand) multinomial {
	counts := make(multinomial, n+1)
	for i := range counts {
		counts[i] = 2000 * math.Exp(rng.NormFloat64())
	}
	return counts
}

func TestRosenbrock(t *testing.T) {
	f := func(x, g []float64) float64 {
		a, b := 1-x[0], x[1]-x[0]*x[0]
		g[0], g[1] = -2*a-400*x[0]*b, 200*b
		return a*a + 100*b*b
	}
	lower, upper := box(2, 5)
	x, calls := []float64{-1.2, 1}, 0
	minimise(counting(f, &calls), x, lower, upper, 1e-10)
	assert.InDeltaSlice(t, []float64{1, 1}, x, 1e-4)
	assert.Less(t, calls, 80)

	x, upper[0] = []float64{-1.2, 1}, 0.5
	value := minimise(f, x, lower, upper, 1e-10)
	assert.Equal(t, 0.5, x[0])
	assert.InDelta(t, 0.25, x[1], 1e-5)
	assert.InDelta(t, 0.25, value, 1e-8)
}

func TestNoisyLikelihoods(t *testing.T) {
	const runs, tolerance = 100, 0.01
	calls := 0
	for seed := range uint64(runs) {
		rng := rand.New(rand.NewPCG(seed, 1))
		n := 2 + rng.IntN(18)
		counts := randomCounts(n, rng)
		p := Problem{
			Evaluate: counting(func(x, g []float64) float64 { return counts.f(x, g) * (1 + 2e-8*rng.NormFloat64()) }, &calls),
			// The diagonal of the Hessian at the minimum, roughly.
			Precondition: func(v []float64, _ []bool) { floats.Div(v, counts[:n]) },
		}
		p.Lower, p.Upper = box(n, 12)
		x := make([]float64, n)
		p.Minimise(x, tolerance)
		require.Less(t, counts.excess(x), 3*tolerance, "seed %d", seed)
	}
	assert.Less(t, calls, 30*runs)
}

// The conditions of Karush, Kuhn and Tucker identify the minimum of a convex function in a box.
func TestBoundedQuadratics(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 2))
		n := 1 + rng.IntN(12)
		rows := make([][]float64, 2*n)
		for i := range rows {
			for range n + 1 {
				rows[i] = append(rows[i], 3*rng.NormFloat64())
			}
		}
		lower, upper := box(n, 0.3)
		f := func(x, g []float64) (value float64) {
			clear(g)
			for i := range x {
				require.True(t, lower[i] <= x[i] && x[i] <= upper[i])
			}
			for _, row := range rows {
				residual := floats.Dot(row[:n], x) - row[n]
				value += residual * residual / 2
				floats.AddScaled(g, residual, row[:n])
			}
			return value
		}
		x, g := slices.Repeat([]float64{1}, n), make([]float64, n)
		value := minimise(f, x, lower, upper, 1e-9)
		require.Equal(t, f(x, g), value)
		for i := range x {
			if pressed := x[i] == lower[i] && g[i] > 0 || x[i] == upper[i] && g[i] < 0; !pressed {
				require.InDelta(t, 0, g[i], 0.005, "seed %d", seed)
			}
		}
	}
}

func TestStepsAreCapped(t *testing.T) {
	previous := 0.0
	f := func(x, g []float64) float64 {
		assert.LessOrEqual(t, math.Abs(x[0]-previous), maxStep)
		previous, g[0] = x[0], 2*(x[0]-20)
		return (x[0] - 20) * (x[0] - 20)
	}
	lower, upper := box(1, 100)
	x := []float64{0}
	minimise(f, x, lower, upper, 1e-8)
	assert.InDelta(t, 20, x[0], 1e-4)
}

func TestBacksOffWhereNotFinite(t *testing.T) {
	f := func(x, g []float64) float64 { // least at 0.01, and NaN below 0
		g[0] = 100 - 1/x[0]
		return 100*x[0] - math.Log(x[0])
	}
	lower, upper := box(1, 10)
	x := []float64{3}
	minimise(f, x, lower, upper, 1e-9)
	assert.InDelta(t, 0.01, x[0], 1e-5)

	x[0] = -1
	assert.True(t, math.IsNaN(minimise(f, x, lower, upper, 1e-9)))
	assert.Equal(t, -1.0, x[0])
}

func TestNeverWorseWithAWrongGradient(t *testing.T) {
	f := func(x, g []float64) float64 {
		g[0] = -2 * x[0]
		return 1e4 + x[0]*x[0]
	}
	lower, upper := box(1, 10)
	assert.LessOrEqual(t, minimise(f, []float64{1}, lower, upper, 1e-6), 1e4+1.002)
}

func TestAnExactPreconditionerTakesOneStep(t *testing.T) {
	curvature, calls := []float64{1e4, 1, 300}, 0
	p := Problem{
		Evaluate:     counting(func(x, g []float64) float64 { return floats.Dot(floats.MulTo(g, curvature, x), x) / 2 }, &calls),
		Precondition: func(v []float64, _ []bool) { floats.Div(v, curvature) },
	}
	p.Lower, p.Upper = box(3, 10)
	assert.InDelta(t, 0, p.Minimise([]float64{1, 1, -1}, 1e-6), 1e-12)
	assert.Equal(t, 2, calls)
}
