package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"phylo/internal/evaluate"
	"phylo/internal/fault"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/run"
)

type evaluateFlags struct {
	input                            inputFlags
	model                            modelFlags
	varying                          varyingFlags
	trees                            []string
	fixedLengths, test               bool
	ancestral, siteValues, siteRates bool
	replicates                       int
}

func newEvaluateCommand(a *app) *cobra.Command {
	var f evaluateFlags
	cmd := &cobra.Command{
		Use:     "evaluate ALIGNMENT -t TREES",
		GroupID: groupAnalyses,
		Short:   "Score and test given trees; ancestral sequences and site rates",
		Long: `Fit the branch lengths and the model of each tree, and print a row for each:

  index           the tree's place in the input, from 1
  log_likelihood  of the whole alignment
  delta           how far that is below the best tree's
  parameters      the number of values that were fitted
  bp              with --test: the share of replicates in which the tree is the best
  p_kh, p_sh      with --test: the Kishino-Hasegawa and Shimodaira-Hasegawa p-values
  p_au            with --test: the approximately unbiased p-value; the one to report
  plausible       with --test: yes unless the AU test rejects the tree at 0.05
  model           with its fitted values; NA if there are partitions (see --json)
  tree            with its fitted lengths; its root, polytomies and labels are kept

Files are written only with --prefix, --ancestral, --site-lnl or --site-rates.
Ancestral sequences and site rates are those of the best tree.`,
		Example: `  phylo evaluate genes.fasta -t candidates.nwk --test
  phylo evaluate genes.fasta -t genes.infer.treefile -m genes.infer.json --fixed-lengths
  phylo evaluate proteins.fasta -t rooted.nwk -m LG+G4 --ancestral --site-rates
  phylo evaluate genes.fasta -t rooted.nwk -m GTR+G4+NDCH --clade Aquifex,Thermotoga`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.evaluate(cmd, args, &f) },
	}
	f.input.register(cmd)
	f.model.register(cmd)
	f.varying.register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.trees, "tree", "t", nil, "the `file` of trees to score; may be repeated")
	flags.BoolVar(&f.fixedLengths, "fixed-lengths", false, "keep the trees' branch lengths")
	flags.BoolVar(&f.test, "test", false, "compare the trees by the KH, SH and AU tests")
	flags.IntVar(&f.replicates, "replicates", 10000, "the `number` of replicates for --test, at each of its ten scales")
	flags.BoolVar(&f.ancestral, "ancestral", false, "write the marginal ancestral sequences and their probabilities")
	flags.BoolVar(&f.siteValues, "site-lnl", false, "write each tree's site log-likelihoods, for CONSEL")
	flags.BoolVar(&f.siteRates, "site-rates", false, "write the rate of each site")
	a.addAnalysisFlags(cmd)
	a.addShardFlag(cmd, "trees")
	return cmd
}

func (a *app) checkEvaluateFlags(cmd *cobra.Command, args []string, f *evaluateFlags) error {
	paths := f.input.paths(args)
	switch {
	case len(f.trees) == 0:
		return fault.Input("no trees were given; name their file with -t, as in: phylo evaluate genes.fasta -t trees.nwk")
	case slices.Contains(f.trees, "-") && slices.Contains(paths, "-"):
		return fault.Input("standard input can be read only once; name a file for the alignment or for the trees")
	case cmd.Flags().Changed("replicates") && !f.test:
		return fault.Input("--replicates is for --test; add that")
	case f.replicates < 1000 || f.replicates > maxRepeats:
		return fault.Input("--replicates is %d; give a number from 1000 to %d", f.replicates, maxRepeats)
	case len(paths) == 0:
		return nil
	}
	_, named := inputName(paths[0])
	if _, err := os.Stat(paths[0]); err != nil && paths[0] != "-" {
		return nil // reading the alignment will say what is wrong
	}
	if inFiles := f.siteValues || f.siteRates || f.ancestral && !a.json; inFiles && a.files.noFiles {
		return fault.Input("--ancestral, --site-lnl and --site-rates write files; leave --no-files out")
	} else if inFiles && !named && a.files.prefix == "" {
		return fault.Input("--ancestral, --site-lnl and --site-rates write files; say where with --prefix")
	}
	return nil
}

