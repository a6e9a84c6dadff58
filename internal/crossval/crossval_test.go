package crossval

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/alphabet"
	"phylo/internal/fixture"
	"phylo/internal/kernel"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/report"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/split"
	"phylo/internal/topology"
	"phylo/internal/tree"
	"phylo/internal/tree/treetest"
)

func simulated(t *testing.T, r fixture.Recipe) (fixture.Data, *problem.Problem) {
	t.Helper()
	r.Model = "HKY{3}+F{0.3,0.2,0.2,0.3}+G4{0.7}"
	d := fixture.Simulate(t, r)
	p, err := problem.New(d.Dataset, problem.Options{Model: "HKY+G4"}, run.Silent{})
	require.NoError(t, err)
	return d, p
}

func options(splits int, searches ...Search) Options {
	return Options{
		Seed: 1, TestFraction: 0.2, Splits: splits, Searches: searches, Thresholds: DefaultThresholds(),
		Machine: search.Options{Engine: likelihood.Options{ISA: kernel.Supported()[0]}, Reporter: run.Silent{}},
	}
}

func splitOf(t *testing.T, p *problem.Problem, o Options, number int) *Split {
	t.Helper()
	s, err := o.Split(p, number)
	require.NoError(t, err)
	return s
}

func score(t *testing.T, s *Split, trees []*tree.Tree, onlyGains bool, o Options) Curves {
	t.Helper()
	c, err := s.Score(t.Context(), func(yield func(*tree.Tree, error) bool) {
		for i := 0; i < len(trees) && yield(trees[i], nil); i++ {
		}
	}, onlyGains, o)
	require.NoError(t, err)
	return *c
}

// walkAway starts at the true tree, and makes interchanges that each lose one more of its branches.
func walkAway(t *testing.T, d fixture.Data, p *problem.Problem, moves int, rng *rand.Rand) (trees []*tree.Tree) {
	current, err := p.Topology(d.True)
	require.NoError(t, err)
	edges := current.InnerEdges()
	trees = append(trees, p.Bare(current))
	for _, i := range rng.Perm(len(edges))[:moves] {
		current.Interchange(edges[i], rng.IntN(2))
		trees = append(trees, p.Bare(current))
	}
	return trees
}

func TestPlantedTrajectoriesGetTheirTrends(t *testing.T) {
	d, p := simulated(t, fixture.Recipe{Taxa: 16, Sites: 1500, MeanLength: 0.1, Seed: 1})
	o := options(10)
	o.TrueTree = d.True
	var away, towards []Curves
	for number := 1; number <= o.Splits; number++ {
		s, trees := splitOf(t, p, o, number), walkAway(t, d, p, 10, rand.New(rand.NewPCG(2, uint64(number))))
		away = append(away, score(t, s, trees, false, o))
		slices.Reverse(trees)
		towards = append(towards, score(t, s, trees, false, o))
	}
	falling, rising := NewStudy(Subject{}, "", nil, o.Thresholds, away), NewStudy(Subject{}, "", nil, o.Thresholds, towards)
	for w := range Windows() {
		assert.Equal(t, Negative, falling.Trends[w].Direction)
		assert.Equal(t, Positive, rising.Trends[w].Direction)
	}
	assert.Equal(t, Positive, rising.AccuracyTrends[HeadlineWindow].Direction)
	assert.Equal(t, Negative, falling.AccuracyTrends[HeadlineWindow].Direction)
	assert.Contains(t, falling.Verdict, "Overfits")
	assert.Contains(t, falling.Verdict, "In 0 of 10 splits")
	assert.Contains(t, rising.Verdict, "In 10 of 10 splits")
	assert.Equal(t, 1.0, away[0].Accuracy[0])
}

