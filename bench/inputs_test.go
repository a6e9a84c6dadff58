//go:build unix

package bench

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	dna     = "GTR{1.3,4,0.9,1.1,5}+F{0.3,0.2,0.22,0.28}+G4{0.6}"
	protein = "LG+G4{0.8}"
)

// shape is an alignment to simulate.
type shape struct {
	model       string
	taxa, sites int
	meanLength  float64
	ladder      bool
	genes       int     // of equal length, with a partition file
	absent      float64 // the share of its genes that a taxon lacks
	loci        int     // if not 0, a folder of this many alignments
}

func shapes() map[string]shape {
	return map[string]shape{
		"tiny":         {model: dna, taxa: 8, sites: 300, meanLength: 0.08},
		"quartet":      {model: dna, taxa: 4, sites: 10_000, meanLength: 0.1},
		"small":        {model: dna, taxa: 25, sites: 1000, meanLength: 0.05},
		"medium":       {model: dna, taxa: 100, sites: 2000, meanLength: 0.04},
		"medium-long":  {model: dna, taxa: 100, sites: 20_000, meanLength: 0.04},
		"medium-many":  {model: dna, taxa: 1000, sites: 2000, meanLength: 0.04},
		"genome":       {model: dna, taxa: 30, sites: 1_000_000, meanLength: 0.03},
		"outbreak":     {model: dna, taxa: 5000, sites: 3000, meanLength: 0.0002},
		"many":         {model: dna, taxa: 5000, sites: 1000, meanLength: 0.04},
		"gappy":        {model: dna, taxa: 200, sites: 20_000, meanLength: 0.04, genes: 40, absent: 0.9},
		"partitions":   {model: dna, taxa: 20, sites: 100_000, meanLength: 0.05, genes: 500},
		"ladder":       {model: dna, taxa: 500, sites: 1000, ladder: true},
		"protein":      {model: protein, taxa: 25, sites: 300, meanLength: 0.1},
		"protein-long": {model: protein, taxa: 40, sites: 15_000, meanLength: 0.08},
		"loci":         {model: dna, taxa: 20, sites: 500, meanLength: 0.05, loci: 100},
	}
}

// workshop makes inputs when they are first named: NAME.fasta, with NAME.nwk,
// NAME.part and NAME.trees (20 copies of the tree) beside it.
type workshop struct {
	phylo  program
	folder string
}

// resolve replaces each argument of the form @NAME.SUFFIX by the path of that input.
func (w workshop) resolve(b *testing.B, command string) []string {
	b.Helper()
	args := strings.Fields(command)
	for i, arg := range args {
		if file, isInput := strings.CutPrefix(arg, "@"); isInput {
			name, _, _ := strings.Cut(file, ".")
			if _, err := os.Stat(filepath.Join(w.folder, name+".nwk")); err != nil {
				w.simulate(b, filepath.Join(w.folder, name), shapes()[name])
			}
			args[i] = filepath.Join(w.folder, file)
		}
	}
	return args
}

func (w workshop) simulate(b *testing.B, stem string, s shape) {
	write := func(suffix string, content []byte) { require.NoError(b, os.WriteFile(stem+suffix, content, 0o666)) }
	args := []string{"simulate", "-m", s.model, "--sites", fmt.Sprint(s.sites)}
	if s.ladder {
		newick := strings.Repeat("(", s.taxa-1) + "t0:0.05"
		for i := 1; i < s.taxa; i++ {
			newick += fmt.Sprintf(",t%d:0.05):0.01", i)
		}
		write(".nwk", []byte(newick+";\n"))
		args = append(args, "-t", stem+".nwk")
	} else {
		args = append(args, "--taxa", fmt.Sprint(s.taxa), "--mean-length", fmt.Sprint(s.meanLength), "--tree-out", stem+".nwk")
	}
	if s.loci > 0 {
		args = append(args, "--replicates", fmt.Sprint(s.loci), "--out", stem)
	}
	write(".fasta", s.withoutGenes(w.phylo.run(b, nil, args...).stdout))

	var scheme []byte
	for gene := range s.genes {
		scheme = fmt.Appendf(scheme, "DNA, gene%d = %d-%d\n", gene, gene*s.sites/s.genes+1, (gene+1)*s.sites/s.genes)
	}
	write(".part", scheme)
	newick, err := os.ReadFile(stem + ".nwk")
	require.NoError(b, err)
	write(".trees", bytes.Repeat(newick, 20))
}

// withoutGenes blanks genes at random, but never the first.
func (s shape) withoutGenes(fasta []byte) (edited []byte) {
	if s.absent == 0 {
		return fasta
	}
	rng, length := rand.New(rand.NewPCG(1, 1)), s.sites/s.genes
	for record := range bytes.SplitSeq(fasta[1:], []byte(">")) {
		name, sequence, _ := bytes.Cut(record, []byte("\n"))
		for gene := 1; gene < s.genes; gene++ {
			if rng.Float64() < s.absent*float64(s.genes)/float64(s.genes-1) {
				copy(sequence[gene*length:], bytes.Repeat([]byte("-"), length))
			}
		}
		edited = fmt.Appendf(edited, ">%s\n%s", name, sequence)
	}
	return edited
}
