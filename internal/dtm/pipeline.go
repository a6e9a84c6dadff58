package dtm

import (
	"context"
	"fmt"
	"time"

	"phylo/internal/likelihood"
	"phylo/internal/search"
	"phylo/internal/split"
	"phylo/internal/topology"
)

// DefaultMaxSize is the size of subset beyond which the paper found no gain.
const DefaultMaxSize = 500

// Options configure the whole pipeline.
type Options struct {
	Method     Method
	Distances  Distances
	MaxSize    int
	Iterations int
	Polish     bool
	// OwnModels fits a model to each subset. Otherwise they share the guide's.
	OwnModels bool
}

// Stage is what one stage of the pipeline did.
type Stage struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"-"`
	// LogLikelihood is that of the whole tree after it. Subset trees have none.
	LogLikelihood *float64 `json:"log_likelihood"`
}

// Round is one decomposition and the merging of its subset trees.
type Round struct {
	Sizes []int `json:"subset_sizes"`
	// Method is the one that was used, which need not be the one that was asked for.
	Method Method `json:"method"`
}

// Account tells how a tree was made.
type Account struct {
	Stages []Stage `json:"stages"`
	Rounds []Round `json:"iterations"`
}

type pipeline struct {
	Options
	Account
	sectors *search.Sectors
	parts   []*likelihood.Partition
	tree    search.Stitched
}

// Run infers a tree, and leaves the partitions fitted to it. Of the search options,
// Start is the guide, if there is one, and Strategy is for the subsets and the polish.
// With an error it returns the tree of the last stage that was done, if any was.
func Run(ctx context.Context, parts []*likelihood.Partition, o Options, so search.Options) (search.Snapshot, Account, error) {
	p := &pipeline{Options: o, sectors: search.NewSectors(parts, so), parts: parts}
	err := p.run(ctx)
	return p.tree.Snapshot, p.Account, err
}

func (p *pipeline) run(ctx context.Context) error {
	s := p.sectors
	err := p.improve("Guide tree", func() (search.Stitched, error) {
		if s.Start == nil {
			return s.Draft(ctx)
		}
		begun, err := s.Begin(ctx)
		if err != nil {
			return begun, err
		}
		return s.Smooth(ctx, "Fitting the guide", begun)
	})
	p.tree.Seams = nil
	for i := 1; i <= p.Iterations && err == nil; i++ {
		suffix := ""
		if p.Iterations > 1 {
			suffix = fmt.Sprintf(" (%d of %d)", i, p.Iterations)
		}
		err = p.iterate(ctx, suffix)
	}
	if err == nil && p.Polish {
		err = p.improve("Polish", func() (search.Stitched, error) { return s.Search(ctx, "Polishing", s.Strategy, p.tree) })
	}
	if err != nil {
		return err
	}
	return p.improve("Final fit", func() (search.Stitched, error) { return s.Fit(ctx, "Fitting", p.tree) })
}

// stage times some work. A resumed run finds the work done, and keeps the time that it first took.
func (p *pipeline) stage(name string, work func() error) error {
	begun, checkpoint, key := time.Now(), p.sectors.Checkpoint, p.sectors.Name+"/seconds/"+name
	if err := work(); err != nil {
		return err
	}
	seconds := time.Since(begun).Seconds()
	checkpoint.Load(key, &seconds)
	p.Stages = append(p.Stages, Stage{Name: name, Seconds: seconds})
	return checkpoint.Store(key, seconds)
}

// improve is a stage that makes a new tree.
func (p *pipeline) improve(name string, work func() (search.Stitched, error)) error {
	err := p.stage(name, func() error {
		t, err := work()
		if err == nil || p.tree.Rates == nil {
			p.tree = t
		}
		return err
	})
	if err == nil {
		p.Stages[len(p.Stages)-1].LogLikelihood = new(p.tree.LogLikelihood)
	}
	return err
}

// iterate divides the current tree away from its seams, searches the subsets, and merges their trees.
func (p *pipeline) iterate(ctx context.Context, suffix string) error {
	s, guide := p.sectors, p.tree.Restore(p.parts)
	subsets := Decompose(guide, p.MaxSize, p.tree.Seams)
	var round Round
	batch := search.Batch{
		Key: s.Name + "/subsets" + suffix, Stage: "Searching subsets" + suffix,
		Strategy: s.Strategy, OwnModels: p.OwnModels, Spread: suffix == "",
	}
	for _, subset := range subsets {
		round.Sizes = append(round.Sizes, len(subset.Taxa))
		batch.Jobs = append(batch.Jobs, search.Job{Start: subset.Tree, Partitions: func() []*likelihood.Partition {
			if len(subset.Taxa) < 4 {
				return nil
			}
			return likelihood.OfTaxa(p.parts, subset.Taxa)
		}})
	}
	err := p.stage("Subset trees"+suffix, func() error {
		trees, err := s.RunBatch(ctx, batch)
		for i, t := range trees {
			subsets[i].Tree = t
		}
		return err
	})
	if err != nil {
		return err
	}
	return p.improve("Merge"+suffix, func() (t search.Stitched, err error) {
		var merged *topology.Tree
		merger := Merger{Method: p.Method, Threads: s.Engine.Threads, SpareMemory: s.SpareMemory, Reporter: s.Reporter}
		if merged, round.Method, err = merger.Merge(ctx, p.measured(guide), subsets); err != nil {
			return t, err
		}
		p.Rounds = append(p.Rounds, round)
		t.Snapshot = search.NewSnapshot(withLengthsOf(guide, merged), p.parts, 0)
		if t, err = s.Smooth(ctx, "Fitting the merged tree"+suffix, t); err != nil {
			return t, err
		}
		t.Seams = nil
		for _, b := range borders(topology.Restored(t.Tree), seatsOf(guide.Taxa(), subsets)) {
			t.Seams = append(t.Seams, b.edge)
		}
		return t, nil
	})
}

// measured returns the guide with the lengths that its distances add up.
func (p *pipeline) measured(guide *topology.Tree) *topology.Tree {
	if p.Distances == Lengths {
		return guide
	}
	state := guide.State()
	for i := range state.Lengths {
		state.Lengths[i] = 1 / float64(guide.Sets())
	}
	return topology.Restored(state)
}

// withLengthsOf gives t the guide's lengths for the splits that they share, and its other branches short ones.
func withLengthsOf(guide, t *topology.Tree) *topology.Tree {
	const short = 1e-3
	edges := make(map[split.Key]topology.Edge, guide.Edges())
	for e, key := range guide.Splits() {
		edges[key] = topology.Edge(e)
	}
	state := t.State()
	state.Lengths = make([]float64, len(state.Next)/2*guide.Sets())
	t = topology.Restored(state)
	for e, key := range t.Splits() {
		same, shared := edges[key]
		for set := range t.Sets() {
			if t.SetLength(topology.Edge(e), set, short); shared {
				t.SetLength(topology.Edge(e), set, guide.Length(same, set))
			}
		}
	}
	return t
}
