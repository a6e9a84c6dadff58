package cli

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
	"phylo/internal/tree"
	"phylo/internal/tree/treetest"
)

// weakData has branches of every degree of support.
func weakData(t *testing.T) fixture.Data {
	return fixture.Simulate(t, fixture.Recipe{Model: "HKY{3}+F{0.3,0.2,0.2,0.3}+G4{0.7}", Taxa: 12, Sites: 300, MeanLength: 0.06, Seed: 12})
}

func inferFrom(t *testing.T, fasta []byte, args ...string) (result inferJSON) {
	t.Helper()
	runPhylo(t, string(fasta), append([]string{"infer", "-", "--json"}, args...)...).decode(t, &result)
	return result
}

// labelsBySplit keys each inner label by the taxa on the side of its branch that lacks the first name.
func labelsBySplit(t *testing.T, newick string) map[string]string {
	parsed, labels := treetest.Parse(t, newick), map[string]string{}
	below := make([][]string, parsed.Len())
	for _, n := range parsed.PostOrder() {
		if parsed.IsTip(n) {
			below[n] = []string{parsed.Name(n)}
		}
		for child := range parsed.Children(n) {
			below[n] = append(below[n], below[child]...)
		}
		slices.Sort(below[n])
	}
	all := below[parsed.Root()]
	for n, side := range below {
		if side[0] == all[0] {
			side = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(below[n], name) })
		}
		if len(side) > 1 && len(side) < len(all)-1 {
			labels[strings.Join(side, " ")] = parsed.Name(tree.Node(n))
		}
	}
	return labels
}

func TestInferIgnoresThreadsAndRowOrder(t *testing.T) {
	d := weakData(t)
	records := bytes.Split(d.FASTA[1:], []byte(">"))
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	shuffled := ">" + string(bytes.Join(records, []byte(">")))
	for _, supports := range [][]string{{"-B", "200", "--alrt", "200"}, {"--fast", "-b", "6", "--tbe"}} {
		args := append([]string{"infer", "-", "--json"}, supports...)
		want := runPhylo(t, string(d.FASTA), append(args, "-T", "1")...).ok(t)
		assert.Equal(t, want, runPhylo(t, shuffled, append(args, "-T", "2")...).ok(t))
	}
}

func TestRootingLeavesEachLabelOnItsBranch(t *testing.T) {
	d := weakData(t)
	args := []string{"--fast", "-B", "200", "--alrt", "200", "--abayes"}
	want := labelsBySplit(t, inferFrom(t, d.FASTA, args...).Tree)
	require.Len(t, want, len(d.Taxa)-3)
	for _, rooting := range [][]string{{"--midpoint"}, {"-o", d.Taxa[3]}, {"-o", d.Taxa[9]}, {"-o", d.Taxa[1] + "," + d.Taxa[7]}} {
		rooted := inferFrom(t, d.FASTA, append(args, rooting...)...)
		assert.True(t, rooted.Rooted)
		assert.Equal(t, want, labelsBySplit(t, rooted.Tree), rooting)
	}
}

func TestInferSaysWhenTheOutgroupIsNoClade(t *testing.T) {
	const apart = ">a\nAAAAAAAACCGT\n>b\nAAAAAAAACCGA\n>c\nGGGGGGGGCCTT\n>d\nGGGGGGGGCTTT\n"
	out := runPhylo(t, apart, "infer", "-", "-m", "JC", "-o", "a,c")
	out.ok(t)
	assert.Contains(t, out.stderr, "not a clade")
	runPhylo(t, apart, "infer", "-", "-o", "e").refused(t, "outgroup e is not in the alignment")
}

func TestIdenticalSequencesGetNoSupport(t *testing.T) {
	d := weakData(t)
	first := bytes.Split(d.FASTA[1:], []byte(">"))[0]
	name, sequence, _ := bytes.Cut(first, []byte("\n"))
	fasta := fmt.Appendf(slices.Clone(d.FASTA), ">x1\n%s>x2\n%s", sequence, sequence)
	result := inferFrom(t, fasta, "--fast", "-B", "100", "--alrt", "100")
	assert.Equal(t, [][]string{{string(name), "x1", "x2"}}, result.Identical)
	assert.Contains(t, result.Tree, fmt.Sprintf("(%s:0,x1:0,x2:0):", name))
	assert.Len(t, result.Branches, len(d.Taxa)-3)
}

