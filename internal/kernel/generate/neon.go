package main

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// Registers that the translation keeps for itself.
const (
	neonRegisters = 31
	spareVector   = 31
	spareAddress  = "R19"
	constantsBase = "R20"
)

// linkSpace is what arm64 keeps below a function's own frame, for the return address.
const linkSpace = 8

// neonPrinter translates kernels that were described as 128-bit x86 code into
// arm64, one instruction at a time. It knows only the forms that the generator uses.
type neonPrinter struct{ printer.Config }

// neon is one translation.
type neon struct {
	bytes.Buffer
	constants map[string]int // the offset of each symbol in one table
	source    *ir.Instruction
}

func (p neonPrinter) Print(file *ir.File) ([]byte, error) {
	n := &neon{constants: map[string]int{}}
	fmt.Fprintf(&n.Buffer, "// %s\n\n#include \"textflag.h\"\n\n", p.GeneratedWarning())
	size := 0
	for _, section := range file.Sections {
		if global, ok := section.(*ir.Global); ok {
			n.constants[global.Symbol.Name] = size
			for _, datum := range global.Data[:2] {
				fmt.Fprintf(&n.Buffer, "DATA constants<>+%d(SB)/8, %s\n", size, datum.Value.Asm())
				size += 8
			}
		}
	}
	fmt.Fprintf(&n.Buffer, "GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", size)
	for _, f := range file.Functions() {
		fmt.Fprintf(&n.Buffer, "\n// %s\nTEXT ·%s(SB), $%d-%d\n", f.Stub(), f.Name, f.FrameBytes(), f.ArgumentBytes())
		n.line("MOVD $constants<>(SB), %s", constantsBase)
		for _, node := range f.Nodes {
			switch node := node.(type) {
			case ir.Label:
				fmt.Fprintf(&n.Buffer, "%s:\n", node)
			case *ir.Instruction:
				if n.source = node; !n.scalar(node.Opcode, node.Operands) && !n.move(node.Opcode, node.Operands) && !n.compute(node.Opcode, node.Operands) {
					return nil, fmt.Errorf("%s: no NEON for %s", f.Name, node.Opcode)
				}
			}
		}
	}
	return n.Bytes(), nil
}

func (n *neon) line(format string, args ...any) { fmt.Fprintf(&n.Buffer, "\t"+format+"\n", args...) }

// word writes an instruction by its encoding, since Go's assembler lacks most of these.
// The encodings are those of the Arm Architecture Reference Manual, for 128 bits.
func (n *neon) word(encoding uint32, second, first, result int) {
	n.line("WORD $0x%08x // %s", encoding|uint32(second<<16|first<<5|result), n.source.Opcode)
}

func number(r op) int { return int(r.(reg.Physical).PhysicalIndex()) }

// text spells an operand of a scalar instruction, or the address of a vector.
func (n *neon) text(o op) string {
	switch o := o.(type) {
	case reg.Physical:
		return fmt.Sprint("R", number(o))
	case memory:
		switch {
		case o.Base == reg.FramePointer:
			return o.Asm()
		case o.Base == reg.StaticBase:
			return fmt.Sprintf("%d(%s)", n.constants[o.Symbol.Name], constantsBase)
		case o.Base == reg.StackPointer:
			return fmt.Sprintf("%d(RSP)", o.Disp+linkSpace)
		case o.Index != nil:
			n.line("ADD %s<<%d, %s, %s", n.text(o.Index), o.Scale/2, n.text(o.Base), spareAddress)
			return fmt.Sprintf("%d(%s)", o.Disp, spareAddress)
		}
		return fmt.Sprintf("%d(%s)", o.Disp, n.text(o.Base))
	}
	return o.Asm()
}

// scalar translates control flow and the arithmetic of addresses.
func (n *neon) scalar(opcode string, operands []op) bool {
	form, known := map[string]string{
		"MOVQ": "MOVD <0>, <1>", "MOVBQZX": "MOVBU <0>, <1>", "LEAQ": "MOVD $<0>, <1>",
		"ADDQ": "ADD <0>, <1>", "ANDQ": "AND <0>, <1>", "SHRQ": "LSR <0>, <1>",
		"IMUL3Q": "MOVD <0>, <t>\n\tMOVD <1>, <2>\n\tMUL <t>, <2>",
		"DECQ":   "SUBS $1, <0>", "TESTQ": "TST <0>, <1>", "JNZ": "BNE <0>", "JZ": "BEQ <0>", "RET": "RET",
	}[opcode]
	if known {
		replacements := []string{"<t>", spareAddress}
		for i, o := range operands {
			replacements = append(replacements, fmt.Sprintf("<%d>", i), n.text(o))
		}
		n.line("%s", strings.NewReplacer(replacements...).Replace(form))
	}
	return known
}

