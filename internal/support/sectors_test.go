package support_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
	"phylo/internal/kernel"
	"phylo/internal/likelihood"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/support"
)

func TestBranchTestsAreTheSameSectorBySector(t *testing.T) {
	const model = "HKY{3}+F{0.3,0.2,0.2,0.3}+I{0.2}+G4{0.7}"
	d := fixture.Simulate(t, fixture.Recipe{Model: model, Taxa: 130, Sites: 200, MeanLength: 0.05, Seed: 2, Edit: fixture.Untidy})
	parts := []*likelihood.Partition{{Patterns: d.Parts[0], Model: d.Model(t, model), Rate: 1}}
	o := search.Options{Strategy: search.Draft, Reporter: run.Silent{}, Engine: likelihood.Options{ISA: kernel.Supported()[0], Threads: 1}}
	found, err := search.Run(t.Context(), parts, o)
	require.NoError(t, err)
	tree := found.Restore(parts)

	whole, err := support.LocalTests(t.Context(), tree, parts, 200, o)
	require.NoError(t, err)
	o.SectorTaxa, o.Engine.Threads, o.SpareMemory = 25, 2, 1<<30
	inSectors, err := support.LocalTests(t.Context(), tree, parts, 200, o)
	require.NoError(t, err)
	for _, e := range tree.InnerEdges() {
		if whole[e].ABayes > 0.4 { // nearer to a tie, the test's margin magnifies rounding
			assert.InDelta(t, whole[e].SHaLRT, inSectors[e].SHaLRT, 0.03, "edge %d", e)
		}
		assert.InDelta(t, whole[e].ABayes, inSectors[e].ABayes, 0.01, "edge %d", e)
		assert.InDelta(t, min(whole[e].NullP, 0.5), min(inSectors[e].NullP, 0.5), 0.03, "edge %d", e)
	}
}
