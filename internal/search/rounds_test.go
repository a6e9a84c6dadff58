package search_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
	"phylo/internal/likelihood"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/topology"
	"phylo/internal/tree/treetest"
)

func classicSearches() []search.Options {
	return []search.Options{
		{Strategy: search.SPR}, {Strategy: search.SPR, Stop: search.KH}, {Strategy: search.SPR, Stop: search.KHMult},
		{Strategy: search.NNI}, {Strategy: search.Holdout, Patience: 1}, {Strategy: search.Holdout, Patience: 5},
	}
}

func TestClassicSearchesMendADamagedTree(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: fixedModel, Taxa: 14, Sites: 2000, MeanLength: 0.1, Seed: 2})
	truth := likelihood.New(d.Topology(t), partitionsOf(t, d, fixedModel), quickest(1)).Smooth(0.001, 50)
	start, rng := d.Topology(t), run.Stream(1, "damage", 0)
	for range 6 {
		fixture.RandomMove(start, rng)
	}
	for _, o := range classicSearches() {
		o.Engine, o.Start = quickest(1), start
		parts := partitionsOf(t, d, fixedModel)
		found, err := search.Run(t.Context(), parts, o)
		require.NoError(t, err)
		assert.Greater(t, found.LogLikelihood, truth-3, "%v %v", o.Strategy, o.Stop)
		assert.InDelta(t, likelihood.New(topology.Restored(found.Tree), parts, o.Engine).Evaluate(), found.LogLikelihood, 0.05, "the value is that of all the sites")
	}
}

func TestClassicSearchesKeepAConstraint(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: fixedModel, Taxa: 10, Sites: 200, MeanLength: 0.1, Seed: 4})
	given := treetest.Parse(t, fmt.Sprintf("((%s,%s),(%s,%s),%s);", d.Taxa[0], d.Taxa[9], d.Taxa[1], d.Taxa[5], d.Taxa[3]))
	taxonOf, err := given.MatchTaxa(d.Taxa, false)
	require.NoError(t, err)
	constraint := topology.NewConstraint(given, taxonOf, 10)
	require.False(t, constraint.Allows(d.Topology(t)))
	for _, o := range classicSearches() {
		o.Engine, o.Constraint = quickest(1), constraint
		found, err := search.Run(t.Context(), partitionsOf(t, d, fixedModel), o)
		require.NoError(t, err)
		assert.True(t, constraint.Allows(topology.Restored(found.Tree)), "%v", o.Strategy)
	}
}

func TestSplitSitesPartsTheSites(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: fixedModel, Taxa: 8, Sites: 101, MeanLength: 0.1, Seed: 1})
	whole := partitionsOf(t, d, fixedModel)
	training, heldOut, err := search.SplitSites(whole, 0.2, run.Stream(1, "split", 0))
	require.NoError(t, err)
	assert.Len(t, heldOut[0].Patterns.Columns, 20)
	assert.ElementsMatch(t, d.Parts[0].Columns, slices.Concat(training[0].Patterns.Columns, heldOut[0].Patterns.Columns))
	value := func(parts []*likelihood.Partition) float64 {
		return likelihood.New(d.Topology(t), parts, quickest(1)).Evaluate()
	}
	assert.InDelta(t, value(whole), value(training)+value(heldOut), 0.001)
}
