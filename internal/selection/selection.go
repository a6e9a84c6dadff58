// Package selection chooses substitution models and partition schemes, and
// measures whether the choice matters.
package selection

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"phylo/internal/alignment"
	"phylo/internal/distance"
	"phylo/internal/fault"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// Defaults of the options that have levels.
const (
	DefaultTestLevel  = 0.01
	DefaultConfidence = 0.95
)

// Choices are what a user may say about a selection. The zero value is the default.
type Choices struct {
	Models Set
	// Criteria lists those to apply, of which the first decides. If it is empty,
	// it is BIC and, for a single partition, the other usual ones that apply.
	Criteria []Criterion
	// Merge joins partitions where that improves the first criterion.
	Merge bool
	// BIONJ builds the tree from distances instead of searching.
	BIONJ bool
	// SearchEach gives each model a search of its own.
	SearchEach bool
	// Impact measures whether the choice matters, and how far each choice is from any Truth.
	Impact bool
	Truth  Truth
	// Effort is that of the searches for SearchEach and Impact.
	Effort search.Strategy
	// TestLevel is for the likelihood-ratio tests, and Confidence for the confidence sets.
	TestLevel, Confidence float64
	Stones                Stones
}

// Options configure a selection.
type Options struct {
	Choices
	// Search gives the machine, the seed, the checkpoint and the reporter. Its Start, if
	// not nil, is the tree on which the models are compared.
	Search search.Options
	// Absent, if not nil, marks the edges of Start that only resolve polytomies. They keep the length 0.
	Absent []bool
	// Workers is how many fits may run at once.
	Workers int
}

// Result is the models that were chosen, and why.
type Result struct {
	// Criteria are those that were applied.
	Criteria []Criterion
	// Tree and Fit are those of the first criterion's choice.
	Tree     *tree.Tree
	Topology *topology.Tree
	Fit      problem.Fit
	// There is a Ranking if the data are one partition, and otherwise a Scheme.
	Ranking *Ranking
	Scheme  *Scheme
	Impact  *Impact
}

// share divides the machine among some tasks, which are silent and keep no checkpoints of their own.
func (o Options) share(tasks int) (workers int, each Options) {
	workers = max(min(o.Workers, tasks), 1)
	o.Workers, o.Search.Engine.Threads = o.Workers/workers, max(o.Search.Engine.Threads/workers, 1)
	o.Search.SpareMemory, o.Search.Checkpoint, o.Search.Reporter = o.Search.SpareMemory/int64(workers), nil, run.Silent{}
	return workers, o
}

// NewProblem prepares data so that every partition is unchosen. A model
// in the partition file then says only whether it is to have +ASC.
func NewProblem(d *alignment.Dataset, set Set, o problem.Options, reporter run.Reporter) (*problem.Problem, error) {
	data := *d
	data.Parts = nil
	var named []string
	for _, part := range d.Parts {
		own := *part
		if own.Model != "" && !problem.IsAuto(own.Model) {
			named = append(named, own.Name)
		}
		if !strings.Contains(strings.ToUpper(own.Model), "+ASC") {
			own.Model = ""
		}
		data.Parts = append(data.Parts, &own)
	}
	if len(named) > 0 {
		reporter.Notef("Note: the models that the partition file names are chosen afresh: %s.", problem.List(named))
	}
	for _, part := range data.Parts {
		part.Model = cmp.Or(part.Model, set.standIn(part.Alphabet.Type))
	}
	p, err := problem.New(&data, o, reporter)
	if err != nil {
		return nil, err
	}
	p.Unchosen = nil
	for i := range p.Partitions {
		p.Unchosen = append(p.Unchosen, i)
	}
	return p, nil
}

// ExtraBytes is the memory that the choices need beyond that of a search.
func (c Choices) ExtraBytes(p *problem.Problem) int64 {
	var bytes int64
	if c.BIONJ {
		bytes = distance.Bytes(len(p.Names))
	}
	if c.Impact { // messages in float64, and the ancestors under each model
		bytes += likelihood.SearchBytes(p.Data) + 8*int64(len(p.Names))*int64(p.Data.Patterns())
	}
	return bytes
}

// Check refuses choices that cannot be applied to the unchosen partitions of p.
func (c Choices) Check(p *problem.Problem) error {
	errs := []error{c.Truth.check(p)}
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			errs = append(errs, fault.Input(format, args...))
		}
	}
	several := len(p.Partitions) > 1
	refuse(c.Merge && !several, "--merge-partitions needs two or more partitions; give them with -p")
	refuse(c.Merge && len(p.Unchosen) > maxMerged, "--merge-partitions takes up to %d partitions, and there are %d", maxMerged, len(p.Unchosen))
	refuse(c.Merge && len(c.Criteria) > 0 && !c.Criteria[0].isInformation(), "--merge-partitions needs bic, aic or aicc as the first criterion")
	if slices.Contains(c.Criteria, BF) {
		refuse(several, "--criterion bf is for a single partition; use bic, or give each partition as an alignment of its own")
		refuse(len(p.Data.Taxa) < 2 || len(p.Data.Taxa) > maxStoneTaxa, "--criterion bf takes 2 to %d taxa, and there are %d", maxStoneTaxa, len(p.Data.Taxa))
	}
	refuse(c.SearchEach && several, "--search-each is for a single partition, since partitions share their tree")
	refuse(c.BIONJ && len(p.Names) > distance.MaxTaxa, "-t bionj takes up to %d different sequences, and there are %d; leave it out", distance.MaxTaxa, len(p.Names))
	covered := false
	for _, i := range p.Unchosen {
		part := p.Partitions[i]
		covered = covered || c.Models.covers(part.Patterns.Alphabet.Type)
		f, err := c.field(part.Patterns, part.Model.Ascertained())
		if err != nil {
			return errors.Join(append(errs, err)...)
		}
		if at := slices.IndexFunc(c.Criteria, Criterion.IsTest); at >= 0 && f.ladder() == nil {
			refuse(true, "%s tests nested DNA models, and needs at least those of --models 24; for other models use bic, aic, aicc or dt", c.Criteria[at])
			break
		}
	}
	if len(p.Unchosen) > 0 {
		refuse(!covered, "--models has no model for %s data; leave it out, or use --type if the data were mistaken", alignment.TypeName(p.Partitions[p.Unchosen[0]].Patterns.Alphabet.Type))
	}
	return errors.Join(errs...)
}

