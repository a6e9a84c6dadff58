package cli

import (
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/fault"
	"phylo/internal/tree"
)

func newTreeCollapseCommand(a *app) *cobra.Command {
	var support string
	var weak tree.Weakness
	cmd := &cobra.Command{
		Use:   "collapse [TREES...] (--support MIN | --length MAX)",
		Short: "Turn weak or short branches into polytomies",
		Long: `Contract each inner branch whose support is below --support, or whose length is
at most --length. Branches that have no support, or no length, are kept.

Write the threshold as the labels are written: 70 for percentages, 0.95 for
probabilities, and 80/95 for labels such as SH-aLRT/bootstrap, where a branch
must reach both. /95 judges by the second value alone.`,
		Example: `  phylo tree collapse genes.infer.treefile --support 80/95
  phylo tree collapse gene_trees.nwk --support 10 > collapsed.nwk
  phylo tree collapse genes.infer.treefile --length 1e-6`,
		RunE: func(cmd *cobra.Command, args []string) error {
			bySupport, byLength := cmd.Flags().Changed("support"), cmd.Flags().Changed("length")
			if !bySupport && !byLength {
				return fault.Input("say which branches to collapse, with --support or --length")
			}
			if !byLength {
				weak.Length = math.Inf(-1)
			}
			var valid bool
			weak.Percent = strings.Contains(support, "%")
			if weak.Support, valid = tree.Supports(strings.ReplaceAll(support, "%", "")); bySupport && !valid {
				return fault.Input("--support %q is not a threshold; write it as 70, 0.95, 80/95 or /95", support)
			}
			if !bySupport {
				weak.Support = nil
			}
			return a.mapTrees(cmd.Context(), args, func(t sourcedTree) (*tree.Tree, error) {
				if bySupport && !hasSupports(t.Tree) {
					a.console.Warnf("%s has no supports to collapse by", t)
				}
				if byLength && !t.HasLengths() {
					a.console.Warnf("%s has branches without lengths, which are kept", t)
				}
				return t.CollapseWeak(weak)
			})
		},
	}
	cmd.Flags().StringVar(&support, "support", "", "collapse branches with support below this `threshold`")
	cmd.Flags().Float64Var(&weak.Length, "length", 0, "collapse branches of at most this `length`")
	return cmd
}

func hasSupports(t *tree.Tree) bool {
	return slices.ContainsFunc(t.PreOrder()[1:], func(n tree.Node) bool {
		_, isSupport := tree.Supports(t.Name(n))
		return isSupport && !t.IsTip(n)
	})
}
