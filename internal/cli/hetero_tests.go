package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"phylo/internal/fault"
	"phylo/internal/hetero"
	"phylo/internal/problem"
	"phylo/internal/report"
	"phylo/internal/run"
	"phylo/internal/tree"
)

type heteroTestFlags struct {
	heteroFlags
	tree        string
	pairs       bool
	simulations int
}

func newHeteroTestCommand(a *app) *cobra.Command {
	var f heteroTestFlags
	cmd := &cobra.Command{
		Use:   "test ALIGNMENT|FOLDER...",
		Short: "Test whether composition and exchange rates are the same in all taxa",
		Long: `Test each partition for heterogeneity, and print a row for each test:

  composition  X² of the taxa's state counts, against data simulated on a tree
  bowker       symmetry of the most divergent pair of taxa (MaxSymTest)
  stuart       the part of that which is due to composition
  ababneh      the rest, which is due to exchange rates
  taxon        one row for each taxon whose composition deviates, allowing for their number

A test fails at p < 0.05. With --pairs there is instead a row for each pair of taxa.
Files are written only with --prefix, or for a batch.`,
		Example: `  phylo hetero test genes.fasta
  phylo hetero test genes.fasta -p genes.part --prefix genes.tests
  phylo hetero test genes.fasta --pairs > pairs.tsv
  phylo hetero test loci/`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.simulations < 20 || f.simulations > 100_000 {
				return fault.Input("--simulations is %d; give a number from 20 to 100000", f.simulations)
			}
			given, err := readOptionalTree(cmd, f.tree)
			if err != nil {
				return err
			}
			return a.eachAlignment(cmd, args, batch{input: &f.input, one: func(a *app, input inputFlags, args []string) error {
				own := f
				own.input = input
				return a.heteroTest(cmd, args, &own, given)
			}})
		},
	}
	f.register(a, cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.tree, "tree", "t", "", "simulate on the tree in this `file` (default: that of a quick search)")
	flags.BoolVar(&f.pairs, "pairs", false, "list the matched-pairs tests of every pair of taxa")
	flags.IntVar(&f.simulations, "simulations", hetero.DefaultSimulations, "the `number` of simulations for the composition test")
	a.addBatchFlags(cmd, &f.input, "loci")
	return cmd
}

func (a *app) heteroTest(cmd *cobra.Command, args []string, f *heteroTestFlags, given *tree.Tree) error {
	in, err := a.loadHetero(cmd, args, &f.heteroFlags, hetero.MaxTestedTaxa)
	if err := errors.Join(err, in.requireHomogeneous(cmd)); err != nil {
		return err
	}
	a.files.noFiles = a.files.noFiles || a.files.prefix == ""
	taxa, parts := len(in.Data.Taxa), len(in.Data.Parts)
	pairs := taxa * (taxa - 1) / 2 * parts
	if f.pairs && pairs > hetero.MaxListedPairs {
		return fault.Input("--pairs would list %s pairs, and the limit is %s; leave it out, or test fewer taxa", comma(pairs), comma(hetero.MaxListedPairs))
	}
	o := hetero.TestOptions{Simulations: f.simulations, Pairs: f.pairs || !a.files.noFiles && hetero.CanMap(in.Problem)}
	extra := int64(8*taxa*parts*f.simulations) + int64(a.threads)*int64(taxa)*int64(in.Sites())
	if f.pairs {
		extra += 1500 * int64(pairs)
	}
	if o.Setting, err = a.heteroSetting(in.Problem, 0, extra); err != nil {
		return err
	}
	if given = a.onLocus(given, in.Data); given != nil {
		rooted, err := a.root(&in, given.Clone(), false)
		if o.Tree = rooted.Tree; err != nil {
			return err
		}
	}
	return a.analyse(cmd, analysis{
		inputs:   append(in.inputs, f.tree),
		identity: in.identity().With("the tree", treeDigest(given)).With("--pairs", f.pairs).With("--simulations", f.simulations),
		compute: func(ctx context.Context, checkpoint *run.Checkpoint) (analysisResult, error) {
			a.console.Notef("%s", describeProblem(in.Problem))
			o.Search.Checkpoint = checkpoint
			tests, err := hetero.Test(ctx, in.Problem, o)
			if err != nil {
				return analysisResult{}, err
			}
			return presentTests(&in, tests, f), nil
		},
	})
}

