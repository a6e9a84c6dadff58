package search

import (
	"context"
	"fmt"

	"phylo/internal/parsimony"
	"phylo/internal/topology"
)

// roundGain is the least gain of a round that succeeds, where no test judges it.
const roundGain = 0.1

// stage is a series of SPR rounds of one kind, which lasts until a round fails.
type stage uint8

// The stages, as in RAxML-NG (Togkousidis et al. 2025).
const (
	fastRounds stage = iota // a regraft must pay before any length is refitted
	slowRounds              // it may pay only afterwards
	wideRounds              // the same, further and with more candidates, unless the search stops early
)

func (st stage) funnel(changes float64) funnel {
	f := wideFunnel(changes)
	switch st {
	case fastRounds:
		f.Radius, f.tried, f.hasty = 10, 1, true
	case slowRounds:
		f.Radius = 10
	default:
		f.Reach, f.scored, f.tried = parsimony.Reach{Radius: 25, Slack: 1.5 * f.Slack, Share: 0.4}, 16, 4
	}
	return f
}

// rounds is the state of the searches SPR and Holdout. A round tries every subtree once.
type rounds struct {
	Stage stage
	Left  []topology.Edge // of the round under way, which may take several steps
	// Before and Sites are the log-likelihood before that round, and each pattern's if a test needs it.
	Before        float64
	Sites         []float64
	Trials, Moves int
	Validation    validation
}

// sprRound goes on with the current round, or begins one.
func (s *searcher) sprRound(ctx context.Context) {
	r := &s.state.SPR
	if s.Strategy == Holdout && r.Validation.Best == nil {
		s.validate(ctx)
	}
	if len(r.Left) == 0 {
		s.beginRound()
	}
	s.narrow(searchLoss)
	s.funnel = r.Stage.funnel(s.meanChanges())
	s.accepted = func() {
		r.Moves++
		s.observeNarrowed()
	}
	count := min(len(r.Left), s.quota())
	s.queue, r.Left = append(s.queue, r.Left[:count]...), r.Left[count:]
	s.sweep(ctx, count)
	s.takeQueue() // the next round tries every subtree anyway
	s.accepted, r.Trials = nil, r.Trials+s.promising
	s.reportShare((float64(r.Stage) + 0.5) / float64(wideRounds+1))
	if len(r.Left) > 0 || ctx.Err() != nil {
		return
	}
	if r.Moves > 0 {
		s.value = s.engine.Smooth(roundGain, 2)
	}
	if !s.roundSucceeded(ctx) {
		s.nextStage(ctx)
	}
	r.Sites = nil
}

func (s *searcher) beginRound() {
	r := &s.state.SPR
	r.Trials, r.Moves = 0, 0
	if s.Stop == Epsilon {
		r.Before = s.engine.Evaluate()
	} else {
		r.Sites = s.engine.Sites()
	}
	for _, a := range s.tree.PreOrder(nil, s.tree.Top()) {
		r.Left = append(r.Left, a.Edge())
	}
}

func (s *searcher) roundSucceeded(ctx context.Context) bool {
	r := &s.state.SPR
	switch {
	case r.Moves == 0:
		return false
	case s.Strategy == Holdout:
		s.validate(ctx)
		return r.Validation.Failures == 0 || r.Stage == slowRounds && r.Validation.Failures < s.Patience
	case s.Stop == Epsilon:
		return s.engine.Evaluate()-r.Before > roundGain
	}
	return s.Stop.passes(r.Sites, s.engine.Sites(), s.engine.Weights(), r.Trials)
}

// nextStage follows a round that failed. Its tree is kept, unless validation prefers an earlier one.
func (s *searcher) nextStage(ctx context.Context) {
	r, last := &s.state.SPR, wideRounds
	if s.Strategy == Holdout {
		s.restore(*r.Validation.Best)
		r.Validation.Failures = 0
	}
	if s.Strategy == Holdout || s.Stop != Epsilon {
		last = slowRounds
	}
	if r.Stage == last {
		s.state.Phase = finishing
		return
	}
	r.Stage++
	s.value = s.engine.Fit(ctx, 1, searchLoss)
}

// narrow narrows the engine, and notes what that loses.
func (c *climber) narrow(loss float64) {
	c.engine.Narrow(loss)
	c.value = c.engine.LogLikelihood(0)
	c.lost = c.engine.Evaluate() - c.value
}

// observeNarrowed puts back what narrow lost, so that values can be compared across its calls.
func (s *searcher) observeNarrowed() {
	if s.Observer != nil {
		s.Observer(s.tree, s.value+s.lost)
	}
}

// reportShare is report for the searches that know only roughly how far they are.
func (s *searcher) reportShare(done float64) {
	s.shown = max(s.shown, min(done, 0.99))
	s.Reporter.Progress("Searching", s.shown, fmt.Sprintf("lnL %.1f", s.value))
}
