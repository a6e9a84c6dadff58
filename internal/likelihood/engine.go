// Package likelihood is the one implementation of Felsenstein's pruning algorithm.
//
// An Engine follows a tree as it is edited. What it stores for an arc is a
// message: the likelihood of the subtree behind the arc, carried along the arc's
// branch. Each request is planned as a short program of kernel calls, which then
// runs over one tile of sites at a time. Tiles are summed in a fixed order, so
// results do not depend on the number of threads.
package likelihood

import (
	"slices"

	"phylo/internal/alignment"
	"phylo/internal/kernel"
	"phylo/internal/models"
	"phylo/internal/topology"
)

// Partition is a set of sites and how they evolve. Fitting changes Model and Rate.
type Partition struct {
	Patterns *alignment.Patterns
	Model    *models.Model
	// Rate multiplies the tree's lengths, which are those of set LengthSet.
	Rate      float64
	LengthSet int
	// Processes, if not nil, gives each edge a process of its own, and
	// RootFrequencies the composition at Options.Root. Model then supplies only
	// the rates among sites, and nothing that fits or regrafts applies.
	Processes       []*models.Process
	RootFrequencies []float64
	// Grouping saves time if it is that of Patterns.
	Grouping       Grouping
	FixedProcesses bool
	// Profiles, if not nil, has an entry for each taxon that stands for a subtree, and nil for the others.
	Profiles []*Profile
}

// Clone returns partitions whose models and rates change independently.
func Clone(partitions []*Partition) []*Partition {
	clones := make([]*Partition, len(partitions))
	for i, p := range partitions {
		clone := *p
		clone.Model = p.Model.Clone()
		clones[i] = &clone
	}
	return clones
}

// Sets returns how many sets of lengths the partitions use.
func Sets(partitions []*Partition) (sets int) {
	for _, p := range partitions {
		sets = max(sets, p.LengthSet+1)
	}
	return sets
}

// Negligible returns the length below which a branch is as good as absent: it
// would carry a twentieth of a change in the whole alignment.
func Negligible(partitions []*Partition) float64 {
	sites := 0
	for _, p := range partitions {
		sites += len(p.Patterns.Columns)
	}
	return 0.05 / float64(sites)
}

// Options configure an Engine.
type Options struct {
	ISA kernel.ISA
	// Precision is chosen from the data if it is 0: Single, unless rounding would blur a search.
	Precision kernel.Precision
	Threads   int
	// Root arrives at the inner node that is the root. It matters only with
	// Partition.Processes. A root along a branch is a node with a taxon that has no data.
	Root topology.Arc
	// SharedRate keeps the rates of the partitions as they are during fits.
	SharedRate bool
	// MessageBytes, if not 0, is the memory for stored messages. Less of it costs time and changes no result.
	MessageBytes int64
	// LengthsOnly makes Fit leave the models and rates alone, and settle for a few passes over the branches.
	LengthsOnly bool
}

// MaxLength bounds fitted branch lengths.
const MaxLength = 10

// Engine computes likelihoods on one tree. It is not safe for concurrent use.
type Engine struct {
	Options
	tree      *topology.Tree
	parts     []*part
	minLength float64
	held      []bool // by edge; see Hold

	whole     *layout // every category of every site
	working   *layout // the one that stores messages: whole, or what Narrow left of it
	fresh     *topology.Fresh
	store     func(topology.Arc)
	away      []bool     // by edge: whether its stored message leads away from the root
	residents *residents // nil if every message has room
	program   []op
	team      *team
	threads   int // that may be used at present
	workers   []*worker

	solvers []solver // one for each set of lengths
	// curvatures holds each length's latest second derivative, by its square root.
	curvatures []float64
	needed     []bool
	gains      []float64
}

// New returns an engine for the tree, whose taxa are the rows of each partition.
func New(t *topology.Tree, partitions []*Partition, o Options) *Engine {
	if o.Precision == 0 {
		o.Precision = precisionFor(partitions)
	}
	o.Threads = max(o.Threads, 1)
	e := &Engine{Options: o, threads: o.Threads, tree: t, fresh: t.Watch(true), solvers: make([]solver, t.Sets())}
	e.store, e.curvatures = e.planStore, make([]float64, t.Edges()*t.Sets())
	e.away, e.team = make([]bool, t.Edges()), newTeam(o.Threads)
	sites, patterns := 0.0, 0
	e.parts = make([]*part, len(partitions))
	e.team.each(e.threads, len(e.parts), func(_, i int) { e.parts[i] = newPart(partitions[i], t, o) })
	for _, p := range e.parts {
		p.offset, patterns = patterns, patterns+len(p.Patterns.Weights)
		sites += p.sites
		e.solvers[p.LengthSet].sites += p.sites
	}
	e.minLength = min(1e-6, 0.02/sites) // well under one change, however long the alignment
	e.whole = e.lay(func(int) []span { return nil })
	for _, p := range e.parts {
		p.all = p.tiles
	}
	e.working = e.whole
	e.budget()
	for range o.Threads {
		e.workers = append(e.workers, newWorker(e))
	}
	return e
}

// precisionFor weighs the rounding error of Single, about 1e-7 per site and
// shared by all the sites of a pattern, against the gains that a search must see.
func precisionFor(partitions []*Partition) kernel.Precision {
	for _, p := range partitions {
		if p.Model.Ascertained() || isHeavy(p.Patterns) { // with +ASC, 1-P(constant) cancels
			return kernel.Double
		}
	}
	return kernel.Single
}

func isHeavy(p *alignment.Patterns) bool {
	return slices.ContainsFunc(p.Weights, func(weight int) bool { return weight > 20000 })
}

// Tree returns the tree that e follows.
func (e *Engine) Tree() *topology.Tree { return e.tree }

// MinLength returns the least length that fitting gives a branch.
func (e *Engine) MinLength() float64 { return e.minLength }

// Cost is the work of one operation on the stored messages, in units of about a nanosecond.
func (e *Engine) Cost() int { return e.working.rows }

// LimitThreads keeps the engine to n of its threads, while the caller has other uses for the rest.
func (e *Engine) LimitThreads(n int) { e.threads = min(max(n, 1), e.Threads) }

// Reweight makes the stored messages count each pattern as often as weights says,
// in the order of Weights, until the next call or Narrow. Nil restores the data's own.
func (e *Engine) Reweight(weights []float64) {
	for _, t := range e.working.tiles {
		t.weigh(weights)
	}
}

// Refresh must follow any change to a Partition made from outside.
func (e *Engine) Refresh() {
	for _, p := range e.parts {
		p.refresh()
	}
	e.fresh.DropAll()
}

// Weights returns the number of sites in each pattern, in the order that Sites uses.
func (e *Engine) Weights() (weights []float64) {
	for _, p := range e.parts {
		for _, w := range p.Patterns.Weights {
			weights = append(weights, float64(w))
		}
	}
	return weights
}
