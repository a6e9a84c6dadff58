package likelihood

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
	"phylo/internal/kernel"
	"phylo/internal/topology"
)

func TestEverySectorHasTheLikelihoodOfTheWholeTree(t *testing.T) {
	for _, model := range []string{gtr + "+I{0.3}+G4{0.5}", gtr + "+G4{0.5}+ASC", "LG+G4{1}"} {
		simulated := map[bool]string{true: "LG+G4{1}", false: gtr + "+I{0.3}+G4{0.5}"}[model[0] == 'L']
		d := fixture.Simulate(t, fixture.Recipe{Model: simulated, Taxa: 150, Sites: 90, MeanLength: 0.05, Seed: 3, Edit: fixture.Untidy})
		for _, o := range []Options{exact(), {ISA: kernel.Supported()[0], Precision: kernel.Single, Threads: 2}} {
			whole, parts := d.Topology(t), []*Partition{partitionOf(t, d, model)}
			engine := New(whole, parts, o)
			want := engine.Evaluate()
			sectors := whole.Sectors(20, nil)
			require.Greater(t, len(sectors), 7)
			boundaries := engine.Boundaries(sectors)
			for _, s := range sectors {
				require.LessOrEqual(t, s.Tree.Taxa(), 20)
				require.InDelta(t, want, New(s.Tree, boundaries.Partitions(s), o).Evaluate(), 0.01, model)
			}

			// What a sector gains by moves and new lengths, the whole tree gains.
			s, rng := sectors[3], rand.New(rand.NewPCG(1, 1))
			fixture.RandomMove(s.Tree, rng)
			held := make([]bool, s.Tree.Edges())
			for e, leaf := range s.Leaves {
				if held[e] = !whole.IsTip(leaf); held[e] {
					s.Tree.SetLength(topology.Edge(e), 0, whole.Length(leaf.Edge(), 0))
				}
			}
			own := New(s.Tree, boundaries.Partitions(s), o)
			own.Narrow(1e-6)
			fitted := own.SmoothExcept(held, 0.1, 3)
			stitched, again := whole.Stitch(sectors)
			require.Len(t, again, len(sectors)-1)
			require.InDelta(t, fitted, New(stitched, parts, o).Evaluate(), 0.02, model)
		}
	}
}

func TestFitUnstoredFollowsSitesToOtherCategories(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: gtr + "+G4{0.7}", Taxa: 300, Sites: 400, MeanLength: 0.4, Seed: 4})
	want := New(d.Topology(t), []*Partition{partitionOf(t, d, "GTR+G4")}, exact()).Fit(t.Context(), 0.01, 1e-6)
	short := d.Topology(t)
	for e := range topology.Edge(short.Edges()) { // as parsimony makes them
		short.SetLength(e, 0, short.Length(e, 0)/2)
	}
	engine := New(short, []*Partition{partitionOf(t, d, "GTR+G4")}, exact())
	engine.FitUnstored(t.Context(), 0.5)
	assert.InDelta(t, want, engine.Evaluate(), 2)
}
