package cli

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPeersFlagsGetOurs(t *testing.T) {
	t.Chdir(t.TempDir())
	writeText(t, "five.fasta", fiveTaxa)
	writeText(t, "five.part", "DNA, one = 1-22\n")
	for flags, advice := range map[string]string{
		"-bb 1000": "use -B", "-alrt 1000": "use --alrt", "-nt 2": "use -T", "-nt=2": "use -T", "-pre x": "use --prefix",
		"--msa x": "with -s", "-te x": "phylo evaluate", "-seed 2": "use --seed", "-spp x": "use -p", "-sp x": "separate",
		"-q five.part": "for partitions use -p", "-safe": "two dashes", "-mset GTR": "--models", "-redo": "use --redo",
	} {
		runLine(t, "infer five.fasta "+flags).refused(t, advice)
	}
	runLine(t, "-s five.fasta -bb 1000 -nt 2").refused(t, "phylo infer", "use -B", "use -T")
	runLine(t, "infer -q five.fasta -T1 -mJC --prefix -pre").ok(t)
	assert.FileExists(t, "-pre.treefile")
}

func TestAModelThatTheShellExpandedIsRefused(t *testing.T) {
	runLine(t, "infer five.fasta -m HKY{3}+F0.3 HKY{3}+F0.2 HKY{3}+F0.2 HKY{3}+F0.3").refused(t, "single quotes")
	runLine(t, "infer -m GTR20 GTR4 GTR1 GTR1 GTR5 five.fasta").refused(t, "single quotes")
}

func TestVersionNamesTheBuild(t *testing.T) {
	t.Setenv("PHYLO_KERNELS", "go")
	assert.Regexp(t, `^phylo `+version+` \(commit \S+, go kernels, `, runLine(t, "version").ok(t))
	citation, err := os.ReadFile("../../CITATION.cff")
	require.NoError(t, err)
	assert.Contains(t, string(citation), "version: "+version)
}
