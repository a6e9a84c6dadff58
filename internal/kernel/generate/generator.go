package main

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type (
	op     = operand.Op
	memory = operand.Mem
	vector = reg.VecPhysical
)

// precision describes a floating-point format. Its limits match package kernel's.
type precision struct {
	size           int
	float, integer string // mnemonic suffixes
	mantissa, bias int
	negligible     int
	floor, tiny    float64
	logTerms       int
}

func single() precision { return precision{4, "PS", "D", 23, 127, 64, 0x1p-40, 1e-37, 5} }
func double() precision { return precision{8, "PD", "Q", 52, 1023, 900, 0, 1e-300, 11} }

// constants maps an 8-byte pattern to a 64-byte symbol filled with it.
type constants map[uint64]memory

// generator emits the kernels of one variant. It hands out vector registers
// itself, since avo's allocator would give AVX2 code the upper sixteen.
type generator struct {
	*build.Context
	instructionSet
	precision
	states, codes int
	pool          constants
	busy          uint32
	labels        int
}

func (g *generator) wide() bool { return g.bytes == 64 }
func (g *generator) neon() bool { return g.bytes == 16 }

// roomy reports whether a whole matrix fits in the registers.
func (g *generator) roomy() bool { return g.states == 4 && g.registers > 16 }

func (g *generator) lanes() int { return g.bytes / g.size }

// function emits one kernel and returns its name.
func (g *generator) function(kind, signature string, body func()) string {
	name := fmt.Sprintf("%s%sF%d", kind, g.name, 8*g.size)
	if strings.HasPrefix(kind, "fitch") {
		name = kind + g.name
	}
	if g.states > 0 {
		name += fmt.Sprintf("S%d", g.states)
	}
	g.busy, g.labels = 0, 0
	g.Function(name)
	g.SignatureExpr(signature)
	g.Pragma("noescape")
	body()
	if !g.neon() {
		g.VZEROUPPER()
	}
	g.RET()
	return name
}

// emit writes one vector instruction. In the mnemonic, ~ stands for the
// floating-point suffix and # for the integer suffix of the same lane width.
func (g *generator) emit(mnemonic string, operands ...op) {
	parts := strings.Split(strings.NewReplacer("~", g.float, "#", g.integer).Replace(mnemonic), ".")
	g.Instruction(&ir.Instruction{Opcode: parts[0], Suffixes: parts[1:], Operands: operands, Inputs: operands})
}

func (g *generator) take() vector {
	i := bits.TrailingZeros32(^g.busy)
	if i >= g.registers {
		panic("out of vector registers")
	}
	g.busy |= 1 << i
	width := map[int]reg.Spec{16: reg.S128, 32: reg.S256, 64: reg.S512}[g.bytes]
	return reg.Vector.Lookup(reg.Index(i), width).(vector)
}

// free releases the registers among values.
func (g *generator) free(values ...op) {
	for _, v := range values {
		if r, ok := v.(vector); ok {
			g.busy &^= 1 << r.PhysicalIndex()
		}
	}
}

// fresh emits an instruction whose result goes to a new register.
func (g *generator) fresh(mnemonic string, operands ...op) vector {
	r := g.take()
	g.emit(mnemonic, append(operands, r)...)
	return r
}

// apply emits r = r ∘ x.
func (g *generator) apply(mnemonic string, x op, r vector) { g.emit(mnemonic, x, r, r) }

func (g *generator) load(m op) vector          { return g.fresh("VMOVUPS", m) }
func (g *generator) store(r vector, to memory) { g.emit("VMOVUPS", r, to) }

func (g *generator) zero() vector {
	r := g.take()
	g.apply("VXORPS", r, r)
	return r
}

// withScalar emits an instruction whose first operand is one number in every lane.
func (g *generator) withScalar(mnemonic string, scalar memory, rest ...op) {
	if g.wide() || g.neon() {
		g.emit(mnemonic+".BCST", append([]op{scalar}, rest...)...)
		return
	}
	r := g.broadcast(scalar)
	g.emit(mnemonic, append([]op{r}, rest...)...)
	g.free(r)
}

func (g *generator) broadcast(scalar memory) vector {
	return g.fresh("VBROADCASTS"+g.float[1:], scalar)
}

// pattern returns a constant with the same bits in every lane.
func (g *generator) pattern(lane uint64) memory {
	if g.size == 4 {
		lane = lane&math.MaxUint32 | lane<<32
	}
	if _, ok := g.pool[lane]; !ok {
		g.pool[lane] = g.StaticGlobal(fmt.Sprintf("c%016x", lane))
		g.DataAttributes(attr.RODATA | attr.NOPTR)
		for i := range 8 {
			g.AddDatum(8*i, operand.U64(lane))
		}
	}
	return g.pool[lane]
}

func (g *generator) bitsOf(x float64) uint64 {
	if g.size == 4 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

func (g *generator) number(x float64) memory { return g.pattern(g.bitsOf(x)) }
func (g *generator) exponent(e int) memory   { return g.pattern(uint64(uint32(e))) }

// row addresses row i after p; element addresses one number.
func (g *generator) row(p reg.Register, i int) memory     { return memory{Base: p, Disp: i * g.bytes} }
func (g *generator) element(p reg.Register, i int) memory { return memory{Base: p, Disp: i * g.size} }

// blockBytes is the size of one block of a vector.
func (g *generator) blockBytes() int { return (g.states + 1) * g.bytes }

// parameter loads an argument, or a field of one, into a new register.
func (g *generator) parameter(path string) reg.Register {
	name, field, nested := strings.Cut(path, ".")
	c := g.Param(name)
	if nested {
		c = c.Field(field)
	}
	if _, err := c.Resolve(); err != nil {
		c = c.Field("start") // a Buffer
	}
	r := g.GP64()
	g.MOVQ(address(c), r)
	return r
}

func address(c gotypes.Component) memory {
	resolved, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

func (g *generator) parameters(paths ...string) (registers []reg.Register) {
	for _, path := range paths {
		registers = append(registers, g.parameter(path))
	}
	return registers
}

func (g *generator) duplicate(r reg.Register) reg.Register {
	c := g.GP64()
	g.MOVQ(r, c)
	return c
}

func (g *generator) advance(bytes int, pointers ...reg.Register) {
	for _, p := range pointers {
		g.ADDQ(operand.U32(bytes), p)
	}
}

func (g *generator) label() operand.LabelRef {
	g.labels++
	return operand.LabelRef(fmt.Sprintf("l%d", g.labels))
}

// repeat runs body count times, which must be at least once, and uses count up.
func (g *generator) repeat(count reg.Register, body func()) {
	top := g.label()
	g.Label(string(top))
	body()
	g.DECQ(count)
	g.JNZ(top)
}

func (g *generator) times(n int) reg.Register {
	r := g.GP64()
	g.MOVQ(operand.U32(n), r)
	return r
}
