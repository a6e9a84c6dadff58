package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"phylo/internal/problem"
	"phylo/internal/report"
	"phylo/internal/selection"
)

const schemeSuffix = ".scheme.nex"

// selectionJSON says how models were chosen.
type selectionJSON struct {
	Criteria []selection.Criterion `json:"criteria"`
	*selection.Ranking
	Scheme *selection.Scheme `json:"scheme,omitempty"`
}

func newSelectionJSON(r selection.Result) selectionJSON {
	return selectionJSON{r.Criteria, r.Ranking, r.Scheme}
}

type selectJSON struct {
	selectionJSON
	Tree string `json:"tree"`
	problem.Fit
	Taxa   int               `json:"taxa"`
	Sites  int               `json:"sites"`
	Impact *selection.Impact `json:"impact,omitempty"`
}

func presentSelection(path string, p *problem.Problem, o selection.Options, r selection.Result) analysisResult {
	out := analysisResult{tree: r.Tree.Newick()}
	out.json = selectJSON{newSelectionJSON(r), out.tree, r.Fit, len(p.Data.Taxa), p.Sites(), r.Impact}
	out.page = report.Page{Title: "Model selection", Subject: filepath.Base(path), Sections: selectionSections(r)}
	if r.Scheme != nil {
		out.table, out.extra = schemeTable(r), []extraFile{schemeFile(p)}
		out.page.Figures = append(fitFigures(p, r.Fit), report.Figure{Label: "BIC", Value: string(report.Fixed(r.Scheme.BIC, 2))})
	} else {
		out.table = rankingTable(r, r.Ranking.Models)
		out.page.Figures = append(choiceFigures(r), slices.Delete(fitFigures(p, r.Fit), 1, 2)...)
	}
	if r.Impact != nil {
		answer, _, _ := strings.Cut(r.Impact.Verdict, ":")
		out.page.Figures = append(out.page.Figures, report.Figure{Label: "Impact", Value: strings.TrimPrefix(answer, "The choice of model ")})
		out.page.Sections = slices.Insert(out.page.Sections, 0, impactSection(r.Impact))
		out.extra = append(out.extra, extraFile{impactSuffix, "how the trees and ancestors differ between models", contrastTable(r.Impact).WriteTSV})
	}
	out.page.Sections = append(out.page.Sections, modelSection(r.Fit), report.Section{
		Title: "Tree", Text: "The tree on which that model was fitted. Run infer with the model for a full search.", Tree: &report.Tree{Newick: out.tree},
	})
	var m methods
	m.sayf("An alignment of %s taxa and %s sites was analysed with phylo %s (seed %d).", comma(len(p.Data.Taxa)), comma(p.Sites()), version, o.Search.Seed)
	m.selection(o, r)
	m.model(p, r.Fit)
	if r.Impact != nil {
		m.sayf("Trees and ancestral states were compared between models after %s.",
			m.cite("Abadi et al. (2019)", "Abadi S, Azouri D, Pupko T, Mayrose I (2019). Model selection may not be a mandatory step for phylogeny reconstruction. Nat Commun 10:934.", "10.1038/s41467-019-08822-w"))
	}
	out.page.Methods, out.page.References = m.finish()
	return out
}

func schemeFile(p *problem.Problem) extraFile {
	return extraFile{schemeSuffix, "the partitions and their models, for -p", p.Data.Scheme().Write}
}

// choosers returns the criteria that chose a model.
func choosers(r selection.Result, model string, name func(selection.Criterion) string) (names []string) {
	for _, c := range r.Criteria {
		if r.Ranking.Choices[c] == model {
			names = append(names, name(c))
		}
	}
	return names
}

// choiceFigures has one for each model that was chosen.
func choiceFigures(r selection.Result) (figures []report.Figure) {
	for _, c := range r.Criteria {
		model := r.Ranking.Choices[c]
		if titles := choosers(r, model, selection.Criterion.Title); titles[0] == c.Title() {
			figures = append(figures, report.Figure{Label: "Best by " + strings.Join(titles, ", "), Value: model})
		}
	}
	return figures
}

func fixedOrMissing(value *float64, decimals int) any {
	if value == nil {
		return nil
	}
	return report.Fixed(*value, decimals)
}

