package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (g *generator) ends() []reg.Register { return g.parameters("e.A1", "e.A2", "e.B1", "e.B2") }

func (g *generator) spectrum() string {
	return g.function("spectrum", "func(dst Buffer, e Ends, m Mixture, s Shape)", func() {
		head, basis, vectors := g.parameter("dst"), g.parameter("m.Basis"), g.ends()
		rows, kept := g.duplicate(head), g.newShelf(2*g.states)
		matrix, group := g.matrixAt(basis, g.roomy()), 4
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
			g.advance((g.states-1)*g.bytes, rows)
		}, func(total, top vector) {
			g.store(total, g.row(head, 0))
			g.store(top, g.row(head, 1))
			g.advance(2*g.bytes, rows)
			g.MOVQ(rows, head)
		})
	})
}

func (g *generator) sum() string {
	return g.function("sum", "func(dst *Sums, terms, siteWeights Buffer, g Growth, blocks int)", func() {
		terms, weights, stride := g.parameter("terms"), g.parameter("siteWeights"), g.parameter("g.Stride")
		g.IMUL3Q(operand.U32(g.size), stride, stride)
		sums := [4]vector{g.zero(), g.zero(), g.zero(), g.zero()}
		g.repeat(g.parameter("blocks"), func() {
			value, exponents, weight := g.load(g.row(terms, 0)), g.load(g.row(terms, 1)), g.load(g.row(weights, 0))
			g.advance(2*g.bytes, terms)
			count, flat := g.parameter("g.Count"), g.label()
			g.TESTQ(count, count)
			g.JZ(flat)

			first, second, growth := g.zero(), g.zero(), g.element(g.parameter("g.Rows"), 0)
			g.repeat(count, func() {
				c := g.load(g.row(terms, 0))
				g.withScalar("VFMADD231~", growth, c, value)
				g.withScalar("VFMADD231~", growth.Idx(stride, 1), c, first)
				g.withScalar("VFMADD231~", growth.Idx(stride, 2), c, second)
				g.free(c)
				g.advance(g.bytes, terms)
				g.advance(g.size, growth.Base)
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

			g.Label(string(flat))
			g.apply("VMAX~", g.number(g.tiny), value)
			g.logarithm(value, exponents)
			g.emit("VFMADD231~", weight, value, sums[0])
			g.emit("VFMADD231~", weight, exponents, sums[1])
			g.advance(g.bytes, weights)
		})
		g.totals(sums, g.parameter("dst"), false)
	})
}

// outer sums its products in registers if there are enough. Otherwise it writes
// each block's factors to scratch, and sums four entries of the result at a time.
func (g *generator) outer() string {
	return g.function("outer", "func(dst *float64, e Ends, sites, siteWeights, scratch Buffer, s Shape)", func() {
		dst, vectors := g.parameter("dst"), g.ends()
		zeros := func() [4]vector { return [4]vector{g.zero(), g.zero(), g.zero(), g.zero()} }
		add := func(sums [4]vector) {
			g.totals(sums, dst, true)
			g.advance(32, dst)
		}
		g.repeat(g.parameter("s.Categories"), func() {
			if g.roomy() {
				sums := [4][4]vector{zeros(), zeros(), zeros(), zeros()}
				g.eachPair(vectors, func(a, b rowsOf) {
					bs := [4]vector{b(0), b(1), b(2), b(3)}
					for i, row := range sums {
						x := a(i)
						for j, sum := range row {
							g.emit("VFMADD231~", bs[j], x, sum)
						}
					}
				})
				for _, row := range sums {
					add(row)
				}
				return
			}

			pairBytes, scratch := 2*g.states*g.bytes, g.parameter("scratch")
			g.eachPair(vectors, func(a, b rowsOf) {
				for i := range g.states {
					x, y := a(i), b(i)
					g.store(x, g.row(scratch, i))
					g.store(y, g.row(scratch, g.states+i))
					g.free(x, y)
				}
				g.advance(pairBytes, scratch)
			})
			rowOfA := g.parameter("scratch")
			g.repeat(g.times(g.states), func() {
				for j := 0; j < g.states; j += 4 {
					sums, a, b := zeros(), g.duplicate(rowOfA), g.parameter("scratch")
					g.repeat(g.parameter("s.Blocks"), func() {
						x := g.load(g.row(a, 0))
						for i, sum := range sums {
							g.emit("VFMADD231~", g.row(b, g.states+j+i), x, sum)
						}
						g.free(x)
						g.advance(pairBytes, a, b)
					})
					add(sums)
				}
				g.advance(g.bytes, rowOfA)
			})
		})
	})
}

// eachPair loops over one category's blocks. It gives body the products at the two
// ends of the branch, the first times each site's weight over its likelihood.
func (g *generator) eachPair(vectors []reg.Register, body func(a, b rowsOf)) {
	sites, weights, here := g.parameter("sites"), g.parameter("siteWeights"), cursor{g: g}
	g.repeat(g.parameter("s.Blocks"), func() {
		before := g.busy
		scale, site := here.exponents(vectors...), g.load(g.row(sites, 0))
		g.powerOfTwo(scale, g.row(sites, 1), true)
		g.apply("VMAX~", g.number(1), site)
		g.apply("VMUL~", g.row(weights, 0), scale)
		g.apply("VDIV~", site, scale)
		body(func(state int) vector {
			a := here.product(state, vectors[:2]...)
			g.apply("VMUL~", scale, a)
			return a
		}, func(state int) vector { return here.product(state, vectors[2:]...) })
		g.busy = before
		g.advance(g.blockBytes(), vectors...)
		g.advance(2*g.bytes, sites)
		g.advance(g.bytes, weights)
	})
}
