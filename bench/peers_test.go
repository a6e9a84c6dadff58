//go:build unix

package bench

import (
	"encoding/csv"
	"flag"
	"image/color"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"phylo/internal/fixture"
)

var (
	peersPlot     = flag.String("peers-plot", "", "the SVG file in which to plot likelihood against time")
	machineFactor = flag.Float64("machine-factor", 1, "how many times slower this machine is than that of the peers' recorded times")
)

// finish is where a search ended.
type finish struct {
	name                   string
	seconds, logLikelihood float64
}

// recorded returns the peers' results on one alignment, and their model.
func recorded(b *testing.B, data string) (finishes []finish, model string) {
	text, err := os.ReadFile(fixture.Shared(b, "bench", "peers.tsv"))
	require.NoError(b, err)
	reader := csv.NewReader(strings.NewReader(string(text)))
	reader.Comma = '\t'
	rows, err := reader.ReadAll()
	require.NoError(b, err)
	names := map[string]string{"iqtree": "IQ-TREE 3", "raxml-ng": "RAxML-NG", "raxml-ng-fast": "RAxML-NG --fast", "veryfasttree": "VeryFastTree"}
	for _, row := range rows {
		if name := names[row[1]]; row[0] == data && name != "" {
			seconds, err := strconv.ParseFloat(row[3], 64)
			require.NoError(b, err)
			value, err := strconv.ParseFloat(row[5], 64)
			require.NoError(b, err)
			finishes, model = append(finishes, finish{name, seconds * *machineFactor, value}), row[2]
		}
	}
	return finishes, model
}

// BenchmarkPeers sets three searches of real alignments beside the peers' recorded results.
func BenchmarkPeers(b *testing.B) {
	phylo := build(b)
	var panels []*plot.Plot
	for _, data := range []string{"aa-37x547-phyml-proteic", "dna-59x6951-grasses8genes", "dna-150x1269-ssu", "dna-500x1398-zilla-rbcl"} {
		peers, model := recorded(b, data+".fasta")
		var ours []finish
		for _, search := range []string{"draft", "fast", "standard"} {
			b.Run("data="+data+"/search="+search, func(b *testing.B) {
				var found struct {
					LogLikelihood float64 `json:"log_likelihood"`
				}
				run := phylo.measure(b, "infer", fixture.Shared(b, "data", data+".fasta"), "-m", model, "--search", search, "-T", "1", "--json")
				run.decode(b, &found)
				b.ReportMetric(-found.LogLikelihood, "minus-lnL")
				ours = append(ours, finish{search, run.cpu.Seconds(), found.LogLikelihood})
			})
		}
		panels = append(panels, panel(b, data, ours, peers))
	}
	if *peersPlot == "" {
		return
	}
	canvas, grid := vgsvg.New(680, 460), [][]*plot.Plot{panels[:2], panels[2:]}
	page := draw.New(canvas)
	page.FillPolygon(color.White, []vg.Point{page.Min, {X: page.Max.X}, page.Max, {Y: page.Max.Y}})
	for i, row := range plot.Align(grid, draw.Tiles{Rows: 2, Cols: 2, PadX: 16, PadY: 16, PadRight: 8}, page) {
		for j, place := range row {
			grid[i][j].Draw(place)
		}
	}
	file, err := os.Create(*peersPlot)
	require.NoError(b, err)
	_, err = canvas.WriteTo(file)
	require.NoError(b, err)
	require.NoError(b, file.Close())
}

// panel plots what each search lacks of the best log-likelihood against its time, both on logarithmic scales.
func panel(b *testing.B, title string, ours, peers []finish) *plot.Plot {
	best := math.Inf(-1)
	for _, f := range append(ours, peers...) {
		best = max(best, f.logLikelihood)
	}
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, "CPU seconds", "Log-likelihood behind the best"
	height := func(behind float64) float64 { return -math.Log10(1 + behind) }
	var times, losses plot.ConstantTicks
	for power := -1.0; power <= 3; power++ {
		value := math.Pow(10, power)
		times = append(times, plot.Tick{Value: power, Label: strconv.FormatFloat(value, 'f', -1, 64)})
		losses = append(losses, plot.Tick{Value: height(math.Floor(value)), Label: strconv.Itoa(int(value))})
	}
	p.X.Tick.Marker, p.Y.Tick.Marker = times, losses
	for side, finishes := range [][]finish{ours, peers} {
		var points plotter.XYLabels
		for _, f := range finishes {
			points.XYs = append(points.XYs, plotter.XY{X: math.Log10(f.seconds), Y: height(best - f.logLikelihood)})
			points.Labels = append(points.Labels, f.name)
		}
		line, dots, err := plotter.NewLinePoints(points)
		require.NoError(b, err)
		labels, err := plotter.NewLabels(points)
		require.NoError(b, err)
		colour := []color.RGBA{{0, 114, 178, 255}, {213, 94, 0, 255}}[side]
		line.Color, dots.Color, dots.Shape = colour, colour, draw.CircleGlyph{}
		for i, name := range points.Labels {
			style := &labels.TextStyle[i]
			style.Color, style.Font.Size, style.XAlign, style.YAlign = colour, 9, draw.XCenter, -1.4
			if name == "standard" || name == "RAxML-NG" { // these often lie beside another
				style.YAlign = 0.3
			}
		}
		if p.Add(dots, labels); side == 0 {
			p.Add(line)
		}
	}
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = p.X.Min-0.3, p.X.Max+0.3, p.Y.Min-0.2, 0.2
	return p
}
