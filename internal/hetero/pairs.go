package hetero

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
	"phylo/internal/run"
	"phylo/internal/stats"
)

// Level is the p-value below which a test fails.
const Level = 0.05

// Pair is the matched-pairs tests of two taxa in one partition.
type Pair struct {
	Partition string `json:"partition,omitempty"`
	A         string `json:"a"`
	B         string `json:"b"`
	// Divergence is the share of their sites with plain states at which they differ.
	Divergence float64 `json:"divergence"`
	stats.Symmetry
}

// Tests returns Bowker's, Stuart's and Ababneh's, whose names are SymmetryTests.
func (p *Pair) Tests() [3]stats.ChiSquare { return [...]stats.ChiSquare{p.Bowker, p.Stuart, p.Ababneh} }

// SymmetryTests names the matched-pairs tests.
func SymmetryTests() [3]string { return [...]string{"bowker", "stuart", "ababneh"} }

// counter counts the pairs of states in two rows.
type counter struct {
	states, codes int
	byCode        []int
	counts        []float64
}

func newCounter(a *alphabet.Alphabet) *counter {
	codes := len(a.Masks)
	return &counter{a.States, codes, make([]int, codes*codes), make([]float64, a.States*a.States)}
}

// count returns the table of plain states, valid until the next call, and its divergence. Nil weights are all 1.
func (c *counter) count(a, b []alphabet.Code, weights []int) (counts []float64, divergence float64) {
	byCode, codes := c.byCode, c.codes
	clear(byCode)
	for i, weight := range weights {
		byCode[int(a[i])*codes+int(b[i])] += weight
	}
	for i := 0; weights == nil && i < len(a); i++ {
		byCode[int(a[i])*codes+int(b[i])]++
	}
	same := 0
	for i := range c.states {
		for j, count := range byCode[i*codes:][:c.states] {
			c.counts[i*c.states+j] = float64(count)
		}
		same += byCode[i*codes+i]
	}
	total := floats.Sum(c.counts)
	return c.counts, (total - float64(same)) / max(total, 1)
}

// PairSummary sums up the matched-pairs tests of a partition.
type PairSummary struct {
	// MaxSym is the most divergent pair (Naser-Khdour et al. 2019). It is nil if no two taxa differ.
	MaxSym *Pair `json:"maxsymtest"`
	// Tested and Failed count the pairs for which each test is defined, and below Level.
	Tested [3]int `json:"pairs_tested"`
	Failed [3]int `json:"pairs_failed"`

	Pairs []Pair `json:"-"` // if they are wanted
}

func (s *PairSummary) add(other PairSummary) {
	if other.MaxSym != nil && (s.MaxSym == nil || other.MaxSym.Divergence > s.MaxSym.Divergence) {
		s.MaxSym = other.MaxSym
	}
	for k := range s.Tested {
		s.Tested[k] += other.Tested[k]
		s.Failed[k] += other.Failed[k]
	}
	s.Pairs = append(s.Pairs, other.Pairs...)
}

// testPairs tests every pair of taxa. Of equally divergent pairs, the first by name is MaxSym.
func testPairs(ctx context.Context, part *alignment.Patterns, taxa []string, keep bool, threads int) (all PairSummary, err error) {
	rows, err := run.Tasks(ctx, nil, "", 0, len(taxa), threads, func(_ context.Context, a int) (s PairSummary, _ error) {
		c := newCounter(part.Alphabet)
		for b := a + 1; b < len(taxa); b++ {
			counts, divergence := c.count(part.Rows[a], part.Rows[b], part.Weights)
			pair := Pair{part.Name, taxa[a], taxa[b], divergence, stats.MatchedPairs(counts, c.states)}
			if divergence > 0 && (s.MaxSym == nil || divergence > s.MaxSym.Divergence) {
				s.MaxSym = new(pair)
			}
			for k, test := range pair.Tests() {
				if test.DF > 0 {
					s.Tested[k]++
				}
				if test.P < Level {
					s.Failed[k]++
				}
			}
			if keep {
				s.Pairs = append(s.Pairs, pair)
			}
		}
		return s, nil
	})
	for _, row := range rows {
		all.add(row)
	}
	return all, err
}

// compositions counts the plain states of each row. Nil weights are all 1.
func compositions(rows [][]alphabet.Code, weights []int, states int) [][]float64 {
	table := make([][]float64, len(rows))
	for taxon, row := range rows {
		var counts [math.MaxUint8 + 1]int
		for i, weight := range weights {
			counts[row[i]] += weight
		}
		for i := 0; weights == nil && i < len(row); i++ {
			counts[row[i]]++
		}
		for _, count := range counts[:states] {
			table[taxon] = append(table[taxon], float64(count))
		}
	}
	return table
}

// Screen returns a warning if the data clearly change their composition over the tree, and
// otherwise "". It reads each cell about once. In each partition it tests only the taxon
// that deviates most against the one least like it, but it allows for having had the choice of every pair.
func Screen(d *alignment.Dataset) string {
	const clearly = 0.001
	pairs := float64(len(d.Taxa)) * float64(len(d.Taxa)-1) / 2
	var worst Pair
	least, failed := 1.0, 0
	for _, part := range d.Parts {
		table := compositions(part.Rows, part.Weights, part.Alphabet.States)
		a, distances := floats.MaxIdx(stats.RowDeviations(table)), make([]float64, len(table))
		for b, row := range table {
			distances[b] = floats.Sum(stats.RowDeviations([][]float64{table[a], row}))
		}
		b := floats.MaxIdx(distances)
		counts, _ := newCounter(part.Alphabet).count(part.Rows[a], part.Rows[b], part.Weights)
		pair := Pair{Partition: part.Name, A: d.Taxa[min(a, b)], B: d.Taxa[max(a, b)], Symmetry: stats.MatchedPairs(counts, part.Alphabet.States)}
		p := float64(pair.Stuart.P)
		if math.IsNaN(p) {
			p = float64(pair.Bowker.P)
		}
		if p*pairs*float64(len(d.Parts)) < clearly {
			if failed++; p < least {
				least, worst = p, pair
			}
		}
	}
	if failed == 0 {
		return ""
	}
	where := ""
	if len(d.Parts) > 1 {
		where = fmt.Sprintf(" in %d of %d partitions", failed, len(d.Parts))
	}
	return fmt.Sprintf("composition differs among taxa%s (most clearly between %s and %s), which this model does not allow and which can group "+
		"unrelated taxa; see phylo hetero test, or phylo hetero for whether it changes the tree", where, worst.A, worst.B)
}

// PooledPairs adds up the tests of each pair over the partitions, which are independent.
func PooledPairs(partitions []PartitionTests) []Pair {
	pooled := slices.Clone(partitions[0].Pairs)
	for i := range pooled {
		for k, dst := range []*stats.ChiSquare{&pooled[i].Bowker, &pooled[i].Stuart, &pooled[i].Ababneh} {
			statistic, df := 0.0, 0
			for _, part := range partitions {
				if test := part.Pairs[i].Tests()[k]; test.DF > 0 {
					statistic, df = statistic+float64(test.Statistic), df+test.DF
				}
			}
			*dst = stats.NewChiSquare(statistic, df)
		}
	}
	return pooled
}
