package dtm

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"phylo/internal/run"
	"phylo/internal/topology"
)

// rounding is the most that lengths, or shares of one, differ by when they are equal on paper.
const rounding = 1e-9

// mergePairs is TreeMerge (Molloy and Warnow 2019). It merges the pairs of subsets
// along a spanning tree by NJMerge, and folds the results together.
func (m Merger) mergePairs(ctx context.Context, guide *topology.Tree, index *topology.Index, subsets []Subset) (*topology.Tree, error) {
	// Borders come from the root down, so a subset's first leads to it from one that is already linked.
	seats, linked := seatsOf(guide.Taxa(), subsets), make([]bool, len(subsets))
	linked[seats[0].subset] = true
	var links []border
	for _, b := range borders(guide, seats) {
		if !linked[b.below] {
			links, linked[b.below] = append(links, b), true
		}
	}
	largest := len(slices.MaxFunc(subsets, func(a, b Subset) int { return len(a.Taxa) - len(b.Taxa) }).Taxa)
	workers := int(min(int64(m.Threads), 1+m.SpareMemory/TreeMerge.Bytes(2*largest, largest)))
	var done atomic.Int64
	pairs, err := run.Tasks(ctx, nil, "pairs", 0, len(links), workers, func(ctx context.Context, i int) (Subset, error) {
		defer func() { m.Reporter.Progress("Merging", float64(done.Add(1))/float64(len(links)), "") }()
		pair, err := joinNeighbours(ctx, index, []Subset{subsets[links[i].above], subsets[links[i].below]})
		if err == nil {
			makePositive(pair.Tree)
		}
		return pair, err
	})
	if err != nil {
		return nil, err
	}
	if len(pairs) == 0 {
		return topology.Restored(subsets[0].Tree.State()), nil
	}
	all := pairs[0]
	for i := 1; i < len(pairs) && ctx.Err() == nil; i++ {
		all = fold(all, pairs[i], subsets[links[i].above].Taxa)
	}
	return all.Tree, ctx.Err()
}

// makePositive gives the branches without a positive length half of the shortest that is.
func makePositive(t *topology.Tree) {
	shortest := math.Inf(1)
	for e := range topology.Edge(t.Edges()) {
		if length := t.Length(e, 0); length > rounding {
			shortest = min(shortest, length)
		}
	}
	for e := range topology.Edge(t.Edges()) {
		t.SetLength(e, 0, max(t.Length(e, 0), min(shortest/2, 1)))
	}
}

// layer is one of the two trees of a fold, rooted at the first taxon that they share.
type layer struct {
	Subset
	top   topology.Arc
	tips  []topology.Arc // in the result, by taxon of this tree
	first []int          // by edge: the least shared taxon behind it, or none
}

const none = math.MaxInt

func newLayer(s Subset, shared, all []int) *layer {
	l := &layer{Subset: s, top: tipOf(s.Taxa, shared[0]).Reverse(), first: slices.Repeat([]int{none}, s.Tree.Edges())}
	l.tips = slices.Repeat([]topology.Arc{topology.None}, s.Tree.Taxa())
	at := 0
	for own, taxon := range s.Taxa {
		for all[at] != taxon {
			at++
		}
		l.tips[own] = topology.Edge(at).Arc()
	}
	for _, taxon := range shared[1:] {
		l.first[tipOf(s.Taxa, taxon).Edge()] = taxon
	}
	for _, a := range slices.Backward(s.Tree.PreOrder(nil, l.top)) {
		if !s.Tree.IsTip(a) {
			left, right := s.Tree.Children(a)
			l.first[a.Edge()] = min(l.first[left.Edge()], l.first[right.Edge()])
		}
	}
	return l
}

// copy builds the subtree behind a in the result.
func (l *layer) copy(b topology.Builder, a topology.Arc) (clade topology.Arc) {
	if l.Tree.IsTip(a) {
		clade = l.tips[a.Edge()]
	} else {
		left, right := l.Tree.Children(a)
		clade = b.Join(l.copy(b, left), l.copy(b, right))
	}
	b.Lengthen(clade, 0, l.Tree.Length(a.Edge(), 0))
	return clade
}

// side is a subtree without shared taxa, and how far along its path it hangs.
type side struct {
	clade topology.Arc
	share float64
}

// path is what one edge of the shared tree is in a layer.
type path struct {
	sides  []side
	length float64
	end    topology.Arc    // a shared tip, or the arc above a fork
	forks  [2]topology.Arc // in the order of their first shared taxa
}

// follow goes down from a to the next node of the shared tree, copying what hangs on the way.
func (l *layer) follow(b topology.Builder, a topology.Arc) (p path) {
	for p.length = l.Tree.Length(a.Edge(), 0); !l.Tree.IsTip(a); p.length += l.Tree.Length(a.Edge(), 0) {
		left, right := l.Tree.Children(a)
		if l.first[left.Edge()] > l.first[right.Edge()] {
			left, right = right, left
		}
		if p.forks = [2]topology.Arc{left, right}; l.first[right.Edge()] != none {
			break
		}
		p.sides, a = append(p.sides, side{l.copy(b, right), p.length}), left
	}
	for i := range p.sides {
		p.sides[i].share /= p.length
	}
	p.end = a
	return p
}

// fold combines two trees that agree on their shared taxa. What hangs from an edge of
// the shared tree in either is attached in order of its place along that edge.
func fold(accumulated, pair Subset, shared []int) Subset {
	taxa := union(accumulated, pair)
	b := topology.NewBuilder(len(taxa), 1)
	one, other := newLayer(accumulated, shared, taxa), newLayer(pair, shared, taxa)
	var combine func(x, y topology.Arc) topology.Arc
	combine = func(x, y topology.Arc) (clade topology.Arc) {
		p, q := one.follow(b, x), other.follow(b, y)
		if one.Tree.IsTip(p.end) {
			clade = one.tips[p.end.Edge()]
		} else {
			clade = b.Join(combine(p.forks[0], q.forks[0]), combine(p.forks[1], q.forks[1]))
		}
		// From the far end up. Two sides that tie become sisters, unless they come from one tree.
		at := 1.0
		slices.Reverse(p.sides)
		slices.Reverse(q.sides)
		for len(p.sides)+len(q.sides) > 0 {
			lead := farthest(p.sides) - farthest(q.sides)
			s := side{topology.None, max(farthest(p.sides), farthest(q.sides))}
			if lead > -rounding {
				s.clade, p.sides = p.sides[0].clade, p.sides[1:]
			}
			if lead < rounding {
				s.clade, q.sides = b.Join(s.clade, q.sides[0].clade), q.sides[1:]
			}
			b.Lengthen(clade, 0, (at-s.share)*p.length)
			clade, at = b.Join(clade, s.clade), s.share
		}
		b.Lengthen(clade, 0, at*p.length)
		return clade
	}
	var rest topology.Arc
	if len(shared) == 1 {
		rest = b.Join(one.copy(b, one.top), other.copy(b, other.top))
	} else {
		rest = combine(one.top, other.top)
	}
	merged := b.Finish(b.Join(tipOf(taxa, shared[0]), rest))
	makePositive(merged)
	return Subset{taxa, merged}
}

func farthest(sides []side) float64 {
	if len(sides) == 0 {
		return -1
	}
	return sides[0].share
}
