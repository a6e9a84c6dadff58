package hetero

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"phylo/internal/alignment"
	"phylo/internal/branchwise"
	"phylo/internal/evaluate"
	"phylo/internal/fault"
	"phylo/internal/models"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/stats"
)

// Kind is a set of aspects that vary: bit 0 is composition, and bit 1 exchange rates.
type Kind uint8

// The kinds.
const (
	Homogeneous Kind = iota
	Compositional
	Exchanging
	Both
)

// KindNames are the names of the fitted models, by Kind.
func KindNames() []string { return []string{"homogeneous", "ndch", "ndrh", "ndch+ndrh"} }

func (k Kind) aspects() (aspects []models.Aspect) {
	for aspect := range models.Aspects {
		if k>>aspect&1 == 1 {
			aspects = append(aspects, aspect)
		}
	}
	return aspects
}

// within lists the kinds that vary no more than k does, the simplest first.
func (k Kind) within() (kinds []Kind) {
	for kind := range Both + 1 {
		if kind&^k == 0 {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// CanVary returns the aspects that have anything to vary under p's models.
func CanVary(p *problem.Problem) Kind {
	for _, part := range p.Partitions {
		classes, rates, _ := part.Model.ExchangeClasses()
		if len(rates) > 1 || part.Model.IsEmpirical() && len(classes) > 1 {
			return Both
		}
	}
	return Compositional
}

// Defaults for a fit that searches for its classes.
const (
	DefaultBootstrap  = 99
	DefaultMaxClasses = 8
)

const fitTolerance = 1e-3

// Candidate is a tree to fit.
type Candidate struct {
	*branchwise.Tree
	// Classes gives each node its class. If it is nil, they are searched for.
	Classes []int
}

// FitOptions configure the fits.
type FitOptions struct {
	Setting
	Trees []Candidate
	// Vary says what may vary. Every model within it is fitted.
	Vary       Kind
	Bootstrap  int
	MaxClasses int
}

// ModelFit is one model on one tree.
type ModelFit struct {
	Name string `json:"name"`
	Kind Kind   `json:"-"`
	// Tree counts the trees from 1.
	Tree          int     `json:"tree_index"`
	LogLikelihood float64 `json:"log_likelihood"`
	Parameters    int     `json:"parameters"`
	// Classes counts those of composition and of exchange rates.
	Classes [models.Aspects]int `json:"classes"`
	// Gain and DF compare the model with the homogeneous one.
	Gain float64 `json:"gain"`
	DF   int     `json:"df"`
	// P is that of the bootstrap if there was one, and otherwise that of χ² if the classes were given.
	P          stats.Value `json:"p_value"`
	PChiSquare stats.Value `json:"p_chi_square"`
	// BIC also charges for each change of class that was searched for.
	BIC float64 `json:"bic"`
	// PAU tests the tree against the others, under this model.
	PAU *float64 `json:"p_au,omitempty"`
	// NullGains are the bootstrap's.
	NullGains []float64 `json:"bootstrap_gains,omitempty"`

	Model    *branchwise.Model `json:"-"`
	patterns []float64
}

// FitBytes estimates the memory that the results for one tree take.
func FitBytes(p *problem.Problem) int64 {
	return int64(Both+1) * int64(8*p.Data.Patterns()+400*len(p.Data.Taxa)*len(p.Partitions))
}

// Fit fits every model to every tree, and returns them tree by tree.
func Fit(ctx context.Context, p *problem.Problem, o FitOptions) ([]ModelFit, error) {
	kinds := o.Vary.within()
	start := func(i int) *branchwise.Model {
		m := NewModel(p, o.Trees[i].Tree, p.Partitions, o.shared(p, len(o.Trees)))
		m.StartLengths()
		freeComposition(m)
		return m
	}
	states, err := run.Tasks(ctx, o.Search.Checkpoint, "fits", 0, len(o.Trees), o.Workers, func(ctx context.Context, i int) ([]branchwise.State, error) {
		states, _ := o.fitKinds(ctx, start(i), o.Trees[i].Classes, fitTolerance)
		o.Search.Reporter.Progress("Fitting", float64(i+1)/float64(len(o.Trees)), "")
		return states, ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	var fits []ModelFit
	for i, candidate := range o.Trees {
		m := start(i)
		for _, kind := range kinds {
			f := ModelFit{Name: KindNames()[kind], Kind: kind, Tree: i + 1, Model: m.Copy(nil)}
			f.Model.Restore(states[i][kind])
			fits = append(fits, f)
			fits[len(fits)-1].describe(&fits[i*len(kinds)], candidate.Classes == nil)
		}
	}
	if err := o.bootstrap(ctx, p, fits); err != nil {
		return nil, err
	}
	if len(o.Trees) > 1 {
		err = o.compareTrees(ctx, p, fits)
	}
	return fits, err
}

func (f *ModelFit) describe(null *ModelFit, searched bool) {
	f.LogLikelihood, f.patterns = f.Model.Exact()
	f.Parameters = f.Model.FreeParameters()
	f.Gain, f.DF = f.LogLikelihood-null.LogLikelihood, f.Parameters-null.Parameters
	for aspect := range models.Aspects {
		f.Classes[aspect] = slices.Max(ClassesOf(f.Model, aspect)) + 1
	}
	a := newAllocator(f.Model, 0)
	if f.P = stats.Value(math.NaN()); !searched {
		f.P, a.shift = stats.NewChiSquare(2*f.Gain, f.DF).P, 0
	}
	f.PChiSquare, f.BIC = f.P, 2*(a.penalty()-f.LogLikelihood)
}

// fitKinds fits the homogeneous model m and then the others, and returns them and their log-likelihoods by Kind.
func (o *FitOptions) fitKinds(ctx context.Context, m *branchwise.Model, classes []int, tolerance float64) ([]branchwise.State, []float64) {
	states, values := make([]branchwise.State, Both+1), make([]float64, Both+1)
	for _, kind := range o.Vary.within() {
		if kind == Both { // which starts from the better of the two, with the other's classes
			better := Compositional
			if values[Exchanging] > values[Compositional] {
				better = Exchanging
			}
			m.Restore(states[Both-better])
			other := (Both - better).aspects()[0]
			of := ClassesOf(m, other)
			m.Restore(states[better])
			allocate(m, other, of)
		} else if kind != Homogeneous {
			if m.Restore(states[Homogeneous]); classes != nil {
				allocate(m, kind.aspects()[0], classes)
			}
		}
		if classes == nil && kind != Homogeneous {
			newAllocator(m, o.MaxClasses).search(ctx, kind.aspects()...)
		}
		m.Fit(ctx, tolerance, true)
		values[kind], _ = m.Exact()
		states[kind] = m.Snapshot()
	}
	return states, values
}

// bootstrap repeats the fits, and any search, on data simulated under each tree's homogeneous model.
func (o *FitOptions) bootstrap(ctx context.Context, p *problem.Problem, fits []ModelFit) error {
	perTree, total := len(o.Vary.within()), o.Bootstrap*len(o.Trees)
	var done atomic.Int64
	gains, err := run.Spread(ctx, o.Search.Checkpoint, "bootstrap", 0, total, o.Workers, func(ctx context.Context, task int) ([]float64, error) {
		i := task / o.Bootstrap
		null := fits[i*perTree].Model.Copy(nil)
		rng, data := run.Stream(o.Search.Seed, fmt.Sprint("heterogeneity bootstrap ", i), task%o.Bootstrap), make([]*alignment.Patterns, len(p.Data.Parts))
		for k, part := range p.Data.Parts {
			rows, err := null.Replicate(k, rng)
			if err != nil {
				return nil, err
			}
			data[k] = alignment.Compress(rows, part.Alphabet)
		}
		m := null.Copy(data)
		m.Engine().LimitThreads(o.shared(p, total).Threads)
		_, values := o.fitKinds(ctx, m, o.Trees[i].Classes, 10*fitTolerance)
		for kind := Both; kind > Homogeneous; kind-- {
			values[kind] -= values[Homogeneous]
		}
		o.Search.Reporter.Progress("Bootstrap", float64(done.Add(1))/float64(total), "")
		return values, ctx.Err()
	})
	for k := 0; err == nil && total > 0 && k < len(fits); k++ {
		if f := &fits[k]; f.Kind != Homogeneous {
			for _, own := range gains[(f.Tree-1)*o.Bootstrap:][:o.Bootstrap] {
				f.NullGains = append(f.NullGains, own[f.Kind])
			}
			f.P = stats.Value(simulated(f.Gain, f.NullGains).P)
		}
	}
	return err
}

// compareTrees applies the AU test to the trees under each model.
func (o *FitOptions) compareTrees(ctx context.Context, p *problem.Problem, fits []ModelFit) error {
	const replicates = 10_000
	perTree := len(o.Vary.within())
	for k := range perTree {
		var patterns [][]float64
		for i := range o.Trees {
			patterns = append(patterns, fits[i*perTree+k].patterns)
		}
		tests, err := evaluate.Test(ctx, p, patterns, replicates, o.Search.Seed)
		if err != nil {
			return err
		}
		for i, test := range tests {
			fits[i*perTree+k].PAU = &test.AU
		}
	}
	return nil
}

// Vary gives a homogeneous model the vectors of a heterogeneous one that can be fitted. Classes may be nil.
func Vary(m *branchwise.Model, h models.Heterogeneity, classes []int) error {
	for aspect := range models.Aspects {
		sharing := h[aspect]
		if aspect == models.Composition && sharing.Form != models.Constant {
			freeComposition(m)
		}
		switch {
		case sharing.Form == models.Shrunk:
			return fault.Input("%s is a Bayesian model, which has no best fit; sample it with phylo hetero mcmc, or write +NDCH or +NDRH and name branches", h)
		case sharing.Form == models.Fully:
			for _, v := range varying(m, aspect) {
				v.Separate(m.Nodes(aspect))
			}
		case sharing.Form == models.Classes && classes == nil:
			return fault.Input("%s needs its classes: name branches with --branch or --clade, mark them in the tree, or let phylo hetero fit search for them", h)
		case sharing.Form == models.Classes && sharing.Classes > 2 && sharing.Classes != slices.Max(classes)+1:
			return fault.Input("%s does not suit the %d classes that the branches are in, counting the unnamed ones", h, slices.Max(classes)+1)
		case sharing.Form == models.Classes:
			allocate(m, aspect, classes)
		}
	}
	m.Update()
	return nil
}

// Class is the branches that share a vector.
type Class struct {
	// Starts describes the clades, and the root, at which the class takes over from another.
	Starts   []string
	Branches int
}

// DescribeClasses describes the classes that of gives the nodes for one aspect.
func DescribeClasses(m *branchwise.Tree, of []int, aspect models.Aspect, names []string) []Class {
	classes, parents := make([]Class, slices.Max(of)+1), m.Parents()
	if aspect == models.Composition {
		classes[of[m.RootNode()]].Starts = []string{"the root"}
	}
	for _, e := range m.Branches() {
		class := &classes[of[e]]
		if class.Branches++; of[e] != of[parents[e]] || aspect == models.Exchange && parents[e] == m.RootNode() {
			class.Starts = append(class.Starts, DescribeClade(namesOf(m.Below(e), names)))
		}
	}
	return classes
}

// ChangesAtFork reports whether the two branches at a forked root differ in class from each
// other or from the root. Where on its branch the root lies is then a parameter that the
// homogeneous model lacks, and χ² is not the null distribution.
func (c Candidate) ChangesAtFork() bool {
	if !c.Forked || c.Classes == nil {
		return false
	}
	left, right := c.Children(c.Root.Reverse())
	return c.Classes[left.Edge()]+c.Classes[right.Edge()] > 0
}
