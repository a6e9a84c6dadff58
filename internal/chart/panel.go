package chart

import (
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg/draw"
)

const (
	barWidth = 22
	// mostDots is the longest line whose points are marked.
	mostDots = 25
)

func (panel Panel) plot(key []Series) (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = panel.Title, panel.XLabel, panel.YLabel
	for _, style := range []*text.Style{&p.Title.TextStyle, &p.X.Label.TextStyle, &p.Y.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label} {
		style.Font = lettering()
	}
	p.Title.Padding, p.X.Tick.Length, p.Y.Tick.Length = 3, 3, 3
	p.X.Tick.Marker, p.Y.Tick.Marker = roundTicks{least: 1}, roundTicks{}
	if len(panel.Bars) > 0 {
		return p, panel.addBars(p, key)
	}
	return p, panel.addLines(p, key)
}

func (panel Panel) addLines(p *plot.Plot, key []Series) error {
	for i, l := range panel.Lines {
		points := make(plotter.XYs, len(l.Values))
		for j, value := range l.Values {
			points[j] = plotter.XY{X: float64(l.First + j), Y: value}
		}
		line, dots, err := plotter.NewLinePoints(points)
		if err != nil {
			return err
		}
		line.Color, dots.GlyphStyle = key[l.Series].Colour, draw.GlyphStyle{Color: key[l.Series].Colour, Radius: 1.3, Shape: draw.CircleGlyph{}}
		if p.Add(line); i > 0 { // the others are fitted to the first
			line.Width = 1.6
		} else if len(points) <= mostDots {
			p.Add(dots)
		}
	}
	return nil
}

func (panel Panel) addBars(p *plot.Plot, key []Series) error {
	var names []string
	for _, bar := range panel.Bars {
		names = append(names, bar.Name)
	}
	var below *plotter.BarChart
	for i, series := range key {
		var values plotter.Values
		for _, bar := range panel.Bars {
			values = append(values, bar.Values[i])
		}
		layer, err := plotter.NewBarChart(values, barWidth)
		if err != nil {
			return err
		}
		if layer.Color, layer.LineStyle.Width = series.Colour, 0; below != nil {
			layer.StackOn(below)
		}
		p.Add(layer)
		below = layer
	}
	p.NominalX(names...)
	return nil
}

// roundTicks marks a few multiples of 1, 2 or 5 times a power of ten, at least so far apart.
type roundTicks struct{ least float64 }

func (r roundTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	rough := max((high-low)/5.5, r.least, 1e-9*math.Abs(high), 1e-12)
	power := math.Pow10(int(math.Floor(math.Log10(rough))))
	step := power
	for _, factor := range []float64{2, 5, 10} {
		if step < rough {
			step = factor * power
		}
	}
	decimals := max(-int(math.Floor(math.Log10(step)+1e-9)), 0)
	for i := int64(math.Ceil(low / step)); float64(i)*step <= high; i++ {
		ticks = append(ticks, plot.Tick{Value: float64(i) * step, Label: strconv.FormatFloat(float64(i)*step, 'f', decimals, 64)})
	}
	return ticks
}
