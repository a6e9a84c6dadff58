package crossval

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/stats"
)

// level is the significance level of every test.
const level = 0.05

// LeastSplits is the fewest with which the sign test can find a trend.
const LeastSplits = 5

// Window is the end of a curve that a line is fitted to.
type Window struct {
	Name    string
	percent int
}

// Windows returns the paper's four.
func Windows() []Window { return []Window{{"2", 0}, {"10%", 10}, {"20%", 20}, {"30%", 30}} }

// HeadlineWindow is the position in Windows of the one that the paper's discussion rests on.
const HeadlineWindow = 2

// Of returns the window's points: its share of the curve rounded up, and two if there are two.
func (w Window) Of(curve []float64) []float64 {
	return curve[max(len(curve)-max(2, (w.percent*len(curve)+99)/100), 0):]
}

// Direction is what the slopes of all the splits say together.
type Direction string

// The directions.
const (
	Positive       Direction = "positive"
	NonSignificant Direction = "non-significant"
	Negative       Direction = "negative"
)

func direction(p, sign float64) Direction {
	switch {
	case p >= level:
		return NonSignificant
	case sign > 0:
		return Positive
	}
	return Negative
}

// Trend is the test of one window over all the splits.
type Trend struct {
	Window string `json:"window"`
	// Slopes are per accepted tree. Those below the threshold are 0.
	Slopes   []float64 `json:"slopes"`
	Positive int       `json:"positive"`
	Negative int       `json:"negative"`
	Zero     int       `json:"zero"`
	// P and Direction are by the sign test.
	P          float64   `json:"p_value"`
	Direction  Direction `json:"trend"`
	TTestP     float64   `json:"t_test_p_value"`
	TDirection Direction `json:"t_test_trend"`
}

// Trends tests each window of some curves, taking slopes nearer 0 than threshold for 0.
func Trends(curves [][]float64, threshold float64) (trends []Trend) {
	for _, w := range Windows() {
		t := Trend{Window: w.Name}
		for _, curve := range curves {
			slope := stats.Slope(w.Of(curve))
			switch {
			case math.Abs(slope) < max(threshold, roundingError):
				slope = 0
				t.Zero++
			case slope > 0:
				t.Positive++
			default:
				t.Negative++
			}
			t.Slopes = append(t.Slopes, slope)
		}
		t.P, t.TTestP = stats.SignTest(t.Positive, t.Negative), stats.TTest(t.Slopes)
		t.Direction, t.TDirection = direction(t.P, float64(t.Positive-t.Negative)), direction(t.TTestP, floats.Sum(t.Slopes))
		trends = append(trends, t)
	}
	return trends
}

// roundingError bounds the slope that arithmetic can give a level curve of accuracies.
const roundingError = 1e-15

// Thresholds are the slopes below which the two kinds of curve count as level.
type Thresholds struct {
	Test     float64 `json:"test"`
	Accuracy float64 `json:"accuracy"`
}

// DefaultThresholds has the paper's value for likelihoods, which hides the error of
// fitting. Quartets are counted exactly, so any slope of accuracy counts.
func DefaultThresholds() Thresholds { return Thresholds{Test: 0.1} }
