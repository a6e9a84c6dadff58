package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
)

const (
	sixTaxa = "((A:0.2,B:0.2):0.05,(C:0.2,D:0.2):0.05,(E:0.2,F:0.2):0.05);"
	gcRich  = "F81+F{0.1,0.4,0.4,0.1}"
)

// heterogeneousData simulates on sixTaxa, and returns the paths of the alignment and the tree.
func heterogeneousData(t *testing.T, sites int, options ...string) (alignment, tree string) {
	tree = tempFile(t, "true.nwk", sixTaxa)
	fasta := runPhylo(t, "", append([]string{"simulate", "-m", "JC", "-t", tree, "--sites", fmt.Sprint(sites)}, options...)...).ok(t)
	return tempFile(t, "genes.fasta", fasta), tree
}

type chiSquareJSON struct {
	Statistic, P_value *float64
	DF                 int
}

func TestHeteroTestMatchesP4AndIQTree(t *testing.T) {
	for _, name := range []string{"ndch4", "ndrh4", "both7_g4", "biroot6_ig4", "biroot6_ig4_gaps", "protein5_lg", "thermus5"} {
		var want struct {
			Composition_X2 float64
			Matched_pairs  []struct {
				Pair             [2]string
				DF, Statistic, P [3]*float64
			}
			Maxsymtest *struct {
				Pair              [2]string
				Significant_pairs [3]int
			}
		}
		text, err := os.ReadFile(fixture.Shared(t, "reference", "hetero", name+".json"))
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &want))
		type pair struct {
			A, B                    string
			Bowker, Stuart, Ababneh chiSquareJSON
		}
		var got struct {
			Composition struct{ Statistic float64 }
			Partitions  []struct {
				Maxsymtest   pair
				Pairs_failed [3]int
			}
			Pairs []pair
		}
		runPhylo(t, "", "hetero", "test", fixture.Shared(t, "reference", "hetero", name+".fasta"), "--pairs", "--json", "--simulations", "20").decode(t, &got)
		if want.Composition_X2 > 0 {
			assert.InDelta(t, want.Composition_X2, got.Composition.Statistic, 1e-6, name)
		}
		require.Len(t, got.Pairs, len(want.Matched_pairs), name)
		for _, expected := range want.Matched_pairs {
			slices.Sort(expected.Pair[:])
			own := got.Pairs[slices.IndexFunc(got.Pairs, func(p pair) bool { return [2]string{p.A, p.B} == expected.Pair })]
			for k, test := range []chiSquareJSON{own.Bowker, own.Stuart, own.Ababneh} {
				require.NotNil(t, test.Statistic, "%s %v", name, expected.Pair)
				assert.InDelta(t, *expected.Statistic[k], *test.Statistic, 1e-8, name)
				assert.InDelta(t, *expected.P[k], *test.P_value, 1e-6, name)
				assert.EqualValues(t, *expected.DF[k], test.DF, name)
			}
		}
		if own := got.Partitions[0]; want.Maxsymtest != nil {
			assert.ElementsMatch(t, want.Maxsymtest.Pair, [2]string{own.Maxsymtest.A, own.Maxsymtest.B}, name)
			assert.Equal(t, want.Maxsymtest.Significant_pairs, own.Pairs_failed, name)
		}
	}
}

func TestHeteroTestNamesTheTaxonAndInferWarns(t *testing.T) {
	biased, _ := heterogeneousData(t, 2000, "--branch", "C", "--class-model", gcRich)
	table := runPhylo(t, "", "hetero", "test", biased, "-m", "GTR").ok(t)
	assert.Regexp(t, "all\tcomposition\tall\t.*\t0.005\tfail", table)
	assert.Regexp(t, "pairs fail\nall\ttaxon\tC\t.*rich in [CG], poor in [AT]\n", table)
	assert.Contains(t, runPhylo(t, "", "infer", biased, "--fast", "--no-files").stderr, "phylo hetero test")

	plain, _ := heterogeneousData(t, 2000)
	assert.NotContains(t, runPhylo(t, "", "hetero", "test", plain, "-m", "GTR").ok(t), "\tfail\t")
	assert.NotContains(t, runPhylo(t, "", "infer", plain, "--fast", "--no-files").stderr, "hetero")

	const undefined = ">a\nAAAAC\n>b\nAAAAC\n>c\nAACCC\n"
	assert.Contains(t, runPhylo(t, undefined, "hetero", "test", "-", "--pairs").ok(t), "all\ta\tb\t0\tNA\tNA\tNA\tNA\tNA\tNA\tNA\tNA\tNA\nall\ta\tc\t0.4\t2\t1\t0.157")
}

