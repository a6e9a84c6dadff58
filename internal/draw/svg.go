package draw

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"image/color"
	"io"
	"math"

	"phylo/internal/tree"
)

// SVG draws t as a vector image. Names are text elements, which can be searched and edited.
func SVG(w io.Writer, t *tree.Tree, o Options) error {
	c, err := newScene(t, o)
	if err != nil {
		return err
	}
	out := svgWriter{bufio.NewWriter(w), c.low}
	width, height := c.size()
	out.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f"`+
		` font-family="Helvetica, Arial, sans-serif" xml:space="preserve">`+"\n", width, height)
	out.printf(`<rect width="100%%" height="100%%" fill="white"/>` + "\n")
	out.lines(c.guides, guideColour(), guideWidth)
	out.texts(c.labels, fmt.Sprintf(`font-size="%d" fill="%s" stroke="white" stroke-width="%g" stroke-linejoin="round" paint-order="stroke"`,
		labelSize, hex(labelColour()), haloWidth))
	out.lines(c.branches, inkColour(), branchWidth) // over the labels, which must not hide the tree
	out.texts(c.names, fmt.Sprintf(`font-size="%d" fill="%s"`, nameSize, hex(inkColour())))
	out.printf("</svg>\n")
	return out.Flush()
}

// svgWriter leaves errors to its buffer, which reports the first on Flush.
type svgWriter struct {
	*bufio.Writer
	origin point
}

func (w svgWriter) printf(format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }

func (w svgWriter) lines(lines [][]point, colour color.RGBA, width float64) {
	w.printf(`<g fill="none" stroke="%s" stroke-width="%g" stroke-linecap="round" stroke-linejoin="round">`+"\n", hex(colour), width)
	for _, line := range lines {
		w.printf(`<polyline points="`)
		for _, p := range line {
			w.printf("%.2f,%.2f ", p.x-w.origin.x, p.y-w.origin.y)
		}
		w.printf("\"/>\n")
	}
	w.printf("</g>\n")
}

func (w svgWriter) texts(texts []text, style string) {
	w.printf("<g %s>\n", style)
	for _, t := range texts {
		x, y := t.at.x-w.origin.x, t.at.y-w.origin.y
		w.printf(`<text x="%.2f" y="%.2f"`, x, y)
		if t.angle != 0 {
			w.printf(` transform="rotate(%.2f %.2f %.2f)"`, t.angle*180/math.Pi, x, y)
		}
		if t.ends {
			w.printf(` text-anchor="end"`)
		}
		w.printf(">")
		_ = xml.EscapeText(w, []byte(t.content))
		w.printf("</text>\n")
	}
	w.printf("</g>\n")
}

func hex(c color.RGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }
