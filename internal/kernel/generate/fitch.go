package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (g *generator) setsAt(p reg.Register) rowsOf {
	return func(state int) vector { return g.load(g.row(p, state)) }
}

// shared returns the sites at which a and the sets at b allow a common state.
func (g *generator) shared(a rowsOf, b reg.Register) vector {
	sites := a(0)
	g.apply("VANDPS", g.row(b, 0), sites)
	for state := 1; state < g.states; state++ {
		r := a(state)
		if g.wide() {
			g.emit("VPTERNLOGD", operand.U8(0xf8), g.row(b, state), r, sites) // sites | r&b
		} else {
			g.apply("VANDPS", g.row(b, state), r)
			g.apply("VORPS", r, sites)
		}
		g.free(r)
	}
	return sites
}

// parent returns the intersection of a and b at the shared sites, and elsewhere their union.
func (g *generator) parent(a rowsOf, b reg.Register, shared vector) rowsOf {
	return func(state int) vector {
		r := a(state)
		if g.wide() {
			g.emit("VPTERNLOGD", operand.U8(0xb2), g.row(b, state), shared, r) // the majority of r, b and not shared
			return r
		}
		either := g.fresh("VORPS", g.row(b, state), r)
		g.apply("VANDPS", g.row(b, state), r)
		g.emit("VANDNPS", either, shared, either)
		g.apply("VORPS", either, r)
		g.free(either)
		return r
	}
}

// storing returns a, writing each row to dst as it passes.
func (g *generator) storing(a rowsOf, dst reg.Register) rowsOf {
	return func(state int) vector {
		r := a(state)
		g.store(r, g.row(dst, state))
		return r
	}
}

// countChanges loops over the blocks and returns the number of zero bits in
// what free yields, looked up four bits at a time.
func (g *generator) countChanges(pointers []reg.Register, free func() vector) {
	total, zeros := g.zero(), g.load(g.pattern(0x0102020302030304))
	g.apply("VPUNPCKLQDQ", g.pattern(0x0001010201020203), zeros)
	g.repeat(g.parameter("blocks"), func() {
		low := free()
		high := g.fresh("VPSRLQ", operand.U8(4), low)
		for _, nibbles := range []vector{low, high} {
			g.apply("VANDPS", g.pattern(0x0f0f0f0f0f0f0f0f), nibbles)
			g.emit("VPSHUFB", nibbles, zeros, nibbles)
		}
		g.apply("VPADDB", high, low)
		g.apply("VPSADBW", g.pattern(0), low)
		g.apply("VPADDQ", low, total)
		g.advance(g.states*g.bytes, pointers...)
	})
	if g.wide() {
		g.emit("VEXTRACTI64X4", operand.U8(1), total, zeros.AsY())
		g.emit("VPADDQ", zeros.AsY(), total.AsY(), total.AsY())
	}
	x, t, count := total.AsX(), zeros.AsX(), g.GP64()
	if !g.neon() {
		g.emit("VEXTRACTI128", operand.U8(1), total.AsY(), t)
		g.emit("VPADDQ", t, x, x)
	}
	g.emit("VPUNPCKHQDQ", x, x, t)
	g.emit("VPADDQ", t, x, x)
	g.VMOVQ(x, count)
	g.Store(count, g.ReturnIndex(0))
}

func (g *generator) fitchJoin() string {
	return g.function("fitchJoin", "func(dst, a, b *uint64, blocks int) int", func() {
		dst, a, b := g.parameter("dst"), g.parameter("a"), g.parameter("b")
		g.countChanges([]reg.Register{dst, a, b}, func() vector {
			shared := g.shared(g.setsAt(a), b)
			parent := g.storing(g.parent(g.setsAt(a), b, shared), dst)
			for state := range g.states {
				g.free(parent(state))
			}
			return shared
		})
	})
}

func (g *generator) fitchStep() string {
	return g.function("fitchStep", "func(dst, a, b, c, subtree *uint64, blocks int) int", func() {
		dst, a, b, c, subtree := g.parameter("dst"), g.parameter("a"), g.parameter("b"), g.parameter("c"), g.parameter("subtree")
		g.countChanges([]reg.Register{dst, a, b, c, subtree}, func() vector {
			near := g.storing(g.parent(g.setsAt(a), b, g.shared(g.setsAt(a), b)), dst)
			return g.shared(g.parent(g.setsAt(dst), c, g.shared(near, c)), subtree)
		})
	})
}
