package cli

import (
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/gonum/stat"

	"phylo/internal/chart"
	"phylo/internal/crossval"
	"phylo/internal/stats"
)

const (
	svgSuffix = ".svg"
	pdfSuffix = ".pdf"
	// The curves of a study are drawn in rows, up to a limit.
	splitsInRow, mostSplitsDrawn = 5, 20
)

func pictureFiles(g chart.Grid, about string) []extraFile {
	return []extraFile{{svgSuffix, about + ", as SVG", g.SVG}, {pdfSuffix, about + ", as PDF", g.PDF}}
}

// curvesGrid has a column for each split: its training curve, its test curve and any accuracy curve.
func curvesGrid(studies ...crossval.Study) chart.Grid {
	g := chart.Grid{Key: []chart.Series{{Name: "Accepted trees", Colour: color.RGBA{0x55, 0x60, 0x6b, 0xff}}}}
	colours := []color.RGBA{{0xcc, 0x33, 0x11, 0xff}, {0xee, 0x99, 0x00, 0xff}, {0x00, 0x77, 0xbb, 0xff}, {0x33, 0xbb, 0xaa, 0xff}}
	for i, w := range crossval.Windows() {
		g.Key = append(g.Key, chart.Series{Name: "Line through the last " + w.Name, Colour: colours[i]})
	}
	for _, s := range studies {
		for splits := range slices.Chunk(s.Splits[:min(len(s.Splits), mostSplitsDrawn)], splitsInRow) {
			var train, test, accuracy []chart.Panel
			for _, c := range splits {
				title := fmt.Sprintf("%s, split %d: ", s.Search, c.Number)
				train = append(train, curvePanel(title+"training", "Log-likelihood gained", c.Train, 1, nil))
				test = append(test, curvePanel(title+"test", "Log-likelihood gained", c.Test, 1, crossval.Windows()))
				if c.Accuracy != nil {
					accuracy = append(accuracy, curvePanel(title+"accuracy", "Quartets gained (%)", c.Accuracy, 100, crossval.Windows()))
				}
			}
			if g.Rows = append(g.Rows, train, test); accuracy != nil {
				g.Rows = append(g.Rows, accuracy)
			}
		}
	}
	return g
}

func curvePanel(title, label string, curve []float64, scale float64, windows []crossval.Window) chart.Panel {
	gains := make([]float64, len(curve))
	for i, value := range curve {
		gains[i] = scale * (value - curve[0])
	}
	panel := chart.Panel{Title: title, XLabel: "Tree", YLabel: label, Lines: []chart.Line{{First: 1, Values: gains}}}
	for i, w := range slices.Backward(windows) { // the shortest on top
		points := w.Of(gains)
		line := chart.Line{Series: i + 1, First: len(gains) - len(points) + 1}
		mean, slope := stat.Mean(points, nil), stats.Slope(points)
		for j := range points {
			line.Values = append(line.Values, mean+slope*(float64(j)-float64(len(points)-1)/2))
		}
		panel.Lines = append(panel.Lines, line)
	}
	return panel
}

// barsGrid has a column for each search and a row for each group of studies, with a bar for each window.
func barsGrid(tallies []crossval.Tally) chart.Grid {
	g := chart.Grid{Key: []chart.Series{
		{Name: "Negative (overfits)", Colour: color.RGBA{0xcc, 0x33, 0x11, 0xff}},
		{Name: "Non-significant", Colour: color.RGBA{0xc9, 0xcf, 0xd6, 0xff}},
		{Name: "Positive (still improving)", Colour: color.RGBA{0x00, 0x77, 0xbb, 0xff}},
	}}
	var rows []crossval.Group
	everything := 0 // the studies of the current search
	for windows := range slices.Chunk(tallies, len(crossval.Windows())) {
		first := windows[0]
		group := fmt.Sprintf("%s data", first.Type)
		switch {
		case first.Type == crossval.All && first.Difficulty == crossval.All:
			everything = first.Studies
		case first.Studies == everything || first.Type != crossval.All && first.Difficulty != crossval.All:
			continue // it would repeat the first row, or crowd the picture
		case first.Type == crossval.All:
			group = first.Difficulty + " difficulty"
		}
		panel := chart.Panel{Title: fmt.Sprintf("%s, %s (%d)", first.Search, group, first.Studies), XLabel: "Window", YLabel: "% of " + first.Curve + " trends"}
		for _, t := range windows {
			panel.Bars = append(panel.Bars, chart.Bar{Name: t.Window, Values: []float64{t.Percent(t.Negative), t.Percent(t.NonSignificant), t.Percent(t.Positive)}})
		}
		row := first.Group
		if row.Search = ""; !slices.Contains(rows, row) {
			rows, g.Rows = append(rows, row), append(g.Rows, nil)
		}
		i := slices.Index(rows, row)
		g.Rows[i] = append(g.Rows[i], panel)
	}
	return g
}
