package stats

import (
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// RatioP returns the p-value of a likelihood-ratio statistic with df degrees of freedom. If the
// null value of one parameter is on a boundary, the null distribution is an even mixture
// of χ² with df−1 and with df (Self and Liang 1987).
func RatioP(statistic float64, df int, boundary bool) float64 {
	if statistic <= 0 {
		return 1
	}
	tail := func(df int) float64 {
		if df == 0 {
			return 0
		}
		return distuv.ChiSquared{K: float64(df)}.Survival(statistic)
	}
	if boundary {
		return (tail(df-1) + tail(df)) / 2
	}
	return tail(df)
}

// Rung is a pair of nested models.
type Rung[M comparable] struct{ Null, Alternative M }

// Hypothesis is one way to enrich a model, such as freeing its frequencies.
type Hypothesis[M comparable] struct {
	// Rungs holds every pair of models that differ in just this way.
	Rungs    []Rung[M]
	DF       int
	Boundary bool
}

// RatioTest is the outcome of testing a Rung.
type RatioTest[M comparable] struct {
	Rung[M]
	Statistic, P float64
	DF           int
}

// Walk is a way to choose a model by a series of likelihood-ratio tests (Posada and Crandall 2001).
type Walk struct {
	// Dynamic takes next the hypothesis that leads to the highest likelihood, not the first in order.
	Dynamic bool
	// Backward removes parameters that are not significant, instead of adding those that are.
	Backward bool
	// Persistent goes on to the other hypotheses after a test that leaves the model as it was.
	Persistent bool
	Level      float64
}

// WalkLadder returns the model at which the tests end, and the tests. It asks for
// the log-likelihood of only the models that they need.
func WalkLadder[M comparable](w Walk, hypotheses []Hypothesis[M], start M, logLikelihood func(M) float64) (M, []RatioTest[M]) {
	ends := func(r Rung[M]) (from, to M) {
		if w.Backward {
			return r.Alternative, r.Null
		}
		return r.Null, r.Alternative
	}
	var tests []RatioTest[M]
	for current, open := start, slices.Clone(hypotheses); ; {
		var test RatioTest[M]
		var next M
		taken := -1
		for i := 0; i < len(open) && (w.Dynamic || taken < 0); i++ {
			for _, rung := range open[i].Rungs {
				if from, to := ends(rung); from == current && (taken < 0 || logLikelihood(to) > logLikelihood(next)) {
					taken, next, test.Rung = i, to, rung
				}
			}
		}
		if taken < 0 {
			return current, tests
		}
		test.Statistic, test.DF = 2*(logLikelihood(test.Alternative)-logLikelihood(test.Null)), open[taken].DF
		test.P = RatioP(test.Statistic, test.DF, open[taken].Boundary)
		tests, open = append(tests, test), slices.Delete(open, taken, taken+1)
		if significant := test.P < w.Level; significant != w.Backward {
			current = next
		} else if !w.Persistent {
			return current, tests
		}
	}
}
