//go:build unix

package bench

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkInfer times the searches on one thread, and fails if one falls short of the best tree known.
func BenchmarkInfer(b *testing.B) {
	phylo := build(b)
	for _, data := range []struct {
		name, model string
		best        float64 // by IQ-TREE 2.0.7, refitting the best tree that any search has found
	}{
		{"example", "GTR+FO+G4", -4185.73},
		{"dna-60", "GTR+FO+I+G4", -20582.47},
		{"dna-200", "GTR+FO+G4", -45520.65},
		{"protein-30", "LG+G4", -10226.55},
	} {
		for _, search := range []struct {
			name      string
			shortfall float64
		}{{"fast", 3}, {"standard", 1}} {
			b.Run("data="+data.name+"/search="+search.name, func(b *testing.B) {
				var found struct {
					Tree          string  `json:"tree"`
					LogLikelihood float64 `json:"log_likelihood"`
				}
				phylo.measure(b, "infer", testdata(b, data.name+".fasta"), "-m", data.model, "--search", search.name, "-T", "1", "--json").decode(b, &found)
				var compared struct {
					Trees []struct {
						MissingRate float64 `json:"missing_rate"`
					} `json:"trees"`
				}
				phylo.run(b, []byte(found.Tree), "compare", testdata(b, data.name+".true.nwk"), "-", "--json").decode(b, &compared)
				b.ReportMetric(-found.LogLikelihood, "minus-lnL")
				b.ReportMetric(100*compared.Trees[0].MissingRate, "missing-%")
				require.GreaterOrEqual(b, found.LogLikelihood, data.best-search.shortfall)
			})
		}
	}
}
