// Command generate writes the AVX2, AVX-512 and NEON kernels into the current
// folder. Each kernel is described once, for any instruction set, precision and
// state count; package kernel states what they compute.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"go/format"
	"log"
	"os"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

// instructionSet is what the kernels need to know of a target.
type instructionSet struct {
	name             string
	bytes, registers int
}

func main() {
	// Load the argument types without the files that are about to be replaced.
	config := printer.Config{Name: "./generate", Pkg: "kernel"}
	err := errors.Join(
		os.Setenv("GOARCH", "riscv64"),
		generate("amd64", config, printer.NewGoAsm(config), instructionSet{"AVX512", 64, 32}, instructionSet{"AVX2", 32, 16}),
		generate("arm64", config, neonPrinter{config}, instructionSet{"NEON", 16, neonRegisters}),
	)
	if err != nil {
		log.Fatal(err)
	}
}

// generate writes the files of one architecture.
func generate(architecture string, config printer.Config, assembler printer.Printer, isas ...instructionSet) error {
	ctx, pool := build.NewContext(), constants{}
	ctx.Package("phylo/internal/kernel")
	var sets, fitch bytes.Buffer
	for _, isa := range isas {
		fmt.Fprintf(&sets, "case %s:\nreturn []Set{\n", isa.name)
		fmt.Fprintf(&fitch, "case %s:\nreturn []Fitch{\n", isa.name)
		for _, p := range []precision{single(), double()} {
			g := &generator{Context: ctx, instructionSet: isa, precision: p, pool: pool}
			sum, grow := g.sum(), g.grow()
			for _, alphabet := range []struct{ states, codes int }{{4, 16}, {20, 24}} {
				g.states, g.codes = alphabet.states, alphabet.codes
				fmt.Fprintf(&sets, "{\nPrecision: %d, States: %d, Lanes: %d, Codes: %d,\n", p.size, g.states, g.lanes(), g.codes)
				fmt.Fprintf(&sets, "Tip: %s, Join: %s, Meet: %s, Spectrum: %s,\n", g.tip(), g.join(), g.meet(), g.spectrum())
				fmt.Fprintf(&sets, "Sum: %s, Outer: %s, Grow: %s, Transition: %s,\n},\n", sum, g.outer(), grow, g.transition())
			}
		}
		for _, states := range []int{4, 20} {
			g := &generator{Context: ctx, instructionSet: isa, precision: double(), states: states, pool: pool}
			fmt.Fprintf(&fitch, "{States: %d, RowWords: %d, Join: %s, Step: %s},\n", states, g.lanes(), g.fitchJoin(), g.fitchStep())
		}
		sets.WriteString("}\n")
		fitch.WriteString("}\n")
	}
	file, err := ctx.Result()
	if err == nil {
		err = pass.Compile.Execute(file)
	}
	if err != nil {
		return err
	}
	write := func(name string, content []byte, err error) error {
		if err != nil {
			return err
		}
		return os.WriteFile(fmt.Sprintf(name, architecture), content, 0o644)
	}
	assembly, assemblyErr := assembler.Print(file)
	stubs, stubsErr := printer.NewStubs(config).Print(file)
	table, tableErr := format.Source(fmt.Appendf(nil, tableTemplate, config.GeneratedWarning(), &sets, &fitch))
	return errors.Join(write("kernels_%s.s", assembly, assemblyErr), write("kernels_%s.go", stubs, stubsErr), write("table_%s.go", table, tableErr))
}

const tableTemplate = `// %s

package kernel

func assembled(isa ISA) []Set {
switch isa {
%s}
return nil
}

func assembledFitch(isa ISA) []Fitch {
switch isa {
%s}
return nil
}
`
