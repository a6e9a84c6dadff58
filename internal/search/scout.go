package search

import (
	"context"
	"math"
	"math/rand/v2"

	"phylo/internal/likelihood"
	"phylo/internal/run"
	"phylo/internal/split"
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
		size, members = crewSize(c.engine, o.SpareMemory), append(members, c)
	}
	scouts := make(Scouts, size)
	for _, c := range members {
		c.engine.LimitThreads(c.engine.Threads / size)
		scouts <- &Scout{c, o.Constraint}
	}
	return scouts
}

// Survey is run.Tasks with a scout for each task, which must undo its edits unless every task begins with a tree of its own.
func Survey[R any](ctx context.Context, scouts Scouts, checkpoint *run.Checkpoint, name string, tasks int, do func(s *Scout, task int) R) ([]R, error) {
	return run.Tasks(ctx, checkpoint, name, 0, tasks, cap(scouts), func(_ context.Context, task int) (R, error) {
		s := <-scouts
		defer func() { scouts <- s }()
		return do(s, task), nil
	})
}

// Sites returns the log-likelihoods of the patterns on the scouts' tree.
func (scouts Scouts) Sites() []float64 {
	s := <-scouts
	defer func() { scouts <- s }()
	return s.c.engine.SitesNear(0, nil)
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

// RoughInterchanges is Interchanges with each of the five branches fitted once, and roughly.
func (s *Scout) RoughInterchanges(e topology.Edge, visit func()) {
	const tolerance = 0.1
	t := s.c.tree
	for way := range 2 {
		t.Begin()
		t.Interchange(e, way)
		s.c.arcs = t.Around(s.c.arcs[:0], e, 1)
		for _, a := range s.c.arcs {
			s.c.engine.OptimiseEdge(a.Edge(), tolerance)
		}
		visit()
		t.Undo()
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

// Reclimb makes an iteration of the search NNI from a tree: random interchanges, and then
// those that pay. Both spare the firm splits.
func (s *Scout) Reclimb(ctx context.Context, from topology.State, firm map[split.Key]bool, rng *rand.Rand) {
	// IQ-TREE's trees vary by its many starts too. With one start, more interchanges give as much variety.
	const share, margin = 0.75, 1
	s.c.spared = firm
	s.c.scramble(from, share, s.constraint, rng)
	s.c.interchangeAll(ctx, s.constraint, margin)
}

// Split returns the split of an edge in the tree as it is now.
func (s *Scout) Split(e topology.Edge) split.Key { return s.c.keys.Split(e) }

// Allowed reports whether the tree, as it is now, satisfies the constraint.
func (s *Scout) Allowed() bool { return s.constraint == nil || s.constraint.Allows(s.c.tree) }
