package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (g *generator) join() string {
	return g.function("join", "func(dst, a, b, matrices Buffer, s Shape)", func() {
		dst, a, b, matrices := g.parameter("dst"), g.parameter("a"), g.parameter("b"), g.parameter("matrices")
		kept, here := g.newShelf(g.states), cursor{g: g}
		g.repeat(g.parameter("s.Categories"), func() {
			matrix := g.matrixAt(matrices, g.roomy())
			g.repeat(g.parameter("s.Blocks"), func() {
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
				g.advance(g.blockBytes(), dst, a, b)
			})
			g.advance(g.states*g.states*g.size, matrices)
		})
	})
}

// mix emits the frame that Meet and Spectrum share. For each block it finds the
// largest exponent among the categories, has category add each one to total on
// that scale, and passes total and exponent to finish.
func (g *generator) mix(vectors []reg.Register, category func(c cursor, scale, total vector), finish func(total, top vector)) {
	invariant, stride := g.parameter("m.Invariant"), g.GP64()
	g.IMUL3Q(operand.U32(g.blockBytes()), g.parameter("s.Blocks"), stride)
	eachCategory := func(body func(c cursor)) {
		c := cursor{g, g.times(0)}
		g.repeat(g.parameter("s.Categories"), func() {
			body(c)
			g.ADDQ(stride, c.offset)
		})
	}
	g.repeat(g.parameter("s.Blocks"), func() {
		top := g.load(g.row(invariant, 1))
		eachCategory(func(c cursor) {
			e := c.exponents(vectors...)
			g.apply("VPMAXSD", e, top)
			g.free(e)
		})
		total := g.load(g.row(invariant, 1))
		g.powerOfTwo(total, top, false)
		g.apply("VMUL~", g.row(invariant, 0), total)
		weights := g.parameter("m.Weights")
		eachCategory(func(c cursor) {
			scale := c.exponents(vectors...)
			g.powerOfTwo(scale, top, false)
			g.withScalar("VMUL~", g.element(weights, 0), scale, scale)
			category(c, scale, total)
			g.advance(g.size, weights)
		})
		finish(total, top)
		g.advance(2*g.bytes, invariant)
		g.advance(g.blockBytes(), vectors...)
	})
}

func (g *generator) meet() string {
	return g.function("meet", "func(dst, a, b, c Buffer, m Mixture, s Shape)", func() {
		dst, frequencies, vectors := g.parameter("dst"), g.parameter("m.Basis"), g.parameters("a", "b", "c")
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
			g.advance(2*g.bytes, dst)
		})
	})
}
