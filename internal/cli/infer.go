package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/fault"
	"phylo/internal/infer"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/tree"
)

// Limits on repeated work, far above what analyses use.
const (
	maxRepeats = 1_000_000
	// autoReplicates is where -b auto stops if the supports have not converged.
	autoReplicates = 1000
)

const defaultNullLevel = 0.05

type inferFlags struct {
	input             inputFlags
	model             modelFlags
	choice            choiceFlags
	options           infer.Options
	fast, collapse    bool
	start, constraint string
	bootstrap         string
	level             float64
	outgroup          []string
}

func newInferCommand(a *app) *cobra.Command {
	var f inferFlags
	cmd := &cobra.Command{
		Use:     "infer ALIGNMENT|FOLDER...",
		GroupID: groupAnalyses,
		Short:   "Find the maximum-likelihood tree, with supports",
		Long: `Find the maximum-likelihood tree of an alignment, and print it in Newick format.
The tree, a report to open in a browser and the result as JSON are also saved.
Running the same command again resumes an interrupted analysis.

A folder, several files or a list of files is a batch: each locus gets a tree, on
the line that the status table PREFIX.loci.tsv gives.

Supports label the inner branches as SH-aLRT/aBayes/bootstrap/transfer, or as
those of them that were asked for. A branch is commonly trusted with -B of 95
or more and --alrt of 80 or more.`,
		Example: `  phylo infer genes.fasta
  phylo infer genes.fasta -p genes.part -B 1000 --alrt 1000 -o Outgroup
  phylo infer proteins.phy -m LG+F+R4 --search thorough
  phylo infer genes/ --concatenate --fast
  phylo infer genes/ -B 1000 > gene_trees.nwk`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.infer(cmd, args, &f) },
	}
	f.input.register(cmd)
	f.model.register(cmd)
	f.choice.register(cmd)
	f.register(cmd)
	a.addAnalysisFlags(cmd)
	a.addBatchFlags(cmd, &f.input, "loci, or else of the --runs and the -b replicates")
	return cmd
}

func (f *inferFlags) register(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.Var(wordFlag[search.Strategy]{value: &o.Search.Strategy, words: search.StrategyNames()},
		"search", "the `kind` of search: "+strings.Join(search.StrategyNames(), ", "))
	flags.BoolVar(&f.fast, "fast", false, "short for --search fast")
	flags.Var(wordFlag[search.Stop]{value: &o.Search.Stop, words: search.StopNames()},
		"stop", "the `rule` that ends the search: epsilon (a negligible gain), or kh or kh-mult (no significant gain)")
	addPatienceFlag(cmd, &o.Search.Patience)
	flags.IntVar(&o.Searches, "runs", 1, "keep the best of this `number` of independent searches")
	flags.StringVarP(&f.start, "tree", "t", "", "start from the tree in this `file`")
	flags.StringVarP(&f.constraint, "constraint", "g", "", "keep every branch of the tree in this `file`, which may lack taxa and have polytomies")

	flags.IntVarP(&o.FastBootstrap, "fast-bootstrap", "B", 0, "this `number` of UFBoot-style replicates, usually 1000")
	flags.StringVarP(&f.bootstrap, "bootstrap", "b", "", "this `number` of standard bootstrap replicates, or auto to stop once they converge")
	flags.BoolVar(&o.UntilConverged, "bootstop", false, "stop -b early once the supports converge")
	flags.BoolVar(&o.Transfer, "tbe", false, "add the transfer bootstrap expectation to -b or -B")
	f.registerBranchTests(cmd)
	flags.BoolVar(&o.NullTest, "null-test", false, "test whether each branch has any length")
	flags.BoolVar(&f.collapse, "collapse", false, "collapse the branches that fail that test")
	flags.Float64Var(&f.level, "null-level", defaultNullLevel, "the `p-value` below which --collapse keeps a branch")
	flags.BoolVar(&o.NullCorrection, "null-correction", false, "triple that test's p-values, since the search chose among three arrangements")
	f.registerRooting(cmd)
}

func (f *inferFlags) registerBranchTests(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.IntVar(&o.ALRT, "alrt", 0, "the SH-like likelihood-ratio test of each branch, with this `number` of replicates")
	flags.BoolVar(&o.ABayes, "abayes", false, "the approximate Bayes support of each branch")
}

func (f *inferFlags) registerRooting(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &f.options
	flags.StringArrayVarP(&f.outgroup, "outgroup", "o", nil, "root on these `taxa`, separated by commas; may be repeated")
	flags.BoolVar(&o.Midpoint, "midpoint", false, "root halfway between the two most distant tips")
}

