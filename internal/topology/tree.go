// Package topology holds the unrooted binary tree that searches edit: numbered
// taxa, moves that can be undone, and a record of which cached values they spoil.
package topology

import "slices"

// Edge numbers a branch. Edge i is the pendant branch of taxon i.
type Edge int32

// Arc is one direction of an edge. It stands for the subtree behind it.
type Arc int32

// Arc returns the edge's first direction, which leaves the tip if it has one.
func (e Edge) Arc() Arc { return Arc(2 * e) }

// Edge returns the edge that a runs along.
func (a Arc) Edge() Edge { return Edge(a >> 1) }

// Reverse returns the other direction of the same edge.
func (a Arc) Reverse() Arc { return a ^ 1 }

// State is the whole content of a Tree, for copies and checkpoints.
type State struct {
	// Next gives the next arc that leaves the same inner node.
	Next []Arc
	// Lengths holds, edge by edge, a length in each set.
	Lengths []float64
}

// Tree is an unrooted binary tree of three or more taxa. Each edge has a length
// in each of one or more sets, which partitions may share or not.
type Tree struct {
	taxa, sets int
	inner      int // inner edges in use; fewer than taxa-3 while the tree is being built
	state      State
	watchers   []*Fresh
	journal    []change
	trials     []int // where in the journal each open trial began
}

// New returns the tree of the three given taxa, with room for all the others.
func New(taxa, sets int, first [3]int) *Tree {
	t := allocate(taxa, sets)
	t.link(Edge(first[0]).Arc().Reverse(), Edge(first[1]).Arc().Reverse(), Edge(first[2]).Arc().Reverse())
	return t
}

func allocate(taxa, sets int) *Tree {
	edges := 2*taxa - 2 // one spare, for dissolving a root
	return &Tree{taxa: taxa, sets: sets, state: State{make([]Arc, 2*edges), make([]float64, edges*sets)}}
}

// Restored returns the complete tree that a State describes.
func Restored(s State) *Tree {
	edges := len(s.Next) / 2
	t := allocate(edges/2+1, len(s.Lengths)/edges)
	t.Restore(s)
	return t
}

// State returns a copy of the tree's content.
func (t *Tree) State() State { return State{slices.Clone(t.state.Next), slices.Clone(t.state.Lengths)} }

// Restore makes t the complete tree that s describes. No trial may be open.
func (t *Tree) Restore(s State) {
	copy(t.state.Next, s.Next)
	copy(t.state.Lengths, s.Lengths)
	t.inner = t.taxa - 3
	for _, w := range t.watchers {
		w.DropAll()
	}
}

// Taxa returns the number of taxa.
func (t *Tree) Taxa() int { return t.taxa }

// Edges returns the number of edges in the complete tree.
func (t *Tree) Edges() int { return 2*t.taxa - 3 }

// Sets returns the number of lengths that each edge has.
func (t *Tree) Sets() int { return t.sets }

// IsPendant reports whether e ends in a tip.
func (t *Tree) IsPendant(e Edge) bool { return int(e) < t.taxa }

// IsTip reports whether the subtree behind a is a single taxon, numbered a.Edge().
func (t *Tree) IsTip(a Arc) bool { return a&1 == 0 && int(a) < 2*t.taxa }

// Children returns the two arcs that arrive at the inner node that a leaves.
func (t *Tree) Children(a Arc) (Arc, Arc) {
	next := t.state.Next[a]
	return next.Reverse(), t.state.Next[next].Reverse()
}

// Length returns the length of e in a set.
func (t *Tree) Length(e Edge, set int) float64 { return t.state.Lengths[int(e)*t.sets+set] }

// PreOrder appends a and every arc behind it, each before its children.
func (t *Tree) PreOrder(arcs []Arc, a Arc) []Arc {
	for !t.IsTip(a) {
		left, right := t.Children(a)
		arcs, a = t.PreOrder(append(arcs, a), left), right
	}
	return append(arcs, a)
}

// InnerEdges lists the edges that end in no tip, in an order in which most are next to the one before.
func (t *Tree) InnerEdges() (edges []Edge) {
	for _, a := range t.PreOrder(nil, t.Top()) {
		if !t.IsPendant(a.Edge()) {
			edges = append(edges, a.Edge())
		}
	}
	return edges
}

// Within appends the arcs behind a that are at most radius nodes away from it,
// each before its children.
func (t *Tree) Within(arcs []Arc, a Arc, radius int) []Arc {
	if radius == 0 || t.IsTip(a) {
		return arcs
	}
	left, right := t.Children(a)
	arcs = t.Within(append(arcs, left), left, radius-1)
	return t.Within(append(arcs, right), right, radius-1)
}

// Around appends e and the edges within radius nodes of it, in an order in which
// each is close to the one before.
func (t *Tree) Around(arcs []Arc, e Edge, radius int) []Arc {
	return t.Within(t.Within(append(arcs, e.Arc()), e.Arc(), radius), e.Arc().Reverse(), radius)
}

// Top returns the arc that arrives at taxon 0, behind which lies the rest of the tree.
func (t *Tree) Top() Arc { return Edge(0).Arc().Reverse() }
