package cli

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
	"phylo/internal/fault"
	"phylo/internal/models"
	"phylo/internal/problem"
	"phylo/internal/simulate"
	"phylo/internal/textio"
	"phylo/internal/tree"
)

// evolver is a simulate.Design or a codon model.
type evolver interface {
	Evolve(t *tree.Tree, sites int, ancestors bool, rng *rand.Rand) (simulate.Rows, error)
}

// loadModels settles how the sites evolve, and how many there are.
func (s *simulation) loadModels() error {
	if simulate.IsM8(s.modelText) {
		return s.loadCodons()
	}
	var design simulate.Design
	var err error
	if s.ratesPath != "" {
		if design.Rates, err = readSiteRates(s.ratesPath, s.stdin); err != nil {
			return err
		}
		if s.sites != 0 && s.sites != len(design.Rates) {
			return fault.At(textio.Name(s.ratesPath), 0, "there are %d rates for %d sites; give one for each site", len(design.Rates), s.sites)
		}
		s.inputs, s.sites = append(s.inputs, s.ratesPath), len(design.Rates)
	}
	if s.schemePath != "" {
		design.Blocks, err = s.loadBlocks()
	} else if design.Blocks = make([]simulate.Block, 1); s.varying.saved != nil {
		design.Blocks[0].Model, err = s.loadSaved()
	} else {
		design.Blocks[0].Model, err = s.parseModel(s.modelText)
	}
	if err != nil {
		return err
	}
	var texts, open []string
	for _, b := range design.Blocks {
		if design.Rates != nil && b.Model.Ascertained() {
			return fault.Input("--site-rates cannot go with +ASC, which discards sites; leave one of them out")
		}
		if texts = append(texts, cmp.Or(s.varying.file, b.Model.String()+s.varying.heterogeneity.String())); b.Model.FreeParameters() > 0 && !slices.Contains(open, b.Model.String()) {
			open = append(open, b.Model.String())
		}
	}
	if s.varying.varies() {
		design.Change = s.change
	}
	s.evolver, s.models = design, texts
	if len(open) > 0 {
		s.console.Warnf("The model leaves values open, so it is simulated as %s; give values in braces to choose them.", problem.List(open))
	} else {
		s.console.Notef("Model: %s", problem.List(texts))
	}
	return nil
}

func (s *simulation) loadCodons() error {
	m, err := simulate.ParseM8(s.modelText)
	switch {
	case err != nil:
		return err
	case s.schemePath != "" || s.ratesPath != "":
		return fault.Input("M8 sets the rate of every site itself; leave -p and --site-rates out")
	case s.sites%3 != 0:
		return fault.Input("--sites is %d; under M8 give a multiple of 3, for whole codons", s.sites)
	}
	s.evolver, s.models, s.alphabet = m, []string{m.String()}, alphabet.Nucleotides()
	s.console.Notef("Model: %v", m)
	return nil
}

// parseModel reads a model, which must be for the same alphabet as any before it.
func (s *simulation) parseModel(text string) (model *models.Model, err error) {
	if s.alphabet == nil {
		if s.alphabet, err = models.AlphabetOf(text); err != nil {
			return nil, err
		}
	}
	if model, err = models.Parse(text, s.alphabet, nil); err == nil && model.File() != "" {
		s.inputs = append(s.inputs, model.File())
	}
	return model, err
}

func (s *simulation) loadBlocks() (blocks []simulate.Block, err error) {
	scheme, err := alignment.ReadScheme(s.schemePath, s.stdin, modelType)
	if err != nil {
		return nil, err
	}
	s.inputs = append(s.inputs, s.schemePath)
	last := 0
	for _, p := range scheme.Partitions {
		for _, r := range p.Ranges {
			if r.Last == alignment.LastSite && s.sites == 0 {
				return nil, fault.At(scheme.File, p.Line, "partition %s runs to the last site; say which that is with --sites", p.Name)
			}
			last = max(last, r.Last)
		}
	}
	if s.sites = cmp.Or(s.sites, last); s.sites > alignment.MaxSites {
		return nil, fault.Input("--sites is %d; with -p the limit is %d", s.sites, alignment.MaxSites)
	}
	columns, unassigned, err := scheme.Columns(s.sites)
	if err != nil {
		return nil, err
	}
	if len(unassigned) > 0 {
		return nil, fault.At(scheme.File, 0, "no partition has sites %s; give every site to one", alignment.FormatSites(unassigned))
	}
	for i, p := range scheme.Partitions {
		if cmp.Or(p.Model, s.modelText) == "" {
			return nil, fault.At(scheme.File, p.Line, "partition %s has no model; write one before its name, or give one for all such with -m", p.Name)
		}
		model, err := s.parseModel(cmp.Or(p.Model, s.modelText))
		if err != nil {
			return nil, fault.At(scheme.File, p.Line, "partition %s: %w", p.Name, err)
		}
		blocks = append(blocks, simulate.Block{Model: model, Columns: columns[i]})
	}
	return blocks, nil
}

// readSiteRates reads numbers that are separated by white space.
func readSiteRates(path string, stdin io.Reader) (rates []float64, err error) {
	data, err := textio.ReadFile(path, stdin)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(string(data), "\n") {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			rate, err := strconv.ParseFloat(word, 64)
			if err != nil || !(rate >= 0 && rate <= maxSiteRate) {
				return nil, fault.At(textio.Name(path), i+1, "%.40q is not a rate; give only numbers from 0 to %d, one for each site", word, maxSiteRate)
			}
			rates = append(rates, rate)
		}
	}
	if len(rates) == 0 {
		return nil, fault.At(textio.Name(path), 0, "there are no rates; give a number for each site")
	}
	return rates, nil
}

// innerNodes lists them from the root down.
func innerNodes(t *tree.Tree) []tree.Node { return slices.DeleteFunc(t.PreOrder(), t.IsTip) }

// writeAncestors writes the sequences of a replicate's inner nodes. Among several replicates their names say which.
func (s *simulation) writeAncestors(w io.Writer, replicate int) error {
	t := s.treeOf(replicate)
	rows, err := s.rowsOf(t, replicate, true)
	if err != nil {
		return err
	}
	var names []string
	for _, node := range innerNodes(t) {
		if names = append(names, t.Name(node)); s.replicates > 1 {
			names[len(names)-1] = fmt.Sprintf("replicate-%d/%s", replicate, t.Name(node))
		}
	}
	return alignment.WriteFASTA(w, names, rows.Of(innerNodes(t)), s.alphabet)
}
