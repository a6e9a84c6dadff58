package cli

import (
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// runIQTree runs the peer, or skips the test without it, and returns the prefix of its files.
func runIQTree(t *testing.T, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("iqtree2"); err != nil {
		t.Skip("iqtree2 is not installed")
	}
	prefix := filepath.Join(t.TempDir(), "peer")
	output, err := exec.Command("iqtree2", append(args, "-pre", prefix, "-nt", "1", "-seed", "1")...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return prefix
}

func TestTreeTestsAgreeWithIQTree(t *testing.T) {
	const model = "HKY{3}+F{0.3,0.2,0.2,0.3}+G4{0.5}"
	data := fixture.Simulate(t, fixture.Recipe{Model: model, Taxa: 12, Sites: 400, MeanLength: 0.04, Seed: 3})
	alignment := tempFile(t, "genes.fasta", string(data.FASTA))
	var names [][]string
	for _, taxon := range data.Taxa {
		names = append(names, []string{taxon})
	}
	candidates, rng := "", rand.New(rand.NewPCG(1, 1))
	for range 80 {
		moved := data.Topology(t)
		fixture.RandomMove(moved, rng)
		candidates += moved.Named(names, func(topology.Edge) float64 { return 0.05 }, nil).Newick()
	}
	scored := evaluateTrees(t, candidates, alignment, "-m", model).Trees
	// Trees that differ by a branch of no length are one tree to us, but rivals to IQ-TREE.
	slices.SortFunc(scored, func(a, b evaluatedRow) int { return int(1e3 * (b.LogLikelihood - a.LogLikelihood)) })
	scored = slices.CompactFunc(scored, func(a, b evaluatedRow) bool { return math.Abs(a.LogLikelihood-b.LogLikelihood) < 0.1 })
	near := ""
	for _, s := range scored[:10] {
		near += s.Tree + "\n"
	}
	peer := runIQTree(t, "-s", alignment, "-m", model, "-te", tempFile(t, "best.nwk", scored[0].Tree), "-z", tempFile(t, "near.nwk", near), "-zb", "10000", "-au")
	ours := evaluateTrees(t, near, alignment, "-m", model, "--test").Trees
	compared := 0
	for _, row := range fileRows(t, peer+".iqtree") {
		if len(row) != 13 || row[0] != strconv.Itoa(compared+1) {
			continue
		}
		got := ours[compared]
		compared++
		assert.InDelta(t, numberIn(t, row[1]), got.LogLikelihood, 0.01)
		assert.InDelta(t, numberIn(t, row[5]), got.KH, 0.05, "KH of tree %d", compared)
		assert.InDelta(t, numberIn(t, row[7]), got.SH, 0.05, "SH of tree %d", compared)
		assert.InDelta(t, numberIn(t, row[11]), got.AU, 0.05, "AU of tree %d", compared)
		assert.Equal(t, got.AU >= 0.05, got.Plausible)
	}
	assert.Equal(t, 10, compared)
}

func TestAncestorsAndSitesAgreeWithIQTree(t *testing.T) {
	for _, model := range []string{"GTR{1.2,3.1,0.9,1.1,4.6}+F{0.26,0.23,0.3,0.21}+G4{0.5}", "LG+G4{0.8}"} {
		t.Run(model[:2], func(t *testing.T) {
			data := fixture.Simulate(t, fixture.Recipe{Model: model, Taxa: 10, Sites: 120, MeanLength: 0.15, Seed: 4, Edit: fixture.Untidy})
			alignment := tempFile(t, "genes.fasta", string(data.FASTA))
			peer := runIQTree(t, "-s", alignment, "-m", model, "-te", tempFile(t, "true.nwk", data.True.Unrooted().Newick()), "-blfix", "-asr", "-wsl", "-wsr")
			named, err := os.ReadFile(peer + ".treefile")
			require.NoError(t, err)
			ours := filepath.Join(t.TempDir(), "ours")
			evaluateTrees(t, string(named), alignment, "-m", model, "--fixed-lengths", "--ancestral", "--site-lnl", "--site-rates", "--prefix", ours)

			byPlace := map[[2]string][]string{}
			for _, row := range fileRows(t, ours+ancestralStatesSuffix)[1:] {
				byPlace[[2]string(row)] = row[3:]
			}
			theirs := fileRows(t, peer+".state")[1:]
			require.Len(t, byPlace, len(theirs))
			for _, row := range theirs {
				for state, p := range row[3:] {
					require.InDelta(t, numberIn(t, p), numberIn(t, byPlace[[2]string(row)][state]), 0.001, row)
				}
			}
			values, rates := fileRows(t, ours+siteValuesSuffix), fileRows(t, ours+siteRatesSuffix)[1:]
			assert.Equal(t, []string{"1", "120"}, values[0])
			for site, value := range fileRows(t, peer+".sitelh")[1][1:] {
				assert.InDelta(t, numberIn(t, value), numberIn(t, values[1][1+site]), 0.001)
			}
			for site, row := range fileRows(t, peer+".rate")[1:] {
				assert.InDelta(t, numberIn(t, row[1]), numberIn(t, rates[site][2]), 0.001)
				assert.Equal(t, row[2], rates[site][3])
			}
		})
	}
}

// A probe, a taxon of known state on a branch of no length, gives a node's probabilities from likelihoods alone.
func TestAncestorsAgreeWithProbes(t *testing.T) {
	const model = "HKY{3}+F{0.3,0.2,0.1,0.4}+I{0.3}+G4{0.6}"
	folder := t.TempDir()
	siteValues := func(name, fasta, newick string, args ...string) []string {
		prefix := filepath.Join(folder, name)
		evaluateTrees(t, newick, append(args, tempFile(t, "five.fasta", fasta), "-m", model, "--fixed-lengths", "--site-lnl", "--prefix", prefix)...)
		return fileRows(t, prefix+siteValuesSuffix)[1][1:]
	}
	whole := siteValues("whole", fiveTaxa, "(((a:0.1,b:0.2)90:0.05):0.02,(c:0.1,d:0.3,e:0.2)85:0.3);", "--ancestral")
	named, err := tree.ReadOne(filepath.Join(folder, "whole.treefile"), nil)
	require.NoError(t, err)
	require.Equal(t, "(((a:0.1,b:0.2)Node3:0.05)Node2:0.02,(c:0.1,d:0.3,e:0.2)Node4:0.3)Node1;", named.Newick())
	rows, sequences := fileRows(t, filepath.Join(folder, "whole"+ancestralStatesSuffix))[1:], fileRows(t, filepath.Join(folder, "whole"+ancestorsSuffix))
	for _, node := range named.PreOrder() {
		if named.IsTip(node) {
			continue
		}
		probed := named.Clone()
		probed.Add(node, "probe", 0)
		for state, symbol := range []string{"A", "C", "G", "T"} {
			joint := siteValues(named.Name(node)+symbol, fiveTaxa+">probe\n"+strings.Repeat(symbol, len(whole)), probed.Newick())
			for site := range whole {
				require.Equal(t, []string{named.Name(node), strconv.Itoa(site + 1), sequences[1][0][site : site+1]}, rows[site][:3])
				assert.InDelta(t, math.Exp(numberIn(t, joint[site])-numberIn(t, whole[site])), numberIn(t, rows[site][3+state]), 1e-5)
			}
		}
		rows, sequences = rows[len(whole):], sequences[2:]
	}
	assert.Empty(t, rows)
}