type fitJSON struct {
	Best, Root     string
	Log_likelihood float64
	Models         []struct {
		Name           string
		Log_likelihood float64
		DF             int
		P_value, P_au  *float64
		Classes        [2]int
		Fit            struct {
			Partitions []struct{ Compositions struct{ Of_node []int } }
		}
	}
}

func TestHeteroFitFindsTheBranches(t *testing.T) {
	data, tree := heterogeneousData(t, 3000, "--branch", "A,C", "--class-model", gcRich)
	var named, marked, searched fitJSON
	runPhylo(t, "", "hetero", "fit", data, "-t", tree, "-m", "GTR", "--branch", "A,C", "--no-files", "--json").decode(t, &named)
	assert.Equal(t, "ndch", named.Best)
	assert.Equal(t, "at the node that joins (A, B), (C, D) and the rest", named.Root)
	for i, df := range []int{0, 3, 5, 8} {
		assert.Equal(t, df, named.Models[i].DF)
	}
	assert.Less(t, *named.Models[1].P_value, 1e-10)

	runPhylo(t, "((A#1,B),(C:0.3 #1,D),(E,F));", "hetero", "fit", data, "-t", "-", "-m", "GTR", "--no-files", "--json").decode(t, &marked)
	assert.InDelta(t, named.Log_likelihood, marked.Log_likelihood, 0.01)

	args := []string{"hetero", "fit", data, "-t", tree, "-m", "GTR", "-b", "9", "--no-files", "--json"}
	alone := runPhylo(t, "", append(args, "-T", "1")...)
	alone.decode(t, &searched)
	assert.Equal(t, alone.stdout, runPhylo(t, "", append(args, "-T", "2")...).stdout)
	assert.Equal(t, []int{0, 0, 1, 0, 0, 1, 0, 0, 0, 0}, searched.Models[1].Fit.Partitions[0].Compositions.Of_node)
	assert.InDelta(t, 0.1, *searched.Models[1].P_value, 1e-9)

	var compared fitJSON
	runPhylo(t, sixTaxa+"((A,C),(B,D),(E,F));", "hetero", "fit", data, "-t", "-", "-m", "GTR", "--branch", "A,C", "--vary", "composition", "--no-files", "--json").decode(t, &compared)
	require.Len(t, compared.Models, 4)
	assert.Less(t, *compared.Models[3].P_au, 0.01)
}

func TestHeterogeneousFitsAreReadBack(t *testing.T) {
	data, tree := heterogeneousData(t, 900, "--clade", "C,D", "--class-model", "HKY{9}+F{0.1,0.4,0.4,0.1}")
	scheme := tempFile(t, "genes.part", "DNA, one = 1-900\\2\nDNA, two = 2-900\\2\n")
	type scores struct {
		Trees []struct{ Log_likelihood float64 }
	}
	for _, options := range [][]string{{"-p", scheme}, {}} {
		prefix := filepath.Join(t.TempDir(), "fit")
		var fit fitJSON
		var fixed, refitted scores
		runPhylo(t, "", append([]string{"hetero", "fit", data, "-t", tree, "-o", "F", "-m", "HKY+G4", "--clade", "C,D", "--prefix", prefix, "--json"}, options...)...).decode(t, &fit)
		require.Equal(t, "ndch+ndrh", fit.Best)
		runPhylo(t, "", "evaluate", data, "-t", prefix+".treefile", "-m", prefix+".json", "--fixed-lengths", "--json",
			"--ancestral", "--site-rates", "--site-lnl", "--prefix", prefix+"-scored").decode(t, &fixed)
		assert.InDelta(t, fit.Log_likelihood, fixed.Trees[0].Log_likelihood, 1e-4)
		runPhylo(t, "", append([]string{"evaluate", data, "-t", prefix + ".treefile", "-m", "HKY+G4+NDCH+NDRH", "--clade", "C,D", "--json"}, options...)...).decode(t, &refitted)
		assert.InDelta(t, fit.Log_likelihood, refitted.Trees[0].Log_likelihood, 0.05)
		runPhylo(t, "", "evaluate", data, "-t", tree, "-m", prefix+".json").refused(t, "its own rooted tree")
		runPhylo(t, "", "infer", data, "-m", prefix+".json", "--no-files").refused(t, "changes over the tree")
		if len(options) == 0 {
			replicate := runPhylo(t, "", "simulate", "-m", prefix+".json", "--sites", "2000").ok(t)
			assert.Regexp(t, "taxon\tC\t.*rich in [CG]", runPhylo(t, replicate, "hetero", "test", "-").ok(t))
		}
	}
}

