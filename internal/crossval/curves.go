package crossval

import (
	"context"
	"math/rand/v2"

	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/split"
	"phylo/internal/stats"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// auReplicates is the number at each of the AU test's ten scales.
const auReplicates = 2000

// Curves follow a search of one split. Each has a point for the start and for every accepted tree.
type Curves struct {
	Division
	Train []float64 `json:"train"`
	Test  []float64 `json:"test"`
	// Accuracy is the share of quartets that are as in the true tree.
	Accuracy []float64 `json:"accuracy,omitempty"`
	// FinalTree has the lengths of the training sites.
	FinalTree string `json:"final_tree"`
	// BestPoint is the tree with the highest test score, counting from 1.
	BestPoint int `json:"best_point"`
	// AU tests the final tree against that one, on the test sites.
	AU    float64  `json:"p_au"`
	Trees []string `json:"trees,omitempty"`
}

// Plausible reports whether the final tree is as good as the best, so far as the test sites can tell.
func (c Curves) Plausible() bool { return c.AU >= level }

func (s *Split) curves(ctx context.Context, steps []step, final *topology.Tree, o Options, machine search.Options) (*Curves, error) {
	truth, err := s.reference(o.TrueTree)
	if err != nil {
		return nil, err
	}
	test, err := scoreSteps(ctx, steps, s.test, machine)
	if err != nil {
		return nil, err
	}
	c := &Curves{Division: s.Division, Test: test.Scores, FinalTree: s.newick(final), BestPoint: test.Best + 1, AU: 1}
	if c.BestPoint < len(steps) {
		sites := newRefitter(test.Latest, s.test, machine.Engine).engine.Sites()
		c.AU = auTest(ctx, [][]float64{sites, test.BestSites}, s.test, run.Stream(o.Seed, "AU test", s.Number))[0]
	}
	trees := newCursor(steps, 1)
	for i, step := range steps {
		if c.Train = append(c.Train, step.Value); o.KeepTrees {
			c.Trees = append(c.Trees, bare(trees.at(i), s.names).Newick())
		}
		if truth != nil {
			distance, err := s.quartetDistance(ctx, truth, trees.at(i))
			if err != nil {
				return nil, err
			}
			c.Accuracy = append(c.Accuracy, 1-distance)
		}
	}
	return c, ctx.Err()
}

// auTest returns the p-value of each tree, given the log-likelihoods of its patterns.
func auTest(ctx context.Context, sites [][]float64, parts []*likelihood.Partition, rng *rand.Rand) (p []float64) {
	var weights, ends []int
	for _, part := range parts {
		weights = append(weights, part.Patterns.Weights...)
		ends = append(ends, len(weights))
	}
	for _, test := range stats.TreeTests(ctx, sites, weights, ends, auReplicates, rng) {
		p = append(p, test.AU)
	}
	return p
}

// reference prepares a tree to measure the split's own against. Nil stays nil.
func (s *Split) reference(t *tree.Tree) (*split.Reference, error) {
	if t == nil {
		return nil, nil
	}
	reduced, _, err := s.reduce(t)
	if err != nil {
		return nil, err
	}
	return split.NewReference(reduced)
}

// quartetDistance returns the share of the quartets of different sequences that t has otherwise.
func (s *Split) quartetDistance(ctx context.Context, reference *split.Reference, t *topology.Tree) (float64, error) {
	count, err := reference.Quartets(ctx, s.distinct(t))
	return float64(count) / split.QuartetCount(len(s.names)), err
}

// Warn tells of the taxa that the split leaves without data.
func (d Division) Warn(reporter run.Reporter) {
	if len(d.LeftOut) > 0 {
		reporter.Warnf("split %d leaves out what has no data in its training sites: %s", d.Number, problem.List(d.LeftOut))
	}
	if len(d.Untested) > 0 {
		reporter.Warnf("split %d cannot test the place of what has no data in its test sites: %s", d.Number, problem.List(d.Untested))
	}
}
