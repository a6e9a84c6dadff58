package support

import (
	"cmp"
	"math"
	"slices"

	"phylo/internal/split"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// clade is a set of taxa, as ascending runs [first, end) of their places among the
// base tree's tips. Trees hang from taxon 0, which is in no clade.
type clade [][2]int32

func (c clade) size() (n int32) {
	for _, r := range c {
		n += r[1] - r[0]
	}
	return n
}

// fits reports whether two clades differ, and can be in one tree.
func (c clade) fits(o clade) bool {
	shared := int32(0)
	for _, a := range c {
		for _, b := range o {
			shared += max(min(a[1], b[1])-max(a[0], b[0]), 0)
		}
	}
	return shared == 0 || (shared == c.size()) != (shared == o.size())
}

// base is the tree that others are described by their differences from. Branches
// of negligible length count as absent, in it and in them.
type base struct {
	negligible float64
	taxa       []int32 // by place
	keys       []split.Key
	edgeOf     map[split.Key]topology.Edge
	runs       [][2]int32 // the clade of each edge
	present    []bool     // by edge: inner, and not negligible
	// upper names the node at the root end of each edge, by the nearest edge above that is present.
	upper []topology.Edge
}

// cladeKeys gives each edge the fingerprint of the taxa below it, and lists the arcs from the top down.
func cladeKeys(t *topology.Tree, keys []split.Key, arcs []topology.Arc) []topology.Arc {
	arcs = t.PreOrder(arcs[:0], t.Top())
	for _, a := range slices.Backward(arcs[1:]) {
		if !t.IsTip(a) {
			left, right := t.Children(a)
			keys[a.Edge()] = keys[left.Edge()].Xor(keys[right.Edge()])
		}
	}
	return arcs
}

func newBase(t *topology.Tree, negligible float64) *base {
	n := t.Edges()
	b := &base{
		negligible: negligible, keys: make([]split.Key, n), edgeOf: make(map[split.Key]topology.Edge, n),
		runs: make([][2]int32, n), present: make([]bool, n), upper: make([]topology.Edge, n),
	}
	for taxon := range t.Taxa() {
		b.keys[taxon] = split.TaxonKey(taxon)
	}
	arcs := cladeKeys(t, b.keys, nil)[1:]
	for _, a := range arcs {
		e := a.Edge()
		b.edgeOf[b.keys[e]], b.runs[e][0] = e, int32(len(b.taxa))
		if t.IsTip(a) {
			b.taxa = append(b.taxa, int32(e))
			continue
		}
		node := b.upper[e]
		if b.present[e] = b.has(t, e); b.present[e] {
			node = e
		}
		left, right := t.Children(a)
		b.upper[left.Edge()], b.upper[right.Edge()] = node, node
	}
	for _, a := range slices.Backward(arcs) {
		if b.runs[a.Edge()][1] = b.runs[a.Edge()][0] + 1; !t.IsTip(a) {
			_, right := t.Children(a)
			b.runs[a.Edge()][1] = b.runs[right.Edge()][1]
		}
	}
	return b
}

func (b *base) has(t *topology.Tree, e topology.Edge) bool {
	for set := range t.Sets() {
		if t.Length(e, set) >= b.negligible {
			return true
		}
	}
	return false
}

// difference is how a tree departs from the base.
type difference struct {
	Removed []topology.Edge // of the base
	Added   []clade
	Nodes   []topology.Edge // the base's nodes that the added clades rearrange
	// Edges are those of the tree itself that make the difference.
	Edges []topology.Edge
	Key   split.Key
}

// comparer finds differences, with buffers of its own.
type comparer struct {
	*base
	own  []split.Key
	arcs []topology.Arc
	kept []bool
}

func (b *base) comparer() *comparer {
	return &comparer{base: b, own: slices.Clone(b.keys), kept: make([]bool, len(b.keys))}
}

// match returns the base's edge with the same clade as the latest tree's edge e.
func (c *comparer) match(e topology.Edge) (topology.Edge, bool) {
	if c.own[e] == c.keys[e] {
		return e, true
	}
	same, found := c.edgeOf[c.own[e]]
	return same, found
}

func (c *comparer) compare(t *topology.Tree) (d difference) {
	c.arcs = cladeKeys(t, c.own, c.arcs)
	clear(c.kept)
	for _, a := range c.arcs[1:] {
		e := a.Edge()
		if t.IsTip(a) {
			continue
		}
		same, found := c.match(e)
		old, long := found && c.present[same], c.has(t, e)
		switch {
		case old && long:
			c.kept[same] = true
		case long:
			d.Added, d.Edges = append(d.Added, joinRuns(c.pieces(t, a, nil, &d))), append(d.Edges, e)
			d.Key = d.Key.Xor(c.own[e].Scramble())
		case old:
			d.Edges = append(d.Edges, e)
		}
	}
	for e, present := range c.present {
		if present && !c.kept[e] {
			d.Removed, d.Key = append(d.Removed, topology.Edge(e)), d.Key.Xor(c.keys[e].Scramble())
			if len(d.Added) > 0 {
				d.Nodes = append(d.Nodes, topology.Edge(e), c.upper[e])
			}
		}
	}
	slices.Sort(d.Nodes)
	d.Nodes = slices.Compact(d.Nodes)
	return d
}

// pieces appends the largest clades of the base that lie behind a, and notes the nodes that they hang from.
func (c *comparer) pieces(t *topology.Tree, a topology.Arc, runs clade, d *difference) clade {
	if same, found := c.match(a.Edge()); found {
		d.Nodes = append(d.Nodes, c.upper[same])
		return append(runs, c.runs[same])
	}
	left, right := t.Children(a)
	return c.pieces(t, right, c.pieces(t, left, runs, d), d)
}

func joinRuns(runs clade) (joined clade) {
	slices.SortFunc(runs, func(a, b [2]int32) int { return cmp.Compare(a[0], b[0]) })
	for _, r := range runs {
		if last := len(joined) - 1; last >= 0 && joined[last][1] == r[0] {
			joined[last][1] = r[1]
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

// tree returns the base with differences that fit together, naming each taxon's tips.
func (b *base) tree(differences []*difference, names [][]string) *tree.Tree {
	present := slices.Clone(b.present)
	var clades []clade
	for _, d := range differences {
		clades = append(clades, d.Added...)
		for _, e := range d.Removed {
			present[e] = false
		}
	}
	for e, has := range present {
		if has {
			clades = append(clades, b.runs[e:e+1])
		}
	}
	slices.SortStableFunc(clades, func(a, b clade) int { return cmp.Compare(a.size(), b.size()) })
	tips := int32(len(b.taxa))
	clades = append(clades, clade{{0, tips}})

	// Members are numbered as the tips and then the clades. At each place, top is
	// the largest member so far that has a run starting there, and end is where it ends.
	parents, top, end := make([]int32, int(tips)+len(clades)), make([]int32, tips), make([]int32, tips)
	for place := range tips {
		top[place], end[place] = place, place+1
	}
	for i, c := range clades {
		for _, r := range c {
			for place := r[0]; place < r[1]; place = end[place] {
				parents[top[place]] = int32(i)
			}
			top[r[0]], end[r[0]] = tips+int32(i), r[1]
		}
	}
	out, nodes := tree.New(), make([]tree.Node, len(clades))
	addTaxon := func(parent tree.Node, taxon int32) {
		if len(names[taxon]) > 1 {
			parent = out.Add(parent, "", math.NaN())
		}
		for _, name := range names[taxon] {
			out.Add(parent, name, math.NaN())
		}
	}
	addTaxon(out.Root(), 0)
	for i := len(clades) - 2; i >= 0; i-- {
		nodes[i] = out.Add(nodes[parents[int(tips)+i]], "", math.NaN())
	}
	for place, taxon := range b.taxa {
		addTaxon(nodes[parents[place]], taxon)
	}
	return out
}
