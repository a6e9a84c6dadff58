package cli

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/concordance"
	"phylo/internal/fault"
	"phylo/internal/report"
	"phylo/internal/run"
	"phylo/internal/split"
	"phylo/internal/tree"
)

// concordanceFlags are the flags of tree support that ask for concordance factors.
type concordanceFlags struct {
	genes    []string
	input    inputFlags
	quartets int
	table    string
}

func (f *concordanceFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.genes, "gene-trees", nil, "give gene concordance factors, from the trees in this `file` or folder; may be repeated")
	flags.StringVar(&f.input.alignment, "sites", "", "give site concordance factors, from the alignment in this `file` or the genes in this folder")
	flags.IntVar(&f.quartets, "quartets", 1000, "the `number` of quartets that --sites draws around each branch")
	flags.StringVar(&f.table, "table", "", "write every concordance and discordance factor to this `file`")
	f.input.registerReading(cmd)
}

func (f *concordanceFlags) wanted() bool { return len(f.genes) > 0 || f.input.alignment != "" }

func (f *concordanceFlags) check(cmd *cobra.Command, args []string) error {
	changed := cmd.Flags().Changed
	switch {
	case f.input.alignment == "" && slices.ContainsFunc([]string{"quartets", "type", "names", "dots"}, changed):
		return fault.Input("--quartets, --type, --names and --dots are for --sites; add that")
	case !f.wanted() && f.table != "":
		return fault.Input("--table is for --gene-trees and --sites; add one of them")
	case f.wanted() && (len(args) > 1 || changed("method") || changed("burnin")):
		return fault.Input("concordance factors take no replicates; give --gene-trees one file or folder, or repeat it, and use --append to keep other supports")
	case f.quartets < 1 || f.quartets > maxRepeats:
		return fault.Input("--quartets is %d; give a number from 1 to %d", f.quartets, maxRepeats)
	}
	return nil
}

// treeFile matches the names of files of trees, but not those of bootstrap replicates or of unfinished runs.
var (
	treeFile       = regexp.MustCompile(`(?i)^[^.].*\.(treefile|tre|tree|trees|nwk|newick|nw|bestTree)(\.gz)?$|^RAxML_bestTree\.`)
	unfinishedTree = regexp.MustCompile(`\.partial\.treefile$`)
)

// geneFiles replaces folders by the files of trees in them.
func (f *concordanceFlags) geneFiles(reference string) (files []string, err error) {
	for _, path := range f.genes {
		entries, err := os.ReadDir(path)
		if err != nil {
			files = append(files, path)
			continue
		}
		before := len(files)
		for _, entry := range entries {
			file := filepath.Join(path, entry.Name())
			if _, isReference := run.SameFileAs(file, []string{reference}); treeFile.MatchString(entry.Name()) && !unfinishedTree.MatchString(file) && !isReference {
				files = append(files, file)
			}
		}
		if len(files) == before {
			return nil, fault.At(path, 0, "the folder holds no file named like .treefile, .tre or .nwk; join the gene trees in one file")
		}
	}
	return files, nil
}

// branchFactors are one branch's figures, in percent but for the counts. Undefined ones are nil.
type branchFactors map[string]any

func (a *app) concordance(cmd *cobra.Command, path string, f *concordanceFlags, keep bool) error {
	files, err := f.geneFiles(path)
	if err != nil {
		return err
	}
	t, err := a.readReference(path, append(slices.Clip(files), f.input.alignment))
	if err != nil {
		return err
	}
	reference := concordance.NewReference(t)
	factors := make([]branchFactors, len(reference.Branches))
	for i := range factors {
		factors[i] = branchFactors{}
	}
	columns, labels := []string{"from", "to", "taxa"}, []string{}
	if len(files) > 0 {
		columns, labels = append(columns, "gcf", "gdf1", "gdf2", "gdfp", "genes"), append(labels, "gcf")
		if err := a.geneFactors(cmd.Context(), reference, files, factors); err != nil {
			return err
		}
	}
	if f.input.alignment != "" {
		columns, labels = append(columns, "scf", "sdf1", "sdf2", "sites"), append(labels, "scf")
		if err := a.siteFactors(cmd, reference, f, factors); err != nil {
			return err
		}
	}
	table, branches := labelConcordance(t, reference, factors, columns, labels, keep)
	if f.table != "" {
		if err := writeOutput(f.table, slices.Concat(files, f.input.files(nil), []string{path}), table.WriteTSV); err != nil {
			return err
		}
	}
	if a.json {
		return a.printJSON(map[string]any{"tree": t.Newick(), "labels": labels, "branches": branches})
	}
	return a.print(newickLine(t.Newick()))
}

