package concordance

import (
	"context"
	"math/bits"
	"math/rand/v2"
	"slices"

	"phylo/internal/alignment"
	"phylo/internal/fault"
	"phylo/internal/run"
	"phylo/internal/tree"
)

// SiteShares holds means over the quartets around one branch.
type SiteShares struct {
	// Decisive is the number of sites at which a quartet has two states, twice each.
	Decisive float64
	// For is the share of those that favour the branch, and then each of its two
	// alternatives. As in IQ-TREE, a quartet without a decisive site adds 0 to all three.
	For [3]float64
}

// SiteOptions configure Sites.
type SiteOptions struct {
	// Quartets is how many to draw around each branch. Where there are no more than that, each counts once.
	Quartets int
	Seed     uint64
	Threads  int
}

// Sites returns the site concordance of each branch. The data must have every taxon of the reference.
func (r *Reference) Sites(ctx context.Context, d *alignment.Dataset, o SiteOptions) ([]SiteShares, error) {
	known := tree.NewTaxa(slices.Concat(d.Taxa, d.Empty), "")
	rows := make([]int, len(r.taxa.Names()))
	for i, name := range r.taxa.Names() {
		if rows[i] = known.Index(name); rows[i] < 0 {
			return nil, fault.Input("the reference tree's tip %s is not in the alignment%s", name, known.Suggest(name))
		}
	}
	m := newMatrix(d, rows)
	return run.Tasks(ctx, nil, "", 0, len(r.Branches), o.Threads, func(_ context.Context, i int) (s SiteShares, _ error) {
		quartets := 0.0
		r.Branches[i].eachQuartet(o.Quartets, run.Stream(o.Seed, "quartets", i), func(quartet [4]int) {
			counts := m.count(quartet)
			all := float64(counts[0] + counts[1] + counts[2])
			for j, count := range counts {
				s.For[j] += float64(count) / max(all, 1)
			}
			s.Decisive, quartets = s.Decisive+all, quartets+1
		})
		return SiteShares{s.Decisive / quartets, [3]float64{s.For[0] / quartets, s.For[1] / quartets, s.For[2] / quartets}}, nil
	})
}

// eachQuartet visits sets of four taxa, from two clades at one end of the branch and then two at the other.
func (b Branch) eachQuartet(most int, rng *rand.Rand, visit func([4]int)) {
	clades, all := [4]clade(slices.Concat(b.sides[0][:2], b.sides[1][:2])), 1
	for _, c := range clades {
		all = min(all*c.size, most+1)
	}
	exact := all <= most && b.Resolved()
	if !exact {
		all = most
	}
	for number := range all {
		for side := 0; side < 2 && !b.Resolved(); side++ {
			n := len(b.sides[side])
			first := rng.IntN(n)
			clades[2*side], clades[2*side+1] = b.sides[side][first], b.sides[side][(first+1+rng.IntN(n-1))%n]
		}
		var quartet [4]int
		for i, c := range clades {
			if exact {
				quartet[i], number = c.first+number%c.size, number/c.size
			} else {
				quartet[i] = c.first + rng.IntN(c.size)
			}
		}
		visit(quartet)
	}
}

// matrix holds, for each taxon and each 64 sites, a word that marks the plain
// states and then a word for each bit of their numbers.
type matrix struct {
	rows  [][]uint64
	width int
}

func newMatrix(d *alignment.Dataset, rows []int) matrix {
	m := matrix{rows: make([][]uint64, len(rows))}
	for _, p := range d.Parts {
		m.width = max(m.width, 1+bits.Len(uint(p.Alphabet.States-1)))
	}
	kept := make([][]int, len(d.Parts)) // the informative patterns, once for each of their sites
	sites := 0
	for i, p := range d.Parts {
		once, twice := make([]uint32, len(p.Weights)), make([]uint32, len(p.Weights))
		for _, row := range p.Rows {
			for pattern, code := range row {
				if int(code) < p.Alphabet.States {
					twice[pattern] |= once[pattern] & (1 << code)
					once[pattern] |= 1 << code
				}
			}
		}
		for pattern, weight := range p.Weights {
			for ; weight > 0 && bits.OnesCount32(twice[pattern]) > 1; weight-- {
				kept[i], sites = append(kept[i], pattern), sites+1
			}
		}
	}
	for taxon, row := range rows {
		words, site := make([]uint64, (sites+63)/64*m.width), 0
		for i := 0; i < len(d.Parts) && row < len(d.Taxa); i++ {
			for _, pattern := range kept[i] {
				if code := d.Parts[i].Rows[row][pattern]; int(code) < d.Parts[i].Alphabet.States {
					for bit, value := 0, uint64(code)<<1|1; value > 0; bit, value = bit+1, value>>1 {
						words[site/64*m.width+bit] |= value & 1 << (site % 64)
					}
				}
				site++
			}
		}
		m.rows[taxon] = words
	}
	return m
}

// count returns the sites that pair the first taxon with each of the others, against the remaining two.
func (m matrix) count(quartet [4]int) (counts [3]int) {
	n := len(m.rows)
	a, b, c, d := m.rows[quartet[0]%n], m.rows[quartet[1]%n], m.rows[quartet[2]%n], m.rows[quartet[3]%n]
	for i := 0; i < len(a); i += m.width {
		var ab, ac, ad, odd uint64 // where they differ, and where the four cannot be two pairs
		for j := i + 1; j < i+m.width; j++ {
			ab, ac, ad, odd = ab|(a[j]^b[j]), ac|(a[j]^c[j]), ad|(a[j]^d[j]), odd|(a[j]^b[j]^c[j]^d[j])
		}
		paired := a[i] & b[i] & c[i] & d[i] &^ odd
		counts[0] += bits.OnesCount64(paired & ac &^ ab)
		counts[1] += bits.OnesCount64(paired & ab &^ ac)
		counts[2] += bits.OnesCount64(paired & ab &^ ad)
	}
	return counts
}
