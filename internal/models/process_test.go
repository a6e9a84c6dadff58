package models

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func randomProcess(t *testing.T, states int, rng *rand.Rand) *Process {
	t.Helper()
	exchange, frequencies := make([]float64, pairCount(states)), make([]float64, states)
	for _, values := range [][]float64{exchange, frequencies} {
		for i := range values {
			values[i] = math.Exp(2 * rng.NormFloat64())
		}
	}
	p, err := NewProcess(exchange, frequencies)
	require.NoError(t, err)
	return p
}

func TestEigensystem(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for n := 2; n <= MaxStates; n++ {
		p := randomProcess(t, n, rng)
		right, left, q := mat.NewDense(n, n, p.Right), mat.NewDense(n, n, p.Left), mat.NewDense(n, n, p.Q)
		var product mat.Dense
		product.Product(right, mat.NewDiagDense(n, p.Values), left)
		assert.True(t, mat.EqualApprox(&product, q, 1e-9))
		product.Mul(left, right)
		assert.Zero(t, p.Values[0])
		assert.Equal(t, p.Frequencies, p.Left[:n])
		flow := 0.0
		for i, f := range p.Frequencies {
			assert.Equal(t, 1.0, p.Right[i*n])
			product.Set(i, i, product.At(i, i)-1)
			flow -= f * q.At(i, i)
			assert.InEpsilon(t, f*q.At(i, 0), p.Frequencies[0]*q.At(0, i), 1e-12, "detailed balance")
		}
		assert.Less(t, mat.Norm(&product, 1), 1e-10)
		assert.InDelta(t, 1, flow, 1e-12)
	}
}

// gonum's matrix exponential uses Padé approximants, and no eigensystem.
func TestTransitionAgainstMatrixExponential(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 1))
	for _, n := range []int{2, 4, 7, 20, 32} {
		p := randomProcess(t, n, rng)
		for _, length := range []float64{0, 1e-4, 0.3, 8} {
			got := make([]float64, n*n)
			p.Transition(length, got)
			var want mat.Dense
			want.Exp(mat.NewDense(n, n, floats.ScaleTo(make([]float64, n*n), length, p.Q)))
			assert.InDeltaSlice(t, want.RawMatrix().Data, got, 1e-10)
		}
	}
}

func TestTransitionAgainstKimura(t *testing.T) {
	const kappa = 5.0
	p := mustParse(t, "K80{5}").Process()
	got := make([]float64, 16)
	for _, length := range []float64{1e-14, 1e-6, 0.2, 1e6} {
		beta := length / (kappa + 2)
		transversion := -math.Expm1(-4*beta) / 4
		transition := math.Expm1(-4*beta)/4 - math.Expm1(-2*(kappa+1)*beta)/2
		p.Transition(length, got)
		assert.InEpsilonSlice(t, []float64{1 - transition - 2*transversion, transversion, transition, transversion}, got[:4], 1e-12)
	}
}

func TestNearlySeparateStatesKeepTheirEigenvectors(t *testing.T) {
	p, err := NewProcess([]float64{1e-18, 1, 0, 0, 1, 0}, []float64{1, 2, 3, 4})
	require.NoError(t, err)
	got := make([]float64, 16)
	p.Transition(1000, got)
	assert.InDeltaSlice(t, []float64{0.25, 0, 0.75, 0}, got[:4], 1e-9)
}

func TestNewProcessRefuses(t *testing.T) {
	even := []float64{1, 1, 1}
	for phrase, c := range map[string][2][]float64{
		"2 to 32 states": {nil, {1}},
		"need 3":         {{1, 1}, even},
		"positive":       {even, {1, 0, 1}},
		"finite":         {{1, math.NaN(), 1}, even},
		"unreachable":    {{1, 0, 0}, even},
	} {
		_, err := NewProcess(c[0], c[1])
		assert.ErrorContains(t, err, phrase)
	}
}
