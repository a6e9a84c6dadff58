// Package cli is the command line. Each command parses its flags, calls one
// analysis and hands the result to package report.
package cli

import (
	"github.com/spf13/cobra"
)

// The groups that the help sorts commands into, for cobra.Command.GroupID.
const (
	groupAnalyses   = "analyses"
	groupAlignments = "alignments"
	groupTrees      = "trees"
)

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "phylo",
		Short: "Infer, evaluate and compare phylogenetic trees",
		Long: `phylo infers, evaluates and compares phylogenetic trees.

Standard output is the result and nothing else; progress, notes and errors go to
standard error. A file named - is standard input.`,
		Example: `  phylo infer genes.fasta
  phylo infer genes.fasta -p genes.part -B 1000 --alrt 1000 -o Outgroup
  phylo tree draw genes.infer.treefile`,
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("phylo {{.Version}}\n")
	root.AddGroup(
		&cobra.Group{ID: groupAnalyses, Title: "Analyses:"},
		&cobra.Group{ID: groupAlignments, Title: "Alignments:"},
		&cobra.Group{ID: groupTrees, Title: "Trees:"},
	)
	a.addSharedFlags(root.PersistentFlags())
	root.AddCommand(
		newCheckCommand(a),
		newInferCommand(a),
		newEvaluateCommand(a),
		newSelectCommand(a),
		newCrossvalCommand(a),
		newMergeCommand(a),
		newHeteroCommand(a),
		newCompareCommand(a),
		newSimulateCommand(a),
		newTreeCommand(a),
		newVersionCommand(a),
	)
	return root
}
