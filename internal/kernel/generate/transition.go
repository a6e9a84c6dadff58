package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

// inFloat64 returns a generator that computes in float64, and a function that
// stores one of its registers in g's own precision.
func (g *generator) inFloat64() (*generator, func(r vector, to memory)) {
	d := *g
	d.precision = double()
	return &d, func(r vector, to memory) {
		if g.size == 8 {
			d.store(r, to)
			return
		}
		t := d.take()
		convert, half, store := "VCVTPD2PSY", t.AsX(), "VMOVUPS"
		if g.wide() {
			convert, half = "VCVTPD2PS", t.AsY()
		} else if g.neon() {
			convert, store = "VCVTPD2PSX", "VMOVQ"
		}
		d.emit(convert, r, half)
		d.emit(store, half, to)
		d.free(t)
	}
}

func (g *generator) grow() string {
	return g.function("grow", "func(exact *float64, rounded Buffer, rates *float64, t float64, n int)", func() {
		d, round := g.inFloat64()
		exact, rounded, rates, n := g.parameter("exact"), g.parameter("rounded"), g.parameter("rates"), g.parameter("n")
		t, stride := d.broadcast(address(g.Param("t"))), g.GP64()
		g.IMUL3Q(operand.U32(g.size), n, stride)
		g.SHRQ(operand.U8(math.Ilogb(float64(d.lanes()))), n)
		d.repeat(n, func() {
			rate := d.load(d.row(rates, 0))
			x := d.fresh("VMULPD", t, rate)
			d.expm1(x)
			d.store(x, d.row(exact, 0))
			round(x, memory{Base: rounded})
			d.emit("VFMADD213PD", rate, rate, x)
			round(x, memory{Base: rounded, Index: stride, Scale: 1})
			d.apply("VMULPD", rate, x)
			round(x, memory{Base: rounded, Index: stride, Scale: 2})
			g.advance(g.bytes, exact, rates)
			g.advance(d.lanes()*g.size, rounded)
		})
	})
}

// expm1 replaces the float64 x ≤ 0 by eˣ-1 = 2ᵏ·expm1(x - k·ln 2) + (2ᵏ-1).
func (g *generator) expm1(x vector) {
	const rounder = 3<<51 + 1023 // adding it leaves k, biased, in the low bits
	g.apply("VMAXPD", g.number(-700), x)
	power := g.load(g.number(rounder))
	g.emit("VFMADD231PD", g.number(math.Log2E), x, power)
	k := g.fresh("VSUBPD", g.number(rounder), power)
	g.emit("VFNMADD231PD", g.number(math.Ln2), k, x)
	g.emit("VPSLLQ", operand.U8(52), power, power)
	series := g.polynomial(x, 13, func(i int) float64 { return 1 / math.Gamma(float64(i+2)) })
	g.apply("VMULPD", series, x)
	g.emit("VSUBPD", g.number(1), power, k)
	g.emit("VFMADD213PD", k, power, x)
	g.free(power, k, series)
}

func (g *generator) transition() string {
	return g.function("transition", "func(dst Buffer, basis, growth *float64, categories int)", func() {
		d, round := g.inFloat64()
		dst, growth := g.parameter("dst"), g.parameter("growth")
		rows := g.states * g.states / d.lanes()
		group := min(rows, 10)
		d.repeat(g.parameter("categories"), func() {
			basis := g.parameter("basis")
			d.repeat(g.times(rows/group), func() {
				sums := make([]vector, group)
				for i := range sums {
					sums[i] = d.load(d.row(basis, i))
				}
				term, factors := g.duplicate(basis), g.duplicate(growth)
				d.repeat(g.times(g.states-1), func() {
					g.advance(rows*g.bytes, term)
					factor := d.broadcast(d.element(factors, 0))
					for i, sum := range sums {
						d.emit("VFMADD231PD", d.row(term, i), factor, sum)
					}
					g.advance(8, factors)
				})
				for i, sum := range sums {
					d.apply("VMAXPD", d.number(g.floor), sum)
					round(sum, g.element(dst, i*d.lanes()))
				}
				g.advance(group*g.bytes, basis)
				g.advance(group*d.lanes()*g.size, dst)
			})
			g.advance(8*(g.states-1), growth)
		})
	})
}
