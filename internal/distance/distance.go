// Package distance estimates the distances between sequences, and builds trees from them.
package distance

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"phylo/internal/alignment"
)

// Saturated is the distance between sequences that differ as much as unrelated ones do.
const Saturated = 5

// Matrix holds the distances among taxa: row i has those to the i taxa before it.
type Matrix [][]float64

// NewMatrix returns a matrix of zeros.
func NewMatrix(taxa int) Matrix {
	m, cells := make(Matrix, taxa), make([]float64, taxa*(taxa-1)/2)
	for i := range m {
		m[i], cells = cells[:i:i], cells[i:]
	}
	return m
}

// Bytes is the memory that JukesCantor and BIONJ need between them.
func Bytes(taxa int) int64 { return 8 * int64(taxa) * int64(taxa) }

// cell returns the place of the distance between two different taxa.
func (m Matrix) cell(i, j int) *float64 { return &m[max(i, j)][min(i, j)] }

// JukesCantor returns the distances among the rows of some partitions when all
// changes are equally likely (Jukes and Cantor 1969). A pair is compared at the
// sites where both have a plain state; a pair with no such site gets the mean distance.
func JukesCantor(ctx context.Context, parts []*alignment.Patterns) (Matrix, error) {
	pools := pack(parts)
	m := NewMatrix(len(parts[0].Rows))
	var unknown []*float64
	total, pairs := 0.0, 0.0
	for i, row := range m {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for j := range row {
			changes, sites := 0.0, 0
			for _, p := range pools {
				if differing, compared := p.compare(i, j); compared > 0 {
					changes += float64(compared) * corrected(float64(differing)/float64(compared), p.states)
					sites += compared
				}
			}
			if sites == 0 {
				unknown = append(unknown, &row[j])
				continue
			}
			row[j] = changes / float64(sites)
			total, pairs = total+row[j], pairs+1
		}
	}
	for _, cell := range unknown {
		*cell = total / max(pairs, 1)
	}
	return m, nil
}

// corrected turns the share of sites that differ into changes per site.
func corrected(share float64, states int) float64 {
	most := 1 - 1/float64(states)
	if share >= most {
		return Saturated
	}
	return min(-most*math.Log1p(-share/most), Saturated)
}

// pool holds the sites that have one number of states, 64 to a group of words:
// a word that marks the plain states, and then one for each bit of the state.
type pool struct {
	states, stride int
	rows           [][]uint64
}

func pack(parts []*alignment.Patterns) (pools []pool) {
	for _, part := range parts {
		states := part.Alphabet.States
		at := slices.IndexFunc(pools, func(p pool) bool { return p.states == states })
		if at < 0 {
			at, pools = len(pools), append(pools, pool{states, 1 + bits.Len(uint(states-1)), make([][]uint64, len(part.Rows))})
		}
		p := pools[at]
		for taxon, codes := range part.Rows {
			for patterns := range slices.Chunk(part.PatternOf, 64) {
				p.rows[taxon] = append(p.rows[taxon], make([]uint64, p.stride)...)
				group := p.rows[taxon][len(p.rows[taxon])-p.stride:]
				for site, pattern := range patterns {
					if code := uint64(codes[pattern]); code < uint64(states) {
						for word := range group {
							group[word] |= (code<<1 | 1) >> word & 1 << site
						}
					}
				}
			}
		}
	}
	return pools
}

func (p pool) compare(i, j int) (differing, compared int) {
	a, b := p.rows[i], p.rows[j]
	for at := 0; at < len(a); at += p.stride {
		var differ uint64
		for word := at + 1; word < at+p.stride; word++ {
			differ |= a[word] ^ b[word]
		}
		both := a[at] & b[at]
		differing, compared = differing+bits.OnesCount64(differ&both), compared+bits.OnesCount64(both)
	}
	return differing, compared
}
