package stats

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// heavyWeight is about where one binomial draw gets cheaper than picking a pattern's sites one by one.
const heavyWeight = 48

// Resampler draws bootstrap replicates of site patterns, in time that grows with
// the number of patterns and not with their weights. It is safe for concurrent use.
type Resampler struct {
	weights []int
	total   int
	heavy   []int32 // patterns that get a binomial draw
	light   []int32 // every other pattern, once for each of its sites
}

// NewResampler prepares to resample patterns that occur weights[i] times each.
func NewResampler(weights []int) *Resampler {
	r := &Resampler{weights: slices.Clone(weights), light: make([]int32, 0, len(weights))}
	for pattern, w := range weights {
		r.total += w
		if w >= heavyWeight {
			r.heavy = append(r.heavy, int32(pattern))
			continue
		}
		for range w {
			r.light = append(r.light, int32(pattern))
		}
	}
	return r
}

// Sites returns the sum of the weights.
func (r *Resampler) Sites() int { return r.total }

// Draw picks the given number of sites with replacement, and writes how often each pattern came up to dst.
func (r *Resampler) Draw(sites int, rng *rand.Rand, dst []float64) {
	clear(dst[:len(r.weights)])
	remaining := r.total
	for _, pattern := range r.heavy {
		w, count := r.weights[pattern], sites
		if w < remaining && sites > 0 {
			count = int(distuv.Binomial{N: float64(sites), P: float64(w) / float64(remaining), Src: rng}.Rand())
		}
		dst[pattern] = float64(count)
		sites, remaining = sites-count, remaining-w
	}
	if len(r.light) == 0 {
		return
	}
	for range sites {
		dst[r.light[rng.IntN(len(r.light))]]++
	}
}

// Resample makes one multinomial draw of pattern counts, as Resampler.Draw does.
func Resample(weights []int, sites int, rng *rand.Rand, dst []float64) {
	NewResampler(weights).Draw(sites, rng, dst)
}
