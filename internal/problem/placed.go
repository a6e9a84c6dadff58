package problem

import (
	"math"
	"slices"

	"phylo/internal/split"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// Placed is a user's tree beside the binary tree that the engine takes for it.
type Placed struct {
	// Source is the user's tree, less the taxa without data.
	Source *tree.Tree
	Tree   *topology.Tree
	// Arcs gives, for each node of Source, the arc that has the node's clade behind it.
	// It is NoArc where the clade holds every row.
	Arcs []topology.Arc
}

// NoArc is the arc above a root.
const NoArc topology.Arc = -1

// Place converts a tree as Topology does, and keeps track of its nodes. The problem must have KeepCopies.
func (p *Problem) Place(source *tree.Tree) (Placed, error) {
	if source.IsTip(source.Root()) {
		return Placed{}, source.Errorf(source.Root(), "this is a name and not a tree; check that the file holds Newick trees")
	}
	source, taxa, err := p.match(source, true)
	if err != nil {
		return Placed{}, err
	}
	t, err := p.Topology(source)
	if err != nil {
		return Placed{}, err
	}
	return Placed{source, t, ArcsOf(source, p.toRows(taxa), t)}, nil
}

// ArcsOf returns Placed.Arcs for a tree that has the given row, or -1, at each node.
func ArcsOf(source *tree.Tree, rows []int, t *topology.Tree) []topology.Arc {
	behind, byClade := t.WatchKeys(), map[split.Key]topology.Arc{}
	for _, a := range t.PreOrder(nil, t.Top()) {
		byClade[behind.Behind(a)], byClade[behind.Behind(a.Reverse())] = a, a.Reverse()
	}
	clades, arcs := make([]split.Key, source.Len()), slices.Repeat([]topology.Arc{NoArc}, source.Len())
	for node := tree.Node(source.Len() - 1); node > source.Root(); node-- {
		if rows[node] >= 0 {
			clades[node] = split.TaxonKey(rows[node])
		}
		if a, found := byClade[clades[node]]; found {
			arcs[node] = a
		}
		clades[source.Parent(node)] = clades[source.Parent(node)].Xor(clades[node])
	}
	return arcs
}

// Absent marks the edges that are not in the user's tree: those that resolve its polytomies.
func (pl Placed) Absent() []bool {
	absent := slices.Repeat([]bool{true}, pl.Tree.Edges())
	for _, a := range pl.Arcs {
		if a != NoArc {
			absent[a.Edge()] = false
		}
	}
	return absent
}

// WithLengths returns the user's tree with new lengths. Branches that make up one edge,
// as the two at a root do, share its length in their old proportions, or else equally.
func (pl Placed) WithLengths(length func(topology.Edge) float64) *tree.Tree {
	out := pl.Source.Clone()
	old := func(node int) float64 {
		if l := pl.Source.Length(tree.Node(node)); l > 0 {
			return l
		}
		return 0
	}
	sums, counts := make([]float64, pl.Tree.Edges()), make([]float64, pl.Tree.Edges())
	for node, a := range pl.Arcs {
		if a != NoArc {
			sums[a.Edge()] += old(node)
			counts[a.Edge()]++
		}
	}
	for node, a := range pl.Arcs {
		switch {
		case tree.Node(node) == out.Root():
			out.SetLength(out.Root(), math.NaN())
		case a == NoArc:
			out.SetLength(tree.Node(node), old(node))
		case sums[a.Edge()] > 0:
			out.SetLength(tree.Node(node), length(a.Edge())*(old(node)/sums[a.Edge()]))
		default:
			out.SetLength(tree.Node(node), length(a.Edge())/counts[a.Edge()])
		}
	}
	return out
}
