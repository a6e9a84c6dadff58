package search

import (
	"context"
	"math"

	"phylo/internal/topology"
)

// draftLoss is what a pattern may lose by Engine.Narrow while a draft's subtrees are regrafted.
const draftLoss = 0.1

// beginDraft makes interchanges with one rate for each site, as FastTree does
// (Price, Dehal and Arkin 2010), and then queues every subtree for regrafting.
func (c *climber) beginDraft(ctx context.Context, constraint *topology.Constraint) {
	c.narrow(math.Inf(1))
	c.interchangeAll(ctx, constraint, 1)

	c.narrow(draftLoss)
	c.funnel, c.record = narrowFunnel(c.meanChanges()), c.value
	c.enqueue(c.tree.PreOrder(nil, c.tree.Top()))
}

// draft is the whole climb of the Draft strategy.
func (s *searcher) draft(ctx context.Context) {
	s.accepted = s.observeNarrowed
	for s.beginDraft(ctx, s.Constraint); len(s.queue) > 0; {
		s.report(1 - float64(len(s.queue))/float64(s.tree.Edges()))
		s.beginTest()
		if s.sweep(ctx, len(s.queue)); !s.passesTest(s.promising) {
			s.takeQueue()
		}
	}
	s.accepted, s.state.Queue, s.state.Phase = nil, nil, finishing
}
