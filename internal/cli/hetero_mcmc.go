package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"phylo/internal/branchwise"
	"phylo/internal/fault"
	"phylo/internal/hetero"
	"phylo/internal/mcmc"
	"phylo/internal/report"
	"phylo/internal/run"
)

// Limits on a sampler, far above what analyses use.
const (
	maxRuns, maxChains = 100, 32
	maxGenerations     = 1_000_000_000
	ordinatesSuffix    = ".cpo.tsv"
)

// rootRule says whether the root is sampled.
type rootRule uint8

const (
	rootByDefault rootRule = iota
	rootFixed
	rootFree
)

// samplerFlags are the flags of the commands that run the sampler.
type samplerFlags struct {
	heteroFlags
	options       mcmc.Options
	tree          string
	fixedTopology bool
	root          rootRule
}

func (f *samplerFlags) register(a *app, cmd *cobra.Command, splitDeviation float64) {
	f.heteroFlags.register(a, cmd)
	f.registerOutgroup(cmd)
	flags, o := cmd.Flags(), &f.options
	o.Priors = mcmc.FosterPriors()
	flags.StringVarP(&f.tree, "tree", "t", "", "start from the tree in this `file` (default: a quick search for each run)")
	flags.BoolVar(&f.fixedTopology, "fixed-topology", false, "keep the topology of that tree")
	flags.Var(wordFlag[rootRule]{value: &f.root, words: []string{"auto", "fixed", "free"}}, "root", "`whether` the root is fixed or free; auto fixes it with -o or --fixed-topology")
	flags.IntVar(&o.Runs, "runs", 2, "the `number` of independent runs")
	flags.IntVar(&o.Chains, "chains", 1, "the `number` of coupled chains in each run, all but one of them heated")
	flags.IntVar(&o.Generations, "generations", 0, "run for this `number` of generations, each of which moves everything; a quarter are burn-in (default: until converged)")
	flags.IntVar(&o.MaxGenerations, "max-generations", mcmc.DefaultMaxGenerations, "give up on converging after this `number` of generations")
	flags.Float64Var(&o.SplitDeviation, "split-deviation", splitDeviation, "runs agree once split frequencies have a mean standard deviation below this `number`")
	flags.IntVar(&o.SampleEvery, "sample-every", 0, "the `number` of generations between samples (default: to keep up to 1500 of each run)")
	flags.Float64Var(&o.MeanLength, "mean-length", o.MeanLength, "the mean `length` of a branch in the prior")
	a.addShardFlag(cmd, "runs")
}

func (f *samplerFlags) check(cmd *cobra.Command) error {
	o := &f.options
	var errs []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			errs = append(errs, fault.Input(format, args...))
		}
	}
	inRange := func(flag string, value, least, most int) {
		refuse(cmd.Flags().Changed(flag) && (value < least || value > most), "--%s is %d; give a number from %d to %d", flag, value, least, most)
	}
	inRange("runs", o.Runs, 1, maxRuns)
	inRange("chains", o.Chains, 1, maxChains)
	inRange("generations", o.Generations, 1, maxGenerations)
	inRange("max-generations", o.MaxGenerations, 100, maxGenerations)
	inRange("sample-every", o.SampleEvery, 1, max(cmp.Or(o.Generations, o.MaxGenerations/10), 1))
	refuse(o.Generations > 0 && cmd.Flags().Changed("max-generations"), "--generations fixes the length, and --max-generations limits an open one; give one of them")
	refuse(!(o.MeanLength >= 1e-6 && o.MeanLength <= 10), "--mean-length is %v; give a length from 0.000001 to 10", o.MeanLength)
	refuse(!(o.SplitDeviation > 0 && o.SplitDeviation < 1), "--split-deviation is %v; give a number between 0 and 1, such as 0.01", o.SplitDeviation)
	refuse(f.fixedTopology && f.tree == "", "--fixed-topology needs a tree; name its file with -t")
	return errors.Join(errs...)
}

