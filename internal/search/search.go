// Package search looks for the tree of highest likelihood.
//
// A search builds a parsimony tree, climbs from it by SPR moves, and then kicks
// the weak regions out of their local optima. It runs as a series of steps, each a
// function of the state before it and of a random stream of its own. The state is
// what a checkpoint holds, so neither interruptions nor threads change the result.
package search

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"phylo/internal/alignment"
	"phylo/internal/likelihood"
	"phylo/internal/parsimony"
	"phylo/internal/run"
	"phylo/internal/topology"
)

// Options configure a search.
type Options struct {
	Strategy Strategy
	Stop     Stop
	// Patience is how many slow rounds in a row may fail validation before Holdout ends.
	Patience int
	// Start, if not nil, is the only starting tree. It must satisfy Constraint, and is not changed.
	Start *topology.Tree
	// Warm says that the lengths of Start are nearly right. Otherwise they are guessed afresh.
	Warm       bool
	Constraint *topology.Constraint
	Engine     likelihood.Options
	// SpareMemory is how many bytes may go to copies of the tree, for threads to work on.
	SpareMemory int64
	// SectorTaxa, if not 0, is the most leaves whose messages fit in memory at once.
	SectorTaxa int

	// Seed and Name choose the random streams. Name is also the search's key in the checkpoint.
	Seed       uint64
	Name       string
	Checkpoint *run.Checkpoint // may be nil
	Reporter   run.Reporter    // may be nil
	// Observer, if not nil, is told of each start and each accepted tree, which it must not
	// keep or change. The log-likelihood is approximate. A resumed search tells only of what is left.
	Observer func(t *topology.Tree, logLikelihood float64)

	heldOut []*likelihood.Partition // the sites that Holdout validates on
}

type phase uint8

const (
	starting phase = iota
	climbing
	exploring
	finishing
	finished
)

// state is all that a search carries from one step to the next.
type state struct {
	Step    int
	Phase   phase
	Start   int // equal to the number of starts once only the best is left
	Current Snapshot
	Best    *Snapshot // of the starts that are done
	Queue   []topology.Edge
	Rounds  []round
	Left    int // kicks, if no more gain
	SPR     rounds
	NNI     candidates
}

type searcher struct {
	Options
	*climber
	plan        effort
	state       state
	matrix      *parsimony.Matrix
	copies      []*climber
	sitesBefore []float64
	shown       float64 // the share of the work that was last reported as done
}

// Run searches, and leaves the partitions fitted to the best tree. If ctx is
// cancelled it returns the error with the best tree so far, if there is one.
func Run(ctx context.Context, parts []*likelihood.Partition, o Options) (Snapshot, error) {
	if o.Strategy == Holdout && o.heldOut == nil {
		return holdOut(ctx, parts, o)
	}
	if o.InSectors(len(parts[0].Patterns.Rows)) {
		return draftInSectors(ctx, parts, o)
	}
	s := &searcher{Options: o, plan: o.Strategy.effort(len(parts[0].Patterns.Rows), isSparse(parts), o.Warm)}
	s.Reporter = cmp.Or[run.Reporter](s.Reporter, run.Silent{})
	if s.Start != nil {
		s.plan.starts = 1
	}
	s.Checkpoint.Load(s.Name, &s.state)
	for s.state.Phase != finished {
		before := s.state.best()
		err := s.prepare(ctx, parts)
		if err == nil {
			err = s.step(ctx, run.Stream(s.Seed, s.Name, s.state.Step+1))
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return s.bestSoFar(before), err
		}
		if math.IsNaN(s.value) || math.IsInf(s.value, 0) {
			return Snapshot{}, fmt.Errorf("the search reached a log-likelihood of %v", s.value)
		}
		s.state.Step++
		s.state.Current = s.snapshot()
		if err := s.Checkpoint.Store(s.Name, s.state); err != nil {
			return Snapshot{}, err
		}
	}
	s.state.Current.Restore(parts)
	return s.state.Current, nil
}

func (s *state) best() Snapshot {
	if s.Best != nil && s.Best.LogLikelihood > s.Current.LogLikelihood {
		return *s.Best
	}
	return s.Current
}

// bestSoFar includes what an interrupted step had achieved.
func (s *searcher) bestSoFar(before Snapshot) Snapshot {
	if s.climber != nil && (before.Rates == nil || s.state.Phase == climbing && s.value > before.LogLikelihood) {
		return s.snapshot()
	}
	return before
}

// prepare puts the climber in the current state. That is done before every step,
// so that a step runs alike whether or not the search was resumed.
func (s *searcher) prepare(ctx context.Context, parts []*likelihood.Partition) error {
	if s.climber == nil {
		s.matrix = newMatrix(parts, s.Engine)
		first := s.state.Current.Tree
		if s.state.Step == 0 {
			t, err := s.startingTree(ctx, likelihood.Sets(parts))
			if err != nil {
				return err
			}
			first = t.State()
		}
		s.climber = newClimber(topology.Restored(first), parts, s.matrix, s.Constraint, s.Engine)
	}
	if s.state.Step > 0 {
		s.restore(s.state.Current)
	}
	return nil
}

func newMatrix(parts []*likelihood.Partition, o likelihood.Options) *parsimony.Matrix {
	var patterns []*alignment.Patterns
	for _, p := range parts {
		patterns = append(patterns, p.Patterns)
	}
	return parsimony.NewMatrix(patterns, o.ISA)
}

