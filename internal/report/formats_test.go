package report

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNamesStayTextInTables(t *testing.T) {
	var out strings.Builder
	table := Table{Columns: []string{"name", "@x"}, Rows: [][]any{
		{"=1+1", -1.5}, {"-cf", Fixed(-2, 2)}, {"+SUM(A1)", -3}, {"-", nil}, {"a\tb", math.NaN()}, {"(a:1,'b c');", 1e-9},
	}}
	require.NoError(t, table.WriteTSV(&out))
	assert.Equal(t, "name\t'@x\n'=1+1\t-1.5\n'-cf\t-2.00\n'+SUM(A1)\t-3\n-\tNA\n\"a\tb\"\tNA\n(a:1,'b c');\t1e-09\n", out.String())
}

func TestEnvelope(t *testing.T) {
	envelope := Envelope{Version: "1.2", Seed: 3}
	object, err := envelope.Wrap(map[string]string{"tree": "(a<b);"})
	require.NoError(t, err)
	assert.JSONEq(t, `{"format": 1, "version": "1.2", "seed": 3, "warnings": [], "tree": "(a<b);"}`, string(object))
	assert.Contains(t, string(object), "a<b")

	for _, empty := range []any{nil, struct{}{}} {
		object, err = envelope.Wrap(empty)
		require.NoError(t, err)
		assert.JSONEq(t, `{"format": 1, "version": "1.2", "seed": 3, "warnings": []}`, string(object))
	}
	for _, bad := range []any{[]int{1}, map[string]float64{"x": math.NaN()}} {
		_, err = envelope.Wrap(bad)
		assert.Error(t, err)
	}
}
