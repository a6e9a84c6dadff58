package cli

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"strconv"

	"phylo/internal/branchwise"
	"phylo/internal/evaluate"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/report"
	"phylo/internal/stats"
)

// plausibleLevel is the AU p-value from which a tree is in the plausible set.
const plausibleLevel = 0.05

type evaluateJSON struct {
	Taxa      int             `json:"taxa"`
	Sites     int             `json:"sites"`
	Best      int             `json:"best"`
	Trees     []evaluatedTree `json:"trees"`
	Ancestral *ancestralJSON  `json:"ancestral,omitempty"`
	// Heterogeneous is the best tree's model, if that changes over the tree.
	Heterogeneous *branchwise.Saved `json:"heterogeneous,omitempty"`
}

type evaluatedTree struct {
	Index int    `json:"index"`
	Tree  string `json:"tree"`
	problem.Fit
	Delta float64 `json:"delta"`
	*treeTestJSON
}

type treeTestJSON struct {
	BP        float64 `json:"bp"`
	KH        float64 `json:"p_kh"`
	SH        float64 `json:"p_sh"`
	AU        float64 `json:"p_au"`
	Plausible bool    `json:"plausible"`
}

// evaluation is scored trees, and what was asked about them.
type evaluation struct {
	*evaluateFlags
	path    string
	seed    uint64
	machine likelihood.Options
	scored  []evaluate.Scored
}

func (e evaluation) present(ctx context.Context) (out analysisResult, err error) {
	at := 0
	for i, s := range e.scored {
		if s.Fit.LogLikelihood > e.scored[at].Fit.LogLikelihood+1e-6 { // copies differ by rounding
			at = i
		}
	}
	best := e.scored[at]
	p, shown := best.Problem, best.Named()
	body := evaluateJSON{Taxa: len(p.Data.Taxa), Sites: p.Sites(), Best: at + 1}
	var values [][]float64
	for i, s := range e.scored {
		delta := math.Round(1e6*max(best.Fit.LogLikelihood-s.Fit.LogLikelihood, 0)) / 1e6
		body.Trees = append(body.Trees, evaluatedTree{Index: i + 1, Tree: s.Named().Newick(), Fit: s.Fit, Delta: delta})
		if e.test || e.siteValues {
			values = append(values, s.PatternValues(e.machine))
		}
	}
	figures := fitFigures(p, best.Fit)
	var model report.Section
	if best.Varying == nil {
		model = modelSection(best.Fit)
	} else {
		figures[1].Value = "heterogeneous"
		body.Heterogeneous, model = saveModel(p, best.Varying), classesSection(p, best.Varying)
	}
	if len(e.scored) > 1 {
		figures = append(figures, report.Figure{Label: "Best tree", Value: strconv.Itoa(at + 1), Note: "of " + comma(len(e.scored))})
	}
	if e.test {
		tests, err := evaluate.Test(ctx, p, values, e.replicates, e.seed)
		if err != nil {
			return out, err
		}
		figures = append(figures, addTests(body.Trees, tests))
	}
	if values != nil {
		out.extra = append(out.extra, siteValuesFile(p, values))
	}
	if e.siteRates {
		out.extra = append(out.extra, siteRatesFile(p, best.Rates(e.machine)))
	}
	if e.ancestral {
		shown = evaluate.NameNodes(shown)
		r := reconstruct(ctx, best, shown, e.machine)
		body.Ancestral, out.extra = &r.ancestralJSON, append(out.extra, r.files(context.WithoutCancel(ctx))...)
	}
	out.tree, out.table, out.json = shown.Newick(), treeTable(body.Trees, true), body
	out.page = report.Page{
		Title: "Likelihood of given trees", Subject: filepath.Base(e.path), Figures: figures,
		Sections: []report.Section{
			{Title: "Trees", Tables: []report.Table{*treeTable(body.Trees, false)}},
			{Title: "Best tree", Tree: &report.Tree{Newick: out.tree, Rooted: shown.IsRooted()}},
			model,
		},
	}
	out.page.Methods, out.page.References = e.methods(best)
	return out, ctx.Err()
}

