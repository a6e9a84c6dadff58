package cli

import (
	"io"
	"sync/atomic"

	"github.com/spf13/pflag"

	"phylo/internal/report"
	"phylo/internal/run"
)

// app is what all commands share: the streams and the root's flags.
// The flags' values and the console are ready once a command's RunE starts.
type app struct {
	args           []string // the command line, without the program's name
	stdin          io.Reader
	stdout, stderr io.Writer
	terminal       bool            // standard output is one
	console        *report.Console // notes, warnings and progress; a run.Reporter

	seed    uint64
	threads int   // at least 1, and no more than the system allows
	memory  int64 // the cap of --memory in bytes, or 0
	json    bool
	quiet   bool
	files   fileFlags // only analyses have these
	member  *member   // set if the app works on one locus of a batch

	ownsProcess bool        // no other command runs in this process, as one may in a test
	started     bool        // the command line was accepted
	saving      atomic.Bool // there is work to save, so an interruption must wait
}

func (a *app) addSharedFlags(flags *pflag.FlagSet) {
	flags.Uint64Var(&a.seed, "seed", 1, "the `number` that all random choices follow from")
	flags.VarP((*threadsFlag)(&a.threads), "threads", "T", "use at most this `number` of threads (default: all that are allowed)")
	flags.Var((*memoryFlag)(&a.memory), "memory", "use at most this `size` of memory, such as 500M or 16G")
	flags.BoolVar(&a.json, "json", false, "print the result as one JSON object")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "show nothing but warnings and errors on standard error")
}

// envelope returns the keys that every JSON object has.
func (a *app) envelope() report.Envelope {
	return report.Envelope{Version: version, Seed: a.seed, Warnings: a.console.Warnings()}
}

// printJSON prints one object: the envelope's keys, then those of body,
// which is a struct or a map.
func (a *app) printJSON(body any) error {
	object, err := a.envelope().Wrap(body)
	if err != nil {
		return err
	}
	return a.print(object)
}

// print writes a result to standard output.
func (a *app) print(result []byte) error {
	a.console.EndProgress()
	_, err := a.stdout.Write(result)
	return err
}

// newTable starts a tab-separated table on standard output.
func (a *app) newTable(columns ...string) *report.TSV {
	a.console.EndProgress()
	return report.NewTSV(a.stdout, columns...)
}

// writeOutput writes a file that the user named, whole or not at all,
// and refuses to if it is one of the inputs.
func writeOutput(path string, inputs []string, write func(io.Writer) error) error {
	return run.WriteOutput(path, inputs, write)
}
