package cli

import (
	"fmt"
	"slices"
	"strings"

	"phylo/internal/models"
	"phylo/internal/problem"
	"phylo/internal/report"
)

// modelName names the model, or the few different ones of the partitions.
func modelName(p *problem.Problem) string {
	var names []string
	for _, part := range p.Partitions {
		if name := part.Model.Name(); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	switch {
	case len(p.Partitions) == 1:
		return names[0]
	case len(names) > 2:
		return fmt.Sprintf("%d models in %d partitions", len(names), len(p.Partitions))
	}
	return fmt.Sprintf("%s in %d partitions", strings.Join(names, " and "), len(p.Partitions))
}

// fitFigures are the key figures of a fitted tree.
func fitFigures(p *problem.Problem, fit problem.Fit) []report.Figure {
	taxa := report.Figure{Label: "Taxa", Value: comma(len(p.Data.Taxa))}
	if len(p.Identical()) > 0 {
		taxa.Note = comma(len(slices.DeleteFunc(slices.Clone(p.Names), func(names []string) bool { return names == nil }))) + " different"
	}
	return []report.Figure{
		{Label: "Log-likelihood", Value: string(report.Fixed(fit.LogLikelihood, 3))},
		{Label: "Model", Value: modelName(p), Note: comma(fit.Parameters) + " free parameters with the branches"},
		taxa,
		{Label: "Sites", Value: comma(p.Sites()), Note: comma(p.Data.Patterns()) + " patterns"},
	}
}

// modelSection shows the fitted values.
func modelSection(fit problem.Fit) report.Section {
	if len(fit.Partitions) > 1 {
		table := report.Table{Columns: []string{"Partition", "Type", "Sites", "Rate", "Model"}}
		for _, part := range fit.Partitions {
			table.Rows = append(table.Rows, []any{part.Name, part.Type, part.Sites, report.Fixed(part.Rate, 4), part.Model})
		}
		text := fmt.Sprintf("Branch lengths are %s among the partitions. To use this fit again, give the result's JSON file to -m.", fit.Linkage)
		return report.Section{Title: "Model", Text: text, Tables: []report.Table{table}}
	}
	s := fit.Partitions[0].Summary
	section := report.Section{Title: "Model", Text: s.Name + ". The string below gives -m this model with its fitted values.", Code: fit.Model}
	addValues := func(title string, values []models.Value) {
		if len(values) == 0 || len(values) > 32 {
			return
		}
		table := report.Table{Title: title, Rows: [][]any{nil}}
		for _, v := range values {
			table.Columns, table.Rows[0] = append(table.Columns, v.Name), append(table.Rows[0], report.Fixed(v.Value, 3))
		}
		section.Tables = append(section.Tables, table)
	}
	addValues("Exchange rates", s.Rates)
	addValues("Frequencies ("+s.FrequencySource+")", s.Frequencies)
	rates := report.Table{Title: "Rates among sites", Columns: []string{"Category", "Rate", "Share of sites"}}
	if s.Shape > 0 {
		rates.Title += fmt.Sprintf(" (gamma shape %.3f)", s.Shape)
	}
	if s.Invariant > 0 {
		rates.Rows = append(rates.Rows, []any{"invariant", report.Fixed(0, 3), report.Fixed(s.Invariant, 3)})
	}
	for i, c := range s.Categories {
		rates.Rows = append(rates.Rows, []any{fmt.Sprint(i + 1), report.Fixed(c.Rate, 3), report.Fixed(c.Weight, 3)})
	}
	if len(rates.Rows) > 0 {
		section.Tables = append(section.Tables, rates)
	}
	return section
}

// dataSection lists the identical sequences and the empty ones, if there are any.
func dataSection(p *problem.Problem) (section report.Section, shown bool) {
	section.Title = "Data"
	if len(p.Data.Empty) > 0 {
		section.Text = "Left out for having no data: " + strings.Join(p.Data.Empty, ", ") + "."
	}
	table := report.Table{Title: "Identical sequences, joined by branches of no length", Columns: []string{"Count", "Taxa"}}
	for _, names := range p.Identical() {
		table.Rows = append(table.Rows, []any{len(names), strings.Join(names, ", ")})
	}
	if len(table.Rows) > 0 {
		section.Tables = []report.Table{table}
	}
	return section, len(p.Data.Empty)+len(table.Rows) > 0
}
