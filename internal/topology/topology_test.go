package topology_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
	"phylo/internal/split"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

func randomTree(taxa int, rng *rand.Rand) *topology.Tree {
	t := topology.New(taxa, 1, [3]int{0, 1, 2})
	for taxon := 3; taxon < taxa; taxon++ {
		arcs := t.PreOrder(nil, t.Top())
		t.Insert(taxon, arcs[rng.IntN(len(arcs))].Edge())
	}
	for e := range topology.Edge(t.Edges()) {
		t.SetLength(e, 0, 0.01+rng.Float64())
	}
	return t
}

func names(taxa int) (flat []string, rows [][]string) {
	for taxon := range taxa {
		flat = append(flat, fmt.Sprintf("t%02d", taxon))
		rows = append(rows, flat[taxon:taxon+1])
	}
	return flat, rows
}

func named(t *topology.Tree) *tree.Tree {
	_, rows := names(t.Taxa())
	return t.Named(rows, func(e topology.Edge) float64 { return t.Length(e, 0) }, nil)
}

// describer caches a description of each subtree, as the engines cache theirs.
type describer struct {
	tree  *topology.Tree
	fresh *topology.Fresh
	texts []string
}

func describe(t *topology.Tree) *describer {
	return &describer{t, t.Watch(true), make([]string, t.Edges())}
}

func (d *describer) text(a topology.Arc) string {
	if d.tree.IsTip(a) {
		return fmt.Sprint(a.Edge(), ":", d.tree.Length(a.Edge(), 0))
	}
	d.fresh.Update(a, func(a topology.Arc) {
		left, right := d.tree.Children(a)
		one, other := d.text(left), d.text(right)
		d.texts[a.Edge()] = fmt.Sprint("(", min(one, other), ",", max(one, other), "):", d.tree.Length(a.Edge(), 0))
	})
	return d.texts[a.Edge()]
}

func (d *describer) requireCurrent(t *testing.T, rng *rand.Rand) {
	t.Helper()
	a := topology.Arc(rng.IntN(2 * d.tree.Edges()))
	require.Equal(t, describe(topology.Restored(d.tree.State())).text(a), d.text(a))
}

func randomEdits(t *topology.Tree, rng *rand.Rand) {
	for range 1 + rng.IntN(3) {
		switch edges := t.InnerEdges(); rng.IntN(3) {
		case 0:
			fixture.RandomMove(t, rng)
		case 1:
			t.Interchange(edges[rng.IntN(len(edges))], rng.IntN(2))
		default:
			t.SetLength(topology.Edge(rng.IntN(t.Edges())), 0, rng.Float64())
		}
	}
}

func TestUndoRestoresTheTreeAndSpoilsTheRightCaches(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	tr := randomTree(14, rng)
	d := describe(tr)
	for range 300 {
		before := tr.State()
		tr.Begin()
		randomEdits(tr, rng)
		d.requireCurrent(t, rng)
		if rng.IntN(2) == 0 {
			tr.Keep()
			continue
		}
		tr.Undo()
		require.Equal(t, before, tr.State())
		d.requireCurrent(t, rng)
	}
}

func TestPatchesComposeIntoATreeOrAreRefused(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 1))
	tr := randomTree(25, rng)
	d, both := describe(tr), 0
	for range 1000 {
		var patches [2]topology.Patch
		var edited topology.State
		for i := range patches {
			tr.Begin()
			randomEdits(tr, rng)
			text, err := json.Marshal(tr.Patch())
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(text, &patches[i]))
			edited = tr.State()
			tr.Undo()
		}
		d.requireCurrent(t, rng)
		tr.Begin()
		require.True(t, tr.Apply(patches[1]))
		require.Equal(t, edited, tr.State())
		d.requireCurrent(t, rng)
		if tr.Apply(patches[0]) {
			both++
		} else {
			require.Equal(t, edited, tr.State())
		}
		tr.Keep()
		d.requireCurrent(t, rng)
		flat, _ := names(tr.Taxa())
		require.ElementsMatch(t, flat, named(tr).TipNames())
	}
	assert.Greater(t, both, 300)
	assert.Less(t, both, 1000)
}

func TestInterchangesGiveTheTwoOtherArrangements(t *testing.T) {
	tr := randomTree(12, rand.New(rand.NewPCG(3, 1)))
	reference := named(tr)
	for _, e := range tr.InnerEdges() {
		seen := map[split.Key]bool{tr.Fingerprint(): true}
		for way := range 2 {
			tr.Begin()
			tr.Interchange(e, way)
			d, err := split.Compare(reference, named(tr))
			require.NoError(t, err)
			assert.Equal(t, 2, d.RF)
			seen[tr.Fingerprint()] = true
			tr.Undo()
		}
		assert.Len(t, seen, 3)
	}
}

func TestConversionKeepsSplitsAndLengths(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 1))
	for taxa := 3; taxa < 30; taxa++ {
		original := randomTree(taxa, rng)
		rooted := named(original).RootAtMidpoint()
		flat, _ := names(taxa)
		taxonOf, err := rooted.MatchTaxa(flat, true)
		require.NoError(t, err)
		again := topology.From(rooted, taxonOf, taxa, 1)
		assert.Equal(t, original.Fingerprint(), again.Fingerprint())
		d, err := split.Compare(named(original), named(again))
		require.NoError(t, err)
		assert.InDelta(t, 0, d.BranchScore, 1e-12)
	}
}
