package cli

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
	"phylo/internal/problem"
	"phylo/internal/tree"
)

type evaluated struct {
	Best  int
	Trees []evaluatedRow
}

type evaluatedRow struct {
	problem.Fit
	Tree      string
	KH        float64 `json:"p_kh"`
	SH        float64 `json:"p_sh"`
	AU        float64 `json:"p_au"`
	Plausible bool
}

func evaluateTrees(t *testing.T, trees string, args ...string) (result evaluated) {
	t.Helper()
	runPhylo(t, trees, append([]string{"evaluate", "-t", "-", "--json", "-T", "1"}, args...)...).decode(t, &result)
	return result
}

// fileRows returns the fields of each line of a file.
func fileRows(t *testing.T, path string) (rows [][]string) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		if line[0] != '#' {
			rows = append(rows, strings.Fields(line))
		}
	}
	return rows
}

func numberIn(t *testing.T, text string) float64 {
	t.Helper()
	x, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err)
	return x
}

func TestEvaluateMatchesReferenceLikelihoods(t *testing.T) {
	folder := fixture.Shared(t, "reference", "likelihood")
	for _, kernels := range []string{"avx512", "avx2", "neon", "go"} {
		t.Run(kernels, func(t *testing.T) {
			t.Setenv("PHYLO_KERNELS", kernels)
			if _, err := (&app{}).engineOptions(); err != nil {
				t.Skip(err)
			}
			for _, row := range fileRows(t, filepath.Join(folder, "expected.tsv"))[1:] {
				var got evaluated
				runPhylo(t, "", "evaluate", filepath.Join(folder, row[0]), "-t", filepath.Join(folder, row[1]), "-m", row[2], "--fixed-lengths", "--json").decode(t, &got)
				assert.InDelta(t, numberIn(t, row[3]), got.Trees[0].LogLikelihood, 0.001, row)
			}
		})
	}
}

// smallAlignment has twelve taxa and 300 sites, an identical pair, and a taxon without data.
func smallAlignment(t *testing.T) (path string, data fixture.Data) {
	data = fixture.Simulate(t, fixture.Recipe{Model: "HKY{3}+F{0.3,0.2,0.2,0.3}+G4{0.7}", Taxa: 12, Sites: 300, MeanLength: 0.06, Seed: 5, Edit: fixture.Untidy})
	first := strings.Split(string(data.FASTA), "\n")[1]
	return tempFile(t, "genes.fasta", string(data.FASTA)+">twin\n"+first+"\n>void\n"+strings.Repeat("-", 300)+"\n"), data
}

func TestEvaluateReproducesInfer(t *testing.T) {
	alignment, _ := smallAlignment(t)
	parts := tempFile(t, "genes.part", "HKY+G4, one = 1-300\\3\nDNA, two = 2-300\\3\nJC+R2, three = 3-300\\3\n")
	for name, args := range map[string][]string{
		"default":      nil,
		"free rates":   {"-m", "TN+F+R3"},
		"selected":     {"-m", "auto"},
		"merged":       {"-p", tempFile(t, "bare.part", "DNA, a = 1-300\\3\nDNA, b = 2-300\\3\nDNA, c = 3-300\\3\n"), "--merge-partitions", "--models", "JC,HKY"},
		"ascertained":  {"-m", "K2P+ASC"},
		"rooted":       {"--midpoint", "--alrt", "1000", "--collapse"},
		"proportional": {"-p", parts},
		"shared":       {"-p", parts, "--branch-lengths", "shared"},
		"separate":     {"-p", parts, "--branch-lengths", "separate", "--midpoint", "--collapse"},
		"some sites":   {"-p", tempFile(t, "half.part", "DNA, half = 1-150\n")},
	} {
		t.Run(name, func(t *testing.T) {
			prefix := filepath.Join(t.TempDir(), "run")
			var inferred inferJSON
			runPhylo(t, "", append([]string{"infer", alignment, "--fast", "--json", "--prefix", prefix}, args...)...).decode(t, &inferred)
			ways := [][]string{{"-m", prefix + ".json"}}
			if len(args) > 0 && args[0] == "-p" && name != "merged" {
				ways = append(ways, []string{"-m", prefix + ".json", "-p", args[1]})
			} else if inferred.Model != "" {
				ways = append(ways, []string{"-m", inferred.Model})
			}
			for _, way := range ways {
				got := evaluateTrees(t, inferred.Tree, append(way, alignment, "--fixed-lengths")...).Trees[0]
				assert.InDelta(t, inferred.LogLikelihood, got.LogLikelihood, 1e-5)
				assert.Equal(t, inferred.Tree, got.Tree)
				assert.Zero(t, got.Parameters)
			}
			refitted := evaluateTrees(t, inferred.Tree, alignment, "-m", prefix+".json").Trees[0]
			assert.InDelta(t, inferred.LogLikelihood, refitted.LogLikelihood, 0.1)
		})
	}
}

const fiveTaxa = `>a
ACGTACGTAAACCCGGTTAGCA
>b
ACGTACGTAAACCTGGTTAGCG
>c
ACGAACTTAGACCTGGTCAGCA
>d
ACGAACTTAGATCTGATCAGCA
>e
ATGAACTTCGATCTGATCAG-A
`

