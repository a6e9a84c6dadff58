package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
	"phylo/internal/run"
	"phylo/internal/split"
	"phylo/internal/tree/treetest"
)

const mergeModel = "HKY{3}+F{0.3,0.2,0.2,0.3}+G4{0.8}"

// enterLarge moves to a new folder that holds big.fasta and true.nwk.
func enterLarge(t *testing.T, taxa, sites int) fixture.Data {
	t.Chdir(t.TempDir())
	d := fixture.Simulate(t, fixture.Recipe{Model: mergeModel, Taxa: taxa, Sites: sites, MeanLength: 0.05, Seed: 4})
	writeText(t, "big.fasta", string(d.FASTA))
	writeText(t, "true.nwk", d.True.Newick())
	return d
}

type mergeOutput struct {
	Tree          string
	LogLikelihood float64 `json:"log_likelihood"`
	Model         string
	Branches      []struct{}
	Merge         *struct {
		Stages []struct {
			Name          string
			LogLikelihood float64 `json:"log_likelihood"`
		}
		Iterations []struct {
			Sizes  []int `json:"subset_sizes"`
			Method string
		}
	}
}

func missingRate(t *testing.T, d fixture.Data, newick string) float64 {
	distances, err := split.Compare(d.True, treetest.Parse(t, newick))
	require.NoError(t, err)
	return distances.MissingRate
}

func TestMergeFindsTheTreeByEveryMethod(t *testing.T) {
	d := enterLarge(t, 70, 300)
	for _, method := range []string{"gtm", "treemerge", "njmerge", "inc --distances lengths --subset-models"} {
		var got mergeOutput
		runLine(t, "merge big.fasta -m HKY+G4 --max-size 20 --search draft --no-polish --no-files --json --method "+method).decode(t, &got)
		assert.Less(t, missingRate(t, d, got.Tree), 0.15, method)
		require.Len(t, got.Merge.Iterations, 1)
		assert.Contains(t, method, got.Merge.Iterations[0].Method)
		assert.LessOrEqual(t, slices.Max(got.Merge.Iterations[0].Sizes), 20)

		var again struct {
			Trees []struct {
				LogLikelihood float64 `json:"log_likelihood"`
			}
		}
		runPhylo(t, got.Tree, "evaluate", "big.fasta", "-t", "-", "-m", got.Model, "--no-files", "--json").decode(t, &again)
		assert.InDelta(t, again.Trees[0].LogLikelihood, got.LogLikelihood, 0.1, method)
	}
}

func TestIterationsAndThePolishMendAWrongGuide(t *testing.T) {
	d := enterLarge(t, 70, 300)
	writeText(t, "guide.nwk", treetest.Swapped(run.Stream(1, "", 0), d.True, 4).Newick())
	result := func(options string) (got mergeOutput) {
		runLine(t, "merge big.fasta -t guide.nwk --max-size 20 --no-files --json -m "+mergeModel+options).decode(t, &got)
		return got
	}
	plain, iterated, polished := result(" --no-polish"), result(" --no-polish --iterations 4"), result("")
	assert.Len(t, iterated.Merge.Iterations, 4)
	assert.Greater(t, iterated.LogLikelihood, plain.LogLikelihood+10)
	assert.Greater(t, polished.LogLikelihood, plain.LogLikelihood+10)
	assert.Greater(t, missingRate(t, d, plain.Tree), 0.15)
	assert.Less(t, missingRate(t, d, polished.Tree), 0.15)
}

func TestMergeGivesTheSameBytesHoweverItRuns(t *testing.T) {
	d := enterLarge(t, 60, 120)
	const line = "merge big.fasta -m HKY+G4 --max-size 15 --search draft --alrt 100 --json"
	want := runLine(t, line+" -T 1 --no-files").ok(t)
	interruptSoon(t, line+" --prefix cut", "cut.ckp")
	assert.Equal(t, want, runLine(t, line+" --prefix cut -T 2").ok(t))
	assert.Contains(t, simulatedFile(t, "cut.html"), "Subset trees")
	runLine(t, line+" --prefix cut --method inc").refused(t, "--method")

	runLine(t, line+" --prefix shards --shard 1/2").ok(t)
	runLine(t, line+" --prefix shards --shard 2/2").ok(t)
	assert.Equal(t, want, runLine(t, line+" --prefix shards").ok(t))

	records := strings.Split(string(d.FASTA), ">")[1:]
	slices.Reverse(records)
	writeText(t, "big.fasta", ">"+strings.Join(records, ">"))
	assert.Equal(t, want, runLine(t, line+" --no-files").ok(t))
}

func TestMergeTakesTheSmallestAlignments(t *testing.T) {
	for taxa := 1; taxa <= 6; taxa++ {
		fasta := ""
		for i := range taxa {
			fasta += fmt.Sprintf(">t%d\nACGTACGTAAC%s\n", i, []string{"AA", "AC", "AC", "GG", "GT", "TT"}[i])
		}
		for _, method := range []string{"gtm", "treemerge", "njmerge", "inc"} {
			newick := runPhylo(t, fasta, "merge", "-", "-m", "JC", "--max-size", "4", "--method", method).ok(t)
			assert.Len(t, treetest.Parse(t, newick).Tips(), taxa)
		}
	}
}

