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
	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/problem"
	"phylo/internal/report"
	"phylo/internal/run"
	"phylo/internal/tree"
)

// classFlags name the branches that have a process of their own.
type classFlags struct{ named []namedClass }

type namedClass struct {
	list  string
	clade bool
}

func (f *classFlags) register(cmd *cobra.Command) {
	add := func(clade bool) func(string) error {
		return func(list string) error {
			f.named = append(f.named, namedClass{list, clade})
			return nil
		}
	}
	cmd.Flags().Func("branch", "give a class to the branch, or the few branches, that lead to just these `taxa`; may be repeated", add(false))
	cmd.Flags().Func("clade", "the same, with all the branches among these `taxa`", add(true))
}

// classes returns each node's class, from the tree's marks and then the flags, or nil if there are neither.
func (f *classFlags) classes(t *branchwise.Tree, marks []branchwise.Selection, names, empty []string) ([]int, error) {
	if len(marks)+len(f.named) == 0 {
		return nil, nil
	}
	known, class := tree.NewTaxa(slices.Concat(names, empty), ""), 0
	for _, mark := range marks {
		class = max(class, mark.Class)
	}
	for i, named := range f.named {
		s := branchwise.Selection{Taxa: splitTaxonList([]string{named.list}, known), Clade: named.clade, Class: class + 1 + i}
		for _, name := range s.Taxa {
			if known.Index(name) < 0 {
				return nil, fault.Input("--branch or --clade names %s, which is not one of the taxa%s", name, known.Suggest(name))
			}
		}
		marks = append(slices.Clip(marks), s)
	}
	of, err := t.Classes(marks, tree.NewTaxa(names, ""))
	if err == nil && slices.Max(of) == 0 {
		err = fault.Input("the tree's marks are all #0, which is the class of unmarked branches; number the others from #1")
	}
	return of, err
}

type heteroFitFlags struct {
	heteroFlags
	classes               classFlags
	trees                 []string
	bootstrap, maxClasses int
}

func newHeteroFitCommand(a *app) *cobra.Command {
	var f heteroFitFlags
	cmd := &cobra.Command{
		Use:   "fit ALIGNMENT -t TREES",
		Short: "Fit NDCH and NDRH by maximum likelihood, and test them",
		Long: `Fit four models to each rooted tree: homogeneous, ndch (classes of branches differ in
composition), ndrh (in exchange rates) and ndch+ndrh. Print a row for each:

  log_likelihood  the highest, with the branch lengths fitted too
  classes         the numbers of compositions and of sets of exchange rates
  gain, df        the log-likelihood and the parameters beyond the homogeneous model's
  p_value         of the gain: by the bootstrap if there is one, or else by χ²
  bic             smaller is better; the best model is saved, for -m PREFIX.json
  p_au            with several trees: the AU test of this one, under this model

Name the branches with --branch or --clade, or mark them in the tree as for PAML: #1
for a branch and $1 for a clade. Choose them before seeing the data. Otherwise the
classes are searched for, and a bootstrap repeats that search on homogeneous data.`,
		Example: `  phylo hetero fit genes.fasta -t tree.nwk -o Outgroup --branch Thermus
  phylo hetero fit genes.fasta -t tree.nwk -o Outgroup --clade Aquifex,Thermotoga -b 199
  phylo hetero fit genes.fasta -t genes.infer.treefile -o Outgroup
  phylo hetero fit genes.fasta -t candidates.nwk --branch Thermus,Aquifex --vary composition`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.heteroFit(cmd, args, &f) },
	}
	f.register(a, cmd)
	f.registerOutgroup(cmd)
	f.registerVary(cmd, "composition, rates or both (default: both, but composition with a protein matrix)")
	f.classes.register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.trees, "tree", "t", nil, "the `file` of trees; may be repeated")
	flags.IntVarP(&f.bootstrap, "bootstrap", "b", 0, fmt.Sprintf("the `number` of parametric bootstrap replicates (default: %d if classes are searched for)", hetero.DefaultBootstrap))
	flags.IntVar(&f.maxClasses, "max-classes", hetero.DefaultMaxClasses, "search for up to this `number` of classes")
	a.addShardFlag(cmd, "bootstrap replicates")
	return cmd
}

