package cli

import (
	"github.com/spf13/cobra"

	"phylo/internal/fault"
	"phylo/internal/search"
)

func addPatienceFlag(cmd *cobra.Command, patience *int) {
	cmd.Flags().IntVar(patience, "patience", 1, "with --search holdout, stop after this `number` of rounds in a row that the held-out sites do not favour")
}

// checkHoldout refuses flags that would have no effect on a search.
func checkHoldout(cmd *cobra.Command, o search.Options) error {
	switch {
	case o.Patience < 1:
		return fault.Input("--patience is %d; give a number of rounds, such as 1 or 5", o.Patience)
	case o.Strategy != search.Holdout && cmd.Flags().Changed("patience"):
		return fault.Input("--patience is for --search holdout; add that")
	case o.Strategy == search.Holdout && o.Stop != search.Epsilon:
		return fault.Input("--search holdout has its own stopping rule; leave --stop out")
	}
	return nil
}
