package cli

import (
	"fmt"
	"slices"

	"phylo/internal/dtm"
	"phylo/internal/report"
)

func mergeSection(account dtm.Account) report.Section {
	stages := report.Table{Title: "Stages", Columns: []string{"Stage", "Seconds", "Log-likelihood"}}
	for _, stage := range account.Stages {
		row := []any{stage.Name, report.Fixed(stage.Seconds, 1), nil}
		if stage.LogLikelihood != nil {
			row[2] = report.Fixed(*stage.LogLikelihood, 2)
		}
		stages.Rows = append(stages.Rows, row)
	}
	subsets := report.Table{Title: "Subsets", Columns: []string{"Iteration", "Merger", "Subsets", "Fewest taxa", "Median", "Most taxa"}}
	plot := report.Plot{Title: "Subset sizes", XLabel: "Subsets, from the smallest", YLabel: "Taxa"}
	for i, round := range account.Rounds {
		sizes := slices.Sorted(slices.Values(round.Sizes))
		subsets.Rows = append(subsets.Rows, []any{i + 1, round.Method, len(sizes), sizes[0], sizes[len(sizes)/2], sizes[len(sizes)-1]})
		line := report.Line{Name: fmt.Sprint("Iteration ", i+1), Steps: true}
		for j, size := range append(sizes, sizes[len(sizes)-1]) {
			line.X, line.Y = append(line.X, float64(j)), append(line.Y, float64(size))
		}
		plot.Lines = append(plot.Lines, line)
	}
	return report.Section{
		Title: "Divide and merge", Plots: []report.Plot{plot}, Tables: []report.Table{stages, subsets},
		Text: "Each log-likelihood is the whole tree's. A merge can lose a little, since subsets are searched without their neighbours. " +
			"A large gain in the polish means that the guide put taxa in the wrong subsets.",
	}
}

// merge describes how subset trees were made and joined.
func (m *methods) merge(o dtm.Options, account dtm.Account) {
	last := account.Rounds[len(account.Rounds)-1]
	m.sayf("The search ran on %s disjoint subsets of at most %s taxa, from a centroid decomposition of a guide tree, and their trees were merged by %s (%s).",
		comma(len(last.Sizes)), comma(o.MaxSize), last.Method,
		m.cite("see Park et al. 2021", "Park M, Zaharias P, Warnow T (2021). Disjoint tree mergers for large-scale maximum likelihood tree estimation. Algorithms 14:148.", "10.3390/a14050148"))
	if o.Iterations > 1 {
		m.sayf("That was done %d times, each guided by the tree before.", o.Iterations)
	}
	if o.Polish {
		m.sayf("The merged tree was then searched again, sector by sector, across the subsets' borders.")
	}
}
