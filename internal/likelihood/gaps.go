package likelihood

import (
	"bytes"
	"math"
	"math/bits"
	"slices"

	"phylo/internal/alignment"
)

// taxonSet has a bit for each taxon.
type taxonSet []uint64

func (s taxonSet) size() int { return s.overlap(s) }

func (s taxonSet) overlap(o taxonSet) (n int) {
	for i, word := range s {
		n += bits.OnesCount64(word & o[i])
	}
	return n
}

// presence holds the taxa that have data in each pattern.
type presence struct {
	sets  []taxonSet
	sizes []int
}

// groupByGaps gathers patterns that lack the same taxa, such as the genes of a
// supermatrix or the insertions of one clade. A tile of them can skip every
// subtree in which it has no data.
func groupByGaps(p *alignment.Patterns) [][]int32 {
	all := make([]int32, len(p.Weights))
	for i := range all {
		all[i] = int32(i)
	}
	words, missing := (len(p.Rows)+63)/64, p.Alphabet.Missing()
	gaps := 0
	for _, row := range p.Rows {
		gaps += bytes.Count(row, []byte{missing})
	}
	if gaps < len(p.Rows)*len(all)/8 {
		return [][]int32{all}
	}
	store := make([]uint64, len(all)*words)
	for taxon, row := range p.Rows {
		for pattern, code := range row {
			if code != missing {
				store[pattern*words+taxon/64] |= 1 << (taxon % 64)
			}
		}
	}
	var data presence
	for set := range slices.Chunk(store, words) {
		data.sets, data.sizes = append(data.sets, set), append(data.sizes, taxonSet(set).size())
	}
	slices.SortStableFunc(all, func(a, b int32) int { return data.sizes[a] - data.sizes[b] })
	return data.divide(nil, all)
}

// cost estimates the work for a group. The constant stands for part-filled
// blocks and extra calls.
func (d *presence) cost(group []int32) int {
	union := make(taxonSet, len(d.sets[0]))
	for _, pattern := range group {
		for i, word := range d.sets[pattern] {
			union[i] |= word
		}
	}
	// Sparse tips cost more each, for the paths that connect them.
	size := float64(union.size())
	return int(size * (1 + 0.25*math.Log(float64(64*len(union))/(size+1))) * float64(len(group)+40))
}

// divide splits a group, sorted by size, for as long as that pays. It tries a few
// patterns as pivots, taking those that lie inside the pivot, or those outside it.
func (d *presence) divide(groups [][]int32, group []int32) [][]int32 {
	const pivots = 8
	least := d.cost(group) * 97 / 100
	var best [2][]int32
	overlaps := make([]int, len(group))
	for i := range pivots {
		pivot := d.sets[group[(2*i+1)*len(group)/(2*pivots)]]
		for j, pattern := range group {
			overlaps[j] = 100 * pivot.overlap(d.sets[pattern]) / max(d.sizes[pattern], 1)
		}
		for _, percent := range [...]int{10, 60, 90, 100} {
			var sides [2][]int32
			for j, pattern := range group {
				side := min(overlaps[j]/percent, 1)
				sides[side] = append(sides[side], pattern)
			}
			if cost := d.cost(sides[0]) + d.cost(sides[1]); cost < least {
				least, best = cost, sides
			}
		}
	}
	if best[0] == nil {
		return append(groups, group)
	}
	return d.divide(d.divide(groups, best[0]), best[1])
}
