// Package kernel holds the inner loops of likelihood and parsimony. Kernels
// know no trees: they take flat buffers whose layout is described here.
//
// Each exists in plain Go (portable.go, fitch.go), which is the reference, and
// in AVX2, AVX-512 and NEON assembly written by ./generate.
//
// Sites lie across the lanes of a row, one vector register wide. A block is the
// rows of Lanes sites. A vector, the conditional likelihoods of a tile of
// sites, is laid out [category][block][States+1]row: a row per state, then a
// row of binary exponents, so that every site and category has its own scale.
// An exponent is an int32 in the low four bytes of its lane; the rest is zero.
package kernel

//go:generate go run ./generate

import "math"

// Precision is the size of a floating-point element in bytes.
type Precision int

// The two precisions: Single to search with, Double to report.
const (
	Single Precision = 4
	Double Precision = 8
)

// Shape is the extent of a vector. Both numbers are at least 1.
type Shape struct{ Categories, Blocks int }

// Ends are the four vectors that arrive at a branch, two at either end.
type Ends struct{ A1, A2, B1, B2 Buffer }

// Mixture says how states and categories add up to a site's likelihood.
type Mixture struct {
	// Basis is States×States. Row 0 holds the state frequencies and the other
	// rows the left eigenvectors, which only Spectrum reads.
	Basis Buffer
	// Weights holds one weight per category.
	Weights Buffer
	// Invariant holds two rows per block: the likelihood that the invariant
	// class adds, and an exponent of 0, or of NoExponent where it adds nothing.
	Invariant Buffer
}

// NoExponent is the exponent of a term that is absent.
const NoExponent = -1 << 30

// Growth locates the factors that turn a spectrum into a likelihood: three
// rows, Stride elements apart, of which Count elements are read.
type Growth struct {
	Rows          Buffer
	Count, Stride int
}

// Sums are weighted sums over sites.
type Sums struct {
	Mantissas, Exponents float64 // logarithms, natural and binary
	First, Second        float64 // derivatives of the log-likelihood
}

// LogLikelihood joins the two parts of the logarithm.
func (s *Sums) LogLikelihood() float64 { return s.Mantissas + s.Exponents*math.Ln2 }

// GrowthMultiple divides the length of every array given to Set.Grow.
const GrowthMultiple = 8

// Set is the likelihood kernels for one instruction set, precision and state count.
type Set struct {
	Precision Precision
	States    int // at least the number asked for; spare states must have frequency 0
	Lanes     int // sites in a block
	Codes     int // cell codes that Tip can look up

	// Tip writes the vector whose site s is site codes[s] of table, itself a
	// vector of CodeBlocks blocks with no scaling.
	Tip func(dst Buffer, codes *uint8, table Buffer, s Shape)
	// Join multiplies a and b, rescales the product by a power of two, and
	// carries it along a branch by the States×States matrix of each category.
	// dst may be a or b.
	Join func(dst, a, b, matrices Buffer, s Shape)
	// Meet writes the site likelihoods at a node where a, b and c arrive: for
	// each block, a row of mantissas in [1,2) (or 0) and a row of exponents.
	Meet func(dst, a, b, c Buffer, m Mixture, s Shape)
	// Spectrum writes a branch's likelihood as a function of its length t,
	// L(0) + Σ c·expm1(λ·r·t), a form that does not cancel on short branches.
	// Each block gets a row for L(0), a row of exponents, and then States-1
	// rows of c for each category.
	Spectrum func(dst Buffer, e Ends, m Mixture, s Shape)
	// Sum adds up the output of Spectrum or, with no growth, of Meet.
	Sum func(dst *Sums, terms, siteWeights Buffer, g Growth, blocks int)
	// Outer adds to dst[category][i][j] the sum over sites of weight·aᵢ·bⱼ/L,
	// with L from Meet. scratch holds 2·States rows for each block.
	Outer func(dst *float64, e Ends, sites, siteWeights, scratch Buffer, s Shape)
	// Grow takes n rates x ≤ 0. It writes expm1(x·t) to exact, and that value
	// with its two derivatives by t, in three rows of n, to rounded.
	Grow func(exact *float64, rounded Buffer, rates *float64, t float64, n int)
	// Transition writes, for each category, the States×States matrix
	// basis[0] + Σ growth[category][k]·basis[k+1], summed in float64. Single
	// precision entries are at least 2⁻⁴⁰, which keeps denormals away.
	Transition func(dst Buffer, basis, growth *float64, categories int)
}

// NewSet returns the quickest kernels of an instruction set for an alphabet.
func NewSet(isa ISA, p Precision, states, codes int) *Set {
	for _, s := range assembled(isa) {
		if s.Precision == p && states <= s.States && codes <= s.Codes {
			return &s
		}
	}
	return portableSet(p, states, codes, portableLanes)
}

// RowBytes is the size of one row.
func (k *Set) RowBytes() int { return k.Lanes * int(k.Precision) }

// VectorBytes is the size of a vector.
func (k *Set) VectorBytes(s Shape) int {
	return s.Categories * s.Blocks * (k.States + 1) * k.RowBytes()
}

// CodeBlocks is the number of blocks in a table for Tip.
func (k *Set) CodeBlocks() int { return (k.Codes + k.Lanes - 1) / k.Lanes }
