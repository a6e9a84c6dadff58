package report

import (
	"bytes"
	"encoding/base64"
	"html/template"
	"io"
)

// Picture is a finished drawing, for what a Plot cannot show.
type Picture struct {
	Title string
	SVG   func(io.Writer) error `json:"-"` // called only if the page is made
}

// Source returns the picture as the address of an image, in which a browser runs no script.
func (p Picture) Source() (template.URL, error) {
	var svg bytes.Buffer
	err := p.SVG(&svg)
	return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg.Bytes())), err
}
