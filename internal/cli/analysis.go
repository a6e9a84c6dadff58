package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"phylo/internal/report"
	"phylo/internal/run"
)

// analysis is long work that keeps its files under a prefix and can be resumed.
// A command calls addAnalysisFlags when it is made; when it runs, it reads and
// checks its input, and then hands one of these to analyse.
type analysis struct {
	// inputs are the paths of all that was read; empty ones are ignored.
	// The first is the alignment, which gives the default prefix its name.
	inputs []string
	// identity holds digests of the inputs and the options that change the
	// result. analyse adds the command and the seed.
	identity run.Identity
	// members, for a batch, are the files and folders that give its loci. A batch
	// is never finished: each run brings it up to date, and gives its warnings afresh.
	members []string
	// extraSuffixes are those of the extra files that the result will have.
	extraSuffixes []string
	// compute does the work, reporting to the app's console. The checkpoint is
	// nil if no files are kept. When ctx is cancelled it returns promptly with
	// the error and, as the result's tree, the best so far if there is one.
	compute func(ctx context.Context, checkpoint *run.Checkpoint) (analysisResult, error)
}

// analysisResult is what an analysis found.
type analysisResult struct {
	tree  string        // Newick, if there is a tree
	table *report.Table // if set, what standard output gets instead of the tree
	json  any           // a struct or map of the command's own JSON keys
	brief any           // if set, the fewer keys that a batch keeps of each locus
	page  report.Page   // analyse fills in the warnings, command and version
	extra []extraFile
}

// extraFile is a file beyond those that every analysis writes.
type extraFile struct {
	suffix string // such as ".ufboot"
	about  string // a few words for the summary
	write  func(io.Writer) error
}

// Names in the checkpoint that analyses leave alone.
const (
	storedResult   = "phylo/result"
	storedWarnings = "phylo/warnings"
)

// analyse runs, resumes or replays an analysis, writes its files and prints
// its result.
func (a *app) analyse(cmd *cobra.Command, job analysis) error {
	if a.member != nil {
		return a.member.analyse(job)
	}
	ctx := cmd.Context()
	if err := ctx.Err(); err != nil {
		return err // before --redo deletes anything
	}
	workspace, err := a.claim(cmd, job)
	if err != nil {
		return err
	}
	if workspace == nil {
		return a.analyseWithoutFiles(ctx, job)
	}
	defer workspace.Close()
	err = a.analyseIn(ctx, workspace, job)
	if err != nil && ctx.Err() == nil {
		a.console.Logf("Error: %v", err)
	}
	return err
}

func (a *app) analyseWithoutFiles(ctx context.Context, job analysis) error {
	result, err := compute(ctx, job, nil)
	if err != nil {
		return err
	}
	out, err := a.render(result)
	if err != nil {
		return err
	}
	return a.printResult(out, nil)
}

func (a *app) analyseIn(ctx context.Context, w *run.Workspace, job analysis) error {
	if err := a.startLog(w); err != nil {
		return err
	}
	var finished renderedResult
	if w.Checkpoint.Load(storedResult, &finished) {
		return a.replay(w, finished)
	}
	isShard := a.files.shard.Count > 0
	if isShard && len(w.Others) > 0 && w.Others[0].Load(storedResult, &finished) {
		a.console.Notef("This analysis has already finished, so the shard has nothing to do.")
		w.Abandon()
		return a.endShard(w)
	}
	if w.Checkpoint.Len() > 0 {
		a.console.Notef("Resuming the analysis under the prefix %s.", w.Prefix)
	}
	warnings := func() []string { return nil }
	if job.members == nil {
		warnings = a.keepWarnings(w.Checkpoint)
		for _, other := range w.Others {
			var given []string
			other.Load(storedWarnings, &given)
			a.repeat(given)
		}
	}

	a.saving.Store(true)
	defer a.saving.Store(false)
	// A queue kills soon after it asks, so save without waiting for compute.
	defer context.AfterFunc(ctx, func() { _ = w.Checkpoint.Flush() })()
	result, err := compute(ctx, job, w.Checkpoint)
	if ctx.Err() != nil {
		a.saveInterrupted(w, result.tree)
		return cmp.Or(err, ctx.Err())
	}
	if isShard && (err == nil || errors.Is(err, run.ErrShardDone)) {
		return a.endShard(w)
	}
	var out renderedResult
	if err == nil {
		out, err = a.render(result)
	}
	if err != nil {
		// Warnings alone are not work to keep.
		if w.Checkpoint.Len() <= min(len(warnings()), 1) {
			w.Abandon()
			return err
		}
		return errors.Join(err, w.Checkpoint.Flush())
	}
	out.Warnings = warnings()
	return a.finish(w, result, out, job.members == nil)
}

// compute runs the job. Whatever it returns after an interruption may have
// been cut short, so that is never a result.
func compute(ctx context.Context, job analysis, checkpoint *run.Checkpoint) (result analysisResult, err error) {
	err = run.Guard(func() (err error) {
		result, err = job.compute(ctx, checkpoint)
		return err
	})
	if err == nil {
		err = ctx.Err()
	}
	return result, err
}

// keepWarnings repeats the warnings of the work that a resumed run skips, and
// stores those to come. It returns a function that lists both.
func (a *app) keepWarnings(checkpoint *run.Checkpoint) (list func() []string) {
	var (
		mu       sync.Mutex
		warnings []string
	)
	checkpoint.Load(storedWarnings, &warnings)
	a.repeat(warnings)
	a.console.OnWarning(func(message string) {
		mu.Lock()
		defer mu.Unlock()
		warnings = append(warnings, message)
		_ = checkpoint.Store(storedWarnings, warnings) // strings always encode
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return warnings
	}
}

func (a *app) repeat(warnings []string) {
	for _, warning := range warnings {
		a.console.Warnf("%s", warning)
	}
}

// saveInterrupted saves the checkpoint and the best tree so far.
func (a *app) saveInterrupted(w *run.Workspace, tree string) {
	a.console.EndProgress()
	if err := w.Checkpoint.Flush(); err != nil {
		a.console.Alertf("Error: %v", err)
	} else {
		a.console.Notef("Interrupted. To resume, run the same command again (without --redo).")
	}
	if tree == "" || a.files.shard.Count > 0 {
		return
	}
	if err := w.Write(partialSuffix, writeBytes(newickLine(tree))); err != nil {
		a.console.Alertf("Error: %v", err)
	} else {
		a.console.Notef("The best tree so far is in %s.", w.Prefix+partialSuffix)
	}
}
