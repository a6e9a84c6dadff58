package dtm

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
	"phylo/internal/run"
	"phylo/internal/split"
	"phylo/internal/topology"
	"phylo/internal/tree"
	"phylo/internal/tree/treetest"
)

var methods = []Method{GTM, TreeMerge, NJMerge, INC}

func mergeNamed(t *testing.T, m Method, guide *tree.Tree, distances Distances, trees []NamedSubset) (*tree.Tree, Method) {
	t.Helper()
	merged, used, err := Merger{m, 2, 1 << 30, run.Silent{}}.MergeNamed(t.Context(), guide, distances, trees)
	require.NoError(t, err)
	return merged, used
}

func upTo(n int) (numbers []int) {
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}

// only returns t with just the named tips.
func only(t *tree.Tree, names []string) *tree.Tree {
	return t.Without(slices.DeleteFunc(t.TipNames(), func(name string) bool { return slices.Contains(names, name) }))
}

// lacks counts the splits of reference that t does not have, by brute force.
func lacks(t, reference *tree.Tree) (count int) {
	has := treetest.Lengths(t)
	for s := range treetest.Lengths(reference) {
		if _, found := has[s]; !found && s.Smaller() > 1 {
			count++
		}
	}
	return count
}

func displays(t *tree.Tree, trees []NamedSubset) bool {
	return !slices.ContainsFunc(trees, func(s NamedSubset) bool { return lacks(only(t, s.TipNames()), s.Tree) > 0 })
}

// scatter deals the taxa into subsets at random, and gives each its part of a tree from source.
func scatter(rng *rand.Rand, taxa, most int, source func() *tree.Tree) (trees []NamedSubset) {
	groups := make([][]string, 1+rng.IntN(most))
	for taxon := range taxa {
		i := rng.IntN(len(groups))
		groups[i] = append(groups[i], treetest.Name(taxon))
	}
	for i, names := range groups {
		if len(names) > 0 {
			trees = append(trees, NamedSubset{only(source(), names), fmt.Sprint("subset ", i)})
		}
	}
	return trees
}

func unrooted(t *tree.Tree) (*topology.Tree, []string) {
	names := slices.Sorted(slices.Values(t.TipNames()))
	taxonOf, _ := t.MatchTaxa(names, true)
	return topology.From(t, taxonOf, len(names), 1), names
}

// pieces decomposes the guide, and gives each subset its part of another tree.
func pieces(guide, source *tree.Tree, maxSize int) (trees []NamedSubset) {
	t, names := unrooted(guide)
	for i, s := range Decompose(t, maxSize, nil) {
		var own []string
		for _, taxon := range s.Taxa {
			own = append(own, names[taxon])
		}
		trees = append(trees, NamedSubset{only(source, own), fmt.Sprint("subset ", i)})
	}
	return trees
}

func TestEveryMergerKeepsEachTaxonAndDisplaysEverySubsetTree(t *testing.T) {
	rng, fallbacks := rand.New(rand.NewPCG(1, 1)), 0
	for trial := range 300 {
		taxa := 1 + rng.IntN(45)
		guide := treetest.Bushy(rng, taxa)
		if trial%10 == 0 {
			guide = treetest.Ladder(taxa)
		}
		trees := scatter(rng, taxa, 12, func() *tree.Tree { return treetest.Bushy(rng, taxa) })
		if trial%3 == 0 && taxa >= 3 {
			trees = pieces(guide, treetest.Swapped(rng, guide, 4), 1+rng.IntN(taxa))
		}
		for _, method := range methods {
			distances := Distances(trial % 2)
			merged, used := mergeNamed(t, method, guide, distances, trees)
			require.ElementsMatch(t, guide.TipNames(), merged.TipNames(), "%s, trial %d", method, trial)
			require.True(t, displays(merged, trees), "%s, trial %d", method, trial)
			if taxa >= 3 {
				require.Equal(t, 2*taxa-2, merged.Len(), "the result is binary")
			}
			if used != method {
				require.Equal(t, [2]Method{NJMerge, TreeMerge}, [2]Method{method, used})
				require.Greater(t, len(trees), 2)
				fallbacks++
			}
			slices.Reverse(trees)
			again, _ := mergeNamed(t, method, guide, distances, trees)
			require.Equal(t, merged.Newick(), again.Newick())
		}
	}
	assert.Positive(t, fallbacks, "some inputs make NJMerge fail")
}

func TestMergersGiveBackAGuideThatAgreesWithItsPieces(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 1))
	for trial := range 40 {
		guide := treetest.Random(rng, 20+rng.IntN(60))
		trees := pieces(guide, guide, 6+rng.IntN(20))
		for _, method := range methods {
			merged, _ := mergeNamed(t, method, guide, Distances(trial%2), trees)
			require.Zero(t, lacks(merged, guide), "%s, trial %d", method, trial)
		}
	}
}

func TestBlendingMergersInterleaveSubsetsAsTheGuideDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 1))
	for trial := range 40 {
		taxa := 10 + rng.IntN(40)
		guide := treetest.Random(rng, taxa)
		for method, most := range []int{TreeMerge: 2, NJMerge: 6, INC: 6} {
			if most > 0 {
				merged, _ := mergeNamed(t, Method(method), guide, Edges, scatter(rng, taxa, most, func() *tree.Tree { return guide }))
				require.Zero(t, lacks(merged, guide), "%s, trial %d", Method(method), trial)
			}
		}
	}
}

