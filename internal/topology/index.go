package topology

import (
	"math/bits"
	"slices"
)

// Index answers questions about the paths of a tree in constant time. It sees the
// tree as rooted at taxon 0, does not follow edits, and is safe for concurrent use.
type Index struct {
	// Arcs lists the tree from Top, each arc before its children.
	// Nodes are numbered alike: 0 is taxon 0, and i+1 the one that Arcs[i] leaves.
	Arcs []Arc

	sets        int
	nodes, rank []int32   // by taxon; rank counts tips from left to right
	depths      []float64 // by node and set
	// highest[j][i] is the last common ancestor of the tips of ranks i to i+2^j
	// (Bender and Farach-Colton 2000).
	highest [][]int32
}

// NewIndex takes time and memory that grow as n·log n.
func NewIndex(t *Tree) *Index {
	x := &Index{
		Arcs: t.PreOrder(make([]Arc, 0, t.Edges()), t.Top()), sets: t.sets,
		nodes: make([]int32, t.taxa), rank: make([]int32, t.taxa), depths: make([]float64, (t.Edges()+1)*t.sets),
	}
	parents, between := make([]int32, t.Edges()), make([]int32, 0, t.taxa)
	for i, a := range x.Arcs {
		node, parent := int32(i+1), parents[a.Edge()]
		for set := range t.sets {
			x.depths[int(node)*t.sets+set] = x.depth(parent, set) + t.Length(a.Edge(), set)
		}
		if i == 0 || t.IsTip(x.Arcs[i-1]) {
			between = append(between, parent)
		}
		if t.IsTip(a) {
			x.nodes[a.Edge()], x.rank[a.Edge()] = node, int32(len(between))
			continue
		}
		left, right := t.Children(a)
		parents[left.Edge()], parents[right.Edge()] = node, node
	}
	x.highest = [][]int32{between}
	for span := 1; 2*span <= len(between); span *= 2 {
		below := x.highest[len(x.highest)-1]
		level := make([]int32, len(below)-span)
		for i := range level {
			level[i] = min(below[i], below[i+span])
		}
		x.highest = append(x.highest, level)
	}
	return x
}

func (x *Index) depth(node int32, set int) float64 { return x.depths[int(node)*x.sets+set] }

// Ancestor returns the node at which the paths from two taxa to the root meet.
func (x *Index) Ancestor(a, b int) int32 {
	if a == b {
		return x.nodes[a]
	}
	from, to := min(x.rank[a], x.rank[b]), max(x.rank[a], x.rank[b])
	level := bits.Len32(uint32(to-from)) - 1
	return min(x.highest[level][from], x.highest[level][to-1<<level])
}

// Distance returns the length of the path between two taxa, summed over the sets.
func (x *Index) Distance(a, b int) (sum float64) {
	ancestor := x.Ancestor(a, b)
	for set := range x.sets {
		sum += x.depth(x.nodes[a], set) + x.depth(x.nodes[b], set) - 2*x.depth(ancestor, set)
	}
	return sum
}

// Order returns the positions of some taxa in their list, as the taxa stand from left to right.
func (x *Index) Order(taxa []int) []int {
	order := make([]int, len(taxa))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return int(x.rank[taxa[i]] - x.rank[taxa[j]]) })
	return order
}

// Induced returns the tree that connects some taxa, numbered as in their list, with
// the lengths of its paths. Further tips make up fewer than three.
func (x *Index) Induced(taxa []int) *Tree {
	// An open clade waits for its sister, with which it joins at the node next.
	type open struct {
		arc        Arc
		node, next int32
	}
	b, order := NewBuilder(len(taxa), x.sets), x.Order(taxa)
	var stack []open
	for i, own := range order {
		c := open{Edge(own).Arc(), x.nodes[taxa[own]], -1}
		if i+1 < len(order) {
			c.next = x.Ancestor(taxa[own], taxa[order[i+1]])
		}
		for ; len(stack) > 0 && stack[len(stack)-1].next > c.next; stack = stack[:len(stack)-1] {
			sister := stack[len(stack)-1]
			for set := range x.sets {
				b.Lengthen(c.arc, set, x.depth(c.node, set)-x.depth(sister.next, set))
				b.Lengthen(sister.arc, set, x.depth(sister.node, set)-x.depth(sister.next, set))
			}
			c.arc, c.node = b.Join(sister.arc, c.arc), sister.next
		}
		stack = append(stack, c)
	}
	return b.Finish(stack[0].arc)
}
