package stats

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// sameTree is the total difference in site log-likelihoods below which two trees count as one.
const sameTree = 0.01

// TreeTest holds the results for one tree. A small p-value rejects the tree.
type TreeTest struct {
	// BP is the share of replicates in which the tree is the best.
	BP float64
	// KH is the one-sided p-value of Kishino and Hasegawa (1989), against the best other tree.
	KH float64
	// SH is the p-value of Shimodaira and Hasegawa (1999), which is 1 for the best tree.
	SH float64
	// AU is the approximately unbiased p-value of Shimodaira (2002).
	AU float64
}

// TreeTests compares trees by resampling their site log-likelihoods (RELL).
// siteLnL is indexed by tree and pattern, and weights by pattern. Strata holds
// the end offset of each partition, which is resampled on its own; nil means one.
// The number of replicates is that at each of the AU test's ten scales.
//
// Trees with the same site log-likelihoods are tested as one and get the same
// results, so that copies of a tree do not share out its wins.
// The results mean nothing if ctx is cancelled.
func TreeTests(ctx context.Context, siteLnL [][]float64, weights []int, strata []int, replicates int, rng *rand.Rand) []TreeTest {
	counts := make([]float64, len(weights))
	for i, w := range weights {
		counts[i] = float64(w)
	}
	distinct, index := mergeTrees(siteLnL, counts)
	merged := []TreeTest{{BP: 1, KH: 1, SH: 1, AU: 1}}
	if len(distinct) > 1 {
		merged = newRELL(distinct, weights, counts, strata).test(ctx, replicates, rng)
	}
	tests := make([]TreeTest, len(siteLnL))
	for tree, i := range index {
		tests[tree] = merged[i]
	}
	return tests
}

// mergeTrees returns the rows that differ, and the place of every row among them.
func mergeTrees(rows [][]float64, counts []float64) (distinct [][]float64, index []int) {
	for _, row := range rows {
		i := slices.IndexFunc(distinct, func(other []float64) bool {
			difference := 0.0
			for pattern, count := range counts {
				if difference += count * math.Abs(row[pattern]-other[pattern]); difference >= sameTree {
					return false
				}
			}
			return true
		})
		if i < 0 {
			i, distinct = len(distinct), append(distinct, row)
		}
		index = append(index, i)
	}
	return distinct, index
}

// rell scores trees on replicates of the sites.
type rell struct {
	byPattern []float64 // each tree's log-likelihood, pattern after pattern
	drawn     []int32
	observed  []float64
	strata    []*Resampler
	counts    []float64
}

func newRELL(rows [][]float64, weights []int, counts []float64, ends []int) *rell {
	r := &rell{byPattern: make([]float64, len(rows)*len(weights)), counts: make([]float64, len(weights)), drawn: make([]int32, len(weights))}
	for tree, row := range rows {
		for pattern, value := range row {
			r.byPattern[pattern*len(rows)+tree] = value
		}
		r.observed = append(r.observed, floats.Dot(row, counts))
	}
	if len(ends) == 0 {
		ends = []int{len(weights)}
	}
	start := 0
	for _, end := range ends {
		r.strata, start = append(r.strata, NewResampler(weights[start:end])), end
	}
	return r
}

// scaled returns how many sites a stratum gives at a scale in tenths. None is left out altogether.
func scaled(stratum *Resampler, tenths int) int {
	return max(stratum.Sites()*tenths/10, min(stratum.Sites(), 1))
}

// scale returns the true size of a replicate, relative to the data.
func (r *rell) scale(tenths int) float64 {
	drawn, sites := 0, 0
	for _, s := range r.strata {
		drawn, sites = drawn+scaled(s, tenths), sites+s.Sites()
	}
	return float64(drawn) / float64(sites)
}

// grow makes scores those of a replicate at a scale in tenths. Above the first scale it
// adds sites to the replicate of the scale before: each scale's replicates are distributed
// as fresh ones would be, for a seventh of the draws.
func (r *rell) grow(tenths int, rng *rand.Rand, scores []float64) {
	rest := r.counts
	for _, s := range r.strata {
		sites := scaled(s, tenths)
		if tenths > firstScale {
			sites -= scaled(s, tenths-1)
		}
		s.Draw(sites, rng, rest)
		rest = rest[len(s.weights):]
	}
	if tenths == firstScale {
		clear(scores)
	}
	// Most patterns are not drawn, and the trees of each that is lie side by side.
	drawn := 0
	for pattern, count := range r.counts {
		r.drawn[drawn] = int32(pattern)
		if count != 0 {
			drawn++
		}
	}
	for _, pattern := range r.drawn[:drawn] {
		floats.AddScaled(scores, r.counts[pattern], r.byPattern[int(pattern)*len(scores):][:len(scores)])
	}
}

// ranking knows the two highest of some scores.
type ranking struct{ best, second int }

func rank(scores []float64) ranking {
	r := ranking{0, 1}
	for i := 1; i < len(scores); i++ {
		if scores[i] > scores[r.best] {
			r = ranking{i, r.best}
		} else if scores[i] > scores[r.second] {
			r.second = i
		}
	}
	return r
}

// rival returns the best tree other than the given one.
func (r ranking) rival(tree int) int {
	if tree == r.best {
		return r.second
	}
	return r.best
}

func (r *rell) test(ctx context.Context, replicates int, rng *rand.Rand) []TreeTest {
	n := len(r.observed)
	order := rank(r.observed)
	tallies := make([]multiscale, n)
	for tree := range tallies {
		tallies[tree].deficit = r.observed[order.rival(tree)] - r.observed[tree]
	}
	tests, scores, centred := make([]TreeTest, n), make([]float64, n), make([]float64, n)
	var scales [scaleCount]float64
	for k := range scales {
		scales[k] = r.scale(firstScale + k)
	}
	for i := 0; i < replicates && ctx.Err() == nil; i++ {
		for k := range scales {
			tenths := firstScale + k
			r.grow(tenths, rng, scores)
			now := rank(scores)
			for tree := range tallies {
				tallies[tree].add(k, (scores[now.rival(tree)]-scores[tree])/scales[k])
			}
			if tenths != 10 {
				continue
			}
			// Under the null hypotheses of KH and SH, every tree is expected to score the same.
			top := slices.Max(floats.SubTo(centred, scores, r.observed))
			tests[now.best].BP++
			for tree := range tests {
				if centred[order.rival(tree)]-centred[tree] >= tallies[tree].deficit {
					tests[tree].KH++
				}
				if top-centred[tree] >= tallies[tree].deficit {
					tests[tree].SH++
				}
			}
		}
	}
	b := float64(replicates)
	for tree, t := range tests {
		tests[tree] = TreeTest{BP: t.BP / b, KH: t.KH / b, SH: t.SH / b, AU: tallies[tree].pValue(scales, b)}
	}
	return tests
}
