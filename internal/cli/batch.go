package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/semaphore"

	"phylo/internal/alignment"
	"phylo/internal/fault"
	"phylo/internal/report"
	"phylo/internal/run"
)

// batch is a command applied to each of many alignments.
type batch struct {
	input *inputFlags
	// one runs the command as it would run on a lone alignment, up to and including
	// analyse, on an app of the locus's own. Several run at once, so it must copy any flags that it changes.
	one func(a *app, input inputFlags, args []string) error
	// spreads says that one alignment, too, has tasks for shards to divide.
	spreads bool
	// check, if not nil, may refuse the batch, given the taxa of all its loci.
	check func(taxa []string) error
	// summarise, if not nil, adds to the result what the command makes of all the loci.
	summarise func(loci []locusResult, out *analysisResult) error
	// extraSuffixes are those of the files that summarise adds.
	extraSuffixes []string
}

// member is what an app has when it works on one locus of a batch.
type member struct {
	needed  int64 // bytes, as requireMemory was told
	analyse func(job analysis) error
}

// locusResult is what a batch keeps of a locus.
type locusResult struct {
	locus
	seed    uint64
	key     string // in the checkpoint
	failure error

	Tree     string          `json:",omitempty"`
	Table    *storedTable    `json:",omitempty"`
	JSON     json.RawMessage `json:",omitempty"`
	Warnings []string        `json:",omitempty"`
}

// errLociFailed ends a batch whose result has been printed, and lacks some loci.
var errLociFailed = errors.New("loci failed")

// batchRun is a batch under way.
type batchRun struct {
	batch
	*app
	loci         []locus
	memory       *semaphore.Weighted
	allowed      int64
	done, reused atomic.Int64
}

// eachAlignment runs a command on the one alignment given, or else on a batch: that is
// one analysis, which a later run brings up to date.
func (a *app) eachAlignment(cmd *cobra.Command, args []string, b batch) error {
	if !b.input.isBatch(args) {
		if a.files.shard.Count > 0 && !b.spreads {
			return fault.Input("--shard divides the loci of a batch, and there is only one; leave it out")
		}
		return b.one(a, *b.input, args)
	}
	loci, sources, err := a.findLoci(b.input, args)
	if err != nil {
		return err
	}
	identity := optionsIdentity(cmd)
	namer, err := a.survey(cmd.Context(), loci, b.input.options)
	if err != nil {
		return err
	}
	if whole, err := namer.Whole(); err != nil {
		return err
	} else if whole {
		b.input.options.Names = alignment.NamesWhole
		a.console.Notef("Note: names are whole headers, because some in one file start with the same word.")
	}
	if taxa := namer.Taxa(); b.check != nil && len(taxa) > 0 {
		if err := b.check(taxa); err != nil {
			return err
		}
	}
	// Several files go by the name of their folder.
	inputs := []string{sources[0], b.input.partitions}
	if len(sources) > 1 && b.input.list == "" {
		inputs[0] = filepath.Dir(filepath.Clean(sources[0]))
	}
	for _, l := range loci {
		inputs = append(inputs, l.path)
	}
	for _, flag := range []string{"model", "tree", "constraint", "true-tree"} {
		if path, err := cmd.Flags().GetString(flag); err == nil {
			inputs = append(inputs, path)
		}
	}
	r, failed := &batchRun{batch: b, app: a, loci: loci}, 0
	err = a.analyse(cmd, analysis{
		inputs: inputs, identity: identity, members: sources, extraSuffixes: append(b.extraSuffixes, lociSuffix, batchTableSuffix),
		compute: func(ctx context.Context, checkpoint *run.Checkpoint) (out analysisResult, err error) {
			results, err := r.run(ctx, checkpoint)
			if err != nil {
				return out, err
			}
			subject, _ := inputName(inputs[0])
			if out, failed, err = a.presentBatch(cmd, subject, results); err == nil && b.summarise != nil {
				err = b.summarise(results, &out)
			}
			return out, err
		},
	})
	if failed > 0 && (err == nil || isClosedPipe(err)) {
		return fmt.Errorf("%s of %s %w", comma(failed), comma(len(loci)), errLociFailed)
	}
	return err
}

// optionsIdentity covers the options that are not at their defaults. Loci have identities of their own.
func optionsIdentity(cmd *cobra.Command) run.Identity {
	identity := run.Identity{}.With("the input", "a batch")
	neutral := []string{"alignment", "list", "prefix", "redo", "no-files", "shard", "threads", "memory", "json", "quiet", "seed", "fast", "names", "type", "dots"}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if value := flag.Value.String(); value != flag.DefValue && !slices.Contains(neutral, flag.Name) {
			identity = identity.With("--"+flag.Name, value)
		}
	})
	return identity
}

