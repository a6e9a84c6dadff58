package dtm

import (
	"container/heap"
	"context"
	"math"
	"slices"

	"phylo/internal/topology"
)

// link is an edge of a spanning tree of the taxa.
type link struct {
	from, to int
	length   float64
}

type links []link

func (h links) Len() int           { return len(h) }
func (h links) Less(i, j int) bool { return h[i].length < h[j].length }
func (h links) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *links) Push(x any)        { *h = append(*h, x.(link)) }

func (h *links) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// spanningOrder returns a minimum spanning tree of the taxa under the guide's distances,
// as Prim's algorithm finds it from taxon 0. Each node of the guide belongs to its
// nearest taxon, and only an edge between different owners can be a link.
func spanningOrder(guide *topology.Tree, index *topology.Index) []link {
	type owner struct {
		taxon int
		away  float64
	}
	across := func(o owner, e topology.Edge) owner {
		for set := range guide.Sets() {
			o.away += guide.Length(e, set)
		}
		return o
	}
	below, above := make([]owner, guide.Edges()), make([]owner, guide.Edges())
	for _, a := range slices.Backward(index.Arcs) {
		if below[a.Edge()].taxon = int(a.Edge()); !guide.IsTip(a) {
			left, right := guide.Children(a)
			one, other := across(below[left.Edge()], left.Edge()), across(below[right.Edge()], right.Edge())
			if below[a.Edge()] = one; other.away < one.away {
				below[a.Edge()] = other
			}
		}
	}
	neighbours := make([][]link, guide.Taxa())
	for _, a := range index.Arcs {
		e := a.Edge()
		if o := across(above[e], e); o.away < below[e].away {
			below[e] = o
		}
		if from, to := above[e].taxon, below[e].taxon; from != to {
			length := index.Distance(from, to)
			neighbours[from], neighbours[to] = append(neighbours[from], link{from, to, length}), append(neighbours[to], link{to, from, length})
		}
		if !guide.IsTip(a) {
			left, right := guide.Children(a)
			above[left.Edge()], above[right.Edge()] = below[e], below[e]
		}
	}
	var order []link
	var frontier links
	for latest := (link{from: -1}); ; order = append(order, latest) {
		for _, l := range neighbours[latest.to] {
			if l.to != latest.from {
				heap.Push(&frontier, l)
			}
		}
		if len(frontier) == 0 {
			return order
		}
		latest = heap.Pop(&frontier).(link)
	}
}

// inserter is the state of Constrained-INC (Zhang, Rao and Warnow 2019).
type inserter struct {
	graph
	guide *topology.Index
	limit float64 // quartets with a longer distance abstain
	// By vertex: a taxon in the direction of each neighbour, and the neighbour towards taxon 0.
	witnesses [][3]int
	parents   []int32
	visits    []int // the latest insertion whose path has the vertex
	turn      int
	queue     []candidate
}

// candidate is an edge on which a taxon may go.
type candidate struct {
	from, to int32
	anchor   int32 // where the way to it leaves the path, or -1 if it is on the path
	votes    int
}

// insertAll adds the taxa in the order of a spanning tree. Each goes on the edge that
// most quartets vote for, among those that its subset tree allows.
func (m Merger) insertAll(ctx context.Context, guide *topology.Tree, index *topology.Index, subsets []Subset) (*topology.Tree, error) {
	taxa, order := guide.Taxa(), spanningOrder(guide, index)
	in := inserter{
		graph: make(graph, taxa), guide: index,
		witnesses: make([][3]int, 2*taxa), parents: make([]int32, 2*taxa), visits: make([]int, 2*taxa),
	}
	for _, l := range order {
		in.limit = max(in.limit, 8*l.length)
	}
	// The vertex that stands for each node of a subset tree, once taxa are placed in all its directions.
	seats, images := seatsOf(taxa, subsets), make([][]int32, len(subsets))
	for i, s := range subsets {
		images[i] = slices.Repeat([]int32{-1}, 2*s.Tree.Edges())
	}
	seat := func(taxon int) (*topology.Tree, []int32, topology.Arc) {
		return subsets[seats[taxon].subset].Tree, images[seats[taxon].subset], topology.Edge(seats[taxon].taxon).Arc()
	}
	second := order[0].to
	in.link(0, int32(second))
	in.witnesses[0][0], in.parents[0] = second, -1
	for _, taxon := range [2]int{0, second} {
		_, own, tip := seat(taxon)
		own[tip] = int32(taxon)
	}
	for i, l := range order[1:] {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		m.Reporter.Progress("Merging", float64(i)/float64(taxa), "")
		t, own, tip := seat(l.to)
		if ends, fork := attachment(t, own, tip.Reverse()); fork != topology.None {
			own[fork] = in.insert(l, ends)
		} else {
			in.insert(l, [2]int32{0, int32(second)})
		}
		own[tip] = int32(l.to)
	}
	return in.tree(taxa), nil
}

