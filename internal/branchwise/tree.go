// Package branchwise holds models whose composition and exchange rates change
// from branch to branch of a rooted tree (Foster 2004, 2025): their values, their
// likelihood and its gradient, fitting, simulation and storage.
package branchwise

import (
	"iter"
	"math"
	"slices"

	"phylo/internal/likelihood"
	"phylo/internal/split"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// Shape is what a rooted tree has beyond its unrooted topology.
type Shape struct {
	// Root is any arc that arrives at the root.
	Root topology.Arc
	// Forked says that the root has two children. The topology then has one more
	// taxon, the last, which has no data and hangs from the root.
	Forked bool
	// Absent marks the edges that are no branches: that taxon's, and those that
	// resolve polytomies. Their length is 0.
	Absent []bool
}

// Tree is a rooted tree in the form that the engine takes. Its nodes are numbered
// as the edges above them are, and the root comes last.
type Tree struct {
	*topology.Tree
	Shape
	// Up holds each edge's direction towards the root. Whoever edits the tree keeps it.
	Up []topology.Arc
}

// NewTree converts source, in which taxonOf gives the taxon at each tip and no node
// has one child. With resolve, polytomies become branches of length 0.
func NewTree(source *tree.Tree, taxonOf []int, taxa int, resolve bool) *Tree {
	t := &Tree{Forked: source.IsRooted()}
	keys := CladeKeys(source, taxonOf)
	if t.Forked {
		source = source.Clone()
		source.Add(source.Root(), "", 0)
		taxonOf, taxa = append(slices.Clone(taxonOf), taxa), taxa+1
	}
	t.Tree = topology.From(source, taxonOf, taxa, 1)
	arcs, behind := map[split.Key]topology.Arc{}, topology.Restored(t.State()).WatchKeys()
	for a := range topology.Arc(2 * t.Edges()) {
		arcs[behind.Behind(a)] = a
	}
	t.Root = arcs[keys[source.FirstChild(source.Root())]]
	t.Absent = slices.Repeat([]bool{!resolve}, t.Edges())
	for _, key := range keys[1:] {
		t.Absent[arcs[key].Edge()] = false
	}
	if t.Forked {
		t.Root, t.Absent[taxa-1] = topology.Edge(taxa-1).Arc(), true
	}
	t.Orient()
	return t
}

// CladeKeys returns the fingerprint of the taxa below each node.
func CladeKeys(source *tree.Tree, taxonOf []int) []split.Key {
	keys := make([]split.Key, source.Len())
	for _, node := range source.PostOrder() {
		if source.IsTip(node) {
			keys[node] = split.TaxonKey(taxonOf[node])
		}
		if parent := source.Parent(node); parent != tree.None {
			keys[parent] = keys[parent].Xor(keys[node])
		}
	}
	return keys
}

// RestoredTree returns the tree with the given content.
func RestoredTree(state topology.State, shape Shape) *Tree {
	t := &Tree{Tree: topology.Restored(state), Shape: shape}
	t.Orient()
	return t
}

// Orient sets Up from Root.
func (t *Tree) Orient() {
	t.Up = make([]topology.Arc, t.Edges())
	for _, a := range t.Descend() {
		t.Up[a.Edge()] = a
	}
}

// Tips returns the number of taxa that are real.
func (t *Tree) Tips() int {
	if t.Forked {
		return t.Taxa() - 1
	}
	return t.Taxa()
}

// RootNode returns the number of the root.
func (t *Tree) RootNode() int { return t.Edges() }

// Tops returns the three arcs that arrive at the root.
func (t *Tree) Tops() [3]topology.Arc {
	left, right := t.Children(t.Root.Reverse())
	return [3]topology.Arc{t.Root, left, right}
}

// Descend lists every edge's upward arc, each before those below it.
func (t *Tree) Descend() []topology.Arc {
	arcs := make([]topology.Arc, 0, t.Edges())
	for _, a := range t.Tops() {
		arcs = t.PreOrder(arcs, a)
	}
	return arcs
}

// Parents returns the parent of each node but the root, passing over absent edges.
func (t *Tree) Parents() []int {
	parents := slices.Repeat([]int{t.RootNode()}, t.Edges())
	for _, a := range t.Descend() {
		if t.IsTip(a) {
			continue
		}
		parent := int(a.Edge())
		if t.Absent[parent] {
			parent = parents[parent]
		}
		left, right := t.Children(a)
		parents[left.Edge()], parents[right.Edge()] = parent, parent
	}
	return parents
}

// Branches lists the edges that are not absent, each before those below it.
func (t *Tree) Branches() (edges []topology.Edge) {
	for _, a := range t.Descend() {
		if !t.Absent[a.Edge()] {
			edges = append(edges, a.Edge())
		}
	}
	return edges
}

// Clades returns the fingerprint of the taxa below each edge.
func (t *Tree) Clades() []split.Key {
	keys := make([]split.Key, t.Edges())
	for _, a := range slices.Backward(t.Descend()) {
		if t.IsTip(a) {
			keys[a.Edge()] = split.TaxonKey(int(a.Edge()))
		} else {
			left, right := t.Children(a)
			keys[a.Edge()] = keys[left.Edge()].Xor(keys[right.Edge()])
		}
	}
	return keys
}

// Below lists the taxa below an edge, in order.
func (t *Tree) Below(e topology.Edge) (taxa []int) {
	for _, a := range t.PreOrder(nil, t.Up[e]) {
		if t.IsTip(a) {
			taxa = append(taxa, int(a.Edge()))
		}
	}
	slices.Sort(taxa)
	return taxa
}

// Named returns t with the given names, its nodes in preorder and children in the
// order of their first taxa, and which node of t each of them is.
func (t *Tree) Named(names []string) (named *tree.Tree, nodeOf []int) {
	parents, children := t.Parents(), make([][]int, t.RootNode()+1)
	// Climbing from each taxon in turn meets every node at its first taxon.
	seen := make([]bool, t.Edges())
	for taxon := range t.Tips() {
		for node := taxon; node != t.RootNode() && !seen[node]; node = parents[node] {
			seen[node], children[parents[node]] = true, append(children[parents[node]], node)
		}
	}
	named, nodeOf = tree.New(), []int{t.RootNode()}
	var add func(at tree.Node)
	add = func(at tree.Node) {
		for _, child := range children[nodeOf[at]] {
			name := ""
			if child < t.Tips() {
				name = names[child]
			}
			nodeOf = append(nodeOf, child)
			add(named.Add(at, name, t.Length(topology.Edge(child), 0)))
		}
	}
	add(named.Root())
	return named, nodeOf
}

// LimitLengths brings the length of every branch into a range.
func (t *Tree) LimitLengths(least, most float64) {
	for _, e := range t.Branches() {
		t.SetLength(e, 0, math.Min(math.Max(t.Length(e, 0), least), most))
	}
}

// InnerSplits yields each split of the unrooted tree that has two or more taxa on
// either side, once, with an edge that makes it.
func (t *Tree) InnerSplits() iter.Seq2[split.Key, topology.Edge] {
	return func(yield func(split.Key, topology.Edge) bool) {
		clades, whole, twin := t.Clades(), split.WholeKey(t.Tips()), topology.Edge(-1)
		if t.Forked { // its two branches make one split, which is trivial if either is pendant
			left, right := t.Children(t.Root.Reverse())
			twin = max(left, right).Edge()
		}
		for e := topology.Edge(t.Taxa()); int(e) < t.Edges(); e++ {
			if !t.Absent[e] && e != twin && !yield(clades[e].Canonical(whole), e) {
				return
			}
		}
	}
}

// StartLengths gives branches lengths to fit from, whatever a user's tree has: none, or years.
func (t *Tree) StartLengths() {
	if longest := slices.Max(t.Lengths()); longest <= 0 || longest > likelihood.MaxLength {
		t.LimitLengths(0.05, 0.05)
	}
	t.LimitLengths(1e-4, 1)
}
