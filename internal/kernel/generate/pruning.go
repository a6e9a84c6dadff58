package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tip looks each state's row up with permutations, one per block of the table.
func (g *generator) tip() string {
	return g.function("tip", "func(dst Buffer, codes *uint8, table Buffer, s Shape)", func() {
		dst, table := parameter("dst"), parameter("table")
		tableBlocks := (g.codes + g.lanes() - 1) / g.lanes()
		zero := g.zero()
		g.repeat(parameter("s.Categories"), func() {
			codes := parameter("codes")
			g.repeat(parameter("s.Blocks"), func() {
				index := g.fresh("VPMOVZXB#", memory{Base: codes})
				if g.size == 8 { // a float64 is the 32-bit words 2·code and 2·code+1
					high := g.fresh("VPSLLQ", operand.U8(33), index)
					g.apply("VPADDQ", index, index)
					g.apply("VPADDQ", high, index)
					g.apply("VPADDQ", g.pattern(1<<32), index)
					g.free(high)
				}
				beyond := make([]op, tableBlocks)
				for b := 1; b < tableBlocks; b++ {
					last := uint64(b*g.bytes/4 - 1)
					if beyond[b] = reg.Opmask.Lookup(reg.Index(b), reg.S64); !g.wide() {
						beyond[b] = g.take()
					}
					g.emit("VPCMPGTD", g.pattern(last|last<<32), index, beyond[b])
				}
				for state := range g.states {
					r := g.fresh("VPERMPS", g.row(table, state), index)
					for b := 1; b < tableBlocks; b++ {
						source := g.row(table, b*(g.states+1)+state)
						if g.wide() {
							g.emit("VPERMPS", source, index, beyond[b], r)
							continue
						}
						other := g.fresh("VPERMPS", source, index)
						g.emit("VBLENDVPS", beyond[b], other, r, r)
						g.free(other)
					}
					g.store(r, g.row(dst, state))
					g.free(r)
				}
				g.store(zero, g.row(dst, g.states))
				advance(g.lanes(), codes)
				advance(g.blockBytes(), dst)
			})
			advance(tableBlocks*g.blockBytes(), table)
		})
	})
}

func (g *generator) join() string {
	return g.function("join", "func(dst, a, b, matrices Buffer, s Shape)", func() {
		dst, a, b, matrices := parameter("dst"), parameter("a"), parameter("b"), parameter("matrices")
		kept, here := g.newShelf(g.states), cursor{g: g}
		g.repeat(parameter("s.Categories"), func() {
			matrix := g.matrixAt(matrices, g.wide() && g.states == 4)
			g.repeat(parameter("s.Blocks"), func() {
				x, scale := make([]op, g.states), g.take()
				for i := range x {
					r := here.product(i, a, b)
					if i == 0 {
						g.emit("VMOVAPS", r, scale)
					} else {
						g.apply("VPMAXSD", r, scale) // only the exponents matter, and they order as integers
					}
					x[i] = kept.put(i, r)
				}
				exponents := here.exponents(a, b)
				g.rescale(scale, exponents)
				g.store(exponents, g.row(dst, g.states))
				g.free(exponents)
				g.transform([][]op{x}, matrix, 0, 10, func(i int, y []vector) {
					g.apply("VMUL~", scale, y[0])
					g.store(y[0], g.row(dst, i))
				})
				advance(g.blockBytes(), dst, a, b)
			})
			advance(g.states*g.states*g.size, matrices)
		})
	})
}

// mix emits the frame that Meet and Spectrum share. For each block it finds the
// largest exponent among the categories, has category add each one to total on
// that scale, and passes total and exponent to finish.
func (g *generator) mix(vectors []reg.Register, category func(c cursor, scale, total vector), finish func(total, top vector)) {
	invariant, stride := parameter("m.Invariant"), build.GP64()
	build.IMUL3Q(operand.U32(g.blockBytes()), parameter("s.Blocks"), stride)
	eachCategory := func(body func(c cursor)) {
		c := cursor{g, times(0)}
		g.repeat(parameter("s.Categories"), func() {
			body(c)
			build.ADDQ(stride, c.offset)
		})
	}
	g.repeat(parameter("s.Blocks"), func() {
		top := g.load(g.row(invariant, 1))
		eachCategory(func(c cursor) {
			e := c.exponents(vectors...)
			g.apply("VPMAXSD", e, top)
			g.free(e)
		})
		total := g.load(g.row(invariant, 1))
		g.powerOfTwo(total, top, false)
		g.apply("VMUL~", g.row(invariant, 0), total)
		weights := parameter("m.Weights")
		eachCategory(func(c cursor) {
			scale := c.exponents(vectors...)
			g.powerOfTwo(scale, top, false)
			g.withScalar("VMUL~", g.element(weights, 0), scale, scale)
			category(c, scale, total)
			advance(g.size, weights)
		})
		finish(total, top)
		advance(2*g.bytes, invariant)
		advance(g.blockBytes(), vectors...)
	})
}

func (g *generator) meet() string {
	return g.function("meet", "func(dst, a, b, c Buffer, m Mixture, s Shape)", func() {
		dst, frequencies, vectors := parameter("dst"), parameter("m.Basis"), parameters("a", "b", "c")
		g.mix(vectors, func(c cursor, scale, total vector) {
			sum := g.take()
			for i := range g.states {
				r := c.product(i, vectors...)
				g.withScalar(multiplyAdd(i), g.element(frequencies, i), r, sum)
				g.free(r)
			}
			g.emit("VFMADD231~", scale, sum, total)
		}, func(total, top vector) {
			scale := g.load(total)
			g.rescale(scale, top)
			g.apply("VMUL~", scale, total)
			g.store(total, g.row(dst, 0))
			g.store(top, g.row(dst, 1))
			advance(2*g.bytes, dst)
		})
	})
}
