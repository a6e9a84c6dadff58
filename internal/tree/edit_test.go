package tree_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fault"
	"phylo/internal/tree"
	"phylo/internal/tree/treetest"
)

func TestOrders(t *testing.T) {
	got := treetest.Parse(t, "((A,B)x,C,(D)y)r;")
	got.Add(got.FirstChild(got.Root()), "E", math.NaN())
	names := func(nodes []tree.Node) (all string) {
		for _, n := range nodes {
			all += got.Name(n)
		}
		return all
	}
	assert.Equal(t, "rxABECyD", names(got.PreOrder()))
	assert.Equal(t, "ABExCDyr", names(got.PostOrder()))
	assert.Equal(t, "ABECD", names(got.Tips()))
	assert.Equal(t, "xCy", names(slices.Collect(got.Children(got.Root()))))
}

func TestNamesComeBackByteForByte(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"a", "0", "_", " ", "\t", "'", `"`, "(", ")", "[", "]", ":", ";", ",", "é", "\u00a0", "\ufeff", "\xe9", "#", "/", "=", "\x01"}
	for range 2000 {
		name := ""
		for range 1 + rng.IntN(4) {
			name += pieces[rng.IntN(len(pieces))]
		}
		written := tree.New()
		written.Add(written.Root(), "other", 1)
		inner := written.Add(written.Root(), name, 1)
		written.Add(inner, name, 1)
		read := treetest.Parse(t, written.Newick())
		require.Equal(t, []string{"other", name}, read.TipNames())
		require.Equal(t, name, read.Name(inner))
	}
}

func TestMatchTaxa(t *testing.T) {
	got := treetest.Parse(t, "(A_b,\n(c_d,'c d'),\nBelmus_ferrox);")
	taxon, err := got.MatchTaxa([]string{"Belmus_ferrox", "c d", "c_d", "A b", "extra"}, false)
	require.NoError(t, err)
	assert.Equal(t, []int{-1, 3, -1, 2, 1, 0}, taxon)

	for want, taxa := range map[string][]string{
		`test.nwk, line 3: tip "Belmus_ferrox" is not in the alignment; did you mean "Belmus_ferox"?`: {"A b", "c d", "c_d", "Belmus_ferox"},
		`line 1: the tree lacks taxon "extra"`:                                                        {"A b", "c d", "c_d", "Belmus_ferrox", "extra"},
		`line 2: tips "c_d" and "c d" are both taxon "c d"`:                                           {"A b", "c d", "Belmus_ferrox"},
	} {
		_, err := got.MatchTaxa(taxa, true)
		assert.ErrorContains(t, err, want)
		assert.True(t, fault.IsInput(err))
	}
	_, err = got.Unrooted().MatchTaxa([]string{"A b", "c d", "c_d"}, false)
	assert.ErrorContains(t, err, "test.nwk, line 3", "a derived tree remembers its source")
}

// labelled returns a random tree in which each inner label is its own split.
func labelled(rng *rand.Rand) *tree.Tree {
	t := treetest.Bushy(rng, 2+rng.IntN(14))
	for n, s := range treetest.Splits(t) {
		if s.Smaller() > 1 {
			t.SetName(tree.Node(n), string(s))
		}
	}
	return t
}

func requireSameBranches(t *testing.T, want, got *tree.Tree) {
	t.Helper()
	require.InDeltaMapValues(t, treetest.Lengths(want), treetest.Lengths(got), 1e-12)
	for n, s := range treetest.Splits(got) {
		if s.Smaller() > 1 {
			require.Equal(t, string(s), got.Name(tree.Node(n)))
		} else if !got.IsTip(tree.Node(n)) {
			require.Empty(t, got.Name(tree.Node(n)))
		}
	}
}

func TestRootingKeepsEveryBranchWithItsLabel(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 1))
	for range 500 {
		original := labelled(rng)
		requireSameBranches(t, original, original.Unrooted())
		requireSameBranches(t, original, original.Ladderised())

		names := original.TipNames()
		start := rng.IntN(len(names))
		outgroup := append(names, names...)[start:][:1+rng.IntN(len(names)-1)]
		rooted, isClade, err := original.RootOnOutgroup(outgroup)
		require.NoError(t, err)
		require.True(t, rooted.IsRooted())
		requireSameBranches(t, original, rooted)

		wanted := tree.New()
		clade := wanted.Add(0, "", 1)
		for _, name := range names {
			if slices.Contains(outgroup, name) {
				wanted.Add(clade, name, 1)
			} else {
				wanted.Add(0, name, 1)
			}
		}
		require.Equal(t, slices.Contains(treetest.Splits(original), treetest.Splits(wanted)[clade]), isClade)
		if isClade {
			require.ElementsMatch(t, outgroup, rooted.TipNames()[:rooted.TipCounts()[rooted.FirstChild(0)]])
		}
	}
}

func TestMidpointHalvesTheLongestPath(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 1))
	for range 500 {
		original := labelled(rng)
		rooted := original.RootAtMidpoint()
		requireSameBranches(t, original, rooted)
		diameter, depth := 0.0, 0.0
		for _, a := range rooted.Tips() {
			depth = max(depth, treetest.Distance(rooted, a, rooted.Root()))
			for _, b := range rooted.Tips() {
				diameter = max(diameter, treetest.Distance(rooted, a, b))
			}
		}
		require.InDelta(t, diameter/2, depth, 1e-12)
	}
}

