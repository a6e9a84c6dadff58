package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// rowsOf yields a new register that holds one state's row of a block.
type rowsOf func(state int) vector

// shelf keeps intermediate rows: in registers for 4 states, else on the stack.
type shelf struct {
	g    *generator
	base reg.Register
}

func (g *generator) newShelf(rows int) shelf {
	if g.states == 4 {
		return shelf{g: g}
	}
	base := g.GP64()
	g.LEAQ(g.AllocLocal((rows+1)*g.bytes).Offset(g.bytes-1), base)
	g.ANDQ(operand.I8(-g.bytes), base)
	return shelf{g, base}
}

func (s shelf) put(i int, r vector) op {
	if s.base == nil {
		return r
	}
	s.g.store(r, s.g.row(s.base, i))
	s.g.free(r)
	return s.g.row(s.base, i)
}

// combine folds the same row of several vectors into a new register.
func (g *generator) combine(mnemonic string, at func(reg.Register) memory, vectors ...reg.Register) vector {
	r := g.load(at(vectors[0]))
	for _, v := range vectors[1:] {
		g.apply(mnemonic, at(v), r)
	}
	return r
}

// cursor addresses the rows of a block, at an optional offset from each vector's pointer.
type cursor struct {
	g      *generator
	offset reg.Register
}

func (c cursor) at(row int) func(reg.Register) memory {
	return func(v reg.Register) memory {
		if c.offset == nil {
			return c.g.row(v, row)
		}
		return c.g.row(v, row).Idx(c.offset, 1)
	}
}

func (c cursor) product(state int, vectors ...reg.Register) vector {
	return c.g.combine("VMUL~", c.at(state), vectors...)
}

func (c cursor) exponents(vectors ...reg.Register) vector {
	return c.g.combine("VPADDD", c.at(c.g.states), vectors...)
}

// multiplyAdd returns the mnemonic for term j of a sum of products.
func multiplyAdd(j int) string {
	if j == 0 {
		return "VMUL~"
	}
	return "VFMADD231~"
}

// transform multiplies each of inputs by rows first.. of a States×States matrix,
// group rows at a time, and hands done each row's results.
func (g *generator) transform(inputs [][]op, entry func(i, j int) op, first, group int, done func(i int, results []vector)) {
	for ; first < g.states; first += group {
		sums := make([][]vector, min(group, g.states-first))
		for i := range sums {
			for range inputs {
				sums[i] = append(sums[i], g.take())
			}
		}
		for j := range g.states {
			before := g.busy
			xs := make([]op, len(inputs))
			for v, input := range inputs {
				if xs[v] = input[j]; operand.IsMem(xs[v]) {
					xs[v] = g.load(xs[v])
				}
			}
			for i, sum := range sums {
				g.accumulate(multiplyAdd(j), entry(first+i, j), xs, sum)
			}
			g.busy = before
		}
		for i, sum := range sums {
			done(first+i, sum)
			for _, r := range sum {
				g.free(r)
			}
		}
	}
}

// accumulate applies one matrix entry, a register or a scalar in memory, to each of xs.
func (g *generator) accumulate(mnemonic string, entry op, xs []op, sums []vector) {
	if scalar, ok := entry.(memory); ok {
		if len(xs) == 1 {
			g.withScalar(mnemonic, scalar, xs[0], sums[0])
			return
		}
		entry = g.broadcast(scalar)
		defer g.free(entry)
	}
	for v, x := range xs {
		g.emit(mnemonic, entry, x, sums[v])
	}
}

// matrixAt returns the entries of the matrix at p, in registers if hoist is set.
func (g *generator) matrixAt(p reg.Register, hoist bool) func(i, j int) op {
	entries := make([]op, g.states*g.states)
	for i := range entries {
		if entries[i] = g.element(p, i); hoist {
			entries[i] = g.broadcast(g.element(p, i))
		}
	}
	return func(i, j int) op { return entries[i*g.states+j] }
}

// rescale turns x into the power of two that brings it into [1,2), and adds what
// that takes away to exponents.
func (g *generator) rescale(x, exponents vector) {
	g.emit("VPSRL#", operand.U8(g.mantissa), x, x)
	g.apply("VPADDD", x, exponents)
	g.apply("VPSUBD", g.exponent(g.bias), exponents)
	top := g.load(g.exponent(2 * g.bias))
	g.emit("VPSUBD", x, top, x)
	g.emit("VPSLL#", operand.U8(g.mantissa), x, x)
	g.free(top)
}

// powerOfTwo turns the exponents e into 2^(e-reference), or 0 where that is negligible.
func (g *generator) powerOfTwo(e vector, reference op, mayExceed bool) {
	g.apply("VPSUBD", reference, e)
	g.apply("VPADDD", g.exponent(g.negligible), e)
	g.apply("VPMAXSD", g.exponent(0), e)
	if mayExceed {
		g.apply("VPMINSD", g.exponent(g.negligible+g.bias-7), e)
	}
	g.emit("VPSLL#", operand.U8(g.mantissa), e, e)
	g.apply("VMUL~", g.number(math.Ldexp(1, g.bias-g.negligible)), e)
}

