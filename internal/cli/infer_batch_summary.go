package cli

import (
	"cmp"
	"maps"
	"slices"

	"phylo/internal/infer"
	"phylo/internal/report"
	"phylo/internal/search"
	"phylo/internal/support"
	"phylo/internal/tree"
)

// summariseGeneTrees adds to a batch's report what helps to spot poor loci and poorly sampled taxa.
func (a *app) summariseGeneTrees(loci []locusResult, f *inferFlags, out *analysisResult) error {
	supports := supportsShown(f.options.Supports)
	occupancy := map[string]int{}
	var lengths, strong []float64
	for _, l := range loci {
		if l.Tree == "" {
			continue
		}
		parsed, err := tree.Parse(l.name, []byte(l.Tree))
		if err != nil {
			return err
		}
		t := parsed[0].Unrooted()
		length, labelled, supported := 0.0, 0.0, 0.0
		for _, node := range t.PreOrder()[1:] {
			if length += t.Length(node); t.IsTip(node) {
				occupancy[t.Name(node)]++
			} else if values, _ := tree.Supports(t.Name(node)); len(supports) > 0 && len(values) == len(supports) {
				if labelled++; values[len(values)-1] >= supports[len(values)-1].Strong {
					supported++
				}
			}
		}
		if lengths = append(lengths, length); labelled > 0 {
			strong = append(strong, 100*supported/labelled)
		}
	}
	if len(lengths) == 0 {
		return nil
	}
	ranked := func(title, unit string, values []float64) report.Plot {
		line := report.Line{Name: title, Y: slices.Sorted(slices.Values(values))}
		for i := range values {
			line.X = append(line.X, float64(i+1))
		}
		return report.Plot{Title: title, XLabel: "Loci, in ascending order", YLabel: unit, Lines: []report.Line{line}}
	}
	spread := report.Section{
		Title: "Gene trees", Text: "A tree far longer than the others suggests a misalignment or a paralogue.",
		Plots: []report.Plot{ranked("Tree length", "Substitutions per site", lengths)},
	}
	if len(strong) > 0 {
		spread.Plots = append(spread.Plots, ranked("Strong branches ("+supports[len(supports)-1].Name+")", "Percent of inner branches", strong))
	}
	taxa := report.Table{Title: "The taxa in the fewest trees", Columns: []string{"Taxon", "Trees"}}
	for _, name := range slices.SortedFunc(maps.Keys(occupancy), func(x, y string) int { return cmp.Or(occupancy[x]-occupancy[y], cmp.Compare(x, y)) }) {
		if occupancy[name] < len(lengths) && len(taxa.Rows) < 20 {
			taxa.Rows = append(taxa.Rows, []any{name, occupancy[name]})
		}
	}
	if len(taxa.Rows) > 0 {
		spread.Tables = []report.Table{taxa}
	}
	out.page.Title, out.page.Sections = "Gene trees", append([]report.Section{spread}, out.page.Sections...)
	out.page.Figures = append(out.page.Figures, report.Figure{Label: "Taxa", Value: comma(len(occupancy))})

	var m methods
	m.sayf("A maximum-likelihood tree was inferred for each of %s loci with phylo %s, by its %s search (seed %d), with the parameters of the model fitted to each locus.",
		comma(len(lengths)), version, search.StrategyNames()[f.options.Search.Strategy], a.seed)
	each := f.options.Supports
	each.UntilConverged, each.Collapse = false, 0 // what they came to differs by locus
	m.supports(each, infer.Result{Bootstrap: &support.Bootstrap{Replicates: each.StandardBootstrap}})
	out.page.Methods, out.page.References = m.finish()
	return nil
}
