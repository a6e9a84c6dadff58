package split_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/evolbioinfo/gotree/support"
	gotree "github.com/evolbioinfo/gotree/tree"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/split"
	"phylo/internal/tree"
	"phylo/internal/tree/treetest"
)

// replicates returns trees that resemble t, some rooted and some with polytomies.
func replicates(rng *rand.Rand, t *tree.Tree, count int) []*tree.Tree {
	trees := make([]*tree.Tree, count)
	for i := range trees {
		trees[i] = treetest.Swapped(rng, t, rng.IntN(4)).Collapse(func(tree.Node) bool { return rng.IntN(20) == 0 })
		if rng.IntN(2) == 0 {
			trees[i] = trees[i].RootAtMidpoint()
		}
	}
	return trees
}

func supports(t *testing.T, reference *tree.Tree, method split.Method, trees []*tree.Tree) []float64 {
	t.Helper()
	s := split.NewSupport(reference, method)
	for _, replicate := range trees {
		require.NoError(t, s.Add(replicate))
	}
	require.Equal(t, len(trees), s.Replicates())
	return s.Values()
}

func count(t *testing.T, trees []*tree.Tree) *split.Counter {
	t.Helper()
	var c split.Counter
	for _, each := range trees {
		require.NoError(t, c.Add(each))
	}
	return &c
}

func transferIndex(s treetest.Split, others []treetest.Split) int {
	best := len(s)
	for _, other := range others {
		moves := 0
		for i := range len(s) {
			if s[i] != other[i] {
				moves++
			}
		}
		best = min(best, moves, len(s)-moves)
	}
	return best
}

func TestSupportsAgainstBruteForce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 3))
	for range 400 {
		taxa := 1 + rng.IntN(30)
		reference := treetest.Bushy(rng, taxa)
		trees := append(replicates(rng, reference, 3), treetest.Bushy(rng, taxa), treetest.Swapped(rng, treetest.Ladder(taxa), taxa))
		exact, transfer := supports(t, reference, split.Felsenstein, trees), supports(t, reference, split.Transfer, trees)
		frequencies, err := count(t, trees).Frequencies(reference)
		require.NoError(t, err)
		var theirs [][]treetest.Split
		for _, replicate := range trees {
			theirs = append(theirs, treetest.Splits(replicate))
		}
		for n, s := range treetest.Splits(reference) {
			if s.Smaller() < 2 {
				require.True(t, math.IsNaN(exact[n]) && math.IsNaN(transfer[n]) && math.IsNaN(frequencies[n]))
				continue
			}
			present, moves := 0.0, 0.0
			for _, others := range theirs {
				moves += float64(transferIndex(s, others))
				if slices.Contains(others, s) {
					present++
				}
			}
			require.InDelta(t, present/5, exact[n], 1e-12)
			require.InDelta(t, present/5, frequencies[n], 1e-12)
			require.InDelta(t, 1-moves/5/float64(s.Smaller()-1), transfer[n], 1e-12)
		}
	}
}

// gotreeSupports lists the supports of the inner branches in pre-order.
func gotreeSupports(t *gotree.Tree) (values []float64) {
	for _, edge := range t.Edges() {
		if !edge.Right().Tip() {
			values = append(values, edge.Support())
		}
	}
	return values
}

func TestSupportsAgainstGotree(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 3))
	reference := treetest.Random(rng, 120).Unrooted()
	trees := replicates(rng, reference, 20)
	ours := func(method split.Method) []float64 {
		return slices.DeleteFunc(supports(t, reference, method, trees), math.IsNaN)
	}

	theirs := toGotree(t, reference)
	require.NoError(t, support.FBP(theirs, feed(t, trees...), 1, nil))
	assert.InDeltaSlice(t, gotreeSupports(theirs), ours(split.Felsenstein), 1e-12)

	theirs = toGotree(t, reference)
	_, err := support.TBE(theirs, feed(t, trees...), 1, false, false, false, 0.3, nil, nil)
	require.NoError(t, err)
	assert.InDeltaSlice(t, gotreeSupports(theirs), ours(split.Transfer), 1e-12)
}

