package split

import (
	"slices"

	"phylo/internal/tree"
)

// sides describes, for each node of a tree, the set of taxa at or below it.
type sides struct {
	*tree.Tree
	taxon []int // -1 for an inner node
	key   []Key
	size  []int32
}

// newSides fails unless t holds exactly the given taxa.
func newSides(t *tree.Tree, taxa *tree.Taxa) (*sides, error) {
	taxon, err := taxa.Match(t, true)
	if err != nil {
		return nil, err
	}
	key := make([]Key, t.Len())
	for n := tree.Node(t.Len() - 1); n >= 0; n-- {
		if t.IsTip(n) {
			key[n] = TaxonKey(taxon[n])
		}
		if p := t.Parent(n); p != tree.None {
			key[p] = key[p].Xor(key[n])
		}
	}
	return &sides{t, taxon, key, t.TipCounts()}, nil
}

// taxaOf numbers a tree's taxa by name, so that no result depends on the order of its tips.
func taxaOf(t *tree.Tree, source string) *tree.Taxa {
	names := t.TipNames()
	slices.Sort(names)
	return tree.NewTaxa(names, source)
}

// split identifies the split made by the branch above n.
func (s *sides) split(n tree.Node) Key { return s.key[n].Canonical(s.key[0]) }

// smaller returns the number of taxa on the smaller side of the branch above n.
// Below two, the split is trivial: every tree has it.
func (s *sides) smaller(n tree.Node) int32 { return min(s.size[n], s.size[0]-s.size[n]) }

// hang returns each node's parent, and the number of taxa at or below it, when
// the tree hangs from top instead of its root.
func (s *sides) hang(top tree.Node) (parent []tree.Node, size []int32) {
	parent, size = make([]tree.Node, s.Len()), slices.Clone(s.size)
	for n := range parent {
		parent[n] = s.Parent(tree.Node(n))
	}
	parent[top], size[top] = tree.None, s.size[0]
	for n := top; n != s.Root(); n = s.Parent(n) {
		parent[s.Parent(n)], size[s.Parent(n)] = n, s.size[0]-s.size[n]
	}
	return parent, size
}
