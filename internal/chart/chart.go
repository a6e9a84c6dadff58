// Package chart draws grids of small plots, as SVG or PDF.
package chart

import (
	"fmt"
	"image/color"
	"io"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Sizes in points.
const (
	panelWidth  = 175
	panelHeight = 125
	padding     = 8
	keyHeight   = 22
	keySwatch   = 14
	textSize    = 8
)

// Grid is rows of panels under one key.
type Grid struct {
	Key  []Series
	Rows [][]Panel
}

// Series is what one colour stands for.
type Series struct {
	Name   string
	Colour color.RGBA
}

// Panel is a plot of lines or of stacked bars.
type Panel struct {
	Title, XLabel, YLabel string
	Lines                 []Line
	Bars                  []Bar
}

// Line joins values at the whole numbers from First on.
type Line struct {
	Series int // in the grid's key
	First  int
	Values []float64
}

// Bar stacks a value for each series of the key.
type Bar struct {
	Name   string
	Values []float64
}

// SVG draws the grid. Its text can be searched and edited.
func (g Grid) SVG(w io.Writer) error { return g.write(w, vgsvg.New(g.size())) }

// PDF draws the grid on one page.
func (g Grid) PDF(w io.Writer) (err error) {
	defer func() {
		if failure := recover(); failure != nil { // as the library does if it has no temporary folder for its font
			err = fmt.Errorf("cannot make a PDF file: %v", failure)
		}
	}()
	return g.write(w, vgpdf.New(g.size()))
}

func (g Grid) columns() int {
	columns := 1
	for _, row := range g.Rows {
		columns = max(columns, len(row))
	}
	return columns
}

func (g Grid) size() (width, height vg.Length) {
	width = 2 * padding
	for _, s := range g.Key {
		width += keyWidth(s)
	}
	return max(width, vg.Length(g.columns())*panelWidth), vg.Length(len(g.Rows))*panelHeight + keyHeight + padding
}

func lettering() font.Font { return font.Font{Typeface: "Liberation", Variant: "Sans", Size: textSize} }

func keyStyle() text.Style {
	return text.Style{Color: color.Black, Font: lettering(), YAlign: text.YCenter, Handler: plot.DefaultTextHandler}
}

func keyWidth(s Series) vg.Length { return keySwatch + keyStyle().Width(s.Name) + 2*padding }

func (g Grid) write(w io.Writer, page vg.CanvasWriterTo) error {
	c := draw.New(page)
	c.SetColor(color.White)
	c.Fill(c.Path())
	x, y := c.Min.X+padding, c.Max.Y-keyHeight/2
	for _, s := range g.Key {
		c.StrokeLine2(draw.LineStyle{Color: s.Colour, Width: 4}, x, y, x+keySwatch, y)
		c.FillText(keyStyle(), vg.Point{X: x + keySwatch + padding/2, Y: y}, s.Name)
		x += keyWidth(s)
	}
	tiles := draw.Tiles{
		Rows: len(g.Rows), Cols: g.columns(), PadX: padding, PadY: padding,
		PadTop: keyHeight, PadBottom: padding, PadLeft: padding, PadRight: padding,
	}
	for i, row := range g.Rows {
		for j, panel := range row {
			p, err := panel.plot(g.Key)
			if err != nil {
				return err
			}
			p.Draw(tiles.At(c, j, i))
		}
	}
	_, err := page.WriteTo(w)
	return err
}
