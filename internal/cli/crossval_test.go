package cli

import (
	"encoding/xml"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
)

// crossvalResult has the keys that scripts depend on.
type crossvalResult struct {
	Studies []struct {
		Alignment, Search, Model string
		Splits                   []struct {
			TestSites   []int  `json:"test_sites"`
			FinalTree   string `json:"final_tree"`
			Train, Test []float64
			Trees       []string
		}
		Trends []struct {
			Window, Trend string
			Slopes        []float64
			P             float64 `json:"p_value"`
		}
	}
}

// hardGenes has long branches and few sites, so that a search makes several moves.
func hardGenes(t *testing.T, seed uint64) string {
	return string(fixture.Simulate(t, fixture.Recipe{Model: "HKY{3}+G4{0.7}", Taxa: 20, Sites: 300, MeanLength: 0.25, Seed: seed}).FASTA)
}

// fastaRows reads FASTA by name.
func fastaRows(text string) map[string]string {
	rows := map[string]string{}
	for _, record := range strings.Split(text, ">")[1:] {
		name, cells, _ := strings.Cut(record, "\n")
		rows[name] = strings.ReplaceAll(cells, "\n", "")
	}
	return rows
}

// someSites returns FASTA of the given sites, counted from 1, or of all the others.
func someSites(fasta string, sites []int, wanted bool) (text string) {
	for name, cells := range fastaRows(fasta) {
		text += ">" + name + "\n"
		for i := range cells {
			if slices.Contains(sites, i+1) == wanted {
				text += cells[i : i+1]
			}
		}
		text += "\n"
	}
	return text
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestCrossvalTrendsFollowFromTheCurves(t *testing.T) {
	path := tempFile(t, "genes.fasta", hardGenes(t, 1))
	prefix := filepath.Join(t.TempDir(), "study")
	var result crossvalResult
	runPhylo(t, "", "crossval", path, "--prefix", prefix, "--json").decode(t, &result)
	require.Len(t, result.Studies, 1)
	study := result.Studies[0]
	assert.Equal(t, []string{"genes", "spr", "GTR+FO+G4"}, []string{study.Alignment, study.Search, study.Model})
	require.Len(t, study.Splits, 10)
	require.Len(t, study.Trends, 4)
	for w, trend := range study.Trends {
		assert.Equal(t, []string{"2", "10%", "20%", "30%"}[w], trend.Window)
		signs := map[bool]int{}
		for i, split := range study.Splits {
			y := split.Test[max(len(split.Test)-max(2, (w*len(split.Test)+9)/10), 0):]
			slope, n := 0.0, float64(len(y))
			for x := 0; x < len(y) && n > 1; x++ {
				slope += (float64(x) - (n-1)/2) * y[x] * 12 / (n * (n*n - 1))
			}
			if math.Abs(slope) < 0.1 {
				slope = 0
			} else {
				signs[slope > 0]++
			}
			assert.InDelta(t, slope, trend.Slopes[i], 1e-6)
		}
		p, ways, total := 0.0, 1.0, signs[true]+signs[false]
		require.Positive(t, total)
		for j := range min(signs[true], signs[false]) + 1 {
			p, ways = p+math.Ldexp(ways, -total), ways*float64(total-j)/float64(j+1)
		}
		assert.InDelta(t, p, trend.P, 1e-9)
		assert.Equal(t, p >= 0.05, trend.Trend == "non-significant")
	}

	assert.Len(t, strings.Split(runPhylo(t, "", "crossval", path, "--prefix", prefix).ok(t), "\n"), 6)
	assert.NoError(t, xml.Unmarshal([]byte(contentOf(t, prefix+".svg")), new(struct{})))
	assert.Contains(t, contentOf(t, prefix+".svg"), "spr, split 10: test")
	assert.True(t, strings.HasPrefix(contentOf(t, prefix+".pdf"), "%PDF-"))
	assert.Contains(t, contentOf(t, prefix+".html"), `<img src="data:image/svg`)
}

func TestCrossvalFinalScoresAgreeWithIQTree(t *testing.T) {
	fasta := contentOf(t, "../../testdata/example.fasta")
	var result crossvalResult
	runPhylo(t, fasta, "crossval", "-", "--splits", "3", "--difficulty", "none", "--json").decode(t, &result)
	for _, split := range result.Studies[0].Splits {
		prefix := runIQTree(t, "-s", tempFile(t, "test.fasta", someSites(fasta, split.TestSites, true)), "-te", tempFile(t, "final.nwk", split.FinalTree), "-m", "GTR+FO+G4", "-keep-ident")
		want, err := strconv.ParseFloat(regexp.MustCompile(`Log-likelihood of the tree: (\S+)`).FindStringSubmatch(contentOf(t, prefix+".iqtree"))[1], 64)
		require.NoError(t, err)
		assert.InDelta(t, want, split.Test[len(split.Test)-1], 0.5)
	}
}

func TestCrossvalStepsRepeatTheStudy(t *testing.T) {
	// The copy and the empty column must not shift anything.
	fasta := ""
	for name, cells := range fastaRows(hardGenes(t, 2)) {
		if fasta == "" {
			fasta = ">a copy\n-" + cells + "\n"
		}
		fasta += ">" + name + "\n-" + cells + "\n"
	}
	path, folder := tempFile(t, "genes.fasta", fasta), t.TempDir()
	design := []string{"--splits", "5", "--seed", "7", "--test-fraction", "0.4"}
	var whole crossvalResult
	runPhylo(t, "", append([]string{"crossval", path, "--no-files", "--json", "--keep-trees", "--difficulty", "0.5"}, design...)...).decode(t, &whole)
	runPhylo(t, "", append([]string{"crossval", "split", path, "--out", folder}, design...)...).ok(t)
	fasta = strings.Replace(fasta, "a copy", "a", 1)

	for i, split := range whole.Studies[0].Splits {
		stem := filepath.Join(folder, fmt.Sprintf("split-%02d", i+1))
		assert.Len(t, split.TestSites, 120)
		assert.Equal(t, fastaRows(someSites(fasta, split.TestSites, true)), fastaRows(contentOf(t, stem+".test.fasta")))
		assert.Equal(t, fastaRows(someSites(fasta, append(split.TestSites, 1), false)), fastaRows(contentOf(t, stem+".train.fasta")))
		scored := runPhylo(t, strings.Join(split.Trees, "\n"), "crossval", "score", path, "--split", stem+".json", "-t", "-", "--label", "<mine>", "--json")
		var part crossvalResult
		scored.decode(t, &part)
		assert.InDeltaSlice(t, split.Test, part.Studies[0].Splits[0].Test, 0.1)
		assert.InDelta(t, slices.Max(split.Train), slices.Max(part.Studies[0].Splits[0].Train), 0.1)
		require.NoError(t, os.WriteFile(stem+".mine.json", []byte(scored.stdout), 0o666))
	}

	each := runPhylo(t, "", "crossval", "summarize", folder, "--each").ok(t)
	for _, trend := range whole.Studies[0].Trends {
		assert.Regexp(t, fmt.Sprintf(`genes\t<mine>\t%s\t\d\t\d\t\d\t%.4g\t%s`, trend.Window, trend.P, trend.Trend), each)
	}
	plot, html := filepath.Join(folder, "bars.svg"), filepath.Join(folder, "bars.html")
	for _, table := range []string{"\ufeffname,difficulty\r\n\"genes.fasta\",0.8\r\n\r\n", "genes\t0.8", "genes;0,8\n", "genes   0.8 \n"} {
		assert.Contains(t, runPhylo(t, table, "crossval", "summarize", folder, "--difficulty", "-", "--plot", plot, "--html", html).ok(t), "test\t<mine>\tdna\thard\t20%\t1\t")
	}
	assert.Contains(t, contentOf(t, plot), "&lt;mine&gt;")
	assert.NotContains(t, contentOf(t, html), "<mine>")

	first := filepath.Join(folder, "split-01.json")
	runPhylo(t, "genes\t80\n", "crossval", "summarize", folder, "--difficulty", "-").refused(t, "line 1", "from 0 to 1")
	runPhylo(t, "", "crossval", "summarize", first).refused(t, "no studies")
	runPhylo(t, "", "crossval", "split", path, "--out", folder).refused(t, "--redo")
	runPhylo(t, "(a,b,c);", "crossval", "score", filepath.Join(folder, "split-01.train.fasta"), "--split", first, "-t", "-").refused(t, "other data")
	runPhylo(t, "", "crossval", "score", path, "--split", first, "-t", "-").refused(t, "standard input")
	runPhylo(t, "(a,nobody,c);", "crossval", "score", path, "--split", first, "-t", "-").refused(t, "nobody")
}

func TestCrossvalSplitsEachPartition(t *testing.T) {
	path, folder := tempFile(t, "genes.fasta", hardGenes(t, 3)), t.TempDir()
	scheme := tempFile(t, "genes.part", "DNA, odd = 1-100\\2\nDNA, even = 2-100\\2\nDNA, rest = 101-300\n")
	runPhylo(t, "", "crossval", "split", path, "-p", scheme, "--splits", "1", "--out", folder).ok(t)
	var fit struct{ Partitions []struct{ Sites int } }
	stem := filepath.Join(folder, "split-01.test")
	runPhylo(t, "", "infer", stem+".fasta", "-p", stem+".nex", "-m", "JC", "--search", "draft", "--no-files", "--json").decode(t, &fit)
	assert.Equal(t, []struct{ Sites int }{{10}, {10}, {40}}, fit.Partitions)

	var result crossvalResult
	runPhylo(t, "", "crossval", path, "-p", scheme, "-m", "HKY", "--branch-lengths", "separate", "--splits", "1", "--difficulty", "none", "--no-files", "--json").decode(t, &result)
	split := result.Studies[0].Splits[0]
	assert.Equal(t, fastaRows(someSites(contentOf(t, path), split.TestSites, true)), fastaRows(contentOf(t, stem+".fasta")))
}

func TestCrossvalShardsAndBatches(t *testing.T) {
	path := tempFile(t, "one.fasta", hardGenes(t, 4))
	command := []string{"crossval", path, "-m", "HKY", "--splits", "5", "--json", "--prefix", filepath.Join(t.TempDir(), "study")}
	want := runPhylo(t, "", append(command, "--no-files")...).ok(t)
	for _, shard := range []string{"1/3", "3/3"} {
		runPhylo(t, "", append(command, "--shard", shard)...).ok(t)
	}
	assert.Equal(t, want, runPhylo(t, "", command...).ok(t))

	command[1] = filepath.Dir(path)
	require.NoError(t, os.WriteFile(filepath.Join(command[1], "two.fasta"), []byte(hardGenes(t, 5)), 0o666))
	var result crossvalResult
	batch := runPhylo(t, "", append(command, "--redo", "--difficulty", "none")...)
	batch.decode(t, &result)
	require.Len(t, result.Studies, 2)
	assert.Equal(t, "two", result.Studies[1].Alignment)
	assert.Contains(t, runPhylo(t, batch.stdout, "crossval", "summarize").ok(t), "test\tspr\tall\tall\t2\t2\t")

	prefix := filepath.Join(t.TempDir(), "rules")
	table := runPhylo(t, "", "crossval", command[1], "-m", "HKY", "--splits", "2", "--stopping", "--prefix", prefix).ok(t)
	assert.Regexp(t, `^alignment\trule\t.*\none\tnone\t.*\none\tkh\t.*\none\tkh-mult\t.*\none\thv-1\t.*\none\thv-5\t.*\ntwo\tnone\t`, table)
	assert.Regexp(t, `two\thv-5\t\d+\.\d+\t\d+\.\d+\n$`, contentOf(t, prefix+".times.tsv"))
}

func TestCrossvalSelectsAModelOnRequest(t *testing.T) {
	data := fixture.Simulate(t, fixture.Recipe{Model: "JC", Taxa: 6, Sites: 500, MeanLength: 0.1})
	var result crossvalResult
	runPhylo(t, string(data.FASTA), "crossval", "-", "-m", "auto", "--splits", "1", "--difficulty", "none", "--json").decode(t, &result)
	assert.Equal(t, "JC", result.Studies[0].Model)
}

func TestCrossvalRefusals(t *testing.T) {
	fasta := hardGenes(t, 6)
	for phrase, args := range map[string][]string{
		"--splits is 0":           {"--splits", "0"},
		"--test-fraction is 20":   {"--test-fraction", "20"},
		`--search has "tbr"`:      {"--search", "spr,tbr"},
		"kh-mult":                 {"--search", "spr+never"},
		"--patience is for":       {"--patience", "5"},
		"its own stopping rule":   {"--search", "holdout+kh"},
		"leave --search out":      {"--stopping", "--search", "nni"},
		"--difficulty is":         {"--difficulty", "1.5"},
		"must be 0 or more":       {"--slope-threshold", "NaN"},
		"is not in the alignment": {"--true-tree", tempFile(t, "true.nwk", "(x,y,z);")},
	} {
		runPhylo(t, fasta, append([]string{"crossval", "-"}, args...)...).refused(t, phrase)
	}
	runPhylo(t, ">a\nACGT\n>b\nACGA\n>c\nACCA\n>d\nAGCA\n>e\nAGCA\n", "crossval", "-").refused(t, "5 different sequences", "has 4")
	runPhylo(t, ">a\nAC\n>b\nCA\n>c\nGG\n>d\nAT\n>e\nTA\n", "crossval", "-").refused(t, "needs 10 sites")
	runPhylo(t, "alignment\tsearch\n", "crossval", "summarize").refused(t, "JSON")
	runPhylo(t, "", "crossval", "summarize", t.TempDir()).refused(t, "no result")
}