func rankingTable(r selection.Result, rows []selection.Row) *report.Table {
	table := &report.Table{Columns: []string{"model", "log_likelihood", "parameters", "aic", "aicc", "bic", "dt", "weight", "chosen_by", "status"}}
	withMarginals := slices.Contains(r.Criteria, selection.BF)
	if withMarginals {
		table.Columns = append(table.Columns, "log_marginal", "log_marginal_error")
	}
	weighted := slices.IndexFunc(r.Criteria, func(c selection.Criterion) bool { return !c.IsTest() })
	for _, row := range rows {
		var weight any
		status := "fitted"
		if row.Skipped {
			status = "skipped"
		} else if weighted >= 0 {
			weight = report.Fixed(row.Weights[r.Criteria[weighted]], 4)
		}
		table.Rows = append(table.Rows, []any{
			row.Name, fixedOrMissing(row.LogLikelihood, 4), row.Parameters,
			fixedOrMissing(row.AIC, 4), fixedOrMissing(row.AICc, 4), fixedOrMissing(row.BIC, 4), fixedOrMissing(row.DT, 6),
			weight, strings.Join(choosers(r, row.Name, func(c selection.Criterion) string { return string(c) }), ","), status,
		})
		if last := &table.Rows[len(table.Rows)-1]; withMarginals {
			*last = append(*last, fixedOrMissing(row.LogMarginal, 2), fixedOrMissing(row.MarginalError, 2))
		}
	}
	return table
}

func schemeTable(r selection.Result) *report.Table {
	table := &report.Table{Columns: []string{"subset", "model", "sites", "rate", "partitions"}}
	for i, s := range r.Scheme.Subsets {
		table.Rows = append(table.Rows, []any{s.Name, s.Model, s.Sites, report.Fixed(r.Fit.Partitions[i].Rate, 4), strings.Join(s.Partitions, ",")})
	}
	return table
}

func (m *methods) selection(o selection.Options, r selection.Result) {
	on := "a tree from a quick search"
	switch {
	case o.SearchEach:
		on = "a tree found under each"
	case o.BIONJ:
		on = "a BIONJ tree (" + m.cite("Gascuel 1997", "Gascuel O (1997). BIONJ: an improved version of the NJ algorithm based on a simple model of sequence data. Mol Biol Evol 14:685–695.", "10.1093/oxfordjournals.molbev.a025808") + ")"
	case o.Search.Start != nil:
		on = "a given tree"
	}
	if r.Ranking != nil {
		m.sayf("The model was chosen by %s among %s candidates, on %s.", r.Criteria[0].Title(), comma(len(r.Ranking.Models)), on)
		if slices.Contains(r.Criteria, selection.BF) {
			m.sayf("Marginal likelihoods were integrated over trees and parameters by stepping-stone sampling (%s).",
				m.cite("Xie et al. 2011", "Xie W, Lewis PO, Fan Y, Kuo L, Chen M-H (2011). Improving marginal likelihood estimation for Bayesian phylogenetic model selection. Syst Biol 60:150–160.", "10.1093/sysbio/syq085"))
		}
		return
	}
	m.sayf("Each partition's model was chosen by %s, on %s.", r.Criteria[0].Title(), on)
	if o.Merge {
		m.sayf("Partitions were merged greedily (%s), which left %d of %d.",
			m.cite("Lanfear et al. 2012", "Lanfear R, Calcott B, Ho SYW, Guindon S (2012). PartitionFinder: combined selection of partitioning schemes and substitution models for phylogenetic analyses. Mol Biol Evol 29:1695–1701.", "10.1093/molbev/mss020"),
			len(r.Scheme.Subsets), len(r.Scheme.Subsets)+len(r.Scheme.Merges))
	}
}

func selectionSections(r selection.Result) []report.Section {
	if r.Scheme != nil {
		return []report.Section{schemeSection(r)}
	}
	sections := []report.Section{rankingSection(r)}
	if len(r.Criteria) > 1 || r.Criteria[0].IsTest() {
		sections = append(sections, agreementSection(r))
	}
	return append(sections, averagesSections(r)...)
}