// setShares sets factors from the shares for a branch, its alternatives and the rest. A polytomy has no two alternatives.
func (f branchFactors) setShares(b concordance.Branch, names []string, shares ...float64) {
	for i, name := range names {
		if f[name] = nil; !math.IsNaN(shares[i]) && (i == 0 || b.Resolved()) {
			f[name] = math.Round(1e4*shares[i]) / 100
		}
	}
}

func (a *app) geneFactors(ctx context.Context, reference *concordance.Reference, files []string, factors []branchFactors) error {
	counts := make([]concordance.GeneCounts, len(factors))
	if err := a.eachTree(ctx, files, func(t sourcedTree) error { return reference.AddGene(counts, t.Tree) }); err != nil {
		return err
	}
	for i, c := range counts {
		share := func(count int) float64 { return float64(count) / float64(c.Decisive) }
		factors[i]["genes"] = c.Decisive
		factors[i].setShares(reference.Branches[i], []string{"gcf", "gdf1", "gdf2", "gdfp"},
			share(c.With[0]), share(c.With[1]), share(c.With[2]), share(c.Decisive-c.With[0]-c.With[1]-c.With[2]))
	}
	return nil
}

func (a *app) siteFactors(cmd *cobra.Command, reference *concordance.Reference, f *concordanceFlags, factors []branchFactors) error {
	info, err := os.Stat(f.input.alignment)
	f.input.concatenate = err == nil && info.IsDir()
	d, _, err := f.input.load(cmd, nil)
	if err != nil {
		return err
	}
	a.announce(d)
	sites, err := reference.Sites(cmd.Context(), d, concordance.SiteOptions{Quartets: f.quartets, Seed: a.seed, Threads: a.threads})
	for i, s := range sites {
		if s.Decisive == 0 {
			s.For = [3]float64{math.NaN(), math.NaN(), math.NaN()}
		}
		factors[i]["sites"] = math.Round(100*s.Decisive) / 100
		factors[i].setShares(reference.Branches[i], []string{"scf", "sdf1", "sdf2"}, s.For[:]...)
	}
	return err
}

// labelConcordance labels t, and lists its branches, each by two taxa whose last common ancestor it leads to.
func labelConcordance(t *tree.Tree, reference *concordance.Reference, factors []branchFactors, columns, labels []string, keep bool) (*report.Table, []branchFactors) {
	texts, counts := make([]string, t.Len()), t.TipCounts()
	first, last := t.OuterTips()
	table, branches := &report.Table{Columns: columns}, []branchFactors{}
	for _, node := range t.PreOrder() {
		if reference.BranchOf[node] < 0 {
			continue
		}
		f := factors[reference.BranchOf[node]]
		fields := make([]string, len(labels))
		for i, name := range labels {
			if percent, defined := f[name].(float64); defined {
				fields[i] = split.Percent(percent / 100)
			}
		}
		if texts[node] = strings.Join(fields, "/"); f["from"] != nil {
			continue // the other half of the branch at the root
		}
		f["from"], f["to"], f["taxa"] = t.Name(first[node]), t.Name(last[node]), counts[node]
		row := make([]any, len(columns))
		for i, name := range columns {
			row[i] = f[name]
		}
		table.Rows, branches = append(table.Rows, row), append(branches, f)
	}
	labelBranches(t, texts, keep)
	return table, branches
}
