package search

import (
	"context"
	"math"
	"math/rand/v2"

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
// tree and rng, so any copy of the tree can do it.
func (c *climber) kick(ctx context.Context, centre topology.Edge, perturb perturbation, rng *rand.Rand) (topology.Patch, float64) {
	before := c.engine.LogLikelihood(centre)
	c.value = before
	c.tree.Begin()
	defer c.tree.Undo()
	perturb(ctx, c, centre, rng)
	c.drain(ctx)
	return c.tree.Patch(), c.value - before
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
			if walk := c.fitch.Regrafts(subtree, parsimony.Reach{Radius: radius, Slack: math.MaxInt32}); len(walk) > 0 {
				i := rng.IntN(len(walk))
				c.settle(subtree, c.tree.Move(subtree, walk[i].Target.Edge()), walk, int32(i))
			}
		}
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
		for _, e := range c.queue {
			c.value = c.engine.OptimiseEdge(e, edgeTolerance)
		}
	}
}
