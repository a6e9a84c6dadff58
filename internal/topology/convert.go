package topology

import (
	"math"

	"phylo/internal/tree"
)

// clade is a subtree being converted: one arc, or two that have yet to be
// joined under a branch of the given length.
type clade struct {
	first, second Arc
	length        float64
}

// From converts a named tree, in which taxonOf gives the taxon at each node or -1.
// Tips without a taxon are left out, and at least three must remain. Polytomies
// are resolved by branches of length 0, which is also what absent lengths become.
func From(source *tree.Tree, taxonOf []int, taxa, sets int) *Tree {
	t := allocate(taxa, sets)
	finish := func(c clade) Arc {
		arc := c.first
		if c.second != None {
			arc = t.join(c.first, c.second)
		}
		for set := range sets {
			t.SetLength(arc.Edge(), set, c.length)
		}
		return arc
	}
	clades := make([]clade, source.Len())
	for _, node := range source.PostOrder() {
		c := clade{first: None, second: None}
		if taxonOf[node] >= 0 {
			c.first = Edge(taxonOf[node]).Arc()
		}
		for child := range source.Children(node) {
			switch next := clades[child]; {
			case c.first == None:
				c = next
			case next.first != None:
				c = clade{first: finish(c), second: finish(next)}
			}
		}
		if length := source.Length(node); !math.IsNaN(length) {
			c.length += length
		}
		clades[node] = c
	}
	root := clades[source.Root()]
	t.joinRoot(root.first, root.second)
	return t
}

// Named converts t to a named tree that hangs from the neighbour of taxon 0, with
// children in the order of their first taxa. A taxon with several names becomes
// a polytomy of identical tips. If label is not nil it names the inner edges.
func (t *Tree) Named(names [][]string, length func(Edge) float64, label func(Edge) string) *tree.Tree {
	arcs := t.PreOrder(nil, t.Top())
	first := make([]Edge, t.Edges())
	for i := len(arcs) - 1; i > 0; i-- {
		a := arcs[i]
		if first[a.Edge()] = a.Edge(); !t.IsTip(a) {
			left, right := t.Children(a)
			first[a.Edge()] = min(first[left.Edge()], first[right.Edge()])
		}
	}

	out := tree.New()
	var add func(parent tree.Node, a Arc)
	addChildren := func(parent tree.Node, a Arc) {
		left, right := t.Children(a)
		if first[left.Edge()] > first[right.Edge()] {
			left, right = right, left
		}
		add(parent, left)
		add(parent, right)
	}
	add = func(parent tree.Node, a Arc) {
		e := a.Edge()
		switch {
		case !t.IsTip(a) && label == nil:
			addChildren(out.Add(parent, "", length(e)), a)
		case !t.IsTip(a):
			addChildren(out.Add(parent, label(e), length(e)), a)
		case len(names[e]) == 1:
			out.Add(parent, names[e][0], length(e))
		case len(names[e]) > 1:
			group := out.Add(parent, "", length(e))
			for _, name := range names[e] {
				out.Add(group, name, 0)
			}
		}
	}
	add(out.Root(), t.Top().Reverse())
	addChildren(out.Root(), t.Top())
	return out
}
