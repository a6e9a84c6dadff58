package models

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
)

func TestGammaRatesAgainstYang(t *testing.T) {
	assert.InDeltaSlice(t, []float64{0.0334, 0.2519, 0.8203, 2.8944}, gammaRates(0.5, 4), 5e-5)
}

// With shape 1 the distribution is exponential, and the mean above the quantile p is known.
func TestGammaRatesAgainstExponential(t *testing.T) {
	const k = 8
	above := func(p float64) float64 { return (1 - p) * (1 - math.Log(max(1-p, 1e-300))) }
	for i, rate := range gammaRates(1, k) {
		assert.InEpsilon(t, k*(above(float64(i)/k)-above(float64(i+1)/k)), rate, 1e-12)
	}
}

func TestGammaOverItsWholeRange(t *testing.T) {
	for shape := leastShape; shape <= greatestShape; shape *= 1.07 {
		for _, k := range []int{2, 4, 5, 16, MaxCategories} {
			rates := gammaRates(shape, k)
			require.True(t, slices.IsSorted(rates) && rates[0] >= 0, "shape %g: %v", shape, rates)
			require.InDelta(t, float64(k), floats.Sum(rates), 1e-12)
			if shape < minShape {
				continue
			}
			for _, p := range []float64{1 / float64(k), 1 - 1/float64(k)} {
				require.InEpsilon(t, p, mathext.GammaIncReg(shape, gammaQuantile(shape, p)), 1e-10, "shape %g", shape)
			}
		}
	}
}

// The engine differentiates the rates numerically, so they must be free of jitter.
func TestGammaRatesAreSmooth(t *testing.T) {
	slope := func(shape, h float64) []float64 {
		d := gammaRates(shape*math.Exp(h), 4)
		floats.Sub(d, gammaRates(shape*math.Exp(-h), 4))
		floats.Scale(0.5/h, d)
		return d
	}
	for shape := minShape; shape <= maxShape; shape *= 1.05 {
		require.InDeltaSlice(t, slope(shape, 1e-4), slope(shape, 1e-6), 1e-5, "shape %g", shape)
	}
}
