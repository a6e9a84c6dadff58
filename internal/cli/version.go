package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
)

// version is the program's version, as the changelog gives it.
const version = "0.1.0"

func newVersionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  phylo version\n  phylo version --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if a.json {
				return a.printJSON(struct {
					Go       string `json:"go"`
					Platform string `json:"platform"`
				}{runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH})
			}
			return a.print(fmt.Appendf(nil, "phylo %s\n", version))
		},
	}
}
