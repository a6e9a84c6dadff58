package likelihood

import (
	"math"

	"phylo/internal/kernel"
)

// Posteriors returns, for each partition, the probability that each pattern is in
// each rate category, pattern by pattern. What is left of 1 is the invariant class.
func (e *Engine) Posteriors() [][]float64 {
	byPart := map[*part][]float64{}
	all := make([][]float64, len(e.parts))
	for i, p := range e.parts {
		all[i] = make([]float64, len(p.Patterns.Weights)*p.categories)
		byPart[p] = all[i]
	}
	e.plan(opInspect, 0, e.planPass()...)
	e.run(e.whole, func(t *tile, a, b, c kernel.Buffer) {
		out := byPart[t.part]
		t.shares(a, b, c, func(pattern int32, category, _ int, share float64) {
			out[int(pattern)*t.categories+category] += share
		})
	})
	return all
}

// shares calls add with the part of each site's likelihood that is due to each
// category and each state at the node where a, b and c arrive.
func (t *tile) shares(a, b, c kernel.Buffer, add func(pattern int32, category, state int, share float64)) {
	t.Meet(t.terms, a, b, c, t.mixture, t.shape)
	_, weights := t.Model.Categories()
	precision, rows := t.Precision, t.States+1
	for site, pattern := range t.patterns {
		mantissa, exponent := t.site(site)
		for category := range t.shape.Categories {
			lane := t.index(category*t.shape.Blocks*t.Lanes+site, 0, rows)
			i := lane + t.States*t.Lanes
			own := precision.Exponent(a, i) + precision.Exponent(b, i) + precision.Exponent(c, i)
			scale := math.Ldexp(weights[t.first+category]/mantissa, own-exponent)
			for state, frequency := range t.frequencies {
				i = lane + state*t.Lanes
				add(pattern, t.first+category, state, scale*frequency*precision.Get(a, i)*precision.Get(b, i)*precision.Get(c, i))
			}
		}
	}
}

// Narrow drops from the stored messages the slowest and fastest categories of each
// pattern, so far as that costs the pattern less than loss in log-likelihood on the
// current tree. With many taxa a site's rate is well known, and half the work goes.
// Likelihoods from the stored messages are comparable only between calls of Narrow.
func (e *Engine) Narrow(loss float64) {
	for _, t := range e.working.tiles {
		clear(t.messages)
		t.spare = nil
	}
	for _, w := range e.workers {
		w.arena.reset()
	}
	posteriors := e.Posteriors()
	e.working = e.lay(func(i int) []span { return e.parts[i].likelySpans(posteriors[i], loss) })
	e.budget()
	e.fresh.DropAll()
}

// widen takes back Narrow.
func (e *Engine) widen() {
	for _, p := range e.parts {
		p.tiles = p.all
	}
	e.working = e.whole
	e.budget()
	e.fresh.DropAll()
}

// likelySpans returns the categories that each pattern needs, to lose less than loss.
func (p *part) likelySpans(posteriors []float64, loss float64) []span {
	spans := make([]span, len(p.Patterns.Weights))
	for pattern := range spans {
		share, s := posteriors[pattern*p.categories:], span{0, p.categories}
		for left := loss / float64(p.Patterns.Weights[pattern]); s.end-s.first > 1; {
			if left -= min(share[s.first], share[s.end-1]); !(left >= 0) {
				break
			}
			if share[s.first] < share[s.end-1] {
				s.first++
			} else {
				s.end--
			}
		}
		spans[pattern] = s
	}
	return spans
}