// load returns the register of an operand, after fetching that many bytes of it if it is in memory.
func (n *neon) load(o op, size, into int) int {
	if !operand.IsMem(o) {
		return number(o)
	}
	n.line("%s %s, F%d", map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}[size], n.text(o), into)
	return into
}

func (n *neon) copyVector(from, to int) {
	if from != to {
		n.line("VMOV V%d.B16, V%d.B16", from, to)
	}
}

// laneBytes returns the size of the elements that a mnemonic works on.
func laneBytes(opcode string) int {
	if strings.HasSuffix(opcode, "PD") || strings.HasSuffix(opcode, "Q") || opcode == "VBROADCASTSD" {
		return 8
	}
	return 4
}

// move translates loads, stores and broadcasts.
func (n *neon) move(opcode string, operands []op) bool {
	size, last := laneBytes(opcode), operands[len(operands)-1]
	switch opcode {
	case "VMOVUPS", "VMOVUPD", "VMOVAPS":
		if operand.IsMem(last) {
			n.line("FMOVQ F%d, %s", number(operands[0]), n.text(last))
		} else {
			n.copyVector(n.load(operands[0], 16, number(last)), number(last))
		}
	case "VMOVQ":
		n.line("FMOVD F%d, %s", number(operands[0]), n.text(last))
	case "VBROADCASTSS", "VBROADCASTSD":
		n.word(0x4e000400, size, n.load(operands[0], size, number(last)), number(last)) // DUP
	case "VPINSRD", "VPINSRQ":
		lane := int(operands[0].(operand.U8))
		n.word(0x6e000400, (2*lane+1)*size, n.load(operands[1], size, spareVector), number(last)) // INS
	default:
		return false
	}
	return true
}

// compute translates vector arithmetic. As in Go's x86 assembly, the operands are
// the second source, the first source and the result.
func (n *neon) compute(opcode string, operands []op) bool {
	const fmla = 0x4e20cc00
	size, result := laneBytes(opcode), number(operands[len(operands)-1])
	doubles, stem := uint32(size/8)<<22, strings.TrimSuffix(strings.TrimSuffix(opcode, "PS"), "PD")
	if encoding, unary := map[string]uint32{"VCVTDQ2PS": 0x4e21d800, "VCVTPS2PD": 0x0e617800, "VCVTPD2PSX": 0x0e616800}[opcode]; unary {
		n.word(encoding, 0, number(operands[0]), result)
		return true
	}
	first := number(operands[1])
	if len(n.source.Suffixes) > 0 { // one number for every lane
		encoding, known := map[string]uint32{"VMUL": 0x4f809000, "VFMADD231": 0x4f801000}[stem]
		n.word(encoding|doubles, n.load(operands[0], size, spareVector), first, result)
		return known
	}
	switch shift, _ := operands[0].(operand.U8); opcode {
	case "VPSRLD", "VPSRLQ":
		n.word(0x6f000400, 16*size-int(shift), first, result)
		return true
	case "VPSLLD", "VPSLLQ":
		n.word(0x4f005400, 8*size+int(shift), first, result)
		return true
	case "VPSADBW": // only ever against zero: three pairwise additions, each of twice the width
		for width := range uint32(3) {
			n.word(0x6e202800|width<<22, 0, first, result)
			first = result
		}
		return true
	}
	second := n.load(operands[0], 16, spareVector)
	floating, isFloating := map[string]uint32{
		"VADD": 0x4e20d400, "VSUB": 0x4ea0d400, "VMUL": 0x6e20dc00, "VDIV": 0x6e20fc00, "VMAX": 0x4e20c400,
		"VHADD": 0x6e20d400, "VFMADD231": fmla, "VFNMADD231": 0x4ea0cc00,
	}[stem]
	plain, isPlain := map[string]uint32{
		"VAND": 0x4e201c00, "VOR": 0x4ea01c00, "VXOR": 0x6e201c00,
		"VPADDB": 0x4e208400, "VPADDD": 0x4ea08400, "VPADDQ": 0x4ee08400, "VPSUBD": 0x6ea08400,
		"VPMAXSD": 0x4ea06400, "VPMINSD": 0x4ea06c00, "VPUNPCKLQDQ": 0x4ec03800, "VPUNPCKHQDQ": 0x4ec07800, "VPSHUFB": 0x4e000000,
	}[stem]
	switch {
	case isFloating:
		n.word(floating|doubles, second, first, result)
	case isPlain:
		n.word(plain, second, first, result)
	case stem == "VANDN": // BIC negates the other source
		n.word(0x4e601c00, first, second, result)
	case stem == "VFMADD213": // FMLA adds to its result, and cannot multiply it
		n.copyVector(second, spareVector)
		n.word(fmla|doubles, first, result, spareVector)
		n.copyVector(spareVector, result)
	default:
		return false
	}
	return true
}
