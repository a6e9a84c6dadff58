// Package support measures how well the data support each branch of a tree.
package support

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas/blas32"

	"phylo/internal/likelihood"
	"phylo/internal/run"
	"phylo/internal/stats"
)

// rell scores trees on bootstrap replicates without refitting, by resampling their
// site log-likelihoods (Kishino, Miyata and Hasegawa 1990). Each partition is resampled on its own.
type rell struct {
	weights []float64
	// excess holds, by replicate, how much more often than in the data each pattern was drawn.
	excess [][]int16
}

// Bytes returns the memory that the weights of that many replicates take.
func Bytes(parts []*likelihood.Partition, replicates int) (bytes int64) {
	for _, p := range parts {
		bytes += 2 * int64(len(p.Patterns.Weights)) * int64(replicates)
	}
	return bytes
}

func newRELL(ctx context.Context, parts []*likelihood.Partition, replicates int, seed uint64, name string, threads int) (*rell, error) {
	r := &rell{}
	var resamplers []*stats.Resampler
	for _, p := range parts {
		resamplers = append(resamplers, stats.NewResampler(p.Patterns.Weights))
		for _, weight := range p.Patterns.Weights {
			r.weights = append(r.weights, float64(weight))
		}
	}
	var err error
	r.excess, err = run.Tasks(ctx, nil, name, 0, replicates, threads, func(_ context.Context, i int) ([]int16, error) {
		rng, drawn := run.Stream(seed, name, i), make([]float64, len(r.weights))
		rest := drawn
		for j, resampler := range resamplers {
			patterns := len(parts[j].Patterns.Weights)
			resampler.Draw(resampler.Sites(), rng, rest[:patterns])
			rest = rest[patterns:]
		}
		excess := make([]int16, len(drawn))
		for j, count := range drawn {
			excess[j] = int16(min(max(count-r.weights[j], math.MinInt16), math.MaxInt16))
		}
		return excess, nil
	})
	return r, err
}

// contrast is the difference between two trees' log-likelihoods, pattern by pattern.
type contrast struct {
	sites     []float32
	total, sd float64 // over the data, and the spread of that over replicates
}

func (r *rell) contrast(sites, reference []float64) contrast {
	c := contrast{sites: make([]float32, len(sites))}
	squares, count := 0.0, 0.0
	for i, weight := range r.weights {
		d := sites[i] - reference[i]
		c.sites[i] = float32(d)
		c.total, squares, count = c.total+weight*d, squares+weight*d*d, count+weight
	}
	c.sd = math.Sqrt(max(squares-c.total*c.total/count, 0))
	return c
}

// deviations calls use for each replicate, with how far each contrast is there from its total.
func (r *rell) deviations(contrasts []contrast, use func(replicate int, deviations []float64)) {
	if len(contrasts) == 0 {
		return
	}
	weights, deviations := make([]float32, len(r.weights)), make([]float64, len(contrasts))
	for replicate := range r.excess {
		r.load(weights, replicate)
		for i, c := range contrasts {
			deviations[i] = c.deviation(weights)
		}
		use(replicate, deviations)
	}
}

// load fills weights with a replicate's excesses.
func (r *rell) load(weights []float32, replicate int) {
	for i, count := range r.excess[replicate][:len(weights)] {
		weights[i] = float32(count)
	}
}

func (c contrast) deviation(weights []float32) float64 {
	return float64(blas32.Implementation().Sdot(len(weights), weights, 1, c.sites, 1))
}