func TestEvaluateTakesTheProcessOfEachClass(t *testing.T) {
	var got struct {
		Trees []struct{ Log_likelihood float64 }
	}
	const rates = "GTR{0.08,0.3,0.05,0.1,0.4,0.07}"
	runPhylo(t, "", "evaluate", fixture.Shared(t, "reference", "hetero", "ndch4.fasta"), "-t", fixture.Shared(t, "reference", "hetero", "ndch4.nwk"), "--fixed-lengths",
		"-m", rates+"+F{0.3,0.2,0.15,0.35}", "--branch", "D", "--class-model", rates+"+F{0.15,0.35,0.4,0.1}", "--json").decode(t, &got)
	assert.InDelta(t, -20884.562513, got.Trees[0].Log_likelihood, 1e-5)
}

type posteriorResult struct {
	Tree                string
	LPML, Composition_p float64
	Converged           bool
	Warnings            []string
	Splits              []struct {
		Taxa    []string
		Support float64
	}
}

func (r posteriorResult) support(taxa ...string) float64 {
	for _, s := range r.Splits {
		if slices.Equal(s.Taxa, taxa) {
			return s.Support
		}
	}
	return 0
}

func TestHeteroMCMCOnThermus(t *testing.T) {
	data := fixture.Shared(t, "reference", "hetero", "thermus5.fasta")
	var plain, varying posteriorResult
	runPhylo(t, "", "hetero", "mcmc", data, "-m", "GTR+G4", "--generations", "400", "--no-files", "--json").decode(t, &plain)
	assert.InDelta(t, -4482.5, plain.LPML, 3)
	assert.Greater(t, plain.support("Bacillus", "Deinococcus"), 0.5)
	assert.Less(t, plain.Composition_p, 0.01)
	runPhylo(t, "", "hetero", "mcmc", data, "-m", "GTR+G4+NDCH2", "--generations", "400", "--no-files", "--json").decode(t, &varying)
	assert.InDelta(t, -4405, varying.LPML, 3)
	assert.GreaterOrEqual(t, varying.support("Deinococcus", "Thermus"), 0.95)
	assert.Greater(t, varying.Composition_p, 0.05)
}

func TestHeteroMCMCIsTheSameHoweverItIsRun(t *testing.T) {
	data, tree := heterogeneousData(t, 200, "--branch", "A", "--class-model", gcRich)
	args := []string{"hetero", "mcmc", data, "-m", "HKY+NDCH2+NDRH(2)", "-o", "E,F", "--generations", "40", "--sample-every", "2", "--json"}
	whole := runPhylo(t, "", append(args, "--no-files", "-T", "1")...)
	var r posteriorResult
	whole.decode(t, &r)
	assert.False(t, r.Converged)
	assert.Contains(t, r.Warnings[0], "has not converged in 40 generations")
	assert.Equal(t, 1.0, r.support("E", "F"))

	prefix := filepath.Join(t.TempDir(), "run")
	args = append(args, "--prefix", prefix)
	runPhylo(t, "", append(args, "--shard", "2/2")...).ok(t)
	assert.Equal(t, whole.stdout, runPhylo(t, "", args...).ok(t))
	trace, err := os.ReadFile(prefix + ".run2.trace.tsv")
	require.NoError(t, err)
	assert.Regexp(t, "^generation\tlnL\t.*\n12\t-", string(trace))
	assert.Equal(t, 16, strings.Count(string(trace), "\n"))

	fixed := runPhylo(t, "", "hetero", "mcmc", data, "-m", "JC+NDCH-fully", "-t", tree, "--fixed-topology", "--generations", "8", "--no-files").ok(t)
	assert.Regexp(t, `^\(\(A:[\d.]+,B:[\d.]+\):[\d.]+,\(C:`, fixed)
}

