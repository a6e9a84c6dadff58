package parsimony

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"phylo/internal/run"
	"phylo/internal/topology"
)

const (
	// landmarks is how many edges each new taxon is compared with before it walks.
	landmarks = 2000
	// growRounds of SPR moves follow. Later ones save little on a large tree, and cost as much.
	growRounds = 3
)

// Grow is Stepwise and Climb in time that grows in step with the taxa. Once the tree
// is large, a taxon starts at the cheapest of a sample of its edges, and walks from there.
func Grow(ctx context.Context, m *Matrix, sets, threads int, rng *rand.Rand) (*Scorer, error) {
	order := m.additionOrder(rng)
	t := topology.New(len(order), sets, [3]int(order))
	s, anchor := NewScorer(m, t, nil), topology.Edge(order[0]).Arc()
	placed := min(landmarks/2, len(order))
	for _, taxon := range order[3:placed] {
		t.Insert(taxon, s.cheapestEdge(taxon, anchor, rng))
	}
	for ; placed < len(order); placed *= 2 {
		if err := s.addWave(ctx, order[placed:min(2*placed, len(order))], anchor, threads, rng); err != nil {
			return nil, err
		}
	}
	return s, s.climb(ctx, Reach{Radius: 12, Slack: 8, Share: 0.1}, growRounds, rng)
}

// addWave adds about as many taxa as the tree has.
func (s *Scorer) addWave(ctx context.Context, taxa []int, anchor topology.Arc, threads int, rng *rand.Rand) error {
	arcs := s.tree.PreOrder(nil, anchor.Reverse())
	marks, sets := make([]topology.Arc, min(landmarks, len(arcs))), allocate(landmarks*s.words)
	for i := range marks {
		marks[i] = arcs[i*len(arcs)/len(marks)]
		s.joinAcross(sets[i*s.words:], marks[i])
	}
	chunks := slices.Collect(slices.Chunk(taxa, 32))
	nearest, err := run.Tasks(ctx, nil, "", 0, len(chunks), threads, func(_ context.Context, task int) ([]int, error) {
		chunk, scratch := chunks[task], allocate(s.words)
		best, least := make([]int, len(chunk)), slices.Repeat([]int{math.MaxInt}, len(chunk))
		for mark := range marks {
			for i, taxon := range chunk {
				if cost := s.join(scratch, sets[mark*s.words:], s.tips[taxon*s.words:]); cost < least[i] {
					best[i], least[i] = mark, cost
				}
			}
		}
		return best, nil
	})
	if err != nil {
		return err
	}
	// Taken in the order of the tree, each taxon finds the sets that it needs nearly up to date.
	waiting := make([][]int, len(marks))
	for i, mark := range slices.Concat(nearest...) {
		waiting[mark] = append(waiting[mark], taxa[i])
	}
	for mark, taxa := range waiting {
		for _, taxon := range taxa {
			s.tree.Insert(taxon, marks[mark].Edge())
			s.walkDownhill(topology.Edge(taxon).Arc(), rng)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// walkDownhill moves a subtree for as long as a cheaper place is within reach.
func (s *Scorer) walkDownhill(subtree topology.Arc, rng *rand.Rand) {
	for {
		best := lottery{least: math.MaxInt}
		for _, r := range s.Regrafts(subtree, Reach{Radius: 10, Slack: 8, Share: 0.1}) {
			best.offer(int(r.Changes), r.Target.Edge(), rng)
		}
		if best.least >= 0 {
			return
		}
		s.tree.Move(subtree, best.edge)
	}
}