func (a *app) heteroFit(cmd *cobra.Command, args []string, f *heteroFitFlags) error {
	switch {
	case len(f.trees) == 0:
		return fault.Input("no tree was given; name its file with -t, as in: phylo hetero fit genes.fasta -t genes.infer.treefile -o Outgroup")
	case f.bootstrap < 0 || f.bootstrap > maxRepeats:
		return fault.Input("-b is %d; give a number from 0 to %d", f.bootstrap, maxRepeats)
	case f.maxClasses < 2 || f.maxClasses > models.MaxClasses:
		return fault.Input("--max-classes is %d; give a number from 2 to %d", f.maxClasses, models.MaxClasses)
	}
	in, err := a.loadHetero(cmd, args, &f.heteroFlags, hetero.MaxTaxa)
	if err := errors.Join(err, in.requireHomogeneous(cmd)); err != nil {
		return err
	}
	o := hetero.FitOptions{Bootstrap: f.bootstrap, MaxClasses: f.maxClasses}
	var digest string
	if o.Trees, digest, err = a.readCandidates(cmd.Context(), &in, f.trees, &f.classes); err != nil {
		return err
	}
	if o.Trees[0].Classes == nil && !cmd.Flags().Changed("bootstrap") {
		o.Bootstrap = hetero.DefaultBootstrap
	}
	if o.Setting, err = a.heteroSetting(in.Problem, 2, int64(len(o.Trees))*hetero.FitBytes(in.Problem)); err != nil {
		return err
	}
	return a.analyse(cmd, analysis{
		inputs:   slices.Concat(in.inputs, f.trees),
		identity: in.identity().With("the trees or their classes", digest).With("--vary", f.vary).With("-b", o.Bootstrap).With("--max-classes", f.maxClasses),
		compute: func(ctx context.Context, checkpoint *run.Checkpoint) (_ analysisResult, err error) {
			o.Search.Checkpoint = checkpoint
			if err := a.chooseBaseModels(ctx, in.Problem, o.Setting); err != nil {
				return analysisResult{}, err
			}
			byDefault := hetero.Both
			if f.vary == 0 && slices.ContainsFunc(in.Partitions, func(p *likelihood.Partition) bool { return p.Model.IsEmpirical() && p.Model.States() >= 20 }) {
				byDefault = hetero.Compositional
				a.console.Notef("Note: only composition varies, since each set of exchange rates would add 189 parameters; --vary both fits them too.")
			}
			if o.Vary, err = f.settleVary(in.Problem, byDefault); err != nil {
				return analysisResult{}, err
			}
			a.announceCandidates(&in, o)
			fits, err := hetero.Fit(ctx, in.Problem, o)
			if err != nil {
				return analysisResult{}, err
			}
			return presentFits(&in, o, fits), nil
		},
	})
}

// readCandidates reads and roots trees and gives them their classes. It also returns a digest of all that.
func (a *app) readCandidates(ctx context.Context, in *heteroInput, paths []string, f *classFlags) (trees []hetero.Candidate, digest string, err error) {
	digest = run.Digest(func(w io.Writer) {
		err = a.eachTree(ctx, paths, func(t sourcedTree) error {
			rooted, err := a.root(in, t.Tree, false)
			if err != nil {
				return err
			}
			c := hetero.Candidate{Tree: rooted.Tree}
			if c.Classes, err = f.classes(rooted.Tree, rooted.Marks, in.Data.Taxa, in.Data.Empty); err != nil {
				return fmt.Errorf("%v: %w", t, err)
			}
			if trees = append(trees, c); (c.Classes == nil) != (trees[0].Classes == nil) {
				return fault.Input("%v: only some of the trees have marked branches; mark them all, or none", t)
			}
			_, _ = fmt.Fprintln(w, c.State(), c.Shape, c.Classes)
			return nil
		})
	})
	return trees, digest, err
}

func (a *app) announceCandidates(in *heteroInput, o hetero.FitOptions) {
	first := o.Trees[0]
	a.console.Notef("The root is %s.", hetero.DescribeRoot(first.Tree, in.Data.Taxa))
	if !first.Forked {
		a.console.Notef("Note: that is where the file starts an unrooted tree. The likelihoods depend on the root; give an outgroup with -o if you have one.")
	}
	if first.Classes != nil {
		for k, class := range hetero.DescribeClasses(first.Tree, first.Classes, models.Composition, in.Data.Taxa)[1:] {
			a.console.Notef("Class %d starts at %s.", k+1, problem.List(class.Starts))
		}
	}
	if o.Bootstrap == 0 && slices.ContainsFunc(o.Trees, hetero.Candidate.ChangesAtFork) {
		a.console.Warnf("the class changes on the root's branch, where the χ² p-values are only approximate; add -b 199 for a bootstrap")
	}
}

type modelFitJSON struct {
	hetero.ModelFit
	Root string            `json:"root"`
	Fit  *branchwise.Saved `json:"fit"`
}

