package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEffectiveSizeOfAutoregressions(t *testing.T) {
	const n = 20_000
	rng := rand.New(rand.NewPCG(1, 1))
	series := func(correlation, mean float64) (values []float64) {
		for x := 0.0; len(values) < n; {
			x = correlation*x + rng.NormFloat64()
			values = append(values, mean+x)
		}
		return values
	}
	for _, r := range []float64{0, 0.5, 0.9} {
		assert.InEpsilon(t, 2*n*(1-r)/(1+r), EffectiveSize([][]float64{series(r, 0), series(r, 0)}), 0.15)
	}
	assert.Less(t, EffectiveSize([][]float64{series(0, 0), series(0, 2)}), 10.0, "chains that disagree")
	assert.True(t, math.IsNaN(EffectiveSize([][]float64{make([]float64, 50)})))
}

func TestMatchedPairsOfStuartsTable(t *testing.T) {
	// The eyesight of 7,477 women, right eye by left (Stuart 1955).
	s := MatchedPairs([]float64{1520, 266, 124, 66, 234, 1512, 432, 78, 117, 362, 1772, 205, 36, 82, 179, 492}, 4)
	assert.InDelta(t, 19.107, float64(s.Bowker.Statistic), 0.001)
	assert.InDelta(t, 11.957, float64(s.Stuart.Statistic), 0.001)
	assert.Equal(t, [3]int{6, 3, 3}, [3]int{s.Bowker.DF, s.Stuart.DF, s.Ababneh.DF})

	apart := MatchedPairs([]float64{9, 2, 0, 0, 1, 9, 0, 0, 0, 0, 9, 3, 0, 0, 1, 9}, 4)
	assert.Equal(t, [3]int{2, 0, 0}, [3]int{apart.Bowker.DF, apart.Stuart.DF, apart.Ababneh.DF})
	chain := MatchedPairs([]float64{9, 2, 0, 1, 9, 4, 0, 1, 9}, 3)
	assert.True(t, math.IsNaN(float64(chain.Ababneh.P)), "no degrees of freedom are left")
}
