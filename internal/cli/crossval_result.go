package cli

import (
	"fmt"
	"slices"

	"phylo/internal/crossval"
	"phylo/internal/report"
)

// crossvalSuffixes are those of the extra files of a study or of a comparison.
func crossvalSuffixes() []string { return []string{svgSuffix, pdfSuffix, timesSuffix} }

type studiesJSON struct {
	Studies []crossval.Study `json:"studies"`
}

// trendTable has a row for each study and window.
func trendTable(studies []crossval.Study) *report.Table {
	table := &report.Table{Columns: []string{"alignment", "search", "window", "positive", "negative", "zero", "p_value", "trend", "t_test_p_value", "t_test_trend"}}
	accuracy := slices.ContainsFunc(studies, func(s crossval.Study) bool { return s.AccuracyTrends != nil })
	if accuracy {
		table.Columns = append(table.Columns, "accuracy_p_value", "accuracy_trend")
	}
	for _, s := range studies {
		for i, t := range s.Trends {
			row := []any{s.Alignment, s.Search, t.Window, t.Positive, t.Negative, t.Zero, pValue(t.P), t.Direction, pValue(t.TTestP), t.TDirection}
			if s.AccuracyTrends != nil {
				row = append(row, pValue(s.AccuracyTrends[i].P), s.AccuracyTrends[i].Direction)
			} else if accuracy {
				row = append(row, nil, nil)
			}
			table.Rows = append(table.Rows, row)
		}
	}
	return table
}

func pValue(p float64) report.Number { return report.Number(fmt.Sprintf("%.4g", p)) }

func subjectFigures(s crossval.Subject, splits int) []report.Figure {
	return []report.Figure{
		{Label: "Splits", Value: comma(splits), Note: fmt.Sprintf("each tests on %.4g%% of the sites", 100*s.TestFraction)},
		{Label: "Taxa", Value: comma(s.Taxa)},
		{Label: "Sites", Value: comma(s.Sites), Note: s.Type + " data"},
	}
}

func (a *app) presentStudies(studies []crossval.Study) analysisResult {
	first := studies[0]
	page := report.Page{Title: "Cross-validation of the search", Subject: first.Alignment}
	for _, s := range studies {
		a.console.Notef("%s: %s", s.Search, s.Verdict)
		t := s.Trends[crossval.HeadlineWindow]
		page.Figures = append(page.Figures, report.Figure{
			Label: "Search " + s.Search, Value: s.Headline(),
			Note: fmt.Sprintf("test scores rose in %d splits and fell in %d; p = %.2g", t.Positive, t.Negative, t.P),
		})
		page.Sections = append(page.Sections, studySection(s))
	}
	if d := first.Difficulty; d != nil {
		page.Figures = append(page.Figures, report.Figure{Label: "Difficulty", Value: string(report.Fixed(d.Value, 2)), Note: d.Class() + ", " + d.Source})
	}
	page.Figures = append(page.Figures, subjectFigures(first.Subject, len(first.Splits))...)
	m := splitMethods(first.Subject, len(first.Splits))
	m.sayf("Every tree accepted by a search of the training sites was scored on the test sites, with branch lengths and model refitted. " +
		"Lines were fitted to the last 2 scores and to the last 10%%, 20%% and 30%%, and their slopes were assessed by a one-sided sign test at the 5%% level.")
	if d := first.Difficulty; d != nil && d.Source == crossval.Estimated {
		m.sayf("Difficulty was estimated from the disagreement of quick independent searches (%s).",
			m.cite("Haag et al. 2022", "Haag J, Höhler D, Bettisworth B, Stamatakis A (2022). From easy to hopeless: predicting the difficulty of phylogenetic analyses. Mol Biol Evol 39:msac254.", "10.1093/molbev/msac254"))
	}
	page.Methods, page.References = m.finish()
	return analysisResult{table: trendTable(studies), json: studiesJSON{studies}, page: page, extra: pictureFiles(curvesGrid(studies...), "the curves")}
}

func splitMethods(s crossval.Subject, splits int) *methods {
	m := &methods{}
	m.sayf("With phylo %s (seed %d), the %s sites were split at random %d times, holding out %.4g%% for testing, following %s. The model was %s.",
		version, s.Seed, comma(s.Sites), splits, 100*s.TestFraction, citeOverfitting(m), s.Model)
	return m
}

func citeOverfitting(m *methods) string {
	return m.cite("Togkousidis et al. 2025", "Togkousidis A, Gascuel O, Stamatakis A (2025). A systematic investigation of overfitting in maximum likelihood phylogenetic inference. bioRxiv.", "10.1101/2025.10.07.680876")
}

func studySection(s crossval.Study) report.Section {
	section := report.Section{
		Title: "Search " + s.Search, Text: s.Verdict,
		Pictures: []report.Picture{{Title: "Change since the starting tree, at each accepted tree", SVG: curvesGrid(s).SVG}},
	}
	addTrends := func(title string, trends []crossval.Trend) {
		table := report.Table{Title: title, Columns: []string{"Window", "Rose", "Fell", "Level", "Sign test", "Trend", "t-test", "Trend by t-test"}}
		for _, t := range trends {
			table.Rows = append(table.Rows, []any{"last " + t.Window, t.Positive, t.Negative, t.Zero, pValue(t.P), t.Direction, pValue(t.TTestP), t.TDirection})
		}
		if trends != nil {
			section.Tables = append(section.Tables, table)
		}
	}
	addTrends("Likelihood of the test sites", s.Trends)
	addTrends("Quartet accuracy", s.AccuracyTrends)
	splits := report.Table{Title: "The final tree against the best-testing one", Columns: []string{"Split", "Trees", "Best-testing tree", "Its lead", "AU test of the final tree"}}
	for _, c := range s.Splits {
		splits.Rows = append(splits.Rows, []any{c.Number, len(c.Test), c.BestPoint, report.Fixed(c.Test[c.BestPoint-1]-c.Test[len(c.Test)-1], 2), report.Fixed(c.AU, 3)})
	}
	section.Tables = append(section.Tables, splits)
	return section
}
