package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
)

func writeLocus(t *testing.T, path string, taxa int, seed uint64) {
	t.Helper()
	data := fixture.Simulate(t, fixture.Recipe{Model: "HKY{3}+F{0.3,0.2,0.2,0.3}", Taxa: taxa, Sites: 100 + 10*int(seed%7), MeanLength: 0.08, Seed: seed})
	writeText(t, path, string(data.FASTA))
}

func writeText(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
}

// enterLoci moves to a new folder, in which genes/ holds g1.fasta and so on.
func enterLoci(t *testing.T, count int) {
	t.Chdir(t.TempDir())
	for i := range count {
		writeLocus(t, fmt.Sprintf("genes/g%d.fasta", i+1), 8, uint64(i))
	}
}

func runLine(t *testing.T, line string) outcome {
	t.Helper()
	return runPhylo(t, "", strings.Fields(line)...)
}

func filesMatching(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	return paths
}

func TestBatchSurvivesABadLocus(t *testing.T) {
	enterLoci(t, 2)
	writeText(t, "genes/g0.fasta", ">t1\nACGT\n>t2\nACG\n>t3\nACGT\n")
	writeText(t, "genes/g3.fasta", ">t2\nACGTA\n>t3\nACGTT\n>t4\nACCTT\n")
	writeText(t, "genes/.hidden", "junk")
	got := runLine(t, "infer genes -m JC -B 1000 -o t1 -g "+tempFile(t, "constraint.nwk", "((t5,t6),t7,t8);"))
	require.Equal(t, statusPartial, got.status, got.stderr)
	assert.Contains(t, got.stderr, "locus g0 failed")
	assert.Contains(t, got.stderr, "locus g3: the tree is unrooted")
	assert.Equal(t, []string{"genes.infer.ckp", "genes.infer.html", "genes.infer.json", "genes.infer.loci.tsv", "genes.infer.log", "genes.infer.treefile"}, filesMatching(t, "genes.*"))

	var result struct {
		Loci []struct{ Name, Status, Tree, Error string }
	}
	text, err := os.ReadFile("genes.infer.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &result))
	assert.Contains(t, result.Loci[0].Error, "t2")
	rows := fileRows(t, "genes.infer.loci.tsv")[1:]
	assert.Equal(t, []string{"g0", "failed", "NA"}, rows[0][:3])
	lines := strings.Fields(got.stdout)
	require.Len(t, lines, 3)
	for i, line := range lines {
		assert.Equal(t, []string{fmt.Sprint("g", i+1), "ok", fmt.Sprint(i + 1)}, rows[i+1][:3])
		assert.Equal(t, line, result.Loci[i+1].Tree)
		assert.Equal(t, i < 2, strings.HasPrefix(line, "(t1:"), "rooted")
	}
}

func TestBatchDependsOnNamesAlone(t *testing.T) {
	enterLoci(t, 4)
	const options = " -m JC --fast -B 1000 --no-files"
	whole := runLine(t, "infer genes -T 1"+options).ok(t)
	writeText(t, "genes/list.log", "# two paths from here, two from above\r\ng4.fasta\r\ng2.fasta\r\n\r\ngenes/g1.fasta\r\ngenes/g3.fasta\r\n")
	for _, way := range []string{"genes -T 3", "genes/list.log", "--list genes/list.log", "genes/g3.fasta genes/g1.fasta genes/g4.fasta genes/g2.fasta ./genes/g1.fasta"} {
		assert.Equal(t, whole, runLine(t, "infer "+way+options).ok(t), way)
	}
	var some struct {
		Loci []struct {
			Tree string
			Seed uint64
		}
	}
	runLine(t, "infer genes/g4.fasta genes/g3.fasta --json"+options).decode(t, &some)
	assert.Equal(t, strings.Fields(whole)[2], some.Loci[0].Tree)
	assert.NotEqual(t, some.Loci[0].Seed, some.Loci[1].Seed)
	assert.Equal(t, some.Loci[1].Tree+"\n", runLine(t, fmt.Sprint("infer genes/g4.fasta --seed ", some.Loci[1].Seed, options)).ok(t))
}

func TestBatchRedoesOnlyWhatChanged(t *testing.T) {
	enterLoci(t, 4)
	const command = "infer genes -m JC --fast --json --prefix out"
	first := runLine(t, command).ok(t)
	again := runLine(t, command)
	assert.Equal(t, first, again.ok(t))
	assert.Contains(t, again.stderr, "4 of the 4 loci")

	writeLocus(t, "genes/g2.fasta", 8, 20)
	writeLocus(t, "genes/g5.fasta", 8, 21)
	require.NoError(t, os.Remove("genes/g1.fasta"))
	again = runLine(t, command)
	assert.Contains(t, again.stderr, "2 of the 4 loci")
	assert.Equal(t, runLine(t, command+" --no-files").ok(t), again.ok(t))

	runLine(t, command+" -B 1000").refused(t, "--fast-bootstrap")
	writeLocus(t, "other/g2.fasta", 8, 22)
	runLine(t, strings.Replace(command, "genes", "other", 1)).refused(t, "genes was in the batch")
	// Other files of one folder are another batch, but more files are the same one.
	for _, files := range []string{"g2 g3", "g4 g5", "g2 g3 g4"} {
		runLine(t, "infer -m JC --fast genes/"+strings.ReplaceAll(files, " ", ".fasta genes/")+".fasta").ok(t)
	}
	assert.Len(t, filesMatching(t, "genes.infer*.treefile"), 2)
	assert.Len(t, fileRows(t, "genes.infer.treefile"), 3)
}

func TestBatchRefusals(t *testing.T) {
	enterLoci(t, 2)
	runLine(t, "infer genes -m GTX").refused(t, "GTX")
	runLine(t, "infer genes -o t99").refused(t, "not in any locus")
	runLine(t, "infer genes --shard 4/3").refused(t, "from 1 to N")
	runLine(t, "infer genes --shard 1/3 --no-files").refused(t, "--no-files")
	runLine(t, "infer genes -").refused(t, "pipe")
	writeText(t, "genus/a.fasta", ">Velora alba\nACGT\n>Tindra minor\nACGA\n")
	writeText(t, "genus/b.fasta", ">Velora nigra\nACGT\n>Tindra minor\nACGA\n")
	runLine(t, "infer genus").refused(t, "Velora alba", "Velora nigra", "--names")
	writeText(t, "genus/c.fasta", ">Velora nigra\nACGT\n>Velora alba\nACGA\n")
	assert.Equal(t, 2, strings.Count(runLine(t, "infer genus -m JC").ok(t), "'Velora alba'"))
}

// interruptSoon runs a command, and interrupts it as soon as its checkpoint holds some work.
func interruptSoon(t *testing.T, line, checkpoint string) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			if text, _ := os.ReadFile(checkpoint); strings.Count(string(text), "\n") > 2 {
				cancel()
			}
		}
	}()
	t.Setenv("PHYLO_CHECKPOINT_SECONDS", "0")
	Run(ctx, strings.Fields(line), nil, io.Discard, io.Discard)
	t.Setenv("PHYLO_CHECKPOINT_SECONDS", "")
}

