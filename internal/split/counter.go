package split

import (
	"math"
	"slices"

	"phylo/internal/tree"
)

// Counter counts the splits of many trees on the same taxa. Memory grows with
// the number of distinct splits, not of trees. The zero Counter is empty and ready.
type Counter struct {
	taxa     *tree.Taxa
	trees    int
	clusters []cluster // the first are the taxa's own branches, by taxon
	idOf     map[Key]int32
	listing  []entry // of the last tree
}

// cluster is the side of a split that lacks taxon 0.
type cluster struct {
	key    Key
	size   int32
	count  int32
	length float64 // summed; NaN if any tree had none
	// inside lists, in pre-order, what lies below it in the first tree that had it.
	// The clusters of a tree share one array, where sets of taxa would be quadratic.
	inside []entry
}

type entry struct {
	id    int32
	below int32 // how many of the following entries are its descendants
}

// Add counts the splits of t. It is an input error if its taxa are not the first tree's.
func (c *Counter) Add(t *tree.Tree) error {
	if c.taxa == nil {
		c.taxa, c.idOf = taxaOf(t, "the first tree"), map[Key]int32{}
		c.clusters = slices.Repeat([]cluster{{size: 1}}, len(c.taxa.Names()))
	}
	s, err := newSides(t.Unrooted(), c.taxa)
	if err != nil {
		return err
	}
	c.trees++
	c.listing = slices.Grow(c.listing[:0], s.Len())
	known := len(c.clusters)
	c.list(s)
	for i, e := range c.listing {
		if int(e.id) >= known {
			c.clusters[e.id].inside = c.listing[i+1 : i+1+int(e.below)]
		}
	}
	if len(c.clusters) > known {
		c.listing = slices.Clone(c.listing)
	}
	return nil
}

// list counts every branch, walking away from taxon 0, and records the walk in c.listing.
func (c *Counter) list(s *sides) {
	first := tree.Node(slices.Index(s.taxon, 0))
	c.clusters[0].length += s.Length(first)
	if first == s.Root() {
		return
	}
	type step struct {
		node, from tree.Node
		above      int // the position of its parent in the listing
	}
	var stack []step
	pushNeighbours := func(n, from tree.Node, position int) {
		for child := range s.Children(n) {
			if child != from {
				stack = append(stack, step{child, n, position})
			}
		}
		if p := s.Parent(n); p != tree.None && p != from {
			stack = append(stack, step{p, n, position})
		}
	}
	above := make([]int, 0, s.Len())
	for pushNeighbours(s.Parent(first), first, -1); len(stack) > 0; {
		at := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		lower, size := at.node, s.size[at.node]
		if s.Parent(at.from) == at.node {
			lower, size = at.from, s.size[0]-s.size[at.from]
		}
		id := int32(s.taxon[at.node])
		if id < 0 {
			id = c.identify(s.split(lower), size)
		}
		c.clusters[id].count++
		c.clusters[id].length += s.Length(lower)
		pushNeighbours(at.node, at.from, len(c.listing))
		c.listing, above = append(c.listing, entry{id: id}), append(above, at.above)
	}
	for i, a := range slices.Backward(above) {
		if a >= 0 {
			c.listing[a].below += c.listing[i].below + 1
		}
	}
}

func (c *Counter) identify(key Key, size int32) int32 {
	id, ok := c.idOf[key]
	if !ok {
		id = int32(len(c.clusters))
		c.idOf[key] = id
		c.clusters = append(c.clusters, cluster{key: key, size: size})
	}
	return id
}

// Trees returns how many trees have been added.
func (c *Counter) Trees() int { return c.trees }

// Frequencies returns, by node of t, the share of the trees that have the split
// made by the branch above it, or NaN where that split is trivial. There must
// be at least one tree, and it is an input error if t has other taxa.
func (c *Counter) Frequencies(t *tree.Tree) ([]float64, error) {
	s, err := newSides(t, c.taxa)
	if err != nil {
		return nil, err
	}
	shares := make([]float64, t.Len())
	for n := range tree.Node(t.Len()) {
		if s.smaller(n) < 2 {
			shares[n] = math.NaN()
		} else if id, ok := c.idOf[s.split(n)]; ok {
			shares[n] = float64(c.clusters[id].count) / float64(c.trees)
		}
	}
	return shares, nil
}
