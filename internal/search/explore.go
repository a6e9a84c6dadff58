package search

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
)

// drift is how much a kick may lose and still be kept: plateaus have exits too.
const drift = 0.05

// sampleKicks are enough to tell that the rest of a round would gain nothing of note.
const sampleKicks = 192

// round is one step's kicks.
type round struct {
	Kicks int
	Gain  float64
}

// explore makes one round of kicks, and reports whether more are likely to pay.
func (s *searcher) explore(ctx context.Context, b budget, rng *rand.Rand) (more bool, err error) {
	batch := min(max(s.tree.Taxa()/12, 8), 64)
	members, err := s.muster(batch)
	if err != nil {
		return false, err
	}
	defer s.dismiss()
	ground, err := members.survey(ctx, rng)
	if err != nil || ctx.Err() != nil {
		return false, err
	}
	for _, c := range members {
		c.terrain, c.funnel = ground, narrowFunnel(c.meanChanges())
		defer func() { c.terrain = nil }()
	}
	// A pass is enough kicks to disturb every target once.
	targets := ground.targets
	pass, b := max(len(targets)/4, 1), b.scaled(len(targets))
	kicks := min(max(pass, b.least/3), s.quota()/100)
	batches := max((kicks+batch/2)/batch, 1)

	s.value = s.engine.LogLikelihood(0)
	before, wins := s.beginTest(), 0
	outcomes, ways := make([]outcome, batch), perturbations()
	for i := range batches {
		seed := rng.Uint64()
		ground.follow(s.tree)
		err := members.share(ctx, batch, func(c *climber, lane int) {
			// The kicks of a batch are spread over the tree, so that few clash.
			rng := rand.New(rand.NewPCG(seed, uint64(lane)))
			place := (float64(lane) + (float64(i)+rng.Float64())/float64(batches)) / float64(batch)
			o := &outcomes[lane]
			o.centre = targets[min(int(place*float64(len(targets))), len(targets)-1)]
			o.patch, o.gain = c.kick(ctx, o.centre, ways[rng.IntN(len(ways))], rng)
		})
		if err != nil || ctx.Err() != nil {
			return false, err
		}
		wins += s.adopt(outcomes, members)
		done := float64(i+1) / float64(batches)
		s.report(done)
		if (i+1)*batch >= sampleKicks && (s.value-before)/done < b.negligible(s.value) {
			break
		}
	}
	if err := s.smooth(ctx, members); err != nil {
		return false, err
	}
	s.state.Rounds = append(s.state.Rounds, round{batch * batches, s.value - before})
	s.state.Left = b.left(s.state.Rounds, pass, s.value)
	return s.state.Left > 0 && s.passesTest(wins), nil
}

// adopt applies the kicks that paid, best first, so far as they still do, and
// returns how many were clear gains.
func (s *searcher) adopt(outcomes []outcome, members crew) (wins int) {
	slices.SortStableFunc(outcomes, func(a, b outcome) int { return cmp.Compare(b.gain, a.gain) })
	s.value = s.engine.LogLikelihood(outcomes[0].centre)
	for _, o := range outcomes {
		if !(o.gain > -drift) {
			break
		}
		if before := s.value; s.take(o, -drift, members) && s.value > before+2*drift {
			wins++
		}
	}
	return wins
}