func TestInferMergesWhatDoesNotFitInMemory(t *testing.T) {
	d := enterLarge(t, 1200, 500)
	const line = "infer big.fasta --no-files --json --abayes --models HKY,HKY+G"
	runLine(t, line+" --memory 47M --fast").refused(t, "memory")
	runLine(t, line+" --memory 20M").refused(t, "memory")
	var got, whole mergeOutput
	outcome := runLine(t, line+" --memory 47M")
	outcome.decode(t, &got)
	assert.Contains(t, outcome.stderr, "as phylo merge does")
	assert.Contains(t, outcome.stderr, "random sample")
	assert.Contains(t, got.Model, "+G4")

	runLine(t, "infer big.fasta --no-files --json --abayes -m HKY+G --search draft").decode(t, &whole)
	assert.Nil(t, whole.Merge)
	assert.InEpsilon(t, whole.LogLikelihood, got.LogLikelihood, 2e-4) // its parts have only about 60 taxa
	assert.InDelta(t, missingRate(t, d, whole.Tree), missingRate(t, d, got.Tree), 0.02)
	assert.Len(t, got.Branches, len(whole.Branches))
}

func TestSplitAndTreesWrapAnotherProgram(t *testing.T) {
	d := enterLarge(t, 40, 400)
	var listed struct {
		Subsets []struct {
			File  string
			Names []string
		}
	}
	runLine(t, "merge split big.fasta -t true.nwk --max-size 12 --json").decode(t, &listed)
	var names []string
	for _, s := range listed.Subsets {
		names = append(names, s.Names...)
		assert.LessOrEqual(t, len(s.Names), 12)
		for record := range strings.SplitSeq(simulatedFile(t, s.File), ">") {
			assert.Contains(t, string(d.FASTA), ">"+record)
		}
	}
	assert.ElementsMatch(t, d.Taxa, names)
	runLine(t, "merge split big.fasta -t true.nwk --max-size 20").refused(t, "already holds", "--redo")
	runLine(t, "merge split big.subsets/subset-1.fasta -t true.nwk --out big.subsets --redo").refused(t, "not in the alignment")
	table := runLine(t, "merge split big.fasta -t true.nwk --max-size 20 --redo").ok(t)
	assert.Equal(t, len(filesMatching(t, "big.subsets/*"))+1, strings.Count(table, "\n"))

	trees := runLine(t, "infer big.subsets --search draft --no-files -m "+mergeModel).ok(t)
	assert.Less(t, missingRate(t, d, runPhylo(t, trees, "merge", "trees", "-t", "true.nwk").ok(t)), 0.15)
}

func TestSplitKeepsNamesWithSpacesApart(t *testing.T) {
	t.Chdir(t.TempDir())
	writeText(t, "a.fasta", ">Va alba\nACGT\n>Va nigra\nACGA\n>Mo x\nACCT\n>Pu y\nAGGT\n>Ra z\nTCGT\n")
	writeText(t, "guide.nwk", "(('Va alba','Mo x'),'Pu y',('Va nigra','Ra z'));")
	runLine(t, "merge split a.fasta -t guide.nwk --max-size 4").ok(t)
	trees := runLine(t, "infer a.subsets -m JC --no-files").ok(t)
	merged := runPhylo(t, trees, "merge", "trees", "-t", "guide.nwk", "-").ok(t)
	assert.ElementsMatch(t, []string{"Va alba", "Va nigra", "Mo x", "Pu y", "Ra z"}, treetest.Parse(t, merged).TipNames())
}

func TestMergeNamesWhatIsWrong(t *testing.T) {
	t.Chdir(t.TempDir())
	writeText(t, "guide.nwk", "((Anas,Bubo),(Crex,Dodo),(Emu,Falco));")
	writeText(t, "one.nwk", "(Anas,Bubo,Crex);")
	trees := func(second, options string) outcome {
		writeText(t, "two.nwk", second)
		return runLine(t, "merge trees -t guide.nwk one.nwk two.nwk"+options)
	}
	trees("(Dodo,Emu,Falco);", "").ok(t)
	trees("(Dodo,Emu,Falco,Crex);", "").refused(t, "two.nwk", "Crex (in one.nwk, tree 1)")
	trees("(Dodo,Emu);", "").refused(t, "no subset tree has Falco")
	trees("(Dodo,Emu,Falko);", "").refused(t, "two.nwk", "Falko", `did you mean "Falco"`)
	trees("(Dodo,Emu,Falco);", " --method inc --distances lengths").refused(t, "lacks branch lengths")
	runLine(t, "merge trees one.nwk").refused(t, "-t")
	runLine(t, "merge x.fasta --max-size 3 --iterations 0").refused(t, "--max-size", "--iterations")
	assert.Contains(t, strings.SplitN(runLine(t, "merge --help").ok(t), "\n", 3)[1], "select-model --merge-partitions")

	ladder := treetest.Ladder(5001).Newick()
	require.NoError(t, os.WriteFile("guide.nwk", []byte(ladder), 0o666))
	runPhylo(t, ladder, "merge", "trees", "-t", "guide.nwk", "--method", "njmerge").refused(t, "at most 5000")
}
