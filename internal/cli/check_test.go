package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Sites 1 and 5 are constant, 2 and 6 informative; c is a copy of a, and e is empty.
const checkedFASTA = ">a\nAAGTCA\n>b\nACGACC\n>c\nAAGTCA\n>d\nACT--C\n>e\n------\n"

func TestCheckSizes(t *testing.T) {
	var got struct {
		checkResult
		Warnings []string
	}
	runPhylo(t, checkedFASTA, "check", "-", "--json").decode(t, &got)
	assert.Equal(t, sizes{Type: "dna", Taxa: 4, Sites: 6, Patterns: 5, Constant: 2, Informative: 2, Missing: 2.0 / 24}, got.sizes)
	assert.Equal(t, [][]string{{"a", "c"}}, got.Identical)
	assert.Equal(t, []string{"e"}, got.Empty)
	assert.Len(t, got.Warnings, 1)
	assert.Positive(t, got.Memory)

	partitions := tempFile(t, "p.part", "DNA, x = 1-3 6\nHKY, y = 4-5\n")
	lines := strings.Split(runPhylo(t, checkedFASTA, "check", "-s", "-", "-p", partitions).ok(t), "\n")
	require.Len(t, lines, 5)
	assert.Equal(t, "y\tdna\t3\tNA\t2\t2\t1\t0\t0.2500\tNA\tNA", lines[3])
}

func TestCheckListsTheFaultsOfBothFiles(t *testing.T) {
	partitions := tempFile(t, "p.part", "DNA, x = 0-3\n")
	runPhylo(t, ">a\nACGT\n>a\nACGA\n>b\nAC\n", "check", "-", "-p", partitions).
		refused(t, "standard input, line 3: the name a", "line 5: b has 2 sites", "p.part, line 1: partition x")
	runPhylo(t, checkedFASTA, "check", "-", "-p", tempFile(t, "p.part", "LG, x = 1-3\nGRT, y = 4-6\n")).
		refused(t, "partition x", "protein", "partition y", "GRT")
}

func TestCharsetsOfTheAlignmentItself(t *testing.T) {
	const text = "#NEXUS begin data; dimensions ntax=1 nchar=2; matrix a AC; end; begin sets; charset x = 1; charset y = 2; end;"
	path := tempFile(t, "a.nex", text)
	assert.Contains(t, runPhylo(t, "", "check", path).stderr, "add -p "+path)
	for _, name := range []string{path, "-"} {
		assert.Contains(t, runPhylo(t, text, "check", name, "-p", name).ok(t), "\ny\tdna")
	}
}

func TestCheckConcatenatesAndWritesTheScheme(t *testing.T) {
	genes := filepath.Dir(tempFile(t, "g1.fasta", ">Velora alba\nACG\n"))
	require.NoError(t, os.WriteFile(filepath.Join(genes, "g2.fasta"), []byte(">Velora nigra\nAC\n"), 0o666))
	assert.Regexp(t, `^locus\tpartition\t.*\ng1\tall\tdna\t1\t1\t3\t.*\ng2\tall\tdna\t1\t1\t2\t`, runPhylo(t, "", "check", genes, "--names", "whole").ok(t))
	runPhylo(t, "", "check", genes, "--concatenate").refused(t, "Velora alba", "Velora nigra", "--names")

	scheme := filepath.Join(t.TempDir(), "genes.nex")
	first := runPhylo(t, "", "check", genes, "--concatenate", "--names", "whole", "--scheme-out", scheme).ok(t)
	assert.Contains(t, first, "all\tdna\t2\t2\t5\t")
	assert.Equal(t, first, runPhylo(t, "", "check", genes, "--concatenate", "--names", "whole", "-p", scheme).ok(t))
	runPhylo(t, "", "check", genes, "--concatenate", "--names", "whole", "--scheme-out", filepath.Join(genes, "g1.fasta")).refused(t, "g1.fasta")
}

func TestInputFlags(t *testing.T) {
	assert.Contains(t, runPhylo(t, checkedFASTA, "check", "-", "--type", "AA").ok(t), "all\tprotein")
	assert.Contains(t, runPhylo(t, ">a\nAC\n>b\n..\n", "check", "-", "--dots", "match").ok(t), "all\tdna\t2\t1\t")
	runPhylo(t, "", "check", "-", "--type", "codon").refused(t, "dna, protein, standard")
	runPhylo(t, "", "check").refused(t, "no alignment")
	runPhylo(t, "", "evaluate", "a", "-s", "b", "-t", "c").refused(t, "both given")
}
