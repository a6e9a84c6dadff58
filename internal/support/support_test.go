package support_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
	"phylo/internal/kernel"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/split"
	"phylo/internal/stats"
	"phylo/internal/support"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

const model = "HKY{3}+F{0.3,0.2,0.2,0.3}"

func searched(t *testing.T, taxa int, seed uint64) (*problem.Problem, *topology.Tree, search.Options) {
	d := fixture.Simulate(t, fixture.Recipe{Model: model, Taxa: taxa, Sites: 250, MeanLength: 0.06, Seed: seed})
	p, err := problem.New(d.Dataset, problem.Options{Model: model}, run.Silent{})
	require.NoError(t, err)
	o := search.Options{Engine: likelihood.Options{ISA: kernel.Supported()[0], Threads: 1}, Reporter: run.Silent{}, Seed: seed}
	found, err := search.Run(t.Context(), p.Partitions, o)
	require.NoError(t, err)
	return p, found.Restore(p.Partitions), o
}

func shares(t *testing.T, best *tree.Tree, b support.Bootstrap) (inner []float64) {
	counts := split.NewSupport(best, split.Felsenstein)
	for i := range b.Replicates {
		require.NoError(t, counts.Add(b.Tree(i)))
	}
	for node, share := range counts.Values() {
		if n := tree.Node(node); !best.IsTip(n) && n != best.Root() {
			inner = append(inner, share)
		}
	}
	return inner
}

// Felsenstein's bootstrap shares no logic with the fast one but the search.
func TestFastBootstrapApproximatesTheStandardOne(t *testing.T) {
	var fast, standard []float64
	for seed := range uint64(3) {
		p, best, o := searched(t, 10, seed)
		quick, _, err := support.Fast(t.Context(), best, p, 1000, o)
		require.NoError(t, err)
		assert.True(t, quick.Converged)
		slow, err := support.Standard(t.Context(), p, 100, false, 1, o)
		require.NoError(t, err)
		fast, standard = append(fast, shares(t, p.Named(best, nil), quick)...), append(standard, shares(t, p.Named(best, nil), slow)...)
	}
	assert.InDeltaSlice(t, standard, fast, 0.2)
	assert.Greater(t, stats.Pearson(standard, fast), 0.95)
}

// With four taxa, the three trees that a branch test compares can be fitted whole.
func TestLocalTestsMatchWholeFits(t *testing.T) {
	for seed := range uint64(8) {
		p, best, o := searched(t, 4, seed)
		tests, err := support.LocalTests(t.Context(), best, p.Partitions, 1000, o)
		require.NoError(t, err)
		inner := best.InnerEdges()[0]
		fitted := func(edit func(*topology.Tree), held []bool) float64 {
			other := topology.Restored(best.State())
			edit(other)
			return likelihood.New(other, p.Partitions, o.Engine).SmoothExcept(held, 1e-4, 100)
		}
		own := fitted(func(*topology.Tree) {}, nil)
		second := fitted(func(t *topology.Tree) { t.Interchange(inner, 0) }, nil)
		third := fitted(func(t *topology.Tree) { t.Interchange(inner, 1) }, nil)
		star := fitted(func(t *topology.Tree) { t.SetLength(inner, 0, 0) }, []bool{4: true})
		assert.InDelta(t, stats.ABayes(own, second, third), tests[inner].ABayes, 0.02, seed)
		assert.InDelta(t, stats.NullBranchP(own, star), tests[inner].NullP, 0.05, seed)
		if advantage := own - max(second, third); advantage > 10 {
			assert.Greater(t, tests[inner].SHaLRT, 0.95, seed)
		} else if advantage < 0.05 {
			assert.Less(t, tests[inner].SHaLRT, 0.05, seed)
		}
	}
}
