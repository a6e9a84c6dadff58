//go:build unix

package bench

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkSelectModel times the default selection on one thread, and fails unless it finds the model that made the data.
func BenchmarkSelectModel(b *testing.B) {
	phylo := build(b)
	for _, data := range []struct{ name, model string }{
		{"example", "HKY+FO+G4"},
		{"dna-200", "GTR+FO+G4"},
		{"protein-30", "LG+G4"},
	} {
		b.Run("data="+data.name, func(b *testing.B) {
			var found struct {
				Choices map[string]string `json:"choices"`
			}
			phylo.measure(b, "select-model", testdata(b, data.name+".fasta"), "-T", "1", "--json").decode(b, &found)
			require.Equal(b, data.model, found.Choices["bic"])
		})
	}
}
