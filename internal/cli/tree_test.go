package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTreeRoot(t *testing.T) {
	const given = "(A:1,B:2,(C:1,'D, x':7)80/95:2);\n"
	root := func(args ...string) outcome { return runPhylo(t, given, append([]string{"tree", "root"}, args...)...) }
	assert.Equal(t, "((C:1,'D, x':7)80/95:1,(A:1,B:2)80/95:1);\n", root("-o", "D, x,C").ok(t))
	assert.Equal(t, "('D, x':5.5,(C:1,(A:1,B:2)80/95:2):1.5);\n", root("--midpoint").ok(t))
	assert.Equal(t, "((A:1,B:2)80/95:2,C:1,'D, x':7);\n", runPhylo(t, root("-o", "A", "-o", "B").ok(t), "tree", "root", "--unroot").ok(t))
	assert.Contains(t, root("-o", "A, C").stderr, "standard input, tree 1: the outgroup is not a clade")

	root("-o", "A,Z").refused(t, `"Z" is not in the tree`)
	assert.Equal(t, root("-o", "A").ok(t), root("-o", "A,Z", "--skip-missing").ok(t))
	lacking := root("-o", "Z", "--skip-missing")
	assert.Equal(t, given, lacking.ok(t))
	assert.Contains(t, lacking.stderr, "left unrooted")

	root().refused(t, "give one of")
	root("--midpoint", "--unroot").refused(t, "give one of")
	runPhylo(t, "(A,B,C);", "tree", "root", "--midpoint").refused(t, "lacks branch lengths")
	runPhylo(t, given+"(A:1,", "tree", "root", "--midpoint").refused(t, "line 2", "cut short")
}

func TestTreeCollapse(t *testing.T) {
	const given = "((A:1,B:1)70/99:0,(C:1,D:1)90/90:1,E:1);"
	assert.Equal(t, "((A:1,B:1)70/99:0,C:1,D:1,E:1);\n", runPhylo(t, given, "tree", "collapse", "--support", "/95").ok(t))
	var result struct{ Trees []struct{ Tree string } }
	runPhylo(t, given+given, "tree", "collapse", "--length", "0", "--json").decode(t, &result)
	require.Len(t, result.Trees, 2)
	assert.Equal(t, "(A:1,B:1,(C:1,D:1)90/90:1,E:1);", result.Trees[1].Tree)

	assert.Contains(t, runPhylo(t, "((1,2),3,4);", "tree", "collapse", "--support", "70").stderr, "no supports")
	runPhylo(t, given, "tree", "collapse").refused(t, "--support or --length")
	runPhylo(t, given, "tree", "collapse", "--support", "high").refused(t, "not a threshold")
	runPhylo(t, given, "tree", "collapse", "--support", "70").refused(t, "80/95")
}

const sampledTrees = "((A,C),B,(D,E));\n((A,E),C,(B,D));\n((A,B),C,(D,E));\n((A,B),(C,(D,E)));\n"

func TestTreeConsensus(t *testing.T) {
	consensus := func(args ...string) outcome {
		return runPhylo(t, sampledTrees, append([]string{"tree", "consensus"}, args...)...)
	}
	assert.Equal(t, "(A,B,C,(D,E)75);\n", consensus().ok(t))
	assert.Equal(t, "(A,B,C,D,E);\n", consensus("--method", "strict").ok(t))
	assert.Equal(t, "(A,B,C,D,E);\n", consensus("--threshold", "75").ok(t))
	assert.Equal(t, "(A,B,(C,(D,E)75)50);\n", consensus("--method", "greedy").ok(t))
	for _, burnIn := range []string{"2", "50%", "0.5"} {
		var result struct {
			Tree   string
			Sample int `json:"sample_size"`
		}
		consensus("-", tempFile(t, "run2.nwk", sampledTrees), "--burnin", burnIn, "--json").decode(t, &result)
		assert.Equal(t, "(A,B,(C,(D,E)100)100);", result.Tree)
		assert.Equal(t, 4, result.Sample)
	}
	consensus("--burnin", "4").refused(t, "discards all")
	consensus("--burnin", "100%").refused(t, "a share such as")
	consensus("--threshold", "0.7").refused(t, "percentage")
	consensus("-", tempFile(t, "few.nwk", "(A,B,C,D);")).refused(t, "few.nwk, line 1", `lacks taxon "E"`)
}

func TestTreeSupport(t *testing.T) {
	reference := tempFile(t, "best.nwk", "((A:1,B:1)88:2,C:1,(D:1,E:1):3);")
	assert.Equal(t, "((A:1,B:1)50:2,C:1,(D:1,E:1)75:3);\n", runPhylo(t, sampledTrees, "tree", "support", reference).ok(t))
	assert.Equal(t, "((A:1,B:1)88/50:2,C:1,(D:1,E:1)/75:3);\n", runPhylo(t, sampledTrees, "tree", "support", reference, "-", "--append").ok(t))

	// Moving C makes ABC|DEF, which is one move of at most two.
	six := tempFile(t, "six.nwk", "(A,B,C,(D,E,F));")
	assert.Equal(t, "(A,B,C,(D,E,F)50);\n", runPhylo(t, "(A,B,(C,D,E,F));", "tree", "support", six, "--method", "tbe").ok(t))

	runPhylo(t, sampledTrees, "tree", "support", "-").refused(t, "only once")
	runPhylo(t, sampledTrees, "tree", "support", "-", reference).refused(t, "line 2", "a second tree")
	runPhylo(t, "", "tree", "support", reference).refused(t, "no tree")
}

func TestTreeDraw(t *testing.T) {
	draw := func(args ...string) outcome {
		return runPhylo(t, sampledTrees, append([]string{"tree", "draw"}, args...)...)
	}
	assert.Equal(t, 4, strings.Count(draw().ok(t), "─ A\n"))
	assert.Equal(t, "┌── B\n│\n│┌─ A\n├┤\n│└─ C\n│┌─ D\n└┤\n └─ E\n", draw("--index", "1", "--width", "2").ok(t))

	for name, start := range map[string]string{"tree.svg": "<svg", "tree.PNG": "\x89PNG", "tree.txt": "┌"} {
		path := filepath.Join(t.TempDir(), name)
		assert.Empty(t, draw("--index", "2", "--out", path).ok(t))
		picture, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.True(t, strings.HasPrefix(string(picture), start), name)
	}
	draw("--format", "svg").refused(t, "line 2", "--index")
	draw("--index", "5").refused(t, "number 4")
	draw("--layout", "radial").refused(t, "draw an image")
	draw("--out", "tree.pdf").refused(t, ".svg, .png or .txt")
	input := tempFile(t, "tree.txt", "(A,B,C);")
	draw(input, "--out", input).refused(t, "overwrite the input")
}
