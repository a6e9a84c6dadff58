package report

import (
	"math"
	"strconv"
)

// HeatMap shows two tests of every pair of some taxa, one on either side of the diagonal.
type HeatMap struct {
	Labels []string
	// Upper and Lower name the tests.
	Upper, Lower string
	// P holds p-values by row and column, and NaN where there is none.
	P [][]float64
}

// Data returns the map as the page holds it: with two digits, and -1 for NaN.
func (h HeatMap) Data() HeatMap {
	rows := make([][]float64, len(h.P))
	for i, row := range h.P {
		for _, p := range row {
			if math.IsNaN(p) {
				p = -1
			}
			p, _ = strconv.ParseFloat(strconv.FormatFloat(p, 'g', 2, 64), 64)
			rows[i] = append(rows[i], p)
		}
	}
	h.P = rows
	return h
}
