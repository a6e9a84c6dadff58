package cli

import (
	"math"

	"github.com/spf13/cobra"

	"phylo/internal/split"
	"phylo/internal/tree"
)

func newTreeSupportCommand(a *app) *cobra.Command {
	var method split.Method
	var keep bool
	var burnIn burnInFlag
	var factors concordanceFlags
	cmd := &cobra.Command{
		Use:   "support REFERENCE (REPLICATES... | --gene-trees FILE | --sites ALIGNMENT)",
		Short: "Label a tree's branches with bootstrap supports or concordance factors",
		Long: `Print the tree in REFERENCE with each inner branch labelled, in percent, by its
support among the replicates, which must have the same taxa.

  fbp  Felsenstein's bootstrap: the share of replicates that have the split
  tbe  the transfer bootstrap: also gives credit for splits that are nearly the
       same. It is never lower than fbp, so the two need different thresholds.

With --gene-trees or --sites the labels are concordance factors, as gCF/sCF:

  gCF  of the gene trees that have the taxa to tell, the share that have the branch
  sCF  of the sites that can tell, the share that favour it; noise alone gives 33`,
		Example: `  phylo tree support genes.infer.treefile replicates.nwk
  phylo tree support genes.infer.treefile replicates.nwk --method tbe --append
  cat replicates/*.nwk | phylo tree support best.nwk -
  phylo tree support species.nwk --gene-trees genes.infer.treefile --sites genes/ --table factors.tsv`,
		Args: needsReference,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := factors.check(cmd, args); err != nil {
				return err
			}
			if factors.wanted() {
				return a.concordance(cmd, args[0], &factors, keep)
			}
			reference, err := a.readReference(args[0], args[1:])
			if err != nil {
				return err
			}
			support := split.NewSupport(reference, method)
			if err := a.eachSampled(cmd.Context(), args[1:], burnIn, func(t sourcedTree) error { return support.Add(t.Tree) }); err != nil {
				return err
			}
			texts := make([]string, reference.Len())
			for node, share := range support.Values() {
				if !math.IsNaN(share) {
					texts[node] = split.Percent(share)
				}
			}
			labelBranches(reference, texts, keep)
			return a.printSummaryTree(reference, support.Replicates())
		},
	}
	cmd.Flags().Var(wordFlag[split.Method]{value: &method, words: []string{"fbp", "tbe"}}, "method", "the `measure`: fbp or tbe")
	cmd.Flags().BoolVar(&keep, "append", false, "add each value to the branch's label, after a slash, instead of replacing it")
	burnIn.register(cmd)
	factors.register(cmd)
	return cmd
}

// labelBranches replaces the inner labels by the texts, or with keep adds to
// them. If any branch has a label to keep, all get the slash, so the fields line up.
func labelBranches(t *tree.Tree, texts []string, keep bool) {
	inner := func(n tree.Node) bool { return !t.IsTip(n) && n != t.Root() }
	labelled := false
	for _, n := range t.PreOrder() {
		if inner(n) && !keep {
			t.SetName(n, "")
		}
		labelled = labelled || inner(n) && t.Name(n) != ""
	}
	for _, n := range t.PreOrder() {
		switch {
		case texts[n] == "":
		case labelled:
			t.SetName(n, t.Name(n)+"/"+texts[n])
		default:
			t.SetName(n, texts[n])
		}
	}
}
