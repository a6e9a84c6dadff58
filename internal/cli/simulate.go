package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
	"phylo/internal/branchwise"
	"phylo/internal/evaluate"
	"phylo/internal/fault"
	"phylo/internal/run"
	"phylo/internal/simulate"
	"phylo/internal/textio"
	"phylo/internal/tree"
)

// The limits keep what simulate writes within what the readers take.
const (
	maxSimulatedTaxa  = tree.MaxNodes / 2
	maxSimulatedCells = 4_000_000_000
	maxReplicates     = 1_000_000
	maxMeanLength     = 1000
	maxSiteRate       = 1_000_000
	maxRateSpread     = 3
)

// plainOutgroup matches a word that is not t and a number.
var plainOutgroup = regexp.MustCompile(`^([^t\W]\w*|t|t\w*[^\d\W]\w*)$`)

// simulation is the simulate command: its flags, and then what they stand for.
type simulation struct {
	modelText, treePath, treeOut, folder          string
	schemePath, ratesPath, ancestorsOut, outgroup string
	taxa, sites, replicates                       int
	meanLength, rateSpread                        float64
	redo                                          bool

	varying varyingFlags

	*app
	marks    []branchwise.Selection // in the given tree
	drawn    *branchwise.Saved      // the heterogeneous model of a lone alignment
	evolver  evolver
	alphabet *alphabet.Alphabet
	models   []string   // with their values, by partition
	given    *tree.Tree // nil when trees are random
	inputs   []string
}