func presentTests(in *heteroInput, tests *hetero.Tests, f *heteroTestFlags) analysisResult {
	body := struct {
		*hetero.Tests
		Pairs []hetero.Pair `json:"pairs,omitempty"`
	}{Tests: tests}
	out := analysisResult{table: testsTable(tests)}
	if f.pairs {
		for _, part := range tests.Partitions {
			body.Pairs = append(body.Pairs, part.Pairs...)
		}
		out.table = pairsTable(body.Pairs)
	}
	out.json = body
	out.page = report.Page{
		Title: "Tests of heterogeneity", Subject: filepath.Base(in.path), Figures: testsFigures(tests), Sections: testsSections(tests),
		Methods: testsMethods(f.simulations), References: testsReferences(),
	}
	return out
}

func verdictOf(p float64) string {
	switch {
	case math.IsNaN(p):
		return "undefined"
	case p < hetero.Level:
		return "fail"
	}
	return "pass"
}

// significant rounds a number to a few digits, however small it is.
func significant(x float64) report.Number {
	if math.IsNaN(x) {
		return report.Fixed(x, 0)
	}
	return report.Number(fmt.Sprintf("%.6g", x))
}

// degrees is a number of degrees of freedom, which an undefined test lacks.
func degrees(df int) any {
	if df == 0 {
		return nil
	}
	return df
}

func partitionName(name string) string {
	if name == "" {
		return "all"
	}
	return name
}

func testsTable(tests *hetero.Tests) *report.Table {
	table := &report.Table{Columns: []string{"partition", "test", "taxa", "statistic", "df", "p_value", "verdict", "note"}}
	for _, part := range tests.Partitions {
		add := func(test, taxa string, statistic float64, df int, p float64, note string, args ...any) {
			table.Rows = append(table.Rows, []any{partitionName(part.Name), test, taxa, significant(statistic), degrees(df), significant(p), verdictOf(p), fmt.Sprintf(note, args...)})
		}
		add("composition", "all", part.Composition.Statistic, 0, part.Composition.P, "%.1f is expected", part.Composition.Expected)
		for k := 0; part.MaxSym != nil && k < len(part.Tested); k++ {
			test := part.MaxSym.Tests()[k]
			add(hetero.SymmetryTests()[k], part.MaxSym.A+", "+part.MaxSym.B, float64(test.Statistic), test.DF, float64(test.P), "%d of %d pairs fail", part.Failed[k], part.Tested[k])
		}
		for _, taxon := range part.Deviating() {
			add("taxon", taxon.Name, taxon.Statistic, 0, taxon.P, "rich in %s, poor in %s", taxon.Rich, taxon.Poor)
		}
	}
	return table
}

