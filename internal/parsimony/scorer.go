package parsimony

import "phylo/internal/topology"

// Scorer keeps the state sets of one tree up to date as it is edited.
type Scorer struct {
	*Matrix
	tree    *topology.Tree
	guard   *topology.Guard
	fresh   *topology.Fresh
	compute func(topology.Arc)
	inner   []uint64   // a vector for each inner edge
	changes []int      // within the subtree that each edge's vector describes
	stack   [][]uint64 // the rest of the tree, at each depth of a walk
	walk    walk
}

// walk is the state of one call of Regrafts.
type walk struct {
	Reach
	subtree   topology.Arc
	sets      []uint64
	base, top int // the cost of staying, and the highest cost to walk on from
	found     []topology.Regraft
}

// Reach limits a walk over regrafts.
type Reach struct {
	// Radius is the greatest depth.
	Radius int
	// The walk ends at edges that cost more than staying by over Slack changes,
	// plus Share of the changes that the subtree adds where it is.
	Slack, Share float64
}

// NewScorer follows t. Only moves that the guard allows are offered; nil allows all.
func NewScorer(m *Matrix, t *topology.Tree, guard *topology.Guard) *Scorer {
	s := &Scorer{
		Matrix: m, tree: t, guard: guard, fresh: t.Watch(false),
		inner: allocate((t.Taxa() - 3) * m.words), changes: make([]int, t.Edges()),
	}
	s.compute = func(a topology.Arc) {
		left, right := t.Children(a)
		s.changes[a.Edge()] = s.changes[left.Edge()] + s.changes[right.Edge()] + m.join(s.sets(a), s.sets(left), s.sets(right))
	}
	return s
}

func (s *Scorer) sets(a topology.Arc) []uint64 {
	e := int(a.Edge())
	if inner := e - s.tree.Taxa(); inner >= 0 {
		return s.inner[inner*s.words:]
	}
	return s.tips[e*s.words:]
}

func (s *Scorer) updated(a topology.Arc) []uint64 {
	s.fresh.Update(a, s.compute)
	return s.sets(a)
}

func (s *Scorer) level(depth int) []uint64 {
	for len(s.stack) <= depth {
		s.stack = append(s.stack, allocate(s.words))
	}
	return s.stack[depth]
}

// Score returns the changes that the tree needs at informative sites.
func (s *Scorer) Score() int {
	left, right := s.tree.Children(s.tree.Top())
	top := s.level(0)
	total := s.join(top, s.updated(left), s.updated(right))
	return total + s.join(top, top, s.sets(s.tree.Top())) + s.changes[left.Edge()] + s.changes[right.Edge()]
}

// Regrafts walks over the edges to which a subtree could move. The result is
// valid until the next call. The subtree must not arrive at a tip.
func (s *Scorer) Regrafts(subtree topology.Arc, reach Reach) []topology.Regraft {
	p, q := s.tree.Children(subtree.Reverse())
	s.walk = walk{Reach: reach, subtree: subtree, sets: s.updated(subtree), found: s.walk.found[:0]}
	one, other := s.updated(p), s.updated(q)
	s.walk.base = s.step(s.level(0), one, one, other, s.walk.sets)
	s.walk.top = s.walk.base + int(reach.Slack+reach.Share*float64(s.walk.base))
	s.guard.Prune(subtree)
	s.descend(p, other, -1, 1)
	s.descend(q, one, -1, 1)
	return s.walk.found
}

// Slack returns how many more changes than staying the latest walk went past.
func (s *Scorer) Slack() int { return s.walk.top - s.walk.base }

// descend scores the edges behind a, at which the rest of the tree has the sets in rest.
func (s *Scorer) descend(a topology.Arc, rest []uint64, parent, depth int) {
	if s.tree.IsTip(a) || s.guard.Blocks(a) {
		return
	}
	w, next := &s.walk, s.level(depth)
	target, sibling := s.tree.Children(a)
	for range 2 {
		cost := s.step(next, rest, s.sets(sibling), s.sets(target), w.sets)
		w.found = append(w.found, topology.Regraft{
			Target: target, Sibling: sibling, Through: a, Parent: int32(parent), Depth: int32(depth), Changes: int32(cost - w.base),
		})
		if depth < w.Radius && cost <= w.top {
			s.descend(target, next, len(w.found)-1, depth+1)
		}
		target, sibling = sibling, target
	}
}

// joinAcross writes the state sets halfway along an edge, and returns the changes that the edge must carry.
func (s *Scorer) joinAcross(dst []uint64, a topology.Arc) int {
	sides := [2][]uint64{s.level(0), s.level(1)}
	for i, side := range [2]topology.Arc{a, a.Reverse()} {
		if s.tree.IsTip(side) {
			sides[i] = s.sets(side)
		} else {
			left, right := s.tree.Children(side)
			s.join(sides[i], s.updated(left), s.updated(right))
		}
	}
	return s.join(dst, sides[0], sides[1])
}

// SetLengths gives each edge a rough length, from the changes that it must carry.
func (s *Scorer) SetLengths() {
	t := s.tree
	for _, a := range t.PreOrder(nil, t.Top()) {
		changes := s.joinAcross(s.level(0), a)
		if t.IsPendant(a.Edge()) {
			changes += s.unique[a.Edge()]
		}
		for set := range t.Sets() {
			t.SetLength(a.Edge(), set, (float64(changes)+0.2)/float64(s.sites))
		}
	}
}