func presentFits(in *heteroInput, o hetero.FitOptions, fits []hetero.ModelFit) analysisResult {
	table := &report.Table{Columns: []string{"tree", "model", "log_likelihood", "parameters", "classes", "gain", "df", "p_value", "bic", "p_au", "root"}}
	var rows []modelFitJSON
	for _, f := range fits {
		row := modelFitJSON{f, hetero.DescribeRoot(f.Model.Tree, in.Data.Taxa), saveModel(in.Problem, f.Model)}
		var au any
		if f.PAU != nil {
			au = report.Fixed(*f.PAU, 4)
		}
		rows, table.Rows = append(rows, row), append(table.Rows, []any{
			f.Tree, f.Name, report.Fixed(f.LogLikelihood, 4), f.Parameters, fmt.Sprintf("%d+%d", f.Classes[0], f.Classes[1]),
			report.Fixed(f.Gain, 4), f.DF, significant(float64(f.P)), report.Fixed(f.BIC, 2), au, row.Root,
		})
	}
	best := slices.MinFunc(rows, func(a, b modelFitJSON) int { return cmp.Compare(a.BIC, b.BIC) })
	out := analysisResult{tree: best.Fit.Tree, table: table}
	out.json = struct {
		Tree          string            `json:"tree"`
		Root          string            `json:"root"`
		Best          string            `json:"best"`
		LogLikelihood float64           `json:"log_likelihood"`
		Searched      bool              `json:"classes_searched"`
		Bootstrap     int               `json:"bootstrap_replicates"`
		Models        []modelFitJSON    `json:"models"`
		Heterogeneous *branchwise.Saved `json:"heterogeneous"`
	}{out.tree, best.Root, best.Name, best.LogLikelihood, o.Trees[0].Classes == nil, o.Bootstrap, rows, best.Fit}

	shown := &report.Tree{Newick: out.tree, Rooted: true}
	if best.Kind&hetero.Compositional != 0 {
		index := hetero.NewIndex(in.Data.Parts[0].Alphabet)
		values := index.OfNodes(best.Model)
		_, nodeOf := best.Model.Named(in.Data.Taxa)
		shown.Colouring = &report.Colouring{Name: index.Name}
		for _, node := range nodeOf {
			shown.Colouring.Values = append(shown.Colouring.Values, values[node])
		}
	}
	out.page = report.Page{
		Title: "Heterogeneous models by maximum likelihood", Subject: filepath.Base(in.path), Methods: fitMethods(in, o), References: []report.Reference{foster2004(), foster2025()},
		Figures: []report.Figure{{Label: "Best by BIC", Value: best.Name, Note: modelName(in.Problem)}},
		Sections: []report.Section{
			{Title: "Models", Tables: []report.Table{*table}, Text: "Either kind of model also takes up some of the other kind of heterogeneity. " +
				"So judge each kind by what it adds to the other, as BIC does, and not only by its own p-value."},
			{Title: "Tree", Text: fmt.Sprintf("Under the model %s. The root is %s.", best.Name, best.Root), Tree: shown},
			classesSection(in.Problem, best.Model),
		},
	}
	null := report.Section{Title: "Bootstrap", Text: "The gains on data simulated under the homogeneous model."}
	for _, row := range rows {
		if row.Tree == best.Tree && row.Kind != hetero.Homogeneous {
			out.page.Figures = append(out.page.Figures, report.Figure{Label: "Gain of " + row.Name, Value: string(report.Fixed(row.Gain, 2)), Note: "p = " + string(significant(float64(row.P)))})
			null.Plots = append(null.Plots, histogram(row.Name, "Gain in log-likelihood", row.Gain, map[string][]float64{"Bootstrap": row.NullGains}))
		}
	}
	if out.page.Figures = append(out.page.Figures, report.Figure{Label: "Root", Value: best.Root}); o.Bootstrap > 0 {
		out.page.Sections = append(out.page.Sections, null)
	}
	return out
}

// classesSection lists where each class is, with its vectors if there is one partition and they are short.
func classesSection(p *problem.Problem, m *branchwise.Model) report.Section {
	section := report.Section{Title: "Classes", Text: "A class holds from where it starts until another does. The JSON result has every vector."}
	for aspect := range models.Aspects {
		table := report.Table{Title: [...]string{"Composition", "Exchange rates"}[aspect], Columns: []string{"Class", "Branches", "Starts at"}}
		vectors := m.Parts[0].Vectors[aspect].Logs
		withValues := len(m.Parts) == 1 && len(vectors[0]) <= models.MaxStates
		for j := 0; withValues && j < len(vectors[0]); j++ {
			table.Columns = append(table.Columns, m.Label(0, aspect, j))
		}
		for k, class := range hetero.DescribeClasses(m.Tree, hetero.ClassesOf(m, aspect), aspect, p.Data.Taxa) {
			row := []any{k, class.Branches, problem.List(class.Starts)}
			for j := 0; withValues && j < len(vectors[k]); j++ {
				row = append(row, report.Fixed(branchwise.Simplex(nil, vectors[k])[j], 3))
			}
			table.Rows = append(table.Rows, row)
		}
		section.Tables = append(section.Tables, table)
	}
	return section
}

func fitMethods(in *heteroInput, o hetero.FitOptions) string {
	text := fmt.Sprintf("Node-discrete models of compositional and exchange-rate heterogeneity (Foster 2004, 2025), based on %s, were fitted by maximum likelihood with phylo %s. ", modelName(in.Problem), version)
	if o.Trees[0].Classes == nil {
		text += "Classes of branches were found by a stepwise search that penalised each parameter as BIC does, and each change of class. "
	}
	switch {
	case o.Bootstrap > 0:
		return text + fmt.Sprintf("The likelihood ratios were tested by repeating the whole procedure on %d data sets simulated under the homogeneous model.", o.Bootstrap)
	case o.Trees[0].Classes != nil:
		return text + "The likelihood ratios against the homogeneous model were tested by χ²."
	}
	return text
}
