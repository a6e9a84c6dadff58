package parsimony

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"phylo/internal/topology"
)

// Stepwise builds a tree by adding the taxa in random order, each where it costs
// least. Under a constraint, which may be nil, it adds only the unconstrained
// taxa, to some resolution of the constraint.
func Stepwise(ctx context.Context, m *Matrix, sets int, c *topology.Constraint, rng *rand.Rand) (*Scorer, error) {
	order := m.additionOrder(rng)
	var t *topology.Tree
	if c == nil {
		t = topology.New(len(order), sets, [3]int(order))
	} else {
		t = c.Resolved(sets)
	}
	s := NewScorer(m, t, c.Guard(t))
	anchor := order[0]
	if c != nil {
		anchor = c.AnyTaxon()
	}
	for i, taxon := range order {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if c == nil && i >= 3 || c != nil && !c.Has(taxon) {
			t.Insert(taxon, s.cheapestEdge(taxon, topology.Edge(anchor).Arc(), rng))
		}
	}
	return s, nil
}

// additionOrder is random, except that taxa with much less data than others come
// later. Added early, fragments that do not overlap would be joined by chance.
func (m *Matrix) additionOrder(rng *rand.Rand) []int {
	order, keys := make([]int, len(m.known)), make([]float64, len(m.known))
	for taxon, known := range m.known {
		order[taxon], keys[taxon] = taxon, float64(known+1)*(2+rng.Float64())
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(keys[b], keys[a]) })
	return order
}

// cheapestEdge tries a new taxon on every edge, walking from the tip anchor.
func (s *Scorer) cheapestEdge(taxon int, anchor topology.Arc, rng *rand.Rand) topology.Edge {
	added, top := s.sets(topology.Edge(taxon).Arc()), anchor.Reverse()
	left, right := s.tree.Children(top)
	best := lottery{least: s.step(s.level(0), s.updated(left), s.updated(right), s.sets(anchor), added), edge: anchor.Edge(), ties: 1}
	var descend func(a topology.Arc, rest []uint64, depth int)
	descend = func(a topology.Arc, rest []uint64, depth int) {
		if s.tree.IsTip(a) {
			return
		}
		next := s.level(depth)
		target, sibling := s.tree.Children(a)
		for range 2 {
			best.offer(s.step(next, rest, s.sets(sibling), s.sets(target), added), target.Edge(), rng)
			descend(target, next, depth+1)
			target, sibling = sibling, target
		}
	}
	descend(top, s.sets(anchor), 0)
	return best.edge
}

// lottery keeps the cheapest edge offered, choosing evenly among ties.
type lottery struct {
	least, ties int
	edge        topology.Edge
}

func (l *lottery) offer(cost int, e topology.Edge, rng *rand.Rand) {
	if cost < l.least {
		*l = lottery{least: cost, ties: 1, edge: e}
	} else if cost == l.least {
		if l.ties++; rng != nil && rng.IntN(l.ties) == 0 {
			l.edge = e
		}
	}
}

// Tree returns the tree that s follows.
func (s *Scorer) Tree() *topology.Tree { return s.tree }

// Climb makes SPR moves until a round of them saves no change. Unless rng is nil, moves that
// cost nothing are made too, since they lead off the plateaus on which parsimony stalls.
func (s *Scorer) Climb(ctx context.Context, reach Reach, rng *rand.Rand) error {
	return s.climb(ctx, reach, math.MaxInt, rng)
}

func (s *Scorer) climb(ctx context.Context, reach Reach, rounds int, rng *rand.Rand) error {
	t := s.tree
	var arcs []topology.Arc
	for saved := 1; saved > 0 && rounds > 0; rounds-- {
		saved = 0
		arcs = t.PreOrder(arcs[:0], t.Top())
		for _, a := range arcs {
			if err := ctx.Err(); err != nil {
				return err
			}
			for _, subtree := range [2]topology.Arc{a, a.Reverse()} {
				if t.IsTip(subtree.Reverse()) {
					continue
				}
				best := lottery{least: math.MaxInt}
				for _, r := range s.Regrafts(subtree, reach) {
					best.offer(int(r.Changes), r.Target.Edge(), rng)
				}
				if best.least < 0 || best.least == 0 && rng != nil {
					t.Move(subtree, best.edge)
					saved -= best.least
				}
			}
		}
	}
	return nil
}
