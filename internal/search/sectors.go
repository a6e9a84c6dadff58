package search

import (
	"cmp"
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/likelihood"
	"phylo/internal/parsimony"
	"phylo/internal/run"
	"phylo/internal/topology"
)

const (
	// SectorTaxa is the most leaves in a sector, where memory allows.
	SectorTaxa = 1000
	// MinSectorTaxa is the least that leaves room for moves.
	MinSectorTaxa = 50
	// mendTaxa is the most leaves in a sector that is searched for the sake of a seam.
	mendTaxa = 150
	// sampleTaxa is how many taxa the first model is fitted to.
	sampleTaxa = 250
	// The tolerances of the first and the last fit of the whole tree, for each taxon.
	roughFit, closeFit = 0.1, 1e-4
)

// InSectors reports whether Run works sector by sector on that many taxa.
func (o Options) InSectors(taxa int) bool {
	return o.Strategy == Draft && o.Constraint == nil && taxa > cmp.Or(o.SectorTaxa, 2*SectorTaxa)
}

// Stitched is a tree between two passes over its sectors.
type Stitched struct {
	Snapshot
	// Seams are the edges that moves have yet to cross.
	Seams []topology.Edge
}

// Sectors improves trees that are too large to search whole. Each sector is searched
// as a small tree in which the rest stands as profiles at the seams, so sectors run
// in parallel and in bounded memory. Every step keeps its result in the checkpoint,
// under its name, and leaves the partitions with the models of that result.
type Sectors struct {
	Options
	parts  []*likelihood.Partition
	engine *likelihood.Engine // of the whole tree; it stores no messages
}

// NewSectors takes the options of Run, but for the strategy and the constraint.
func NewSectors(parts []*likelihood.Partition, o Options) *Sectors {
	o.Reporter, o.SectorTaxa = cmp.Or[run.Reporter](o.Reporter, run.Silent{}), cmp.Or(o.SectorTaxa, SectorTaxa)
	return &Sectors{Options: o, parts: parts}
}

func draftInSectors(ctx context.Context, parts []*likelihood.Partition, o Options) (Snapshot, error) {
	s := NewSectors(parts, o)
	t, err := s.Draft(ctx)
	if err == nil {
		t, err = s.Fit(ctx, "Fitting", t)
	}
	return t.Snapshot, err
}

// step runs do on the tree and models of from, unless its result is stored. With an error it returns from.
func (s *Sectors) step(ctx context.Context, name string, from Stitched, do func(key string) (*topology.Tree, []topology.Edge, error)) (to Stitched, err error) {
	key := s.Name + "/" + name
	if !s.Checkpoint.Load(key, &to) {
		s.Reporter.Progress(name, 0, "")
		if from.Rates != nil {
			s.follow(from.Restore(s.parts))
		}
		t, seams, err := do(key + "/parts")
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return from, err
		}
		to = Stitched{NewSnapshot(t, s.parts, s.follow(t).Evaluate()), seams}
		if err := s.Checkpoint.Store(key, to); err != nil {
			return from, err
		}
		s.Checkpoint.Forget(key + "/parts")
		if s.Observer != nil {
			s.Observer(t, to.LogLikelihood)
		}
	}
	to.Restore(s.parts)
	return to, nil
}

// follow puts the whole tree's engine on a copy of t, under the current models.
func (s *Sectors) follow(t *topology.Tree) *likelihood.Engine {
	if s.engine == nil {
		s.engine = likelihood.New(topology.Restored(t.State()), s.parts, s.Engine)
	} else {
		s.engine.Tree().Restore(t.State())
		s.engine.Refresh()
	}
	return s.engine
}

// Begin gives the starting tree, or else a parsimony tree, rough lengths and models.
// A fit to a sample of the taxa comes first, since that saves most passes over them all.
func (s *Sectors) Begin(ctx context.Context) (Stitched, error) {
	return s.step(ctx, "Starting", Stitched{}, func(key string) (_ *topology.Tree, _ []topology.Edge, err error) {
		rng, matrix := run.Stream(s.Seed, key, 0), newMatrix(s.parts, s.Engine)
		var fitch *parsimony.Scorer
		if s.Start != nil {
			fitch = parsimony.NewScorer(matrix, topology.Restored(s.Start.State()), nil)
		} else if fitch, err = parsimony.Grow(ctx, matrix, likelihood.Sets(s.parts), s.Engine.Threads, rng); err != nil {
			return nil, nil, err
		}
		fitch.SetLengths()
		s.follow(s.fitSample(ctx, fitch.Tree(), rng))
		return s.fit(ctx, roughFit), nil, nil
	})
}

