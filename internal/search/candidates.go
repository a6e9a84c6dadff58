package search

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"phylo/internal/split"
	"phylo/internal/topology"
)

// The settings of IQ-TREE's search (Nguyen et al. 2015).
const (
	candidateCount = 5
	perturbedShare = 0.5 // random interchanges for each inner edge
	idleIterations = 100 // in a row without a better tree, which end the search
)

// candidates is the state of the search NNI.
type candidates struct {
	Trees []topology.State // the best local optima, after the current tree
	Begun bool
	Idle  int
}

// candidate is a tree and its log-likelihood from the stored messages.
type candidate struct {
	state topology.State
	value float64
}

func (c *climber) candidate() candidate { return candidate{c.tree.State(), c.value} }

func (c candidate) fingerprint() split.Key { return topology.Restored(c.state).Fingerprint() }

// iterate is a step of the search NNI: a batch of iterations, each of which perturbs
// one of the candidates and climbs from there. The current tree is the best of them.
func (s *searcher) iterate(ctx context.Context, rng *rand.Rand) error {
	st := &s.state.NNI
	if !st.Begun {
		if err := s.polish(ctx); err != nil {
			return err
		}
		s.value, st.Begun = s.engine.Fit(ctx, 1, searchLoss), true
		return nil
	}
	batch := min(max(s.quota()/s.tree.Edges()/4, 1), 10)
	members, err := s.muster(batch)
	if err != nil {
		return err
	}
	s.value = s.engine.LogLikelihood(0)
	s.beginTest()
	set := []candidate{s.candidate()}
	for _, state := range st.Trees { // the models may have changed
		s.tree.Restore(state)
		s.value = s.engine.LogLikelihood(0)
		set = append(set, s.candidate())
	}
	seed, paths := rng.Uint64(), make([][]candidate, batch)
	err = members.share(ctx, batch, func(c *climber, lane int) {
		rng := rand.New(rand.NewPCG(seed, uint64(lane)))
		paths[lane] = s.iteration(ctx, c, set[rng.IntN(len(set))].state, set[0].value, rng)
	})
	s.dismiss()
	if err != nil || ctx.Err() != nil {
		s.restore(s.state.Current)
		return err
	}
	wins := 0
	for _, path := range paths {
		end := path[len(path)-1]
		if st.Idle++; end.value <= set[0].value+roundGain || end.fingerprint() == set[0].fingerprint() {
			set = append(set, end)
			continue
		}
		for _, point := range path {
			if point.value > set[0].value {
				s.visit(point)
				s.observe()
			}
		}
		st.Idle, wins, set = 0, wins+1, slices.Insert(set, 0, end)
	}
	s.visit(set[0])
	st.Trees = runnersUp(set)
	if s.reportShare(float64(st.Idle) / idleIterations); st.Idle >= idleIterations || !s.passesTest(wins) {
		s.state.Phase = finishing
	} else if wins > 0 {
		s.value = s.engine.Fit(ctx, 1, searchLoss)
	}
	return nil
}

func (c *climber) visit(other candidate) {
	c.tree.Restore(other.state)
	c.value = other.value
}

// iteration perturbs a tree and climbs. It returns the trees on the way that beat
// the record, and then the last.
func (s *searcher) iteration(ctx context.Context, c *climber, from topology.State, record float64, rng *rand.Rand) (path []candidate) {
	c.scramble(from, perturbedShare, s.Constraint, rng)
	c.accepted = func() {
		if c.value > record {
			path = append(path, c.candidate())
		}
	}
	c.interchangeAll(ctx, s.Constraint, nearMiss)
	c.accepted = nil
	c.value = c.engine.Smooth(roundGain, 1)
	return append(path, c.candidate())
}

// scramble takes up a tree, and makes random interchanges, that many for each inner edge.
func (c *climber) scramble(from topology.State, share float64, constraint *topology.Constraint, rng *rand.Rand) {
	c.tree.Restore(from)
	inner := c.tree.Taxa() - 3
	for range max(int(share*float64(inner)), 1) {
		e := topology.Edge(c.tree.Taxa() + rng.IntN(inner))
		if c.isSpared(e) {
			continue
		}
		c.tree.Begin()
		c.tree.Interchange(e, rng.IntN(2))
		if constraint == nil || constraint.Allows(c.tree) {
			c.tree.Keep()
		} else {
			c.tree.Undo()
		}
	}
	c.value = c.engine.LogLikelihood(0)
}

// runnersUp returns the likeliest different trees after the first.
func runnersUp(set []candidate) (states []topology.State) {
	slices.SortStableFunc(set[1:], func(a, b candidate) int { return cmp.Compare(b.value, a.value) })
	seen := map[split.Key]bool{set[0].fingerprint(): true}
	for _, c := range set[1:] {
		if key := c.fingerprint(); !seen[key] && len(seen) < candidateCount {
			seen[key], states = true, append(states, c.state)
		}
	}
	return states
}
