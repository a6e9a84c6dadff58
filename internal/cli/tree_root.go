package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/fault"
	"phylo/internal/tree"
)

func newTreeRootCommand(a *app) *cobra.Command {
	r := treeRooter{app: a}
	cmd := &cobra.Command{
		Use:   "root [TREES...] (-o TAXA | --midpoint | --unroot)",
		Short: "Root trees on an outgroup or at the midpoint",
		Long: `Root each tree halfway along the branch to the outgroup, or halfway between its
two most distant tips. Supports stay on their branches; both halves of the
branch that holds the root carry its support.

If the outgroup is not a clade, a warning says so, and the root goes on the
branch that misplaces the fewest taxa.`,
		Example: `  phylo tree root genes.infer.treefile -o Pongo,Hylobates
  phylo tree root gene_trees.nwk -o Pongo,Hylobates --skip-missing
  phylo infer genes.fasta --no-files | phylo tree root --midpoint`,
		RunE: func(cmd *cobra.Command, args []string) error {
			chosen := []bool{len(r.outgroup) > 0, r.midpoint, r.unroot}
			if len(slices.DeleteFunc(chosen, func(given bool) bool { return !given })) != 1 {
				return fault.Input("give one of -o TAXA, --midpoint and --unroot")
			}
			return a.mapTrees(cmd.Context(), args, r.root)
		},
	}
	cmd.Flags().StringArrayVarP(&r.outgroup, "outgroup", "o", nil, "root on these `taxa`, separated by commas; may be repeated")
	cmd.Flags().BoolVar(&r.midpoint, "midpoint", false, "root halfway between the two most distant tips")
	cmd.Flags().BoolVar(&r.unroot, "unroot", false, "remove the root")
	cmd.Flags().BoolVar(&r.skipMissing, "skip-missing", false, "use the outgroup taxa that each tree has; leave a tree with none unrooted")
	return cmd
}

type treeRooter struct {
	*app
	outgroup                      []string
	midpoint, unroot, skipMissing bool
}

func (r *treeRooter) root(t sourcedTree) (*tree.Tree, error) {
	switch {
	case r.unroot:
		return t.Unrooted(), nil
	case r.midpoint && !t.HasLengths():
		return nil, t.Errorf(t.Root(), "the tree lacks branch lengths, so it has no midpoint; root it on an outgroup with -o")
	case r.midpoint:
		return t.RootAtMidpoint(), nil
	}
	names := splitTaxonList(r.outgroup, tree.NewTaxa(t.TipNames(), "the tree"))
	if r.skipMissing {
		found, missing := t.Find(names)
		if len(found) == 0 || len(found) == len(t.Tips()) {
			r.console.Warnf("%s has no outgroup taxon, or nothing else, and is left unrooted", t)
			return t.Unrooted(), nil
		}
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(missing, name) })
	}
	rooted, isClade, err := t.RootOnOutgroup(names)
	if err == nil && !isClade {
		r.console.Warnf("%s: the outgroup is not a clade; the root is on the branch that misplaces the fewest taxa", t)
	}
	return rooted, err
}

// splitTaxonList cuts lists of names at their commas, except at those within a taxon's name.
func splitTaxonList(lists []string, taxa *tree.Taxa) []string {
	var names []string
	for _, list := range lists {
		for parts := strings.Split(list, ","); len(parts) > 0; {
			end := len(parts)
			join := func() string { return strings.TrimSpace(strings.Join(parts[:end], ",")) }
			for end > 1 && taxa.Index(join()) < 0 {
				end--
			}
			if name := join(); name != "" {
				names = append(names, name)
			}
			parts = parts[end:]
		}
	}
	return names
}
