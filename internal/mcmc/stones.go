package mcmc

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"phylo/internal/run"
	"phylo/internal/stats"
)

// StoneOptions configure the estimate of a marginal likelihood.
type StoneOptions struct {
	Plan
	// Stones is the number of steps from the prior to the posterior, and Samples
	// the generations that each run samples at each.
	Stones, Samples int
}

// Marginal is the logarithm of a marginal likelihood, with its standard error.
type Marginal struct {
	Log, Error float64
	// Runs holds the estimate of each run alone.
	Runs []float64
}

// stoneSpacing crowds the powers towards the prior, as Xie et al. (2011) advise.
const stoneSpacing = 0.3

func (o *StoneOptions) power(stone int) float64 {
	return math.Pow(float64(stone)/float64(o.Stones), 1/stoneSpacing)
}

// SteppingStones estimates a marginal likelihood by the method of Xie et al. (2011).
// Each run reports its progress once for each stone.
func SteppingStones(ctx context.Context, o StoneOptions) (Marginal, error) {
	walks, err := run.Spread(ctx, o.Checkpoint, o.Name, 0, o.Runs, o.Workers, o.walk)
	if err != nil {
		return Marginal{}, err
	}
	m := Marginal{Runs: make([]float64, o.Runs)}
	for stone := range o.Stones {
		rise, largest := o.power(stone+1)-o.power(stone), math.Inf(-1)
		for _, walk := range walks {
			largest = max(largest, slices.Max(walk[stone]))
		}
		weights := make([][]float64, o.Runs)
		for i, walk := range walks {
			for _, value := range walk[stone] {
				weights[i] = append(weights[i], math.Exp(rise*(value-largest)))
			}
			m.Runs[i] += floats.LogSumExp(floats.ScaleTo(make([]float64, o.Samples), rise, walk[stone])) - math.Log(float64(o.Samples))
		}
		mean, variance := stat.MeanVariance(slices.Concat(weights...), nil)
		if m.Log += rise*largest + math.Log(mean); variance > 0 {
			m.Error += variance / (mean * mean) / max(stats.EffectiveSize(weights), 1)
		}
	}
	m.Error = math.Sqrt(m.Error)
	return m, nil
}

// walk takes one run from the posterior to the prior, and returns the log-likelihoods at each power but 1.
func (o *StoneOptions) walk(ctx context.Context, i int) ([][]float64, error) {
	const firstWarmUp = 100
	m, err := o.Start(ctx, i)
	if err != nil {
		return nil, err
	}
	c := newChain(m, o.Target, 1, run.Stream(o.Seed, o.Name, i))
	for generation := 1; generation <= firstWarmUp && ctx.Err() == nil; generation++ {
		c.warm(generation, firstWarmUp)
	}
	values := make([][]float64, o.Stones)
	for stone := o.Stones - 1; stone >= 0; stone-- {
		// What one power has taught serves the next, so each needs to tune only its step.
		c.power = o.power(stone)
		c.retune()
		for generation := -max(o.Samples/8, 10); generation < o.Samples; generation++ {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if c.generation(generation < 0); generation >= 0 {
				values[stone] = append(values[stone], c.value)
				c.observe()
			}
		}
		if math.IsNaN(c.value) || math.IsInf(c.value, 0) {
			return nil, fmt.Errorf("the sampler reached a log-likelihood of %v", c.value)
		}
		o.Reporter.Progress(o.Name, 1-float64(stone)/float64(o.Stones), "")
	}
	return values, nil
}
