package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func ends() []reg.Register { return parameters("e.A1", "e.A2", "e.B1", "e.B2") }

func (g *generator) spectrum() string {
	return g.function("spectrum", "func(dst Buffer, e Ends, m Mixture, s Shape)", func() {
		head, basis, vectors := parameter("dst"), parameter("m.Basis"), ends()
		rows, kept := duplicate(head), g.newShelf(2*g.states)
		matrix, group := g.matrixAt(basis, g.wide() && g.states == 4), 4
		if g.states == 4 {
			group = 1
		}
		g.mix(vectors, func(c cursor, scale, total vector) {
			a, b, atZero := make([]op, g.states), make([]op, g.states), g.take()
			for i := range g.states {
				x, y := c.product(i, vectors[:2]...), c.product(i, vectors[2:]...)
				both := g.fresh("VMUL~", x, y)
				g.accumulate(multiplyAdd(i), matrix(0, i), []op{both}, []vector{atZero})
				g.free(both)
				a[i], b[i] = kept.put(i, x), kept.put(g.states+i, y)
			}
			g.emit("VFMADD231~", scale, atZero, total)
			g.free(atZero)
			g.transform([][]op{a, b}, matrix, 1, group, func(k int, y []vector) {
				g.apply("VMUL~", y[1], y[0])
				g.apply("VMUL~", scale, y[0])
				g.store(y[0], g.row(rows, k+1))
			})
			advance((g.states-1)*g.bytes, rows)
		}, func(total, top vector) {
			g.store(total, g.row(head, 0))
			g.store(top, g.row(head, 1))
			advance(2*g.bytes, rows)
			build.MOVQ(rows, head)
		})
	})
}

func (g *generator) sum() string {
	return g.function("sum", "func(dst *Sums, terms, siteWeights Buffer, g Growth, blocks int)", func() {
		terms, weights, stride := parameter("terms"), parameter("siteWeights"), parameter("g.Stride")
		build.IMUL3Q(operand.U32(g.size), stride, stride)
		sums := [4]vector{g.zero(), g.zero(), g.zero(), g.zero()}
		g.repeat(parameter("blocks"), func() {
			value, exponents, weight := g.load(g.row(terms, 0)), g.load(g.row(terms, 1)), g.load(g.row(weights, 0))
			advance(2*g.bytes, terms)
			count, flat := parameter("g.Count"), g.label()
			build.TESTQ(count, count)
			build.JZ(flat)

			first, second, growth := g.zero(), g.zero(), g.element(parameter("g.Rows"), 0)
			g.repeat(count, func() {
				c := g.load(g.row(terms, 0))
				g.withScalar("VFMADD231~", growth, c, value)
				g.withScalar("VFMADD231~", growth.Idx(stride, 1), c, first)
				g.withScalar("VFMADD231~", growth.Idx(stride, 2), c, second)
				g.free(c)
				advance(g.bytes, terms)
				advance(g.size, growth.Base)
			})
			g.apply("VMAX~", g.number(g.tiny), value)
			inverse := g.load(g.number(1))
			g.apply("VDIV~", value, inverse)
			g.apply("VMUL~", inverse, first)
			g.apply("VMUL~", inverse, second)
			g.emit("VFNMADD231~", first, first, second)
			g.emit("VFMADD231~", weight, first, sums[2])
			g.emit("VFMADD231~", weight, second, sums[3])
			g.free(first, second, inverse)

			build.Label(string(flat))
			g.apply("VMAX~", g.number(g.tiny), value)
			g.logarithm(value, exponents)
			g.emit("VFMADD231~", weight, value, sums[0])
			g.emit("VFMADD231~", weight, exponents, sums[1])
			advance(g.bytes, weights)
		})
		g.emit("VMOVUPD", g.totals(sums), memory{Base: parameter("dst")})
	})
}

// outer first writes each block's scaled a and b to scratch, then sums their
// products over the blocks, four entries of the result at a time.
func (g *generator) outer() string {
	return g.function("outer", "func(dst *float64, e Ends, sites, siteWeights, scratch Buffer, s Shape)", func() {
		dst, vectors, here := parameter("dst"), ends(), cursor{g: g}
		pairBytes := 2 * g.states * g.bytes
		g.repeat(parameter("s.Categories"), func() {
			sites, weights, scratch := parameter("sites"), parameter("siteWeights"), parameter("scratch")
			g.repeat(parameter("s.Blocks"), func() {
				scale, site := here.exponents(vectors...), g.load(g.row(sites, 0))
				g.powerOfTwo(scale, g.row(sites, 1), true)
				g.apply("VMAX~", g.number(1), site)
				g.apply("VMUL~", g.row(weights, 0), scale)
				g.apply("VDIV~", site, scale)
				for i := range g.states {
					a, b := here.product(i, vectors[:2]...), here.product(i, vectors[2:]...)
					g.apply("VMUL~", scale, a)
					g.store(a, g.row(scratch, i))
					g.store(b, g.row(scratch, g.states+i))
					g.free(a, b)
				}
				g.free(scale, site)
				advance(g.blockBytes(), vectors...)
				advance(2*g.bytes, sites)
				advance(g.bytes, weights)
				advance(pairBytes, scratch)
			})

			rowOfA := parameter("scratch")
			g.repeat(times(g.states), func() {
				for j := 0; j < g.states; j += 4 {
					sums := [4]vector{g.zero(), g.zero(), g.zero(), g.zero()}
					a, b := duplicate(rowOfA), parameter("scratch")
					g.repeat(parameter("s.Blocks"), func() {
						x := g.load(g.row(a, 0))
						for i, sum := range sums {
							g.emit("VFMADD231~", g.row(b, g.states+j+i), x, sum)
						}
						g.free(x)
						advance(pairBytes, a, b)
					})
					totals := g.totals(sums)
					g.emit("VADDPD", memory{Base: dst}, totals, totals)
					g.emit("VMOVUPD", totals, memory{Base: dst})
					advance(32, dst)
				}
				advance(g.bytes, rowOfA)
			})
		})
	})
}
