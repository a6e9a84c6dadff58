package hetero

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"phylo/internal/alphabet"
	"phylo/internal/branchwise"
	"phylo/internal/mcmc"
	"phylo/internal/models"
	"phylo/internal/problem"
	"phylo/internal/run"
)

// SampleOptions configure the sampling of one model.
type SampleOptions struct {
	Setting
	// Sampler gives the target and the length of the runs. The rest of its plan is set here.
	Sampler mcmc.Options
	// Tree, if not nil, is where every run starts. Otherwise each has a quick search of its own.
	Tree *branchwise.Tree
	// Outgroup is what the trees of those searches are rooted on, if anything.
	Outgroup []string
	// FreeComposition estimates the composition even if the model string fixes it.
	FreeComposition bool
}

// Posterior is what sampling a model has shown.
type Posterior struct {
	*mcmc.Result
	// Composition checks the model by X², and Exchange by the spread of exchange rates among pairs of taxa.
	Composition, Exchange Predictive
	Summary
}

// Sample samples a model's posterior distribution, and checks its fit. If
// that is interrupted, it returns the error with only the tree that it started from.
func Sample(ctx context.Context, p *problem.Problem, o SampleOptions) (*Posterior, error) {
	starts, err := o.starts(ctx, p)
	if err != nil {
		return nil, err
	}
	r, err := o.sample(ctx, p, starts, "Sampling")
	if err != nil {
		r = &Posterior{}
		r.Tree, _ = starts[0].Named(p.Data.Taxa)
	}
	return r, err
}

// starts returns a fitted homogeneous model for each run.
func (o *SampleOptions) starts(ctx context.Context, p *problem.Problem) ([]*branchwise.Model, error) {
	engine := o.shared(p, o.Sampler.Runs)
	return run.Tasks(ctx, nil, "", 0, o.Sampler.Runs, o.Workers, func(ctx context.Context, i int) (m *branchwise.Model, err error) {
		if o.Tree != nil {
			m = NewModel(p, o.Tree, p.Partitions, engine)
			m.StartLengths()
		} else if m, err = o.draft(ctx, p, fmt.Sprint("start of run ", i), o.Outgroup, engine); err != nil {
			return nil, err
		}
		if o.FreeComposition {
			freeComposition(m)
		}
		m.Fit(ctx, 1, true)
		return m, ctx.Err()
	})
}

func (o *SampleOptions) sample(ctx context.Context, p *problem.Problem, starts []*branchwise.Model, name string) (*Posterior, error) {
	s, statistics, index := o.Sampler, newChecks(starts[0]), NewIndex(p.Data.Parts[0].Alphabet)
	s.Name, s.Seed, s.Checkpoint, s.Reporter, s.Workers = name, o.Search.Seed, o.Search.Checkpoint, o.Search.Reporter, o.Workers
	s.Start = func(_ context.Context, i int) (*branchwise.Model, error) { return starts[i].Copy(nil), nil }
	// Simulating costs by the site and sampling by the pattern, so long alignments are checked less often.
	stride := min(1+p.Sites()/p.Data.Patterns()/4, 8)
	s.Observe = func(m *branchwise.Model, sample int, rng *rand.Rand) (observed []float32, err error) {
		sums := [checkCount]float64{-1, -1}
		if sample%stride == 0 || s.Generations > 0 && s.Generations < 100*max(s.SampleEvery, 1)*stride {
			sums, err = statistics.replicated(m, rng)
		}
		for _, value := range sums {
			observed = append(observed, float32(value))
		}
		if s.Heterogeneity[models.Composition].Form != models.Constant {
			for _, value := range index.OfNodes(m) {
				observed = append(observed, float32(value))
			}
		}
		return observed, err
	}
	result, err := mcmc.Run(ctx, s)
	if err != nil {
		return nil, err
	}
	observed := statistics.observed(starts[0])
	r := &Posterior{Result: result, Composition: Predictive{Observed: observed[compositionCheck]}, Exchange: Predictive{Observed: observed[exchangeCheck]}}
	for _, sample := range slices.Concat(result.Runs...) {
		if sample.Observed[compositionCheck] >= 0 {
			r.Composition.Replicates = append(r.Composition.Replicates, float64(sample.Observed[compositionCheck]))
			r.Exchange.Replicates = append(r.Exchange.Replicates, float64(sample.Observed[exchangeCheck]))
		}
	}
	r.Summary, err = summarise(result, s.Target, p.Data.Taxa)
	return r, err
}

// Index is one number to colour a composition by: the share of some states.
type Index struct {
	Name   string
	kind   alphabet.Type
	states []int
}

// NewIndex returns the usual index of compositional bias for a type of data.
func NewIndex(a *alphabet.Alphabet) Index {
	index, symbols := Index{Name: "Share of state " + a.Symbols[:1], kind: a.Type}, a.Symbols[:1]
	switch a.Type {
	case alphabet.DNA:
		index.Name, symbols = "G+C content", "GC"
	case alphabet.Protein: // those with GC-rich codons (Foster et al. 1997)
		index.Name, symbols = "Share of G, A, R and P", "GARP"
	}
	for state := range a.States {
		if slices.Contains([]byte(symbols), a.Symbols[state]) {
			index.states = append(index.states, state)
		}
	}
	return index
}

// OfNodes returns the index of each node's composition, over the partitions of its type.
func (x Index) OfNodes(m *branchwise.Model) []float64 {
	values, sites := make([]float64, m.RootNode()+1), 0.0
	for i := range m.Parts {
		p := m.Partition(i)
		if p.Patterns.Alphabet.Type != x.kind {
			continue
		}
		weight := float64(len(p.Patterns.Columns))
		sites += weight
		for node := range values {
			frequencies, share := p.RootFrequencies, 0.0
			if node != m.RootNode() {
				frequencies = p.Processes[node].Frequencies
			}
			for _, state := range x.states {
				share += frequencies[state]
			}
			values[node] += (share - values[node]) * weight / sites
		}
	}
	return values
}
