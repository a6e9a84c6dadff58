//go:build unix

package bench

import (
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
)

var threads = flag.String("threads", "2", "the number of threads to set beside one")

// BenchmarkThreads runs each search on one thread and on several by turns, since the pace of
// a shared machine drifts, and reports the median of the ratios.
func BenchmarkThreads(b *testing.B) {
	phylo := build(b)
	for _, data := range []struct{ name, model string }{
		{"dna-128x29198-mammals34genes", "GTR+FO+G4"},
		{"aa-78x44896-metazoa-cannon2016", "LG+G4"},
		{"dna-714x1241-16s", "GTR+FO+G4"},
	} {
		for _, search := range []string{"fast", "standard"} {
			b.Run("data="+data.name+"/search="+search, func(b *testing.B) {
				args := []string{"infer", fixture.Shared(b, "data", data.name+".fasta"), "-m", data.model, "--search", search, "-T"}
				var ratios []float64
				for b.Loop() {
					one, several := phylo.run(b, nil, append(args, "1")...), phylo.run(b, nil, append(args, *threads)...)
					require.Equal(b, string(one.stdout), string(several.stdout))
					b.Logf("%.2f s against %.2f s", several.wall.Seconds(), one.wall.Seconds())
					ratios = append(ratios, one.wall.Seconds()/several.wall.Seconds())
				}
				slices.Sort(ratios)
				b.ReportMetric((ratios[len(ratios)/2]+ratios[(len(ratios)-1)/2])/2, "speed-up")
			})
		}
	}
}