func compatible(a, b treetest.Split) bool {
	corners := map[[2]byte]bool{}
	for i := range len(a) {
		corners[[2]byte{a[i], b[i]}] = true
	}
	return len(corners) < 4
}

func TestConsensusAgainstBruteForce(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 300 {
		trees := replicates(rng, treetest.Random(rng, 2+rng.IntN(14)), 1+rng.IntN(8))
		counts, lengths := map[treetest.Split]float64{}, map[treetest.Split]float64{}
		for _, each := range trees {
			for s, length := range treetest.Lengths(each) {
				counts[s]++
				lengths[s] += length
			}
		}
		for _, threshold := range []float64{split.Strict, 0.75, split.Majority, 0.25, split.Greedy} {
			consensus := count(t, trees).Consensus(threshold)
			splits, got := treetest.Splits(consensus), treetest.Lengths(consensus)
			for s := range got {
				require.Contains(t, counts, s)
			}
			for s, times := range counts {
				share := times / float64(len(trees))
				// A frequent enough split is left out only for one at least as frequent.
				beaten := slices.ContainsFunc(splits, func(kept treetest.Split) bool { return counts[kept] >= times && !compatible(kept, s) })
				length, present := got[s]
				require.Equal(t, (share == 1 || share > threshold) && !beaten, present)
				if present {
					require.InDelta(t, lengths[s]/times, length, 1e-12)
				}
				if present && s.Smaller() > 1 {
					require.Equal(t, split.Percent(share), consensus.Name(tree.Node(slices.Index(splits, s))))
				}
			}
			backwards := slices.Clone(trees)
			slices.Reverse(backwards)
			require.Equal(t, splits, treetest.Splits(count(t, backwards).Consensus(threshold)))
		}
	}
}

func TestMajorityConsensusAgainstGotree(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 3))
	trees := replicates(rng, treetest.Random(rng, 80), 21)
	theirs, err := gotree.Consensus(feed(t, trees...), 0.5)
	require.NoError(t, err)
	got, err := split.Compare(treetest.Parse(t, theirs.Newick()), count(t, trees).Consensus(split.Majority))
	require.NoError(t, err)
	assert.Zero(t, got.RF)
	assert.InDelta(t, 0, got.BranchScore, 1e-8)
}

func TestRootedTreesCountTheirRootSplitOnce(t *testing.T) {
	trees, err := tree.Parse("f", []byte("((A,B),(C,D));((A,C),(B,D));(A,(C,(B,D)));"))
	require.NoError(t, err)
	assert.Equal(t, "(A,C,(B,D)66.7);", count(t, trees).Consensus(split.Majority).Newick())
	assert.Equal(t, "A;", count(t, []*tree.Tree{treetest.Parse(t, "A;")}).Consensus(split.Majority).Newick())
}

func TestConsensusOfLongLadders(t *testing.T) {
	ladder := treetest.Ladder(100_000)
	got, err := split.Compare(ladder, count(t, []*tree.Tree{ladder, ladder.RootAtMidpoint()}).Consensus(split.Strict))
	require.NoError(t, err)
	assert.Equal(t, split.Distances{}, got)
}

func TestConverged(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 3))
	// With one branch, present in a share p of n replicates, the criterion is that the
	// halves' frequencies differ by at most 0.06 in 99% of draws. Their difference has
	// standard deviation 2·sqrt(p(1-p)/n): 0.08 for 100 replicates, 0.0126 for 4,000.
	one, other := treetest.Parse(t, "(A,B,(C,D));"), treetest.Parse(t, "(A,C,(B,D));")
	mixture := []*tree.Tree{one, one, one, one, other}
	assert.False(t, split.Converged(slices.Repeat(mixture, 20), rng))
	assert.True(t, split.Converged(slices.Repeat(mixture, 800), rng))

	assert.True(t, split.Converged([]*tree.Tree{one, one, one}, rng))
	assert.False(t, split.Converged([]*tree.Tree{one}, rng))
	assert.False(t, split.Converged([]*tree.Tree{one, treetest.Parse(t, "(A,B,(C,E));")}, rng))
}