// allTrees lists every unrooted binary tree of that many taxa.
func allTrees(taxa int) (all []*tree.Tree) {
	var names [][]string
	for taxon := range taxa {
		names = append(names, []string{treetest.Name(taxon)})
	}
	var grow func(targets []topology.Edge)
	grow = func(targets []topology.Edge) {
		t := topology.New(taxa, 1, [3]int{0, 1, 2})
		for i, target := range targets {
			t.Insert(3+i, target)
		}
		if len(targets) == taxa-3 {
			all = append(all, t.Named(names, func(topology.Edge) float64 { return 1 }, nil))
			return
		}
		for _, a := range t.PreOrder(nil, t.Top()) {
			grow(append(slices.Clone(targets), a.Edge()))
		}
	}
	grow(nil)
	return all
}

// blends reports whether some branch of t has taxa of two subsets on both its sides.
func blends(t *tree.Tree, trees []NamedSubset) bool {
	return slices.ContainsFunc(treetest.Splits(t), func(s treetest.Split) bool {
		cut := 0
		for _, subset := range trees {
			sides := map[byte]bool{}
			for _, name := range subset.TipNames() {
				sides[s[name[1]-'0']] = true
			}
			cut += len(sides) - 1
		}
		return cut > 1
	})
}

func TestGTMMatchesBruteForce(t *testing.T) {
	const taxa = 7
	rng, all := rand.New(rand.NewPCG(4, 1)), allTrees(taxa)
	require.Len(t, all, 945)
	for trial := range 40 {
		guide := treetest.Bushy(rng, taxa)
		trees := scatter(rng, taxa, 4, func() *tree.Tree { return treetest.Random(rng, taxa) })
		least := math.MaxInt
		for _, candidate := range all {
			if missed := lacks(candidate, guide); missed < least && !blends(candidate, trees) && displays(candidate, trees) {
				least = missed
			}
		}
		merged, _ := mergeNamed(t, GTM, guide, Edges, trees)
		require.False(t, blends(merged, trees), "trial %d", trial)
		require.Equal(t, least, lacks(merged, guide), "trial %d", trial)
	}
}

func TestGTMMissesAsManySplitsAsTheReference(t *testing.T) {
	folder := fixture.Shared(t, "reference", "mergers")
	file, err := os.Open(filepath.Join(folder, "expected.tsv"))
	require.NoError(t, err)
	defer func() { _ = file.Close() }()
	table := csv.NewReader(file)
	table.Comma = '\t'
	rows, err := table.ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 4)
	read := func(path string) *tree.Tree {
		one, err := tree.ReadOne(path, nil)
		require.NoError(t, err)
		return one
	}
	for _, row := range rows[1:] {
		paths, err := filepath.Glob(filepath.Join(folder, row[0], "subsets", "*.nwk"))
		require.NoError(t, err)
		var trees []NamedSubset
		for _, path := range paths {
			trees = append(trees, NamedSubset{read(path), path})
		}
		guide := read(filepath.Join(folder, row[0], "guide.nwk"))
		merged, _ := mergeNamed(t, GTM, guide, Edges, trees)
		assert.True(t, displays(merged, trees))
		assert.Equal(t, row[3], strconv.Itoa(lacks(merged, guide)), row[0])
		d, err := split.Compare(guide, merged)
		require.NoError(t, err)
		assert.Equal(t, row[7], strconv.Itoa(d.RF), row[0])
	}
}

func TestDecomposeKeepsSubsetsBetweenAThirdOfTheLimitAndTheLimit(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 1))
	for _, source := range []*tree.Tree{treetest.Random(rng, 700), treetest.Ladder(500)} {
		guide, _ := unrooted(source)
		for _, maxSize := range []int{1, 2, 9, 100, 499} {
			var all []int
			for _, s := range Decompose(guide, maxSize, nil) {
				assert.LessOrEqual(t, len(s.Taxa), maxSize)
				assert.Greater(t, 3*len(s.Taxa), maxSize)
				all = append(all, s.Taxa...)
			}
			slices.Sort(all)
			assert.Equal(t, upTo(guide.Taxa()), all)
		}
	}
}

func TestSpanningOrderIsAsShortAsPrimsOnTheMatrix(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 1))
	for range 20 {
		guide, _ := unrooted(treetest.Random(rng, 3+rng.IntN(60)))
		index := topology.NewIndex(guide)
		placed := []int{0}
		for _, l := range spanningOrder(guide, index) {
			least := math.Inf(1)
			for taxon := range guide.Taxa() {
				for _, other := range placed {
					if !slices.Contains(placed, taxon) {
						least = min(least, index.Distance(taxon, other))
					}
				}
			}
			require.Contains(t, placed, l.from)
			require.InDelta(t, least, l.length, 1e-9)
			placed = append(placed, l.to)
		}
		require.ElementsMatch(t, upTo(guide.Taxa()), placed)
	}
}
