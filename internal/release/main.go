// Release writes what an archive holds besides the program: shell completions,
// man pages, and the licences of the libraries. Its one argument is the folder for them.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"phylo/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: release FOLDER")
	}
	folder := os.Args[1]
	err := errors.Join(writeCompletions(filepath.Join(folder, "completions")), writeManual(filepath.Join(folder, "man")), writeLicences(filepath.Join(folder, "licences")))
	if err != nil {
		log.Fatal(err)
	}
}

func writeCompletions(folder string) error {
	root := cli.Commands()
	return errors.Join(
		os.MkdirAll(folder, 0o777),
		root.GenBashCompletionFileV2(filepath.Join(folder, "phylo.bash"), true),
		root.GenZshCompletionFile(filepath.Join(folder, "_phylo")),
		root.GenFishCompletionFile(filepath.Join(folder, "phylo.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(folder, "phylo.ps1")),
	)
}

func writeManual(folder string) error {
	root := cli.Commands()
	root.DisableAutoGenTag = true
	keepLayout(root)
	header := &doc.GenManHeader{Section: "1", Source: "phylo " + root.Version, Manual: "phylo manual"}
	return errors.Join(os.MkdirAll(folder, 0o777), doc.GenManTree(root, header, folder))
}

// keepLayout stops the help's columns from being reflowed, since cobra reads it as Markdown.
func keepLayout(cmd *cobra.Command) {
	if cmd.Long != "" {
		cmd.Long = "```\n" + cmd.Long + "\n```"
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { flag.Usage = strings.ReplaceAll(flag.Usage, "`", "") })
	for _, sub := range cmd.Commands() {
		keepLayout(sub)
	}
}

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)`)

// writeLicences copies the notices of Go and of every module that the program links on any platform.
func writeLicences(folder string) error {
	var lines []string
	for _, system := range []string{"linux", "darwin", "windows"} {
		list := exec.Command("go", "list", "-deps", "-f", `{{if .Standard}}go {{.Root}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Dir}}{{end}}`, "phylo/cmd/phylo")
		list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0"), os.Stderr
		text, err := list.Output()
		if err != nil {
			return err
		}
		lines = slices.AppendSeq(lines, strings.Lines(string(text)))
	}
	slices.Sort(lines)
	var errs []error
	for _, line := range slices.Compact(lines) {
		if module, source, found := strings.Cut(strings.TrimSpace(line), " "); found {
			errs = append(errs, copyLicences(source, filepath.Join(folder, strings.ReplaceAll(module, "/", "_")+".txt")))
		}
	}
	return errors.Join(errs...)
}

func copyLicences(source, target string) error {
	entries, err := os.ReadDir(source)
	if err != nil {
		return err
	}
	var all []byte
	for _, entry := range entries {
		if !entry.IsDir() && licenceName.MatchString(entry.Name()) {
			text, err := os.ReadFile(filepath.Join(source, entry.Name()))
			if err != nil {
				return err
			}
			all = fmt.Appendf(all, "%s\n", text)
		}
	}
	if all == nil {
		log.Printf("%s has no licence file; see that NOTICE covers it", source)
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(target), 0o777), os.WriteFile(target, all, 0o666))
}
