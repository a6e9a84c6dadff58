package split_test

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/evolbioinfo/gotree/io/newick"
	gotree "github.com/evolbioinfo/gotree/tree"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/split"
	"phylo/internal/tree"
	"phylo/internal/tree/treetest"
)

func TestKeysIdentifySplits(t *testing.T) {
	const taxa = 14
	whole, seen := split.WholeKey(taxa), map[split.Key]int{}
	for set := range 1 << taxa {
		var key split.Key
		for i := range taxa {
			if set>>i&1 == 1 {
				key = key.Xor(split.TaxonKey(i))
			}
		}
		if other, ok := seen[key.Canonical(whole)]; ok {
			require.Equal(t, 1<<taxa-1, set^other)
		}
		seen[key.Canonical(whole)] = set
	}
	assert.Len(t, seen, 1<<(taxa-1))

	a, b := split.TaxonKey(0), split.TaxonKey(1)
	assert.NotEqual(t, a.Xor(b).Scramble(), a.Scramble().Xor(b.Scramble()))
}

// randomPair returns unrelated trees or similar ones, binary or not.
func randomPair(rng *rand.Rand, taxa int) (a, b *tree.Tree) {
	a = treetest.Bushy(rng, taxa)
	if rng.IntN(2) == 0 {
		return a, treetest.Bushy(rng, taxa)
	}
	share := max(0, rng.Float64()-0.5)
	return a, treetest.Swapped(rng, a, 1).Collapse(func(tree.Node) bool { return rng.Float64() < share }).RootAtMidpoint()
}

func TestDistancesAgainstBruteForce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		a, b := randomPair(rng, 1+rng.IntN(16))
		ours, theirs := treetest.Lengths(a), treetest.Lengths(b)
		only := func(x, y map[treetest.Split]float64) (count int, rate, squares float64) {
			inner := 0
			for s, length := range x {
				if other, shared := y[s]; shared {
					squares += (length - other) * (length - other) / 2
				} else {
					count++
					squares += length * length
				}
				if s.Smaller() > 1 {
					inner++
				}
			}
			return count, float64(count) / float64(max(1, inner)), squares
		}
		missing, missingRate, x := only(ours, theirs)
		wrong, falseRate, y := only(theirs, ours)

		got, err := split.Compare(a, b)
		require.NoError(t, err)
		require.InDelta(t, math.Sqrt(x+y), got.BranchScore, 1e-12)
		require.Equal(t, split.Distances{
			Missing: missing, False: wrong, RF: missing + wrong,
			MissingRate: missingRate, FalseRate: falseRate, BranchScore: got.BranchScore,
		}, got)
	}
}

func toGotree(t *testing.T, ours *tree.Tree) *gotree.Tree {
	t.Helper()
	theirs, err := newick.NewParser(strings.NewReader(ours.Unrooted().Newick())).Parse()
	require.NoError(t, err)
	require.NoError(t, theirs.ReinitIndexes())
	return theirs
}

func feed(t *testing.T, trees ...*tree.Tree) <-chan gotree.Trees {
	t.Helper()
	all := make(chan gotree.Trees, len(trees))
	for i, ours := range trees {
		all <- gotree.Trees{Tree: toGotree(t, ours), Id: i}
	}
	close(all)
	return all
}

func TestRobinsonFouldsAgainstGotree(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 40 {
		a, b := randomPair(rng, 4+rng.IntN(300))
		results, err := gotree.Compare(toGotree(t, a), feed(t, b), false, false, 1)
		require.NoError(t, err)
		want := <-results
		require.NoError(t, want.Err)
		got, err := split.Compare(a, b)
		require.NoError(t, err)
		require.Equal(t, [2]int{want.Tree1, want.Tree2}, [2]int{got.Missing, got.False})
	}
}

func TestCompareEdgeCases(t *testing.T) {
	reference := treetest.Parse(t, "((Alpha:1,B:1):1,(C:1,D:1):1);")
	got, err := split.Compare(reference, treetest.Parse(t, "((Alpha,B,((C,D))));"))
	require.NoError(t, err)
	assert.Zero(t, got.RF)
	assert.True(t, math.IsNaN(got.BranchScore))

	_, err = split.Compare(reference, treetest.Parse(t, "(Alpa,B,C,D);"))
	assert.ErrorContains(t, err, `tip "Alpa" is not in the reference tree; did you mean "Alpha"?`)
}

// arrangements gives, for each set of four taxa, which of the last three is
// paired with the first, or 0 if none is.
func arrangements(t *tree.Tree) []int {
	splits := treetest.Splits(t)
	var all []int
	for a := range len(splits[0]) {
		for b := range a {
			for c := range b {
				for d := range c {
					partner := 0
					for _, s := range splits {
						for i, q := range [3][3]int{{b, c, d}, {c, b, d}, {d, b, c}} {
							if s[a] == s[q[0]] && s[a] != s[q[1]] && s[a] != s[q[2]] {
								partner = i + 1
							}
						}
					}
					all = append(all, partner)
				}
			}
		}
	}
	return all
}

func quartets(t testing.TB, a, b *tree.Tree) uint64 {
	t.Helper()
	reference, err := split.NewReference(a)
	require.NoError(t, err)
	got, err := reference.Quartets(t.Context(), b)
	require.NoError(t, err)
	return got
}

func TestQuartetsAgainstBruteForce(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 2))
	for range 1000 {
		taxa := 1 + rng.IntN(18)
		a, b := randomPair(rng, taxa)
		want, theirs := uint64(0), arrangements(b)
		for i, partner := range arrangements(a) {
			if partner != theirs[i] {
				want++
			}
		}
		require.Equal(t, want, quartets(t, a, b), "%s\n%s", a.Newick(), b.Newick())
		require.InDelta(t, len(theirs), split.QuartetCount(taxa), 1e-9)
	}
}

func TestLargestLadder(t *testing.T) {
	const taxa = split.MaxQuartetTaxa
	ladder := treetest.Ladder(taxa)

	// Exchanging neighbours changes one split, and the quartets that hold both with a taxon from each end.
	swapped := ladder.Clone()
	tips := swapped.Tips()
	swapped.SetName(tips[30_000], treetest.Name(30_001))
	swapped.SetName(tips[30_001], treetest.Name(30_000))
	got, err := split.Compare(ladder, swapped)
	require.NoError(t, err)
	assert.Equal(t, 2, got.RF)
	assert.Equal(t, uint64(30_000*(taxa-30_002)), quartets(t, ladder, swapped))

	star := ladder.Collapse(func(n tree.Node) bool { return n != ladder.Parent(tips[taxa/2]) })
	const half = taxa / 2 * (taxa/2 - 1) / 2
	assert.Equal(t, uint64(half*half), quartets(t, star, star.Collapse(func(tree.Node) bool { return true })))
}

func TestQuartetsCanBeInterrupted(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 2))
	reference, err := split.NewReference(treetest.Random(rng, 50))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = reference.Quartets(ctx, treetest.Random(rng, 50))
	assert.ErrorIs(t, err, context.Canceled)
}

func BenchmarkQuartets(b *testing.B) {
	rng := rand.New(rand.NewPCG(5, 2))
	x, y := treetest.Random(rng, 2000), treetest.Random(rng, 2000)
	for name, y := range map[string]*tree.Tree{"binary": y, "polytomies": y.Collapse(func(n tree.Node) bool { return n%5 == 0 })} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				quartets(b, x, y)
			}
		})
	}
}
