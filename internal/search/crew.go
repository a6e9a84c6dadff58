package search

import (
	"context"
	"sync"
	"sync/atomic"

	"phylo/internal/likelihood"
	"phylo/internal/run"
	"phylo/internal/topology"
)

const (
	// threadCost is the work per operation, by Engine.Cost, that keeps one thread
	// busy. With less, threads do better on a copy of the tree each.
	threadCost = 2500
	// searchLoss is what a pattern may lose by Engine.Narrow while trees are compared.
	searchLoss = 0.003
)

// crew is climbers that hold copies of one tree. The first is the searcher's own.
type crew []*climber

// crewSize returns how many copies of an engine its threads should work on.
func crewSize(e *likelihood.Engine, spareMemory int64) int {
	size := e.Threads / min(max(e.Cost()/threadCost, 1), e.Threads)
	return int(min(int64(size), 1+max(spareMemory, 0)/e.Bytes()))
}

// muster returns up to most climbers, all ready on the current tree and models.
func (s *searcher) muster(most int) (crew, error) {
	size := min(crewSize(s.engine, s.SpareMemory), most)
	for len(s.copies) < size-1 {
		o := s.engine.Options
		s.copies = append(s.copies, newClimber(topology.Restored(s.tree.State()), likelihood.Clone(s.parts), s.matrix, s.Constraint, o))
	}
	members := append(crew{s.climber}, s.copies[:size-1]...)
	return members, members.each(func(c *climber) {
		c.engine.LimitThreads(c.engine.Threads / size)
		if c != s.climber {
			c.restore(s.state.Current)
		}
		c.engine.Narrow(searchLoss)
	})
}

// dismiss gives the searcher's own engine all the threads again.
func (s *searcher) dismiss() { s.engine.LimitThreads(s.Engine.Threads) }

// each has every member do the same, at once.
func (members crew) each(do func(*climber)) error {
	errs := make([]error, len(members))
	var wg sync.WaitGroup
	for i, c := range members[1:] {
		wg.Go(func() { errs[i+1] = run.Guard(func() error { do(c); return nil }) })
	}
	do(members[0])
	wg.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// share has tasks 0 to n-1 done, each by whichever member is free.
func (members crew) share(ctx context.Context, n int, do func(c *climber, task int)) error {
	var next atomic.Int64
	return members.each(func(c *climber) {
		for task := next.Add(1); task <= int64(n) && ctx.Err() == nil; task = next.Add(1) {
			do(c, int(task-1))
		}
	})
}