// addTests gives the trees their p-values, and returns the figure that lists the plausible set.
func addTests(trees []evaluatedTree, tests []stats.TreeTest) report.Figure {
	var plausible []string
	for i, test := range tests {
		trees[i].treeTestJSON = &treeTestJSON{test.BP, test.KH, test.SH, test.AU, test.AU >= plausibleLevel}
		if trees[i].Plausible {
			plausible = append(plausible, strconv.Itoa(i+1))
		}
	}
	return report.Figure{Label: "Plausible trees", Value: problem.List(plausible), Note: fmt.Sprint("AU test, p ≥ ", plausibleLevel)}
}

// treeTable has a row for each tree, and in full also its model and Newick.
func treeTable(trees []evaluatedTree, full bool) *report.Table {
	table := &report.Table{Columns: []string{"index", "log_likelihood", "delta", "parameters"}}
	if trees[0].treeTestJSON != nil {
		table.Columns = append(table.Columns, "bp", "p_kh", "p_sh", "p_au", "plausible")
	}
	if full {
		table.Columns = append(table.Columns, "model", "tree")
	}
	for _, t := range trees {
		row := []any{t.Index, report.Fixed(t.LogLikelihood, 4), report.Fixed(t.Delta, 4), t.Parameters}
		if t.treeTestJSON != nil {
			verdict := "no"
			if t.Plausible {
				verdict = "yes"
			}
			row = append(row, report.Fixed(t.BP, 4), report.Fixed(t.KH, 4), report.Fixed(t.SH, 4), report.Fixed(t.AU, 4), verdict)
		}
		if full && t.Model == "" {
			row = append(row, nil, t.Tree)
		} else if full {
			row = append(row, t.Model, t.Tree)
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func (e evaluation) methods(best evaluate.Scored) (string, []report.Reference) {
	var m methods
	lengths := "with branch lengths fitted"
	if e.fixedLengths {
		lengths = "at the given branch lengths"
	}
	trees := "one tree"
	if len(e.scored) > 1 {
		trees = "each of " + comma(len(e.scored)) + " trees"
	}
	m.sayf("The likelihood of %s was computed for %s taxa and %s sites with phylo %s, %s.",
		trees, comma(len(best.Problem.Data.Taxa)), comma(best.Problem.Sites()), version, lengths)
	if best.Varying == nil {
		m.model(best.Problem, best.Fit)
	} else {
		m.sayf("The substitution process changed over the rooted tree (%s).", m.cite("Foster 2025", foster2025().Text, foster2025().DOI))
	}
	if e.test {
		m.sayf("The trees were compared by the KH (%s), SH (%s) and approximately unbiased (%s) tests, with %s resamplings of the site log-likelihoods at each scale (seed %d).",
			m.cite("Kishino and Hasegawa 1989", "Kishino H, Hasegawa M (1989). Evaluation of the maximum likelihood estimate of the evolutionary tree topologies from DNA sequence data, and the branching order in Hominoidea. J Mol Evol 29:170–179.", "10.1007/BF02100115"),
			m.cite("Shimodaira and Hasegawa 1999", "Shimodaira H, Hasegawa M (1999). Multiple comparisons of log-likelihoods with applications to phylogenetic inference. Mol Biol Evol 16:1114–1116.", "10.1093/oxfordjournals.molbev.a026201"),
			m.cite("Shimodaira 2002", "Shimodaira H (2002). An approximately unbiased test of phylogenetic tree selection. Syst Biol 51:492–508.", "10.1080/10635150290069913"),
			comma(e.replicates), e.seed)
	}
	if e.ancestral {
		m.sayf("Ancestral states were reconstructed by their marginal posterior probabilities (%s).",
			m.cite("Yang et al. 1995", "Yang Z, Kumar S, Nei M (1995). A new method of inference of ancestral nucleotide and amino acid sequences. Genetics 141:1641–1650.", "10.1093/genetics/141.4.1641"))
	}
	if e.siteRates {
		m.sayf("Site rates are posterior means (%s).",
			m.cite("Mayrose et al. 2004", "Mayrose I, Graur D, Ben-Tal N, Pupko T (2004). Comparison of site-specific rate-inference methods for protein sequences: empirical Bayesian methods are superior. Mol Biol Evol 21:1781–1791.", "10.1093/molbev/msh194"))
	}
	return m.finish()
}
