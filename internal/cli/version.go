package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"phylo/internal/kernel"
)

// version is the program's version, as the changelog gives it.
const version = "0.1.0"

func newVersionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, the commit and the kernel set in use",
		Example: "  phylo version\n  phylo version --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			kernels, err := kernel.Choose()
			if err != nil {
				return err
			}
			build := struct {
				Commit   string     `json:"commit"`
				Kernels  kernel.ISA `json:"kernels"`
				Go       string     `json:"go"`
				Platform string     `json:"platform"`
			}{commit(), kernels, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if a.json {
				return a.printJSON(build)
			}
			return a.print(fmt.Appendf(nil, "phylo %s (commit %s, %s kernels, %s, %s)\n", version, build.Commit, build.Kernels, build.Go, build.Platform))
		},
	}
}

// commit returns what Go noted of the checkout that the program was built in.
func commit() string {
	revision, mark := "unknown", ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				revision = fmt.Sprintf("%.12s", setting.Value)
			} else if setting.Key == "vcs.modified" && setting.Value == "true" {
				mark = "-modified"
			}
		}
	}
	return revision + mark
}

// Commands returns the tree of commands, for making their manual and shell completions.
func Commands() *cobra.Command { return newRootCommand(&app{}) }