func TestHeteroTakesEveryKindOfData(t *testing.T) {
	for _, test := range []struct{ simulated, taxa, fitted string }{
		{"LG+NDCH2{200}", "4", "LG"}, {"MULTI3_MK+ASC", "5", "MK+ASC"}, {"JC2", "4", "GTR2"}, {"JC", "2", "HKY+R2"}, {"JC", "3", "GTR+I"},
	} {
		tree := filepath.Join(t.TempDir(), "true.nwk")
		fasta := runPhylo(t, "", "simulate", "-m", test.simulated, "--taxa", test.taxa, "--sites", "60", "--mean-length", "0.2", "--tree-out", tree).ok(t)
		assert.Contains(t, runPhylo(t, fasta, "hetero", "-", "-m", test.fitted, "--generations", "4", "--runs", "1").ok(t), "\nlpml\tNDCH2\t-", test)
		assert.Contains(t, runPhylo(t, fasta, "hetero", "fit", "-", "-m", test.fitted, "-t", tree, "-b", "1").ok(t), "\tndch\t-", test)
	}
}

func TestDiagnosisTellsTheKindsApart(t *testing.T) {
	for process, want := range map[string][2]bool{"JC": {false, false}, gcRich: {true, false}, "K80{25}": {false, true}} {
		data, tree := heterogeneousData(t, 1500, "--branch", "A,C", "--class-model", process)
		var d struct{ Composition_changes, Exchange_rates_change bool }
		prefix := filepath.Join(t.TempDir(), "d")
		runPhylo(t, "", "hetero", data, "-m", "GTR", "-t", tree, "--fixed-topology", "--generations", "80", "--runs", "1", "--json", "--prefix", prefix).decode(t, &d)
		assert.Equal(t, want, [2]bool{d.Composition_changes, d.Exchange_rates_change}, process)
		assert.FileExists(t, prefix+".cpo.tsv")
	}
}

func TestHeteroRefusesMistakes(t *testing.T) {
	data, tree := heterogeneousData(t, 50)
	for line, phrase := range map[string]string{
		"hetero fit DATA":                                   "no tree was given",
		"hetero fit DATA -t TREE --branch X":                "X, which is not one of the taxa",
		"hetero fit DATA -t TREE --clade A,B,C,D,E,F":       "every branch is named",
		"hetero fit DATA -t TREE -o A,C":                    "is not a clade",
		"hetero fit DATA -t TREE -m JC --vary rates":        "only one exchange rate",
		"hetero fit DATA -t TREE -m GTR+NDCH2":              "leave +NDCH2 out",
		"hetero mcmc DATA -m GTR+NDCH3":                     "+NDCH(3) for three classes",
		"hetero mcmc DATA -m GTR+NDCH(50)":                  "only 10 places",
		"hetero mcmc DATA -m JC+NDRH2":                      "NDRH needs exchange rates",
		"hetero mcmc DATA --fixed-topology":                 "needs a tree",
		"hetero mcmc DATA --root fixed":                     "give an outgroup",
		"hetero mcmc DATA --generations 5 --sample-every 9": "--sample-every is 9",
		"infer DATA -m GTR+NDCH2":                           "phylo hetero mcmc",
		"evaluate DATA -t TREE -m GTR+NDCH2":                "Bayesian",
		"evaluate DATA -t TREE -m GTR+NDCH":                 "needs its classes",
	} {
		args := strings.Fields(strings.NewReplacer("DATA", data, "TREE", tree).Replace(line))
		runPhylo(t, "", append(args, "--no-files")...).refused(t, phrase)
	}
	runPhylo(t, "", "simulate", "-m", "JC+NDCH2", "--taxa", "4", "--sites", "9").refused(t, "giving concentrations")
	runPhylo(t, "", "simulate", "-m", "JC", "-t", tree, "--sites", "9", "--branch", "A").refused(t, "0 of --class-model")
}

func TestBayesFactorsMatchMrBayes(t *testing.T) {
	var r struct {
		Models []struct {
			Name                             string
			Log_marginal, Log_marginal_error float64
		}
		Choices map[string]string
	}
	runPhylo(t, "", "select-model", fixture.Shared(t, "reference", "selection", "primates.fasta"), "--models", "JC,GTR", "--criterion", "bf",
		"--stones", "30", "--stone-samples", "40", "--no-files", "--json").decode(t, &r)
	assert.Equal(t, r.Models[0].Name, r.Choices["bf"])
	// GTR's value is from two runs of 2 million generations. Shorter ones scatter by over a unit.
	for i, want := range []float64{-6022.19, -6489.13} {
		assert.Less(t, r.Models[i].Log_marginal_error, 1.2)
		assert.InDelta(t, want, r.Models[i].Log_marginal, 3*r.Models[i].Log_marginal_error)
	}
}
