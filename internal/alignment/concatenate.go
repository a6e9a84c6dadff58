package alignment

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"phylo/internal/alphabet"
	"phylo/internal/fault"
)

var (
	alignmentSuffix   = regexp.MustCompile(`(?i)\.(fa|fas|fast|fasta|fna|faa|fsa|afa|mfa|a2m|aln|ali|msa|phy|phylip|nuc|nex|nexus|nxs|clw|clustal|sto|stk|stockholm)$`)
	compressionSuffix = regexp.MustCompile(`(?i)\.(gz|xz|zst|bz2)$`)
	// These are the files that lie beside alignments: results, notes, indices and editors' backups.
	companionSuffix = regexp.MustCompile(`(?i)(\.(treefile|tre|tree|trees|nwk|newick|log|json|html|tsv|csv|md|pdf|fai|part|partitions|iqtree|ckp|checkpoint|lock|bak|ufboot|boottrees|sitelh|damaged|tmp-[0-9a-f]{8})|^slurm-.*\.out|~|^readme.*|^thumbs\.db|^desktop\.ini)$`)
)

// LocusName returns the name of an alignment file without its folder and its usual endings.
func LocusName(path string) string {
	name := compressionSuffix.ReplaceAllString(filepath.Base(path), "")
	if short := alignmentSuffix.ReplaceAllString(name, ""); short != "" {
		return short
	}
	return name
}

// Files replaces each folder among paths with the alignments in it, sorted by name. It passes over
// hidden files and, returning them as skipped, subfolders and files such as trees, logs and tables.
func Files(paths []string) (files, skipped []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			files = append(files, path) // reading it will say what is wrong
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, nil, fault.Input("%w", err)
		}
		before := len(files)
		for _, entry := range entries {
			switch name := entry.Name(); {
			case strings.HasPrefix(name, "."):
			case entry.IsDir() || companionSuffix.MatchString(compressionSuffix.ReplaceAllString(name, "")):
				skipped = append(skipped, filepath.Join(path, name))
			default:
				files = append(files, filepath.Join(path, name))
			}
		}
		if len(files) == before {
			return nil, nil, fault.At(path, 0, "the folder holds no alignments")
		}
	}
	return files, skipped, nil
}

// Concatenate reads genes from files and folders, and joins them by taxon name in the order of
// their own names. A taxon has gaps for the genes that it lacks. The error lists every gene's faults.
func Concatenate(paths []string, o ReadOptions) (*Alignment, error) {
	files, skipped, err := Files(paths)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 || slices.Contains(files, "-") {
		return nil, fault.Input("genes to concatenate must be files or a folder")
	}
	slices.SortStableFunc(files, func(a, b string) int { return strings.Compare(LocusName(a), LocusName(b)) })
	var genes []*Alignment
	var names []string
	var errs []error
	for i, file := range files {
		names = append(names, LocusName(file))
		if i > 0 && names[i] == names[i-1] {
			errs = append(errs, fault.At(file, 0, "this file and %s are both the gene %s; remove or rename one", files[i-1], names[i]))
		}
		gene, err := Read(file, nil, o)
		if err == nil {
			err = gene.checkAsOneType()
			genes = append(genes, gene)
		}
		errs = append(errs, err)
	}
	if err := errors.Join(append(errs, SettleNames(genes))...); err != nil {
		return nil, err
	}
	title := paths[0]
	if len(paths) > 1 {
		title = "the concatenated genes"
	}
	a, err := concatenate(title, names, genes)
	if err == nil && len(skipped) > 0 {
		a.Notes = append(a.Notes, "not taken for genes: "+some(skipped))
	}
	return a, err
}

// checkAsOneType reports the cells that are foreign to the type of an alignment taken as a whole.
func (a *Alignment) checkAsOneType() error {
	if a.regions[0].kind != alphabet.Auto {
		return nil // checked on reading
	}
	f := faults{file: a.File}
	t := recognise(&a.seen)
	if c := newCoder(t, &a.seen, a.sets); c.foreignCells(&a.seen) > 0 {
		a.reportForeign(&f, columnRange(0, a.Sites), c, t)
	}
	return f.err()
}

func concatenate(title string, names []string, genes []*Alignment) (*Alignment, error) {
	a := &Alignment{File: title, Format: "concatenated", Genes: &Scheme{File: title}}
	index := map[string]int{}
	for g, gene := range genes {
		for _, name := range gene.Names {
			if _, known := index[name]; !known {
				index[name] = len(a.Names)
				a.Names = append(a.Names, name)
			}
		}
		a.addGene(names[g], gene)
		if err := checkDimensions(title, 0, len(a.Names), a.Sites); err != nil {
			return nil, err
		}
	}
	a.rows = make([]row, len(a.Names))
	for i := range a.rows {
		a.rows[i].cells = bytes.Repeat([]byte{'-'}, a.Sites)
	}
	start := 0
	for _, gene := range genes {
		table := identity()
		for i, members := range gene.sets {
			var ok bool
			if table[firstSet+i], ok = a.sets.cell([]byte(members)); !ok {
				return nil, fault.At(title, 0, "more than %d different sets of states, which is the limit; write the rarest as ?", maxSets)
			}
		}
		for i, r := range gene.rows {
			translate(a.rows[index[gene.Names[i]]].cells[start:], r.cells, table)
		}
		start += gene.Sites
	}
	a.seen = a.countAll()
	a.mergeMessages(genes)
	a.warnOfLookalikes()
	return a, nil
}

// addGene appends a gene's columns: a region and a partition for each of its data types.
func (a *Alignment) addGene(name string, gene *Alignment) {
	start := a.Sites
	for i, r := range gene.regions {
		if r.kind == alphabet.Auto {
			r.dataType = recognise(&gene.seen)
		}
		r.end += a.Sites
		p := Partition{Name: name, Type: r.kind, Ranges: []Range{{start + 1, r.end, 1}}}
		if len(gene.regions) > 1 {
			p.Name = fmt.Sprintf("%s_%d", name, i+1)
		}
		a.regions, a.Genes.Partitions = append(a.regions, r), append(a.Genes.Partitions, p)
		start = r.end
	}
	a.Sites = start
}

// mergeMessages keeps the genes' warnings, and one note of each kind, since thousands of genes may share it.
func (a *Alignment) mergeMessages(genes []*Alignment) {
	noted := map[string]bool{}
	for _, gene := range genes {
		a.Warnings = append(a.Warnings, gene.Warnings...)
		for _, note := range gene.Notes {
			if kind, _, _ := strings.Cut(strings.TrimPrefix(note, gene.File), ","); !noted[kind] {
				noted[kind] = true
				a.Notes = append(a.Notes, note)
			}
		}
	}
}

// warnOfLookalikes finds names that were probably meant to be one taxon.
func (a *Alignment) warnOfLookalikes() {
	first := map[string]string{}
	var pairs []string
	for _, name := range slices.Sorted(slices.Values(a.Names)) {
		key := strings.ToLower(strings.ReplaceAll(name, " ", "_"))
		if other, taken := first[key]; taken {
			pairs = append(pairs, fmt.Sprintf("%q and %q", other, name))
		} else {
			first[key] = name
		}
	}
	if len(pairs) > 0 {
		a.Warnings = append(a.Warnings, "these names differ only in letter case or underscores, and are kept as separate taxa: "+some(pairs))
	}
}