func pairsTable(pairs []hetero.Pair) *report.Table {
	table := &report.Table{Columns: []string{"partition", "a", "b", "divergence"}}
	for _, name := range hetero.SymmetryTests() {
		table.Columns = append(table.Columns, name, name+"_df", name+"_p")
	}
	for _, pair := range pairs {
		row := []any{partitionName(pair.Partition), pair.A, pair.B, significant(pair.Divergence)}
		for _, test := range pair.Tests() {
			row = append(row, float64(test.Statistic), degrees(test.DF), float64(test.P))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func testsFigures(tests *hetero.Tests) []report.Figure {
	var deviating []string
	failed := 0
	for _, part := range tests.Partitions {
		for _, taxon := range part.Deviating() {
			deviating = append(deviating, taxon.Name)
		}
		if part.MaxSym != nil && part.MaxSym.Bowker.P < hetero.Level {
			failed++
		}
	}
	slices.Sort(deviating)
	deviating = slices.Compact(deviating)
	symmetry := report.Figure{Label: "MaxSymTest", Value: fmt.Sprintf("%d of %d partitions fail", failed, len(tests.Partitions))}
	if pair := tests.Partitions[0].MaxSym; len(tests.Partitions) == 1 && pair != nil {
		symmetry.Value, symmetry.Note = verdictOf(float64(pair.Bowker.P)), fmt.Sprintf("p = %.2g", pair.Bowker.P)
	}
	return []report.Figure{
		{Label: "Composition test", Value: verdictOf(tests.Composition.P), Note: fmt.Sprintf("X² = %.1f, p = %.2g", tests.Composition.Statistic, tests.Composition.P)},
		symmetry,
		{Label: "Deviating taxa", Value: comma(len(deviating)), Note: problem.List(deviating[:min(len(deviating), 3)])},
	}
}

func testsSections(tests *hetero.Tests) []report.Section {
	sections := []report.Section{{
		Title: "Tests", Tables: []report.Table{*testsTable(tests)},
		Text: "The composition test compares the taxa's counts of states with data simulated on a tree. Bowker's test of the most divergent pair " +
			"divides into Stuart's, which sees composition, and Ababneh's, which sees some changes of exchange rates. A test fails at p < 0.05.",
	}}
	if tests.Partitions[0].Pairs == nil || len(tests.Order) > hetero.MaxMappedTaxa {
		return sections
	}
	places, heat := map[string]int{}, &report.HeatMap{Labels: tests.Order, Upper: "Stuart's test (composition)", Lower: "Ababneh's test (exchange rates)"}
	for i, name := range tests.Order {
		places[name], heat.P = i, append(heat.P, slices.Repeat([]float64{math.NaN()}, len(tests.Order)))
	}
	for _, pair := range hetero.PooledPairs(tests.Partitions) {
		i, j := min(places[pair.A], places[pair.B]), max(places[pair.A], places[pair.B])
		heat.P[i][j], heat.P[j][i] = float64(pair.Stuart.P), float64(pair.Ababneh.P)
	}
	return append(sections, report.Section{
		Title: "Pairs", HeatMap: heat,
		Text: "Taxa are in the order of the tree, and partitions are pooled. The p-values are not corrected: one cell in twenty is coloured by chance, but a stripe or a block marks a taxon or a clade that differs.",
	})
}

func testsMethods(simulations int) string {
	return fmt.Sprintf("Compositional homogeneity was tested with phylo %s by X² against %d data sets simulated under a homogeneous model, with the observed gaps (Foster 2004). "+
		"Symmetry was tested by the matched-pairs tests of Bowker, Stuart and Ababneh et al. (2006), on the most divergent pair of sequences (Naser-Khdour et al. 2019).", version, simulations)
}

func testsReferences() []report.Reference {
	return []report.Reference{
		{Text: "Ababneh F, Jermiin LS, Ma C, Robinson J (2006). Matched-pairs tests of homogeneity with applications to homologous nucleotide sequences. Bioinformatics 22:1225–1231.", DOI: "10.1093/bioinformatics/btl064"},
		foster2004(),
		{Text: "Naser-Khdour S, Minh BQ, Zhang W, Stone EA, Lanfear R (2019). The prevalence and impact of model violations in phylogenetic analysis. Genome Biology and Evolution 11:3341–3352.", DOI: "10.1093/gbe/evz193"},
	}
}

func foster2004() report.Reference {
	return report.Reference{Text: "Foster PG (2004). Modeling compositional heterogeneity. Systematic Biology 53:485–495.", DOI: "10.1080/10635150490445779"}
}

func foster2025() report.Reference {
	return report.Reference{Text: "Foster PG (2025). Phylogenetic modelling of compositional and exchange rate changes over time. bioRxiv.", DOI: "10.1101/2025.03.14.643246"}
}