// polynomial returns Σ coefficient(i)·xⁱ over n terms.
func (g *generator) polynomial(x vector, n int, coefficient func(i int) float64) vector {
	p := g.load(g.number(coefficient(n - 1)))
	for i := n - 2; i >= 0; i-- {
		g.emit("VFMADD213~", g.number(coefficient(i)), x, p)
	}
	return p
}

// logarithm turns x into the logarithm of its mantissa, taken in [√½,√2), and
// exponents into floating-point numbers that include x's own.
func (g *generator) logarithm(x, exponents vector) {
	root := g.bitsOf(math.Sqrt(0.5))
	g.apply("VPADD#", g.pattern(g.bitsOf(1)-root), x)
	own := g.fresh("VPSRL#", operand.U8(g.mantissa), x)
	g.apply("VPADDD", own, exponents)
	g.free(own)
	if g.size == 4 {
		g.apply("VPSUBD", g.exponent(g.bias), exponents)
		g.emit("VCVTDQ2PS", exponents, exponents)
	} else {
		// Made positive, the integer can be set into the mantissa of 2⁵².
		g.apply("VPADDD", g.exponent(1<<30-g.bias), exponents)
		g.apply("VORPD", g.number(1<<52), exponents)
		g.apply("VSUBPD", g.number(1<<52+1<<30), exponents)
	}
	g.apply("VANDPS", g.pattern(1<<g.mantissa-1), x)
	g.apply("VPADD#", g.pattern(root), x)

	// log m = 2·atanh((m-1)/(m+1)).
	z := g.fresh("VADD~", g.number(1), x)
	g.apply("VSUB~", g.number(1), x)
	g.apply("VDIV~", z, x)
	g.emit("VMUL~", x, x, z)
	series := g.polynomial(z, g.logTerms, func(i int) float64 { return 2 / float64(2*i+1) })
	g.apply("VMUL~", series, x)
	g.free(z, series)
}

// totals sums over the lanes of four registers, which it uses up, and writes four
// float64 to dst, or adds them to what is there.
func (g *generator) totals(r [4]vector, dst reg.Register, add bool) {
	fold := g.foldWide
	if g.neon() {
		fold = g.foldPairs
	}
	for i, sums := range fold(r) {
		to := memory{Base: dst, Disp: 16 * i}
		if add {
			g.emit("VADDPD", to, sums, sums)
		}
		g.emit("VMOVUPD", sums, to)
	}
	g.free(r[0], r[1], r[2], r[3])
}

// foldPairs leaves the totals in two 128-bit registers.
func (g *generator) foldPairs(r [4]vector) []reg.Register {
	g.apply("VHADD~", r[1], r[0])
	g.apply("VHADD~", r[3], r[2])
	if g.size == 4 {
		g.apply("VHADD~", r[2], r[0])
		g.emit("VPUNPCKHQDQ", r[0], r[0], r[2])
		g.emit("VCVTPS2PD", r[0], r[0])
		g.emit("VCVTPS2PD", r[2], r[2])
	}
	return []reg.Register{r[0], r[2]}
}

// foldWide leaves the totals in one 256-bit register.
func (g *generator) foldWide(r [4]vector) []reg.Register {
	spare := g.take()
	// interleave leaves the sums of neighbouring lanes of a and b side by side in a.
	interleave := func(suffix string, a, b vector) {
		g.emit("VUNPCKH"+suffix, b, a, spare)
		g.apply("VUNPCKL"+suffix, b, a)
		g.apply("VADD~", spare, a)
	}
	halve := func(a vector) {
		if g.wide() {
			g.emit("VEXTRACTF64X4", operand.U8(1), a, spare.AsY())
			g.emit("VADD~", spare.AsY(), a.AsY(), a.AsY())
		}
	}
	interleave(g.float, r[0], r[1])
	interleave(g.float, r[2], r[3])
	t, y := spare.AsY(), r[0].AsY()
	if g.size == 4 {
		interleave("PD", r[0], r[2])
		halve(r[0])
		g.emit(map[bool]string{true: "VEXTRACTF32X4", false: "VEXTRACTF128"}[g.wide()], operand.U8(1), y, spare.AsX())
		g.emit("VCVTPS2PD", spare.AsX(), t)
		g.emit("VCVTPS2PD", r[0].AsX(), y)
	} else {
		halve(r[0])
		halve(r[2])
		shuffle, high, low := "VPERM2F128", 0x31, 0x20
		if g.wide() {
			shuffle, high, low = "VSHUFF64X2", 3, 0
		}
		g.emit(shuffle, operand.U8(high), r[2].AsY(), y, t)
		g.emit(shuffle, operand.U8(low), r[2].AsY(), y, y)
	}
	g.emit("VADDPD", t, y, y)
	g.free(spare)
	return []reg.Register{y}
}
