package search_test

import (
	"context"
	"fmt"
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
	"phylo/internal/kernel"
	"phylo/internal/likelihood"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/topology"
	"phylo/internal/tree/treetest"
)

const fixedModel = "HKY{3}+F{0.3,0.2,0.2,0.3}+G4{0.7}"

func partitionsOf(t *testing.T, d fixture.Data, model string) []*likelihood.Partition {
	return []*likelihood.Partition{{Patterns: d.Parts[0], Model: d.Model(t, model), Rate: 1}}
}

func quickest(threads int) likelihood.Options {
	return likelihood.Options{ISA: kernel.Supported()[0], Threads: threads}
}

// everyTopology calls visit with each of the (2·taxa-5)!! unrooted trees.
func everyTopology(taxa int, visit func(*topology.Tree)) {
	var extend func(targets []topology.Edge)
	extend = func(targets []topology.Edge) {
		next := 3 + len(targets)
		if next == taxa {
			t := topology.New(taxa, 1, [3]int{0, 1, 2})
			for i, target := range targets {
				t.Insert(3+i, target)
			}
			for e := range topology.Edge(t.Edges()) {
				t.SetLength(e, 0, 0.1)
			}
			visit(t)
			return
		}
		for e := range topology.Edge(taxa + len(targets)) {
			if int(e) < next || int(e) >= taxa {
				extend(append(targets, e))
			}
		}
	}
	extend(nil)
}

func TestSearchFindsTheBestOfAllSevenTaxonTrees(t *testing.T) {
	for seed := range uint64(6) {
		// Few sites and long branches leave parsimony and likelihood room to disagree.
		d := fixture.Simulate(t, fixture.Recipe{Model: fixedModel, Taxa: 7, Sites: 80, MeanLength: 0.3, Seed: seed})
		given := treetest.Parse(t, fmt.Sprintf("((%s,%s),(%s,%s),%s);", d.Taxa[0], d.Taxa[6], d.Taxa[1], d.Taxa[5], d.Taxa[3]))
		taxonOf, err := given.MatchTaxa(d.Taxa, false)
		require.NoError(t, err)
		constraint := topology.NewConstraint(given, taxonOf, 7)

		parts, trees := partitionsOf(t, d, fixedModel), 0
		best := map[*topology.Constraint]float64{nil: math.Inf(-1), constraint: math.Inf(-1)}
		everyTopology(7, func(tree *topology.Tree) {
			trees++
			engine := likelihood.New(tree, parts, quickest(1))
			value := engine.Smooth(0.001, 50)
			if best[nil] = max(best[nil], value); constraint.Allows(tree) {
				best[constraint] = max(best[constraint], value)
			}
		})
		require.Equal(t, 945, trees)

		for c, want := range best {
			found, err := search.Run(t.Context(), partitionsOf(t, d, fixedModel), search.Options{Constraint: c, Engine: quickest(1), Seed: seed})
			require.NoError(t, err)
			assert.InDelta(t, want, found.LogLikelihood, 0.03, "seed %d, constrained %v", seed, c != nil)
			assert.True(t, c == nil || c.Allows(topology.Restored(found.Tree)))
		}
	}
}

func TestEveryStrategyMatchesTheTrueTree(t *testing.T) {
	for _, model := range []string{fixedModel, "LG+G4{0.8}"} {
		d := fixture.Simulate(t, fixture.Recipe{Model: model, Taxa: 14, Sites: 150, MeanLength: 0.08, Seed: 3, Edit: fixture.Untidy})
		truth := likelihood.New(d.Topology(t), partitionsOf(t, d, model), quickest(1)).Smooth(0.001, 50)
		for _, o := range []search.Options{
			{Strategy: search.Fast}, {Strategy: search.Standard}, {Strategy: search.Thorough}, {Stop: search.KH}, {Stop: search.KHMult},
		} {
			o.Engine = quickest(1)
			found, err := search.Run(t.Context(), partitionsOf(t, d, model), o)
			require.NoError(t, err)
			assert.GreaterOrEqual(t, found.LogLikelihood, truth-0.05, "%s %+v", model, o)
		}
	}
}

// tripwire cancels a search at one of its reports of progress.
type tripwire struct {
	run.Silent
	sync.Mutex
	left   int
	cancel context.CancelFunc
}

func (w *tripwire) Progress(string, float64, string) {
	w.Lock()
	defer w.Unlock()
	if w.left--; w.left < 0 {
		w.cancel()
	}
}

