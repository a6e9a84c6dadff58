package search

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"phylo/internal/parsimony"
	"phylo/internal/topology"
)

// A perturbation disturbs the tree near an edge, and queues what it touched.
type perturbation func(ctx context.Context, c *climber, centre topology.Edge, rng *rand.Rand)

// perturbations are the ways to leave a local optimum. Each finds gains that the
// others miss, and none is best on all data.
func perturbations() []perturbation {
	return []perturbation{shake(4, 12, 1), shake(2, 2, 5), shake(3, 6, 3), shake(6, 40, 1), wander(4, 25, 5), ratchet(3)}
}

// kick perturbs the tree near an edge and climbs back, and then puts the tree as it
// was. It returns the edits and what they gained, which depend on nothing but the
// tree, its terrain and rng, so any copy of the tree can do it.
func (c *climber) kick(ctx context.Context, centre topology.Edge, perturb perturbation, rng *rand.Rand) (topology.Patch, float64) {
	before := c.engine.LogLikelihood(centre)
	c.value, c.record = before, math.Inf(-1)
	c.tree.Begin()
	defer c.tree.Undo()
	perturb(ctx, c, centre, rng)
	c.record = c.value
	if !c.mend(ctx, before-lostCause) {
		return topology.Patch{}, math.Inf(-1)
	}
	return c.tree.Patch(), c.value - before
}

// lostCause is how far behind a kick is given up, once the branches that it made are mended.
const lostCause = 5

// mend climbs back from a perturbation. It starts where the splits are new, and
// gives up if that restores the old tree, as it mostly does, or leaves it below floor.
func (c *climber) mend(ctx context.Context, floor float64) bool {
	var seen, rest []topology.Arc
	for len(c.queue) > 0 && ctx.Err() == nil {
		e := c.queue[0]
		c.queue, c.queued[e], seen = c.queue[1:], false, append(seen, e.Arc())
		if c.arcs = c.tree.Around(c.arcs[:0], e, 1); !slices.ContainsFunc(c.arcs, c.isNovel) {
			rest = append(rest, e.Arc())
			continue
		}
		c.improveBoth(e)
	}
	if c.takeQueue(); !slices.ContainsFunc(seen, c.isNovel) || c.value < floor {
		return false
	}
	c.enqueue(rest)
	c.drain(ctx)
	return true
}

// fitQueued fits each queued edge once.
func (c *climber) fitQueued() {
	for _, e := range c.queue {
		c.value = c.engine.OptimiseEdge(e, edgeTolerance)
	}
}

func randomSubtree(region []topology.Arc, rng *rand.Rand) topology.Arc {
	return region[rng.IntN(len(region))] ^ topology.Arc(rng.IntN(2))
}

// shake makes random moves, each of up to radius, of the subtrees within ball of the centre.
func shake(ball, moves, radius int) perturbation {
	return func(_ context.Context, c *climber, centre topology.Edge, rng *rand.Rand) {
		region := c.tree.Around(nil, centre, ball)
		for range min(moves, len(region)) {
			subtree := randomSubtree(region, rng)
			if c.tree.IsTip(subtree.Reverse()) {
				continue
			}
			walk := c.fitch.Regrafts(subtree, parsimony.Reach{Radius: radius, Slack: math.MaxInt32})
			var open []int32
			for i, r := range walk {
				if !c.isFence(r.Through) && (r.Parent < 0 || slices.Contains(open, r.Parent)) {
					open = append(open, int32(i))
				}
			}
			if len(open) > 0 {
				i := open[rng.IntN(len(open))]
				c.enqueue(c.disturbed(subtree, c.tree.Move(subtree, walk[i].Target.Edge()), walk, i))
			}
		}
		c.fitQueued()
	}
}

// wander gives random subtrees their best other place even at a loss, whose mean limit is the temperature.
func wander(ball, tries int, temperature float64) perturbation {
	return func(_ context.Context, c *climber, centre topology.Edge, rng *rand.Rand) {
		region := c.tree.Around(nil, centre, ball)
		for range tries {
			c.allowance = temperature * rng.ExpFloat64()
			c.improve(randomSubtree(region, rng))
		}
		c.allowance = 0
	}
}

// ratchet climbs once with half of the rare patterns dropped and the others doubled (Nixon 1999).
func ratchet(ball int) perturbation {
	return func(ctx context.Context, c *climber, centre topology.Edge, rng *rand.Rand) {
		c.weights = c.weights[:0]
		for _, p := range c.parts {
			for _, weight := range p.Patterns.Weights {
				if weight < 4 {
					weight *= 2 * rng.IntN(2)
				}
				c.weights = append(c.weights, float64(weight))
			}
		}
		c.engine.Reweight(c.weights)
		c.value = c.engine.LogLikelihood(centre)
		c.enqueueAround(centre, ball)
		c.sweep(ctx, len(c.queue))
		c.engine.Reweight(nil)
		c.value = c.engine.LogLikelihood(centre)
		c.fitQueued()
	}
}
