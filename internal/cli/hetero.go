package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"phylo/internal/branchwise"
	"phylo/internal/fault"
	"phylo/internal/hetero"
	"phylo/internal/models"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/tree"
)

func newHeteroCommand(a *app) *cobra.Command {
	var f samplerFlags
	cmd := &cobra.Command{
		Use:     "hetero ALIGNMENT",
		GroupID: groupAnalyses,
		Short:   "Find out whether composition or exchange rates change over the tree, and model it",
		Long: `When composition or exchange rates change over the tree, ordinary models can group
unrelated taxa with full support. This runs the whole diagnosis: the tests, and then
four Bayesian models (homogeneous, NDCH2, NDRH2 and both) compared by LPML, a
leave-one-out score. It says which heterogeneity is present and which branches
change when it is modelled, and saves the tree of the model that the data ask for.

The table has a row for each test, model, finding and changed branch, and for what
to do next. It takes minutes; "phylo hetero test" takes about a second.`,
		Example: `  phylo hetero genes.fasta -o Outgroup
  phylo hetero genes.fasta -m GTR+G4 -t rooted.nwk --fixed-topology
  phylo hetero test genes.fasta
  phylo hetero fit genes.fasta -t genes.infer.treefile -o Outgroup --clade Thermus,Aquifex
  phylo hetero mcmc genes.fasta -m GTR+G4+NDCH2+NDRH2`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error { return a.diagnose(cmd, args, &f) },
	}
	f.register(a, cmd, hetero.DiagnosisSplitDeviation)
	f.registerVary(cmd, "composition, rates or both (default: both)")
	cmd.AddCommand(newHeteroTestCommand(a), newHeteroFitCommand(a), newHeteroMCMCCommand(a))
	return cmd
}

// heteroFlags are the flags that the hetero commands share.
type heteroFlags struct {
	input    inputFlags
	model    modelFlags
	outgroup []string
	vary     hetero.Kind // 0 unless it was given
}

func (f *heteroFlags) register(a *app, cmd *cobra.Command) {
	f.input.register(cmd)
	f.model.register(cmd)
	cmd.Flags().Lookup("branch-lengths").Usage = "the `link` between partitions' branch lengths: proportional or shared"
	a.addAnalysisFlags(cmd)
}

func (f *heteroFlags) registerOutgroup(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.outgroup, "outgroup", "o", nil, "root on these `taxa`, separated by commas; may be repeated")
}

func (f *heteroFlags) registerVary(cmd *cobra.Command, choices string) {
	cmd.Flags().Var(wordFlag[hetero.Kind]{value: &f.vary, words: []string{"auto", "composition", "rates", "both"}}, "vary", "`what` may change over the tree: "+choices)
}

// heteroInput is what the hetero commands have read and checked.
type heteroInput struct {
	*problem.Problem
	path          string
	heterogeneity models.Heterogeneity
	outgroup      []string
	inputs        []string
}

func (a *app) loadHetero(cmd *cobra.Command, args []string, f *heteroFlags, mostTaxa int) (in heteroInput, err error) {
	d, path, err := f.input.load(cmd, args)
	if err != nil {
		return in, err
	}
	a.announce(d)
	o := f.model.Options
	if o.KeepCopies = true; !problem.IsSaved(o.Model) {
		if o.Model, in.heterogeneity, err = models.SplitHeterogeneity(o.Model); err != nil {
			return in, err
		}
	}
	if in.Problem, err = problem.New(d, o, a.console); err != nil {
		return in, err
	}
	in.path, in.inputs = path, slices.Concat([]string{path, in.Partitions[0].Model.File()}, f.input.files(args))
	in.outgroup, err = in.Outgroup(splitTaxonList(f.outgroup, tree.NewTaxa(d.Taxa, "")))
	if err == nil && len(f.outgroup) > 0 && len(in.outgroup) == 0 {
		err = fault.Input("-o names no taxon that has data; give one that has")
	}
	return in, errors.Join(err, hetero.Check(in.Problem, mostTaxa))
}

// requireHomogeneous is for the commands that add heterogeneity themselves.
func (in *heteroInput) requireHomogeneous(cmd *cobra.Command) error {
	if in.heterogeneity == (models.Heterogeneity{}) {
		return nil
	}
	return fault.Input("%s takes the homogeneous model to start from; leave %s out of -m, or use phylo hetero mcmc", cmd.CommandPath(), in.heterogeneity)
}

func (in *heteroInput) identity() run.Identity {
	return problemIdentity(in.Problem).With("the heterogeneity", in.heterogeneity).With("--outgroup", fmt.Sprintf("%q", in.outgroup))
}

// root roots a user's tree on the outgroup, if there is one.
func (a *app) root(in *heteroInput, source *tree.Tree, resolve bool) (hetero.Rooted, error) {
	rooted, err := hetero.Root(in.Problem, source, in.outgroup, resolve)
	if rooted.Misplaced {
		err = source.Errorf(source.Root(), "the outgroup (%s) is not a clade in this tree, and these models depend on the root; give a smaller outgroup or another tree", problem.List(in.outgroup))
	}
	return rooted, err
}

// heteroSetting refuses a job that cannot hold this many engines in memory, and extra bytes.
func (a *app) heteroSetting(p *problem.Problem, engines int, extra int64) (s hetero.Setting, err error) {
	s.Search, s.Workers, err = a.searchOptions(p, int64(engines)*branchwise.Bytes(p.Data)+extra)
	return s, err
}

// chooseBaseModels selects the homogeneous models that neither -m nor the partition file gave.
func (a *app) chooseBaseModels(ctx context.Context, p *problem.Problem, s hetero.Setting) error {
	return a.chooseModels(ctx, p, s.Search, s.Workers)
}

// settleVary returns what is to vary: as asked or else by default, if the models allow it.
func (f *heteroFlags) settleVary(p *problem.Problem, byDefault hetero.Kind) (hetero.Kind, error) {
	if f.vary&^hetero.CanVary(p) != 0 {
		return 0, fault.Input("the model has only one exchange rate, so the rates cannot change; use --vary composition, or a model such as GTR")
	}
	return cmp.Or(f.vary, byDefault&hetero.CanVary(p)), nil
}

// saveModel describes a model so that -m can read it back, with its partitions.
func saveModel(p *problem.Problem, m *branchwise.Model) *branchwise.Saved {
	saved := m.Save(p.Data.Taxa)
	for i := range saved.Partitions {
		saved.Partitions[i].Ranges = p.Ranges(i)
	}
	return saved
}