// prepareSampler reads the input, and returns the options and what identifies them, for this many models.
func (a *app) prepareSampler(cmd *cobra.Command, args []string, f *samplerFlags, count int) (in heteroInput, o hetero.SampleOptions, id run.Identity, err error) {
	if err = f.check(cmd); err != nil {
		return
	}
	if in, err = a.loadHetero(cmd, args, &f.heteroFlags, hetero.MaxTaxa); err != nil {
		return
	}
	given, err := readOptionalTree(cmd, f.tree)
	if err != nil {
		return
	}
	in.inputs, o.Sampler, o.Outgroup = append(in.inputs, f.tree), f.options, in.outgroup
	s := &o.Sampler
	s.Heterogeneity, s.FreeTopology = in.heterogeneity, !f.fixedTopology
	s.FreeRoot = f.root == rootFree || f.root == rootByDefault && !f.fixedTopology && len(in.outgroup) == 0
	id = in.identity().With("the tree", treeDigest(given)).With("--fixed-topology", f.fixedTopology).With("--root", f.root).
		With("--runs", s.Runs).With("--chains", s.Chains).With("--generations", s.Generations).With("--max-generations", s.MaxGenerations).
		With("--sample-every", s.SampleEvery).With("--mean-length", s.MeanLength).With("--split-deviation", s.SplitDeviation).With("--vary", f.vary)
	if given != nil {
		if s.FreeRoot && f.root == rootByDefault {
			given = given.Unrooted()
		}
		var rooted hetero.Rooted
		if rooted, err = a.root(&in, given, s.FreeTopology); err != nil {
			return
		}
		o.Tree = rooted.Tree
	}
	switch {
	case s.FreeTopology && !s.FreeRoot && len(in.outgroup) == 0 && (o.Tree == nil || !o.Tree.Forked):
		err = fault.Input("--root fixed needs to know where; give an outgroup with -o, or a rooted tree with -t")
	case s.FreeRoot && o.Tree != nil && len(o.Tree.Branches()) < 2*o.Tree.Tips()-3+o.Tree.Taxa()-o.Tree.Tips():
		err = fault.Input("--root free needs a tree without polytomies; resolve them, or leave it out")
	default:
		o.Setting, err = a.heteroSetting(in.Problem, s.Runs*s.Chains+count, int64(count)*s.Bytes(in.Data))
	}
	return
}

func newHeteroMCMCCommand(a *app) *cobra.Command {
	var f samplerFlags
	cmd := &cobra.Command{
		Use:   "mcmc ALIGNMENT -m MODEL",
		Short: "Sample trees under a homogeneous or heterogeneous model, and check its fit",
		Long: `Sample the posterior distribution, and print the majority-rule consensus tree with
probabilities in percent. Add these terms to any model:

  +NDCH2       a composition for every branch, drawn towards a common one
  +NDCH(3)     three compositions, and which branch has which is sampled too
  +NDCH-fully  a composition for every branch, each on its own
  +NDRH2, +NDRH(3), +NDRH-fully    the same for exchange rates

Two runs go on until their splits agree and the effective sample sizes suffice. The
report has LPML, to compare models by, and the posterior predictive checks.
PREFIX.run1.trace.tsv and so on open in Tracer. Running the same command again resumes.`,
		Example: `  phylo hetero mcmc genes.fasta -m GTR+G4+NDCH2+NDRH2 -o Outgroup
  phylo hetero mcmc proteins.fasta -m LG+G4+NDCH2 -t rooted.nwk --fixed-topology
  phylo hetero mcmc genes.fasta -m 'GTR+G4+NDCH(2)' --chains 4 --generations 4000`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.heteroMCMC(cmd, args, &f) },
	}
	f.register(a, cmd, mcmc.DefaultSplitDeviation)
	return cmd
}

