package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCriteriaAgainstJModelTest(t *testing.T) {
	// JC on 898 sites of 12 primates, from jModelTest 2.1.10.
	assert.InDelta(t, 12890.404940, AIC(-6424.20247, 21), 1e-6)
	assert.InDelta(t, 12891.459735, AICc(-6424.20247, 21, 898), 1e-6)
	assert.InDelta(t, 12991.208511, BIC(-6424.20247, 21, 898), 1e-6)
	for k := 1; k < 30; k++ {
		assert.Greater(t, AICc(-100, k+1, 10), AICc(-100, k, 10), "a parameter always costs")
	}
}

func TestWeightsSetsAndAverages(t *testing.T) {
	weights := Weights([]float64{1e6 + 2*math.Ln2, 1e6, 1e6 + 2*math.Log(4), 1e7})
	assert.InDeltaSlice(t, []float64{2. / 7, 4. / 7, 1. / 7, 0}, weights, 1e-9)
	assert.Equal(t, []int{1}, ConfidenceSet(weights, 0.5))
	assert.Equal(t, []int{1, 0}, ConfidenceSet(weights, 0.6), "the borderline model is admitted")
	assert.Equal(t, []int{1, 0, 2, 3}, ConfidenceSet(weights, 1))
	importance, mean := ModelAverage(weights, []float64{3, math.NaN(), 6, 100})
	assert.InDelta(t, 3./7, importance, 1e-9)
	assert.InDelta(t, 4, mean, 1e-9)
}

func TestDecisionRisks(t *testing.T) {
	places := []float64{0, 1, 3}
	risks := DecisionRisks([]float64{0.4, 0.3, 0.3}, func(i, j int) float64 { return math.Abs(places[i] - places[j]) })
	assert.InDeltaSlice(t, []float64{1.2, 1, 1.8}, risks, 1e-12)
	assert.InDeltaSlice(t, []float64{0.25, 0.75}, RiskWeights([]float64{3, 1}), 1e-12)
	assert.Equal(t, []float64{0.5, 0, 0.5}, RiskWeights([]float64{0, 1, 0}))
}

func TestRatioPAtTabulatedValues(t *testing.T) {
	assert.InDelta(t, 0.01, RatioP(6.635, 1, false), 1e-5)
	assert.InDelta(t, 0.01, RatioP(5.412, 1, true), 1e-5)
	assert.InDelta(t, 0.1968, RatioP(6.0316, 4, false), 1e-4)
	assert.InDelta(t, 0.05, RatioP(5.138, 2, true), 1e-4)
	assert.Equal(t, 1.0, RatioP(-1e-9, 1, true))
}

func TestWalksOnASquare(t *testing.T) {
	// Adding a gains little, and adding b much.
	values := map[string]float64{"": 0, "a": 1, "b": 20, "ab": 21}
	hypotheses := []Hypothesis[string]{{DF: 1, Rungs: []Rung[string]{{"", "a"}, {"b", "ab"}}}, {DF: 1, Rungs: []Rung[string]{{"", "b"}, {"a", "ab"}}}}
	for _, c := range []struct {
		walk       Walk
		start, end string
		tests      int
	}{
		{Walk{}, "", "", 1},
		{Walk{Persistent: true}, "", "b", 2},
		{Walk{Dynamic: true}, "", "b", 2},
		{Walk{Backward: true}, "ab", "b", 2},
		{Walk{Backward: true, Dynamic: true}, "ab", "b", 2},
	} {
		c.walk.Level = 0.01
		end, tests := WalkLadder(c.walk, hypotheses, c.start, func(m string) float64 { return values[m] })
		assert.Equal(t, c.end, end, "%+v", c.walk)
		assert.Len(t, tests, c.tests, "%+v", c.walk)
	}
}

func TestSignedRankAgainstEnumeration(t *testing.T) {
	assert.Equal(t, []float64{2.5, 1, 4, 2.5}, Ranks([]float64{5, 1, 7, 5}))
	rng := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		x, y := make([]float64, 11), make([]float64, 11)
		var sizes []float64
		for i := range x {
			if x[i], y[i] = float64(rng.IntN(6)), float64(rng.IntN(4)); x[i] != y[i] {
				sizes = append(sizes, math.Abs(x[i]-y[i]))
			}
		}
		ranks, seen := Ranks(sizes), 0.0
		for i, rest := 0, ranks; i < len(x); i++ {
			if x[i] != y[i] {
				seen, rest = seen+math.Copysign(rest[0], x[i]-y[i]), rest[1:]
			}
		}
		extreme := 0
		for signs := range 1 << len(ranks) {
			sum := 0.0
			for i, rank := range ranks {
				sum += rank * float64(signs>>i&1*2-1)
			}
			if math.Abs(sum) >= math.Abs(seen) {
				extreme++
			}
		}
		require.InDelta(t, float64(extreme)/float64(int(1)<<len(ranks)), SignedRankP(x, y), 1e-12)
	}
}

func TestSignedRankOfManyTiesIsASignTest(t *testing.T) {
	x, y := make([]float64, 500), make([]float64, 500)
	for i := range 400 {
		if x[i] = 1; i >= 220 {
			x[i] = -1
		}
	}
	assert.InDelta(t, 0.0455, SignedRankP(x, y), 1e-4, "220 of 400 is two standard deviations out")
	assert.Equal(t, 1.0, Bonferroni(0.2, 21))
}
