package selection

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"phylo/internal/alphabet"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/split"
	"phylo/internal/topology"
)

// Impact compares what is inferred under each way of picking a model, as Abadi et al. (2019) did.
type Impact struct {
	// Verdict says in a sentence whether the choice matters.
	Verdict    string     `json:"verdict"`
	Strategies []Strategy `json:"strategies"`
	Pairs      []Contrast `json:"pairs"`
}

// Strategy is a criterion, or a model that is used without selecting, and what follows from it.
type Strategy struct {
	Name          string  `json:"name"`
	Model         string  `json:"model"`
	LogLikelihood float64 `json:"log_likelihood"`
	// Tree lacks the branches that have next to no length, since those are resolved by chance.
	Tree string `json:"tree"`
	// Error is nil unless the truth is known.
	Error *Error `json:"error,omitempty"`
}

// The strategies' searches take each other's trees only for more than this gain.
const worthAdopting = 0.01

// trial is the inference under one choice of models, which several strategies may share.
type trial struct {
	names []string // of the models, by partition
	parts []*likelihood.Partition
	found search.Snapshot
	// ancestors is set once the tree is final.
	ancestors
}

func (t *trial) topology() *topology.Tree { return topology.Restored(t.found.Tree) }

type experiment struct {
	Options
	*problem.Problem
	names   []string // of the strategies
	trialOf []*trial // by strategy
	trials  []*trial
}

// fixedModels returns a rich and a poor model that someone might use without selecting.
func fixedModels(kind alphabet.Type, ascertained bool) (rich, poor string) {
	switch kind {
	case alphabet.DNA:
		rich, poor = "GTR+I+G", "JC"
	case alphabet.Protein:
		rich, poor = "LG+I+G", "Poisson"
	default:
		rich, poor = "MK+G", "MK"
	}
	if ascertained {
		return strings.Replace(rich, "+I", "", 1) + "+ASC", poor + "+ASC"
	}
	return rich, poor
}

func measureImpact(ctx context.Context, p *problem.Problem, r Result, o Options) (*Impact, error) {
	e := &experiment{Options: o, Problem: p}
	for _, c := range r.Criteria {
		e.add(string(c), func(i int, _ *likelihood.Partition) string {
			if r.Scheme != nil {
				return r.Scheme.Subsets[i].Choices[c]
			}
			return r.Ranking.Choices[c]
		})
	}
	for i := range 2 {
		fixed := func(_ int, part *likelihood.Partition) string {
			rich, poor := fixedModels(part.Patterns.Alphabet.Type, part.Model.Ascertained())
			return []string{rich, poor}[i]
		}
		e.add(fixed(0, p.Partitions[0]), fixed)
	}
	if o.Truth.Model != "" {
		e.add("true", func(int, *likelihood.Partition) string { return o.Truth.Model })
	}
	if err := e.infer(ctx, r.Topology); err != nil {
		return nil, err
	}
	return e.compare(ctx, len(r.Criteria)+1)
}

// add lists a strategy, given its model for each partition.
func (e *experiment) add(name string, modelOf func(i int, part *likelihood.Partition) string) {
	t := &trial{parts: likelihood.Clone(e.Partitions)}
	for i, part := range t.parts {
		chosen := part.Model
		part.Model = mustParse(modelOf(i, part), part.Patterns)
		part.Model.StartFrom(chosen, translate(chosen.SiteRates(), part.Model.SiteRates()))
		t.names = append(t.names, newCandidate(part.Model).name)
	}
	if i := slices.IndexFunc(e.trials, func(other *trial) bool { return slices.Equal(other.names, t.names) }); i >= 0 {
		t = e.trials[i]
	} else {
		e.trials = append(e.trials, t)
	}
	e.names, e.trialOf = append(e.names, name), append(e.trialOf, t)
}

// infer gives each trial its tree. Searches that are left to themselves end apart by luck, which would
// pass for an effect of the model. So all start from the first one's tree, and then try each other's.
func (e *experiment) infer(ctx context.Context, start *topology.Tree) error {
	err := e.each(ctx, 0, e.trials[:1], func(ctx context.Context, t *trial, o search.Options) (search.Snapshot, error) {
		return t.search(ctx, start, e.Effort, o)
	})
	if err != nil {
		return err
	}
	err = e.each(ctx, 1, e.trials[1:], func(ctx context.Context, t *trial, o search.Options) (search.Snapshot, error) {
		return t.search(ctx, e.trials[0].topology(), e.Effort, o)
	})
	if err != nil {
		return err
	}
	return e.each(ctx, 2, e.trials, func(ctx context.Context, t *trial, o search.Options) (search.Snapshot, error) {
		best, seen := t.found, []split.Key{shape(t.topology())}
		for _, other := range e.trials {
			if start := other.topology(); !slices.Contains(seen, shape(start)) {
				seen = append(seen, shape(start))
				found, err := t.search(ctx, start, search.Polish, o)
				if err != nil {
					return best, err
				}
				if found.LogLikelihood > best.LogLikelihood+worthAdopting {
					best = found
				}
			}
		}
		return best, nil
	})
}

// shape is a fingerprint of a topology.
func shape(t *topology.Tree) (key split.Key) {
	for _, own := range t.Splits() {
		key = key.Xor(own.Scramble())
	}
	return key
}

// each is one of the three phases of infer.
func (e *experiment) each(ctx context.Context, phase int, trials []*trial, do func(context.Context, *trial, search.Options) (search.Snapshot, error)) error {
	workers, o := e.share(len(trials))
	var done atomic.Int64
	found, err := run.Tasks(ctx, e.Search.Checkpoint, fmt.Sprint("impact ", phase), 0, len(trials), workers, func(ctx context.Context, i int) (search.Snapshot, error) {
		e.Search.Reporter.Progress("Measuring the impact", (float64(phase)+float64(done.Load())/float64(len(trials)))/3, "")
		defer done.Add(1)
		return do(ctx, trials[i], o.Search)
	})
	for i, snapshot := range found {
		trials[i].found = snapshot
		snapshot.Restore(trials[i].parts)
	}
	return err
}

func (t *trial) search(ctx context.Context, start *topology.Tree, strategy search.Strategy, o search.Options) (search.Snapshot, error) {
	o.Start, o.Warm, o.Strategy = start, true, strategy
	parts := likelihood.Clone(t.parts)
	found, err := search.Run(ctx, parts, o)
	if err == nil {
		found.LogLikelihood = exactEngine(topology.Restored(found.Tree), parts, o.Engine).Evaluate()
	}
	return found, err
}
