package search

import (
	"context"
	"slices"

	"phylo/internal/topology"
)

// On a large tree, stretches of the edges are worked on apart, each from the same tree, and
// their edits are then put together. They are cut alike for any number of threads.
const (
	stretchEdges = 64
	// With fewer taxa than this, stretches would often make the same moves.
	stretchTaxa = 200
)

// outcome is what came of a kick, or of the moves at one edge.
type outcome struct {
	centre topology.Edge
	patch  topology.Patch
	gain   float64
	woken  []topology.Edge
}

// mostStretches is how many members a sweep of the whole tree can keep busy.
func mostStretches(t *topology.Tree) int {
	if t.Taxa() < stretchTaxa {
		return 1
	}
	return t.Edges() / stretchEdges
}

// sweepTogether is sweep by a crew, which tries some kind of move at each edge.
func (s *searcher) sweepTogether(ctx context.Context, members crew, limit int, try func(*climber, topology.Edge)) error {
	if s.tree.Taxa() < stretchTaxa {
		s.accepted = s.observe
		s.sweepBy(ctx, limit, try)
		s.accepted = nil
		return nil
	}
	queue, value := s.takeQueue(), s.value
	limit = min(limit, len(queue))
	lots := slices.Collect(slices.Chunk(queue[:limit], stretchEdges))
	found, promising := make([][]outcome, len(lots)), make([]int, len(lots))
	err := members.share(ctx, len(lots), func(c *climber, i int) {
		found[i], promising[i] = c.rehearse(lots[i], try), c.promising
	})
	s.value, s.round, s.promising = value, append(s.round[:0], queue[:limit]...), 0
	s.enqueueEdges(queue[limit:]...)
	for i, outcomes := range found {
		s.promising += promising[i]
		for _, o := range outcomes {
			if s.take(o, minGain/2, members) {
				s.enqueueEdges(o.woken...)
			} else if s.value > value { // it clashed with a move that was taken
				s.enqueueEdges(o.centre)
			}
		}
	}
	return err
}

// rehearse tries moves at some edges in turn, and returns those that paid, with the tree as it was.
func (c *climber) rehearse(edges []topology.Edge, try func(*climber, topology.Edge)) (found []outcome) {
	c.tree.Begin()
	defer c.tree.Undo()
	c.value = c.engine.LogLikelihood(edges[0])
	c.record, c.promising = c.value, 0
	for _, e := range edges {
		c.queued[e] = true // there is no need to wake those to come
	}
	for _, e := range edges {
		before := c.value
		c.tree.Begin()
		c.queued[e] = false
		if try(c, e); c.value != before {
			found = append(found, outcome{e, c.tree.Patch(), c.value - before, c.takeQueue()})
		}
		c.tree.Keep()
	}
	return found
}

// take applies an outcome to every member's tree, if it still fits and gains more than least.
func (s *searcher) take(o outcome, least float64, members crew) bool {
	s.tree.Begin()
	if s.tree.Apply(o.patch) && (s.Constraint == nil || s.Constraint.Allows(s.tree)) {
		if value := s.engine.LogLikelihood(o.centre); value > s.value+least {
			s.tree.Keep()
			members[1:].apply(o.patch)
			s.value = value
			s.observe()
			return true
		}
	}
	s.tree.Undo()
	return false
}

func (members crew) apply(p topology.Patch) {
	for _, c := range members {
		c.tree.Begin()
		c.tree.Apply(p)
		c.tree.Keep()
	}
}

// smooth fits every branch once.
func (s *searcher) smooth(ctx context.Context, members crew) error {
	if s.tree.Taxa() < stretchTaxa {
		s.dismiss()
		s.value = s.engine.Smooth(0.1, 1)
		return nil
	}
	var edges []topology.Edge
	for _, a := range s.tree.PreOrder(nil, s.tree.Top()) {
		edges = append(edges, a.Edge())
	}
	lots := slices.Collect(slices.Chunk(edges, 2*stretchEdges))
	patches := make([]topology.Patch, len(lots))
	err := members.share(ctx, len(lots), func(c *climber, i int) {
		c.tree.Begin()
		for _, e := range lots[i] {
			c.engine.OptimiseEdge(e, 0.1/float64(len(edges)))
		}
		patches[i] = c.tree.Patch()
		c.tree.Undo()
	})
	for _, p := range patches {
		members.apply(p)
	}
	s.value = s.engine.LogLikelihood(0)
	return err
}