// attachment looks from a new tip for the edge of the placed taxa's tree that it hangs
// from. It returns the images of that edge's ends, -1 where there are none, and the
// node between them, which is None unless there are two.
func attachment(t *topology.Tree, images []int32, a topology.Arc) (ends [2]int32, fork topology.Arc) {
	node := nodeOf(t, a)
	if images[node] >= 0 || t.IsTip(a) {
		return [2]int32{images[node], -1}, topology.None
	}
	left, right := t.Children(a)
	one, oneFork := attachment(t, images, left)
	other, otherFork := attachment(t, images, right)
	switch {
	case one[0] < 0:
		return other, otherFork
	case other[0] < 0:
		return one, oneFork
	}
	return [2]int32{one[0], other[0]}, node
}

// markPath marks the vertices between two, and returns the one after the first.
func (in *inserter) markPath(ends [2]int32) int32 {
	// Both ends climb in step, so the cost is that of the path and not of its depth.
	in.turn += 3
	climbs := [2][]int32{{ends[0]}, {ends[1]}}
	in.visits[ends[0]], in.visits[ends[1]] = in.turn-2, in.turn-1
	for side := 0; ; side = 1 - side {
		v := in.parents[climbs[side][len(climbs[side])-1]]
		if v < 0 {
			continue
		}
		if in.visits[v] == in.turn-1-side {
			climbs[1-side] = climbs[1-side][:slices.Index(climbs[1-side], v)+1]
			slices.Reverse(climbs[1])
			path := append(climbs[0], climbs[1]...)
			for _, v := range path {
				in.visits[v] = in.turn
			}
			return path[1]
		}
		in.visits[v], climbs[side] = in.turn-2+side, append(climbs[side], v)
	}
}

// vote returns the direction from a vertex in which the guide has a taxon, or -1.
func (in *inserter) vote(v int32, taxon int) int {
	w, direction, least := in.witnesses[v], -1, math.Inf(1)
	for i := range w {
		near, far := in.guide.Distance(taxon, w[i]), in.guide.Distance(w[(i+1)%3], w[(i+2)%3])
		if max(near, far) > in.limit {
			return -1
		}
		if near+far < least {
			direction, least = i, near+far
		}
	}
	return direction
}

// insert adds a taxon on the path between two vertices, or on what hangs from it,
// and returns the vertex of the path at which its way leaves.
func (in *inserter) insert(l link, ends [2]int32) int32 {
	best := candidate{from: ends[0], to: in.markPath(ends), anchor: -1}
	in.queue = append(in.queue[:0], best)
	for i := 0; i < len(in.queue); i++ {
		c := in.queue[i]
		if c.votes > best.votes {
			best = c
		}
		if c.to == ends[1] || len(in.graph[c.to]) == 1 {
			continue
		}
		direction := in.vote(c.to, l.to)
		if direction >= 0 && in.graph[c.to][direction] == c.from {
			c.votes--
		}
		for j, v := range in.graph[c.to] {
			next := candidate{c.to, v, c.anchor, c.votes}
			if j == direction {
				next.votes++
			}
			if next.anchor < 0 && in.visits[v] != in.turn {
				next.anchor = c.to
			}
			if v != c.from {
				in.queue = append(in.queue, next)
			}
		}
	}
	if middle := in.subdivide(best.from, best.to, l); best.anchor < 0 {
		return middle
	}
	return best.anchor
}

// subdivide hangs a taxon from a new vertex between two neighbours.
func (in *inserter) subdivide(u, v int32, l link) int32 {
	middle, tip := in.add(), int32(l.to)
	i, j := slices.Index(in.graph[u], v), slices.Index(in.graph[v], u)
	in.graph[u][i], in.graph[v][j] = middle, middle
	in.graph[middle], in.graph[tip] = []int32{u, v, tip}, []int32{middle}
	in.witnesses[middle], in.witnesses[tip][0] = [3]int{in.witnesses[v][j], in.witnesses[u][i], l.to}, l.from
	if in.parents[u] == v {
		u, v = v, u
	}
	in.parents[tip], in.parents[v], in.parents[middle] = middle, middle, u
	return middle
}
