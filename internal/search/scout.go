package search

import (
	"context"
	"math"

	"phylo/internal/likelihood"
	"phylo/internal/run"
	"phylo/internal/topology"
)

// Scout scores the trees near a fitted one, on a copy of its own.
type Scout struct {
	c          *climber
	constraint *topology.Constraint
}

// Scouts is a scout for each thread that can use one.
type Scouts chan *Scout

// NewScouts prepares to look around t. Of the options it uses Engine, SpareMemory and Constraint.
func NewScouts(t *topology.Tree, parts []*likelihood.Partition, o Options) Scouts {
	matrix := newMatrix(parts, o.Engine)
	var members []*climber
	size := 1
	for len(members) < size {
		c := newClimber(topology.Restored(t.State()), likelihood.Clone(parts), matrix, o.Constraint, o.Engine)
		c.engine.Narrow(searchLoss / 3)
		c.funnel = wideFunnel(c.meanChanges())
		c.tried = 4
		size, members = crewSize(c.engine, o.SpareMemory), append(members, c)
	}
	scouts := make(Scouts, size)
	for _, c := range members {
		c.engine.LimitThreads(c.engine.Threads / size)
		scouts <- &Scout{c, o.Constraint}
	}
	return scouts
}

// Survey is run.Tasks with a scout for each task, whose edits are undone after it.
func Survey[R any](ctx context.Context, scouts Scouts, checkpoint *run.Checkpoint, name string, tasks int, do func(s *Scout, task int) R) ([]R, error) {
	return run.Tasks(ctx, checkpoint, name, 0, tasks, cap(scouts), func(_ context.Context, task int) (R, error) {
		s := <-scouts
		defer func() { scouts <- s }()
		s.c.tree.Begin()
		defer s.c.tree.Undo()
		return do(s, task), nil
	})
}

// Tree returns the scout's tree.
func (s *Scout) Tree() *topology.Tree { return s.c.tree }

// Engine returns the engine that follows it.
func (s *Scout) Engine() *likelihood.Engine { return s.c.engine }

// Interchanges calls visit while the tree has each other arrangement at an inner edge,
// with the five branches there refitted.
func (s *Scout) Interchanges(e topology.Edge, visit func(way int)) {
	for way := range 2 {
		s.c.tree.Begin()
		s.c.interchange(e, way, math.Inf(-1))
		visit(way)
		s.c.tree.Undo()
	}
}

// Contracted returns the log-likelihood with an inner edge at no length and its four neighbours refitted.
func (s *Scout) Contracted(e topology.Edge) float64 {
	t := s.c.tree
	t.Begin()
	defer t.Undo()
	for set := range t.Sets() {
		t.SetLength(e, set, s.c.engine.MinLength())
	}
	return s.c.fitEdges(math.Inf(-1), t.Around(nil, e, 1)[1:]...)
}

// Regrafts calls visit while a subtree is in each of its few likeliest other places
// that are more than an interchange away, with the branches there refitted.
func (s *Scout) Regrafts(subtree topology.Arc, visit func()) {
	c := s.c
	walk, finalists := c.score(subtree)
	tried := 0
	for _, f := range finalists {
		if walk[f.regraft].Depth == 1 {
			continue
		}
		c.tree.Begin()
		gap := c.tree.Move(subtree, walk[f.regraft].Target.Edge())
		p, q := c.tree.Children(subtree.Reverse())
		c.fitEdges(math.Inf(1), subtree, p, q, subtree, gap.Arc())
		visit()
		c.tree.Undo()
		if tried++; tried == c.tried {
			break
		}
	}
}

// Allowed reports whether the tree, as it is now, satisfies the constraint.
func (s *Scout) Allowed() bool { return s.constraint == nil || s.constraint.Allows(s.c.tree) }
