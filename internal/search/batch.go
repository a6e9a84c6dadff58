package search

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"phylo/internal/likelihood"
	"phylo/internal/run"
	"phylo/internal/topology"
)

// Job is a search of a part of a large tree.
type Job struct {
	Start *topology.Tree // with lengths that are nearly right
	// Partitions makes its data, when its turn comes. If there are none, Start stays as it is.
	Partitions func() []*likelihood.Partition
}

// Batch is jobs that do not depend on each other.
type Batch struct {
	Jobs       []Job
	Key, Stage string // in the checkpoint, and in reports of progress
	Strategy   Strategy
	OwnModels  bool // each job fits models of its own
	Spread     bool // shards divide the jobs
}

// RunBatch returns the tree of each job. It runs as many at once as threads and spare memory allow.
func (s *Sectors) RunBatch(ctx context.Context, b Batch) ([]*topology.Tree, error) {
	if len(b.Jobs) == 0 {
		return nil, nil
	}
	// The largest go first, so that no thread is left with one at the end.
	order := make([]int, len(b.Jobs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return b.Jobs[j].Start.Taxa() - b.Jobs[i].Start.Taxa() })
	workers := s.workers(len(b.Jobs), b.Jobs[order[0]].Start.Taxa())
	tasks := run.Tasks[topology.State]
	if b.Spread {
		tasks = run.Spread[topology.State]
	}
	var done atomic.Int64
	states, err := tasks(ctx, s.Checkpoint, b.Key, 0, len(b.Jobs), workers, func(ctx context.Context, task int) (topology.State, error) {
		defer func() { s.Reporter.Progress(b.Stage, float64(done.Add(1))/float64(len(b.Jobs)), "") }()
		job := b.Jobs[order[task]]
		parts := job.Partitions()
		if parts == nil {
			return job.Start.State(), nil
		}
		o := s.share(workers)
		o.Strategy, o.Start, o.Warm, o.Engine.LengthsOnly = b.Strategy, job.Start, true, !b.OwnModels
		o.Name, o.SectorTaxa = fmt.Sprint(b.Key, " ", task), job.Start.Taxa()
		found, err := Run(ctx, parts, o)
		return found.Tree, err
	})
	if err != nil {
		return nil, err
	}
	trees := make([]*topology.Tree, len(b.Jobs))
	for task, state := range states {
		trees[order[task]] = topology.Restored(state)
	}
	return trees, nil
}

// workers returns how many jobs with that many leaves can run at once.
func (s *Sectors) workers(jobs, leaves int) int {
	_, _, perLeaf := likelihood.SectorBytes(s.parts)
	return int(min(int64(min(max(s.Engine.Threads, 1), jobs)), 1+s.SpareMemory/(perLeaf*int64(leaves))))
}

// share returns the options for one of that many workers.
func (s *Sectors) share(workers int) Options {
	o := Options{Stop: s.Stop, Engine: s.Engine, Seed: s.Seed}
	if o.Engine.Threads /= workers; workers == 1 {
		o.SpareMemory = s.SpareMemory
	}
	return o
}

// EachInnerEdge fills in a result for each inner edge of t, sector by sector. It calls
// survey with a sector's tree and data, and some of that tree's inner edges.
func EachInnerEdge[R any](ctx context.Context, t *topology.Tree, parts []*likelihood.Partition, o Options, byEdge []R,
	survey func(context.Context, *topology.Tree, []*likelihood.Partition, []topology.Edge, Options) ([]R, error),
) error {
	s, done := NewSectors(parts, o), make([]bool, t.Edges())
	engine, size := s.follow(t), s.SectorTaxa
	// A seam is an inner edge of no sector, so it waits for a round that cuts elsewhere.
	var seams []topology.Edge
	for round := 0; round == 0 || len(seams) > 0; round++ {
		var sectors []topology.Sector
		var edges [][]topology.Edge
		for _, sector := range t.Sectors(size, seams) {
			if own := slices.DeleteFunc(sector.Tree.InnerEdges(), func(e topology.Edge) bool { return done[sector.Edges[e]] }); len(own) > 0 {
				sectors, edges = append(sectors, sector), append(edges, own)
			}
		}
		boundaries, workers := engine.Boundaries(sectors), s.workers(max(len(sectors), 1), size)
		results, err := run.Tasks(ctx, s.Checkpoint, fmt.Sprint(s.Name, " ", round), 0, len(sectors), workers, func(ctx context.Context, i int) ([]R, error) {
			own := s.share(workers)
			own.Reporter = s.Reporter
			return survey(ctx, sectors[i].Tree, boundaries.Partitions(sectors[i]), edges[i], own)
		})
		if err != nil {
			return err
		}
		for i, sector := range sectors {
			for j, e := range edges[i] {
				byEdge[sector.Edges[e]], done[sector.Edges[e]] = results[i][j], true
			}
		}
		seams, size = slices.DeleteFunc(t.InnerEdges(), func(e topology.Edge) bool { return done[e] }), min(mendTaxa, s.SectorTaxa)<<round
	}
	return nil
}
