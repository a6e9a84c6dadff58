package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// bench makes random buffers for one assembled set and its Go twin.
type bench struct {
	*Set
	t     *testing.T
	twin  *Set
	shape Shape
	rng   *rand.Rand
}

// guarded returns a buffer with a sentinel after it, since nothing else would
// notice assembly writing out of bounds.
func (b *bench) guarded(elements int) Buffer {
	const guard, sentinel = 64, 0.125
	buffer := Allocate((elements + guard) * int(b.Precision))
	for i := range guard {
		b.Precision.Put(buffer, elements+i, sentinel)
	}
	b.t.Cleanup(func() {
		for i := range guard {
			assert.Equal(b.t, sentinel, b.Precision.Get(buffer, elements+i), "overrun")
		}
	})
	return buffer
}

func (b *bench) numbers(n int, low, high float64) Buffer {
	buffer := b.guarded(n)
	for i := range n {
		b.Precision.Put(buffer, i, low+(high-low)*b.rng.Float64())
	}
	return buffer
}

// blocks makes n blocks of the given rows, the row numbered exponentRow holding exponents.
func (b *bench) blocks(n, rows, exponentRow int, exponent func() int) Buffer {
	buffer := b.numbers(n*rows*b.Lanes, 1e-3, 2)
	for block := range n {
		for lane := range b.Lanes {
			b.Precision.PutExponent(buffer, (block*rows+exponentRow)*b.Lanes+lane, exponent())
		}
	}
	return buffer
}

func (b *bench) vector() Buffer {
	return b.blocks(b.shape.Categories*b.shape.Blocks, b.States+1, b.States, func() int { return -b.rng.IntN(40) })
}

func (b *bench) ends() Ends { return Ends{b.vector(), b.vector(), b.vector(), b.vector()} }

func (b *bench) mixture() Mixture {
	return Mixture{
		Basis:     b.numbers(b.States*b.States, 0.01, 1),
		Weights:   b.numbers(b.shape.Categories, 0.1, 1),
		Invariant: b.blocks(b.shape.Blocks, 2, 1, func() int { return min(b.rng.IntN(4), 1) * NoExponent }),
	}
}

func (b *bench) tolerance() float64 {
	return map[Precision]float64{Single: 2e-5, Double: 1e-13}[b.Precision]
}

// agree runs a kernel of both sets and compares blocks of rows.
func (b *bench) agree(blocks, rows, exponentRow int, run func(k *Set, dst Buffer)) {
	b.t.Helper()
	n := blocks * rows * b.Lanes
	got, want := b.guarded(n), b.guarded(n)
	run(b.Set, got)
	run(b.twin, want)
	for i := range n {
		if i/b.Lanes%rows == exponentRow {
			require.Equal(b.t, b.Precision.Exponent(want, i), b.Precision.Exponent(got, i), "element %d", i)
		} else if x, y := b.Precision.Get(want, i), b.Precision.Get(got, i); math.Abs(x-y) > b.tolerance()*math.Abs(x) || y != y {
			require.Failf(b.t, "kernels differ", "element %d: %g, not %g", i, y, x)
		}
	}
}

func eachSet(t *testing.T, test func(b *bench)) {
	if len(Supported()) == 1 {
		t.Skip("this processor runs only the Go kernels")
	}
	for _, isa := range Supported() {
		for _, set := range assembled(isa) {
			for _, shape := range []Shape{{1, 1}, {4, 3}, {3, 7}} {
				t.Run(fmt.Sprint(isa, set.Precision, set.States, shape), func(t *testing.T) {
					test(&bench{&set, t, portableSet(set.Precision, set.States, set.Codes, set.Lanes), shape, rand.New(rand.NewPCG(1, 2))})
				})
			}
		}
	}
}

func TestTipMatchesTwin(t *testing.T) {
	eachSet(t, func(b *bench) {
		table := b.numbers(b.shape.Categories*b.CodeBlocks()*(b.States+1)*b.Lanes, 0, 1)
		codes := make([]uint8, b.shape.Blocks*b.Lanes)
		agree := func() {
			b.agree(b.shape.Categories*b.shape.Blocks, b.States+1, b.States, func(k *Set, dst Buffer) { k.Tip(dst, &codes[0], table, b.shape) })
		}
		for i := range codes {
			codes[i] = uint8(b.rng.IntN(b.Codes))
		}
		agree()
		for code := range b.Codes { // each in turn, among states and missing data
			for i := range codes {
				codes[i] = uint8((b.rng.IntN(b.States+1) + b.Codes - 1) % b.Codes)
			}
			codes[b.rng.IntN(len(codes))] = uint8(code)
			agree()
		}
	})
}

func TestJoinMatchesTwin(t *testing.T) {
	eachSet(t, func(b *bench) {
		x, y, matrices := b.vector(), b.vector(), b.numbers(b.shape.Categories*b.States*b.States, 0, 1)
		for state := range b.States {
			b.Precision.Put(x, state*b.Lanes, 0) // an impossible site
		}
		b.agree(b.shape.Categories*b.shape.Blocks, b.States+1, b.States, func(k *Set, dst Buffer) { k.Join(dst, x, y, matrices, b.shape) })
	})
}

func TestMeetMatchesTwin(t *testing.T) {
	eachSet(t, func(b *bench) {
		e, m := b.ends(), b.mixture()
		b.agree(b.shape.Blocks, 2, 1, func(k *Set, dst Buffer) { k.Meet(dst, e.A1, e.A2, e.B1, m, b.shape) })
	})
}