// assertUnmoved compares a search on one thread with one that is interrupted ever later, and resumed on up to three.
func assertUnmoved(t *testing.T, taxa, sites int, o search.Options) {
	d := fixture.Simulate(t, fixture.Recipe{Model: fixedModel, Taxa: taxa, Sites: sites, MeanLength: 0.04, Seed: 5, Edit: fixture.Untidy})
	o.Engine = quickest(1)
	want, err := search.Run(t.Context(), partitionsOf(t, d, "GTR+I+G4"), o)
	require.NoError(t, err)

	o.SpareMemory, o.Checkpoint = 1<<30, run.MemoryCheckpoint()
	for attempt := 0; ; attempt++ {
		ctx, cancel := context.WithCancel(t.Context())
		o.Engine, o.Reporter = quickest(1+attempt%3), &tripwire{left: attempt, cancel: cancel}
		got, err := search.Run(ctx, partitionsOf(t, d, "GTR+I+G4"), o)
		cancel()
		if err == nil {
			assert.Greater(t, attempt, 3, "the search was hardly interrupted")
			assert.Equal(t, want, got)
			return
		}
		require.ErrorIs(t, err, context.Canceled)
	}
}

func TestThreadsAndInterruptionsChangeNothing(t *testing.T) {
	assertUnmoved(t, 40, 200, search.Options{Name: "s"})
}

func TestThreadsAndInterruptionsChangeNothingInStretches(t *testing.T) {
	assertUnmoved(t, 230, 200, search.Options{Strategy: search.Fast, Name: "s"})
}

func TestMovesOfStretchesAddUpToTheTrueTree(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: fixedModel, Taxa: 210, Sites: 400, MeanLength: 0.05, Seed: 2})
	truth := likelihood.New(d.Topology(t), partitionsOf(t, d, fixedModel), quickest(1)).Smooth(0.01, 20)
	start := d.Topology(t)
	for i, rng := 0, run.Stream(1, "damage", 0); i < 60; i++ { // far moves, whose mending clashes
		fixture.RandomMove(start, rng)
	}
	for _, stop := range []search.Stop{search.Epsilon, search.KHMult} {
		o := search.Options{Strategy: search.Fast, Stop: stop, Start: start, Engine: quickest(2), SpareMemory: 1 << 30}
		found, err := search.Run(t.Context(), partitionsOf(t, d, fixedModel), o)
		require.NoError(t, err)
		assert.Greater(t, found.LogLikelihood, truth, "stop %d", stop)
		afresh := likelihood.New(topology.Restored(found.Tree), partitionsOf(t, d, fixedModel), quickest(1)).Evaluate()
		assert.InDelta(t, afresh, found.LogLikelihood, 0.1)
	}
}

func TestObserverHearsOfEachAcceptedTree(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: fixedModel, Taxa: 30, Sites: 300, MeanLength: 0.1, Seed: 7})
	start := d.Topology(t)
	for i, rng := 0, run.Stream(1, "damage", 0); i < 20; i++ {
		fixture.RandomMove(start, rng)
	}
	var heard []topology.State
	found, err := search.Run(t.Context(), partitionsOf(t, d, fixedModel), search.Options{
		Strategy: search.Fast, Start: start, Engine: quickest(1),
		Observer: func(tree *topology.Tree, value float64) {
			heard = append(heard, tree.State())
			afresh := likelihood.New(topology.Restored(tree.State()), partitionsOf(t, d, fixedModel), quickest(1)).Evaluate()
			assert.InDelta(t, afresh, value, 5, "rare categories are left out of the value, but no more")
		},
	})
	require.NoError(t, err)
	require.Greater(t, len(heard), 5)
	assert.Equal(t, start.Fingerprint(), topology.Restored(heard[0]).Fingerprint())
	assert.Equal(t, topology.Restored(found.Tree).Fingerprint(), topology.Restored(heard[len(heard)-1]).Fingerprint())
}

func TestShortMemoryChangesNothing(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: fixedModel, Taxa: 150, Sites: 100, MeanLength: 0.1, Seed: 9, Edit: fixture.Untidy})
	o := search.Options{Strategy: search.Fast, Engine: quickest(1)}
	want, err := search.Run(t.Context(), partitionsOf(t, d, fixedModel), o)
	require.NoError(t, err)
	o.Engine.MessageBytes = 1
	got, err := search.Run(t.Context(), partitionsOf(t, d, fixedModel), o)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