// Run gives the unchosen partitions of p their models, fitted, and may join some of them.
// The options must have passed Check.
func Run(ctx context.Context, p *problem.Problem, o Options) (Result, error) {
	o.TestLevel, o.Confidence = cmp.Or(o.TestLevel, DefaultTestLevel), cmp.Or(o.Confidence, DefaultConfidence)
	o.Search.Name, o.Search.Constraint, o.Search.Engine, o.Workers = "models", p.Constraint, p.Engine(o.Search.Engine), max(o.Workers, 1)
	o.Search.Reporter = cmp.Or[run.Reporter](o.Search.Reporter, run.Silent{})
	o.Search.Strategy, o.Search.Stop = o.Effort, search.Epsilon
	t, err := commonTree(ctx, p, o)
	if err != nil {
		return Result{}, err
	}
	var r Result
	if len(p.Partitions) == 1 {
		r, err = chooseModel(ctx, p, t, o)
	} else {
		r, err = chooseScheme(ctx, p, t, o)
	}
	if err != nil {
		return Result{}, err
	}
	r.Tree = p.Named(r.Topology, nil)
	if slices.Contains(r.Criteria, AICc) && r.Fit.Parameters >= p.Sites()-1 {
		o.Search.Reporter.Warnf("AICc means little here: there are %d parameters, with the branches, and only %d sites", r.Fit.Parameters, p.Sites())
	}
	if o.Impact {
		r.Impact, err = measureImpact(ctx, p, r, o)
	}
	return r, err
}

// commonTree returns the tree on which models are compared, and fits the stand-in models to it.
func commonTree(ctx context.Context, p *problem.Problem, o Options) (*topology.Tree, error) {
	quick := o.Search
	if quick.Name, quick.Strategy = "tree for models", search.Draft; o.BIONJ {
		var parts []*alignment.Patterns
		for _, part := range p.Partitions {
			parts = append(parts, part.Patterns)
		}
		distances, err := distance.JukesCantor(ctx, parts)
		if err != nil {
			return nil, err
		}
		joined, rows, err := distance.BIONJ(ctx, distances)
		if err != nil {
			return nil, err
		}
		quick.Start = topology.From(joined, rows, len(p.Names), likelihood.Sets(p.Partitions))
	}
	if quick.Start != nil {
		quick.Strategy = search.None
	}
	found, err := search.Run(ctx, p.Partitions, quick)
	if err != nil {
		return nil, err
	}
	t := found.Restore(p.Partitions)
	if countTrue(o.Absent) > 0 {
		o.fitTogether(ctx, p, t)
	}
	return t, ctx.Err()
}

// fitTogether fits the lengths and every partition's model.
func (o Options) fitTogether(ctx context.Context, p *problem.Problem, t *topology.Tree) {
	for e, absent := range o.Absent {
		for set := 0; absent && set < t.Sets(); set++ {
			t.SetLength(topology.Edge(e), set, 0)
		}
	}
	engine := likelihood.New(t, p.Partitions, o.Search.Engine)
	engine.Hold(o.Absent)
	engine.Fit(ctx, tolerance, narrowingLoss)
}

func (o Options) describe(p *problem.Problem, t *topology.Tree) problem.Fit {
	fit := p.Describe(t, o.Search.Engine)
	if !o.SearchEach {
		fit.Parameters -= countTrue(o.Absent) * t.Sets()
	}
	return fit
}

func countTrue(marks []bool) (count int) {
	for _, mark := range marks {
		if mark {
			count++
		}
	}
	return count
}

func chooseModel(ctx context.Context, p *problem.Problem, t *topology.Tree, o Options) (Result, error) {
	part := p.Partitions[0]
	f, err := o.field(part.Patterns, part.Model.Ascertained())
	if err != nil {
		return Result{}, err
	}
	if len(o.Criteria) == 0 {
		if o.Criteria = []Criterion{BIC, AIC, AICc, DT}; f.ladder() != nil {
			o.Criteria = append(o.Criteria, HLRT, DLRT)
		}
	}
	s := &sweep{
		field: f, Options: o, problem: p, how: newFitter(part.Patterns, freeLengths, o.Absent), start: &fit{model: part.Model, tree: t.State(), rate: part.Rate},
		sites: p.Sites(), otherParameters: p.Parameters() - part.Model.FreeParameters() - countTrue(o.Absent),
	}
	ranking, chosen, err := s.rank(ctx)
	if err != nil {
		return Result{}, err
	}
	for i, row := range ranking.Models {
		if o.SearchEach && !row.Skipped {
			ranking.Models[i].Tree = p.Named(topology.Restored(s.named(row.Name).best.tree), nil).Newick()
		}
	}
	r := Result{Criteria: o.Criteria, Topology: topology.Restored(chosen.own.tree), Ranking: &ranking}
	part.Model, part.Rate, p.Unchosen = chosen.own.model.Clone(), chosen.own.rate, nil
	r.Fit = o.describe(p, r.Topology)
	return r, nil
}
