package split

import (
	"math/rand/v2"
	"slices"

	"phylo/internal/tree"
)

// The settings recommended by Pattengale et al. (2010, J. Comput. Biol. 17:337).
const (
	bootstopDraws    = 100
	bootstopFailures = 1
	bootstopCutoff   = 0.03
)

// Converged reports whether more bootstrap replicates are unlikely to change
// the supports, by the weight criterion of Pattengale et al. (2010), RAxML's
// autoMRE. The replicates are split at random into halves, 100 times. In 99 of
// these, the greedy consensus trees of the halves must be within 3% of each
// other by the Robinson–Foulds distance weighted by support.
//
// It is false for fewer than two replicates, or if their taxa differ.
func Converged(replicates []*tree.Tree, rng *rand.Rand) bool {
	half := len(replicates) / 2
	if half == 0 {
		return false
	}
	var c Counter
	listings := make([][]entry, len(replicates))
	for i, t := range replicates {
		if c.Add(t) != nil {
			return false
		}
		listings[i] = slices.Clone(c.listing)
	}

	counts := make([]int32, len(c.clusters))
	gaps := make([]int32, len(c.clusters))
	failures := 0
	for range bootstopDraws {
		rng.Shuffle(len(listings), func(i, j int) { listings[i], listings[j] = listings[j], listings[i] })
		clear(gaps)
		splits := 0
		for side, sign := range [2]int32{1, -1} {
			clear(counts)
			for _, listing := range listings[side*half:][:half] {
				for _, e := range listing {
					counts[e.id]++
				}
			}
			for _, id := range c.nest(counts, half, Greedy).accepted {
				gaps[id] += sign * counts[id]
				splits++
			}
		}
		distance := 0
		for _, gap := range gaps {
			distance += int(max(gap, -gap))
		}
		if float64(distance) > bootstopCutoff*float64(half*splits) {
			if failures++; failures > bootstopFailures {
				return false
			}
		}
	}
	return true
}
