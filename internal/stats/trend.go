package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Slope returns the least-squares slope of values on their positions, or 0 for fewer than two.
func Slope(values []float64) float64 {
	if len(values) < 2 {
		return 0
	}
	positions := make([]float64, len(values))
	for i := range positions {
		positions[i] = float64(i)
	}
	_, slope := stat.LinearRegression(positions, values, nil, false)
	return slope
}

// SignTest returns the chance that a fair coin gives the rarer sign no more often than
// was seen. It is one-sided, in the direction of the majority, and 1 if there are no signs.
func SignTest(positive, negative int) float64 {
	if positive+negative == 0 {
		return 1
	}
	return distuv.Binomial{N: float64(positive + negative), P: 0.5}.CDF(float64(min(positive, negative)))
}

// TTest returns the p-value of Student's test that the values have a mean of 0. Like
// SignTest it is one-sided, in the direction of their mean, and 1 if they say nothing.
func TTest(values []float64) float64 {
	if len(values) < 2 {
		return 1
	}
	n := float64(len(values))
	switch mean, deviation := stat.MeanStdDev(values, nil); {
	case deviation > 0:
		return distuv.StudentsT{Sigma: 1, Nu: n - 1}.CDF(-math.Abs(mean) / stat.StdErr(deviation, n))
	case mean == 0:
		return 1
	}
	return 0
}