// settle checks the flags against each other, and completes the options that need no data.
func (f *inferFlags) settle(cmd *cobra.Command) error {
	o := &f.options
	errs := []error{f.choice.settle()}
	if o.Selection = f.choice.Choices; f.choice.given() && f.model.Model == "" {
		f.model.Model = "auto"
	}
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			errs = append(errs, fault.Input(format, args...))
		}
	}
	if f.fast {
		refuse(cmd.Flags().Changed("search") && o.Search.Strategy != search.Fast, "--fast and --search ask for different searches; give one of them")
		o.Search.Strategy = search.Fast
	}
	if strings.EqualFold(f.bootstrap, "auto") {
		o.StandardBootstrap, o.UntilConverged = autoReplicates, true
	} else if f.bootstrap != "" {
		var err error
		o.StandardBootstrap, err = strconv.Atoi(f.bootstrap)
		refuse(err != nil, "-b is %q; give a number of replicates, or auto", f.bootstrap)
	}
	for _, count := range []struct {
		flag         string
		value, least int
	}{{"--runs", o.Searches, 1}, {"-B", o.FastBootstrap, 0}, {"-b", o.StandardBootstrap, 0}, {"--alrt", o.ALRT, 0}} {
		refuse(count.value < count.least || count.value > maxRepeats, "%s is %d; give a number from 1 to %d", count.flag, count.value, maxRepeats)
	}
	refuse(o.FastBootstrap > 0 && o.StandardBootstrap > 0, "-B and -b are two kinds of bootstrap; give one of them")
	refuse(o.Transfer && o.FastBootstrap+o.StandardBootstrap == 0, "--tbe needs replicates; add -b 100 or -B 1000")
	refuse(o.UntilConverged && o.StandardBootstrap == 0, "--bootstop needs -b, with the most replicates to run")
	refuse(!(f.level > 0 && f.level < 1), "--null-level is %v; give a p-value between 0 and 1", f.level)
	refuse(cmd.Flags().Changed("null-level") && !f.collapse, "--null-level is for --collapse; add that")
	errs = append(errs, checkHoldout(cmd, o.Search))
	refuse(o.Midpoint && len(f.outgroup) > 0, "-o and --midpoint are two ways to root; give one of them")
	o.NullTest = o.NullTest || f.collapse || o.NullCorrection
	if f.collapse {
		o.Collapse = f.level
	}
	return errors.Join(errs...)
}

func (a *app) infer(cmd *cobra.Command, args []string, f *inferFlags) error {
	if err := f.settle(cmd); err != nil {
		return err
	}
	start, startErr := readOptionalTree(cmd, f.start)
	constraint, err := readOptionalTree(cmd, f.constraint)
	if err := errors.Join(startErr, err); err != nil {
		return err
	}
	f.model.Constraint = constraint
	return a.inferEach(cmd, args, f, start)
}

func (a *app) inferOne(cmd *cobra.Command, args []string, f *inferFlags, start *tree.Tree) error {
	d, path, err := f.input.load(cmd, args)
	if err != nil {
		return err
	}
	a.announce(d)
	if start = a.onLocus(start, d); a.member != nil {
		a.fitToLocus(f, d)
	}
	p, err := problem.New(d, f.model.Options, a.console)
	if err != nil {
		return err
	}
	o, err := a.inferOptions(cmd, p, f, start)
	if err != nil {
		return err
	}
	if err := f.choice.check(p); err != nil {
		return err
	}
	return a.analyse(cmd, analysis{
		inputs: slices.Concat([]string{path, f.start, f.constraint, p.Partitions[0].Model.File()}, f.choice.Models.Files(), f.input.files(args)),
		identity: identifyPlan(f.choice.identify(problemIdentity(p)), o).
			With("--search", search.StrategyNames()[o.Search.Strategy]).With("--stop", search.StopNames()[o.Search.Stop]).With("--runs", o.Searches).
			With("--patience", o.Search.Patience).
			With("the starting tree", treeDigest(start)).With("the constraint", treeDigest(f.model.Constraint)).
			With("-B", o.FastBootstrap).With("-b", o.StandardBootstrap).With("--bootstop", o.UntilConverged).With("--tbe", o.Transfer).
			With("--alrt", o.ALRT).With("--abayes", o.ABayes).
			With("--null-test", o.NullTest).With("--null-correction", o.NullCorrection).With("--collapse", o.Collapse).
			With("--outgroup", fmt.Sprintf("%q", o.Outgroup)).With("--midpoint", o.Midpoint),
		extraSuffixes: []string{fastReplicatesSuffix, standardReplicatesSuffix, branchesSuffix, schemeSuffix},
		compute: func(ctx context.Context, checkpoint *run.Checkpoint) (analysisResult, error) {
			a.console.Notef("%s", describeProblem(p))
			o.Search.Checkpoint = checkpoint
			result, err := infer.Run(ctx, p, o)
			if err == nil {
				return presentInference(path, p, o, result), nil
			}
			if result.Tree == nil {
				return analysisResult{}, err
			}
			return analysisResult{tree: result.Tree.Newick()}, err
		},
	})
}

// inferOptions checks what depends on the data, so that no mistake shows only after the search.
func (a *app) inferOptions(cmd *cobra.Command, p *problem.Problem, f *inferFlags, start *tree.Tree) (o infer.Options, err error) {
	o = f.options
	if err := a.planSearch(cmd, p, &o); err != nil {
		return o, err
	}
	if start != nil {
		if o.Search.Start, err = p.Topology(start); err != nil {
			return o, err
		}
		if p.Constraint != nil && !p.Constraint.Allows(o.Search.Start) {
			return o, fault.At(f.start, 0, "the starting tree lacks a branch of the constraint in %s; leave -t out, or give a tree that has them all", f.constraint)
		}
	}
	o.Outgroup, err = p.Outgroup(splitTaxonList(f.outgroup, tree.NewTaxa(p.Data.Taxa, "")))
	if err == nil && len(f.outgroup) > 0 && len(o.Outgroup) == 0 {
		err = fault.Input("-o names no taxon that has data; give one that has")
	}
	return o, err
}
