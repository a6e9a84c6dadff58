package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/crossval"
	"phylo/internal/fault"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
)

// maxSplits is far above what the sign test needs, and keeps a result within memory.
const maxSplits = 1000

// crossvalFlags are those of the study, of which its steps take some.
type crossvalFlags struct {
	input                inputFlags
	model                modelFlags
	options              crossval.Options
	searches             []string
	way                  crossval.Search // the stopping rule and patience of the searches that name none
	trueTree, difficulty string
	stopping             bool
}

func newCrossvalCommand(a *app) *cobra.Command {
	var f crossvalFlags
	cmd := &cobra.Command{
		Use:     "crossval ALIGNMENT...",
		GroupID: groupAnalyses,
		Short:   "Test whether a tree search fits noise",
		Long: `Test whether a tree search overfits an alignment. The sites are split at random
into a training set and a test set, several times. A search of the training sites
records each tree that it accepts, and each is refitted and scored on the test sites.

The table has a row for each search and window, which is the last 2 trees, or the
last 10%, 20% or 30% of them. It counts the splits whose test score rose (positive),
fell (negative) or stayed level (zero) there, and gives their trend:

  negative          the search overfits
  positive          it was still improving when it stopped
  non-significant   neither can be shown

Running the same command again resumes an interrupted analysis.`,
		Example: `  phylo crossval genes.fasta
  phylo crossval genes.fasta --search spr,spr+kh-mult,nni,draft
  phylo crossval simulated.fasta --true-tree true.nwk
  phylo crossval genes.fasta --stopping
  phylo crossval alignments/ --prefix study
  phylo crossval summarize results/ --plot trends.pdf`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error { return a.crossval(cmd, args, &f) },
	}
	f.registerData(cmd)
	f.registerDesign(cmd)
	f.registerScoring(cmd, "estimate")
	flags := cmd.Flags()
	flags.StringSliceVar(&f.searches, "search", []string{"spr"}, "the `kinds` of search, each of which may end in +kh or +kh-mult: "+strings.Join(search.StrategyNames(), ", "))
	flags.Var(wordFlag[search.Stop]{value: &f.way.Stop, words: search.StopNames()}, "stop", "the `rule` that ends the searches that name none: epsilon, kh or kh-mult")
	addPatienceFlag(cmd, &f.way.Patience)
	flags.BoolVar(&f.stopping, "stopping", false, "compare stopping rules instead: none, KH, KH-mult, and holdout validation with patience 1 and 5")
	flags.BoolVar(&f.options.KeepTrees, "keep-trees", false, "put the tree at every point of the curves in the JSON result")
	a.addAnalysisFlags(cmd)
	a.addBatchFlags(cmd, &f.input, "alignments, or of one alignment's splits")
	cmd.AddCommand(newCrossvalSplitCommand(a), newCrossvalScoreCommand(a), newCrossvalSummarizeCommand(a))
	return cmd
}

func (f *crossvalFlags) registerData(cmd *cobra.Command) {
	f.input.register(cmd)
	f.model.register(cmd)
	f.model.Plain = true
	cmd.Flags().Lookup("model").Usage = "the substitution `model` (default: GTR+FO+G4 for DNA, LG+G4 for protein)"
}

func (f *crossvalFlags) registerDesign(cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.options.Splits, "splits", 10, "the `number` of random splits")
	cmd.Flags().Float64Var(&f.options.TestFraction, "test-fraction", 0.2, "the `share` of the sites that each split tests on")
}

func (f *crossvalFlags) registerScoring(cmd *cobra.Command, difficulty string) {
	flags, thresholds, defaults := cmd.Flags(), &f.options.Thresholds, crossval.DefaultThresholds()
	flags.StringVar(&f.trueTree, "true-tree", "", "also follow the quartet accuracy against the tree in this `file`")
	flags.Float64Var(&thresholds.Test, "slope-threshold", defaults.Test, "count test curves with less than this `slope` as level")
	flags.Float64Var(&thresholds.Accuracy, "accuracy-threshold", defaults.Accuracy, "count accuracy curves with less than this `slope` as level")
	usage := "the alignment's `difficulty` from 0 to 1, as Pythia gives it; or none"
	if difficulty != "none" {
		usage += ", or estimate to find it from quick searches"
	}
	flags.StringVar(&f.difficulty, "difficulty", difficulty, usage)
}

func (f *crossvalFlags) checkDesign() error {
	var errs []error
	if n := f.options.Splits; n < 1 || n > maxSplits {
		errs = append(errs, fault.Input("--splits is %d; give a number from 1 to %d", n, maxSplits))
	}
	if share := f.options.TestFraction; !(share > 0 && share < 1) {
		errs = append(errs, fault.Input("--test-fraction is %v; give a share between 0 and 1, such as 0.2", share))
	}
	return errors.Join(errs...)
}

