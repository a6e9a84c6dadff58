package draw

import (
	"image"
	"image/color"
	"image/png"
	"io"
	"slices"

	"github.com/golang/freetype/truetype"
	"github.com/llgcode/draw2d"
	"github.com/llgcode/draw2d/draw2dimg"

	"phylo/internal/tree"
)

// MaxPixels is the largest PNG that is drawn. A pixel takes four bytes of memory.
const MaxPixels = 100_000_000

// PNG draws t as a bitmap, at twice the size of the SVG unless that is very large.
// It is an input error if the tree needs more than [MaxPixels], or characters that the font lacks.
func PNG(w io.Writer, t *tree.Tree, o Options) error {
	c, err := newScene(t, o)
	if err != nil {
		return err
	}
	for _, text := range slices.Concat(c.names, c.labels) {
		for _, r := range text.content {
			if c.font.Index(r) == 0 {
				return t.Errorf(0, "the font for PNG lacks the %q of %q; draw it as SVG", r, text.content)
			}
		}
	}
	width, height := c.size()
	zoom := 2.0
	if zoom*zoom*width*height > MaxPixels/2 {
		zoom = 1
	}
	if width*height > MaxPixels {
		return t.Errorf(0, "a PNG of this tree would be %.0f by %.0f pixels, over the limit of %d million; draw it as SVG", width, height, MaxPixels/1_000_000)
	}

	picture := image.NewRGBA(image.Rect(0, 0, int(zoom*width), int(zoom*height)))
	p := painter{draw2dimg.NewGraphicContext(picture)}
	p.FontCache = oneFont{c.font}
	p.SetDPI(72) // a point is then a pixel
	p.SetFillColor(color.White)
	p.Clear()
	p.Scale(zoom, zoom)
	p.Translate(-c.low.x, -c.low.y)
	p.lines(c.guides, guideColour(), guideWidth)
	p.texts(c.labels, labelColour(), true)
	p.lines(c.branches, inkColour(), branchWidth)
	p.texts(c.names, inkColour(), false)
	return png.Encode(w, picture)
}

type painter struct{ *draw2dimg.GraphicContext }

func (p painter) lines(lines [][]point, colour color.RGBA, width float64) {
	p.SetStrokeColor(colour)
	p.SetLineWidth(width)
	for _, line := range lines {
		p.MoveTo(line[0].x, line[0].y)
		for _, at := range line[1:] {
			p.LineTo(at.x, at.y)
		}
	}
	p.Stroke()
}

func (p painter) texts(texts []text, colour color.RGBA, halo bool) {
	p.SetFillColor(colour)
	p.SetStrokeColor(color.White)
	p.SetLineWidth(haloWidth)
	p.SetFillRule(draw2d.FillRuleWinding)
	for _, t := range texts {
		p.Save()
		p.SetFontSize(t.size)
		p.Translate(t.at.x, t.at.y)
		p.Rotate(t.angle)
		if t.ends {
			p.Translate(-t.width, 0)
		}
		if halo {
			p.CreateStringPath(t.content, 0, 0)
			p.Stroke()
		}
		p.CreateStringPath(t.content, 0, 0)
		p.Fill()
		p.Restore()
	}
}

// oneFont keeps draw2d from looking for fonts on the disk.
type oneFont struct{ font *truetype.Font }

func (f oneFont) Load(draw2d.FontData) (*truetype.Font, error) { return f.font, nil }
func (oneFont) Store(draw2d.FontData, *truetype.Font)          {}
