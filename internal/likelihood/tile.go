package likelihood

import (
	"slices"

	"phylo/internal/alphabet"
	"phylo/internal/kernel"
)

// tileBytes is the most that one vector of a tile should take, so that the few
// that an operation touches stay in the first-level cache.
const tileBytes = 12 << 10

// callCost is the fixed cost of a kernel call, in rows of a vector.
const callCost = 25

// span is a range of rate categories.
type span struct{ first, end int }

func (s span) with(o span) span { return span{min(s.first, o.first), max(s.end, o.end)} }

// tile is the unit of work: some patterns of one partition, under some of its
// categories. Only one thread at a time touches it.
type tile struct {
	*part
	shape    kernel.Shape
	first    int               // category
	patterns []int32           // nil for the constant patterns of +ASC
	codes    [][]alphabet.Code // by taxon; nil where all are missing
	common   []uint32          // by site: the states that every taxon allows
	profiles []kernel.Buffer   // by taxon, if the partition has any
	taxa     int               // that have data
	cost     int

	matrixOffset, tableOffset int // bytes from category 0 to the first

	siteWeights kernel.Buffer
	mixture     kernel.Mixture
	terms       kernel.Buffer // the output of the latest Meet or Spectrum
	sums        []kernel.Sums

	messages []kernel.Buffer // by inner edge; nil where the subtree has no data
	spare    []kernel.Buffer
}

// largestTile is the most blocks that a vector may have, over all its categories.
func (p *part) largestTile() int {
	fitting := tileBytes / p.VectorBytes(kernel.Shape{Categories: 1, Blocks: 1})
	return max(fitting, 3*p.categories, p.categories*roundUp(p.States, p.Lanes)/p.Lanes)
}

// newTile makes a tile whose sites all have weight 0. Spare lanes hold missing data.
func (p *part) newTile(sites int, s span, fill func(taxon int, codes []alphabet.Code)) *tile {
	a, width := p.Patterns.Alphabet, roundUp(sites, p.Lanes)
	t := &tile{
		part: p, shape: kernel.Shape{Categories: s.end - s.first, Blocks: width / p.Lanes}, first: s.first,
		codes: make([][]alphabet.Code, p.tree.Taxa()), siteWeights: kernel.Allocate(width * int(p.Precision)),
	}
	t.matrixOffset = s.first * p.States * p.States * int(p.Precision)
	t.tableOffset = p.VectorBytes(kernel.Shape{Categories: s.first, Blocks: p.CodeBlocks()})
	t.messages = make([]kernel.Buffer, p.tree.Taxa()-3)
	t.terms = kernel.Allocate((2 + t.shape.Categories*(p.States-1)) * t.shape.Blocks * p.RowBytes())
	t.mixture = kernel.Mixture{
		Basis: p.basis, Weights: p.Precision.At(p.weights, s.first), Invariant: kernel.Allocate(2 * width * int(p.Precision)),
	}
	blank := slices.Repeat([]alphabet.Code{a.Missing()}, width)
	codes := slices.Clone(blank)
	for taxon := range t.codes {
		if fill(taxon, codes); !slices.Equal(codes, blank) {
			t.codes[taxon], codes = codes, slices.Clone(blank)
			t.taxa++
			t.cost += callCost + t.shape.Categories*t.shape.Blocks*(p.States+1)
		}
	}
	if p.Model.Invariant() > 0 {
		t.common = slices.Repeat([]uint32{a.Masks[a.Missing()]}, sites)
		for _, codes := range t.codes {
			for i := 0; codes != nil && i < sites; i++ {
				t.common[i] &= a.Masks[codes[i]]
			}
		}
	}
	for site := range width {
		p.Precision.PutExponent(t.mixture.Invariant, p.index(site, 1, 2), kernel.NoExponent)
	}
	return t
}

// weigh gives the sites the weights of their patterns; nil means the data's own.
func (t *tile) weigh(weights []float64) {
	for i, pattern := range t.patterns {
		weight := float64(t.Patterns.Weights[pattern])
		if weights != nil {
			weight = weights[t.offset+int(pattern)]
		}
		t.Precision.Put(t.siteWeights, i, weight)
	}
}

func (t *tile) refreshInvariant() {
	for site, states := range t.common {
		if states == 0 {
			continue
		}
		share := 0.0
		for state, frequency := range t.frequencies {
			share += float64(states>>state&1) * frequency
		}
		t.Precision.Put(t.mixture.Invariant, t.index(site, 0, 2), share*t.Model.Invariant())
		t.Precision.PutExponent(t.mixture.Invariant, t.index(site, 1, 2), 0)
	}
}

// claim returns the buffer for an inner edge's message. Buffers come and go with
// the data behind each edge, so gaps take no memory.
func (t *tile) claim(slot int, from *arena) kernel.Buffer {
	if !t.messages[slot].IsNil() {
		return t.messages[slot]
	}
	if last := len(t.spare) - 1; last >= 0 {
		t.messages[slot], t.spare = t.spare[last], t.spare[:last]
	} else {
		t.messages[slot] = from.take(t.VectorBytes(t.shape))
	}
	return t.messages[slot]
}

func (t *tile) release(slot int) {
	if !t.messages[slot].IsNil() {
		t.spare, t.messages[slot] = append(t.spare, t.messages[slot]), kernel.Buffer{}
	}
}
