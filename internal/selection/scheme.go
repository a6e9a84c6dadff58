package selection

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"phylo/internal/alignment"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/topology"
)

// Scheme is the partitions as they were joined, with a model for each subset.
// Its figures come from fitting them all together with the branch lengths.
type Scheme struct {
	LogLikelihood float64  `json:"log_likelihood"`
	Parameters    int      `json:"parameters"`
	AIC           float64  `json:"aic"`
	AICc          float64  `json:"aicc"`
	BIC           float64  `json:"bic"`
	Subsets       []Subset `json:"subsets"`
	// Merges lists the steps that led to it.
	Merges []Merge `json:"merges,omitempty"`
}

// Subset is some partitions that share a model.
type Subset struct {
	Name       string   `json:"name"`
	Partitions []string `json:"partitions"`
	Sites      int      `json:"sites"`
	// Model is without values, which the Fit has.
	Model string `json:"model"`
	// Choices and Confidence are empty if the model was given. Confidence is by the first criterion.
	Choices    map[Criterion]string `json:"choices,omitempty"`
	Confidence []Member             `json:"confidence_set,omitempty"`
}

// appraisal is the best model found for some partitions, in a form that checkpoints can hold.
type appraisal struct {
	Model      string
	Parameters int
	Fit        search.Snapshot // without its tree, unless the subset has lengths of its own
	// Choices is nil until every candidate has been considered.
	Choices    map[Criterion]string
	Confidence []Member
}

// subset is some of the problem's partitions, taken as one.
type subset struct {
	members []int // ascending
	// all has every taxon, and data the engine's rows.
	all, data *alignment.Patterns
	fit       *fit
	appraisal
}

// schemer chooses the models of several partitions. Unless lengths are separate they stay as the
// common tree has them, so the subsets' likelihoods add up, and each is fitted on its own.
type schemer struct {
	Options
	*problem.Problem
	tree    topology.State
	free    freedom
	subsets []*subset
	// ownParameters counts what each subset has besides its model, and parameters all that the scheme began with.
	ownParameters, parameters int
	rounds                    int
}