func rankingSection(r selection.Result) report.Section {
	const shown = 20
	table := report.Table{Columns: []string{"Rank", "Model", "Log-likelihood", "Parameters", "BIC"}}
	weighted := slices.DeleteFunc(slices.Clone(r.Criteria), selection.Criterion.IsTest)
	for _, c := range weighted {
		table.Columns = append(table.Columns, c.Title()+" weight")
	}
	table.Columns = append(table.Columns, "Chosen by")
	fitted := 0
	for i, row := range r.Ranking.Models {
		if !row.Skipped {
			fitted++
		}
		titles := choosers(r, row.Name, selection.Criterion.Title)
		if row.Skipped || i >= shown && titles == nil {
			continue
		}
		cells := []any{i + 1, row.Name, fixedOrMissing(row.LogLikelihood, 2), row.Parameters, fixedOrMissing(row.BIC, 2)}
		for _, c := range weighted {
			cells = append(cells, report.Fixed(row.Weights[c], 3))
		}
		table.Rows = append(table.Rows, append(cells, strings.Join(titles, ", ")))
	}
	text := fmt.Sprintf("A weight is a model's share of the evidence. The sample size counts every site, even those with only gaps. Models fitted: %d.", fitted)
	if skipped := len(r.Ranking.Models) - fitted; skipped > 0 {
		text += fmt.Sprintf(" Skipped as having no chance: %d.", skipped)
	}
	if len(table.Rows) < len(r.Ranking.Models) {
		text += " The JSON file lists them all."
	}
	return report.Section{Title: "Models ranked by " + r.Criteria[0].Title(), Text: text, Tables: []report.Table{table}}
}

func agreementSection(r selection.Result) report.Section {
	choices := report.Table{Columns: []string{"Criterion", "Choice", "Agrees with", "Confidence set"}}
	tests := report.Table{Title: "Likelihood-ratio tests", Columns: []string{"Criterion", "Null", "Alternative", "Statistic", "df", "p"}}
	for _, c := range r.Criteria {
		model := r.Ranking.Choices[c]
		others := slices.DeleteFunc(choosers(r, model, selection.Criterion.Title), func(title string) bool { return title == c.Title() })
		choices.Rows = append(choices.Rows, []any{c.Title(), model, strings.Join(others, ", "), memberList(r.Ranking.Confidence[c])})
		for _, t := range r.Ranking.Tests[c] {
			tests.Rows = append(tests.Rows, []any{c.Title(), t.Null, t.Alternative, report.Fixed(t.Statistic, 2), t.DF, twoDigits(&t.P)})
		}
	}
	section := report.Section{Title: "Agreement between criteria", Text: "Every criterion chooses the same model.", Tables: []report.Table{choices}}
	if different := len(choiceFigures(r)); different > 1 {
		section.Text = fmt.Sprintf("The criteria choose %d different models. That is common, and seldom changes the tree.", different)
		if r.Impact == nil {
			section.Text += " To see whether it does here, run select-model with --impact."
		}
	}
	if len(tests.Rows) > 0 {
		section.Tables = append(section.Tables, tests)
	}
	return section
}

func memberList(members []selection.Member) string {
	var names []string
	for _, member := range members {
		names = append(names, member.Name)
	}
	return problem.List(names)
}

// averagesSections has one section, for the first criterion with weights, or none.
func averagesSections(r selection.Result) []report.Section {
	for _, c := range r.Criteria {
		table := report.Table{Columns: []string{"Parameter", "Importance", "Estimate"}}
		for _, a := range r.Ranking.Averages[c] {
			if a.Importance >= 0.0005 {
				table.Rows = append(table.Rows, []any{a.Parameter, report.Fixed(a.Importance, 3), report.Fixed(a.Estimate, 4)})
			}
		}
		if len(table.Rows) > 0 {
			text := "A parameter's importance is the " + c.Title() + " weight of the models that have it, and its estimate is their weighted mean."
			return []report.Section{{Title: "Averages over the models", Text: text, Tables: []report.Table{table}}}
		}
	}
	return nil
}

func schemeSection(r selection.Result) report.Section {
	s := r.Scheme
	subsets := report.Table{Columns: []string{"Partitions", "Sites", "Model", "Confidence set"}}
	for _, subset := range s.Subsets {
		subsets.Rows = append(subsets.Rows, []any{strings.Join(subset.Partitions, ", "), subset.Sites, subset.Model, memberList(subset.Confidence)})
	}
	section := report.Section{
		Title: "Scheme", Tables: []report.Table{subsets},
		Text: fmt.Sprintf("Chosen by %s. With %s parameters, AIC is %.2f, AICc %.2f and BIC %.2f.", r.Criteria[0].Title(), comma(s.Parameters), s.AIC, s.AICc, s.BIC),
	}
	merges := report.Table{Title: "Mergers, in order", Columns: []string{"Subset", "Joined with", r.Criteria[0].Title() + " gained"}}
	for _, m := range s.Merges {
		merges.Rows = append(merges.Rows, []any{m.First, m.Second, report.Fixed(m.Gain, 2)})
	}
	if len(merges.Rows) > 0 {
		section.Tables = append(section.Tables, merges)
	}
	return section
}
