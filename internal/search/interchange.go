package search

import (
	"context"
	"math"

	"phylo/internal/topology"
)

// interchange makes a nearest-neighbour interchange and fits its edge. If the
// log-likelihood is then above floor, it fits the four neighbours too.
func (c *climber) interchange(e topology.Edge, way int, floor float64) float64 {
	c.tree.Interchange(e, way)
	value := c.engine.OptimiseEdge(e, edgeTolerance)
	if !(value > floor) {
		return value
	}
	var five [5]topology.Arc
	c.tree.Around(five[:0], e, 1)
	return c.fitEdges(value, five[1], five[2], five[3], five[4], five[0])
}

// fitEdges fits some edges in turn, until a round adds little to the log-likelihood.
func (c *climber) fitEdges(value float64, arcs ...topology.Arc) float64 {
	const rounds, enough = 4, 0.05
	for range rounds {
		before := value
		for _, a := range arcs {
			value = c.engine.OptimiseEdge(a.Edge(), edgeTolerance/4)
		}
		if value < before+enough {
			break
		}
	}
	return value
}

// strength returns what the better interchange at an inner edge loses, or a lesser
// loss than weakLoss if either has one.
func (c *climber) strength(e topology.Edge) float64 {
	own, loss := c.engine.LogLikelihood(e), math.Inf(1)
	for way := 0; way < 2 && loss >= weakLoss; way++ {
		c.tree.Begin()
		loss = min(loss, own-c.interchange(e, way, math.Inf(1)))
		c.tree.Undo()
	}
	return loss
}

// polish makes the interchanges that pay only once all five branches are refitted.
// Branch tests assume that none is left.
func (s *searcher) polish(ctx context.Context) error {
	members, err := s.muster(mostStretches(s.tree))
	if err != nil {
		return err
	}
	defer s.dismiss()
	err = s.smooth(ctx, members)
	for s.enqueue(s.tree.PreOrder(nil, s.tree.Top())); len(s.queue) > 0 && err == nil; {
		err = s.sweepTogether(ctx, members, len(s.queue), func(c *climber, e topology.Edge) { c.tryInterchanges(e, s.Constraint, 3) })
	}
	return err
}

// isSpared reports whether no interchange is to be tried at an edge.
func (c *climber) isSpared(e topology.Edge) bool {
	return c.tree.IsPendant(e) || c.spared != nil && c.spared[c.keys.Split(e)]
}

// interchangeAll makes interchanges until none pays.
func (c *climber) interchangeAll(ctx context.Context, constraint *topology.Constraint, margin float64) {
	c.enqueue(c.tree.PreOrder(nil, c.tree.Top()))
	for len(c.queue) > 0 && ctx.Err() == nil {
		for _, e := range c.takeQueue() {
			if ctx.Err() == nil {
				c.tryInterchanges(e, constraint, margin)
			}
		}
	}
}

// tryInterchanges makes those at an edge that pay. One that loses less than margin
// with its own branch fitted has the four neighbours fitted too.
func (c *climber) tryInterchanges(e topology.Edge, constraint *topology.Constraint, margin float64) {
	for way := 0; way < 2 && !c.isSpared(e); way++ {
		c.tree.Begin()
		value := c.interchange(e, way, c.value-margin)
		if !(value > c.value+2*minGain) || constraint != nil && !constraint.Allows(c.tree) {
			c.tree.Undo()
			continue
		}
		c.tree.Keep()
		c.value = value
		c.enqueueAround(e, 1)
		if c.accepted != nil {
			c.accepted()
		}
	}
}