// fitSample fits the models to some of the taxa of a tree with parsimony's lengths, and returns the tree to go on with.
func (s *Sectors) fitSample(ctx context.Context, t *topology.Tree, rng *rand.Rand) *topology.Tree {
	whole, taxa := t.State(), rng.Perm(t.Taxa())
	saturated := isSaturated(t)
	if saturated { // distant taxa would say nothing of the model, so take neighbours
		taxa = taxa[:0]
		for _, a := range t.PreOrder(nil, t.Top()) {
			if t.IsTip(a) {
				taxa = append(taxa, int(a.Edge()))
			}
		}
	}
	taxa = taxa[:min(len(taxa), sampleTaxa, s.SectorTaxa)]
	sample, parts := topology.NewIndex(t).Induced(taxa), likelihood.OfTaxa(s.parts, taxa)
	if parts == nil {
		return t
	}
	guessed := floats.Sum(sample.State().Lengths)
	firstFit(ctx, likelihood.New(sample, parts, s.Engine), parts, 1, saturated)
	NewSnapshot(sample, parts, 0).Restore(s.parts)
	if saturated {
		floats.Scale(floats.Sum(sample.State().Lengths)/guessed, whole.Lengths)
	}
	return topology.Restored(whole)
}

// Draft is the Draft strategy, short of the last fit.
func (s *Sectors) Draft(ctx context.Context) (Stitched, error) {
	t, err := s.Begin(ctx)
	if err != nil {
		return t, err
	}
	return s.Search(ctx, "Drafting", Draft, t)
}

// Search searches every sector, and then drafts small ones across the seams of those.
func (s *Sectors) Search(ctx context.Context, name string, strategy Strategy, from Stitched) (Stitched, error) {
	t, err := s.pass(ctx, name, strategy, from, s.SectorTaxa, func(topology.Sector) bool { return true })
	if err != nil || len(t.Seams) == 0 {
		return t, err
	}
	return s.pass(ctx, name+" across seams", Draft, t, min(mendTaxa, s.SectorTaxa), func(s topology.Sector) bool { return s.Mends })
}

// Smooth fits the lengths under the current models. The seams stay as they are.
func (s *Sectors) Smooth(ctx context.Context, name string, from Stitched) (Stitched, error) {
	return s.pass(ctx, name, None, from, s.SectorTaxa, func(topology.Sector) bool { return true })
}

// Fit fits the models and the lengths, which must be nearly right.
func (s *Sectors) Fit(ctx context.Context, name string, from Stitched) (Stitched, error) {
	return s.step(ctx, name, from, func(string) (*topology.Tree, []topology.Edge, error) {
		return s.fit(ctx, closeFit), nil, nil
	})
}

// fit fits the engine's tree and the models, to within a tolerance for each taxon.
func (s *Sectors) fit(ctx context.Context, tolerance float64) *topology.Tree {
	_, perThread, _ := likelihood.SectorBytes(s.parts)
	s.engine.LimitThreads(int(min(s.SpareMemory/perThread, int64(s.Engine.Threads))))
	defer s.engine.LimitThreads(s.Engine.Threads)
	t := s.engine.Tree()
	s.engine.FitUnstored(ctx, tolerance*float64(t.Taxa()))
	return t
}

func (s *Sectors) pass(ctx context.Context, name string, strategy Strategy, from Stitched, size int, wanted func(topology.Sector) bool) (Stitched, error) {
	return s.step(ctx, name, from, func(key string) (*topology.Tree, []topology.Edge, error) {
		whole := s.engine.Tree()
		var chosen, others []topology.Sector
		for _, sector := range whole.Sectors(size, from.Seams) {
			if wanted(sector) {
				chosen = append(chosen, sector)
			} else {
				others = append(others, sector)
			}
		}
		boundaries := s.engine.Boundaries(chosen)
		b := Batch{Key: key, Stage: name, Strategy: strategy}
		for _, sector := range chosen {
			b.Jobs = append(b.Jobs, Job{sector.Tree, func() []*likelihood.Partition { return boundaries.Partitions(sector) }})
		}
		trees, err := s.RunBatch(ctx, b)
		if err != nil {
			return nil, nil, err
		}
		for i, t := range trees {
			chosen[i].Tree = t
		}
		stitched, seams := whole.Stitch(append(chosen, others...))
		if strategy != None {
			stitched.Balance(likelihood.Negligible(s.parts))
		}
		return stitched, seams, nil
	})
}
