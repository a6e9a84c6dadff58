package search_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/alphabet"
	"phylo/internal/fixture"
	"phylo/internal/likelihood"
	"phylo/internal/search"
	"phylo/internal/topology"
)

// fragment leaves half of the sequences a quarter of their sites.
func fragment(row []alphabet.Code, a *alphabet.Alphabet, rng *rand.Rand) {
	start, whole := rng.IntN(3*len(row)/4), rng.IntN(2) == 0
	for i := range row {
		if !whole && (i < start || i >= start+len(row)/4) {
			row[i] = a.Missing()
		}
	}
}

func TestDraftOfFragmentsIsAsLikelyAsTheTrueTree(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: fixedModel, Taxa: 160, Sites: 400, MeanLength: 0.05, Seed: 1, Edit: fragment})
	truth := likelihood.New(d.Topology(t), partitionsOf(t, d, fixedModel), quickest(1)).Smooth(0.01, 50)
	for _, sectorTaxa := range []int{0, search.MinSectorTaxa} {
		o, trees := search.Options{Strategy: search.Draft, Engine: quickest(1), SectorTaxa: sectorTaxa}, 0
		o.Observer = func(*topology.Tree, float64) { trees++ }
		parts := partitionsOf(t, d, fixedModel)
		found, err := search.Run(t.Context(), parts, o)
		require.NoError(t, err)
		assert.Greater(t, found.LogLikelihood, truth)
		assert.Greater(t, trees, 3)
		assert.InDelta(t, found.LogLikelihood, likelihood.New(found.Restore(parts), parts, quickest(1)).Smooth(0.01, 50), 0.5, "the lengths are fitted")
	}
}

func TestThreadsAndInterruptionsChangeNothingInSectors(t *testing.T) {
	assertUnmoved(t, 120, 150, search.Options{Strategy: search.Draft, SectorTaxa: search.MinSectorTaxa})
}

func TestSaturatedTreesGetTheirFullLength(t *testing.T) {
	for _, length := range []float64{0.3, 0.7} {
		d := fixture.Simulate(t, fixture.Recipe{Model: fixedModel, Taxa: 300, Sites: 200, MeanLength: length, Seed: 1})
		truth := likelihood.New(d.Topology(t), partitionsOf(t, d, fixedModel), quickest(1)).Evaluate()
		o := search.Options{Strategy: search.None, Start: d.Topology(t), Engine: quickest(1)}
		whole, err := search.Run(t.Context(), partitionsOf(t, d, "HKY+G4"), o)
		require.NoError(t, err)
		assert.Greater(t, whole.LogLikelihood, truth, "mean length %v", length)
		inSectors, err := search.NewSectors(partitionsOf(t, d, "HKY+G4"), o).Begin(t.Context())
		require.NoError(t, err)
		assert.Greater(t, inSectors.LogLikelihood, truth, "mean length %v", length)
	}
}