func TestShardsGatherToTheSameBytes(t *testing.T) {
	for name, command := range map[string]string{
		"loci":       "infer genes -m JC --fast",
		"models":     "select-model genes --models JC,HKY",
		"starts":     "infer genes/g1.fasta -m HKY --fast --runs 7",
		"replicates": "infer genes/g1.fasta -m HKY --fast --runs 2 -b 8",
		"splits":     "crossval genes/g1.fasta -m JC --splits 6 --difficulty none",
		"subsets":    "merge large.fasta -m JC --max-size 10",
		"chains":     "hetero mcmc genes/g1.fasta -m F81+NDCH2 --runs 3 --generations 40",
		"bootstop":   "infer genes/g1.fasta -m JC --fast -b 52 --bootstop",
	} {
		t.Run(name, func(t *testing.T) {
			enterLoci(t, 7)
			writeLocus(t, "large.fasta", 40, 1)
			want := runLine(t, command+" --json --no-files").ok(t)
			command += " --prefix out/run"
			assert.Empty(t, runLine(t, command+" --shard 3/3").ok(t))
			interruptSoon(t, command+" --shard 2/3", "out/run.shard-2-of-3.ckp")
			runLine(t, command+" --shard 1/3").ok(t)
			// With one shard cut short, gathering computes the rest.
			require.NoError(t, os.CopyFS("early", os.DirFS("out")))
			assert.Equal(t, want, runLine(t, command+" --json --prefix early/run").ok(t))

			runLine(t, command+" --shard 2/3").ok(t)
			seen := map[string]bool{}
			for _, path := range filesMatching(t, "out/run.shard-*.ckp") {
				tasks := slices.DeleteFunc(checkpointNames(t, path), func(name string) bool { return !strings.HasSuffix(name, "*") })
				assert.NotEmpty(t, tasks, path)
				for _, task := range tasks {
					assert.False(t, seen[task], "two shards did %s", task)
					seen[task] = true
				}
			}
			runLine(t, command+" --seed 2").refused(t, "--seed")
			gathered := runLine(t, command+" --json")
			assert.Equal(t, want, gathered.ok(t))
			if strings.Contains(command, "genes ") {
				assert.Contains(t, gathered.stderr, "7 of the 7 loci")
			}
			assert.Empty(t, filesMatching(t, "out/*shard*"))
		})
	}
}

func checkpointNames(t *testing.T, path string) (names []string) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[2:] {
		names = append(names, strings.Split(line, `"`)[1])
	}
	return names
}
