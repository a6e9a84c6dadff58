package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (g *generator) tableBlocks() int { return (g.codes + g.lanes() - 1) / g.lanes() }

func (g *generator) tip() string {
	return g.function("tip", "func(dst Buffer, codes *uint8, table Buffer, s Shape)", func() {
		dst, table, zero := g.parameter("dst"), g.parameter("table"), g.zero()
		lookUp := g.permuted
		if g.neon() {
			lookUp = g.gathered
		}
		g.repeat(g.parameter("s.Categories"), func() {
			codes := g.parameter("codes")
			write := func(rows rowsOf) {
				rows = g.storing(rows, dst)
				for state := range g.states {
					g.free(rows(state))
				}
			}
			block := func() { write(lookUp(codes, table)) }
			if g.bytes == 32 && g.states == 4 {
				block = g.unlessPlain(block, write, codes, table)
			}
			g.repeat(g.parameter("s.Blocks"), func() {
				block()
				g.store(zero, g.row(dst, g.states))
				g.advance(g.lanes(), codes)
				g.advance(g.blockBytes(), dst)
			})
			g.advance(g.tableBlocks()*g.blockBytes(), table)
		})
	})
}

// unlessPlain returns what emits general with a short cut for the usual block, whose codes are all
// states or the last code. Permutations across the halves of a register are slow on AVX2 processors.
func (g *generator) unlessPlain(general func(), write func(rowsOf), codes, table reg.Register) func() {
	var plain, last [4]vector
	for state := range plain {
		plain[state] = g.fresh(map[int]string{4: "VBROADCASTF128", 8: "VMOVUPS"}[g.size], g.row(table, state))
		last[state] = g.broadcast(g.row(table, (g.tableBlocks()-1)*(g.states+1)+state+1).Offset(-g.size))
	}
	inEachByte := func(x uint64) reg.Register {
		r := g.GP64()
		g.MOVQ(operand.U64(x*0x0101010101010101>>(64-8*g.lanes())), r)
		return r
	}
	one, fifteen, three, high := inEachByte(1), inEachByte(15), inEachByte(3), inEachByte(0x18)
	return func() {
		ambiguous, done, x, busy := g.label(), g.label(), g.GP64(), g.busy
		if g.size == 4 {
			g.MOVQ(memory{Base: codes}, x)
		} else {
			g.MOVL(memory{Base: codes}, x.As32())
		}
		// (code+1)%16 + 3 is below 8 only for those codes.
		g.ADDQ(one, x)
		g.ANDQ(fifteen, x)
		g.ADDQ(three, x)
		g.TESTQ(high, x)
		g.JNZ(ambiguous)
		index := g.indices(codes)
		isLast := g.fresh("VPSLLD", operand.U8(28), index)
		write(func(state int) vector {
			r := g.take()
			if g.size == 4 {
				g.emit("VPERMILPS", index, plain[state], r)
			} else {
				g.emit("VPERMPS", plain[state], index, r)
			}
			g.emit("VBLENDVPS", isLast, last[state], r, r)
			return r
		})
		g.JMP(done)
		g.busy = busy
		g.Label(string(ambiguous))
		general()
		g.Label(string(done))
	}
}

// indices loads a block's codes as the numbers of 32-bit words in a row.
func (g *generator) indices(codes reg.Register) vector {
	index := g.fresh("VPMOVZXB#", memory{Base: codes})
	if g.size == 8 { // a float64 is the 32-bit words 2·code and 2·code+1
		high := g.fresh("VPSLLQ", operand.U8(33), index)
		g.apply("VPADDQ", index, index)
		g.apply("VPADDQ", high, index)
		g.apply("VPADDQ", g.pattern(1<<32), index)
		g.free(high)
	}
	return index
}

// permuted looks each state's row up with permutations, one per block of the table.
func (g *generator) permuted(codes, table reg.Register) rowsOf {
	index := g.indices(codes)
	beyond := make([]op, g.tableBlocks())
	for b := 1; b < len(beyond); b++ {
		last := uint64(b*g.bytes/4 - 1)
		if beyond[b] = reg.Opmask.Lookup(reg.Index(b), reg.S64); !g.wide() {
			beyond[b] = g.take()
		}
		g.emit("VPCMPGTD", g.pattern(last|last<<32), index, beyond[b])
	}
	return func(state int) vector {
		r := g.permute(g.row(table, state), index)
		for b := 1; b < len(beyond); b++ {
			source := g.row(table, b*(g.states+1)+state)
			if g.wide() {
				g.emit("VPERMPS", source, index, beyond[b], r)
				continue
			}
			other := g.permute(source, index)
			g.emit("VBLENDVPS", beyond[b], other, r, r)
			g.free(other)
		}
		return r
	}
}

// permute loads a row before it permutes it, which with AVX2 is quicker than doing both at once.
func (g *generator) permute(row memory, index vector) vector {
	if g.wide() {
		return g.fresh("VPERMPS", row, index)
	}
	r := g.load(row)
	g.emit("VPERMPS", r, index, r)
	return r
}

// gathered fetches each lane on its own: with so few, that is less work than permuting many blocks.
func (g *generator) gathered(codes, table reg.Register) rowsOf {
	columns := make([]reg.Register, g.lanes())
	for lane := range columns {
		block := g.GP64()
		g.MOVBQZX(memory{Base: codes, Disp: lane}, block)
		within := g.duplicate(block)
		g.ANDQ(operand.I8(g.lanes()-1), within)
		g.IMUL3Q(operand.U32(g.size), within, within)
		g.SHRQ(operand.U8(bits.TrailingZeros(uint(g.lanes()))), block)
		g.IMUL3Q(operand.U32(g.blockBytes()), block, block)
		g.ADDQ(within, block)
		g.ADDQ(table, block)
		columns[lane] = block
	}
	return func(state int) vector {
		r := g.broadcast(g.row(columns[0], state))
		for lane := 1; lane < len(columns); lane++ {
			g.emit("VPINSR#", operand.U8(lane), g.row(columns[lane], state), r, r)
		}
		return r
	}
}
