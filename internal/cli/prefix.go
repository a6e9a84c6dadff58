package cli

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"phylo/internal/fault"
	"phylo/internal/report"
	"phylo/internal/run"
)

const defaultCheckpointInterval = 10 * time.Second

// fileFlags say where an analysis keeps its files.
type fileFlags struct {
	prefix  string
	redo    bool
	noFiles bool
	shard   run.Shard
}

// addAnalysisFlags gives a command the flags that analyse reads.
func (a *app) addAnalysisFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&a.files.prefix, "prefix", "", "start the names of the files written with this `path` (default: ALIGNMENT.COMMAND)")
	flags.BoolVar(&a.files.redo, "redo", false, "start afresh; with --prefix, overwrite whatever analysis is there")
	flags.BoolVar(&a.files.noFiles, "no-files", false, "write no files, only standard output")
}

// claim returns the place for the job's files, or nil if it is to keep none.
func (a *app) claim(cmd *cobra.Command, job analysis) (*run.Workspace, error) {
	command := strings.Join(strings.Fields(cmd.CommandPath())[1:], "-")
	name, named := inputName(job.inputs[0])
	if a.files.noFiles || !named && a.files.prefix == "" {
		if a.files.shard.Count > 0 {
			return nil, fault.Input("shards pass their work on in files; leave --no-files out, and give --prefix if the input is a pipe")
		}
		return nil, nil
	}
	interval, err := checkpointInterval()
	if err != nil {
		return nil, err
	}
	request := run.Request{
		Prefix:   a.files.prefix,
		Explicit: true,
		Redo:     a.files.redo,
		Identity: slices.Concat(run.Identity{}.With("the command", command).With("--seed", a.seed), job.identity),
		Members:  job.members,
		Shard:    a.files.shard,
		Inputs:   job.inputs,
		Outputs:  slices.Concat([]string{treeSuffix, jsonSuffix, htmlSuffix, partialSuffix}, job.extraSuffixes),
		Interval: interval,
		Alertf:   a.console.Alertf,
	}
	// A prefix that names only a folder leaves the rest to the default.
	if _, rest := filepath.Split(request.Prefix); rest == "" || rest == "." || rest == ".." {
		request.Prefix, request.Explicit = filepath.Join(request.Prefix, name+"."+command), false
	}
	return run.Claim(request)
}

// inputName returns the name of a file without its folder and extensions, or
// of a folder. Standard input and other pipes have no name to go by.
func inputName(path string) (name string, named bool) {
	info, err := os.Stat(path)
	switch {
	case path == "-" || path == "/dev/stdin" || err != nil:
	case info.IsDir():
		if absolute, err := filepath.Abs(path); err == nil {
			path = absolute
		}
		return filepath.Base(path), true
	case info.Mode().IsRegular():
		name = filepath.Base(path)
		if slices.Contains([]string{".gz", ".bgz", ".bz2", ".xz", ".zst", ".lz4"}, strings.ToLower(filepath.Ext(name))) {
			name = withoutExtension(name)
		}
		return withoutExtension(name), true
	}
	return "stdin", false
}

func withoutExtension(name string) string {
	if stem := strings.TrimSuffix(name, filepath.Ext(name)); stem != "" {
		return stem
	}
	return name
}

func checkpointInterval() (time.Duration, error) {
	const variable = "PHYLO_CHECKPOINT_SECONDS"
	text := os.Getenv(variable)
	if text == "" {
		return defaultCheckpointInterval, nil
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil || !(seconds >= 0 && seconds <= 1e9) {
		return 0, fault.Input("%s is %q; set it to a number of seconds, such as 60", variable, text)
	}
	return time.Duration(seconds * float64(time.Second)), nil
}

// startLog sends all that the console has said, and will say, to the log.
func (a *app) startLog(w *run.Workspace) error {
	log, err := w.Log()
	if err != nil {
		return err
	}
	// Where the shell already sends output to the log, two writers would garble it.
	if isSameOpenFile(log, a.stdout) || isSameOpenFile(log, a.stderr) {
		return nil
	}
	a.console.LogTo(log,
		"phylo "+version+", "+time.Now().Add(-a.console.Elapsed()).Format(time.RFC3339)+", threads: "+strconv.Itoa(a.threads),
		report.ShellLine(a.commandLine()),
	)
	return nil
}

func isSameOpenFile(file *os.File, stream io.Writer) bool {
	other, ok := stream.(*os.File)
	if !ok {
		return false
	}
	one, err := file.Stat()
	two, otherErr := other.Stat()
	return err == nil && otherErr == nil && os.SameFile(one, two)
}

func (a *app) commandLine() []string { return append([]string{"phylo"}, a.args...) }
