package topology

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"phylo/internal/tree/treetest"
)

func TestIndexAgreesWithPruningTheNamedTree(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		source := treetest.Bushy(rng, 4+rng.IntN(30))
		names, tips := source.TipNames(), source.Tips()
		taxonOf, err := source.MatchTaxa(names, true)
		require.NoError(t, err)
		index := NewIndex(From(source, taxonOf, len(names), 1))
		taxa := rng.Perm(len(names))[:2+rng.IntN(len(names)-1)]
		induced := index.Induced(taxa)
		again := NewIndex(induced)
		for i, a := range taxa {
			for j, b := range taxa {
				want := treetest.Distance(source, tips[a], tips[b])
				require.InDelta(t, want, index.Distance(a, b), 1e-9)
				require.InDelta(t, want, again.Distance(i, j), 1e-9)
			}
		}
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(again.Arcs))), max(2*len(taxa)-3, 3))
	}
}

func TestBalancePairsTheSmallestSubtreesOfAPolytomyOnly(t *testing.T) {
	convert := func(newick string) *Tree {
		source := treetest.Parse(t, newick)
		taxonOf, err := source.MatchTaxa([]string{"a", "b", "c", "d", "e", "f", "g"}, true)
		require.NoError(t, err)
		return From(source, taxonOf, 7, 1)
	}
	tree := convert("((a:1,(b:1,c:1):1):0,d:1,((e:1,f:1):1,g:1):1);")
	tree.Balance(1e-3)
	require.Equal(t, convert("((a,d),(b,c),((e,f),g));").Fingerprint(), tree.Fingerprint())
}