func (f *crossvalFlags) settleScoring(cmd *cobra.Command) error {
	o := &f.options
	var errs []error
	if t := o.Thresholds; !(min(t.Test, t.Accuracy) >= 0) || math.IsInf(t.Test+t.Accuracy, 0) {
		errs = append(errs, fault.Input("--slope-threshold and --accuracy-threshold must be 0 or more"))
	}
	if o.Estimate = strings.EqualFold(f.difficulty, "estimate"); !o.Estimate && !strings.EqualFold(f.difficulty, "none") {
		value, ok := parseDifficulty(f.difficulty)
		if o.Difficulty = &value; !ok {
			errs = append(errs, fault.Input("--difficulty is %q; give a number from 0 to 1, or none", f.difficulty))
		}
	}
	var err error
	o.TrueTree, err = readOptionalTree(cmd, f.trueTree)
	return errors.Join(append(errs, err)...)
}

func parseDifficulty(text string) (value float64, ok bool) {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return value, err == nil && value >= 0 && value <= 1
}

// settleSearches reads names such as spr and spr+kh-mult.
func (f *crossvalFlags) settleSearches(cmd *cobra.Command) error {
	if f.stopping {
		for _, flag := range []string{"search", "stop", "patience", "difficulty", "slope-threshold", "accuracy-threshold", "keep-trees"} {
			if cmd.Flags().Changed(flag) {
				return fault.Input("--stopping compares five set rules by their final trees; leave --%s out", flag)
			}
		}
		return nil
	}
	patient := search.Options{Patience: f.way.Patience}
	for _, text := range f.searches {
		way := f.way
		name, rule, named := strings.Cut(strings.TrimSpace(text), "+")
		err := wordFlag[search.Strategy]{value: &way.Strategy, words: search.StrategyNames()}.Set(name)
		if err == nil && named {
			err = wordFlag[search.Stop]{value: &way.Stop, words: search.StopNames()}.Set(rule)
		}
		if err != nil {
			return fault.Input("--search has %q; %v", text, err)
		}
		if way.Strategy == search.Holdout {
			patient.Strategy, patient.Stop = way.Strategy, max(patient.Stop, way.Stop)
		}
		if !slices.Contains(f.options.Searches, way) {
			f.options.Searches = append(f.options.Searches, way)
		}
	}
	if len(f.options.Searches) == 0 {
		return fault.Input("--search names no search; give one, such as spr")
	}
	return checkHoldout(cmd, patient)
}

// load reads the data, and returns them with the alignment's path.
func (f *crossvalFlags) load(a *app, cmd *cobra.Command, args []string) (*problem.Problem, string, error) {
	d, path, err := f.input.load(cmd, args)
	if err != nil {
		return nil, "", err
	}
	a.announce(d)
	p, err := problem.New(d, f.model.Options, a.console)
	return p, path, err
}

func (a *app) crossvalOne(cmd *cobra.Command, args []string, f *crossvalFlags) error {
	p, path, err := f.load(a, cmd, args)
	if err != nil {
		return err
	}
	o := f.options
	if o.Seed = a.seed; o.TrueTree != nil {
		o.TrueTree = cmp.Or(a.onLocus(o.TrueTree, p.Data), o.TrueTree)
	}
	if err := o.Validate(p); err != nil {
		return err
	}
	if o.Machine, o.Workers, err = a.searchOptions(p, 0); err != nil {
		return err
	}
	if o.Splits < crossval.LeastSplits && !f.stopping {
		a.console.Warnf("no trend can be significant with fewer than %d splits", crossval.LeastSplits)
	}
	name, _ := inputName(path)
	job := analysis{
		inputs: slices.Concat([]string{path, f.trueTree, p.Partitions[0].Model.File()}, f.input.files(args)),
		identity: problemIdentity(p).With("the alignment's name", name).
			With("--stopping", f.stopping).With("--search", fmt.Sprint(o.Searches)).With("--splits", o.Splits).With("--test-fraction", o.TestFraction).
			With("the true tree", treeDigest(o.TrueTree)).With("--difficulty", strings.ToLower(f.difficulty)).With("--keep-trees", o.KeepTrees).
			With("--slope-threshold", o.Thresholds.Test).With("--accuracy-threshold", o.Thresholds.Accuracy),
		extraSuffixes: crossvalSuffixes(),
	}
	job.compute = func(ctx context.Context, checkpoint *run.Checkpoint) (analysisResult, error) {
		o.Machine.Checkpoint = checkpoint
		if err := a.chooseModels(ctx, p, o.Machine, o.Workers); err != nil {
			return analysisResult{}, err
		}
		if f.stopping {
			comparison, err := crossval.CompareStopping(ctx, name, p, o)
			if err != nil {
				return analysisResult{}, err
			}
			return a.presentStopping(comparison), nil
		}
		studies, err := crossval.Run(ctx, name, p, o)
		if err != nil {
			return analysisResult{}, err
		}
		return a.presentStudies(studies), nil
	}
	return a.analyse(cmd, job)
}
