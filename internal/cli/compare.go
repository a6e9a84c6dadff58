package cli

import (
	"context"
	"math"

	"github.com/spf13/cobra"

	"phylo/internal/split"
	"phylo/internal/tree"
)

func newCompareCommand(a *app) *cobra.Command {
	c := comparer{app: a}
	cmd := &cobra.Command{
		Use:     "compare REFERENCE TREES...",
		GroupID: groupTrees,
		Short:   "Measure how far trees are from a reference tree",
		Long: `Compare each tree with the one in REFERENCE, as unrooted trees, and print a row:

  file, index   where the tree is, counting from 1 in each file
  taxa          taxa compared
  rf            Robinson-Foulds distance: splits that only one of the two has
  rf_rate       rf as a share of the most it can be, 2 x (taxa - 3)
  missing_rate  the share of the reference's splits that the tree lacks
  false_rate    the share of the tree's splits that the reference lacks
  branch_score  the root of the summed squared differences in branch length;
                NA if either tree lacks lengths
  quartet       sets of four taxa that the trees arrange differently; an
                unresolved set differs from a resolved one
  quartet_rate  quartet as a share of all sets of four

Some programs halve rf, or leave the branch score squared.`,
		Example: `  phylo compare true.nwk genes.infer.treefile
  phylo compare species.nwk gene_trees.nwk --shared-taxa
  phylo infer genes.fasta --no-files | phylo compare true.nwk - --json`,
		Args: needsReference,
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0], args[1:]) },
	}
	cmd.Flags().BoolVar(&c.sharedTaxa, "shared-taxa", false, "compare each pair on the taxa that both trees have")
	cmd.Flags().BoolVar(&c.noQuartet, "no-quartet", false, "skip the quartet distance, which is slow for large, very different trees")
	return cmd
}

type comparer struct {
	*app
	sharedTaxa, noQuartet bool
}

// comparison is a row of the result. What could not be measured is nil.
type comparison struct {
	File        string   `json:"file"`
	Index       int      `json:"index"`
	Taxa        int      `json:"taxa"`
	RF          int      `json:"rf"`
	RFRate      float64  `json:"rf_rate"`
	MissingRate float64  `json:"missing_rate"`
	FalseRate   float64  `json:"false_rate"`
	BranchScore *float64 `json:"branch_score"`
	Quartet     *uint64  `json:"quartet"`
	QuartetRate *float64 `json:"quartet_rate"`
}

func (c comparer) run(ctx context.Context, referencePath string, paths []string) error {
	reference, err := c.readReference(referencePath, paths)
	if err != nil {
		return err
	}
	prepared, err := split.NewReference(reference)
	if err != nil {
		return err
	}
	var rows []comparison
	table := c.newTable("file", "index", "taxa", "rf", "rf_rate", "missing_rate", "false_rate", "branch_score", "quartet", "quartet_rate")
	err = c.eachTree(ctx, paths, func(t sourcedTree) (err error) {
		if c.sharedTaxa {
			if prepared, t.Tree, err = onSharedTaxa(reference, t.Tree); err != nil {
				return err
			}
		}
		r, err := c.compare(ctx, prepared, t)
		if err != nil {
			return err
		}
		if c.json {
			rows = append(rows, r)
			return nil
		}
		table.Row(r.File, r.Index, r.Taxa, r.RF, r.RFRate, r.MissingRate, r.FalseRate, cellOf(r.BranchScore), cellOf(r.Quartet), cellOf(r.QuartetRate))
		return table.Flush()
	})
	if err != nil || !c.json {
		return err
	}
	return c.printJSON(map[string]any{"trees": rows})
}

func onSharedTaxa(reference, t *tree.Tree) (*split.Reference, *tree.Tree, error) {
	_, extra := reference.Find(t.TipNames())
	_, absent := t.Find(reference.TipNames())
	if len(extra) == len(t.Tips()) {
		return nil, nil, t.Errorf(t.Root(), "the tree shares no taxon with the reference; check that both spell the names alike")
	}
	prepared, err := split.NewReference(reference.Without(absent))
	return prepared, t.Without(extra), err
}

func (c comparer) compare(ctx context.Context, reference *split.Reference, t sourcedTree) (comparison, error) {
	d, err := reference.Compare(t.Tree)
	if err != nil {
		return comparison{}, err
	}
	taxa := len(t.Tips())
	row := comparison{
		File: t.file, Index: t.index, Taxa: taxa,
		RF: d.RF, RFRate: float64(d.RF) / float64(max(1, 2*(taxa-3))),
		MissingRate: d.MissingRate, FalseRate: d.FalseRate,
	}
	if d.BranchScore < math.Inf(1) { // false for NaN
		row.BranchScore = &d.BranchScore
	}
	if c.noQuartet {
		return row, nil
	}
	if taxa > split.MaxQuartetTaxa {
		c.console.Warnf("the quartet distance is left out for trees of more than %d taxa", split.MaxQuartetTaxa)
		return row, nil
	}
	quartets, err := reference.Quartets(ctx, t.Tree)
	row.Quartet, row.QuartetRate = &quartets, new(float64(quartets)/max(1, split.QuartetCount(taxa)))
	return row, err
}

// cellOf gives a table the value, or nil for NA.
func cellOf[T any](value *T) any {
	if value == nil {
		return nil
	}
	return *value
}