func (a *app) heteroMCMC(cmd *cobra.Command, args []string, f *samplerFlags) error {
	if !cmd.Flags().Changed("model") {
		f.model.Model = hetero.Both.Heterogeneity().String()
	}
	in, o, identity, err := a.prepareSampler(cmd, args, f, 1)
	if err != nil {
		return err
	}
	suffixes := []string{ordinatesSuffix}
	for i := range o.Sampler.Runs {
		suffixes = append(suffixes, traceSuffix("", i), samplesSuffix("", i))
	}
	return a.analyse(cmd, analysis{
		inputs: in.inputs, identity: identity, extraSuffixes: suffixes,
		compute: func(ctx context.Context, checkpoint *run.Checkpoint) (analysisResult, error) {
			o.Search.Checkpoint = checkpoint
			if err := a.chooseBaseModels(ctx, in.Problem, o.Setting); err != nil {
				return analysisResult{}, err
			}
			if !cmd.Flags().Changed("model") {
				o.Sampler.Heterogeneity = hetero.CanVary(in.Problem).Heterogeneity()
				a.console.Notef("Note: no -m was given, so the model gets %s.", o.Sampler.Heterogeneity)
			}
			posterior, err := hetero.Sample(ctx, in.Problem, o)
			if err != nil && posterior != nil {
				return analysisResult{tree: posterior.Tree.Newick()}, err
			} else if err != nil {
				return analysisResult{}, err
			}
			s := sampled{posterior, fmt.Sprint(modelName(in.Problem), o.Sampler.Heterogeneity)}
			a.warnUnconverged(s, o.Sampler)
			return presentPosterior(&in, o.Sampler, s), nil
		},
	})
}

// sampled is a posterior distribution and the name of its model.
type sampled struct {
	*hetero.Posterior
	name string
}

func (a *app) warnUnconverged(s sampled, o mcmc.Options) {
	if s.Converged {
		a.console.Notef("%s converged in %s generations: %v.", s.name, comma(s.Generations), s.Convergence)
		return
	}
	flag := "--max-generations"
	if o.Generations > 0 {
		flag = "--generations"
	}
	a.console.Warnf("%s has not converged in %s generations: %v, where %d, %d and %v are needed; raise %s, or try --chains 4 if the splits disagree",
		s.name, comma(s.Generations), s.Convergence, mcmc.EnoughForLikelihood, mcmc.EnoughForAll, o.SplitDeviation, flag)
}

func traceSuffix(model string, run int) string {
	return fmt.Sprintf("%s.run%d.trace.tsv", model, run+1)
}

func samplesSuffix(model string, run int) string { return fmt.Sprintf("%s.run%d.trees", model, run+1) }

// runFiles are each run's trace and trees after burn-in, with the model's word in their names.
func (s sampled) runFiles(model string, taxa []string) (files []extraFile) {
	for i, samples := range s.Runs {
		files = append(files, extraFile{traceSuffix(model, i), fmt.Sprint("the values of run ", i+1, ", for Tracer"), func(w io.Writer) error {
			table := report.Table{Columns: append([]string{"generation"}, s.Columns...)}
			for _, sample := range samples {
				row := []any{sample.Generation, report.Fixed(sample.Trace[0], 3)}
				for _, value := range sample.Trace[1:] {
					row = append(row, significant(value))
				}
				table.Rows = append(table.Rows, row)
			}
			return table.WriteTSV(w)
		}}, extraFile{samplesSuffix(model, i), "its trees", func(w io.Writer) (err error) {
			for k := 0; k < len(samples) && err == nil; k++ {
				named, _ := s.TreeOf(samples[k]).Named(taxa)
				_, err = fmt.Fprintln(w, named.Newick())
			}
			return err
		}})
	}
	return files
}

func presentPosterior(in *heteroInput, o mcmc.Options, s sampled) analysisResult {
	out := analysisResult{tree: s.Tree.Newick(), extra: append(s.runFiles("", in.Data.Taxa), ordinatesFile(in, []sampled{s}))}
	drawn, _ := s.Last.Exact()
	out.json = struct {
		posteriorJSON
		// One state of the first run, to simulate from or to score.
		Heterogeneous *branchwise.Saved `json:"heterogeneous"`
		Drawn         float64           `json:"heterogeneous_log_likelihood"`
	}{s.json(), saveModel(in.Problem, s.Last), drawn}
	out.page = report.Page{
		Title: "Bayesian analysis", Subject: filepath.Base(in.path),
		Figures: slices.Concat([]report.Figure{
			{Label: "Model", Value: s.name},
			{Label: "LPML", Value: string(report.Fixed(s.LPML, 1)), Note: "Monte Carlo error " + string(report.Fixed(s.LPMLError, 1))},
		}, s.checkFigures(), []report.Figure{convergenceFigure([]sampled{s})}),
		Sections: []report.Section{s.treeSection(in), predictiveSection([]sampled{s}), s.traceSection()},
		Methods:  samplerMethods(s.name, o, s), References: samplerReferences(),
	}
	return out
}
