package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // for the page's template, style and scripts
	"encoding/base64"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

var (
	//go:embed web/page.html
	pageTemplate string
	//go:embed web/page.css
	pageStyle string
	//go:embed web/svg.js
	svgScript string
	//go:embed web/layout.js
	layoutScript string
	//go:embed web/tree.js
	treeScript string
	//go:embed web/viewer.js
	viewerScript string
	//go:embed web/plot.js
	plotScript string
	//go:embed web/heatmap.js
	heatMapScript string
	//go:embed web/page.js
	pageScript string
)

// ShellLine quotes a command's words so that a shell runs exactly that command.
func ShellLine(words []string) string { return shellescape.QuoteCommand(words) }

// HTML returns the page as one file that needs no other and no network.
// Trees and plots are in it as data, and the browser draws them.
func (p *Page) HTML() ([]byte, error) {
	layout, err := template.New("page").Funcs(template.FuncMap{
		"shell":   ShellLine,
		"cell":    htmlCell,
		"numeric": Table.numericColumns,
		"points":  Plot.points,
	}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	script := `"use strict";` + "\n" + svgScript + layoutScript + treeScript + viewerScript + plotScript + heatMapScript + pageScript
	script = strings.ReplaceAll(script, "\r\n", "\n") // as the browser does before it checks the hash
	sum := sha256.Sum256([]byte(script))
	var out bytes.Buffer
	err = layout.Execute(&out, struct {
		*Page
		Style      template.CSS
		Script     template.JS
		ScriptHash string // lets the browser refuse every other script
	}{p, template.CSS(pageStyle), template.JS(script), base64.StdEncoding.EncodeToString(sum[:])})
	if err != nil {
		return nil, fmt.Errorf("cannot make the HTML report: %w", err)
	}
	return out.Bytes(), nil
}

// htmlCell formats a cell for reading, which needs fewer digits than a script.
func htmlCell(cell any) string {
	if x, ok := cell.(float64); ok && !math.IsNaN(x) {
		if math.Abs(x) >= 1000 {
			return string(Fixed(x, 3))
		}
		return fmt.Sprintf("%.5g", x)
	}
	text, _ := cellText(cell)
	return text
}

// numericColumns says which columns hold no text, and so are set to the right.
func (t Table) numericColumns() []bool {
	numeric := slices.Repeat([]bool{true}, len(t.Columns))
	for _, row := range t.Rows {
		for column, cell := range row {
			if column == len(numeric) {
				numeric = append(numeric, true)
			}
			if text, isText := cellText(cell); isText && text != "" {
				numeric[column] = false
			}
		}
	}
	return numeric
}

// points returns the plot without the points that JSON cannot hold.
func (p Plot) points() Plot {
	lines := make([]Line, len(p.Lines))
	for i, line := range p.Lines {
		lines[i] = Line{Name: line.Name, Steps: line.Steps, Bare: line.Bare, X: []float64{}, Y: []float64{}}
		for j := range min(len(line.X), len(line.Y)) {
			if sum := line.X[j] + line.Y[j]; !math.IsNaN(sum) && !math.IsInf(sum, 0) {
				lines[i].X, lines[i].Y = append(lines[i].X, line.X[j]), append(lines[i].Y, line.Y[j])
			}
		}
	}
	p.Lines = lines
	return p
}
