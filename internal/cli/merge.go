package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/dtm"
	"phylo/internal/fault"
	"phylo/internal/search"
)

// maxIterations is far more than have been seen to gain anything.
const maxIterations = 100

// mergeSearches are the strategies that subsets and sectors can be searched by.
func mergeSearches() []search.Strategy {
	return []search.Strategy{search.Fast, search.Draft, search.Standard, search.Thorough}
}

type mergeFlags struct {
	inferFlags
	pipeline dtm.Options
	search   uint8 // among mergeSearches
	noPolish bool
}

func newMergeCommand(a *app) *cobra.Command {
	f := mergeFlags{level: defaultNullLevel}
	cmd := &cobra.Command{
		Use:     "merge ALIGNMENT",
		GroupID: groupAnalyses,
		Short:   "Infer a very large tree by merging the trees of subsets",
		Long: `Infer the tree of a very large alignment by merging the trees of subsets of its taxa.
(To merge partitions instead, use phylo select-model --merge-partitions.)

A draft tree guides the division into subsets and the merging of their trees. A
polish then moves subtrees across the subsets' borders. Time and memory grow in
step with the number of taxa. The result is printed and saved as infer's is, and
running the same command again resumes an interrupted analysis.

merge split and merge trees are the two ends alone, for subset trees that come
from another program.`,
		Example: `  phylo merge large.fasta
  phylo merge large.fasta --alrt 1000 --memory 4G -o Outgroup
  phylo merge large.fasta -t guide.nwk --method treemerge --max-size 200 --no-polish`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error { return a.merge(cmd, args, &f) },
	}
	f.input.register(cmd)
	f.model.register(cmd)
	f.choice.register(cmd)
	flags, o := cmd.Flags(), &f.pipeline
	addMergerFlags(cmd, &o.Method, &o.Distances)
	addMaxSizeFlag(cmd, &o.MaxSize)
	flags.StringVarP(&f.start, "tree", "t", "", "the `file` of a guide tree to use in place of a draft")
	flags.IntVar(&o.Iterations, "iterations", 1, "divide and merge this `number` of times, each guided by the last")
	flags.BoolVar(&f.noPolish, "no-polish", false, "keep the merged topology, which displays every subset tree")
	flags.BoolVar(&o.OwnModels, "subset-models", false, "fit the model afresh to each subset, instead of sharing the guide's")
	var words []string
	for _, strategy := range mergeSearches() {
		words = append(words, search.StrategyNames()[strategy])
	}
	flags.Var(wordFlag[uint8]{value: &f.search, words: words}, "search", "the `kind` of search for the subsets and the polish: "+strings.Join(words, ", "))
	f.registerBranchTests(cmd)
	f.registerRooting(cmd)
	a.addAnalysisFlags(cmd)
	a.addShardFlag(cmd, "subsets")
	cmd.AddCommand(newMergeSplitCommand(a), newMergeTreesCommand(a))
	return cmd
}

func addMergerFlags(cmd *cobra.Command, method *dtm.Method, distances *dtm.Distances) {
	cmd.Flags().Var(wordFlag[dtm.Method]{value: method, words: dtm.MethodNames()},
		"method", "the `merger`: gtm, treemerge, njmerge or inc (Constrained-INC)")
	cmd.Flags().Var(wordFlag[dtm.Distances]{value: distances, words: dtm.DistanceNames()},
		"distances", "the `unit` of paths in the guide, for all mergers but gtm: edges or lengths")
}

func addMaxSizeFlag(cmd *cobra.Command, size *int) {
	cmd.Flags().IntVar(size, "max-size", dtm.DefaultMaxSize, "the largest `number` of taxa in a subset")
}

func checkMaxSize(size int) error {
	if size < 4 {
		return fault.Input("--max-size is %d; give 4 or more, since a smaller subset has only one tree", size)
	}
	return nil
}

func (a *app) merge(cmd *cobra.Command, args []string, f *mergeFlags) error {
	o := &f.pipeline
	o.Polish, f.options.Merge = !f.noPolish, o
	f.options.Searches, f.options.Search = 1, search.Options{Strategy: mergeSearches()[f.search], Patience: 1}
	errs := []error{f.settle(cmd), checkMaxSize(o.MaxSize)}
	if o.Iterations < 1 || o.Iterations > maxIterations {
		errs = append(errs, fault.Input("--iterations is %d; give a number from 1 to %d", o.Iterations, maxIterations))
	} else if o.Iterations > 1 && a.files.shard.Count > 0 {
		errs = append(errs, fault.Input("--shard divides the subsets of one iteration; leave it or --iterations out"))
	}
	if !cmd.Flags().Changed("max-size") {
		o.MaxSize = 0
	}
	guide, err := readOptionalTree(cmd, f.start)
	if err := errors.Join(append(errs, err)...); err != nil {
		return err
	}
	return a.inferOne(cmd, args, &f.inferFlags, guide)
}
