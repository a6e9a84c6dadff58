package stats

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// EffectiveSize returns how many independent draws would fix a mean as well as some
// Markov chains of one length do together. Each chain counts as its two halves, and
// differences among those count as autocorrelation (Gelman et al. 2013), which is summed by
// Geyer's (1992) initial monotone sequence. It is NaN for a constant, and 0 for too few draws.
func EffectiveSize(chains [][]float64) float64 {
	n := len(chains[0]) / 2
	if n < 4 {
		return 0
	}
	var halves [][]float64
	var means []float64
	constant := true
	for _, chain := range chains {
		constant = constant && floats.Min(chain) == floats.Max(chain) && chain[0] == chains[0][0]
		for _, half := range [][]float64{chain[:n], chain[len(chain)-n:]} {
			mean, centred := stat.Mean(half, nil), append([]float64{}, half...)
			floats.AddConst(-mean, centred)
			halves, means = append(halves, centred), append(means, mean)
		}
	}
	if constant {
		return math.NaN()
	}
	total := float64(n * len(halves))
	covariance := func(lag int) (sum float64) {
		for _, half := range halves {
			sum += floats.Dot(half[lag:], half[:n-lag])
		}
		return sum / total
	}
	between := stat.Variance(means, nil)
	variance := covariance(0) + between
	time, last := -1.0, math.Inf(1)
	for lag := 0; lag+1 < n; lag += 2 {
		pair := (covariance(lag) + covariance(lag+1) + 2*between) / variance
		if !(pair > 0) {
			break
		}
		last = min(last, pair)
		time += 2 * last
	}
	return total / max(time, 1)
}