func TestWarmFitsAgreeWithFitsFromScratch(t *testing.T) {
	d, p := simulated(t, fixture.Recipe{Taxa: 20, Sites: 1200, MeanLength: 0.08, Seed: 2, Edit: fixture.Untidy})
	o, rng := options(1), rand.New(rand.NewPCG(1, 1))
	s, trees := splitOf(t, p, o, 1), walkAway(t, d, p, 12, rng)
	for _, moves := range []int{1, 1, 2, 50, 0} { // far jumps too, as other programs' lists have
		far := d.Topology(t)
		for range moves {
			fixture.RandomMove(far, rng)
		}
		trees = append(trees, p.Bare(far))
	}
	c := score(t, s, trees, false, o)
	for i, named := range trees {
		start, err := p.Topology(named)
		require.NoError(t, err)
		for sites, got := range map[*[]*likelihood.Partition]float64{&s.train: c.Train[i], &s.test: c.Test[i]} {
			want, err := search.Run(t.Context(), likelihood.Clone(*sites), search.Options{Strategy: search.None, Start: start, Engine: o.Machine.Engine})
			require.NoError(t, err)
			assert.InDelta(t, want.LogLikelihood, got, 0.1, "tree %d", i)
		}
	}
	assert.Equal(t, slices.Max(c.Test), c.Test[c.BestPoint-1])

	slices.Reverse(trees[:13])
	gains := score(t, s, trees, true, o)
	assert.True(t, slices.IsSorted(gains.Train))
	assert.Less(t, len(gains.Train), 14)
	assert.InDelta(t, slices.Max(c.Train), gains.Train[len(gains.Train)-1], 0.1)
}

func everySearch() []Search {
	return []Search{
		{Strategy: search.SPR}, {Strategy: search.SPR, Stop: search.KHMult}, {Strategy: search.NNI},
		{Strategy: search.Draft}, {Strategy: search.Holdout, Patience: 5}, {Strategy: search.Fast},
	}
}

func TestCurvesRiseAndEndAtTheFinalTree(t *testing.T) {
	_, p := simulated(t, fixture.Recipe{Taxa: 18, Sites: 200, MeanLength: 0.25, Seed: 3})
	o := options(2, everySearch()...)
	o.KeepTrees = true
	studies, err := Run(t.Context(), "genes", p, o)
	require.NoError(t, err)
	for _, study := range studies {
		points := 0
		for i, c := range study.Splits {
			assert.Equal(t, studies[0].Splits[i].TestSites, c.TestSites)
			assert.Len(t, c.TestSites, 40)
			assert.True(t, slices.IsSorted(c.Train), study.Search)
			require.Len(t, c.Test, len(c.Train))
			require.Len(t, c.Trees, len(c.Train))
			distances, err := split.Compare(treetest.Parse(t, c.FinalTree), treetest.Parse(t, c.Trees[len(c.Trees)-1]))
			require.NoError(t, err)
			assert.Zero(t, distances.RF, study.Search)
			assert.Len(t, slices.Compact(slices.Clone(c.Trees)), len(c.Trees), "each point is a new topology")
			points += len(c.Train)
		}
		assert.True(t, points > 2 || study.Search == "holdout-5", "%s made no move; only validation may prefer the start", study.Search)
	}
	assert.NotEqual(t, studies[0].Splits[0].TestSites, studies[0].Splits[1].TestSites)
}

// impatient interrupts a study after so many reports of progress.
type impatient struct {
	run.Silent
	left   *int
	cancel context.CancelFunc
}

func (r impatient) Progress(string, float64, string) {
	if *r.left--; *r.left < 0 {
		r.cancel()
	}
}

func TestNeitherInterruptionsNorThreadsChangeAStudy(t *testing.T) {
	_, p := simulated(t, fixture.Recipe{Taxa: 18, Sites: 200, MeanLength: 0.25, Seed: 3})
	o := options(1, everySearch()...)
	o.Estimate = true
	want, err := Run(t.Context(), "genes", p, o)
	require.NoError(t, err)

	side := o
	side.Workers, side.Machine.Engine.Threads, side.Machine.SpareMemory = 2, 4, 1<<30
	got, err := Run(t.Context(), "genes", p, side)
	require.NoError(t, err)
	assert.Equal(t, want, got)

	o.Machine.Checkpoint, got = run.MemoryCheckpoint(), nil
	runs := 0
	for ; got == nil || err != nil; runs++ {
		ctx, cancel := context.WithCancel(t.Context())
		o.Machine.Reporter = impatient{left: new(1 + runs%3 + runs/30), cancel: cancel}
		got, err = Run(ctx, "genes", p, o)
		cancel()
	}
	assert.Greater(t, runs, 10)
	assert.Equal(t, want, got)
}