func newSimulateCommand(a *app) *cobra.Command {
	s := &simulation{app: a}
	cmd := &cobra.Command{
		Use:     "simulate -m MODEL (-t TREE | --taxa N) --sites N",
		GroupID: groupAlignments,
		Short:   "Simulate an alignment along a given or a random tree",
		Long: `Simulate an alignment without gaps and print it as FASTA. The model decides the
type of data, and braces give its values; the full model and the seed go to
standard error. --taxa draws a clocklike Yule tree, a new one for each replicate.

With --out, the alignments are FOLDER/replicate-1.fasta and so on, and the result
is a table of the files.

For data that no single model fits, -p gives each block of sites its own model,
--site-rates gives each site its own rate, and -m 'M8{kappa,p0,p,q,omega}' evolves
codons under selection.`,
		Example: `  phylo simulate -m 'HKY{4}+F{0.3,0.2,0.2,0.3}+G4{0.5}' --taxa 50 --sites 1000 --tree-out true.nwk > sim.fasta
  phylo simulate -m 'LG+G4{0.8}' -t genes.treefile --sites 400 --replicates 100 --out replicates
  phylo simulate -m MULTI4_MK+ASC --taxa 30 --sites 200
  phylo simulate -m 'JC+NDCH2{30,60}+NDRH2{40,80}' --taxa 20 --sites 1000
  phylo simulate -m JC -t tree.nwk --sites 5000 --branch A,C --class-model 'F81+F{0.1,0.4,0.4,0.1}'
  phylo simulate -m 'M8{3,0.95,0.3,1.5,2}' --taxa 20 --sites 900 --tree-out true.nwk --ancestors nodes.fasta`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var err error
			if s.modelText, err = s.varying.read(s.modelText); err != nil {
				return err
			}
			if err := errors.Join(s.checkFlags(cmd.Flags().Changed), s.checkVarying(cmd.Flags().Changed)); err != nil {
				return err
			}
			if err := s.load(); err != nil {
				return err
			}
			if s.folder != "" {
				return s.writeReplicates(cmd.Context())
			}
			return s.printOne(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&s.modelText, "model", "m", "", "the substitution `model`, with values in braces")
	flags.StringVarP(&s.treePath, "tree", "t", "", "simulate along the tree in this `file`")
	flags.IntVar(&s.taxa, "taxa", 0, "simulate along a random tree with this `number` of tips")
	flags.Float64Var(&s.meanLength, "mean-length", 0.05, "the mean branch `length` of a random tree, in substitutions per site")
	flags.Float64Var(&s.rateSpread, "rate-spread", 0, "break a random tree's clock: the standard `deviation` of the logarithm of each branch's rate")
	flags.StringVarP(&s.outgroup, "outgroup", "o", "", "add a tip of this `name` at the root of a random tree")
	flags.StringVarP(&s.schemePath, "partitions", "p", "", "a partition `file` that gives blocks of sites their own models")
	flags.StringVar(&s.ratesPath, "site-rates", "", "multiply each site's rate by a number from this `file`")
	flags.StringVar(&s.ancestorsOut, "ancestors", "", "write the sequences of the inner nodes to this `file`, the root's first")
	flags.IntVar(&s.sites, "sites", 0, "the `number` of sites")
	flags.StringVar(&s.treeOut, "tree-out", "", "write the true tree to this `file`, a line for each replicate")
	flags.IntVar(&s.replicates, "replicates", 1, "the `number` of alignments; needs --out")
	flags.StringVar(&s.folder, "out", "", "write the alignments to this `folder`")
	s.varying.register(cmd)
	flags.BoolVar(&s.redo, "redo", false, "replace the replicates that the folder already holds")
	return cmd
}

func (s *simulation) checkFlags(given func(flag string) bool) error {
	var errs []error
	refuseIf := func(wrong bool, format string, args ...any) {
		if wrong {
			errs = append(errs, fault.Input(format, args...))
		}
	}
	random, saved := given("taxa"), s.varying.saved != nil
	refuseIf(s.modelText == "" && !saved && s.schemePath == "", "give a model with -m, such as -m 'HKY{4}+F{0.3,0.2,0.2,0.3}+G4{0.5}'")
	refuseIf(random == (s.treePath != "") && !saved, "give either a tree with -t or the size of a random one with --taxa")
	refuseIf(random && (s.taxa < 2 || s.taxa > maxSimulatedTaxa), "--taxa must be from 2 to %d", maxSimulatedTaxa)
	refuseIf(s.treePath != "" && given("mean-length"), "--mean-length is for random trees; the tree of -t keeps its own lengths")
	refuseIf(!(s.meanLength > 0 && s.meanLength <= maxMeanLength), "--mean-length must be above 0 and at most %d", maxMeanLength)
	refuseIf(s.sites < 1 && (given("sites") || s.schemePath+s.ratesPath == ""), "give the length of the alignment with --sites, as a number from 1")
	refuseIf(s.replicates < 1 || s.replicates > maxReplicates, "--replicates must be from 1 to %d", maxReplicates)
	refuseIf(s.replicates > 1 && s.folder == "", "--replicates needs a folder to write to; add --out FOLDER")
	refuseIf(s.treePath != "" && (given("rate-spread") || given("outgroup")), "--rate-spread and -o are for random trees; the tree of -t stays as it is")
	refuseIf(!(s.rateSpread >= 0 && s.rateSpread <= maxRateSpread), "--rate-spread must be from 0 to %d", maxRateSpread)
	refuseIf(given("outgroup") && !plainOutgroup.MatchString(s.outgroup), "-o must be one word of letters, digits and underscores, unlike the other tips' t1, t2 and so on")
	refuseIf(s.ancestorsOut == "-", "standard output holds the alignment; give --ancestors a file")
	refuseIf(s.ancestorsOut != "" && filepath.Clean(s.ancestorsOut) == filepath.Clean(s.treeOut), "--ancestors and --tree-out name the same file; give each its own")
	refuseIf(s.treeOut == "-", "standard output holds the alignment; give --tree-out a file, or use --json to get both")
	return errors.Join(errs...)
}

func (s *simulation) load() error {
	err := s.loadModels()
	if err != nil {
		return err
	}
	if s.treePath != "" {
		if s.given, err = tree.ReadOne(s.treePath, s.stdin); err != nil {
			return err
		}
		s.inputs = append(s.inputs, s.treePath)
	}
	if s.given != nil {
		if s.varying.classModels != nil {
			s.marks = branchwise.TakeMarks(s.given, func(string) bool { return false })
		}
		if err := s.makeNamesOneWord(); err != nil {
			return err
		}
		s.taxa = len(s.given.Tips())
	}
	cells := float64(s.taxa) * float64(s.sites)
	if s.ancestorsOut != "" {
		cells *= 2
	}
	if cells > maxSimulatedCells {
		return fault.Input("%d taxa of %d sites pass the limit of 4 billion cells; ask for fewer", s.taxa, s.sites)
	}
	const perTaxon = 400 // for the tree and the names
	if allowed, by := s.allowedMemory(); cells+perTaxon*float64(s.taxa) > float64(allowed) {
		return fault.Input("the alignment alone needs %.0f MB, more than %s allows; raise that or ask for less", (cells+perTaxon*float64(s.taxa))/1e6, by)
	}
	s.console.Notef("Seed: %d", s.seed)
	return nil
}

// makeNamesOneWord puts underscores for spaces in the given tree's tips, since a
// FASTA name ends at the first space. The tips of the original still match them.
func (s *simulation) makeNamesOneWord() error {
	original, changed := map[string]string{}, false
	for _, tip := range s.given.Tips() {
		name := s.given.Name(tip)
		word := strings.ReplaceAll(name, " ", "_")
		changed = changed || word != name
		if strings.ContainsFunc(word, unicode.IsControl) {
			return s.given.Errorf(tip, "the name %q holds a tab or another control character, which FASTA cannot; rename the tip", name)
		}
		if other, taken := original[word]; taken {
			return s.given.Errorf(tip, "tips %q and %q would both be %s in FASTA; rename one", other, name, word)
		}
		original[word] = name
		s.given.SetName(tip, word)
	}
	if changed {
		s.console.Notef("Spaces in the names of %s are written as underscores, since a FASTA name is one word.", textio.Name(s.treePath))
	}
	return nil
}

// treeOf returns the tree of a replicate, counted from 1. It does not depend on the model or the sites.
func (s *simulation) treeOf(replicate int) *tree.Tree {
	t := s.given
	if t == nil {
		rng := run.Stream(s.seed, "simulated tree", replicate)
		if t = simulate.Tree(s.taxa, s.meanLength, rng); s.outgroup != "" {
			simulate.AddOutgroup(t, s.outgroup)
		}
		simulate.Unclock(t, s.rateSpread, rng)
	}
	if s.ancestorsOut != "" {
		return evaluate.NameNodes(t)
	}
	return t
}

func (s *simulation) rowsOf(t *tree.Tree, replicate int, ancestors bool) (simulate.Rows, error) {
	return s.evolver.Evolve(t, s.sites, ancestors, run.Stream(s.seed, "simulated sequences", replicate))
}

func (s *simulation) sequencesOf(t *tree.Tree, replicate int) (names []string, rows [][]alphabet.Code, err error) {
	all, err := s.rowsOf(t, replicate, false)
	if err != nil {
		return nil, nil, err
	}
	return t.TipNames(), all.Of(t.Tips()), nil
}

// writeTruth writes the trees and the ancestors, if they were asked for.
func (s *simulation) writeTruth() error {
	if err := s.writeEach(s.ancestorsOut, s.writeAncestors); err != nil {
		return err
	}
	return s.writeEach(s.treeOut, func(w io.Writer, replicate int) error {
		_, err := fmt.Fprintln(w, s.treeOf(replicate).Newick())
		return err
	})
}

func (s *simulation) writeEach(path string, write func(w io.Writer, replicate int) error) error {
	if path == "" {
		return nil
	}
	return run.WriteOutput(path, s.inputs, func(w io.Writer) error {
		for i := range s.replicates {
			if err := write(w, i+1); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *simulation) printOne(ctx context.Context) error {
	t := s.treeOf(1)
	names, rows, err := s.sequencesOf(t, 1)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	if err := s.writeTruth(); err != nil {
		return err
	}
	if !s.json {
		return alignment.WriteFASTA(s.stdout, names, rows, s.alphabet)
	}
	type sequence struct {
		Name     string `json:"name"`
		Sequence string `json:"sequence"`
	}
	sequences := make([]sequence, len(rows))
	for i, row := range rows {
		for site, code := range row {
			row[site] = s.alphabet.Symbols[code]
		}
		sequences[i] = sequence{names[i], string(row)}
	}
	return s.printJSON(struct {
		simulated
		Tree          string            `json:"tree"`
		Sequences     []sequence        `json:"sequences"`
		Heterogeneous *branchwise.Saved `json:"heterogeneous,omitempty"`
	}{s.describe(), t.Newick(), sequences, s.drawn})
}

// simulated holds the JSON keys that every simulation has.
type simulated struct {
	// Model is empty if there are several, which Models then lists.
	Model  string   `json:"model"`
	Models []string `json:"models,omitempty"`
	Taxa   int      `json:"taxa"`
	Sites  int      `json:"sites"`
}

func (s *simulation) describe() simulated {
	d := simulated{Models: s.models, Taxa: s.taxa + min(len(s.outgroup), 1), Sites: s.sites}
	if len(s.models) == 1 {
		d.Model, d.Models = s.models[0], nil
	}
	return d
}
