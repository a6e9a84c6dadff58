package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/alignment"
	"phylo/internal/fault"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/selection"
	"phylo/internal/tree"
)

// choiceFlags are the flags of every command that selects models.
type choiceFlags struct {
	selection.Choices
	models   string
	criteria []string
}

func (f *choiceFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.models, "models", "", "the candidates: 24, 88, all, protein, nuclear, mitochondrial, viral, morphological, or a `list` such as HKY+G,GTR+I+G")
	flags.StringSliceVar(&f.criteria, "criterion", nil, "the `criteria`, of which the first decides: bic, aic, aicc, dt, bf, hlrt, dlrt, hlrt-backward, dlrt-backward, hlrt-classical")
	flags.BoolVar(&f.Merge, "merge-partitions", false, "join partitions that one model fits well enough")
}

// settle reads the flags into the choices.
func (f *choiceFlags) settle() error {
	var setErr, err error
	f.Models, setErr = selection.ParseSet(f.models)
	f.Criteria, err = selection.ParseCriteria(f.criteria)
	return errors.Join(setErr, err)
}

func (f *choiceFlags) given() bool { return f.models != "" || len(f.criteria) > 0 || f.Merge }

// check refuses choices that do not suit p.
func (f *choiceFlags) check(p *problem.Problem) error {
	if len(p.Unchosen) == 0 && f.given() {
		return fault.Input("--models, --criterion and --merge-partitions are for choosing models, but these are all given; use -m auto, and name none in the partition file")
	}
	return f.Check(p)
}

func (f *choiceFlags) identify(id run.Identity) run.Identity {
	return id.With("--models", f.Models).With("--criterion", f.Criteria).With("--merge-partitions", f.Merge)
}

type selectFlags struct {
	choiceFlags
	input      inputFlags
	model      modelFlags
	truth      truthFlags
	tree       string
	shapePrior []float64
}

func newSelectCommand(a *app) *cobra.Command {
	var f selectFlags
	cmd := &cobra.Command{
		Use:     "select-model ALIGNMENT|FOLDER...",
		GroupID: groupAnalyses,
		Short:   "Choose a substitution model or a partition scheme, and see whether it matters",
		Long: `Fit substitution models to an alignment and print a row for each, best first:

  model           the string to give -m
  log_likelihood  the highest, with the branch lengths fitted too
  parameters      the free ones, branch lengths included
  aic, aicc, bic  information criteria; the smallest is best
  dt              the expected error in the branch lengths
  log_marginal    with bf: the marginal likelihood by stepping stones, and its error
  weight          the model's share of the evidence, by the first criterion
  chosen_by       the criteria that choose the model
  status          fitted, or skipped if it could be seen to have no chance

Nothing is skipped if --models is given. With partitions there is a row for each
subset instead, and the scheme is saved as PREFIX.scheme.nex for infer -p.

--impact says in a sentence whether the choice matters for these data, and saves
the distances behind it as PREFIX.impact.tsv.`,
		Example: `  phylo select-model genes.fasta
  phylo select-model genes.fasta --impact
  phylo select-model genes.fasta --models 88 --criterion aicc,dlrt -t bionj
  phylo select-model genes.fasta -p genes.part --merge-partitions`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error { return a.selectModel(cmd, args, &f) },
	}
	f.input.register(cmd)
	f.register(cmd)
	f.model.registerLinkage(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.tree, "tree", "t", "", "compare the models on the tree in this `file`, or on that from distances if it is bionj (default: a quick search)")
	flags.BoolVar(&f.SearchEach, "search-each", false, "search for the best tree under each model, starting from that tree")
	flags.BoolVar(&f.Impact, "impact", false, "infer the tree under each criterion's choice, GTR+I+G and JC, and say whether the choice matters")
	f.Effort = search.Fast
	flags.Var(wordFlag[search.Strategy]{value: &f.Effort, words: search.StrategyNames()[:search.Thorough+1]},
		"search", "the `kind` of search for --search-each and --impact: fast, standard or thorough")
	f.truth.register(cmd)
	flags.Float64Var(&f.TestLevel, "lrt-level", selection.DefaultTestLevel, "the `p-value` below which a likelihood-ratio test takes the richer model")
	flags.Float64Var(&f.Confidence, "confidence", selection.DefaultConfidence, "the `weight` that a confidence set of models must reach")
	flags.IntVar(&f.Stones.Count, "stones", selection.DefaultStones, "for bf: the `number` of stepping stones")
	flags.IntVar(&f.Stones.Samples, "stone-samples", selection.DefaultStoneSamples, "for bf: the `number` of generations at each stone, in each of two runs")
	flags.Float64SliceVar(&f.shapePrior, "shape-prior", nil, "for bf: the `median,sigma` of the gamma shape's lognormal prior (default 2,0.587405)")
	a.addAnalysisFlags(cmd)
	a.addBatchFlags(cmd, &f.input, "loci")
	cmd.AddCommand(newSelectSummarizeCommand(a))
	return cmd
}

