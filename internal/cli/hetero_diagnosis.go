package cli

import (
	"context"
	"errors"
	"fmt"
	"image/color"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/chart"
	"phylo/internal/evaluate"
	"phylo/internal/hetero"
	"phylo/internal/mcmc"
	"phylo/internal/problem"
	"phylo/internal/report"
	"phylo/internal/run"
	"phylo/internal/stats"
)

// kindSuffix is a model's word in the names of its files.
func kindSuffix(kind hetero.Kind) string {
	return "." + strings.ToLower(strings.ReplaceAll(kind.ShrunkName(), "+", "-"))
}

func (a *app) diagnose(cmd *cobra.Command, args []string, f *samplerFlags) error {
	in, o, identity, err := a.prepareSampler(cmd, args, f, int(hetero.Both)+1)
	if err := errors.Join(err, in.requireHomogeneous(cmd)); err != nil {
		return err
	}
	suffixes := []string{ordinatesSuffix}
	for kind := range hetero.Both + 1 {
		for i := range o.Sampler.Runs {
			suffixes = append(suffixes, traceSuffix(kindSuffix(kind), i), samplesSuffix(kindSuffix(kind), i))
		}
	}
	return a.analyse(cmd, analysis{
		inputs: in.inputs, identity: identity, extraSuffixes: suffixes,
		compute: func(ctx context.Context, checkpoint *run.Checkpoint) (analysisResult, error) {
			o.Search.Checkpoint = checkpoint
			if err := a.chooseBaseModels(ctx, in.Problem, o.Setting); err != nil {
				return analysisResult{}, err
			}
			vary, err := f.settleVary(in.Problem, hetero.Both)
			if err != nil {
				return analysisResult{}, err
			}
			found, err := hetero.Diagnose(ctx, in.Problem, o, vary)
			if err != nil {
				return analysisResult{}, err
			}
			d := diagnosed{Diagnosis: found, in: &in}
			for _, kind := range d.Kinds {
				d.all = append(d.all, sampled{d.Posteriors[kind], kind.ShrunkName()})
				a.warnUnconverged(d.all[len(d.all)-1], o.Sampler)
			}
			a.console.Notef("%s", strings.Join(append(slices.Clip(d.Findings), d.advice()), "\n"))
			return d.present(o.Sampler), nil
		},
	})
}

// diagnosed is a diagnosis to present.
type diagnosed struct {
	*hetero.Diagnosis
	in  *heteroInput
	all []sampled // in the order of Kinds
}

func (d diagnosed) chosen() sampled { return d.all[slices.Index(d.Kinds, d.Present)] }

func (d diagnosed) advice() string {
	terms := d.Present.Heterogeneity().String()
	switch {
	case slices.ContainsFunc(d.all, func(s sampled) bool { return !s.Converged }):
		return "Not every model has converged, so treat all this as provisional, and run it for longer."
	case d.Present == hetero.Homogeneous:
		return "A homogeneous model will do: go on with phylo infer."
	case len(d.in.Partitions) == 1:
		terms = modelName(d.in.Problem) + terms
	}
	return fmt.Sprintf("Report the %s tree, which is the one saved here (phylo hetero mcmc -m %s samples that model alone). To see where the changes lie, give it to phylo hetero fit.", d.Present.ShrunkName(), terms)
}

type diagnosedModelJSON struct {
	Name string `json:"name"`
	// Gain is in LPML over the homogeneous model. SiteError is its standard error as the sites vary.
	Gain      float64     `json:"gain"`
	SiteError stats.Value `json:"gain_site_error"`
	posteriorJSON
}

func (d diagnosed) present(o mcmc.Options) analysisResult {
	chosen, base := d.chosen(), modelName(d.in.Problem)
	out := analysisResult{tree: chosen.Tree.Newick(), table: d.table(), extra: []extraFile{ordinatesFile(d.in, d.all)}}
	var rows []diagnosedModelJSON
	for k, s := range d.all {
		row := diagnosedModelJSON{s.name, s.LPML - d.all[0].LPML, stats.Value(hetero.SiteError(d.in.Problem, s.Posterior, d.all[0].Posterior)), s.json()}
		row.Model = base + d.Kinds[k].Heterogeneity().String()
		if rows = append(rows, row); d.Kinds[k] == d.Present || k == 0 {
			out.extra = append(out.extra, s.runFiles(kindSuffix(d.Kinds[k]), d.in.Data.Taxa)...)
		}
	}
	out.json = struct {
		Composition bool                 `json:"composition_changes"`
		Exchange    bool                 `json:"exchange_rates_change"`
		Findings    []string             `json:"findings"`
		Advice      string               `json:"advice"`
		Model       string               `json:"model"`
		Tree        string               `json:"tree"`
		Changes     []hetero.Change      `json:"changed_branches"`
		Models      []diagnosedModelJSON `json:"models"`
		Tests       *hetero.Tests        `json:"tests"`
	}{d.Present&hetero.Compositional != 0, d.Present&hetero.Exchanging != 0, d.Findings, d.advice(), base + d.Present.Heterogeneity().String(), out.tree, d.Changes, rows, d.Tests}

	verdict := report.Section{Title: "Diagnosis", Text: strings.Join(append(slices.Clip(d.Findings), d.advice()), "\n")}
	changes := report.Table{Title: "Branches that change", Columns: []string{"Taxa", "Homogeneous", chosen.name}}
	for _, c := range d.Changes {
		changes.Rows = append(changes.Rows, []any{problem.List(c.Taxa), report.Fixed(c.Homogeneous, 2), report.Fixed(c.Heterogeneous, 2)})
	}
	if len(changes.Rows) > 0 {
		verdict.Tables = []report.Table{changes}
	}
	var names []string
	for _, row := range rows {
		names = append(names, row.Model)
	}
	out.page = report.Page{
		Title: "Heterogeneity over the tree", Subject: filepath.Base(d.in.path),
		Figures: slices.Concat([]report.Figure{
			{Label: "Heterogeneity", Value: [...]string{"none found", "composition", "exchange rates", "composition and rates"}[d.Present]},
			{Label: "Model to use", Value: base + d.Present.Heterogeneity().String(), Note: fmt.Sprintf("LPML %+.1f", chosen.LPML-d.all[0].LPML)},
			{Label: "Branches that change", Value: comma(len(d.Changes))},
		}, chosen.checkFigures(), []report.Figure{convergenceFigure(d.all)}),
		Sections: slices.Concat(
			[]report.Section{verdict, chosen.treeSection(d.in), d.comparison(rows), predictiveSection(d.all)},
			testsSections(d.Tests), []report.Section{chosen.traceSection()}),
		Methods:    testsMethods(hetero.DefaultSimulations) + " " + samplerMethods(strings.Join(names, ", "), o, chosen),
		References: slices.Concat(testsReferences()[:1], samplerReferences(), testsReferences()[2:]),
	}
	return out
}

