package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/alignment"
	"phylo/internal/fault"
	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/report"
	"phylo/internal/run"
)

func newCheckCommand(a *app) *cobra.Command {
	var input inputFlags
	var scheme string
	cmd := &cobra.Command{
		Use:     "check ALIGNMENT|FOLDER...",
		GroupID: groupAlignments,
		Short:   "List an alignment's faults, its sizes and the memory a search needs",
		Long: `Read an alignment and its partitions as an analysis would, and list every fault
at once, with exit status 2. If there is none, print a row for the whole and,
where there are several partitions, a row for each:

  partition    the partition's name, or "all"
  type         dna, protein, standard or mixed
  taxa         taxa that have data
  distinct     taxa once identical sequences are set aside (the whole only)
  sites        sites that are analysed
  patterns     distinct columns
  constant     sites that one state could explain, or that have no data
  informative  sites with two states that each occur twice or more
  missing      the share of cells that are gaps or unknown
  memory_mb    megabytes that a tree search needs (the whole only)
  threads      roughly how many threads one search can keep busy (the whole only)

A folder, several files or a list of files gets those rows for each locus, and
exit status 3 if any has a fault.`,
		Example: `  phylo check genes.fasta
  phylo check genes.phy -p genes.part --json
  phylo check genes/ --concatenate --scheme-out genes.nex`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if scheme != "" && input.isBatch(args) {
				return fault.Input("--scheme-out is for one alignment; add --concatenate to join the genes")
			}
			a.files.noFiles = true
			return a.eachAlignment(cmd, args, batch{input: &input, one: func(a *app, input inputFlags, args []string) error {
				return a.check(cmd, args, &input, scheme)
			}})
		},
	}
	input.register(cmd)
	input.registerList(cmd)
	cmd.Flags().StringVar(&scheme, "scheme-out", "", "write the partitions, as they are analysed, to this NEXUS `file`")
	return cmd
}

func (a *app) check(cmd *cobra.Command, args []string, input *inputFlags, scheme string) error {
	d, path, err := input.load(cmd, args)
	if err != nil {
		return err
	}
	a.announce(d)
	if err := checkModels(input.partitions, d); err != nil {
		return err
	}
	if scheme != "" {
		if err := writeOutput(scheme, input.files(args), d.Scheme().Write); err != nil {
			return err
		}
	}
	return a.analyse(cmd, analysis{inputs: []string{path}, compute: func(context.Context, *run.Checkpoint) (analysisResult, error) {
		return a.presentCheck(summarise(d)), nil
	}})
}

// checkModels reports the models of a partition file that an analysis would refuse.
func checkModels(file string, d *alignment.Dataset) error {
	var errs []error
	for _, p := range d.Parts {
		if p.Model == "" || strings.EqualFold(p.Model, "auto") || strings.EqualFold(p.Model, "MFP") {
			continue
		}
		if _, err := models.Parse(p.Model, p.Alphabet, p.Counts); err != nil {
			errs = append(errs, fault.At(file, 0, "partition %s: %w", p.Name, err))
		}
	}
	return errors.Join(errs...)
}

// sizes describes an alignment or one of its partitions.
type sizes struct {
	Type        string  `json:"type"`
	Taxa        int     `json:"taxa"`
	Sites       int     `json:"sites"`
	Patterns    int     `json:"patterns"`
	Constant    int     `json:"constant_sites"`
	Informative int     `json:"informative_sites"`
	Missing     float64 `json:"missing"`
}

type partitionSizes struct {
	Name  string `json:"name"`
	Model string `json:"model,omitempty"`
	sizes
}

type checkResult struct {
	sizes
	Distinct   int              `json:"distinct_taxa"`
	Memory     int64            `json:"memory_bytes"`
	Threads    int              `json:"threads"`
	Empty      []string         `json:"empty_taxa"`
	Identical  [][]string       `json:"identical_taxa"`
	Partitions []partitionSizes `json:"partitions"`
}

func summarise(d *alignment.Dataset) checkResult {
	reduced, copies := d.Distinct()
	r := checkResult{
		Type: d.Type(), Taxa: len(d.Taxa), Patterns: d.Patterns(),
		Distinct: len(reduced.Taxa), Memory: likelihood.SearchBytes(reduced), Threads: usefulThreads(reduced),
		Empty: append([]string{}, d.Empty...), Identical: [][]string{},
	}
	for _, group := range copies {
		if len(group) > 1 {
			r.Identical = append(r.Identical, d.Subset(group).Taxa)
		}
	}
	missing := 0
	for _, p := range d.Parts {
		cells := p.MissingCells()
		part := sizes{
			Type: alignment.TypeName(p.Alphabet.Type), Sites: len(p.Columns), Patterns: len(p.Weights),
			Constant: p.ConstantSites(), Informative: p.InformativeSites(),
			Missing: float64(cells) / float64(len(p.Rows)*len(p.Columns)),
		}
		for taxon := range p.Rows {
			if p.Has(taxon) {
				part.Taxa++
			}
		}
		r.Partitions = append(r.Partitions, partitionSizes{p.Name, p.Model, part})
		r.Sites += part.Sites
		r.Constant += part.Constant
		r.Informative += part.Informative
		missing += cells
	}
	r.Missing = float64(missing) / float64(r.Taxa*r.Sites)
	return r
}

// usefulThreads is a rule of thumb: one for each 1,000 patterns of DNA or 50 of protein, whose
// sites threads share, and for each 500 taxa, whose parts of the tree they share.
func usefulThreads(d *alignment.Dataset) int {
	work := 0
	for _, p := range d.Parts {
		work += len(p.Weights) * p.Alphabet.States * (p.Alphabet.States + 1)
	}
	return min(max(work/20_000+len(d.Taxa)/500, 1), 32)
}

func (a *app) presentCheck(r checkResult) analysisResult {
	if a.memory > 0 && r.Memory > a.memory {
		a.console.Warnf("a search needs %d MB of memory, more than --memory allows", megabytes(r.Memory))
	}
	table := &report.Table{Columns: []string{"partition", "type", "taxa", "distinct", "sites", "patterns", "constant", "informative", "missing", "memory_mb", "threads"}}
	row := func(name string, s sizes, distinct, memory, threads any) {
		table.Rows = append(table.Rows, []any{name, s.Type, s.Taxa, distinct, s.Sites, s.Patterns, s.Constant, s.Informative, report.Fixed(s.Missing, 4), memory, threads})
	}
	row("all", r.sizes, r.Distinct, megabytes(r.Memory), r.Threads)
	if len(r.Partitions) > 1 {
		for _, p := range r.Partitions {
			row(p.Name, p.sizes, nil, nil, nil)
		}
	}
	return analysisResult{table: table, json: r}
}

func megabytes(bytes int64) int64 { return (bytes + 999_999) / 1_000_000 }
