// Package stats holds the statistical tests of phylogenetics as pure functions.
package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// stoppingLevel is the one-sided significance level of the stopping tests.
const stoppingLevel = 0.05

// KHImproved reports whether a round of search gained at least minGain
// log-likelihood, and significantly so by the normal approximation to the
// Kishino–Hasegawa test. The slices hold a value for each site pattern.
func KHImproved(before, after, weights []float64, minGain float64) bool {
	return KHMultImproved(before, after, weights, minGain, 1)
}

// KHMultImproved is KHImproved with Bonferroni's correction for the number of
// trial moves that improved the score. A round with no such trial has not improved.
func KHMultImproved(before, after, weights []float64, minGain float64, trials int) bool {
	var sites, gain float64
	for i, w := range weights {
		sites += w
		gain += w * (after[i] - before[i])
	}
	if trials < 1 || gain < minGain {
		return false
	}
	mean, variance := gain/sites, 0.0 // the variance of the total gain
	for i, w := range weights {
		d := after[i] - before[i] - mean
		variance += w * d * d
	}
	return gain > -mathext.NormalQuantile(stoppingLevel/float64(trials))*math.Sqrt(variance)
}
