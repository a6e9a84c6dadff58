package draw

import (
	"math"
	"strconv"
)

// scaleBar returns a round branch length, 1, 2 or 5 times a power of ten, and
// the share of the tree's depth that it takes, which is at most a quarter.
func (s shape) scaleBar() (caption string, share float64) {
	most := s.span / 4
	length := math.Pow10(int(math.Floor(math.Log10(most))))
	for _, factor := range []float64{5, 2} {
		if factor*length <= most {
			length *= factor
			break
		}
	}
	return strconv.FormatFloat(length, 'g', 6, 64), length / s.span
}