// run analyses this shard's loci, the largest first so that no long one is left to the end.
func (r *batchRun) run(ctx context.Context, checkpoint *run.Checkpoint) ([]locusResult, error) {
	var own []locus
	for i, l := range slices.SortedStableFunc(slices.Values(r.loci), func(a, b locus) int { return cmp.Compare(b.cells, a.cells) }) {
		if checkpoint.Shard().Has(i) {
			own = append(own, l)
		}
	}
	r.allowed, _ = r.allowedMemory()
	r.memory = semaphore.NewWeighted(r.allowed)
	var cells int64
	for _, l := range own {
		cells += l.cells + 1
	}
	r.console.Notef("Loci: %s.", comma(len(own)))
	var finished atomic.Int64
	results, err := run.Tasks(ctx, nil, "", 0, len(own), r.threads, func(ctx context.Context, i int) (locusResult, error) {
		// A locus gets threads as it has a share of the whole, so that a few large ones still use them all.
		result := r.analyseLocus(ctx, checkpoint, own[i], max(int(float64(r.threads)*float64(own[i].cells+1)/float64(cells)), 1))
		if result.failure != nil && ctx.Err() == nil {
			r.console.Logf("%s failed: %v", result.name, result.failure)
		}
		r.console.Progress("Loci", float64(r.done.Add(own[i].cells+1))/float64(cells), fmt.Sprintf("%d of %d", finished.Add(1), len(own)))
		return result, nil
	})
	if err != nil {
		return nil, err
	}
	if r.reused.Load() > 0 {
		r.console.Notef("Already done, and not analysed again: %s of the %s loci.", comma(int(r.reused.Load())), comma(len(own)))
	}
	slices.SortFunc(results, func(a, b locusResult) int { return cmp.Compare(a.name, b.name) })
	// A fault that reads the same for every locus lies in the command line.
	if len(results) > 1 && !slices.ContainsFunc(results, func(l locusResult) bool {
		return !fault.IsInput(l.failure) || l.failure.Error() != results[0].failure.Error()
	}) {
		return nil, results[0].failure
	}
	r.warnOfLoci(results)
	if checkpoint.Shard().Count > 0 {
		return nil, run.ErrShardDone
	}
	current := map[string]bool{}
	for _, l := range results {
		current[l.key] = true
	}
	checkpoint.Keep(current)
	return results, nil
}

func (r *batchRun) analyseLocus(ctx context.Context, checkpoint *run.Checkpoint, l locus, threads int) locusResult {
	result := locusResult{locus: l, seed: uint64(run.Stream(r.seed, "locus "+l.name, 0).Int32())}
	own := &app{
		stdin: io.MultiReader(), stdout: io.Discard, stderr: io.Discard, console: report.NewConsole(io.Discard, true),
		seed: result.seed, threads: threads, memory: r.app.memory, member: &member{},
	}
	own.member.analyse = func(job analysis) error {
		name := run.Digest(func(w io.Writer) { _, _ = fmt.Fprintf(w, "%q %q", l.name, job.identity) })
		if result.key = run.Shared(name); checkpoint.Load(result.key, &result) {
			r.reused.Add(1)
			return nil
		}
		share := min(own.member.needed*int64(threads), r.allowed)
		if err := r.memory.Acquire(ctx, share); err != nil {
			return err
		}
		defer r.memory.Release(share)
		nested, done := checkpoint.Nested(name)
		own.keepWarnings(nested)
		found, err := compute(ctx, job, nested)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		defer done()
		if err == nil {
			err = result.keep(found, own.console.Warnings())
		}
		if err != nil {
			return err
		}
		return checkpoint.Store(result.key, &result)
	}
	input := *r.input
	input.alignment, input.list = "", ""
	result.failure = run.Guard(func() error { return r.one(own, input, []string{l.path}) })
	return result
}

// warnOfLoci repeats the first few failures and warnings. The status table has them all.
func (r *batchRun) warnOfLoci(results []locusResult) {
	const most = 10
	var failures, warnings []string
	for _, l := range results {
		if l.failure != nil {
			failures = append(failures, fmt.Sprintf("locus %s failed: %v", l.name, l.failure))
		}
		for _, warning := range l.Warnings {
			warnings = append(warnings, fmt.Sprintf("locus %s: %s", l.name, warning))
		}
	}
	for i, messages := range [][]string{failures, warnings} {
		r.repeat(messages[:min(len(messages), most)])
		if len(messages) > most {
			r.console.Warnf("%s more %s; the JSON result lists them all", comma(len(messages)-most), []string{"loci failed", "warnings are about single loci"}[i])
		}
	}
}
