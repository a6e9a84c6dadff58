//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// example runs a script of examples/ and returns its standard output.
func example(t *testing.T, needs, script string, args ...string) string {
	if _, err := exec.LookPath(needs); err != nil {
		t.Skipf("%s is not installed", needs)
	}
	phylo, stderr := program(t)
	cmd := exec.CommandContext(t.Context(), filepath.Join("../../examples", script), args...)
	cmd.Env, cmd.Stderr = append(phylo.Env, "PHYLO="+phylo.Path, "JOBS=2", "SPLITS=2"), stderr
	output, err := cmd.Output()
	require.NoError(t, err, stderr)
	return string(output)
}

func TestExampleStudy(t *testing.T) {
	folder, results := t.TempDir(), filepath.Join(t.TempDir(), "the results")
	for _, name := range []string{"first gene", "second"} {
		stem := filepath.Join(folder, name)
		simulate, stderr := program(t, "simulate", "-m", "JC", "--taxa", "10", "--sites", "200", "--seed", strings.Repeat("1", len(name)), "--tree-out", stem+".true.nwk")
		fasta, err := simulate.Output()
		require.NoError(t, err, stderr)
		require.NoError(t, os.WriteFile(stem+".fasta", fasta, 0o666))
	}
	table := example(t, "bash", "study.sh", folder, results, "--splits", "5", "-m", "JC")
	assert.Contains(t, table, "test\tspr\tall\tall\t20%\t2\t")
	assert.Contains(t, table, "accuracy\tspr\tdna\tall\t20%\t2\t")
	assert.FileExists(t, filepath.Join(results, "first gene.crossval.json"))
	assert.FileExists(t, filepath.Join(results, "trends.svg"))
}

func TestExampleOfIQTreesTrajectory(t *testing.T) {
	table := example(t, "iqtree2", "iqtree-trajectory.sh", "../../testdata/example.fasta", t.TempDir(), "-n", "3", "--ninit", "5")
	assert.Regexp(t, `(?m)^example\tiqtree\t30%\t(2\t0\t0|0\t2\t0|0\t0\t2|1\t1\t0|1\t0\t1|0\t1\t1)\t`, table)
}

func TestExampleOfPower(t *testing.T) {
	assert.Regexp(t, `(?m)^composition\t\S+\t(66.7|100.0)\t`, example(t, "bash", "power.sh", "3"))
}

func TestExampleOfModelSelection(t *testing.T) {
	t.Setenv("TAXA", "8")
	t.Setenv("SITES", "300")
	assert.Regexp(t, `(?s)# c3: the error.*\nbic\t2\t`, example(t, "bash", "model-selection-study.sh", "2", t.TempDir()))
}
