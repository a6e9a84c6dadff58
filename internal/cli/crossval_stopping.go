package cli

import (
	"fmt"

	"phylo/internal/crossval"
	"phylo/internal/report"
)

// timesSuffix is the file of what cannot go to standard output, which must be the same in every run.
const timesSuffix = ".times.tsv"

// presentStopping has a row for each alignment and rule, and a report of the means over them all.
func (a *app) presentStopping(comparisons ...crossval.Comparison) analysisResult {
	table := &report.Table{Columns: []string{"alignment", "rule", "train", "test", "plausible", "splits", "quartet_distance", "rf_distance"}}
	times := &report.Table{Columns: []string{"alignment", "rule", "seconds", "speedup"}}
	for _, c := range comparisons {
		for _, r := range c.Rules {
			table.Rows = append(table.Rows, []any{
				c.Alignment, r.Name, report.Fixed(r.Train, 3), report.Fixed(r.Test, 3), r.Plausible, len(r.Trials), report.Fixed(r.Quartet, 5), report.Fixed(r.RF, 4),
			})
			times.Rows = append(times.Rows, []any{c.Alignment, r.Name, report.Fixed(r.Seconds, 4), report.Fixed(c.Speedup(r), 2)})
		}
	}
	first := comparisons[0]
	page := report.Page{Title: "Stopping rules", Subject: first.Alignment}
	shown := report.Table{Columns: []string{"Rule", "Seconds", "Speed-up", "Training sites", "Test sites", "Plausible trees (%)", "Quartet distance", "RF distance"}}
	for _, r := range crossval.MeanRules(comparisons) {
		seconds, speedup := report.Fixed(r.Seconds, 3), report.Fixed(r.Speedup, 2)
		shown.Rows = append(shown.Rows, []any{
			r.Name, seconds, speedup, report.Fixed(r.Train, 2), report.Fixed(r.Test, 2), report.Fixed(100*r.Plausible, 0), report.Fixed(r.Quartet, 5), report.Fixed(r.RF, 4),
		})
		figure := report.Figure{Label: r.Name, Value: string(seconds) + " s", Note: fmt.Sprintf("speed-up %s; test lnL %+.1f; %.0f%% plausible", speedup, r.Test, 100*r.Plausible)}
		page.Figures = append(page.Figures, figure)
		a.console.Notef("Rule %s: %s a search; %s.", r.Name, figure.Value, figure.Note)
	}
	reference := "the true tree"
	if first.Reference != crossval.TrueReference {
		reference = "the tree found with no early stop"
	}
	page.Sections = []report.Section{{
		Title: "Means over the splits", Tables: []report.Table{shown},
		Text: "Log-likelihoods are relative to the search with no early stop. A tree is plausible if the AU test, on the test sites and among the five rules' trees, " +
			"does not reject it at the 5% level. Distances are from " + reference + ". Seconds are the processor's, for one search.",
	}}
	m := splitMethods(first.Subject, len(first.Splits))
	m.sayf("The training sites were searched by SPR rounds with no early stop, with the KH and KH-mult rules, and with holdout validation of patience 1 and 5.")
	page.Methods, page.References = m.finish()
	brief := timedComparison{Comparison: first}
	for _, r := range first.Rules {
		brief.Seconds = append(brief.Seconds, r.Seconds)
	}
	return analysisResult{
		table: table, json: map[string]any{"comparisons": comparisons}, brief: brief, page: page,
		extra: []extraFile{{timesSuffix, "the time that each rule took", times.WriteTSV}},
	}
}
