package models

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// gammaRates returns, in ascending order, the means of k equally likely
// classes of the gamma distribution with the given shape and mean 1 (Yang 1994).
func gammaRates(shape float64, k int) []float64 {
	rates := make([]float64, k)
	below := 0.0 // the part of the mean that earlier classes hold
	for i := range rates {
		upTo := 1.0
		if i < k-1 {
			upTo = mathext.GammaIncReg(shape+1, gammaQuantile(shape, float64(i+1)/float64(k)))
		}
		rates[i], below = (upTo-below)*float64(k), upTo
	}
	return rates
}

// gammaQuantile inverts the regularised incomplete gamma function P(shape, x).
// It works on log x, because small shapes have quantiles like 1e-60, which gonum's inverse loses.
func gammaQuantile(shape, p float64) float64 {
	logGamma, _ := math.Lgamma(shape)
	// P(a, x) ≤ xᵃ/Γ(a+1), and the two agree to rounding error once x is tiny.
	u := (math.Log(p*shape) + logGamma) / shape
	if u < -40 {
		return math.Exp(u)
	}
	if shape > 1 { // Wilson and Hilferty's approximation is closer
		root := 1 - 1/(9*shape) + mathext.NormalQuantile(p)/(3*math.Sqrt(shape))
		u = max(u, math.Log(shape*root*root*root))
	}
	// log P is concave in u, so Newton's method needs no safeguard.
	for range 100 {
		x := math.Exp(u)
		mass := mathext.GammaIncReg(shape, x)
		step := math.Log(p/mass) * mass / math.Exp(shape*u-x-logGamma)
		u += step
		if math.Abs(step) < 1e-10 {
			break
		}
	}
	return math.Exp(u)
}
