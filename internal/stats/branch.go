package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// ABayes returns the approximate posterior probability of a branch (Anisimova
// et al. 2011), from the log-likelihoods of the tree and of its two interchanges there.
func ABayes(l1, l2, l3 float64) float64 {
	return 1 / (1 + math.Exp(l2-l1) + math.Exp(l3-l1))
}

// NullBranchP returns the p-value for a branch having no length, from the
// log-likelihoods with its length fitted and with it held at zero. Zero is on
// the boundary, so the null distribution is an even mixture of χ²₀ and χ²₁.
func NullBranchP(fitted, null float64) float64 {
	if fitted <= null {
		return 1
	}
	return math.Erfc(math.Sqrt(fitted-null)) / 2
}

// Pearson returns the correlation of x and y. So that it can judge convergence,
// it is defined where either is constant: 1 if the two are equal, and otherwise 0.
func Pearson(x, y []float64) float64 {
	if slices.Equal(x, y) {
		return 1
	}
	if slices.Min(x) == slices.Max(x) || slices.Min(y) == slices.Max(y) {
		return 0
	}
	return stat.Correlation(x, y, nil)
}
