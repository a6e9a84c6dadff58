package cli

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
	"phylo/internal/problem"
	"phylo/internal/selection"
)

type selected struct {
	selection.Ranking
	problem.Fit
	Tree   string
	Scheme selection.Scheme
	Impact selection.Impact
}

func selectModels(t *testing.T, args ...string) (r selected) {
	t.Helper()
	runPhylo(t, "", append([]string{"select-model", "--no-files", "--json"}, args...)...).decode(t, &r)
	return r
}

// simulateInto writes an alignment, and returns its path.
func simulateInto(t *testing.T, args ...string) string {
	t.Helper()
	return tempFile(t, "data.fasta", runPhylo(t, "", append([]string{"simulate"}, args...)...).ok(t))
}

// rescore returns what evaluate makes of a tree with its lengths as they are.
func rescore(t *testing.T, data, newick string, args ...string) float64 {
	t.Helper()
	var r struct{ Trees []problem.Fit }
	runPhylo(t, newick, append([]string{"evaluate", data, "-t", "-", "--fixed-lengths", "--no-files", "--json"}, args...)...).decode(t, &r)
	return r.Trees[0].LogLikelihood
}

func TestSelectionAgreesWithJModelTest(t *testing.T) {
	folder := fixture.Shared(t, "reference", "selection")
	rows := func(name string) [][]string {
		text, err := os.ReadFile(filepath.Join(folder, name))
		require.NoError(t, err)
		reader := csv.NewReader(strings.NewReader(string(text)))
		reader.Comma = '\t'
		all, err := reader.ReadAll()
		require.NoError(t, err)
		return all[1:]
	}
	number := func(text string) float64 {
		value, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		return value
	}
	theirName := strings.NewReplacer("+FO", "", "G4", "G").Replace
	theirCriterion := strings.NewReplacer("_forward", "", "_", "-").Replace
	data, given := filepath.Join(folder, "primates.fasta"), filepath.Join(folder, "bionj.nwk")
	r := selectModels(t, data, "-t", given, "--models", "24", "--criterion", "aic,aicc,bic,dt,hlrt,dlrt,hlrt-backward,dlrt-backward")
	require.Len(t, r.Models, 24)
	for _, want := range rows("models.tsv") {
		got := r.Models[slices.IndexFunc(r.Models, func(row selection.Row) bool { return theirName(row.Name) == want[0] })]
		assert.InDelta(t, number(want[1]), *got.LogLikelihood, 0.01, want[0])
		assert.Equal(t, want[2], strconv.Itoa(got.Parameters), want[0])
		assert.InDelta(t, number(want[6]), *got.DT, 0.005, want[0])
	}
	for _, want := range rows("choices.tsv") {
		assert.Equal(t, want[1], theirName(r.Choices[selection.Criterion(theirCriterion(strings.ToLower(want[0])))]), want[0])
	}
	for _, want := range rows("lrt_steps.tsv") {
		got := r.Tests[selection.Criterion(theirCriterion(strings.ToLower(want[0])))][int(number(want[1]))-1]
		assert.Equal(t, want[2:4], []string{theirName(got.Null), theirName(got.Alternative)})
		assert.InDelta(t, number(want[4]), got.Statistic, 0.02)
	}
	for name, want := range map[string][2]float64{"kappa": {0.7279, 12.7303}, "shape (+G)": {0.7311, 0.3646}} {
		got := r.Averages[selection.AIC][slices.IndexFunc(r.Averages[selection.AIC], func(a selection.Average) bool { return a.Parameter == name })]
		assert.InDelta(t, want[0], got.Importance, 0.001, name)
		assert.InEpsilon(t, want[1], got.Estimate, 0.01, name)
	}

	var compared struct{ Trees []comparison }
	runPhylo(t, selectModels(t, data, "-t", "bionj", "--models", "JC").Tree, "compare", given, "-", "--json").decode(t, &compared)
	assert.Zero(t, compared.Trees[0].RF)
}

func TestSelectedFitsAreReproduced(t *testing.T) {
	for model, want := range map[string]string{
		"HKY{6}+F{0.4,0.1,0.1,0.4}+G4{0.5}": "HKY+FO+G4", "JC": "JC", "mtMAM+I{0.4}": "mtMAM+I", "MULTI4_MK+ASC": "MK+ASC",
	} {
		data := simulateInto(t, "-m", model, "--taxa", "7", "--sites", "500", "--mean-length", "0.2")
		r := selectModels(t, data, "--criterion", "bic")
		assert.Equal(t, want, r.Choices[selection.BIC])
		assert.InDelta(t, r.LogLikelihood, *r.Models[0].LogLikelihood, 1e-6)
		assert.InDelta(t, r.LogLikelihood, rescore(t, data, r.Tree, "-m", r.Model), 1e-3, model)
	}
}

