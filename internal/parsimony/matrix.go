// Package parsimony scores trees by Fitch's algorithm, a bit for each site. It
// builds starting trees, and ranks SPR moves for the likelihood search.
package parsimony

import (
	"math/bits"
	"unsafe"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
	"phylo/internal/kernel"
)

// segment is the stretch of a vector that holds the sites of one state count.
type segment struct {
	*kernel.Fitch
	offset, blocks int // offset is in words
	sites          []site
}

type site struct {
	part    *alignment.Patterns
	pattern int
}

// Matrix is the informative sites of an alignment as state sets. It is never
// modified, so searches may share it.
type Matrix struct {
	segments []*segment
	words    int      // in one vector
	tips     []uint64 // a vector for each taxon
	unique   []int    // changes at uninformative sites, by taxon
	known    []int    // patterns with a plain state, by taxon
	sites    int
}

// NewMatrix packs the partitions, which have the same taxa.
func NewMatrix(parts []*alignment.Patterns, isa kernel.ISA) *Matrix {
	taxa := len(parts[0].Rows)
	m := &Matrix{unique: make([]int, taxa), known: make([]int, taxa)}
	for _, part := range parts {
		s := m.segmentFor(kernel.NewFitch(isa, part.Alphabet.States))
		for pattern, informative := range m.survey(part) {
			m.sites += part.Weights[pattern]
			if informative {
				for range part.Weights[pattern] {
					s.sites = append(s.sites, site{part, pattern})
				}
			}
		}
	}
	for _, s := range m.segments {
		s.offset, s.blocks = m.words, len(s.sites)/(64*s.RowWords)+1
		m.words += s.blocks * s.States * s.RowWords
	}
	m.tips = allocate(taxa * m.words)
	for _, s := range m.segments {
		for taxon := range taxa {
			s.pack(m.tips[taxon*m.words+s.offset:], taxon)
		}
		s.sites = nil
	}
	return m
}

// allocate returns words that start on a cache line.
func allocate(words int) []uint64 {
	raw := make([]uint64, words+kernel.Alignment/8)
	return raw[-uintptr(unsafe.Pointer(&raw[0]))%kernel.Alignment/8:][:words]
}

func (m *Matrix) segmentFor(f *kernel.Fitch) *segment {
	for _, s := range m.segments {
		if s.States == f.States {
			return s
		}
	}
	m.segments = append(m.segments, &segment{Fitch: f})
	return m.segments[len(m.segments)-1]
}

// survey reports which patterns have two states that each occur twice. The others
// cost the same on every tree; their lone states are counted in m.unique.
func (m *Matrix) survey(part *alignment.Patterns) []bool {
	plain := alphabet.Code(part.Alphabet.States)
	once, twice := make([]uint32, len(part.Weights)), make([]uint32, len(part.Weights))
	for taxon, row := range part.Rows {
		for pattern, code := range row {
			if code < plain {
				m.known[taxon]++
				twice[pattern] |= once[pattern] & (1 << code)
				once[pattern] |= 1 << code
			}
		}
	}
	informative := make([]bool, len(part.Weights))
	for pattern, common := range twice {
		informative[pattern] = common&(common-1) != 0
		if informative[pattern] || common == 0 || once[pattern] == common {
			continue
		}
		for taxon, row := range part.Rows {
			if code := row[pattern]; code < plain && common != 1<<code {
				m.unique[taxon] += part.Weights[pattern]
			}
		}
	}
	return informative
}

// pack writes one taxon's state sets. Sites past the end all hold state 0.
func (s *segment) pack(dst []uint64, taxon int) {
	for word := range s.blocks * s.RowWords {
		rows := dst[word/s.RowWords*s.States*s.RowWords+word%s.RowWords:]
		sites := s.sites[min(64*word, len(s.sites)):min(64*word+64, len(s.sites))]
		rows[0] = ^uint64(0) << len(sites)
		for bit, at := range sites {
			for mask := at.part.Alphabet.Masks[at.part.Rows[taxon][at.pattern]]; mask != 0; mask &= mask - 1 {
				rows[bits.TrailingZeros32(mask)*s.RowWords] |= 1 << bit
			}
		}
	}
}

func (m *Matrix) join(dst, a, b []uint64) (changes int) {
	for _, s := range m.segments {
		changes += s.Join(&dst[s.offset], &a[s.offset], &b[s.offset], s.blocks)
	}
	return changes
}

func (m *Matrix) step(dst, a, b, c, subtree []uint64) (changes int) {
	for _, s := range m.segments {
		changes += s.Step(&dst[s.offset], &a[s.offset], &b[s.offset], &c[s.offset], &subtree[s.offset], s.blocks)
	}
	return changes
}