func (a *app) evaluate(cmd *cobra.Command, args []string, f *evaluateFlags) error {
	if err := a.checkEvaluateFlags(cmd, args, f); err != nil {
		return err
	}
	d, path, err := f.input.load(cmd, args)
	if err != nil {
		return err
	}
	a.announce(d)
	if base, err := f.varying.read(f.model.Model); err != nil {
		return err
	} else if f.varying.varies() {
		return a.evaluateVarying(cmd, args, f, d, path, base)
	}
	f.model.KeepCopies = true
	p, err := problem.New(d, f.model.Options, a.console)
	if err != nil {
		return err
	}
	var trees []problem.Placed
	digest := run.Digest(func(w io.Writer) {
		err = a.eachTree(cmd.Context(), f.trees, func(t sourcedTree) error {
			placed, err := evaluate.Prepare(p, t.Tree, f.fixedLengths)
			trees = append(trees, placed)
			_, _ = fmt.Fprintln(w, t.Newick())
			return err
		})
	})
	o, optionsErr := a.evaluateOptions(p, f, len(trees))
	if err := errors.Join(err, optionsErr); err != nil {
		return err
	}
	return a.analyseTrees(cmd, args, f, p, path, digest, len(trees), func(ctx context.Context, checkpoint *run.Checkpoint) (evaluation, error) {
		a.console.Notef("%s", describeProblem(p))
		o.Checkpoint = checkpoint
		scored, err := evaluate.Score(ctx, p, trees, o)
		return evaluation{machine: o.Engine, scored: scored}, err
	})
}

// analyseTrees scores this many trees, which have that digest, and presents them.
func (a *app) analyseTrees(cmd *cobra.Command, args []string, f *evaluateFlags, p *problem.Problem, path, digest string, trees int,
	score func(context.Context, *run.Checkpoint) (evaluation, error),
) error {
	if f.test && trees < 2 {
		return fault.Input("--test compares trees, and there is only one; put them all in one file, or repeat -t")
	}
	if a.files.shard.Count > 0 && a.files.prefix == "" {
		return fault.Input("--shard needs --prefix here, both for the shards and to gather them")
	}
	a.files.noFiles = a.files.noFiles || a.files.prefix == "" && !f.ancestral && !f.siteValues && !f.siteRates
	return a.analyse(cmd, analysis{
		inputs: slices.Concat([]string{path, p.Partitions[0].Model.File()}, f.trees, f.input.files(args)),
		identity: problemIdentity(p).With("the trees", digest).With("--fixed-lengths", f.fixedLengths).
			With("--test", f.test).With("--replicates", f.replicates).
			With("--ancestral", f.ancestral).With("--site-lnl", f.siteValues).With("--site-rates", f.siteRates),
		extraSuffixes: []string{siteValuesSuffix, siteRatesSuffix, ancestorsSuffix, ancestralStatesSuffix},
		compute: func(ctx context.Context, checkpoint *run.Checkpoint) (analysisResult, error) {
			e, err := score(ctx, checkpoint)
			if err != nil {
				return analysisResult{}, err
			}
			e.evaluateFlags, e.path, e.seed = f, path, a.seed
			return e.present(ctx)
		},
	})
}

func (a *app) evaluateOptions(p *problem.Problem, f *evaluateFlags, trees int) (evaluate.Options, error) {
	extra := int64(trees) * int64(200*len(p.Data.Taxa)+8*p.Data.Patterns())
	if f.ancestral { // its messages are float64
		extra += likelihood.SearchBytes(p.Data) + int64(len(p.Data.Taxa))*int64(p.Data.Sites)
	}
	machine, workers, err := a.searchOptions(p, extra)
	return evaluate.Options{FixedLengths: f.fixedLengths, Engine: machine.Engine, Workers: workers, Reporter: a.console, Seed: a.seed}, err
}
