package crossval

import (
	"context"

	"phylo/internal/likelihood"
	"phylo/internal/search"
	"phylo/internal/split"
	"phylo/internal/topology"
)

// The precision of every fit, which is that of a search's last.
const (
	fitTolerance = 0.01
	fitLoss      = 1e-4
)

// refitter fits lengths and models to one topology after another, each from the optimum before.
type refitter struct {
	tree   *topology.Tree
	parts  []*likelihood.Partition
	engine *likelihood.Engine
	change float64 // the length of a branch that carries one change
}

// newRefitter goes on from a fit to some partitions, which it does not change.
func newRefitter(fit search.Snapshot, parts []*likelihood.Partition, o likelihood.Options) *refitter {
	r := &refitter{parts: likelihood.Clone(parts), change: 1 / float64(len(columns(parts)))}
	r.tree = fit.Restore(r.parts)
	r.engine = likelihood.New(r.tree, r.parts, o)
	return r
}

// fitAfresh fits a topology with no help from its lengths or from any earlier fit.
func fitAfresh(ctx context.Context, t *topology.Tree, parts []*likelihood.Partition, o likelihood.Options) (*refitter, error) {
	fit, err := search.Run(ctx, likelihood.Clone(parts), search.Options{Strategy: search.None, Start: t, Engine: o})
	if err != nil {
		return nil, err
	}
	r := newRefitter(fit, parts, o)
	r.engine.Narrow(fitLoss)
	// Each fit narrows the engine afresh, which can undo the same swap time after time.
	const maxRounds = 10
	for round := 0; round < maxRounds && r.swapEach(ctx, nil); round++ {
		r.engine.Fit(ctx, fitTolerance, fitLoss)
	}
	return r, ctx.Err()
}

// longestGuess bounds the first length of a new branch, since a fit is slow to leave a long one.
const longestGuess = 0.05

// moveTo fits another topology. The branches that it shares with the last keep their lengths.
func (r *refitter) moveTo(ctx context.Context, next *topology.Tree) {
	edgeOf := make(map[split.Key]int, r.tree.Edges())
	for e, key := range r.tree.Splits() {
		edgeOf[key] = e
	}
	old, state, sets := r.tree.State().Lengths, next.State(), r.tree.Sets()
	near := make([]bool, r.tree.Edges())
	for e, key := range next.Splits() {
		from, shared := edgeOf[key]
		if shared {
			copy(state.Lengths[e*sets:][:sets], old[from*sets:])
			continue
		}
		for i := e * sets; i < (e+1)*sets; i++ {
			state.Lengths[i] = min(old[i], longestGuess) // a move keeps the numbers of most edges
		}
		for _, a := range next.Around(nil, topology.Edge(e), swapRadius-1) {
			near[a.Edge()] = true
		}
	}
	r.tree.Restore(state)
	// With the branches near the move settled first, the whole fit has little to do.
	for range 2 {
		for _, a := range r.tree.PreOrder(nil, r.tree.Top()) {
			if near[a.Edge()] {
				r.engine.OptimiseEdge(a.Edge(), fitTolerance/5)
			}
		}
	}
	r.swapEach(ctx, near)
	r.engine.Fit(ctx, fitTolerance, fitLoss)
}

// With few sites, the lengths of one topology have many optima: two changes can be a gain
// and a loss or two gains, on different branches, and a fit keeps the story that it starts with.
const (
	swapRadius = 4 // of the branches that are refitted around one that is emptied or filled
	// Lengths, in changes.
	emptyBranch  = 0.3
	filledBranch = 4
	shortBranch  = 8 // a longer one is not in doubt
)

// swapEach empties each short branch, and fills each empty one, and reports whether the neighbours
// of any then found a better optimum. It keeps to the marked edges unless those are nil.
func (r *refitter) swapEach(ctx context.Context, marked []bool) bool {
	start := r.engine.LogLikelihood(0)
	value := start
	for _, a := range r.tree.PreOrder(nil, r.tree.Top()) {
		if e := a.Edge(); (marked == nil || marked[e]) && r.tree.Length(e, 0) < shortBranch*r.change && ctx.Err() == nil {
			value = r.swap(e, value)
		}
	}
	return value > start+2*fitTolerance
}

// swap empties or fills a branch if that beats the log-likelihood, and returns the higher.
func (r *refitter) swap(e topology.Edge, toBeat float64) float64 {
	const rounds = 5
	isEmpty := func() bool { return r.tree.Length(e, 0) < emptyBranch*r.change }
	wasEmpty, length := isEmpty(), r.engine.MinLength()
	if wasEmpty {
		length = filledBranch * r.change
	}
	r.tree.Begin()
	for set := range r.tree.Sets() {
		r.tree.SetLength(e, set, length)
	}
	var value float64
	neighbours := r.tree.Around(nil, e, swapRadius)[1:]
	for round := 0; round < rounds && isEmpty() != wasEmpty; round++ {
		for _, a := range neighbours {
			r.engine.OptimiseEdge(a.Edge(), fitTolerance/5)
		}
		value = r.engine.OptimiseEdge(e, fitTolerance/5)
	}
	if !(value > toBeat+fitTolerance/2) {
		r.tree.Undo()
		return toBeat
	}
	r.tree.Keep()
	return value
}
