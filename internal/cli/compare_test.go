package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompare(t *testing.T) {
	reference := tempFile(t, "true.nwk", "((A:1,B:1):3,C:1,(D:1,E:1):1);")
	const others = "((A:1,C:1):4,B:1,(D:1,E:1):1);\n(A,B,C,D,E);\n"
	assert.Equal(t,
		"file\tindex\ttaxa\trf\trf_rate\tmissing_rate\tfalse_rate\tbranch_score\tquartet\tquartet_rate\n"+
			"standard input\t1\t5\t2\t0.5\t0.5\t0.5\t5\t2\t0.4\n"+
			"standard input\t2\t5\t2\t0.5\t1\t0\tNA\t5\t1\n",
		runPhylo(t, others, "compare", reference, "-").ok(t))

	var result struct{ Trees []map[string]any }
	runPhylo(t, others, "compare", reference, "-", "--json", "--no-quartet").decode(t, &result)
	require.Len(t, result.Trees, 2)
	assert.Subset(t, result.Trees[1], map[string]any{"rf": 2.0, "missing_rate": 1.0, "false_rate": 0.0, "branch_score": nil, "quartet": nil})
}

func TestCompareOnSharedTaxa(t *testing.T) {
	reference := tempFile(t, "true.nwk", "((A:1,B:1):3,C:1,(D:1,E:1):1);")
	const gene = "((A:1,B:1):3,C:1,(D:1,Z:1):1);"
	refusal := runPhylo(t, gene, "compare", reference, "-")
	refusal.refused(t, "standard input, line 1", `"Z" is not in the reference tree`)
	assert.Empty(t, refusal.stdout)
	assert.Contains(t, runPhylo(t, gene, "compare", reference, "-", "--shared-taxa").ok(t), "\t1\t4\t0\t0\t0\t0\t0\t0\t0\n")
	runPhylo(t, "(x,y,z);", "compare", reference, "-", "--shared-taxa").refused(t, "shares no taxon")
	runPhylo(t, "", "compare").refused(t, "reference tree")
}
