package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func runSimulate(t *testing.T, line string, more ...string) outcome {
	t.Helper()
	return runPhylo(t, "", append(strings.Fields("simulate "+line), more...)...)
}

func simulatedFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

func TestSimulateFollowsTheSeed(t *testing.T) {
	const line = "-m K80{3}+G4{1} --taxa 5 --sites 40"
	first := runSimulate(t, line)
	assert.Regexp(t, `^(>t[1-5]\n[ACGT]{40}\n){5}$`, first.ok(t))
	assert.Contains(t, first.stderr, "Seed: 1")
	assert.Equal(t, first.stdout, runSimulate(t, line+" -T 1 --seed 1").ok(t))
	assert.NotEqual(t, first.stdout, runSimulate(t, line+" --seed 2").ok(t))
}

func TestSimulateJSONHoldsTheSameTreeAndSequences(t *testing.T) {
	const line = "-m LG+G --taxa 4 --sites 30"
	treeFile := filepath.Join(t.TempDir(), "true.nwk")
	fasta := runSimulate(t, line, "--tree-out", treeFile).ok(t)
	var got struct {
		Model, Tree string
		Warnings    []string
		Sequences   []struct{ Name, Sequence string }
	}
	runSimulate(t, line+" --json").decode(t, &got)
	assert.Equal(t, "LG+G4{0.8}", got.Model)
	require.Len(t, got.Warnings, 1)
	assert.Contains(t, got.Warnings[0], got.Model)
	assert.Equal(t, got.Tree+"\n", simulatedFile(t, treeFile))
	var joined strings.Builder
	for _, s := range got.Sequences {
		joined.WriteString(">" + s.Name + "\n" + s.Sequence + "\n")
	}
	assert.Equal(t, fasta, joined.String())
}

func TestSimulateAlongAGivenTree(t *testing.T) {
	out := runPhylo(t, "('Velora alba':0,b:0,c:9);", strings.Fields("simulate -m MULTI3_MK+ASC -t - --sites 25")...).ok(t)
	require.Regexp(t, `^>Velora_alba\n[012]{25}\n>b\n[012]{25}\n>c\n[012]{25}\n$`, out)
	lines := strings.Fields(out)
	assert.Equal(t, lines[1], lines[3])
	for site := range 25 {
		assert.NotEqual(t, lines[1][site], lines[5][site])
	}
}

func TestSimulateReplicates(t *testing.T) {
	const line = "-m JC --taxa 6 --sites 20"
	folder, treeFile := filepath.Join(t.TempDir(), "new"), filepath.Join(t.TempDir(), "true.nwk")
	table := runSimulate(t, line+" --replicates 10", "--out", folder, "--tree-out", treeFile).ok(t)
	assert.Contains(t, table, "10\t"+filepath.Join(folder, "replicate-10.fasta")+"\n")
	assert.Equal(t, runSimulate(t, line).ok(t), simulatedFile(t, folder, "replicate-01.fasta"))
	assert.NotEqual(t, simulatedFile(t, folder, "replicate-01.fasta"), simulatedFile(t, folder, "replicate-02.fasta"))
	trees := strings.Fields(simulatedFile(t, treeFile))
	require.Len(t, trees, 10)
	assert.NotEqual(t, trees[0], trees[1])

	require.NoError(t, os.WriteFile(filepath.Join(folder, "notes.fasta"), nil, 0o666))
	runSimulate(t, line+" --replicates 2", "--out", folder).refused(t, "replicate-01.fasta", "--redo")
	runSimulate(t, line+" --replicates 2 --redo", "--out", folder).ok(t)
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Len(t, left, 3)
}

func TestSimulateRefusals(t *testing.T) {
	for line, phrase := range map[string]string{
		"--taxa 4 --sites 9":                        "give a model with -m",
		"-m JC --sites 9":                           "either a tree with -t",
		"-m JC --taxa 4":                            "--sites",
		"-m JC --taxa 1 --sites 9":                  "--taxa must be from 2",
		"-m JC --taxa 4 --sites 9 --mean-length 0":  "--mean-length must be above 0",
		"-m JC --taxa 4 --sites 9 --replicates 2":   "--out",
		"-m JC --taxa 100000 --sites 100000":        "limit of 4 billion cells",
		"-m JC --taxa 99 --sites 99999 --memory 1M": "more than --memory allows",
		"-m JC+X --taxa 4 --sites 9":                "not understood",
	} {
		runSimulate(t, line).refused(t, phrase)
	}
	const line = "-m JC --sites 9 -t"
	runSimulate(t, line, tempFile(t, "t.nwk", "(a:1,\nb);")).refused(t, "t.nwk, line 2", "no length")
	runSimulate(t, line, tempFile(t, "t.nwk", "('a b':1,a_b:1);")).refused(t, "would both be a_b")
	input := tempFile(t, "t.nwk", "(a:1,b:1);")
	runSimulate(t, line, input, "--tree-out", input).refused(t, "overwrite")
}
