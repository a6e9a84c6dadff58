package draw

import (
	"cmp"
	"image/color"
	"math"

	"github.com/golang/freetype/truetype"
	"golang.org/x/image/font/gofont/goregular"

	"phylo/internal/tree"
)

// Measurements in pixels.
const (
	defaultWidth = 640
	rowHeight    = 17
	margin       = 14
	rootStub     = 10
	gap          = 4 // between a node and its text
	branchWidth  = 1.2
	guideWidth   = 0.5
	haloWidth    = 2.5
	nameSize     = 12
	labelSize    = 9
)

func inkColour() color.RGBA   { return color.RGBA{0x22, 0x22, 0x22, 0xff} }
func labelColour() color.RGBA { return color.RGBA{0x1a, 0x5f, 0xb4, 0xff} }
func guideColour() color.RGBA { return color.RGBA{0xc4, 0xc4, 0xc4, 0xff} }

type point struct{ x, y float64 }

// moved returns the point that is along ahead of p, facing the angle, and aside to its right.
func (p point) moved(angle, along, aside float64) point {
	sin, cos := math.Sincos(angle)
	return point{p.x + along*cos - aside*sin, p.y + along*sin + aside*cos}
}

// text is a line of writing, upright, that starts or ends at a point on its baseline.
type text struct {
	at          point
	angle       float64
	ends        bool
	size, width float64
	content     string
}

// scene is a picture in pixels, with y downwards, that SVG and PNG both render.
type scene struct {
	font             *truetype.Font
	branches, guides [][]point // polylines
	names, labels    []text
	low, high        point // the corners
}

func newScene(t *tree.Tree, o Options) (*scene, error) {
	s := newShape(t, o)
	places, err := s.places(o.Layout)
	if err != nil {
		return nil, err
	}
	c := &scene{}
	if c.font, err = truetype.Parse(goregular.TTF); err != nil {
		return nil, err
	}

	// The root goes to the origin, and a depth of 1 becomes this many pixels.
	scale := float64(cmp.Or(o.Width, defaultWidth))
	if o.Layout != Rectangular {
		if scale /= 2; o.Width == 0 {
			scale = max(0.75*defaultWidth, float64(len(s.Tips()))*rowHeight/(2*math.Pi))
		}
	}
	root, yScale := places[0].point, scale
	if o.Layout == Rectangular {
		yScale = rowHeight
		c.addLine(&c.branches, point{-rootStub, 0}, point{})
	}
	for n, p := range places {
		places[n].point = point{(p.x - root.x) * scale, (p.y - root.y) * yScale}
	}

	for _, n := range s.PreOrder() {
		at, from := places[n], places[max(0, s.Parent(n))]
		c.addBranch(o.Layout, from, at)
		switch caption := s.caption(n, o); {
		case s.IsTip(n):
			if o.Layout == Circular {
				rim := point{}.moved(at.angle, scale, 0)
				c.addLine(&c.guides, at.point, rim)
				at.point = rim
			}
			c.addText(&c.names, caption, nameSize, at.moved(at.angle, gap, 0), at.angle, false)
		case caption != "":
			// The side away from the parent is clear of the line that joins the siblings.
			aside := -labelSize/2 - 1.5
			if at.angle > from.angle || o.Layout == Rectangular && at.y > from.y {
				aside = -aside
			}
			c.addText(&c.labels, caption, labelSize, at.moved(at.angle, -gap/2, aside), at.angle, true)
		}
	}
	if s.span > 0 {
		caption, share := s.scaleBar()
		left := point{c.low.x, c.high.y + rowHeight}
		right := left.moved(0, share*scale, 0)
		c.addLine(&c.branches, left.moved(0, 0, -gap), left, right, right.moved(0, 0, -gap))
		c.addText(&c.names, caption, nameSize, right.moved(0, 2*gap, -gap/2), 0, false)
	}
	c.low = point{math.Floor(c.low.x) - margin, math.Floor(c.low.y) - margin}
	c.high = point{math.Ceil(c.high.x) + margin, math.Ceil(c.high.y) + margin}
	return c, nil
}

func (c *scene) size() (width, height float64) { return c.high.x - c.low.x, c.high.y - c.low.y }

func (c *scene) addBranch(layout Layout, from, to place) {
	switch layout {
	case Rectangular:
		c.addLine(&c.branches, from.point, point{from.x, to.y}, to.point)
	case Circular:
		// Chords this short stay within a tenth of a pixel of the arc.
		radius, sweep := math.Hypot(from.x, from.y), to.angle-from.angle
		steps := 1 + int(math.Abs(sweep)*math.Sqrt(radius/0.8))
		line := make([]point, 0, steps+2)
		for i := range steps + 1 {
			line = append(line, point{}.moved(from.angle+sweep*float64(i)/float64(steps), radius, 0))
		}
		c.addLine(&c.branches, append(line, to.point)...)
	case Radial:
		c.addLine(&c.branches, from.point, to.point)
	}
}

// addLine keeps only the steps that can be seen.
func (c *scene) addLine(lines *[][]point, points ...point) {
	line := points[:1]
	for _, p := range points[1:] {
		if last := line[len(line)-1]; math.Hypot(p.x-last.x, p.y-last.y) > 0.01 {
			line = append(line, p)
		}
	}
	for _, p := range line {
		c.cover(p)
	}
	if len(line) > 1 {
		*lines = append(*lines, line)
	}
}

// addText writes from a point in the direction of the angle or, with behind, up
// to that point. The point is at the middle of the letters' height.
func (c *scene) addText(texts *[]text, content string, size float64, at point, angle float64, behind bool) {
	if math.Cos(angle) < -1e-9 { // it would be upside down
		angle, behind = angle+math.Pi, !behind
	}
	t := text{at.moved(angle, 0, 0.35*size), math.Remainder(angle, 2*math.Pi), behind, size, size * c.measure(content), content}
	*texts = append(*texts, t)
	// A viewer of SVG may use a somewhat wider font.
	reach := 1.1 * t.width
	if behind {
		reach = -reach
	}
	for _, aside := range []float64{-size / 2, size / 2} {
		c.cover(at.moved(angle, 0, aside))
		c.cover(at.moved(angle, reach, aside))
	}
}

// measure returns the width of the text at a font size of 1.
func (c *scene) measure(content string) (width float64) {
	const em = 2048
	for _, r := range content {
		if glyph := c.font.Index(r); glyph == 0 {
			width++
		} else {
			width += float64(c.font.HMetric(em, glyph).AdvanceWidth) / em
		}
	}
	return width
}

func (c *scene) cover(p point) {
	c.low = point{min(c.low.x, p.x), min(c.low.y, p.y)}
	c.high = point{max(c.high.x, p.x), max(c.high.y, p.y)}
}