func TestPolytomiesStayDuringSelection(t *testing.T) {
	data := simulateInto(t, "-m", "K80{4}", "--taxa", "6", "--sites", "300")
	given := tempFile(t, "given.nwk", "(t1,t2,t3,(t4,t5,t6));")
	r := selectModels(t, data, "-t", given, "--models", "K80")
	var scored struct{ Trees []problem.Fit }
	runPhylo(t, "", "evaluate", data, "-t", given, "-m", "K80", "--no-files", "--json").decode(t, &scored)
	assert.InDelta(t, scored.Trees[0].LogLikelihood, *r.Models[0].LogLikelihood, 0.01)
	assert.Equal(t, 8, r.Models[0].Parameters)
	assert.Equal(t, 8, r.Parameters)
}

// twoKinds simulates partitions whose models alternate, and returns the data and their partition file.
func twoKinds(t *testing.T, count, sites int) (data, partitions string) {
	t.Helper()
	var modelled, plain strings.Builder
	for i := range count {
		span := fmt.Sprintf("p%d = %d-%d\n", i, i*sites+1, (i+1)*sites)
		modelled.WriteString([]string{"JC, ", "HKY{10}+F{0.45,0.05,0.05,0.45}, "}[i%2] + span)
		plain.WriteString("DNA, " + span)
	}
	return simulateInto(t, "-p", tempFile(t, "models.part", modelled.String()), "--taxa", "6", "--mean-length", "0.15"), tempFile(t, "plain.part", plain.String())
}

func TestMergingFindsThePartitionsThatBelongTogether(t *testing.T) {
	for _, c := range []struct {
		count   int
		linkage string
	}{{4, "proportional"}, {4, "shared"}, {4, "separate"}, {30, "proportional"}} {
		data, partitions := twoKinds(t, c.count, 200)
		prefix := filepath.Join(t.TempDir(), "out")
		var r selected
		runPhylo(t, "", "select-model", data, "-p", partitions, "--merge-partitions", "--models", "JC,K80,F81,HKY,GTR+G", "--branch-lengths", c.linkage, "--prefix", prefix, "--json").decode(t, &r)
		for _, subset := range r.Scheme.Subsets {
			for _, name := range subset.Partitions {
				assert.Equal(t, []string{"JC", "HKY+FO"}[name[len(name)-1]%2], subset.Model, name)
			}
		}
		// Among many partitions, chance lets some other scheme beat the true one.
		var spans [2]string
		for i := range c.count {
			spans[i%2] += fmt.Sprintf(" %d-%d", 200*i+1, 200*i+200)
		}
		truth := selectModels(t, data, "-p", tempFile(t, "true.part", "a ="+spans[0]+"\nb ="+spans[1]), "--models", "JC,HKY", "--branch-lengths", c.linkage)
		assert.Less(t, r.Scheme.BIC, truth.Scheme.BIC+0.01, "%v", c)
		assert.Len(t, r.Scheme.Merges, c.count-len(r.Scheme.Subsets))
		assert.InDelta(t, float64(r.Parameters)*math.Log(float64(200*c.count))-2*r.LogLikelihood, r.Scheme.BIC, 1e-6)
		assert.InDelta(t, r.LogLikelihood, rescore(t, data, r.Tree, "-m", prefix+".json"), 1e-3)
		var inferred problem.Fit
		runPhylo(t, "", "infer", data, "-p", prefix+schemeSuffix, "--branch-lengths", c.linkage, "--fast", "--no-files", "--json").decode(t, &inferred)
		assert.Equal(t, r.Parameters, inferred.Parameters)
		assert.InDelta(t, r.LogLikelihood, inferred.LogLikelihood, 0.1)
	}
}

func TestInferSelectsModels(t *testing.T) {
	infer := func(args ...string) (r struct {
		problem.Fit
		Selection *selected
	}) {
		runPhylo(t, "", append([]string{"infer", "--fast", "--no-files", "--json"}, args...)...).decode(t, &r)
		return r
	}
	protein := simulateInto(t, "-m", "mtREV", "--taxa", "5", "--sites", "300", "--mean-length", "0.3")
	assert.Equal(t, "mtREV", infer(protein).Model)

	data, partitions := twoKinds(t, 4, 200)
	assert.Nil(t, infer(data).Selection)
	merged := infer(data, "-p", partitions, "--merge-partitions", "--models", "24", "--branch-lengths", "separate", "-t", tempFile(t, "start.nwk", "(t1,t2,(t3,(t4,(t5,t6))));"))
	assert.Len(t, merged.Partitions, 2)
	half := infer(data, "-p", tempFile(t, "half.part", "SYM, a = 1-200\nauto, b = 201-400\nDNA, c = 401-800\n"))
	assert.Equal(t, []string{"SYM", "HKY+FO", "GTR+FO+I+G4"}, []string{half.Partitions[0].Summary.Name, half.Partitions[1].Summary.Name, half.Partitions[2].Summary.Name})
	runPhylo(t, "", "infer", data, "-m", "JC", "--criterion", "aic").refused(t, "-m auto")
}

