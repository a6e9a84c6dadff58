package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"phylo/internal/alignment"
	"phylo/internal/fault"
	"phylo/internal/report"
	"phylo/internal/run"
	"phylo/internal/selection"
)

const impactSuffix = ".impact.tsv"

// truthFlags tell --impact how simulated data arose.
type truthFlags struct {
	selection.Truth
	treePath, rootPath string
}

func (f *truthFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.treePath, "true-tree", "", "with --impact, measure each tree's error against the one in this `file`")
	flags.StringVar(&f.Model, "true-model", "", "with --impact, also infer under this `model`")
	flags.StringVar(&f.rootPath, "true-root", "", "with --impact and -o, measure each root's error against the first sequence in this `file`")
	flags.StringVarP(&f.Outgroup, "outgroup", "o", "", "the `taxon` that joins the tree at the root of --true-root")
}

func (f *truthFlags) load(cmd *cobra.Command, impact bool, o alignment.ReadOptions) (err error) {
	switch {
	case !impact && f.treePath+f.Model+f.rootPath != "":
		return fault.Input("--true-tree, --true-model and --true-root are for --impact; add that")
	case (f.rootPath == "") != (f.Outgroup == ""):
		return fault.Input("--true-root and -o go together: the root is where that taxon joins the tree")
	case f.rootPath != "":
		f.Root, err = readFirstSequence(f.rootPath, cmd.InOrStdin(), o)
	}
	var treeErr error
	f.Tree, treeErr = readOptionalTree(cmd, f.treePath)
	return errors.Join(err, treeErr)
}

func (f *truthFlags) identify(id run.Identity) run.Identity {
	return id.With("--true-tree", treeDigest(f.Tree)).With("--true-model", f.Model).With("--outgroup", f.Outgroup).
		With("--true-root", run.Digest(func(w io.Writer) { _, _ = w.Write(f.Root) }))
}

// readFirstSequence returns the symbols of a sequence that has a plain state at every site.
func readFirstSequence(path string, stdin io.Reader, o alignment.ReadOptions) ([]byte, error) {
	a, err := alignment.Read(path, stdin, o)
	if err != nil {
		return nil, err
	}
	d, err := a.Dataset(nil)
	if err != nil {
		return nil, err
	}
	symbols, row := make([]byte, d.Sites), slices.Index(d.Taxa, a.Names[0])
	for _, part := range d.Parts {
		for i, pattern := range part.PatternOf {
			if row < 0 || int(part.Rows[row][pattern]) >= part.Alphabet.States {
				return nil, fault.At(a.File, 0, "%s is not known at site %d; give a true sequence, without gaps or ambiguity", a.Names[0], part.Columns[i]+1)
			}
			symbols[part.Columns[i]] = part.Alphabet.Symbols[part.Rows[row][pattern]]
		}
	}
	return symbols, nil
}

func contrastTable(impact *selection.Impact) *report.Table {
	table := &report.Table{Columns: []string{"first", "second", "rf", "branch_score", "states_differing", "states_compared"}}
	for _, c := range impact.Pairs {
		table.Rows = append(table.Rows, []any{c.First, c.Second, c.RF, report.Fixed(c.BranchScore, 6), c.StatesDiffering, c.StatesCompared})
	}
	return table
}

func impactSection(impact *selection.Impact) report.Section {
	strategies := report.Table{Columns: []string{"Strategy", "Model", "Log-likelihood"}}
	if impact.Strategies[0].Error != nil {
		strategies.Columns = append(strategies.Columns, "RF to the truth", "Branch score to the truth", "Share of the root wrong")
	}
	index, columns := map[string]int{}, []string{"Strategy"}
	for i, s := range impact.Strategies {
		row := []any{s.Name, s.Model, report.Fixed(s.LogLikelihood, 2)}
		if e := s.Error; e != nil {
			row = append(row, cellOf(e.RF), fixedOrMissing(e.BranchScore, 4), fixedOrMissing(e.Root, 4))
		}
		strategies.Rows, index[s.Name], columns = append(strategies.Rows, row), i, append(columns, s.Name)
	}
	matrix := func(title string, cell func(selection.Contrast) any) report.Table {
		table := report.Table{Title: title, Columns: columns}
		for _, name := range columns[1:] {
			table.Rows = append(table.Rows, append([]any{name}, slices.Repeat([]any{report.Number("")}, len(index))...))
		}
		for _, c := range impact.Pairs {
			i, j := index[c.First], index[c.Second]
			table.Rows[i][j+1], table.Rows[j][i+1] = cell(c), cell(c)
		}
		return table
	}
	return report.Section{Title: "Does the choice matter?", Text: impact.Verdict, Tables: []report.Table{
		strategies,
		matrix("Robinson–Foulds distances between the trees", func(c selection.Contrast) any { return c.RF }),
		matrix("Branch scores between the trees", func(c selection.Contrast) any { return report.Fixed(c.BranchScore, 4) }),
		matrix(fmt.Sprintf("Ancestral states that differ, of up to %s", comma(mostCompared(impact))), func(c selection.Contrast) any { return c.StatesDiffering }),
	}}
}

func mostCompared(impact *selection.Impact) (most int) {
	for _, c := range impact.Pairs {
		most = max(most, c.StatesCompared)
	}
	return most
}
