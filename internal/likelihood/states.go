package likelihood

import (
	"gonum.org/v1/gonum/floats"

	"phylo/internal/kernel"
	"phylo/internal/topology"
)

// States returns, for each partition, the marginal probability of each state at the
// inner node that a arrives at, pattern by pattern (Yang, Kumar and Nei 1995). It works
// from the stored messages, so it is cheap at a node near the last. It reuses dst if not nil.
func (e *Engine) States(a topology.Arc, dst [][]float64) [][]float64 {
	byPart := map[*part][]float64{}
	for i, p := range e.parts {
		if i == len(dst) {
			dst = append(dst, make([]float64, len(p.Patterns.Weights)*len(p.frequencies)))
		}
		clear(dst[i])
		byPart[p] = dst[i]
	}
	e.plan(opInspect, 0, e.arrivals(a, e.message)...)
	e.run(e.working, func(t *tile, a, b, c kernel.Buffer) {
		out, states := byPart[t.part], len(t.frequencies)
		t.shares(a, b, c, func(pattern int32, _, state int, share float64) { out[int(pattern)*states+state] += share })
		// The rest is the invariant class, in which every node has a state that all the tips allow.
		for site, common := range t.common {
			own, allowed := out[int(t.patterns[site])*states:][:states], 0.0
			for state, frequency := range t.frequencies {
				allowed += float64(common>>state&1) * frequency
			}
			rest := max(1-floats.Sum(own), 0)
			for state, frequency := range t.frequencies {
				if common>>state&1 == 1 && allowed > 0 {
					own[state] += rest * frequency / allowed
				}
			}
		}
	})
	return dst
}
