package cli

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/fault"
	"phylo/internal/split"
)

func newTreeConsensusCommand(a *app) *cobra.Command {
	var method uint8
	var percent float64
	var burnIn burnInFlag
	cmd := &cobra.Command{
		Use:   "consensus [TREES...]",
		Short: "Summarise trees by the splits that they agree on",
		Long: `Print the unrooted consensus of trees that all have the same taxa.

  majority  the splits of more than half of the trees
  strict    the splits of every tree
  greedy    the majority's splits, and then the commonest that fit

Labels are the percentage of trees that have the split. A branch's length is its
mean over those trees.`,
		Example: `  phylo tree consensus replicates.nwk
  phylo tree consensus run1.t run2.t --burnin 25%
  cat genes/*.treefile | phylo tree consensus --method greedy`,
		RunE: func(cmd *cobra.Command, args []string) error {
			threshold := []float64{split.Majority, split.Strict, split.Greedy}[method]
			if cmd.Flags().Changed("threshold") {
				if cmd.Flags().Changed("method") {
					return fault.Input("give either --method or --threshold")
				}
				if percent != 0 && !(percent > 1 && percent <= 100) {
					return fault.Input("--threshold is a percentage, above 1 and up to 100, such as 70; it cannot be %g", percent)
				}
				threshold = percent / 100
			}
			var counter split.Counter
			if err := a.eachSampled(cmd.Context(), args, burnIn, func(t sourcedTree) error { return counter.Add(t.Tree) }); err != nil {
				return err
			}
			return a.printSummaryTree(counter.Consensus(threshold), counter.Trees())
		},
	}
	cmd.Flags().Var(wordFlag[uint8]{value: &method, words: []string{"majority", "strict", "greedy"}}, "method", "the `rule`: majority, strict or greedy")
	cmd.Flags().Float64Var(&percent, "threshold", 0, "keep the splits of more than this `percentage` of the trees")
	burnIn.register(cmd)
	return cmd
}

// burnInFlag is how much to discard from the start of each file: a count of
// trees if it is 1 or more, and otherwise a share.
type burnInFlag float64

func (f *burnInFlag) register(cmd *cobra.Command) {
	cmd.Flags().Var(f, "burnin", "discard this `amount` from the start of each file: a count, or a share such as 25%")
}

func (f *burnInFlag) Type() string   { return "amount" }
func (f *burnInFlag) String() string { return strconv.FormatFloat(float64(*f), 'g', -1, 64) }

func (f *burnInFlag) Set(text string) error {
	text, isPercent := strings.CutSuffix(text, "%")
	value, err := strconv.ParseFloat(text, 64)
	if isPercent {
		value /= 100
	}
	if err != nil || value < 0 || math.IsNaN(value) || value >= 1 && (isPercent || value != math.Trunc(value)) {
		return errors.New("give a number of trees, or a share such as 25% or 0.25")
	}
	*f = burnInFlag(value)
	return nil
}

// eachSampled is eachTree without each file's burn-in. It visits at least one tree of every file.
func (a *app) eachSampled(ctx context.Context, args []string, burnIn burnInFlag, visit func(sourcedTree) error) error {
	paths, err := a.treePaths(args)
	if err != nil {
		return err
	}
	for _, path := range paths {
		var last sourcedTree
		var held []sourcedTree // a share is known only at the end of the file
		err := a.eachTree(ctx, []string{path}, func(t sourcedTree) error {
			if last = t; burnIn > 0 && burnIn < 1 {
				held = append(held, t)
			} else if burnInFlag(t.index) > burnIn {
				return visit(t)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if burnInFlag(last.index) <= burnIn {
			return fault.At(last.file, 0, "the burn-in discards all of its %d trees; give a smaller --burnin", last.index)
		}
		// The nudge keeps 29% of 100 from rounding down to 28.
		discard := int(float64(burnIn)*float64(len(held)) + 1e-9)
		for _, t := range held[min(discard, max(0, len(held)-1)):] {
			if err := visit(t); err != nil {
				return err
			}
		}
	}
	return nil
}
