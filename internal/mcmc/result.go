package mcmc

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"phylo/internal/branchwise"
	"phylo/internal/split"
	"phylo/internal/stats"
)

// Result is the samples after burn-in, and what is known of their quality.
type Result struct {
	Generations, BurnIn, SampleEvery int
	Columns                          []string
	Runs                             [][]*Sample
	// Sizes holds the effective sample size of each column over all the runs, or NaN if it is constant.
	Sizes []float64
	// Frequencies holds the probability of each split. It counts every generation, sampled or not.
	Frequencies map[split.Key]float64
	Convergence
	Ordinates
	// Last is the first run's last state.
	Last *branchwise.Model
}

// What runs must reach to have converged.
const (
	EnoughForLikelihood   = 200
	EnoughForAll          = 100
	DefaultSplitDeviation = 0.01
	// A split counts once it has this frequency in some run.
	leastFrequency = 0.1
)

// Convergence says how well the runs agree.
type Convergence struct {
	Converged      bool    `json:"converged"`
	LikelihoodSize float64 `json:"ess_log_likelihood"`
	// LeastSize is the smallest effective sample size, that of the column Worst.
	LeastSize float64 `json:"least_ess"`
	Worst     string  `json:"least_ess_parameter"`
	// SplitDeviation is the mean standard deviation of a split's frequency among the runs, or between the halves of one.
	SplitDeviation float64 `json:"split_deviation"`
}

func (c Convergence) String() string {
	return fmt.Sprintf("ESS %.0f for lnL and at least %.0f (%s), split deviation %.3f", c.LikelihoodSize, c.LeastSize, c.Worst, c.SplitDeviation)
}

// Column returns one column of each run's trace.
func (r *Result) Column(column int) [][]float64 {
	values := make([][]float64, len(r.Runs))
	for i, samples := range r.Runs {
		for _, s := range samples {
			values[i] = append(values[i], s.Trace[column])
		}
	}
	return values
}

func (r *Result) diagnose(runs [][]block, enough float64) {
	r.Frequencies = splitFrequencies(slices.Concat(runs...))
	r.LeastSize = math.MaxFloat64
	for column, name := range r.Columns {
		size := stats.EffectiveSize(r.Column(column))
		if r.Sizes = append(r.Sizes, size); size < r.LeastSize {
			r.LeastSize, r.Worst = size, name
		}
	}
	if math.IsNaN(r.Sizes[0]) || r.Worst == "" { // nothing has moved
		r.LeastSize, r.Worst = 0, r.Columns[0]
		return
	}
	r.LikelihoodSize, r.SplitDeviation = r.Sizes[0], splitDeviation(runs)
	r.Converged = r.LikelihoodSize >= EnoughForLikelihood && r.LeastSize >= EnoughForAll && r.SplitDeviation < enough
}

// splitFrequencies returns the share of the blocks' generations that have each split.
func splitFrequencies(blocks []block) map[split.Key]float64 {
	frequencies, total := map[split.Key]float64{}, 0.0
	for _, b := range blocks {
		total += float64(b.End - b.Start)
		for key, count := range b.Splits {
			frequencies[key] += float64(count)
		}
	}
	for key := range frequencies {
		frequencies[key] /= total
	}
	return frequencies
}

func splitDeviation(runs [][]block) float64 {
	if half := len(runs[0]) / 2; len(runs) == 1 {
		runs = [][]block{runs[0][:half], runs[0][half:]}
	}
	frequencies := map[split.Key][]float64{}
	for i, blocks := range runs {
		for key, frequency := range splitFrequencies(blocks) {
			if frequencies[key] == nil {
				frequencies[key] = make([]float64, len(runs))
			}
			frequencies[key][i] = frequency
		}
	}
	var deviations []float64
	for own := range maps.Values(frequencies) {
		if slices.Max(own) >= leastFrequency {
			deviations = append(deviations, stat.StdDev(own, nil))
		}
	}
	slices.Sort(deviations) // for the sum to be the same every time
	return floats.Sum(deviations) / float64(max(len(deviations), 1))
}

// Ordinates measure how well a model predicts each site from all the others (Lewis et al. 2014).
type Ordinates struct {
	// CPO holds the logarithm of each pattern's conditional predictive ordinate, partition
	// after partition, and Errors its Monte Carlo standard error.
	CPO, Errors []float64
	// LPML is the sum of CPO over the sites.
	LPML, LPMLError float64
}

func (b *block) addInverses(patterns []float64) {
	if b.Inverses == nil {
		b.Inverses = floats.ScaleTo(make([]float64, len(patterns)), -1, patterns)
		return
	}
	for i, value := range patterns {
		sum := b.Inverses[i]
		b.Inverses[i] = max(sum, -value) + math.Log1p(math.Exp(-math.Abs(sum+value)))
	}
}

// ordinates pools the blocks' harmonic means. Their errors come from how the blocks
// differ, to first order. With one block they are NaN.
func ordinates(blocks []block, weights []float64) Ordinates {
	o := Ordinates{CPO: make([]float64, len(weights)), Errors: make([]float64, len(weights))}
	total, n := 0.0, float64(len(blocks))
	for _, b := range blocks {
		total += float64(b.End - b.Start)
	}
	sums, influences := make([]float64, len(blocks)), make([]float64, len(blocks))
	for i, weight := range weights {
		for k, b := range blocks {
			sums[k] = b.Inverses[i]
		}
		logSum, variance := floats.LogSumExp(sums), 0.0
		for k, b := range blocks {
			influence := math.Exp(sums[k]-logSum) - float64(b.End-b.Start)/total
			variance += influence * influence
			influences[k] += weight * influence
		}
		o.CPO[i], o.Errors[i] = math.Log(total)-logSum, math.Sqrt(variance*n/(n-1))
	}
	o.LPML, o.LPMLError = floats.Dot(o.CPO, weights), math.Sqrt(floats.Dot(influences, influences)*n/(n-1))
	return o
}