func (d diagnosed) table() *report.Table {
	table := &report.Table{Columns: []string{"kind", "subject", "value", "comment"}}
	add := func(row ...any) { table.Rows = append(table.Rows, row) }
	for _, row := range testsTable(d.Tests).Rows {
		if subject := fmt.Sprint(row[1]); subject != "taxon" {
			if len(d.Tests.Partitions) > 1 {
				subject += fmt.Sprint(" in ", row[0])
			}
			add("p_value", subject, row[5], fmt.Sprint(row[6], "; ", row[7]))
		}
	}
	for _, s := range d.all {
		add("lpml", s.name, report.Fixed(s.LPML, 1), fmt.Sprintf("gain %.1f, Monte Carlo error %.1f; predictive p %.3f for composition and %.3f for exchange rates",
			s.LPML-d.all[0].LPML, s.LPMLError, s.Composition.P(), s.Exchange.P()))
	}
	for _, c := range d.Changes {
		add("branch", strings.Join(c.Taxa, ", "), report.Fixed(c.Heterogeneous, 2), fmt.Sprintf("its probability is %.2f under the homogeneous model", c.Homogeneous))
	}
	for _, finding := range d.Findings {
		add("finding", nil, nil, finding)
	}
	add("next", nil, nil, d.advice())
	return table
}

func (d diagnosed) comparison(rows []diagnosedModelJSON) report.Section {
	const mostPoints = 1000
	table := report.Table{Columns: []string{"Model", "LPML", "Monte Carlo error", "Gain", "Error over sites", "Composition p", "Exchange rates p", "Generations"}}
	bars := chart.Panel{YLabel: "LPML above the lowest"}
	along := report.Plot{Title: "Where the gain comes from", XLabel: "Site", YLabel: "Gain over the homogeneous model, summed"}
	lowest, sites := rows[0].LPML, evaluate.Sites(d.in.Problem)
	for _, row := range rows {
		lowest = min(lowest, row.LPML)
	}
	for k, row := range rows {
		table.Rows = append(table.Rows, []any{
			row.Name, report.Fixed(row.LPML, 1), report.Fixed(float64(row.LPMLError), 1), report.Fixed(row.Gain, 1), report.Fixed(float64(row.SiteError), 1),
			report.Fixed(float64(row.CompositionP), 3), report.Fixed(float64(row.ExchangeP), 3), row.Generations,
		})
		bars.Bars = append(bars.Bars, chart.Bar{Name: row.Name, Values: []float64{row.LPML - lowest}})
		line, sum := report.Line{Name: row.Name, Bare: true}, 0.0
		for i, site := range sites {
			if sum += d.all[k].CPO[site.Offset+site.Pattern] - d.all[0].CPO[site.Offset+site.Pattern]; (len(sites)-1-i)%(1+len(sites)/mostPoints) == 0 {
				line.X, line.Y = append(line.X, float64(site.Column+1)), append(line.Y, sum)
			}
		}
		if k > 0 {
			along.Lines = append(along.Lines, line)
		}
	}
	picture := chart.Grid{Key: []chart.Series{{Name: "Higher is better", Colour: color.RGBA{0x0b, 0x72, 0x85, 0xff}}}, Rows: [][]chart.Panel{{bars}}}
	return report.Section{
		Title: "Models", Plots: []report.Plot{along}, Pictures: []report.Picture{{Title: "LPML", SVG: picture.SVG}}, Tables: []report.Table{table},
		Text: "LPML scores how well a model predicts each site from all the others. A gain of more than 10 is meaningful. " +
			"A steady rise along the alignment is heterogeneity; a jump suggests a stretch that is misaligned or from elsewhere.",
	}
}
