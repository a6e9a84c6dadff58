package hetero

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/alphabet"
	"phylo/internal/branchwise"
	"phylo/internal/stats"
)

// spread measures how much pairs of taxa disagree about the exchange rates.
//
// It counts each pair's differences by kind, A↔C, A↔G and so on, in either direction.
// Multiple changes blur the kinds as sequences diverge, so the counts are compared with the
// shares that a homogeneous model expects at that pair's divergence, each kind rescaled to
// its total over all the pairs. The statistic is the deviance of the counts from those.
// Matched-pairs tests look only at the directions, so they miss rates whose matrices commute.
type spread struct {
	pairs [][2]int
	// At rising divergences, the expected share of each kind of difference.
	divergences []float64
	shares      [][]float64
	alphabet    *alphabet.Alphabet
}

// newSpread prepares the statistic for a partition of a homogeneous model.
func newSpread(m *branchwise.Model, i int) *spread {
	p := m.Partition(i)
	s := &spread{alphabet: p.Model.Alphabet(), pairs: choosePairs(m.Tree)}
	process, n := p.Processes[0], p.Model.States()
	rates, weights := p.Model.Categories()
	matrix, joint := make([]float64, n*n), make([]float64, n*n)
	for distance := 1e-4; distance < 50; distance *= 1.25 {
		clear(joint)
		for c, rate := range rates {
			process.Transition(rate*distance, matrix)
			for k, chance := range matrix {
				joint[k] += weights[c] * process.Frequencies[k/n] * chance
			}
		}
		shares := fold(joint, n)
		divergence := floats.Sum(shares)
		floats.Scale(1/divergence, shares)
		s.divergences, s.shares = append(s.divergences, divergence), append(s.shares, shares)
	}
	return s
}

// choosePairs returns every pair of a few taxa. Of many, it pairs each with those 1, 2, 4, …
// places on in the tree's order, which sets near and far relatives about equal weight.
func choosePairs(t *branchwise.Tree) (pairs [][2]int) {
	const few = 8
	var order []int
	for _, e := range t.Branches() {
		if t.IsPendant(e) {
			order = append(order, int(e))
		}
	}
	for gap := 1; gap < len(order); gap++ {
		for i := 0; (len(order) <= few || gap&(gap-1) == 0) && i+gap < len(order); i++ {
			pairs = append(pairs, [2]int{order[i], order[i+gap]})
		}
	}
	return pairs
}

// fold adds each entry above the diagonal of a table to its mirror image.
func fold(table []float64, n int) (kinds []float64) {
	kinds = make([]float64, 0, n*(n-1)/2)
	for i := range n {
		for j := i + 1; j < n; j++ {
			kinds = append(kinds, table[i*n+j]+table[j*n+i])
		}
	}
	return kinds
}

func (s *spread) expected(divergence float64) []float64 {
	above, _ := slices.BinarySearch(s.divergences, divergence)
	if above == 0 || above == len(s.shares) {
		return slices.Clone(s.shares[max(above-1, 0)])
	}
	weight := (divergence - s.divergences[above-1]) / (s.divergences[above] - s.divergences[above-1])
	shares := floats.ScaleTo(make([]float64, len(s.shares[0])), 1-weight, s.shares[above-1])
	floats.AddScaled(shares, weight, s.shares[above])
	return shares
}

func (s *spread) of(rows [][]alphabet.Code, weights []int) (deviance float64) {
	c := newCounter(s.alphabet)
	var observed, expected [][]float64
	kinds := len(s.shares[0])
	totals, expectedTotals := make([]float64, kinds), make([]float64, kinds)
	for _, pair := range s.pairs {
		table, divergence := c.count(rows[pair[0]], rows[pair[1]], weights)
		counts, shares := fold(table, c.states), s.expected(divergence)
		observed, expected = append(observed, counts), append(expected, shares)
		floats.Add(totals, counts)
		floats.AddScaled(expectedTotals, floats.Sum(counts), shares)
	}
	for k, shares := range expected {
		for kind := range shares {
			shares[kind] = max(shares[kind], 1e-12) * totals[kind] / max(expectedTotals[kind], 1e-12)
		}
		scale := floats.Sum(observed[k]) / floats.Sum(shares)
		for kind, count := range observed[k] {
			if count > 0 {
				deviance += 2 * count * math.Log(count/(scale*shares[kind]))
			}
		}
	}
	return max(deviance, 0)
}

// checks computes the predictive statistics, summed over the partitions.
type checks []*spread

// The statistics.
const (
	compositionCheck = iota
	exchangeCheck
	checkCount
)

func newChecks(m *branchwise.Model) (c checks) {
	for i := range m.Parts {
		c = append(c, newSpread(m, i))
	}
	return c
}

func (c checks) add(sums *[checkCount]float64, i int, rows [][]alphabet.Code, weights []int) {
	sums[compositionCheck] += floats.Sum(stats.RowDeviations(compositions(rows, weights, c[i].alphabet.States)))
	sums[exchangeCheck] += c[i].of(rows, weights)
}

func (c checks) observed(m *branchwise.Model) (sums [checkCount]float64) {
	for i := range c {
		c.add(&sums, i, m.Partition(i).Patterns.Rows[:m.Tips()], m.Partition(i).Patterns.Weights)
	}
	return sums
}

func (c checks) replicated(m *branchwise.Model, rng *rand.Rand) (sums [checkCount]float64, err error) {
	for i := range c {
		rows, err := m.Replicate(i, rng)
		if err != nil {
			return sums, err
		}
		c.add(&sums, i, rows, nil)
	}
	return sums, nil
}

// Predictive is a statistic of the data, and of data simulated from samples of the posterior.
type Predictive struct {
	Observed   float64
	Replicates []float64
}

// P is the share of the replicates that reach the data's value. It is small if the model misfits.
func (p Predictive) P() stats.Value {
	// Replicates are kept as float32, so a tie must be judged as one too.
	reached := floats.Count(func(x float64) bool { return float32(x) >= float32(p.Observed) }, p.Replicates)
	return stats.Value(float64(reached) / float64(len(p.Replicates)))
}
