// Package tree holds phylogenetic trees as users bring and get them: named, of
// any degree, rooted or not. It reads Newick and NEXUS, writes Newick, and
// prunes, collapses and reroots. Nothing recurses, so depth is no limit.
//
// The label of an inner node describes the branch above it, usually its
// support. It is kept as text and follows that branch through every operation.
package tree

import (
	"iter"
	"math"
	"slices"

	"phylo/internal/fault"
)

// Node is an index into a Tree. A child's index always exceeds its parent's,
// so counting down from Len()-1 visits children before parents.
type Node = int32

// None is the parent of the root, the child of a tip and the sibling of a last child.
const None Node = -1

// Tree is a tree stored as parallel arrays indexed by Node.
type Tree struct {
	parent, first, last, next []Node
	name                      []string
	length                    []float64

	// Where the tree was read, for messages. The root's line is where it starts.
	file string
	line []int32
	// marks holds PAML's marks that followed lengths. Copies do not keep them.
	marks map[Node]string
}

// Mark returns the #1 or $1 that followed the length of n where t was read, if any did.
func (t *Tree) Mark(n Node) string { return t.marks[n] }

// New returns a tree that has only a root, node 0.
func New() *Tree { return newTree("", 1) }

func newTree(file string, capacity int) *Tree {
	t := &Tree{
		parent: make([]Node, 0, capacity),
		first:  make([]Node, 0, capacity),
		last:   make([]Node, 0, capacity),
		next:   make([]Node, 0, capacity),
		name:   make([]string, 0, capacity),
		length: make([]float64, 0, capacity),
		line:   make([]int32, 0, capacity),
		file:   file,
	}
	t.push(None, "", math.NaN())
	return t
}

func (t *Tree) push(parent Node, name string, length float64) Node {
	t.parent = append(t.parent, parent)
	t.first = append(t.first, None)
	t.last = append(t.last, None)
	t.next = append(t.next, None)
	t.name = append(t.name, name)
	t.length = append(t.length, length)
	t.line = append(t.line, 0)
	return Node(len(t.parent) - 1)
}

// Add appends a node as the last child of parent. The name is a tip's name or
// an inner node's label. A length of NaN means that the branch has none.
func (t *Tree) Add(parent Node, name string, length float64) Node {
	n := t.push(parent, name, length)
	if last := t.last[parent]; last == None {
		t.first[parent] = n
	} else {
		t.next[last] = n
	}
	t.last[parent] = n
	return n
}

// Root returns the root, which is node 0. An unrooted tree hangs from a node
// with three or more children.
func (t *Tree) Root() Node { return 0 }

// Len returns the number of nodes.
func (t *Tree) Len() int { return len(t.parent) }

// Parent returns the parent of n, or None for the root.
func (t *Tree) Parent(n Node) Node { return t.parent[n] }

// FirstChild returns the first child of n, or None for a tip.
func (t *Tree) FirstChild(n Node) Node { return t.first[n] }

// NextSibling returns the next child of n's parent, or None.
func (t *Tree) NextSibling(n Node) Node { return t.next[n] }

// Children yields the children of n in order.
func (t *Tree) Children(n Node) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for c := t.first[n]; c != None && yield(c); {
			c = t.next[c]
		}
	}
}

// IsTip reports whether n has no children.
func (t *Tree) IsTip(n Node) bool { return t.first[n] == None }

// IsRooted reports whether the root has exactly two children.
func (t *Tree) IsRooted() bool {
	return !t.IsTip(0) && t.next[t.first[0]] == t.last[0]
}

// Name returns a tip's name or an inner node's label.
func (t *Tree) Name(n Node) string { return t.name[n] }

// SetName sets a tip's name or an inner node's label.
func (t *Tree) SetName(n Node, name string) { t.name[n] = name }

// Length returns the length of the branch above n, or NaN if it has none.
func (t *Tree) Length(n Node) float64 { return t.length[n] }

// SetLength sets the length of the branch above n. NaN removes it.
func (t *Tree) SetLength(n Node, length float64) { t.length[n] = length }

// HasLengths reports whether every branch has a length.
func (t *Tree) HasLengths() bool { return !slices.ContainsFunc(t.length[1:], math.IsNaN) }

// Tips returns the tips from left to right.
func (t *Tree) Tips() []Node {
	return slices.DeleteFunc(t.PreOrder(), func(n Node) bool { return !t.IsTip(n) })
}

// TipNames returns the names of the tips from left to right.
func (t *Tree) TipNames() []string {
	tips := t.Tips()
	names := make([]string, len(tips))
	for i, n := range tips {
		names[i] = t.name[n]
	}
	return names
}

// TipCounts returns, for each node, the number of tips at or below it.
func (t *Tree) TipCounts() []int32 {
	return t.countTips(t.IsTip)
}

// countTips returns, for each node, how many chosen tips are at or below it.
func (t *Tree) countTips(chosen func(tip Node) bool) []int32 {
	counts := make([]int32, t.Len())
	for n := Node(t.Len() - 1); n >= 0; n-- {
		if t.IsTip(n) && chosen(n) {
			counts[n] = 1
		}
		if n > 0 {
			counts[t.parent[n]] += counts[n]
		}
	}
	return counts
}

// walk visits each node twice, on entering it and after its descendants.
func (t *Tree) walk(enter, leave func(Node)) {
	for n := t.Root(); ; n = t.next[n] {
		for enter(n); !t.IsTip(n); enter(n) {
			n = t.first[n]
		}
		for leave(n); t.next[n] == None; leave(n) {
			if n = t.parent[n]; n == None {
				return
			}
		}
	}
}

// PreOrder returns the nodes, each before its children, from left to right.
func (t *Tree) PreOrder() []Node {
	order := make([]Node, 0, t.Len())
	t.walk(func(n Node) { order = append(order, n) }, func(Node) {})
	return order
}

// PostOrder returns the nodes, each after its children, from left to right.
func (t *Tree) PostOrder() []Node {
	order := make([]Node, 0, t.Len())
	t.walk(func(Node) {}, func(n Node) { order = append(order, n) })
	return order
}

// Clone returns a copy with the same node numbers.
func (t *Tree) Clone() *Tree {
	return &Tree{
		parent: slices.Clone(t.parent),
		first:  slices.Clone(t.first),
		last:   slices.Clone(t.last),
		next:   slices.Clone(t.next),
		name:   slices.Clone(t.name),
		length: slices.Clone(t.length),
		line:   slices.Clone(t.line),
		file:   t.file,
	}
}

// Errorf makes an input error that names the file and line where node n was
// read. The root stands for the tree as a whole.
func (t *Tree) Errorf(n Node, format string, args ...any) error {
	if t.file == "" {
		return fault.Input(format, args...)
	}
	return fault.At(t.file, int(t.line[n]), format, args...)
}

// OuterTips returns, for each node, the leftmost and the rightmost tip at or below it.
func (t *Tree) OuterTips() (first, last []Node) {
	first, last = make([]Node, t.Len()), make([]Node, t.Len())
	for _, n := range t.PostOrder() {
		first[n], last[n] = n, n
		for child := range t.Children(n) {
			first[n], last[n] = first[t.FirstChild(n)], last[child]
		}
	}
	return first, last
}