func TestWithoutKeepsDistances(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 1))
	for range 500 {
		original := labelled(rng)
		names := original.TipNames()
		rng.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		kept := names[rng.IntN(len(names)):]
		pruned := original.Without(append([]string{"unknown"}, names[:len(names)-len(kept)]...))
		require.ElementsMatch(t, kept, pruned.TipNames())
		if len(kept) > 2 {
			require.True(t, original.IsRooted() || !pruned.IsRooted())
		}
		for n := range tree.Node(pruned.Len()) {
			require.NotEqual(t, 1, len(slices.Collect(pruned.Children(n))))
		}
		before, _ := original.Find(kept)
		after, _ := pruned.Find(kept)
		for i := range kept {
			for j := range i {
				require.InDelta(t, treetest.Distance(original, before[i], before[j]), treetest.Distance(pruned, after[i], after[j]), 1e-12)
			}
		}
	}
}

func TestAwkwardShapes(t *testing.T) {
	midpoint := func(newick string) string { return treetest.Parse(t, newick).RootAtMidpoint().Newick() }
	assert.Equal(t, "((C:0,D:0)80/81:0,(A:0,B:0)80/81:0);", midpoint("(A:0,B:0,(C:0,D:0)80/81:0);"))
	assert.Equal(t, "((C,D),(A,B));", midpoint("(A,B,(C,D));"))
	assert.Equal(t, "(B:2,A:2);", midpoint("(A:1,B:3);"))
	assert.Equal(t, "A;", midpoint("((A:1):1);"))
	assert.Equal(t, "(A:3,B:1,C:3);", treetest.Parse(t, "((((A:1):1,(B:1,C:3)x:1)):4);").Unrooted().Newick())
	assert.Equal(t, ";", treetest.Parse(t, "(A,B);").Without([]string{"A", "B"}).Newick())

	// One stray member does not drag the root into the ingroup.
	stray := treetest.Parse(t, "(a,b,(c,((o3,d),(e,(f,(o1,o2))))));")
	rooted, isClade, err := stray.RootOnOutgroup([]string{"o3", "o1", "o2"})
	require.NoError(t, err)
	assert.False(t, isClade)
	assert.Equal(t, "((o1,o2),(f,(e,((o3,d),(c,(a,b))))));", rooted.Newick())

	for want, names := range map[string][]string{`did you mean "o1"`: {"O1"}, "is empty": nil, "every taxon": stray.TipNames()} {
		_, _, err := stray.RootOnOutgroup(names)
		assert.ErrorContains(t, err, want)
	}
}

func TestCollapseWeak(t *testing.T) {
	none, nan := math.Inf(-1), math.NaN()
	for _, c := range []struct {
		newick string
		weak   tree.Weakness
		want   string
	}{
		{"((A,B)70,(C,D)69.9,(E,F),(G,H)name);", tree.Weakness{Support: []float64{70}, Length: none}, "((A,B)70,C,D,(E,F),(G,H)name);"},
		{"((A,B)79/99,(C,D)99/94,(E,F)80/95);", tree.Weakness{Support: []float64{80, 95}, Length: none}, "(A,B,C,D,(E,F)80/95);"},
		{"((A,B)79/99,(C,D)99/94,E);", tree.Weakness{Support: []float64{nan, 95}, Length: none}, "((A,B)79/99,C,D,E);"},
		{"((A,B)50,(C,D));", tree.Weakness{Support: []float64{70}, Length: none}, "(A,B,C,D);"},
		{"((A:0,B:1):0,(C:1,(D:1,E:1):0):1);", tree.Weakness{}, "((A:0,B:1):0,(C:1,D:1,E:1):1);"},
		{"((A,B)0.5,C,D);", tree.Weakness{Support: []float64{70}, Percent: true, Length: none}, "(A,B,C,D);"},
	} {
		got, err := treetest.Parse(t, c.newick).CollapseWeak(c.weak)
		require.NoError(t, err)
		assert.Equal(t, c.want, got.Newick())
	}
	for label, c := range map[string]struct {
		least float64
		want  string
	}{"80/90": {70, "one threshold for each"}, "1.00": {70, "give 0.7, or 70%"}, "90": {0.7, "give 70 in place of 0.7, or 0.7%"}} {
		_, err := treetest.Parse(t, "((A,B)"+label+",C,D);").CollapseWeak(tree.Weakness{Support: []float64{c.least}, Length: none})
		assert.ErrorContains(t, err, c.want)
	}
}

func TestLongLadder(t *testing.T) {
	const taxa = 100_000
	ladder := treetest.Parse(t, treetest.Ladder(taxa).Newick())
	require.Len(t, ladder.Tips(), taxa)
	rooted, isClade, err := ladder.RootOnOutgroup([]string{treetest.Name(taxa - 1)})
	require.NoError(t, err)
	assert.True(t, isClade)
	middle := rooted.RootAtMidpoint()
	assert.InDelta(t, taxa/2, middle.TipCounts()[middle.FirstChild(0)], 1)
	assert.Equal(t, "(t0:1,t99999:99999);", ladder.Without(ladder.TipNames()[1:taxa-1]).Newick())
}