func TestImpactSaysWhetherTheChoiceMatters(t *testing.T) {
	// Without +G the two long branches attract.
	folder := t.TempDir()
	truth, nodes := tempFile(t, "true.nwk", "(a:0.9,b:0.02,(c:0.9,d:0.02):0.04);"), filepath.Join(folder, "nodes.fasta")
	data := simulateInto(t, "-m", "JC+G4{0.2}", "-t", truth, "--sites", "30000", "--ancestors", nodes)
	known := []string{data, "--impact", "--true-tree", truth, "--true-root", nodes, "-o", "b", "--true-model", "JC+G4"}
	right := selectModels(t, append(known, "--models", "JC,JC+G4", "--criterion", "bic")...).Impact
	assert.Contains(t, right.Verdict, "does not matter")
	assert.Contains(t, right.Verdict, "JC changes 1 of its 1")
	for i, rf := range []int{0, 0, 2, 0} {
		assert.Equal(t, rf, *right.Strategies[i].Error.RF, right.Strategies[i].Name)
	}
	assert.InDelta(t, 0.015, *right.Strategies[0].Error.Root, 0.01, "the root is 0.02 from b")
	assert.Equal(t, selection.Contrast{First: "bic", Second: "true", StatesCompared: 60000}, right.Pairs[2])
	assert.Equal(t, selection.Contrast{First: "bic", Second: "JC", RF: 2, BranchScore: right.Pairs[1].BranchScore}, right.Pairs[1])

	args := append([]string{"select-model", "--no-files", "--json"}, known...)
	wrong := runPhylo(t, "", append(args, "--models", "JC", "--criterion", "bic")...).ok(t)
	assert.Contains(t, wrong, "The choice of model matters here")
	var study selection.Study
	results := []string{tempFile(t, "wrong.json", wrong), tempFile(t, "right.json", runPhylo(t, "", append(args, "--models", "JC+G4", "--criterion", "bic")...).ok(t))}
	runPhylo(t, "", append([]string{"select-model", "summarize", "--json"}, results...)...).decode(t, &study)
	assert.Equal(t, 0.5, *study.Strategies[0].Correct)
	assert.Equal(t, selection.Measure{Mean: 1, Rank: (3.5 + 2) / 2}, *study.Strategies[0].RF)
	assert.Equal(t, 0.5, study.Pairs[0].Topologies)
	runPhylo(t, `{"impact":{"strategies":[{"name":"x"}]}}`, "select-model", "summarize", results[0], "-").refused(t, "other strategies")
	runPhylo(t, "{}", "select-model", "summarize", "-").refused(t, "no impact")
}

func TestSelectionRefusesWhatItCannotDo(t *testing.T) {
	data, partitions := twoKinds(t, 2, 60)
	for args, phrase := range map[string]string{
		"--models 25":                                "24, 88, all",
		"--models HKY+Q":                             "+Q",
		"--models viral":                             "no model for dna",
		"--models JC+ASC,JC+I":                       "needs constant sites",
		"--criterion mdl":                            "not a criterion",
		"--criterion dlrt --models JC,F81":           "--models 24",
		"--merge-partitions":                         "-p",
		"--confidence 95":                            "0.95",
		"--true-model JC":                            "--impact",
		"--impact --true-model LG":                   "protein",
		"--impact -o t1":                             "--true-root",
		"-p PARTS --search-each":                     "single partition",
		"-p PARTS --merge-partitions --criterion dt": "bic, aic or aicc",
	} {
		words := strings.Fields(args)
		if i := slices.Index(words, "PARTS"); i >= 0 {
			words[i] = partitions
		}
		runPhylo(t, "", append([]string{"select-model", data, "--no-files"}, words...)...).refused(t, phrase)
	}
}

func TestSelectionOfDegenerateData(t *testing.T) {
	for _, fasta := range []string{
		">a\nACGTAC\n", ">a\nACGTAC\n>b\nACGTTC\n", ">a\nAAAA\n>b\nAAAA\n>c\nAAAA\n>d\nAAAA\n", ">a\nA\n>b\nC\n>c\nG\n>d\nT\n>e\n-\n",
		">a\n0123456789\n>b\n9123456780\n>c\n9023456781\n>d\n9123456780\n",
	} {
		for _, options := range [][]string{{"--impact"}, {"-t", "bionj", "--criterion", "bic", "--search-each"}} {
			var r selected
			runPhylo(t, fasta, append([]string{"select-model", "-", "--json"}, options...)...).decode(t, &r)
			assert.Less(t, r.LogLikelihood, 1e-9, fasta)
			assert.NotEmpty(t, r.Choices[selection.BIC], fasta)
		}
	}
}
