// Package treetest makes trees for tests, and describes them by brute force.
package treetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"phylo/internal/tree"
)

// Parse returns the one tree in the text.
func Parse(t testing.TB, newick string) *tree.Tree {
	t.Helper()
	trees, err := tree.Parse("test.nwk", []byte(newick))
	require.NoError(t, err)
	require.Len(t, trees, 1)
	return trees[0]
}

// Name returns the name of taxon i in the trees made here.
func Name(i int) string { return fmt.Sprint("t", i) }

// Random returns a rooted binary tree of the given number of taxa, with lengths.
func Random(rng *rand.Rand, taxa int) *tree.Tree {
	t, tips := tree.New(), []tree.Node{0}
	for len(tips) < taxa {
		i := rng.IntN(len(tips))
		tips = append(tips, t.Add(tips[i], "", rng.Float64()))
		tips[i] = t.Add(tips[i], "", rng.Float64())
	}
	for i, taxon := range rng.Perm(taxa) {
		t.SetName(tips[i], Name(taxon))
	}
	return t
}

// Bushy returns a random tree with a random share of its branches contracted.
func Bushy(rng *rand.Rand, taxa int) *tree.Tree {
	share := max(0, 1.3*rng.Float64()-0.4)
	return Random(rng, taxa).Collapse(func(tree.Node) bool { return rng.Float64() < share })
}

// Swapped returns a copy of t in which some random pairs of tips have changed places.
func Swapped(rng *rand.Rand, t *tree.Tree, swaps int) *tree.Tree {
	out, tips := t.Clone(), t.Tips()
	for range swaps {
		a, b := tips[rng.IntN(len(tips))], tips[rng.IntN(len(tips))]
		name := out.Name(a)
		out.SetName(a, out.Name(b))
		out.SetName(b, name)
	}
	return out
}

// Ladder returns the deepest rooted tree of the given number of taxa, with unit lengths.
func Ladder(taxa int) *tree.Tree {
	t, n := tree.New(), tree.Node(0)
	for i := range taxa - 1 {
		t.Add(n, Name(i), 1)
		n = t.Add(n, "", 1)
	}
	t.SetName(n, Name(taxa-1))
	return t
}

// Split is a bipartition, with a '0' or a '1' for each taxon in order of name.
// The first taxon is always on side '0'.
type Split string

// Smaller returns the number of taxa on the smaller side.
func (s Split) Smaller() int {
	return min(strings.Count(string(s), "0"), strings.Count(string(s), "1"))
}

// Splits returns, by node, the split made by the branch above it.
func Splits(t *tree.Tree) []Split {
	tips := t.Tips()
	slices.SortFunc(tips, func(a, b tree.Node) int { return strings.Compare(t.Name(a), t.Name(b)) })
	splits := make([]Split, t.Len())
	for n := range tree.Node(t.Len()) {
		side := make([]byte, len(tips))
		for i, tip := range tips {
			if side[i] = '0'; isBelow(t, tip, n) != isBelow(t, tips[0], n) {
				side[i] = '1'
			}
		}
		splits[n] = Split(side)
	}
	return splits
}

// Lengths returns the summed length of the branches that make each split.
func Lengths(t *tree.Tree) map[Split]float64 {
	lengths := map[Split]float64{}
	for n, s := range Splits(t) {
		if s.Smaller() > 0 {
			lengths[s] += t.Length(tree.Node(n))
		}
	}
	return lengths
}

// Distance returns the length of the path between two nodes.
func Distance(t *tree.Tree, a, b tree.Node) (sum float64) {
	for a != b {
		a, b = min(a, b), max(a, b)
		sum += t.Length(b)
		b = t.Parent(b)
	}
	return sum
}

func isBelow(t *tree.Tree, n, ancestor tree.Node) bool {
	for n > ancestor {
		n = t.Parent(n)
	}
	return n == ancestor
}
