package cli

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"phylo/internal/fault"
	"phylo/internal/report"
	"phylo/internal/selection"
	"phylo/internal/textio"
)

func newSelectSummarizeCommand(a *app) *cobra.Command {
	var pairs bool
	cmd := &cobra.Command{
		Use:     "summarize RESULT.json...",
		Aliases: []string{"summarise"},
		Short:   "Pool the impacts measured on many alignments",
		Long: `Pool the JSON results of select-model --impact, single or batched, and print a row
for each strategy. Errors need --true-tree and --true-root, and are otherwise NA.

  correct_pct         trees that have the true topology
  rf, branch_score    the mean distances from the true tree
  root_pct            sites of the root sequence that are wrong
  *_rank              the mean rank of that error among the strategies; 1 is best

With --pairs, the row is for two strategies:

  models_pct, topologies_pct, states_pct
                      how often their models, trees and ancestral states differ
  p_rf, p_branch_score, p_root
                      Wilcoxon's test on the ranks, with Bonferroni's correction`,
		Example: `  phylo select-model summarize results/*.json
  phylo select-model summarize results/*.json --pairs`,
		RunE: func(_ *cobra.Command, paths []string) error {
			impacts, err := a.readImpacts(paths)
			if err != nil {
				return err
			}
			switch study := selection.Summarize(impacts); {
			case a.json:
				return a.printJSON(study)
			case pairs:
				return a.printRivalries(study)
			default:
				return a.printStandings(study)
			}
		},
	}
	cmd.Flags().BoolVar(&pairs, "pairs", false, "compare each two strategies instead")
	return cmd
}

func (a *app) readImpacts(paths []string) (impacts []*selection.Impact, err error) {
	type result struct {
		Impact *selection.Impact `json:"impact"`
	}
	const remedy = "give the JSON results of select-model --impact"
	if len(paths) == 0 {
		return nil, fault.Input("there is nothing to pool; %s", remedy)
	}
	for _, path := range paths {
		data, err := textio.ReadFile(path, a.stdin)
		if err != nil {
			return nil, err
		}
		var file struct {
			result
			Loci []result `json:"loci"`
		}
		if err := json.Unmarshal(data, &file); err != nil {
			return nil, fault.At(textio.Name(path), 0, "this is not a result (%w); %s", err, remedy)
		}
		before := len(impacts)
		for _, r := range append(file.Loci, file.result) {
			if r.Impact == nil || len(r.Impact.Strategies) == 0 {
				continue
			}
			if impacts = append(impacts, r.Impact); !r.Impact.SameStrategies(impacts[0]) {
				return nil, fault.At(textio.Name(path), 0, "this result has other strategies than the first in %s; pool only runs with the same --criterion and type of data, and all or none with --true-model", textio.Name(paths[0]))
			}
		}
		if len(impacts) == before {
			return nil, fault.At(textio.Name(path), 0, "this result holds no impact; %s", remedy)
		}
	}
	return impacts, nil
}

func (a *app) printStandings(study selection.Study) error {
	table := a.newTable("strategy", "alignments", "correct_pct", "rf", "rf_rank", "branch_score", "branch_score_rank", "root_pct", "root_rank")
	for _, s := range study.Strategies {
		row := []any{s.Name, study.Alignments, nil}
		if s.Correct != nil {
			row[2] = report.Fixed(100**s.Correct, 1)
		}
		add := func(m *selection.Measure, scale float64, decimals int) {
			if row = append(row, nil, nil); m != nil {
				copy(row[len(row)-2:], []any{report.Fixed(scale*m.Mean, decimals), report.Fixed(m.Rank, 2)})
			}
		}
		add(s.RF, 1, 2)
		add(s.BranchScore, 1, 4)
		add(s.Root, 100, 2)
		table.Row(row...)
	}
	return table.Flush()
}

func (a *app) printRivalries(study selection.Study) error {
	table := a.newTable("first", "second", "models_pct", "topologies_pct", "states_pct", "p_rf", "p_branch_score", "p_root")
	for _, r := range study.Pairs {
		table.Row(r.First, r.Second, report.Fixed(100*r.Models, 1), report.Fixed(100*r.Topologies, 1), report.Fixed(100*r.States, 3),
			twoDigits(r.RF), twoDigits(r.BranchScore), twoDigits(r.Root))
	}
	return table.Flush()
}

func twoDigits(p *float64) any {
	if p == nil {
		return nil
	}
	return report.Number(fmt.Sprintf("%.2g", *p))
}