func TestEvaluateKeepsRootsPolytomiesAndLabels(t *testing.T) {
	alignment := tempFile(t, "five.fasta", fiveTaxa)
	got := evaluateTrees(t, "(a,b,(c,(d,e)));((e:9,d:9)95:300,(c:9,(b:9,a:9):9)95:100);(a,b,(c,d,e)x);(a,b,c,d,e);", alignment, "-m", "JC").Trees
	assert.InDelta(t, got[0].LogLikelihood, got[1].LogLikelihood, 1e-9)
	assert.Regexp(t, `^\(\(e:[\d.]+,d:[\d.]+\)95:[\d.]+,\(c:[\d.]+,\(b:[\d.]+,a:[\d.]+\):[\d.]+\)95:[\d.]+\);$`, got[1].Tree)
	assert.Regexp(t, `^\(a:[\d.]+,b:[\d.]+,\(c:[\d.]+,d:[\d.]+,e:[\d.]+\)x:[\d.]+\);$`, got[2].Tree)
	assert.Less(t, got[2].LogLikelihood, got[0].LogLikelihood-1)
	assert.Less(t, got[3].LogLikelihood, got[2].LogLikelihood-1)
	for i, parameters := range []int{7, 7, 6, 5} {
		assert.Equal(t, parameters, got[i].Parameters)
		// The printed lengths give the printed likelihood, and no branch would gain by a change.
		fitted, err := tree.Parse("", []byte(got[i].Tree))
		require.NoError(t, err)
		variants := got[i].Tree
		for _, node := range fitted[0].PreOrder()[1:] {
			for _, factor := range []float64{0.8, 1.25} {
				changed := fitted[0].Clone()
				changed.SetLength(node, factor*changed.Length(node))
				variants += changed.Newick()
			}
		}
		again := evaluateTrees(t, variants, alignment, "-m", "JC", "--fixed-lengths").Trees
		assert.InDelta(t, got[i].LogLikelihood, again[0].LogLikelihood, 1e-6)
		for _, other := range again {
			assert.Less(t, other.LogLikelihood, got[i].LogLikelihood+0.001)
		}
	}
}

func TestEvaluateFitsPartitionRatesAtFixedLengths(t *testing.T) {
	alignment, _ := smallAlignment(t)
	args := []string{alignment, "-m", "HKY+G4", "-p", tempFile(t, "genes.part", "DNA, one = 1-40\nDNA, two = 41-300\n")}
	var inferred inferJSON
	runPhylo(t, "", append([]string{"infer", "--fast", "--json", "--no-files"}, args...)...).decode(t, &inferred)
	got := evaluateTrees(t, inferred.Tree, append(args, "--fixed-lengths")...).Trees[0]
	assert.InDelta(t, inferred.LogLikelihood, got.LogLikelihood, 0.02)
	assert.InDelta(t, inferred.Partitions[0].Rate, got.Partitions[0].Rate, 0.03)
	assert.InDelta(t, 300, 40*got.Partitions[0].Rate+260*got.Partitions[1].Rate, 1e-6)
}

func TestEvaluateSelectsAModel(t *testing.T) {
	data := fixture.Simulate(t, fixture.Recipe{Model: "K2P{8}", Taxa: 8, Sites: 1000, MeanLength: 0.1, Seed: 1})
	got := evaluateTrees(t, data.True.Newick(), tempFile(t, "genes.fasta", string(data.FASTA)), "-m", "auto").Trees[0]
	assert.Regexp(t, `^K(2P|80)\{[\d.]+\}$`, got.Model)
}

func TestEvaluateRefusals(t *testing.T) {
	alignment := tempFile(t, "five.fasta", fiveTaxa)
	const good = "(a:1,b:1,(c:1,(d:1,e:1):1):1);"
	parts := tempFile(t, "five.part", "DNA, one = 1-10\nDNA, two = 11-22\n")
	for _, c := range []struct {
		trees, phrase string
		args          []string
	}{
		{"(a,b,(c,d));", "e", nil},
		{good + "\n(a,b,(c,(d,x)));", "line 2", nil},
		{"(a,b,(c,(d,e)));", "no length", []string{"--fixed-lengths"}},
		{"(a:1,b:-1,(c:1,(d:1,e:1):1):1);", "negative", []string{"--fixed-lengths"}},
		{"(a:0,b:0,(c:1,(d:1,e:1):1):1);", "sites 14, 22", []string{"--fixed-lengths"}},
		{good, "separate lengths", []string{"--fixed-lengths", "-p", parts, "--branch-lengths", "separate"}},
		{good, "only one", []string{"--test"}},
		{good, "--no-files", []string{"--ancestral", "--no-files"}},
		{good, "no fitted model", []string{"-m", tempFile(t, "other.json", `{"format": 1}`)}},
		{good, "not a result", []string{"-m", tempFile(t, "cut.json", `{"format": `)}},
	} {
		runPhylo(t, c.trees, append([]string{"evaluate", alignment, "-t", "-"}, c.args...)...).refused(t, c.phrase)
	}
	runPhylo(t, "", "evaluate", alignment).refused(t, "-t")
}
