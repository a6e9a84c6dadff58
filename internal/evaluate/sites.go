package evaluate

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/kernel"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/stats"
	"phylo/internal/topology"
)

// Site is a column of the alignment that was analysed.
type Site struct {
	Column    int // from 0
	Partition int
	Pattern   int // in its partition
	Offset    int // the number of patterns in the partitions before
}

// Sites lists the analysed columns from left to right.
func Sites(p *problem.Problem) []Site {
	sites, offset := make([]Site, 0, p.Sites()), 0
	for i, part := range p.Partitions {
		for j, column := range part.Patterns.Columns {
			sites = append(sites, Site{int(column), i, int(part.Patterns.PatternOf[j]), offset})
		}
		offset += len(part.Patterns.Weights)
	}
	slices.SortFunc(sites, func(a, b Site) int { return cmp.Compare(a.Column, b.Column) })
	return sites
}

func (s Scored) engine(machine likelihood.Options) *likelihood.Engine {
	if s.Varying != nil {
		return s.Varying.ExactEngine()
	}
	machine.Precision = kernel.Double
	return likelihood.New(topology.Restored(s.Tree.State()), s.Problem.Partitions, machine)
}

// PatternValues returns the log-likelihood of each pattern, partition after partition.
func (s Scored) PatternValues(machine likelihood.Options) []float64 {
	return s.engine(machine).Sites()
}

// Rate is what the data say of one pattern's rate, relative to the tree's lengths.
type Rate struct {
	Mean float64 // of the posterior distribution
	// Category is the most probable one: 1 is the slowest, and 0 is the invariant class.
	Category                  int
	CategoryRate, Probability float64
}

// Rates returns the empirical Bayes rate of each pattern (Mayrose et al. 2004), partition after partition.
func (s Scored) Rates(machine likelihood.Options) (all []Rate) {
	treeLength := func(length func(topology.Edge) float64) (sum float64) {
		for e := range topology.Edge(s.Tree.Edges()) {
			sum += length(e)
		}
		return sum
	}
	mean := treeLength(func(e topology.Edge) float64 { return s.Problem.Length(s.Tree, e) })
	for i, posteriors := range s.engine(machine).Posteriors() {
		part := s.Problem.Partitions[i]
		scale := part.Rate
		if mean > 0 {
			scale *= treeLength(func(e topology.Edge) float64 { return s.Tree.Length(e, part.LengthSet) }) / mean
		}
		rates, _ := part.Model.Categories()
		ascending := slices.Sorted(slices.Values(rates))
		for shares := range slices.Chunk(posteriors, len(rates)) {
			r := Rate{Mean: scale * floats.Dot(shares, rates), Probability: 1 - floats.Sum(shares)}
			if c := floats.MaxIdx(shares); shares[c] >= r.Probability {
				r.Category, r.CategoryRate, r.Probability = 1+slices.Index(ascending, rates[c]), scale*rates[c], shares[c]
			}
			all = append(all, r)
		}
	}
	return all
}

// Test compares trees by the KH, SH and AU tests, given the PatternValues of each.
// Sites are resampled within their partitions.
func Test(ctx context.Context, p *problem.Problem, values [][]float64, replicates int, seed uint64) ([]stats.TreeTest, error) {
	var weights, ends []int
	for _, part := range p.Partitions {
		weights = append(weights, part.Patterns.Weights...)
		ends = append(ends, len(weights))
	}
	return stats.TreeTests(ctx, values, weights, ends, replicates, run.Stream(seed, "tree tests", 0)), ctx.Err()
}
