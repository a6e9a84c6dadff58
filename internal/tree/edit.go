package tree

import (
	"cmp"
	"math"
	"slices"
)

// derive starts a tree from the same file, with root standing for t's node.
func (t *Tree) derive(root Node) *Tree {
	out := newTree(t.file, t.Len()+1)
	out.line[0] = t.line[0]
	if root != None {
		out.name[0] = t.name[root]
	}
	return out
}

// copyTo adds node n of t under parent in out, with the given branch above it.
func (t *Tree) copyTo(out *Tree, parent, n Node, above branch) Node {
	name := above.label
	if t.IsTip(n) {
		name = t.name[n]
	}
	added := out.Add(parent, name, above.length)
	out.line[added] = t.line[n]
	return added
}

// branch is what belongs to an edge, whichever way it points.
type branch struct {
	label  string
	length float64
}

func (t *Tree) branch(n Node) branch {
	if t.IsTip(n) {
		return branch{length: t.length[n]}
	}
	return branch{t.name[n], t.length[n]}
}

// join makes one branch of two in series. The receiver's label wins.
func (b branch) join(other branch) branch {
	b.label = cmp.Or(b.label, other.label)
	if math.IsNaN(b.length) {
		b.length = other.length
	} else if !math.IsNaN(other.length) {
		b.length += other.length
	}
	return b
}

// Collapse returns a copy in which the branch above each inner node that drop
// selects is contracted, its length and label discarded. Drop sees neither the
// tips nor the root.
func (t *Tree) Collapse(drop func(Node) bool) *Tree {
	out := t.derive(0)
	out.length[0] = t.length[0]
	image := make([]Node, t.Len())
	for _, n := range t.PreOrder()[1:] {
		image[n] = image[t.parent[n]]
		if t.IsTip(n) || !drop(n) {
			image[n] = t.copyTo(out, image[n], n, t.branch(n))
		}
	}
	return out
}

// Without returns a copy that lacks the named tips; unknown names are ignored.
// Branches left in series are joined and their lengths summed, so distances
// between the remaining tips are unchanged. An unrooted tree stays unrooted.
// With no tip left, the result is a bare root.
func (t *Tree) Without(names []string) *Tree {
	gone := make(map[string]bool, len(names))
	for _, name := range names {
		gone[name] = true
	}
	out := t.restrict(func(tip Node) bool { return !gone[t.name[tip]] })
	if t.IsRooted() {
		return out
	}
	return out.dissolveRoot()
}

// Unrooted returns a copy with no node of degree two: a root with two children
// is dissolved, as is every node with one child. Only a tree of two tips keeps
// such a root.
func (t *Tree) Unrooted() *Tree {
	return t.restrict(t.IsTip).dissolveRoot()
}

// restrict copies the paths between the kept tips, leaving no node with one child.
func (t *Tree) restrict(keep func(tip Node) bool) *Tree {
	kept := t.countTips(keep)
	if kept[0] == 0 {
		return t.derive(None)
	}
	// A node is passed through if one child holds all of its kept tips.
	through := make([]bool, t.Len())
	root := t.Root()
	for n := Node(1); int(n) < t.Len(); n++ {
		if kept[n] == kept[t.parent[n]] {
			through[t.parent[n]] = true
		}
		if kept[n] == kept[0] {
			root = n
		}
	}

	out := t.derive(root)
	if root != 0 && !t.IsTip(root) {
		out.name[0] = "" // its branch is gone
	}
	image := make([]Node, t.Len())
	pending := make([]branch, t.Len())
	for _, n := range t.PreOrder() {
		if kept[n] == 0 || kept[n] == kept[0] {
			continue
		}
		parent, above := t.parent[n], t.branch(n)
		if through[parent] {
			above = above.join(pending[parent])
		}
		if through[n] {
			image[n], pending[n] = image[parent], above
		} else {
			image[n] = t.copyTo(out, image[parent], n, above)
		}
	}
	return out
}

// dissolveRoot joins the two branches at the root, if it has two, of a tree
// that has no node with one child. Otherwise it returns t itself.
func (t *Tree) dissolveRoot() *Tree {
	if !t.IsRooted() || t.Len() == 3 {
		return t
	}
	stays, goes := t.first[0], t.last[0]
	if t.IsTip(goes) {
		stays, goes = goes, stays
	}
	joined := t.Clone()
	both := t.branch(stays).join(t.branch(goes))
	joined.name[0], joined.length[stays] = "", both.length
	if !t.IsTip(stays) {
		joined.name[stays] = both.label
	}
	return joined.Collapse(func(n Node) bool { return n == goes })
}

// Ladderised returns a copy with each node's children ordered by their number
// of tips, fewest first, and then by the least tip name below them. The result
// does not depend on the order in which the children were given.
func (t *Tree) Ladderised() *Tree {
	size := t.TipCounts()
	least := make([]string, t.Len())
	for n := Node(t.Len() - 1); n > 0; n-- {
		if t.IsTip(n) {
			least[n] = t.name[n]
		}
		if p := t.parent[n]; least[p] == "" || least[n] < least[p] {
			least[p] = least[n]
		}
	}
	out := t.derive(0)
	out.length[0] = t.length[0]
	image := make([]Node, t.Len())
	var children []Node
	for n := range Node(t.Len()) {
		children = slices.AppendSeq(children[:0], t.Children(n))
		slices.SortFunc(children, func(a, b Node) int {
			return cmp.Or(cmp.Compare(size[a], size[b]), cmp.Compare(least[a], least[b]))
		})
		for _, c := range children {
			image[c] = t.copyTo(out, image[n], c, t.branch(c))
		}
	}
	return out
}
