package dtm

import (
	"cmp"
	"slices"

	"phylo/internal/split"
	"phylo/internal/topology"
)

// crossing describes the subsets that have taxa on both sides of a guide edge.
type crossing struct {
	count  int
	subset int       // the sum of their numbers
	key    split.Key // their taxa below the edge, numbered as in their own trees
	taxa   int       // of any subset, below the edge
}

func (c *crossing) add(o crossing) {
	*c = crossing{c.count + o.count, c.subset + o.subset, c.key.Xor(o.key), c.taxa + o.taxa}
}

// crossings returns the crossing above each node of the index. A subset counts once
// at each of its tips, and is taken off again wherever two of their paths meet.
func crossings(guide *topology.Tree, index *topology.Index, subsets []Subset) []crossing {
	sums := make([]crossing, len(index.Arcs)+1)
	for i, s := range subsets {
		order := index.Order(s.Taxa)
		for j, own := range order {
			taxon := s.Taxa[own]
			sums[index.Ancestor(taxon, taxon)].add(crossing{1, i, split.TaxonKey(own), 1})
			if j > 0 {
				sums[index.Ancestor(taxon, s.Taxa[order[j-1]])].add(crossing{count: -1, subset: -i})
			}
		}
		top := index.Ancestor(s.Taxa[order[0]], s.Taxa[order[len(order)-1]])
		sums[top].add(crossing{count: -1, subset: -i, key: split.WholeKey(len(order))})
	}
	nodes := make([]int, guide.Edges())
	for i, a := range slices.Backward(index.Arcs) {
		if nodes[a.Edge()] = i + 1; !guide.IsTip(a) {
			left, right := guide.Children(a)
			sums[i+1].add(sums[nodes[left.Edge()]])
			sums[i+1].add(sums[nodes[right.Edge()]])
		}
	}
	return sums
}

// arcsByKey finds the arcs of a tree by the taxa behind them.
func arcsByKey(t *topology.Tree) map[split.Key]topology.Arc {
	keys, arcs := t.WatchKeys(), make(map[split.Key]topology.Arc, 2*t.Edges())
	for _, a := range t.PreOrder(nil, t.Top()) {
		arcs[keys.Behind(a)], arcs[keys.Behind(a.Reverse())] = a, a.Reverse()
	}
	return arcs
}

// mooring ties a vertex of the contracted guide to an edge of a subset tree.
type mooring struct {
	edge topology.Edge
	// place orders the moorings of an edge, from the start of its first arc.
	place int
	hub   int32
}

// mergeByGuide is the Guide Tree Merger (Smirnov and Warnow 2020). It contracts the
// guide edges that no linking of the subset trees can have, and keeps all the others.
func mergeByGuide(guide *topology.Tree, index *topology.Index, subsets []Subset) *topology.Tree {
	taxa := guide.Taxa()
	g, sums := make(graph, taxa, 5*taxa), crossings(guide, index, subsets)
	arcs, moorings := make([]map[split.Key]topology.Arc, len(subsets)), make([][]mooring, len(subsets))
	for i, s := range subsets {
		arcs[i] = arcsByKey(s.Tree)
	}
	moored := map[[2]int]bool{} // by subset and hub
	// A guide edge stands for the subset tree's arc a, and end is -1 where a starts and +1 where it ends.
	moor := func(c crossing, a topology.Arc, hub int32, end int) {
		if moored[[2]int{c.subset, int(hub)}] {
			return
		}
		moored[[2]int{c.subset, int(hub)}] = true
		place := 2*c.taxa + end
		if a != a.Edge().Arc() {
			place = 2*taxa - place
		}
		moorings[c.subset] = append(moorings[c.subset], mooring{a.Edge(), place, hub})
	}

	hubs, tipHubs := make([]int32, guide.Edges()), make([]int32, taxa) // hubs holds the one above each edge
	hubs[0] = g.add()
	tipHubs[0] = hubs[0]
	for i, a := range index.Arcs {
		c, above := sums[i+1], hubs[a.Edge()]
		below := above
		switch c.count {
		case 0:
			below = g.add()
			g.link(above, below)
		case 1:
			if image, shown := arcs[c.subset][c.key]; shown {
				below = g.add()
				moor(c, image, above, +1)
				moor(c, image, below, -1)
			}
		}
		if guide.IsTip(a) {
			tipHubs[a.Edge()] = below
		} else {
			left, right := guide.Children(a)
			hubs[left.Edge()], hubs[right.Edge()] = below, below
		}
	}
	for i, s := range subsets {
		if len(s.Taxa) == 1 {
			g.link(int32(s.Taxa[0]), tipHubs[s.Taxa[0]])
		} else {
			g.addSubset(s, moorings[i])
		}
	}
	return g.tree(taxa)
}

// addSubset copies a subset tree, with a vertex for each mooring.
func (g *graph) addSubset(s Subset, moorings []mooring) {
	slices.SortStableFunc(moorings, func(a, b mooring) int { return cmp.Or(cmp.Compare(a.edge, b.edge), a.place-b.place) })
	vertices := slices.Repeat([]int32{-1}, 2*s.Tree.Edges())
	for own, taxon := range s.Taxa {
		vertices[topology.Edge(own).Arc()] = int32(taxon)
	}
	vertex := func(a topology.Arc) int32 {
		node := nodeOf(s.Tree, a)
		if vertices[node] < 0 {
			vertices[node] = g.add()
		}
		return vertices[node]
	}
	for e := range topology.Edge(s.Tree.Edges()) {
		at, end := vertex(e.Arc()), vertex(e.Arc().Reverse())
		for ; len(moorings) > 0 && moorings[0].edge == e; moorings = moorings[1:] {
			point := g.add()
			g.link(at, point)
			g.link(point, moorings[0].hub)
			at = point
		}
		g.link(at, end)
	}
}
