package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/dtm"
	"phylo/internal/fault"
	"phylo/internal/tree"
)

func addGuideFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "tree", "t", "", "the `file` of the guide tree")
}

func errNoGuide() error {
	return fault.Input("no guide tree was given; name its file with -t, or make one with phylo infer --search draft")
}

type splitFlags struct {
	input         inputFlags
	guide, folder string
	maxSize       int
	redo          bool
}

// subsetFile is a row of the result of merge split.
type subsetFile struct {
	Subset int      `json:"subset"`
	Taxa   int      `json:"taxa"`
	File   string   `json:"file"`
	Names  []string `json:"names"`
}

func newMergeSplitCommand(a *app) *cobra.Command {
	var f splitFlags
	cmd := &cobra.Command{
		Use:   "split ALIGNMENT -t GUIDE",
		Short: "Write the alignments of the subsets that a guide tree gives",
		Long: `Divide the taxa by cutting the guide tree in half again and again, write each
subset's sequences as FASTA, and print a row for each: subset, taxa and file.

Every column is kept, so a partition file for the whole alignment also fits each
subset. Infer a tree from each file with any program, and give those trees and
the same guide to phylo merge trees.`,
		Example: `  phylo infer large.fasta --search draft > guide.nwk
  phylo merge split large.fasta -t guide.nwk --out subsets
  phylo infer subsets/ > subset_trees.nwk
  phylo merge trees -t guide.nwk subset_trees.nwk`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.mergeSplit(cmd, args, &f) },
	}
	f.input.register(cmd)
	addGuideFlag(cmd, &f.guide)
	addMaxSizeFlag(cmd, &f.maxSize)
	cmd.Flags().StringVar(&f.folder, "out", "", "the `folder` to write to (default: ALIGNMENT.subsets)")
	cmd.Flags().BoolVar(&f.redo, "redo", false, "replace the subsets that the folder already holds")
	return cmd
}

func (a *app) mergeSplit(cmd *cobra.Command, args []string, f *splitFlags) error {
	if f.guide == "" {
		return errNoGuide()
	}
	if err := checkMaxSize(f.maxSize); err != nil {
		return err
	}
	d, path, err := f.input.load(cmd, args)
	guide, guideErr := readOptionalTree(cmd, f.guide)
	if err := errors.Join(err, guideErr); err != nil {
		return err
	}
	a.announce(d)
	subsets, err := dtm.DecomposeNamed(guide, d.Taxa, d.Empty, f.maxSize)
	if err != nil {
		return err
	}
	if name, named := inputName(path); f.folder == "" && named {
		f.folder = name + ".subsets"
	} else if f.folder == "" {
		return fault.Input("the alignment has no name to give the folder of subsets; name one with --out")
	}
	inputs := append(f.input.files(args), f.guide)
	stale, err := openFolder(f.folder, regexp.MustCompile(`^subset-[0-9]+\.fasta$`), "subsets", f.redo)
	if err == nil {
		err = removeStale(stale, inputs)
	}
	if err != nil {
		return err
	}
	var rows []subsetFile
	all := tree.NewTaxa(d.Taxa, "")
	for i, taxa := range subsets {
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		subset := d.Subset(taxa)
		file := filepath.Join(f.folder, fmt.Sprintf("subset-%0*d.fasta", len(strconv.Itoa(len(subsets))), i+1))
		for j, name := range subset.Taxa {
			// Most programs, and phylo unless names then collide, end a name at its first space.
			if joined := strings.ReplaceAll(name, " ", "_"); all.Index(joined) == taxa[j] {
				subset.Taxa[j] = joined
			}
		}
		if err := writeOutput(file, inputs, subset.WriteFASTA); err != nil {
			return err
		}
		rows = append(rows, subsetFile{i + 1, len(taxa), file, subset.Taxa})
	}
	if a.json {
		return a.printJSON(map[string]any{"subsets": rows})
	}
	table := a.newTable("subset", "taxa", "file")
	for _, row := range rows {
		table.Row(row.Subset, row.Taxa, row.File)
	}
	return table.Flush()
}

func newMergeTreesCommand(a *app) *cobra.Command {
	var (
		guide     string
		method    dtm.Method
		distances dtm.Distances
	)
	cmd := &cobra.Command{
		Use:   "trees -t GUIDE SUBTREE...",
		Short: "Merge trees of disjoint subsets, following a guide tree",
		Long: `Merge trees that share no taxa, and between them have every taxon of the guide.
A file may hold several trees. They are read as unrooted, and polytomies are
resolved in a fixed way.

The result is binary and displays every subset tree. It has no branch lengths:
phylo evaluate fits them.`,
		Example: `  phylo merge trees -t guide.nwk subsets/*.treefile > merged.nwk
  phylo merge trees -t guide.nwk subset_trees.nwk --method inc --distances lengths`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.mergeTrees(cmd.Context(), guide, args, dtm.Merger{Method: method, Threads: a.threads, Reporter: a.console}, distances)
		},
	}
	addGuideFlag(cmd, &guide)
	addMergerFlags(cmd, &method, &distances)
	return cmd
}

func (a *app) mergeTrees(ctx context.Context, guidePath string, paths []string, m dtm.Merger, distances dtm.Distances) error {
	if guidePath == "" {
		return errNoGuide()
	}
	guide, err := a.readReference(guidePath, paths)
	if err != nil {
		return err
	}
	var subsets []dtm.NamedSubset
	largest := 0
	err = a.eachTree(ctx, paths, func(t sourcedTree) error {
		subsets, largest = append(subsets, dtm.NamedSubset{Tree: t.Tree, Source: t.String()}), max(largest, len(t.Tips()))
		return nil
	})
	if err != nil {
		return err
	}
	taxa := len(guide.Tips())
	needed := m.Method.Bytes(taxa, largest)
	if err := a.requireMemory(needed); err != nil {
		return err
	}
	allowed, _ := a.allowedMemory()
	m.SpareMemory = (allowed - needed) / 2
	merged, used, err := m.MergeNamed(ctx, guide, distances, subsets)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(map[string]any{"tree": merged.Newick(), "method": used, "taxa": taxa, "subsets": len(subsets)})
	}
	return a.print(newickLine(merged.Newick()))
}
