package hetero

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/alignment"
	"phylo/internal/branchwise"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/stats"
)

// Limits on the taxa of the tests, which are quadratic, and on the pairs that they may list.
const (
	MaxTestedTaxa  = 10_000
	MaxListedPairs = 1_000_000
)

// MaxMappedTaxa is the most taxa for which a report shows the tests of each pair.
const MaxMappedTaxa = 200

// CanMap reports whether there are few enough pairs to keep their tests for a report.
func CanMap(p *problem.Problem) bool {
	taxa := len(p.Data.Taxa)
	return taxa <= MaxMappedTaxa && taxa*taxa/2*len(p.Partitions) <= MaxListedPairs
}

// DefaultSimulations lets a p-value reach 0.005.
const DefaultSimulations = 199

// TestOptions configure the tests.
type TestOptions struct {
	Setting
	// Tree, if not nil, is where the null distribution is simulated. Otherwise a quick search finds one.
	Tree        *branchwise.Tree
	Simulations int
	// Pairs keeps the tests of every pair.
	Pairs bool
}

// Tests is what can be said of heterogeneity without modelling it.
type Tests struct {
	// Composition is over all the partitions.
	Composition Simulated        `json:"composition"`
	Partitions  []PartitionTests `json:"partitions"`
	// Order lists the taxa as the tree has them.
	Order []string `json:"-"`
}

// Simulated is a statistic and its p-value among simulations.
type Simulated struct {
	Statistic float64 `json:"statistic"`
	// Expected is the mean of the simulations.
	Expected float64 `json:"expected"`
	P        float64 `json:"p_value"`
}

// simulated counts the data as one more simulation, which makes the p-value exact and never 0.
func simulated(statistic float64, null []float64) Simulated {
	reached := floats.Count(func(x float64) bool { return x >= statistic }, null)
	return Simulated{statistic, floats.Sum(null) / float64(len(null)), float64(reached+1) / float64(len(null)+1)}
}

// PartitionTests are the tests of one partition.
type PartitionTests struct {
	Name        string    `json:"name"`
	Composition Simulated `json:"composition"`
	PairSummary
	Taxa []Deviation `json:"taxa"`
}

// Deviating returns the taxa that fail their test, the furthest beyond their expectation first.
func (t *PartitionTests) Deviating() []Deviation {
	taxa := slices.DeleteFunc(slices.Clone(t.Taxa), func(d Deviation) bool { return d.P >= Level })
	slices.SortStableFunc(taxa, func(a, b Deviation) int { return cmp.Compare(b.Statistic/b.Expected, a.Statistic/a.Expected) })
	return taxa
}

// Deviation is how one taxon's composition differs from that of all.
type Deviation struct {
	Name string `json:"name"`
	// Statistic is the taxon's part of X². P allows for all the partition's taxa being tested.
	Simulated
	Frequencies []float64 `json:"frequencies"`
	// Rich and Poor are the states that it has most in excess, and most lacks.
	Rich string `json:"rich_in"`
	Poor string `json:"poor_in"`
}

// Test tests composition against data simulated under the homogeneous model on a tree, and the symmetry of every pair.
func Test(ctx context.Context, p *problem.Problem, o TestOptions) (*Tests, error) {
	m, err := o.nullModel(ctx, p)
	if err != nil {
		return nil, err
	}
	var done atomic.Int64
	// By simulation, partition and taxon.
	null, err := run.Tasks(ctx, nil, "", 0, o.Simulations, o.Search.Engine.Threads, func(_ context.Context, k int) (all [][]float64, _ error) {
		own, rng := m.Copy(nil), run.Stream(o.Search.Seed, "composition test", k)
		for i, part := range p.Data.Parts {
			rows, err := own.Replicate(i, rng)
			if err != nil {
				return nil, err
			}
			all = append(all, stats.RowDeviations(compositions(rows, nil, part.Alphabet.States)))
		}
		o.Search.Reporter.Progress("Simulating", float64(done.Add(1))/float64(o.Simulations), "")
		return all, nil
	})
	if err != nil {
		return nil, err
	}
	named, _ := m.Named(p.Data.Taxa)
	t, totals := &Tests{Order: named.TipNames()}, make([]float64, o.Simulations)
	for i, part := range p.Data.Parts {
		own := make([][]float64, o.Simulations)
		for k := range own {
			own[k] = null[k][i]
			totals[k] += floats.Sum(own[k])
		}
		tests := testComposition(part, p.Data.Taxa, own)
		if tests.PairSummary, err = testPairs(ctx, part, p.Data.Taxa, o.Pairs, o.Search.Engine.Threads); err != nil {
			return nil, err
		}
		t.Partitions = append(t.Partitions, tests)
		t.Composition.Statistic += tests.Composition.Statistic
	}
	t.Composition = simulated(t.Composition.Statistic, totals)
	return t, nil
}

func (o TestOptions) nullModel(ctx context.Context, p *problem.Problem) (m *branchwise.Model, err error) {
	if o.Tree != nil {
		m = NewModel(p, o.Tree, p.Partitions, o.shared(p, 1))
		m.StartLengths()
	} else if m, err = o.draft(ctx, p, "tree for the tests", nil, o.shared(p, 1)); err != nil {
		return nil, err
	}
	freeComposition(m)
	m.Fit(ctx, 1, true)
	return m, ctx.Err()
}

// testComposition takes each taxon's part of X² in each simulation. A taxon's p-value is the share of
// simulations in which any taxon is as far beyond its own mean (Westfall and Young 1993).
func testComposition(part *alignment.Patterns, taxa []string, null [][]float64) PartitionTests {
	table := compositions(part.Rows, part.Weights, part.Alphabet.States)
	observed := stats.RowDeviations(table)
	// The data count towards the means, so that they are treated just as a simulation is.
	means, totals, extremes := append([]float64{}, observed...), make([]float64, len(null)), make([]float64, len(null))
	for _, deviations := range null {
		floats.Add(means, deviations)
	}
	floats.Scale(1/float64(len(null)+1), means)
	excess := func(deviation float64, taxon int) float64 {
		return deviation / max(means[taxon], math.SmallestNonzeroFloat32)
	}
	for k, deviations := range null {
		totals[k] = floats.Sum(deviations)
		for taxon, deviation := range deviations {
			extremes[k] = max(extremes[k], excess(deviation, taxon))
		}
	}
	t := PartitionTests{Name: part.Name, Composition: simulated(floats.Sum(observed), totals)}
	overall := make([]float64, part.Alphabet.States)
	for _, row := range table {
		floats.Add(overall, row)
	}
	for taxon, row := range table {
		if floats.Sum(row) == 0 {
			continue
		}
		floats.Scale(1/floats.Sum(row), row)
		differences := floats.AddScaledTo(make([]float64, len(row)), row, -1/floats.Sum(overall), overall)
		rich, poor, symbols := floats.MaxIdx(differences), floats.MinIdx(differences), part.Alphabet.Symbols
		expected := max(means[taxon]+(means[taxon]-observed[taxon])/float64(len(null)), 0)
		t.Taxa = append(t.Taxa, Deviation{
			taxa[taxon], Simulated{observed[taxon], expected, simulated(excess(observed[taxon], taxon), extremes).P},
			row, symbols[rich : rich+1], symbols[poor : poor+1],
		})
	}
	return t
}
