package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func TestStoppingTests(t *testing.T) {
	// 100 sites, whose gains are gain/100 ± 1, so the total has a standard deviation of 10.
	before, weights := []float64{-5, -7}, []float64{50, 50}
	after := func(gain float64) []float64 { return []float64{-4 + gain/100, -8 + gain/100} }

	assert.True(t, KHImproved(before, after(16.5), weights, 10))
	assert.False(t, KHImproved(before, after(16.4), weights, 10))
	assert.False(t, KHImproved(before, after(50), weights, 51))
	assert.False(t, KHImproved(before, before, weights, 0))

	assert.True(t, KHMultImproved(before, after(25.8), weights, 10, 10)) // Φ⁻¹(0.995) = 2.576
	assert.False(t, KHMultImproved(before, after(25.7), weights, 10, 10))
	assert.False(t, KHMultImproved(before, after(1000), weights, 10, 0))
}

func TestBranchTests(t *testing.T) {
	assert.InDelta(t, 1.0/3, ABayes(-1e6, -1e6, -1e6), 1e-15)
	assert.InDelta(t, 0.7, ABayes(math.Log(7)-1e4, math.Log(2)-1e4, -1e4), 1e-10)
	assert.Zero(t, ABayes(-1e4, 0, 0))

	assert.InDelta(t, 0.05, NullBranchP(-100, -100-2.706/2), 2e-5)
	assert.InDelta(t, 0.01, NullBranchP(-100, -100-5.412/2), 1e-5)
	assert.Equal(t, 1.0, NullBranchP(-100, -100))
}

func TestPearson(t *testing.T) {
	assert.InDelta(t, 0.5, Pearson([]float64{1, 2, 3}, []float64{1, 3, 2}), 1e-15)
	assert.Equal(t, 1.0, Pearson([]float64{1, 1}, []float64{1, 1}))
	assert.Equal(t, 1.0, Pearson(nil, nil))
	assert.Zero(t, Pearson([]float64{1, 1}, []float64{1, 0.5}))
}

func TestResampleIsMultinomial(t *testing.T) {
	const draws = 20_000
	rng := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		weights []int
		sites   int
	}{
		{[]int{1, 0, 2, 5, 1}, 9},
		{[]int{1, 300, 47, 48, 0, 2000}, 1200},
		{[]int{100, 5000, 60}, 30},
		{[]int{100, 100}, 5},
		{[]int{1_000_000_000, 3, 100, 500_000_000}, 1_500_000_103},
	} {
		counts, dst := make([][]float64, len(c.weights)), make([]float64, len(c.weights))
		for range draws {
			Resample(c.weights, c.sites, rng, dst)
			require.Equal(t, float64(c.sites), floats.Sum(dst))
			for i, count := range dst {
				counts[i] = append(counts[i], count)
			}
		}
		for i, w := range c.weights {
			want := distuv.Binomial{N: float64(c.sites), P: float64(w) / float64(NewResampler(c.weights).Sites())}
			mean, variance := stat.MeanVariance(counts[i], nil)
			assert.InDelta(t, want.Mean(), mean, 4*want.StdDev()/math.Sqrt(draws), "%v[%d]", c.weights, i)
			assert.InDelta(t, want.Variance(), variance, 0.06*want.Variance(), "%v[%d]", c.weights, i)
		}
	}
}

// twoTrees returns site log-likelihoods whose total difference is z standard deviations.
func twoTrees(z float64, rng *rand.Rand) (rows [][]float64, weights []int) {
	const patterns, weight = 40, 5
	d := make([]float64, patterns)
	for i := range patterns / 2 {
		d[2*i] = rng.NormFloat64()
		d[2*i+1] = -d[2*i]
	}
	floats.AddConst(-z*stat.PopStdDev(d, nil)/math.Sqrt(patterns*weight), d)
	return [][]float64{make([]float64, patterns), d}, slices.Repeat([]int{weight}, patterns)
}

// Between two trees the boundary is flat, and every test is the one-sided z-test.
func TestTwoTreesAgainstTheNormalDistribution(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 1))
	for _, z := range []float64{0.3, 1.645, 3.5, 12} {
		rows, weights := twoTrees(z, rng)
		tests := TreeTests(t.Context(), rows, weights, nil, 10_000, rng)
		p := distuv.UnitNormal.CDF(-z)
		delta := 0.002 + 0.05*math.Sqrt(p)
		best, worse := tests[0], tests[1]
		assert.InDeltaSlice(t, []float64{p, p, p, p}, []float64{worse.BP, worse.KH, worse.SH, worse.AU}, delta, "z = %g", z)
		assert.InDeltaSlice(t, []float64{1 - p, 1 - p, 1, 1 - p}, []float64{best.BP, best.KH, best.SH, best.AU}, delta, "z = %g", z)
	}
}

func TestAUFitRecoversDistanceAndCurvature(t *testing.T) {
	const d, c = 1.2, 0.4
	var wins, scales [scaleCount]float64
	for k := range scales {
		scales[k] = float64(firstScale+k) / 10
		wins[k] = 1e4 * distuv.UnitNormal.CDF(-d*math.Sqrt(scales[k])-c/math.Sqrt(scales[k]))
	}
	p, ok := fitAU(wins, scales, 1e4)
	require.True(t, ok)
	assert.InDelta(t, 0.2118554, p, 1e-7) // 1 − Φ(0.8)

	_, ok = fitAU([scaleCount]float64{3}, scales, 1e4)
	assert.False(t, ok)
}

func TestCopiesOfATreeDoNotShareItsWins(t *testing.T) {
	rows, weights := twoTrees(1, rand.New(rand.NewPCG(3, 1)))
	test := func(rows ...[]float64) []TreeTest {
		return TreeTests(t.Context(), rows, weights, nil, 500, rand.New(rand.NewPCG(4, 1)))
	}
	alone := test(rows...)
	assert.Equal(t, []TreeTest{alone[0], alone[1], alone[0]}, test(rows[0], rows[1], rows[0]))
	assert.Equal(t, []TreeTest{{1, 1, 1, 1}, {1, 1, 1, 1}}, test(rows[1], rows[1]))
}

func TestStrataAreResampledSeparately(t *testing.T) {
	// Each partition is unanimous, so only mixing them could let the second tree win.
	rows, weights := [][]float64{{-1, -3}, {-3, -1.5}}, []int{20, 20}
	rng := rand.New(rand.NewPCG(5, 1))
	assert.Equal(t, []TreeTest{{1, 1, 1, 1}, {}}, TreeTests(t.Context(), rows, weights, []int{1, 2}, 1000, rng))
	assert.Greater(t, TreeTests(t.Context(), rows, weights, nil, 1000, rng)[1].BP, 0.1)
}
