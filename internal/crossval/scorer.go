package crossval

import (
	"context"

	"phylo/internal/likelihood"
	"phylo/internal/search"
)

// anchorEvery is how many trees lie between fits from scratch.
const anchorEvery = 8

// curve is the log-likelihood of some sites along a trajectory, as far as it is known.
type curve struct {
	Scores []float64
	Latest search.Snapshot // the fit of the last tree
	Best   int             // the position of the highest score
	// BestSites has the log-likelihood of each pattern on that tree.
	BestSites []float64
}

// scorer draws a curve.
type scorer struct {
	curve
	steps  []step
	parts  []*likelihood.Partition
	engine likelihood.Options
}

// scoreSteps fits each tree of a trajectory to some partitions, from the optimum of the tree before.
//
// A chain of such fits can hold on to an optimum that the moves have made second best, and
// leaving it would put a false step in the curve. So every few trees, and the last, are also fitted
// from scratch; a better optimum found there is carried back for as long as it is better.
func scoreSteps(ctx context.Context, steps []step, parts []*likelihood.Partition, o search.Options) (curve, error) {
	s := scorer{steps: steps, parts: parts, engine: o.Engine}
	o.Checkpoint.Load(o.Name+curveKey, &s.curve)
	trees := newCursor(steps, likelihood.Sets(parts))
	for len(s.Scores) < len(steps) {
		if err := s.extend(ctx, trees); err != nil {
			return curve{}, err
		}
		if err := o.Checkpoint.Store(o.Name+curveKey, s.curve); err != nil {
			return curve{}, err
		}
		o.Reporter.Progress(scoring, float64(len(s.Scores))/float64(len(steps)), "")
	}
	return s.curve, nil
}

// extend goes as far as the next tree to be fitted from scratch.
func (s *scorer) extend(ctx context.Context, trees *cursor) error {
	first, anchor := len(s.Scores), 0
	if first > 0 {
		anchor = first + (len(s.steps)-1-first)%anchorEvery
		warm := newRefitter(s.Latest, s.parts, s.engine)
		for i := first; i <= anchor && ctx.Err() == nil; i++ {
			warm.moveTo(ctx, trees.at(i))
			s.record(i, warm)
		}
		s.Latest = search.NewSnapshot(warm.tree, warm.parts, 0)
	}
	fresh, err := fitAfresh(ctx, trees.at(anchor), s.parts, s.engine)
	if err != nil || !s.record(anchor, fresh) {
		return err
	}
	s.Latest = search.NewSnapshot(fresh.tree, fresh.parts, 0)
	for i, better := anchor-1, true; i >= 0 && better && ctx.Err() == nil; i-- {
		fresh.moveTo(ctx, trees.at(i))
		better = s.record(i, fresh)
	}
	return ctx.Err()
}

// record notes a fit of tree i, and reports whether it is the first or clearly better than the last.
func (s *scorer) record(i int, r *refitter) bool {
	score := r.engine.Evaluate()
	switch {
	case i == len(s.Scores):
		s.Scores = append(s.Scores, score)
	case score > s.Scores[i]+2*fitTolerance:
		s.Scores[i] = score
	default:
		return false
	}
	if score >= s.Scores[s.Best] {
		s.Best, s.BestSites = i, r.engine.Sites()
	}
	return true
}
