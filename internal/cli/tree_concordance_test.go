package cli

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

func TestConcordanceByHand(t *testing.T) {
	t.Chdir(t.TempDir())
	// Of the genes that bear on ab|cde, two agree, one has ac and one is unresolved. The last lacks c.
	writeText(t, "genes/one.nwk", "((a,b),c,(d,e));(((b,a),c),e);((a,c),b,(d,e));")
	writeText(t, "genes/two.treefile", "(a,b,c,d,e);((a,b),(d,e));")
	writeText(t, "genes/two.log", "not a tree")
	// Three sites favour ab, one ac, and one ae; de has one for and one against with a, and neither with b.
	writeText(t, "sites.fasta", ">a\nAAACGGR\n>b\nAAATAGA\n>c\nCCCCAGC\n>d\nCCCTAGC\n>e\nCCCTGGC\n")
	writeText(t, "rooted.nwk", "((a,b)90,(c,(d,e)80)90);")
	assert.Equal(t, "((a,b)90/50/67.5,(c,(d,e)80/66.7/25)90/50/67.5);\n",
		runLine(t, "tree support rooted.nwk --gene-trees genes --sites sites.fasta --append --table out.tsv").ok(t))
	assert.Equal(t, []string{"a", "b", "2", "50", "0", "25", "25", "4", "67.5", "10", "22.5", "4.5"}, sortAlternatives(fileRows(t, "out.tsv")[1]))
	assert.Equal(t, "((a,b)60,c,d,e);\n", runPhylo(t, "((a,b),c,d,e);", "tree", "support", "-", "--gene-trees", "genes").ok(t))

	runPhylo(t, "(a,b,(c,x));", "tree", "support", "rooted.nwk", "--gene-trees", "-").refused(t, "x")
	runPhylo(t, "(a,b,(c,x));", "tree", "support", "-", "--sites", "sites.fasta").refused(t, "x")
	runLine(t, "tree support rooted.nwk --gene-trees genes/one.nwk genes/two.treefile").refused(t, "one file or folder")
	runLine(t, "tree support rooted.nwk --gene-trees genes --table genes/one.nwk").refused(t, "overwrite")
}

func sortAlternatives(row []string) []string {
	slices.Sort(row[4:6])
	slices.Sort(row[9:11])
	return row
}

func TestConcordanceAgreesWithIQTree(t *testing.T) {
	for _, model := range []string{"HKY{3}+G4{0.5}", "LG"} {
		data := fixture.Simulate(t, fixture.Recipe{Model: model, Taxa: 24, Sites: 400, MeanLength: 0.05, Seed: 2, Edit: fixture.Untidy})
		var names [][]string
		for _, taxon := range data.Taxa {
			names = append(names, []string{taxon})
		}
		var genes strings.Builder
		rng := rand.New(rand.NewPCG(1, 2))
		for range 100 {
			moved := data.Topology(t)
			for range 4 {
				fixture.RandomMove(moved, rng)
			}
			absent := slices.DeleteFunc(slices.Clone(data.Taxa), func(string) bool { return rng.IntN(4) > 0 })
			fmt.Fprintln(&genes, moved.Named(names, func(topology.Edge) float64 { return 1 }, nil).Without(absent).Newick())
		}
		geneFile, alignment := tempFile(t, "genes.nwk", genes.String()), tempFile(t, "sites.fasta", string(data.FASTA))
		peer := runIQTree(t, "-t", tempFile(t, "true.nwk", data.True.Unrooted().Newick()), "--gcf", geneFile, "-s", alignment, "--scf", "2000")
		numbered, err := os.ReadFile(peer + ".cf.branch")
		require.NoError(t, err)
		var ours struct {
			Tree     string
			Branches []map[string]any
		}
		runPhylo(t, string(numbered), "tree", "support", "-", "--gene-trees", geneFile, "--sites", alignment, "--json").decode(t, &ours)
		parsed, err := tree.Parse("", numbered)
		require.NoError(t, err)
		inner := slices.DeleteFunc(parsed[0].PreOrder()[1:], parsed[0].IsTip)
		require.Len(t, ours.Branches, 21)
		rows := fileRows(t, peer+".cf.stat")
		for i, node := range inner {
			row := rows[slices.IndexFunc(rows, func(row []string) bool { return row[0] == parsed[0].Name(node) })]
			theirs := func(column string) float64 { return numberIn(t, row[slices.Index(rows[0], column)]) }
			got := ours.Branches[i]
			assert.Equal(t, theirs("gN"), got["genes"])
			assert.InDelta(t, theirs("gCF"), got["gcf"], 0.011)
			assert.InDelta(t, max(theirs("gDF1"), theirs("gDF2")), max(got["gdf1"].(float64), got["gdf2"].(float64)), 0.011)
			assert.InDelta(t, theirs("gDFP"), got["gdfp"], 0.011)
			assert.InDelta(t, theirs("sN"), got["sites"], 0.1+0.05*theirs("sN"))
			if theirs("sN") == 0 {
				assert.Nil(t, got["scf"])
			} else {
				assert.InDelta(t, theirs("sCF"), got["scf"], 3)
			}
		}
	}
}