func TestTaxaWithoutDataInASplit(t *testing.T) {
	row := 0
	d, p := simulated(t, fixture.Recipe{Taxa: 8, Sites: 200, MeanLength: 0.1, Seed: 4, Edit: func(codes []alphabet.Code, a *alphabet.Alphabet, _ *rand.Rand) {
		if row++; row == 3 { // one site of data
			copy(codes[1:], slices.Repeat([]alphabet.Code{a.Missing()}, len(codes)))
		}
	}})
	o := options(10, Search{Strategy: search.SPR})
	console := report.NewConsole(t.Output(), true)
	o.TrueTree, o.Machine.Reporter = d.True, console
	studies, err := Run(t.Context(), "genes", p, o)
	require.NoError(t, err)
	leftOut := 0
	for _, c := range studies[0].Splits {
		tips := treetest.Parse(t, c.FinalTree).TipNames()
		if c.TestSites[0] == 1 {
			leftOut++
			require.Len(t, c.LeftOut, 1)
			assert.Len(t, tips, 7)
			assert.NotContains(t, tips, c.LeftOut[0])
		} else {
			assert.Len(t, c.Untested, 1)
			assert.Len(t, tips, 8)
		}
		assert.Len(t, c.Accuracy, len(c.Test))
	}
	assert.Positive(t, leftOut)
	assert.Len(t, console.Warnings(), 10)
}

func TestDifficultyTellsSignalFromNoise(t *testing.T) {
	difficulty := func(r fixture.Recipe) float64 {
		_, p := simulated(t, r)
		o := options(1, Search{Strategy: search.SPR})
		o.Estimate = true
		studies, err := Run(t.Context(), "genes", p, o)
		require.NoError(t, err)
		return studies[0].Difficulty.Value
	}
	assert.Less(t, difficulty(fixture.Recipe{Taxa: 12, Sites: 2000, MeanLength: 0.1}), 0.1)
	assert.Greater(t, difficulty(fixture.Recipe{Taxa: 30, Sites: 30, MeanLength: 3}), 0.6)
}

func TestDisagreementByHand(t *testing.T) {
	of := func(splits ...int) (s *quickSearch) {
		s = &quickSearch{}
		for _, i := range splits {
			s.Splits = append(s.Splits, split.TaxonKey(i))
		}
		return s
	}
	// The three pairs differ by 0, 1/4 and 1/4, and one of the two later trees is new.
	assert.InDelta(t, 0.5/3+0.5, disagreement([]*quickSearch{of(1, 2, 3, 4), of(4, 3, 2, 1), of(1, 2, 3, 5)}), 1e-12)
}

func TestStoppingRulesAreMeasuredAgainstTheTrueTree(t *testing.T) {
	d, p := simulated(t, fixture.Recipe{Taxa: 16, Sites: 300, MeanLength: 0.2, Seed: 5})
	o := options(3)
	o.TrueTree = d.True
	c, err := CompareStopping(t.Context(), "genes", p, o)
	require.NoError(t, err)
	require.Len(t, c.Rules, 5)
	for _, rule := range c.Rules {
		mean := 0.0
		for i, trial := range rule.Trials {
			final := treetest.Parse(t, trial.FinalTree)
			distances, err := split.Compare(d.True, final)
			require.NoError(t, err)
			assert.InDelta(t, distances.MissingRate, trial.RF, 1e-12)
			alone := score(t, splitOf(t, p, o, i+1), []*tree.Tree{final}, false, o)
			assert.InDelta(t, alone.Train[0], trial.Train, 0.1)
			assert.InDelta(t, alone.Test[0], trial.Test, 0.1)
			assert.InDelta(t, 1-alone.Accuracy[0], trial.Quartet, 1e-12)
			mean += trial.Test / 3
		}
		assert.InDelta(t, mean, rule.Test, 1e-6)
		assert.LessOrEqual(t, rule.Train, c.Rules[0].Train+0.05, "no rule beats the whole search on its own sites")
	}
}

func TestACursorGoesBothWays(t *testing.T) {
	d, _ := simulated(t, fixture.Recipe{Taxa: 30, Sites: 10, MeanLength: 0.1})
	current, rng := d.Topology(t), rand.New(rand.NewPCG(1, 1))
	var y trajectory
	var want [][]topology.Arc
	for range 40 {
		y.add(current, 0)
		want = append(want, current.State().Next)
		fixture.RandomMove(current, rng)
	}
	trees := newCursor(y.steps, 1)
	for _, i := range rng.Perm(len(want)) {
		assert.Equal(t, want[i], trees.at(i).State().Next)
	}
	assert.Less(t, len(y.steps[1].Links), 12)
}
