package stats

import (
	"math"
	"math/bits"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSignTestGivesThePapersValues(t *testing.T) {
	assert.InDelta(t, 0.0195, SignTest(1, 8), 0.00005)
	assert.InDelta(t, 0.0898, SignTest(2, 7), 0.00005)
	assert.Equal(t, 1.0, SignTest(0, 0))
}

func TestSignTestCountsTheTossesOfACoin(t *testing.T) {
	for n := 1; n <= 12; n++ {
		for positive := range n + 1 {
			asRare := 0
			for tosses := range uint(1) << n {
				if bits.OnesCount(tosses) <= min(positive, n-positive) {
					asRare++
				}
			}
			assert.InDelta(t, math.Ldexp(float64(asRare), -n), SignTest(positive, n-positive), 1e-12)
		}
	}
}

func TestTTest(t *testing.T) {
	// With one degree of freedom Student's distribution is Cauchy's, and with two it has a closed form.
	assert.InDelta(t, 0.5-math.Atan(2)/math.Pi, TTest([]float64{1, 3}), 1e-12)
	assert.InDelta(t, 0.5-math.Sqrt(12)/(2*math.Sqrt(14)), TTest([]float64{-1, -2, -3}), 1e-12)
	assert.Equal(t, 1.0, TTest([]float64{0, 0, 0}))
	assert.Equal(t, 1.0, TTest([]float64{4}))
	assert.Equal(t, 0.0, TTest([]float64{2, 2}))
}

func TestSlope(t *testing.T) {
	assert.InDelta(t, 0.8, Slope([]float64{-1e6 + 1, -1e6 + 3, -1e6 + 2, -1e6 + 4}), 1e-9)
	assert.Zero(t, Slope([]float64{7}))
}
