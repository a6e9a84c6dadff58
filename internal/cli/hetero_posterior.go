package cli

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"phylo/internal/evaluate"
	"phylo/internal/hetero"
	"phylo/internal/mcmc"
	"phylo/internal/report"
	"phylo/internal/stats"
)

type posteriorJSON struct {
	Model        string      `json:"model"`
	Tree         string      `json:"tree"`
	Rooted       bool        `json:"rooted"`
	LPML         float64     `json:"lpml"`
	LPMLError    stats.Value `json:"lpml_error"`
	Composition  float64     `json:"composition_x2"`
	CompositionP stats.Value `json:"composition_p"`
	Exchange     float64     `json:"exchange_spread"`
	ExchangeP    stats.Value `json:"exchange_p"`
	mcmc.Convergence
	Generations int                `json:"generations"`
	BurnIn      int                `json:"burn_in"`
	SampleEvery int                `json:"sample_every"`
	Samples     int                `json:"samples"`
	Splits      []hetero.Split     `json:"splits"`
	Roots       []hetero.RootPlace `json:"roots"`
	Parameters  []parameterJSON    `json:"parameters"`
}

type parameterJSON struct {
	Name  string      `json:"name"`
	Mean  float64     `json:"mean"`
	Lower float64     `json:"lower"` // of the central 95%
	Upper float64     `json:"upper"`
	Size  stats.Value `json:"ess"`
}

func (s sampled) json() posteriorJSON {
	return posteriorJSON{
		s.name, s.Tree.Newick(), s.Rooted, s.LPML, stats.Value(s.LPMLError), s.Composition.Observed, s.Composition.P(), s.Exchange.Observed, s.Exchange.P(),
		s.Convergence, s.Generations, s.BurnIn, s.SampleEvery, len(s.Runs) * len(s.Runs[0]), s.Splits, append([]hetero.RootPlace{}, s.Roots...), s.parameters(),
	}
}

func (s sampled) parameters() (all []parameterJSON) {
	for column, name := range s.Columns {
		values := slices.Concat(s.Column(column)...)
		slices.Sort(values)
		all = append(all, parameterJSON{
			name, stat.Mean(values, nil), stat.Quantile(0.025, stat.Empirical, values, nil), stat.Quantile(0.975, stat.Empirical, values, nil), stats.Value(s.Sizes[column]),
		})
	}
	return all
}

func (s sampled) checkFigures() []report.Figure {
	figure := func(label string, check hetero.Predictive) report.Figure {
		return report.Figure{Label: label, Value: verdictOf(float64(check.P())), Note: "predictive p = " + string(report.Fixed(float64(check.P()), 3))}
	}
	return []report.Figure{figure("Fit of composition", s.Composition), figure("Fit of exchange rates", s.Exchange)}
}

func convergenceFigure(all []sampled) report.Figure {
	figure := report.Figure{Label: "Converged", Value: "yes", Note: fmt.Sprintf("%d × %s generations", len(all[0].Runs), comma(all[0].Generations))}
	if slices.ContainsFunc(all, func(s sampled) bool { return !s.Converged }) {
		figure.Value = "no"
	}
	if len(all) > 1 {
		figure.Note = ""
	}
	return figure
}

func (s sampled) treeSection(in *heteroInput) report.Section {
	shown := &report.Tree{Newick: s.Tree.Newick(), Rooted: s.Rooted}
	section := report.Section{Title: "Tree", Tree: shown, Text: "Under " + s.name + ", with mean branch lengths."}
	if slices.ContainsFunc(s.Tree.PreOrder(), func(node int32) bool { return !s.Tree.IsTip(node) && s.Tree.Name(node) != "" }) {
		shown.Supports = []report.Support{{Name: "Probability", Meaning: "The percentage of sampled trees that have the branch. 95 or more is strong.", Strong: 95}}
	}
	if s.Indices != nil {
		shown.Colouring = &report.Colouring{Name: hetero.NewIndex(in.Data.Parts[0].Alphabet).Name, Values: s.Indices}
		section.Text += " The colours show the composition that each branch evolves towards."
	}
	if roots := s.Roots; len(roots) > 0 {
		section.Text += fmt.Sprintf(" The root is %s", roots[0].Place)
		if roots[0].Support < 1 {
			section.Text += fmt.Sprintf(" in %.0f%% of the samples, which is the most for any place", 100*roots[0].Support)
		}
		section.Text += "."
	}
	return section
}