func (f *selectFlags) settle() error {
	errs := []error{f.choiceFlags.settle()}
	if !(f.TestLevel > 0 && f.TestLevel < 1) {
		errs = append(errs, fault.Input("--lrt-level is %v; give a p-value between 0 and 1", f.TestLevel))
	}
	if !(f.Confidence > 0 && f.Confidence <= 1) {
		errs = append(errs, fault.Input("--confidence is %v; give a weight above 0 and at most 1, such as 0.95", f.Confidence))
	}
	if s := f.Stones; s.Count < 1 || s.Count > 1000 || s.Samples < 10 || s.Samples > 100_000 {
		errs = append(errs, fault.Input("give --stones from 1 to 1000, and --stone-samples from 10 to 100000"))
	}
	if p := f.shapePrior; p != nil && (len(p) != 2 || !(p[0] >= 0.05 && p[0] <= 100 && p[1] >= 0.01 && p[1] <= 2)) {
		errs = append(errs, fault.Input("--shape-prior takes a median from 0.05 to 100 and a sigma from 0.01 to 2, as in 0.5,1"))
	}
	copy(f.Stones.ShapePrior[:], f.shapePrior)
	if f.BIONJ = strings.EqualFold(f.tree, "bionj"); f.BIONJ {
		f.tree = ""
	}
	return errors.Join(errs...)
}

func (a *app) selectModel(cmd *cobra.Command, args []string, f *selectFlags) error {
	if err := f.settle(); err != nil {
		return err
	}
	given, err := readOptionalTree(cmd, f.tree)
	if err := errors.Join(err, f.truth.load(cmd, f.Impact, f.input.options)); err != nil {
		return err
	}
	return a.eachAlignment(cmd, args, batch{input: &f.input, one: func(a *app, input inputFlags, args []string) error {
		own := *f
		own.input = input
		return a.selectOne(cmd, args, &own, given)
	}})
}

func (a *app) selectOne(cmd *cobra.Command, args []string, f *selectFlags, given *tree.Tree) error {
	d, path, err := f.input.load(cmd, args)
	if err != nil {
		return err
	}
	a.announce(d)
	job, err := a.selection(d, path, a.onLocus(given, d), f)
	if err != nil {
		return err
	}
	job.inputs = slices.Concat([]string{path, f.tree, f.truth.treePath, f.truth.rootPath}, f.Models.Files(), f.input.files(args))
	return a.analyse(cmd, job)
}

// selection checks the options against one alignment, and returns its analysis without the inputs.
func (a *app) selection(d *alignment.Dataset, path string, given *tree.Tree, f *selectFlags) (analysis, error) {
	p, err := selection.NewProblem(d, f.Models, problem.Options{Linkage: f.model.Linkage, KeepCopies: given != nil}, a.console)
	if err != nil {
		return analysis{}, err
	}
	o := selection.Options{Choices: f.Choices}
	o.Truth = f.truth.Truth
	o.Truth.Tree = a.onLocus(o.Truth.Tree, d)
	if err := o.Check(p); err != nil {
		return analysis{}, err
	}
	if o.Search, o.Workers, err = a.searchOptions(p, o.ExtraBytes(p)); err != nil {
		return analysis{}, err
	}
	if given != nil {
		placed, err := p.Place(given)
		if err != nil {
			return analysis{}, err
		}
		if o.Search.Start = placed.Tree; len(p.Data.Taxa) > 3 {
			o.Absent = placed.Absent()
		}
	}
	return analysis{
		identity: f.truth.identify(f.identify(problemIdentity(p))).With("the tree", treeDigest(given)).With("-t bionj", f.BIONJ).
			With("--search-each", f.SearchEach).With("--lrt-level", f.TestLevel).With("--confidence", f.Confidence).With("the stepping stones", f.Stones).
			With("--impact", f.Impact).With("--search", search.StrategyNames()[f.Effort]),
		extraSuffixes: []string{schemeSuffix, impactSuffix},
		compute: func(ctx context.Context, checkpoint *run.Checkpoint) (analysisResult, error) {
			a.console.Notef("%s.", describeData(p))
			o.Search.Checkpoint = checkpoint
			result, err := selection.Run(ctx, p, o)
			if err != nil {
				return analysisResult{}, err
			}
			if result.Impact != nil {
				a.console.Notef("%s", result.Impact.Verdict)
			}
			return presentSelection(path, p, o, result), nil
		},
	}, nil
}