func chooseScheme(ctx context.Context, p *problem.Problem, t *topology.Tree, o Options) (Result, error) {
	if len(o.Criteria) == 0 {
		o.Criteria = []Criterion{BIC}
	}
	s := &schemer{Options: o, Problem: p, tree: t.WithSets(0).State(), parameters: p.Parameters() - countTrue(o.Absent)*t.Sets()}
	switch p.Linkage {
	case problem.Proportional:
		s.free, s.ownParameters = freeScale, 1
	case problem.Shared:
		s.free = fixedLengths
	case problem.Separate:
		s.free, s.ownParameters = freeLengths, max(2*len(p.Data.Taxa)-3, 0)-countTrue(o.Absent)
	}
	var given []*subset
	for i, part := range p.Partitions {
		own := &subset{members: []int{i}, all: p.Data.Parts[i], data: part.Patterns, fit: &fit{model: part.Model, tree: s.tree, rate: part.Rate}}
		if own.Parameters = part.Model.FreeParameters(); s.free == freeLengths {
			own.fit.tree = t.WithSets(part.LengthSet).State()
		}
		if _, open := slices.BinarySearch(p.Unchosen, i); open {
			s.subsets = append(s.subsets, own)
		} else {
			own.Model = newCandidate(part.Model).name
			given = append(given, own)
		}
	}
	_, err := s.appraiseRest(ctx)
	var merges []Merge
	if err == nil && o.Merge {
		merges, err = s.merge(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	s.subsets = append(s.subsets, given...)
	r := s.conclude(ctx, t)
	r.Scheme.Merges = merges
	return r, ctx.Err()
}

// each appraises count things, several at a time.
func (s *schemer) each(ctx context.Context, stage string, count int, do func(ctx context.Context, i int, o Options) (appraisal, error)) ([]appraisal, error) {
	s.rounds++
	workers, o := s.share(count)
	var done atomic.Int64
	return run.Tasks(ctx, s.Search.Checkpoint, fmt.Sprint("subsets ", s.rounds), 0, count, workers, func(ctx context.Context, i int) (appraisal, error) {
		s.Search.Reporter.Progress(stage, float64(done.Load())/float64(count), fmt.Sprintf("%d subsets", len(s.subsets)))
		defer done.Add(1)
		a, err := do(ctx, i, o)
		if s.free != freeLengths {
			a.Fit.Tree = topology.State{}
		}
		return a, err
	})
}

// appraiseRest considers every candidate for the subsets that have not had that, and reports whether there were any.
func (s *schemer) appraiseRest(ctx context.Context) (bool, error) {
	rest := slices.DeleteFunc(slices.Clone(s.subsets), func(u *subset) bool { return u.Choices != nil })
	found, err := s.each(ctx, "Choosing models", len(rest), func(ctx context.Context, i int, o Options) (appraisal, error) {
		return s.appraise(ctx, rest[i], o)
	})
	for i, a := range found {
		s.adopt(rest[i], a)
	}
	return len(rest) > 0, err
}

func (s *schemer) appraise(ctx context.Context, u *subset, o Options) (appraisal, error) {
	f, err := o.field(u.data, u.fit.model.Ascertained())
	if err != nil {
		return appraisal{}, err
	}
	// The criteria are those of the whole scheme, so its size is that of the sample.
	sweep := &sweep{field: f, Options: o, how: newFitter(u.data, s.free, s.Absent), start: u.fit, sites: s.Sites(), otherParameters: s.parameters - u.Parameters}
	ranking, chosen, err := sweep.rank(ctx)
	if err != nil {
		return appraisal{}, err
	}
	return appraisal{chosen.name, chosen.parameters, chosen.own.snapshot(), ranking.Choices, ranking.Confidence[o.Criteria[0]]}, nil
}

func (s *schemer) adopt(u *subset, a appraisal) {
	if s.parameters += a.Parameters - u.Parameters; s.free != freeLengths {
		a.Fit.Tree = s.tree
	}
	u.appraisal, u.fit = a, restored(mustParse(a.Model, u.data), a.Fit)
}

// names returns those of a subset's partitions.
func (s *schemer) names(members []int) (names []string) {
	for _, i := range members {
		names = append(names, s.Data.Parts[i].Name)
	}
	return names
}

// subsetName joins the names of a few partitions, and abridges those of many.
func subsetName(names []string) string {
	if len(names) > 4 {
		return fmt.Sprintf("%s_and_%d_more", names[0], len(names)-1)
	}
	return strings.Join(names, "_")
}

// conclude makes the subsets the problem's partitions, and fits them together.
func (s *schemer) conclude(ctx context.Context, t *topology.Tree) Result {
	slices.SortFunc(s.subsets, func(a, b *subset) int { return a.members[0] - b.members[0] })
	scheme, taken := &Scheme{}, map[string]bool{}
	for _, part := range s.Data.Parts {
		taken[part.Name] = true
	}
	var parts []*alignment.Patterns
	var partitions []*likelihood.Partition
	if s.free == freeLengths {
		t = t.WithSets(make([]int, len(s.subsets))...)
	}
	for i, u := range s.subsets {
		names, part := s.names(u.members), *u.all
		for part.Name = subsetName(names); len(names) > 1 && taken[part.Name]; {
			part.Name += "_"
		}
		taken[part.Name], part.Model = true, u.Model
		parts, partitions = append(parts, &part), append(partitions, &likelihood.Partition{Model: u.fit.model.Clone(), Rate: u.fit.rate})
		scheme.Subsets = append(scheme.Subsets, Subset{part.Name, names, len(part.Columns), u.Model, u.Choices, u.Confidence})
		for e := topology.Edge(0); s.free == freeLengths && int(e) < t.Edges(); e++ {
			t.SetLength(e, i, u.fit.tree.Lengths[e])
		}
	}
	s.Repartition(parts, partitions)
	s.fitTogether(ctx, s.Problem, t)
	fit := s.describe(s.Problem, t)
	score := func(c Criterion) float64 { return c.score(fit.LogLikelihood, fit.Parameters, s.Sites()) }
	scheme.LogLikelihood, scheme.Parameters = fit.LogLikelihood, fit.Parameters
	scheme.AIC, scheme.AICc, scheme.BIC = score(AIC), score(AICc), score(BIC)
	return Result{Criteria: s.Criteria, Topology: t, Fit: fit, Scheme: scheme}
}