func (s sampled) traceSection() report.Section {
	const mostPoints = 400
	section := report.Section{Title: "Sampling", Text: fmt.Sprintf("%s after burn-in. The runs should look like one band of noise. %v.", s.name, s.Convergence)}
	for _, name := range slices.Compact([]string{s.Columns[0], s.Worst}) {
		plot := report.Plot{Title: "Trace of " + name, XLabel: "Generation", YLabel: name}
		for i, values := range s.Column(slices.Index(s.Columns, name)) {
			line := report.Line{Name: fmt.Sprint("Run ", i+1)}
			for k := 0; k < len(values); k += 1 + len(values)/mostPoints {
				line.X, line.Y = append(line.X, float64(s.Runs[i][k].Generation)), append(line.Y, values[k])
			}
			plot.Lines = append(plot.Lines, line)
		}
		section.Plots = append(section.Plots, plot)
	}
	table := report.Table{Columns: []string{"Parameter", "Mean", "2.5%", "97.5%", "Effective samples"}}
	for _, p := range s.parameters() {
		table.Rows = append(table.Rows, []any{p.Name, p.Mean, p.Lower, p.Upper, report.Fixed(float64(p.Size), 0)})
	}
	section.Tables = []report.Table{table}
	return section
}

// histogram shows named sets of values as outlines, and marks the value of the data.
func histogram(title, label string, observed float64, sets map[string][]float64) report.Plot {
	const bins = 24
	plot, tallest := report.Plot{Title: title, XLabel: label, YLabel: "Share of replicates"}, 0.0
	for _, name := range slices.Sorted(maps.Keys(sets)) {
		values := sets[name]
		if len(values) == 0 {
			continue
		}
		least, shares := slices.Min(values), make([]float64, bins+1)
		width := math.Max(slices.Max(values)-least, 1e-6) / bins
		for _, value := range values {
			shares[min(int((value-least)/width), bins-1)] += 1 / float64(len(values))
		}
		line := report.Line{Name: name, Steps: true, Bare: true, X: []float64{least}, Y: []float64{0}}
		for bin, share := range shares {
			line.X, line.Y, tallest = append(line.X, least+float64(bin)*width), append(line.Y, share), max(tallest, share)
		}
		plot.Lines = append(plot.Lines, line)
	}
	plot.Lines = append(plot.Lines, report.Line{Name: "The data", X: []float64{observed, observed}, Y: []float64{0, tallest}})
	return plot
}

func predictiveSection(all []sampled) report.Section {
	compositions, exchanges := map[string][]float64{}, map[string][]float64{}
	for _, s := range all {
		compositions[s.name], exchanges[s.name] = s.Composition.Replicates, s.Exchange.Replicates
	}
	return report.Section{
		Title: "Predictive checks",
		Text:  "Each sample simulates an alignment with the observed gaps. A model fits if the data's value could be one of these, and fails if it lies beyond 95% of them.",
		Plots: []report.Plot{
			histogram("Composition", "X² of the taxa's compositions", all[0].Composition.Observed, compositions),
			histogram("Exchange rates", "Spread of exchange rates among pairs of taxa", all[0].Exchange.Observed, exchanges),
		},
	}
}

// ordinatesFile lists each site's CPO under each model, and how the later models differ from the first.
func ordinatesFile(in *heteroInput, all []sampled) extraFile {
	return extraFile{ordinatesSuffix, "how well each site is predicted", func(w io.Writer) error {
		columns := []string{"site", "partition"}
		for k, s := range all {
			suffix := "_" + s.name
			if len(all) == 1 {
				suffix = ""
			}
			if columns = append(columns, "log_cpo"+suffix, "error"+suffix); k > 0 {
				columns = append(columns, "gain"+suffix)
			}
		}
		table := report.NewTSV(w, columns...)
		for _, site := range evaluate.Sites(in.Problem) {
			row := []any{site.Column + 1, partitionName(in.Data.Parts[site.Partition].Name)}
			for k, s := range all {
				if row = append(row, report.Fixed(s.CPO[site.Offset+site.Pattern], 4), report.Fixed(s.Errors[site.Offset+site.Pattern], 4)); k > 0 {
					row = append(row, report.Fixed(s.CPO[site.Offset+site.Pattern]-all[0].CPO[site.Offset+site.Pattern], 4))
				}
			}
			table.Row(row...)
		}
		return table.Flush()
	}}
}

func samplerMethods(models string, o mcmc.Options, s sampled) string {
	topology := "The topology was fixed."
	if o.FreeTopology {
		topology = fmt.Sprintf("The mean standard deviation of split frequencies was %.3f.", s.SplitDeviation)
	}
	return fmt.Sprintf("The posterior distribution under %s (Foster 2025) was sampled with phylo %s by Hamiltonian and Metropolis–Hastings moves, with exponential branch lengths of mean %v. "+
		"Under %s, %d runs of %d generations were made and the first %d discarded; the least effective sample size was %.0f. %s "+
		"Fit was measured by the log pseudomarginal likelihood (Lewis et al. 2014) and by posterior predictive simulation (Foster 2004).",
		models, version, o.MeanLength, s.name, len(s.Runs), s.Generations, s.BurnIn, s.LeastSize, topology)
}

func samplerReferences() []report.Reference {
	return []report.Reference{foster2004(), foster2025(), {
		Text: "Lewis PO, Xie W, Chen M-H, Fan Y, Kuo L (2014). Posterior predictive Bayesian phylogenetic model selection. Systematic Biology 63:309–321.", DOI: "10.1093/sysbio/syt068",
	}}
}
