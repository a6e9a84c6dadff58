package cli

import (
	"flag"
	"fmt"
	"image/color"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"phylo/internal/chart"
	"phylo/internal/tree"
	"phylo/internal/tree/treetest"
)

var calibrationPlot = flag.String("calibration-plot", "", "the SVG file in which to plot support against the share of true branches")

// branchTally counts branches, and the true ones among them.
type branchTally struct{ all, correct float64 }

func (t *branchTally) add(correct bool) {
	if t.all++; correct {
		t.correct++
	}
}

// BenchmarkCalibration asks how often a branch with some support is true, on short
// simulated alignments. It fails if -B of 95 or more is right less than 95% of the time.
func BenchmarkCalibration(b *testing.B) {
	const alignments, bins, model = 120, 10, "GTR{1.3,4,0.9,1.1,5}+F{0.3,0.2,0.22,0.28}+G4{0.6}"
	folder := b.TempDir()
	var byTenth [2][bins + 1]branchTally
	var all, strong branchTally
	for b.Loop() {
		for seed := range alignments {
			truth := filepath.Join(folder, fmt.Sprint(seed, ".nwk"))
			fasta := runPhylo(b, "", "simulate", "-m", model, "--taxa", "30", "--sites", fmt.Sprint(200*(1+seed%3)),
				"--mean-length", fmt.Sprint(0.03*float64(1+seed%4)), "--seed", fmt.Sprint(seed), "--tree-out", truth).ok(b)
			found := runPhylo(b, fasta, "infer", "-", "-m", "GTR+FO+G4", "-B", "1000", "--alrt", "1000", "-T", "1").ok(b)
			// Against the true tree alone, a branch has a support of 100 or 0.
			marked := treetest.Parse(b, runPhylo(b, found, "tree", "support", "-", truth, "--append").ok(b))
			for n := range tree.Node(marked.Len()) {
				fields := strings.Split(marked.Name(n), "/")
				if len(fields) != 3 {
					continue
				}
				correct := fields[2] == "100"
				all.add(correct)
				for kind, field := range fields[:2] {
					support, err := strconv.ParseFloat(field, 64)
					require.NoError(b, err)
					if byTenth[kind][int(support/100*bins+0.5)].add(correct); kind == 1 && support >= 95 {
						strong.add(correct)
					}
				}
			}
		}
	}
	b.ReportMetric(all.all, "branches")
	b.ReportMetric(100*all.correct/all.all, "true-%")
	b.ReportMetric(strong.all, "strong")
	b.ReportMetric(100*strong.correct/strong.all, "strong-true-%")
	require.GreaterOrEqual(b, strong.correct/strong.all, 0.95)
	if *calibrationPlot == "" {
		return
	}
	panel := chart.Panel{XLabel: "Support, to the nearest tenth", YLabel: "True branches (%)", Lines: make([]chart.Line, 3)}
	for i := range panel.Lines {
		line := &panel.Lines[i]
		line.Series, line.First = i, 2
		for tenth := line.First; tenth <= bins; tenth++ {
			share := float64(tenth) / bins
			if i < len(byTenth) {
				share = byTenth[i][tenth].correct / max(byTenth[i][tenth].all, 1)
			}
			line.Values = append(line.Values, 100*share)
		}
	}
	file, err := os.Create(*calibrationPlot)
	require.NoError(b, err)
	require.NoError(b, chart.Grid{Rows: [][]chart.Panel{{panel}}, Key: []chart.Series{
		{Name: "--alrt", Colour: color.RGBA{213, 94, 0, 255}}, {Name: "-B", Colour: color.RGBA{0, 114, 178, 255}}, {Name: "ideal", Colour: color.RGBA{170, 170, 170, 255}},
	}}.SVG(file))
	require.NoError(b, file.Close())
}
