package alignment

import (
	"math/bits"
	"slices"
	"strings"

	"phylo/internal/alphabet"
)

// Patterns is one partition, with each distinct column once.
type Patterns struct {
	Name     string
	Model    string // from the partition file; "" if it gave only a data type, or nothing
	Alphabet *alphabet.Alphabet
	// Rows is indexed by taxon and then by pattern. Patterns are sorted by their
	// codes, the first taxon's first. A column without data is an ordinary pattern.
	Rows      [][]alphabet.Code
	Weights   []int   // the number of sites with each pattern
	Columns   []int32 // the 0-based columns of the alignment that are in this partition, ascending
	PatternOf []int32 // the pattern of each of Columns
	// Counts holds how often each state occurs, with ambiguous cells shared out. It
	// covers all the taxa of the alignment, also in a subset of them.
	Counts []float64

	ranges []Range // Columns as the scheme wrote them, unless some were dropped
}

// tile is how many columns are transposed at a time, so that both sides stay in the cache.
const tile = 64

// compress finds the patterns in some columns of rows.
func compress(rows [][]byte, columns []int32, c *coder) *Patterns {
	p := &Patterns{Alphabet: c.alphabet, Columns: columns, PatternOf: make([]int32, len(columns))}
	var distinct []string
	index := map[string]int32{}
	stride := len(rows) | 64 // not a power of two, which would map every column to one cache set
	buffer := make([]alphabet.Code, min(tile, len(columns))*stride)
	for start := 0; start < len(columns); start += tile {
		batch := columns[start:min(start+tile, len(columns))]
		for taxon, cells := range rows {
			for j, column := range batch {
				buffer[j*stride+taxon] = c.codes[cells[column]]
			}
		}
		for j := range batch {
			codes := buffer[j*stride:][:len(rows)]
			id, known := index[string(codes)]
			if !known {
				id = int32(len(distinct))
				distinct = append(distinct, string(codes))
				index[distinct[id]] = id
			}
			p.PatternOf[start+j] = id
		}
	}

	order := columnRange(0, len(distinct))
	slices.SortFunc(order, func(a, b int32) int { return strings.Compare(distinct[a], distinct[b]) })
	rank, sorted := make([]int32, len(order)), make([]string, len(order))
	for i, id := range order {
		rank[id], sorted[i] = int32(i), distinct[id]
	}
	p.Weights = make([]int, len(order))
	for j, id := range p.PatternOf {
		p.PatternOf[j] = rank[id]
		p.Weights[rank[id]]++
	}
	p.Rows = matrix(len(rows), len(sorted))
	for start := 0; start < len(sorted); start += tile {
		batch := sorted[start:min(start+tile, len(sorted))]
		for taxon, codes := range p.Rows {
			codes = codes[start:][:len(batch)]
			for j, pattern := range batch {
				codes[j] = pattern[taxon]
			}
		}
	}
	p.countStates()
	return p
}

func matrix(taxa, patterns int) [][]alphabet.Code {
	rows, cells := make([][]alphabet.Code, taxa), make([]alphabet.Code, taxa*patterns)
	for i := range rows {
		rows[i] = cells[i*patterns:][:patterns:patterns]
	}
	return rows
}

// Has reports whether a taxon has any data in this partition.
func (p *Patterns) Has(taxon int) bool {
	missing := p.Alphabet.Missing()
	return slices.ContainsFunc(p.Rows[taxon], func(c alphabet.Code) bool { return c != missing })
}

// codeCounts returns how many cells hold each code, in the taxa that have any data, and the number of those taxa.
func (p *Patterns) codeCounts() (counts [256]int, taxa int) {
	for taxon, codes := range p.Rows {
		if !p.Has(taxon) {
			continue
		}
		taxa++
		for j, weight := range p.Weights[:len(codes)] {
			counts[codes[j]] += weight
		}
	}
	return counts, taxa
}

// countStates sets Counts by IQ-TREE's method: starting from equal frequencies,
// it shares each ambiguous or missing cell among its states in proportion to
// them, eight times over. Taxa and sites without any data take no part.
func (p *Patterns) countStates() {
	a := p.Alphabet
	counts, taxa := p.codeCounts()
	counts[a.Missing()] -= taxa * p.EmptySites()
	shares := slices.Repeat([]float64{1}, a.States)
	for range 8 {
		next := make([]float64, a.States)
		for code, mask := range a.Masks {
			if counts[code] == 0 {
				continue
			}
			sum := 0.0
			for state, share := range shares {
				sum += share * float64(mask>>state&1)
			}
			for state, share := range shares {
				next[state] += float64(counts[code]) * float64(mask>>state&1) * share / sum
			}
		}
		shares = next
	}
	// Scale to the cells that hold data.
	total := 0
	for _, n := range counts {
		total += n
	}
	for state := range shares {
		shares[state] *= float64(total-counts[a.Missing()]) / float64(max(total, 1))
	}
	p.Counts = shares
}

