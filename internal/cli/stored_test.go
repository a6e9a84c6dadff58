package cli

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/shenwei356/xopen"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var storeAs = flag.String("store-as", "", "write the results and checkpoints of today's format to this .zip.xz file")

// storedAnalyses has one of each kind. An archive holds their inputs, their
// results under finished/, and under interrupted/ their checkpoints from halfway.
func storedAnalyses() map[string]string {
	return map[string]string{
		"infer":     "infer a.fasta -m HKY+G4 --runs 2 -b 10 --alrt 1000",
		"scheme":    "infer a.fasta -p a.part -m auto --models 24 --merge-partitions -B 1000",
		"batch":     "infer loci -m HKY",
		"evaluate":  "evaluate a.fasta -t trees.nwk --test",
		"select":    "select-model a.fasta --models 24 --impact",
		"crossval":  "crossval a.fasta --splits 5",
		"merge":     "merge large.fasta -m HKY --max-size 20",
		"diagnosis": "hetero a.fasta -m HKY --generations 40",
		"test":      "hetero test a.fasta --simulations 500",
		"fit":       "hetero fit a.fasta -m HKY -t trees.nwk --branch t01 -b 20",
		"mcmc":      "hetero mcmc a.fasta -m HKY+NDCH2 --generations 200",
	}
}

func TestStoreTodaysFormat(t *testing.T) {
	if *storeAs == "" {
		t.Skip("runs only with -store-as, when a format is released")
	}
	out, err := xopen.Wopen(*storeAs)
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	t.Setenv("PHYLO_CHECKPOINT_SECONDS", "0")
	const simulate = "simulate -m HKY{3}+F{0.3,0.2,0.2,0.3}+G4{0.7} --sites 300 "
	writeText(t, "a.fasta", runLine(t, simulate+"--taxa 12").ok(t))
	writeText(t, "large.fasta", runLine(t, simulate+"--taxa 100").ok(t))
	writeText(t, "a.part", "one = 1-100\ntwo = 101-200\nthree = 201-300\n")
	runLine(t, simulate+"--taxa 12 --replicates 4 --out loci --tree-out trees.nwk").ok(t)
	for name, line := range storedAnalyses() {
		begun := time.Now()
		runLine(t, line+" -T 1 --prefix finished/"+name).ok(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Since(begun)*2/5)
		require.Equal(t, statusInterrupted, Run(ctx, strings.Fields(line+" -T 1 --prefix interrupted/"+name), nil, io.Discard, io.Discard), name)
		cancel()
	}
	archive := zip.NewWriter(out)
	for _, pattern := range []string{"*.*", "loci/*", "*/*.ckp", "*/*.json", "*/*.treefile"} {
		for _, path := range filesMatching(t, pattern) {
			file, err := archive.CreateHeader(&zip.FileHeader{Name: filepath.ToSlash(path)}) // xz packs them better together
			require.NoError(t, err)
			_, err = file.Write(readBytes(t, path))
			require.NoError(t, err)
		}
	}
	require.NoError(t, archive.Close())
	require.NoError(t, out.Close())
}

func readBytes(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func TestStoredFormatOneOpens(t *testing.T) {
	packed, err := xopen.Ropen("testdata/format1.zip.xz")
	require.NoError(t, err)
	data, err := io.ReadAll(packed)
	require.NoError(t, err)
	require.NoError(t, packed.Close())
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS(".", archive))

	type result struct {
		Format        int
		LogLikelihood float64 `json:"log_likelihood"`
	}
	for name, line := range storedAnalyses() {
		t.Run(name, func(t *testing.T) {
			stored := readBytes(t, "finished/"+name+".json")
			assert.JSONEq(t, string(stored), runLine(t, line+" --json --prefix finished/"+name).ok(t))
			assert.FileExists(t, "finished/"+name+".html")

			var want, got result
			require.NoError(t, json.Unmarshal(stored, &want))
			resumed := runLine(t, line+" --json --prefix interrupted/"+name)
			resumed.decode(t, &got)
			assert.Contains(t, resumed.stderr, "Resuming")
			assert.InDelta(t, want.LogLikelihood, got.LogLikelihood, 0.5)
			if want.LogLikelihood != 0 {
				var again struct{ Trees []result }
				prefix := "finished/" + name
				runLine(t, "evaluate "+regexp.MustCompile(`\w+\.fasta`).FindString(line)+" --fixed-lengths --json -t "+prefix+".treefile -m "+prefix+".json").decode(t, &again)
				assert.InDelta(t, want.LogLikelihood, again.Trees[0].LogLikelihood, 0.001)
			}
		})
	}
	assert.Contains(t, runLine(t, "crossval summarize finished/crossval.json").ok(t), "test\tspr")
	assert.Contains(t, runLine(t, "select-model summarize finished/select.json").ok(t), "bic")
	assert.Contains(t, runLine(t, "simulate -m finished/fit.json --sites 10").ok(t), ">t01")
}