func TestInferKeepsAConstraintThatTheDataOppose(t *testing.T) {
	d := weakData(t)
	free := inferFrom(t, d.FASTA, "--fast")
	var pair []string
	for _, other := range d.Taxa[2:] {
		if _, found := labelsBySplit(t, free.Tree)[d.Taxa[1]+" "+other]; !found {
			pair = []string{d.Taxa[1], other}
		}
	}
	rest := slices.DeleteFunc(slices.Clone(d.Taxa), func(name string) bool { return slices.Contains(pair, name) })
	constraint := tempFile(t, "c.nwk", fmt.Sprintf("((%s),%s);", strings.Join(pair, ","), strings.Join(rest, ",")))
	held := inferFrom(t, d.FASTA, "-g", constraint, "-B", "100")
	assert.Contains(t, labelsBySplit(t, held.Tree), strings.Join(pair, " "))
	assert.Less(t, held.LogLikelihood, free.LogLikelihood)
}

func TestLinkagesAreNested(t *testing.T) {
	d := weakData(t)
	scheme := tempFile(t, "p.txt", "DNA, first = 1-300\\3\nDNA, rest = 2-300\\3, 3-300\\3\n")
	last := inferFrom(t, d.FASTA, "-m", "HKY+G4").Fit
	for _, linkage := range []string{"shared", "proportional", "separate"} {
		fit := inferFrom(t, d.FASTA, "-m", "HKY+G4", "-p", scheme, "--branch-lengths", linkage).Fit
		assert.Len(t, fit.Partitions, 2)
		assert.Greater(t, fit.Parameters, last.Parameters, linkage)
		assert.Greater(t, fit.LogLikelihood, last.LogLikelihood-0.02, linkage)
		last = fit
	}
}

func TestCollapseRemovesTheBranchesThatFailTheNullTest(t *testing.T) {
	d := weakData(t)
	strong := 0
	for _, b := range inferFrom(t, d.FASTA, "--fast", "--null-test").Branches {
		if *b.NullP < 0.05 {
			strong++
		}
	}
	require.Less(t, strong, len(d.Taxa)-3)
	assert.Len(t, labelsBySplit(t, inferFrom(t, d.FASTA, "--fast", "--collapse").Tree), strong)
}

func TestInferSavesReplicatesAndRefusesChangedData(t *testing.T) {
	d := weakData(t)
	path, prefix := tempFile(t, "a.fasta", string(d.FASTA)), filepath.Join(t.TempDir(), "run")
	args := []string{"infer", path, "--fast", "-B", "100", "--prefix", prefix}
	printed := runPhylo(t, "", args...).ok(t)
	assert.Equal(t, printed, runPhylo(t, "", args...).ok(t))

	// The labels are the replicates' split frequencies, as another command counts them.
	recounted := runPhylo(t, printed, "tree", "support", "-", prefix+fastReplicatesSuffix).ok(t)
	assert.Equal(t, labelsBySplit(t, printed), labelsBySplit(t, recounted))

	require.NoError(t, os.WriteFile(path, bytes.Replace(d.FASTA, []byte("AC"), []byte("CA"), 1), 0o666))
	runPhylo(t, "", args...).refused(t, "the alignment", "--redo")
}

func TestOnlySNPsGetTheCorrectionByDefault(t *testing.T) {
	model := func(recipe string, meanLength float64) string {
		d := fixture.Simulate(t, fixture.Recipe{Model: recipe, Taxa: 60, Sites: 80, MeanLength: meanLength, Seed: 1})
		require.Zero(t, d.Parts[0].ConstantSites())
		return inferFrom(t, d.FASTA, "--search", "draft").Model
	}
	assert.Contains(t, model("JC+ASC", 0.003), "+ASC")
	assert.NotContains(t, model("JC", 0.2), "+ASC")
}