// EmptySites counts the sites at which no taxon has data.
func (p *Patterns) EmptySites() int {
	missing, total := p.Alphabet.Missing(), 0
	for j, weight := range p.Weights {
		if !slices.ContainsFunc(p.Rows, func(codes []alphabet.Code) bool { return codes[j] != missing }) {
			total += weight
		}
	}
	return total
}

// MissingCells counts the gaps and unknown cells.
func (p *Patterns) MissingCells() int {
	counts, taxa := p.codeCounts()
	return counts[p.Alphabet.Missing()] + (len(p.Rows)-taxa)*len(p.Columns)
}

// commonStates returns, for each pattern, the states that every taxon allows.
func (p *Patterns) commonStates() []uint32 {
	common := slices.Repeat([]uint32{^uint32(0)}, len(p.Weights))
	for _, codes := range p.Rows {
		for j, code := range codes {
			common[j] &= p.Alphabet.Masks[code]
		}
	}
	return common
}

// ConstantSites counts the sites that a single state could explain: those that
// are constant, vary only by ambiguity, or have no data.
func (p *Patterns) ConstantSites() int {
	total := 0
	for j, states := range p.commonStates() {
		if states != 0 {
			total += p.Weights[j]
		}
	}
	return total
}

// InformativeSites counts the sites at which at least two plain states each occur at least twice.
func (p *Patterns) InformativeSites() int {
	informative, _ := p.Variability()
	return informative
}

// Variability counts, in one pass, the informative sites and those that show three or more plain states.
func (p *Patterns) Variability() (informative, manyStates int) {
	once, twice := make([]uint32, len(p.Weights)), make([]uint32, len(p.Weights))
	for _, codes := range p.Rows {
		for j, code := range codes {
			if int(code) < p.Alphabet.States {
				twice[j] |= once[j] & (1 << code)
				once[j] |= 1 << code
			}
		}
	}
	for j, weight := range p.Weights {
		if bits.OnesCount32(twice[j]) >= 2 {
			informative += weight
		}
		if bits.OnesCount32(once[j]) >= 3 {
			manyStates += weight
		}
	}
	return informative, manyStates
}

// WithoutConstant drops the sites that ConstantSites counts, as a correction for ascertainment bias
// needs, and returns their 1-based numbers. If there are none it returns p itself. It recounts the
// states from the rows at hand, so call it before taking a subset of the taxa.
func (p *Patterns) WithoutConstant() (*Patterns, []int) {
	common := p.commonStates()
	var kept, dropped []int
	for i, j := range p.PatternOf {
		if common[j] == 0 {
			kept = append(kept, i)
		} else {
			dropped = append(dropped, int(p.Columns[i])+1)
		}
	}
	if len(dropped) == 0 {
		return p, nil
	}
	return p.Select(kept), dropped
}

// Select returns some of the sites, given as ascending positions in Columns, which
// may repeat. It recounts the states from the rows at hand.
func (p *Patterns) Select(sites []int) *Patterns {
	q := &Patterns{Name: p.Name, Model: p.Model, Alphabet: p.Alphabet}
	weights := make([]int, len(p.Weights))
	for _, i := range sites {
		weights[p.PatternOf[i]]++
	}
	var kept []int
	renumbered := make([]int32, len(weights))
	for j, weight := range weights {
		if weight > 0 {
			renumbered[j] = int32(len(kept))
			kept, q.Weights = append(kept, j), append(q.Weights, weight)
		}
	}
	for _, i := range sites {
		q.Columns, q.PatternOf = append(q.Columns, p.Columns[i]), append(q.PatternOf, renumbered[p.PatternOf[i]])
	}
	q.Rows = matrix(len(p.Rows), len(kept))
	for taxon, codes := range p.Rows {
		for i, j := range kept {
			q.Rows[taxon][i] = codes[j]
		}
	}
	q.countStates()
	return q
}

// Varies reports whether every site that has data has two different codes.
func (p *Patterns) Varies() bool {
	missing := p.Alphabet.Missing()
	for j := range p.Weights {
		first := missing
		if !slices.ContainsFunc(p.Rows, func(codes []alphabet.Code) bool {
			if first == missing {
				first = codes[j]
			}
			return codes[j] != missing && codes[j] != first
		}) && first != missing {
			return false
		}
	}
	return true
}
