package kernel

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"

	"phylo/internal/fault"
)

// ISA names an instruction set.
type ISA string

// The instruction sets that have kernels.
const (
	AVX512   ISA = "avx512"
	AVX2     ISA = "avx2"
	NEON     ISA = "neon"
	Portable ISA = "go"
)

// Supported lists the instruction sets that this processor runs, quickest first.
func Supported() []ISA {
	var sets []ISA
	x := &cpu.X86
	if x.HasAVX2 && x.HasFMA && len(assembled(AVX2)) > 0 {
		if x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL {
			sets = append(sets, AVX512)
		}
		sets = append(sets, AVX2)
	}
	if len(assembled(NEON)) > 0 { // every arm64 processor has it
		sets = append(sets, NEON)
	}
	return append(sets, Portable)
}

// Choose returns the instruction set named by PHYLO_KERNELS, or else the quickest.
func Choose() (ISA, error) {
	sets, wanted := Supported(), ISA(strings.ToLower(os.Getenv("PHYLO_KERNELS")))
	if wanted == "" {
		return sets[0], nil
	}
	if !slices.Contains(sets, wanted) {
		return "", fault.Input("PHYLO_KERNELS is %q, but this processor runs only %v; unset it or name one of those", wanted, sets)
	}
	return wanted, nil
}
