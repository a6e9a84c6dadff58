package crossval

import (
	"context"
	"fmt"

	"phylo/internal/likelihood"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/split"
	"phylo/internal/topology"
)

// step is a tree, as the links in which it differs from the one before.
type step struct {
	// Links are each an arc and the exclusive or of its two successors, so a step is its own inverse.
	Links [][2]topology.Arc
	Value float64 // the log-likelihood of the training sites
}

// trajectory is a series of topologies. A move takes a few bytes, however large the tree.
type trajectory struct {
	steps  []step
	latest []topology.Arc
}

func (y *trajectory) add(t *topology.Tree, value float64) {
	next, s := t.State().Next, step{Value: value}
	for arc, successor := range next {
		if y.latest != nil {
			successor ^= y.latest[arc]
		}
		if successor != 0 || y.latest == nil {
			s.Links = append(s.Links, [2]topology.Arc{topology.Arc(arc), successor})
		}
	}
	y.steps, y.latest = append(y.steps, s), next
}

// cursor moves along a trajectory in either direction.
type cursor struct {
	steps []step
	taken int
	state topology.State
}

func newCursor(steps []step, sets int) *cursor {
	arcs := len(steps[0].Links)
	return &cursor{steps: steps, state: topology.State{Next: make([]topology.Arc, arcs), Lengths: make([]float64, arcs/2*sets)}}
}

// at returns tree i, with no lengths.
func (c *cursor) at(i int) *topology.Tree {
	for _, s := range c.steps[min(c.taken, i+1):max(c.taken, i+1)] {
		for _, link := range s.Links {
			c.state.Next[link[0]] ^= link[1]
		}
	}
	c.taken = i + 1
	return topology.Restored(c.state)
}

// What a search's name is followed by in the checkpoint, for its trees and their test scores.
const (
	treesKey = "/trees"
	curveKey = "/test"
)

// recorder keeps the start of a search and each improvement on its best tree so far.
// Each is stored at once. A resumed search may tell of some again, but they no longer improve.
type recorder struct {
	trajectory
	checkpoint   *run.Checkpoint
	name         string
	fingerprints []split.Key
}

func (r *recorder) key(i int) string { return fmt.Sprint(r.name, "#", i) }

func (r *recorder) load() {
	for s := (step{}); r.checkpoint.Load(r.key(len(r.steps)), &s); s = (step{}) {
		r.steps = append(r.steps, s)
	}
	if len(r.steps) == 0 {
		return
	}
	trees := newCursor(r.steps, 1)
	for i := range r.steps {
		r.fingerprints = append(r.fingerprints, trees.at(i).Fingerprint())
	}
	r.latest = trees.state.Next
}

func (r *recorder) observe(t *topology.Tree, value float64) {
	last := len(r.steps) - 1
	if last >= 0 && !(value > r.steps[last].Value) {
		return
	}
	if fingerprint := t.Fingerprint(); last >= 0 && fingerprint == r.fingerprints[last] {
		r.steps[last].Value = value
	} else {
		r.add(t, value)
		r.fingerprints, last = append(r.fingerprints, fingerprint), last+1
	}
	_ = r.checkpoint.Store(r.key(last), r.steps[last]) // the search itself fails on a value that cannot be stored
}

// endAt returns the steps up to the search's result, which holdout validation may take from earlier on.
func (r *recorder) endAt(final *topology.Tree, value float64) []step {
	fingerprint := final.Fingerprint()
	last := len(r.steps) - 1
	for last >= 0 && r.fingerprints[last] != fingerprint {
		last--
	}
	if last < 0 {
		last = len(r.steps)
		r.add(final, r.steps[last-1].Value)
	}
	r.steps[last].Value = max(r.steps[last].Value, value)
	return r.steps[:last+1]
}

// trace searches a split's training sites, and returns the way that it took and where it ended.
func (s *Split) trace(ctx context.Context, o search.Options) ([]step, *topology.Tree, error) {
	r := recorder{checkpoint: o.Checkpoint, name: o.Name + treesKey}
	r.load()
	o.Observer = func(t *topology.Tree, value float64) {
		if ctx.Err() == nil { // what follows an interruption may have been cut short
			r.observe(t, value)
		}
	}
	found, err := search.Run(ctx, likelihood.Clone(s.train), o)
	if err != nil {
		return nil, nil, err
	}
	final := topology.Restored(found.Tree)
	return r.endAt(final, found.LogLikelihood), final, nil
}