func (s *searcher) startingTree(ctx context.Context, sets int) (*topology.Tree, error) {
	if s.Start != nil {
		return s.Start, nil
	}
	s.report(0)
	rng := run.Stream(s.Seed, s.Name+"/start", s.state.Start)
	var best *parsimony.Scorer
	for range 1 + s.plan.spareTrees {
		fitch, err := parsimony.Stepwise(ctx, s.matrix, sets, s.Constraint, rng)
		if err == nil {
			err = fitch.Climb(ctx, parsimony.Reach{Radius: 20, Slack: 20}, rng)
		}
		if err != nil {
			return nil, err
		}
		if best == nil || fitch.Score() < best.Score() {
			best = fitch
		}
	}
	if s.plan.spareTrees == 0 {
		return best.Tree(), nil
	}
	return best.Tree(), best.Climb(ctx, parsimony.Reach{Radius: math.MaxInt, Slack: math.MaxInt32}, nil)
}

func (s *searcher) step(ctx context.Context, rng *rand.Rand) error {
	switch s.state.Phase {
	case starting:
		return s.begin(ctx)
	case climbing:
		switch s.Strategy {
		case SPR, Holdout:
			s.sprRound(ctx)
		case Draft:
			s.draft(ctx)
		case NNI:
			return s.iterate(ctx, rng)
		default:
			return s.climb(ctx)
		}
	case exploring:
		b, rugged := s.plan.best, s.plan.rugged != budget{} && s.meanChanges() >= ruggedChanges
		if rugged {
			b = s.plan.rugged
		}
		if s.state.Start < s.plan.starts && s.plan.starts > 1 {
			b = s.plan.each
		}
		more, err := s.explore(ctx, b, rng)
		if err != nil || ctx.Err() != nil {
			return err
		}
		if !more {
			s.nextStart()
		} else if rugged && len(s.state.Rounds) == 1 {
			s.queueAll()
		}
	default:
		s.report(0)
		if s.Strategy != None && s.Strategy != SPR && s.Strategy != Holdout {
			if err := s.polish(ctx); err != nil {
				return err
			}
		}
		s.value = s.engine.Fit(ctx, 0.01, 1e-4)
		s.state.Phase = finished
		s.report(1)
	}
	return nil
}

// begin gives a starting tree lengths and a model.
func (s *searcher) begin(ctx context.Context) error {
	if s.state.Start > 0 {
		t, err := s.startingTree(ctx, s.tree.Sets())
		if err != nil {
			return err
		}
		s.tree.Restore(t.State())
	}
	if !s.Warm {
		s.fitch.SetLengths()
	}
	for e := range topology.Edge(s.tree.Edges()) {
		for set := range s.tree.Sets() { // a branch of no length can make a site impossible
			s.tree.SetLength(e, set, min(max(s.tree.Length(e, set), s.engine.MinLength()), likelihood.MaxLength))
		}
	}
	saturated := !s.Warm && isSaturated(s.tree)
	if s.Strategy == None || s.Strategy == Polish || s.tree.Taxa() == 3 {
		s.value, s.state.Phase = firstFit(ctx, s.engine, s.parts, 1, saturated), finishing
	} else {
		s.value = firstFit(ctx, s.engine, s.parts, 10, saturated)
		s.queueAll()
	}
	s.observe()
	return nil
}

// queueAll begins a climb that tries every subtree.
func (s *searcher) queueAll() {
	s.enqueue(s.tree.PreOrder(nil, s.tree.Top()))
	s.state.Queue, s.state.Phase = s.takeQueue(), climbing
}

// quota is how many edges one step may try: about a minute's work, which is all that a kill can lose.
func (s *searcher) quota() int { return max(5e8/s.engine.Cost(), 100) }

// climb works through the queue, and refits the model once it is empty.
func (s *searcher) climb(ctx context.Context) error {
	members, err := s.muster(mostStretches(s.tree))
	if err != nil {
		return err
	}
	s.value, s.funnel = s.engine.LogLikelihood(0), wideFunnel(s.meanChanges())
	for _, c := range members {
		c.funnel, c.record = s.funnel, s.value
	}
	s.enqueueEdges(s.state.Queue...)
	for tried := 0; len(s.queue) > 0 && tried < s.quota() && err == nil; tried += len(s.round) {
		limit := min(stretchEdges*mostStretches(s.tree), s.quota())
		if s.Stop != Epsilon { // the tests judge whole sweeps
			limit = len(s.queue)
		}
		s.beginTest()
		if err = s.sweepTogether(ctx, members, limit, (*climber).improveBoth); ctx.Err() != nil || !s.passesTest(s.promising) {
			s.takeQueue()
		}
		s.report(1 - float64(len(s.queue))/float64(s.tree.Edges()))
	}
	s.dismiss()
	if s.state.Queue = s.takeQueue(); len(s.state.Queue) == 0 && ctx.Err() == nil && err == nil {
		if s.state.Phase = exploring; len(s.state.Rounds) == 0 {
			s.value = s.engine.Fit(ctx, 1, searchLoss)
		}
	}
	return err
}

// nextStart ends the exploration of one tree.
func (s *searcher) nextStart() {
	st := &s.state
	st.Rounds, st.Left = nil, 0
	if s.plan.starts == 1 || st.Start == s.plan.starts {
		st.Phase, st.Best = finishing, nil
		return
	}
	// Values from narrowed messages are too rough to choose between trees.
	if s.value = s.engine.Evaluate(); st.Best == nil || s.value > st.Best.LogLikelihood {
		best := s.snapshot()
		st.Best = &best
	}
	if st.Start++; st.Start < s.plan.starts {
		st.Phase = starting
		return
	}
	s.restore(*st.Best)
	st.Best = nil
	s.observe()
}

func (s *searcher) observe() {
	if s.Observer != nil {
		s.Observer(s.tree, s.value)
	}
}
