package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"phylo/internal/fault"
	"phylo/internal/report"
	"phylo/internal/textio"
	"phylo/internal/tree"
)

func newTreeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tree",
		GroupID: groupTrees,
		Short:   "Root, collapse, summarise and draw trees",
		Long: `Work on Newick or NEXUS trees. Each command reads the files named, or else
standard input, and prints Newick, a tree to a line, so they chain in a pipe.`,
		Example: `  phylo tree root genes.infer.treefile --midpoint | phylo tree draw
  phylo tree consensus replicates.nwk | phylo tree collapse --support 70`,
	}
	cmd.AddCommand(
		newTreeRootCommand(a),
		newTreeCollapseCommand(a),
		newTreeConsensusCommand(a),
		newTreeSupportCommand(a),
		newTreeDrawCommand(a),
	)
	return cmd
}

// sourcedTree is a tree and its place among the inputs.
type sourcedTree struct {
	*tree.Tree
	file  string
	index int // in its file, from 1
}

func (t sourcedTree) String() string { return fmt.Sprintf("%s, tree %d", t.file, t.index) }

// treePaths returns the files to read: those named, or else standard input.
func (a *app) treePaths(args []string) ([]string, error) {
	if len(args) == 0 && report.IsTerminal(a.stdin) {
		return nil, fault.Input("no trees were given; name a file, or pipe them in")
	}
	if len(args) == 0 {
		return []string{"-"}, nil
	}
	if first := slices.Index(args, "-"); first >= 0 && slices.Contains(args[first+1:], "-") {
		return nil, fault.Input("standard input can be read only once; name a file for the other trees")
	}
	return args, nil
}

// eachTree visits the trees of the files named, or else of standard input, as they are read.
func (a *app) eachTree(ctx context.Context, args []string, visit func(sourcedTree) error) error {
	paths, err := a.treePaths(args)
	if err != nil {
		return err
	}
	for _, path := range paths {
		index := 0
		for t, err := range tree.Stream(path, a.stdin) {
			if err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			index++
			if err := visit(sourcedTree{t, textio.Name(path), index}); err != nil {
				return err
			}
		}
	}
	return nil
}

// mapTrees prints what change makes of each tree, as soon as it is made.
func (a *app) mapTrees(ctx context.Context, args []string, change func(sourcedTree) (*tree.Tree, error)) error {
	var rows []map[string]string
	err := a.eachTree(ctx, args, func(t sourcedTree) error {
		changed, err := change(t)
		if err != nil {
			return err
		}
		if a.json {
			rows = append(rows, map[string]string{"tree": changed.Newick()})
			return nil
		}
		return a.print(newickLine(changed.Newick()))
	})
	if err != nil || !a.json {
		return err
	}
	return a.printJSON(map[string]any{"trees": rows})
}

// printSummaryTree prints a tree that was made from a sample of trees.
func (a *app) printSummaryTree(t *tree.Tree, sample int) error {
	if a.json {
		return a.printJSON(map[string]any{"tree": t.Newick(), "sample_size": sample})
	}
	return a.print(newickLine(t.Newick()))
}

func needsReference(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name the file with the reference tree, and then those with the other trees")
	}
	return nil
}

// readReference reads the one tree that those in the other files will be set against.
func (a *app) readReference(path string, others []string) (*tree.Tree, error) {
	others, err := a.treePaths(others)
	if err == nil {
		_, err = a.treePaths(append([]string{path}, others...))
	}
	if err != nil {
		return nil, err
	}
	return tree.ReadOne(path, a.stdin)
}
