package mcmc

import (
	"context"
	"flag"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"phylo/internal/alignment"
	"phylo/internal/branchwise"
	"phylo/internal/fixture"
	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/run"
	"phylo/internal/stats"
	"phylo/internal/tree"
)

var thorough = flag.Int("thorough", 1, "multiply the draws of the statistical tests by this number")

func thoroughness() int { return *thorough }

// meanOverPrior returns the logarithms of the mean likelihood over draws from the prior, and of its mean without each pattern.
func meanOverPrior(t *testing.T, w world, data []*alignment.Patterns, draws int) (whole float64, without []float64) {
	rng := rand.New(rand.NewPCG(7, 7))
	m := w.start(t, data, rng)
	without = make([]float64, len(data[0].Weights))
	for range draws {
		drawn := w.tree(rng)
		m.Restore(branchwise.State{Values: m.Values, Topology: drawn.State(), Shape: drawn.Shape})
		patterns := m.Engine().Sites()
		value := floats.Dot(patterns, m.Engine().Weights())
		whole += math.Exp(value) / float64(draws)
		for i, own := range patterns {
			without[i] += math.Exp(value-own) / float64(draws)
		}
	}
	for i := range without {
		without[i] = math.Log(without[i])
	}
	return math.Log(whole), without
}

func TestMarginalLikelihoodAndOrdinatesMatchIntegration(t *testing.T) {
	w := newWorld(t, 4, 40, false, SelectionPriors(), "JC")
	_, data := w.draw(t, rand.New(rand.NewPCG(2, 2)))
	whole, without := meanOverPrior(t, w, data, 60_000)
	p := plan(w, 1, func(i int) *branchwise.Model { return w.start(t, data, run.Stream(1, "", i)) })
	p.Runs = 2

	marginal, err := SteppingStones(t.Context(), StoneOptions{Plan: p, Stones: 12, Samples: 200})
	require.NoError(t, err)
	assert.Less(t, marginal.Error, 0.1)
	assert.InDelta(t, whole, marginal.Log, 0.03+3*marginal.Error)

	r, err := Run(t.Context(), Options{Plan: p, Generations: 3000})
	require.NoError(t, err)
	lpml := 0.0
	for i, weight := range data[0].Weights {
		lpml += float64(weight) * (whole - without[i])
		assert.InDelta(t, whole-without[i], r.CPO[i], 0.05+4*r.Errors[i])
	}
	assert.InDelta(t, lpml, r.LPML, 0.05+4*r.LPMLError)
	assert.Less(t, r.LPMLError, 0.3)
}

// interrupter cancels a run after some reports of progress.
type interrupter struct {
	run.Silent
	left   int
	cancel func()
}

func (i *interrupter) Progress(string, float64, string) {
	if i.left--; i.left == 0 {
		i.cancel()
	}
}

func TestResumedRunIsTheSame(t *testing.T) {
	w := newWorld(t, 6, 50, false, FosterPriors(), "HKY+G4+NDCH2+NDRH(2)")
	_, data := w.draw(t, rand.New(rand.NewPCG(2, 2)))
	o := Options{Generations: 160, Chains: 2, Plan: plan(w, 1, func(i int) *branchwise.Model { return w.start(t, data, run.Stream(1, "", i)) })}
	o.Runs = 2
	whole, err := Run(t.Context(), o)
	require.NoError(t, err)
	assert.False(t, whole.Converged)

	o.Checkpoint, o.Workers = run.MemoryCheckpoint(), 2
	for _, blocks := range []int{3, 6, 20} {
		ctx, cancel := context.WithCancel(t.Context())
		o.Reporter = &interrupter{left: blocks, cancel: cancel}
		_, err = Run(ctx, o)
		require.ErrorIs(t, err, context.Canceled)
	}
	resumed, err := Run(t.Context(), o)
	require.NoError(t, err)
	assert.Equal(t, whole.Column(0), resumed.Column(0))
	assert.Equal(t, whole.Ordinates, resumed.Ordinates)
}

// BenchmarkEfficiency samples NDCH2+NDRH2+G4 on a fixed tree of 40 taxa, from the observed
// composition and equal rates. Its effective samples per second count the time of burn-in.
func BenchmarkEfficiency(b *testing.B) {
	read, err := alignment.Read(fixture.Shared(b, "reference", "hetero", "speed40.fasta"), nil, alignment.ReadOptions{})
	require.NoError(b, err)
	d, err := read.Dataset(nil)
	require.NoError(b, err)
	source, err := tree.ReadOne(fixture.Shared(b, "reference", "hetero", "speed40.nwk"), nil)
	require.NoError(b, err)
	taxonOf, err := source.MatchTaxa(d.Taxa, true)
	require.NoError(b, err)
	w := newWorld(b, 0, 0, true, FosterPriors(), "GTR+G4+NDCH2+NDRH2")
	w.FreeTopology, w.FreeRoot = false, false
	o := Options{Generations: 1200, Plan: plan(w, 1, func(int) *branchwise.Model {
		model, err := models.Parse(w.models[0], d.Parts[0].Alphabet, d.Parts[0].Counts)
		require.NoError(b, err)
		m := branchwise.New(branchwise.NewTree(source, taxonOf, len(d.Taxa), false), []*likelihood.Partition{{Patterns: d.Parts[0], Model: model, Rate: 1}}, machine(b))
		m.LimitLengths(0.1, 0.1)
		clear(m.Parts[0].Vectors[models.Exchange].Logs[0])
		return m
	})}
	o.Observe = func(m *branchwise.Model, _ int, _ *rand.Rand) (all []float32, _ error) {
		for _, v := range m.Parts[0].Vectors {
			for _, logs := range v.Logs {
				for _, x := range branchwise.Simplex(nil, logs) {
					all = append(all, float32(x))
				}
			}
		}
		return all, nil
	}
	var r *Result
	for b.Loop() {
		r, err = Run(b.Context(), o)
		require.NoError(b, err)
	}
	worst, seconds := r.LeastSize, b.Elapsed().Seconds()/float64(b.N)
	for k := range len(r.Runs[0][0].Observed) + r.Last.Edges() {
		var values []float64
		for _, s := range r.Runs[0] {
			if k < len(s.Observed) {
				values = append(values, float64(s.Observed[k]))
			} else {
				values = append(values, float64(s.Lengths[k-len(s.Observed)]))
			}
		}
		if size := stats.EffectiveSize([][]float64{values}); size < worst {
			worst = size
		}
	}
	b.Log(r.Columns, r.Sizes)
	b.ReportMetric(r.LikelihoodSize/seconds, "lnL-ESS/s")
	b.ReportMetric(r.LeastSize/seconds, "least-traced-ESS/s")
	b.ReportMetric(worst/seconds, "least-ESS/s")
}