func TestSpectrumMatchesTwin(t *testing.T) {
	eachSet(t, func(b *bench) {
		e, m := b.ends(), b.mixture()
		b.agree(b.shape.Blocks, 2+b.shape.Categories*(b.States-1), 1, func(k *Set, dst Buffer) { k.Spectrum(dst, e, m, b.shape) })
	})
}

func TestSumMatchesTwin(t *testing.T) {
	eachSet(t, func(b *bench) {
		for _, count := range []int{0, b.shape.Categories * (b.States - 1)} {
			terms := b.blocks(b.shape.Blocks, 2+count, 1, func() int { return -b.rng.IntN(5000) })
			weights, growth := b.numbers(b.shape.Blocks*b.Lanes, 0, 9), Growth{b.numbers(3*(count+5), 0, 1), count, count + 5}
			var got, want Sums
			b.Sum(&got, terms, weights, growth, b.shape.Blocks)
			b.twin.Sum(&want, terms, weights, growth, b.shape.Blocks)
			assert.InEpsilon(b.t, want.LogLikelihood(), got.LogLikelihood(), b.tolerance()/20)
			assert.InDelta(b.t, want.First, got.First, 500*b.tolerance())
			assert.InDelta(b.t, want.Second, got.Second, 500*b.tolerance())
		}
	})
}

func TestOuterMatchesTwin(t *testing.T) {
	eachSet(t, func(b *bench) {
		e, sites := b.ends(), b.blocks(b.shape.Blocks, 2, 1, func() int { return -60 - b.rng.IntN(20) })
		weights, scratch := b.numbers(b.shape.Blocks*b.Lanes, 0, 9), b.guarded(2*b.States*b.shape.Blocks*b.Lanes)
		want := slices.Repeat([]float64{1}, b.shape.Categories*b.States*b.States+8)
		got := slices.Clone(want)
		b.Outer(&got[0], e, sites, weights, scratch, b.shape)
		b.twin.Outer(&want[0], e, sites, weights, scratch, b.shape)
		assert.InEpsilonSlice(b.t, want, got, b.tolerance())
	})
}

func TestGrowMatchesTwin(t *testing.T) {
	eachSet(t, func(b *bench) {
		rates := make([]float64, 2*b.Lanes*GrowthMultiple)
		for i := range rates {
			rates[i] = -math.Exp(1 - 15*b.rng.Float64())
		}
		exact := map[*Set][]float64{b.Set: make([]float64, len(rates)), b.twin: make([]float64, len(rates))}
		b.agree(1, 3*len(rates)/b.Lanes, -1, func(k *Set, dst Buffer) { k.Grow(&exact[k][0], dst, &rates[0], 1.7, len(rates)) })
		for _, length := range []float64{1e-9, 1, 100, 1e9} {
			for k, values := range exact {
				k.Grow(&values[0], b.guarded(3*len(rates)), &rates[0], length, len(rates))
			}
			assert.InEpsilonSlice(b.t, exact[b.twin], exact[b.Set], 1e-15)
		}
	})
}

func TestTransitionMatchesTwin(t *testing.T) {
	eachSet(t, func(b *bench) {
		n := b.States
		values := make([]float64, n*n*n+b.shape.Categories*n)
		for i := range values {
			values[i] = b.rng.Float64()
		}
		values[1] = -100 // so that an entry needs the floor
		b.agree(b.shape.Categories, n*n/b.Lanes, -1, func(k *Set, dst Buffer) { k.Transition(dst, &values[0], &values[n*n*n], b.shape.Categories) })
	})
}

func TestFitchMatchesTwin(t *testing.T) {
	const blocks = 3
	rng := rand.New(rand.NewPCG(3, 4))
	for _, isa := range Supported() {
		for _, f := range assembledFitch(isa) {
			twin := portableFitch(f.States, f.RowWords)
			var in [4][]uint64
			for i := range in {
				for range blocks * f.States * f.RowWords {
					in[i] = append(in[i], rng.Uint64()&rng.Uint64())
				}
			}
			got, want := make([]uint64, len(in[0])+8), make([]uint64, len(in[0])+8)
			assert.Equal(t, twin.Join(&want[0], &in[0][0], &in[1][0], blocks), f.Join(&got[0], &in[0][0], &in[1][0], blocks))
			assert.Equal(t, want, got)
			assert.Equal(t, twin.Step(&want[0], &in[1][0], &in[2][0], &in[3][0], &in[0][0], blocks),
				f.Step(&got[0], &in[1][0], &in[2][0], &in[3][0], &in[0][0], blocks))
			assert.Equal(t, want, got)
		}
	}
}

func TestChooseRefusesUnknownKernels(t *testing.T) {
	t.Setenv("PHYLO_KERNELS", "go")
	isa, err := Choose()
	require.NoError(t, err)
	assert.Equal(t, Portable, isa)
	t.Setenv("PHYLO_KERNELS", "mmx")
	_, err = Choose()
	assert.ErrorContains(t, err, "mmx")
}

func BenchmarkJoin(b *testing.B) {
	for _, isa := range Supported() {
		for _, states := range []int{4, 20} {
			k := NewSet(isa, Single, states, states)
			shape := Shape{4, 512 / states / k.Lanes}
			filled := func() Buffer {
				v := Allocate(k.VectorBytes(shape) + 4*4*states*states)
				for i := range k.VectorBytes(shape)/4 + 4*states*states {
					Single.Put(v, i, 0.5)
				}
				return v
			}
			dst, x, y, matrices := filled(), filled(), filled(), filled()
			b.Run(fmt.Sprintf("%s/%d", isa, states), func(b *testing.B) {
				for b.Loop() {
					k.Join(dst, x, y, matrices, shape)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*shape.Blocks*k.Lanes), "ns/site")
			})
		}
	}
}
