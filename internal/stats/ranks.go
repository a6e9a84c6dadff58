package stats

import (
	"cmp"
	"math"
	"slices"
)

// Ranks numbers values from 1 for the smallest. Equal values share the mean of their ranks.
func Ranks(values []float64) []float64 {
	order, ranks := make([]int, len(values)), make([]float64, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(values[i], values[j]) })
	for start, end := 0, 0; start < len(order); start = end {
		for end++; end < len(order) && values[order[end]] == values[order[start]]; {
			end++
		}
		for _, i := range order[start:end] {
			ranks[i] = float64(start+1+end) / 2
		}
	}
	return ranks
}

// exactPairs is the most unequal pairs for which SignedRankP counts every assignment of signs.
const exactPairs = 100

// SignedRankP returns the two-sided p-value of Wilcoxon's (1945) signed-rank test of paired values.
// Equal pairs are dropped, and tied differences share their ranks. Beyond exactPairs it
// is the normal approximation, with the variance adjusted for ties.
func SignedRankP(x, y []float64) float64 {
	var sizes []float64
	var positive []bool
	for i := range x {
		if x[i] != y[i] {
			sizes, positive = append(sizes, math.Abs(x[i]-y[i])), append(positive, x[i] > y[i])
		}
	}
	ranks := Ranks(sizes)
	var above, total, squares float64
	for i, rank := range ranks {
		if total, squares = total+rank, squares+rank*rank; positive[i] {
			above += rank
		}
	}
	if len(ranks) > exactPairs {
		return math.Erfc(math.Abs(2*above-total) / math.Sqrt(2*squares))
	}
	// chances[s] is the probability that the positive ranks so far sum to s/2.
	chances := make([]float64, int(2*min(above, total-above))+1)
	chances[0] = 1
	for _, rank := range ranks {
		for s := len(chances) - 1; s >= 0; s-- {
			if chances[s] /= 2; s >= int(2*rank) {
				chances[s] += chances[s-int(2*rank)] / 2
			}
		}
	}
	tail := 0.0
	for _, chance := range chances {
		tail += chance
	}
	return min(2*tail, 1)
}

// Bonferroni corrects a p-value for being one of several tests.
func Bonferroni(p float64, tests int) float64 { return min(p*float64(tests), 1) }
