package cli

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"phylo/internal/dtm"
	"phylo/internal/infer"
	"phylo/internal/problem"
	"phylo/internal/report"
)

const (
	fastReplicatesSuffix     = ".ufboot"
	standardReplicatesSuffix = ".boottrees"
	branchesSuffix           = ".branches.tsv"
)

type inferJSON struct {
	Tree string `json:"tree"`
	problem.Fit
	Taxa      int            `json:"taxa"`
	Sites     int            `json:"sites"`
	Patterns  int            `json:"patterns"`
	Rooted    bool           `json:"rooted"`
	Empty     []string       `json:"empty_taxa"`
	Identical [][]string     `json:"identical_taxa"`
	Runs      []float64      `json:"runs,omitempty"`
	Labels    []string       `json:"labels,omitempty"`
	Bootstrap *bootstrapJSON `json:"bootstrap,omitempty"`
	Branches  []infer.Branch `json:"branches,omitempty"`
	Selection *selectionJSON `json:"selection,omitempty"`
	Merge     *dtm.Account   `json:"merge,omitempty"`
}

type bootstrapJSON struct {
	Method      string  `json:"method"`
	Replicates  int     `json:"replicates"`
	Converged   *bool   `json:"converged,omitempty"`
	Correlation float64 `json:"correlation,omitempty"`
}

func comma(n int) string { return humanize.Comma(int64(n)) }

// describeProblem is the line that tells users what is about to be analysed.
func describeProblem(p *problem.Problem) string {
	if len(p.Unchosen) > 0 {
		return describeData(p) + "."
	}
	return fmt.Sprintf("%s; model: %s.", describeData(p), modelName(p))
}

func describeData(p *problem.Problem) string {
	return fmt.Sprintf("%s taxa, %s sites (%s patterns) of %s data", comma(len(p.Data.Taxa)), comma(p.Sites()), comma(p.Data.Patterns()), p.Data.Type())
}

func presentInference(path string, p *problem.Problem, o infer.Options, r infer.Result) analysisResult {
	out := analysisResult{tree: r.Tree.Newick()}
	body := inferJSON{
		Tree: out.tree, Fit: r.Fit, Taxa: len(p.Data.Taxa), Sites: p.Sites(), Patterns: p.Data.Patterns(), Rooted: r.Rooted,
		Empty: append([]string{}, p.Data.Empty...), Identical: p.Identical(), Branches: r.Branches, Merge: r.Account,
	}
	if len(r.Runs) > 1 {
		body.Runs = r.Runs
	}
	var supports []report.Support
	if len(r.Branches) > 0 {
		supports = supportsShown(o.Supports)
		table := branchTable(r.Branches)
		out.extra = append(out.extra, extraFile{branchesSuffix, "the supports of each branch", table.WriteTSV})
	}
	for _, s := range supports {
		body.Labels = append(body.Labels, s.Name)
	}
	if b := r.Bootstrap; b != nil {
		suffix := standardReplicatesSuffix
		body.Bootstrap = &bootstrapJSON{Method: "standard", Replicates: b.Replicates, Correlation: b.Correlation}
		if o.FastBootstrap > 0 {
			suffix, body.Bootstrap.Method = fastReplicatesSuffix, "fast"
		}
		if o.FastBootstrap > 0 || o.UntilConverged {
			body.Bootstrap.Converged = &b.Converged
		}
		out.extra = append(out.extra, extraFile{suffix, "the bootstrap's trees", func(w io.Writer) (err error) {
			for i := 0; i < b.Replicates && err == nil; i++ {
				_, err = fmt.Fprintln(w, b.Tree(i).Newick())
			}
			return err
		}})
	}
	if s := r.Selection; s != nil {
		if body.Selection = new(newSelectionJSON(*s)); s.Scheme != nil {
			out.extra = append(out.extra, schemeFile(p))
		}
	}
	out.json, out.brief = body, briefly(body)
	out.page = report.Page{
		Title: "Maximum-likelihood tree", Subject: filepath.Base(path), Figures: fitFigures(p, r.Fit),
		Sections: []report.Section{
			{Title: "Tree", Tree: &report.Tree{Newick: out.tree, Rooted: r.Rooted, Supports: supports}},
			modelSection(r.Fit), searchSection(r),
		},
	}
	if r.Selection != nil {
		out.page.Sections = append(out.page.Sections, selectionSections(*r.Selection)...)
	}
	if section, shown := dataSection(p); shown {
		out.page.Sections = append(out.page.Sections, section)
	}
	out.page.Methods, out.page.References = inferMethods(p, o, r)
	return out
}

func supportsShown(s infer.Supports) (shown []report.Support) {
	add := func(wanted bool, name string, strong float64, meaning string) {
		if wanted {
			shown = append(shown, report.Support{Name: name, Meaning: meaning, Strong: strong})
		}
	}
	add(s.ALRT > 0, "SH-aLRT", 80, "A test of the branch against its two rearrangements, in percent. 80 or more is strong.")
	add(s.ABayes, "aBayes", 0.95, "The branch's probability among it and its two rearrangements. 0.95 or more is strong.")
	add(s.FastBootstrap > 0, "Fast bootstrap", 95, "The percentage of replicates that have the branch. 95 or more is strong.")
	add(s.StandardBootstrap > 0, "Bootstrap", 70, "The percentage of replicates that have the branch. 70 or more is strong.")
	add(s.Transfer, "Transfer bootstrap", 70, "The percentage of the clade's taxa that stay in it, over the replicates. 70 or more is strong.")
	return shown
}

func branchTable(branches []infer.Branch) *report.Table {
	table := &report.Table{Columns: []string{"from", "to", "taxa", "length"}}
	for i, b := range branches {
		row := []any{b.From, b.To, b.Taxa, b.Length}
		for j, value := range []*float64{b.SHaLRT, b.ABayes, b.Bootstrap, b.Transfer, b.NullP} {
			if value == nil {
				continue
			}
			if row = append(row, *value); i == 0 {
				table.Columns = append(table.Columns, []string{"sh_alrt", "abayes", "bootstrap", "transfer", "p_null"}[j])
			}
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func searchSection(r infer.Result) report.Section {
	if r.Account != nil {
		return mergeSection(*r.Account)
	}
	line := report.Line{Name: "Best tree so far", Steps: true}
	for _, point := range r.Trace {
		line.X, line.Y = append(line.X, point.Seconds), append(line.Y, point.LogLikelihood)
	}
	section := report.Section{
		Title: "Search", Text: "A curve that has long been flat at its end suggests that more searching would gain little.",
		Plots: []report.Plot{{Title: "Likelihood over time", XLabel: "Seconds", YLabel: "Log-likelihood", Lines: []report.Line{line}}},
	}
	if len(r.Runs) > 1 {
		table := report.Table{Title: "Independent searches", Columns: []string{"Search", "Log-likelihood"}}
		for i, value := range r.Runs {
			table.Rows = append(table.Rows, []any{i + 1, report.Fixed(value, 2)})
		}
		section.Tables = []report.Table{table}
	}
	return section
}
