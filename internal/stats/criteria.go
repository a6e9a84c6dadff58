package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// AIC is Akaike's (1974) information criterion. As for the others, the smallest is best.
func AIC(logLikelihood float64, parameters int) float64 {
	return 2*float64(parameters) - 2*logLikelihood
}

// AICc is AIC corrected for small samples (Hurvich and Tsai 1989). The correction's
// denominator is at least 1, so that it never rewards parameters that outnumber the sites.
func AICc(logLikelihood float64, parameters, sites int) float64 {
	k := float64(parameters)
	return AIC(logLikelihood, parameters) + 2*k*(k+1)/float64(max(sites-parameters-1, 1))
}

// BIC is Schwarz's (1978) Bayesian information criterion.
func BIC(logLikelihood float64, parameters, sites int) float64 {
	return float64(parameters)*math.Log(float64(sites)) - 2*logLikelihood
}

// Weights turns the scores of an information criterion into shares of the evidence, which sum to 1.
func Weights(scores []float64) []float64 {
	weights, best := make([]float64, len(scores)), slices.Min(scores)
	for i, score := range scores {
		weights[i] = math.Exp((best - score) / 2)
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return weights
}

// DecisionRisks returns the expected error in each model's branch lengths (Minin et al. 2003),
// given the models' BIC weights and the Euclidean distance between two models' lengths.
func DecisionRisks(weights []float64, distance func(i, j int) float64) []float64 {
	const negligible = 1e-12
	risks := make([]float64, len(weights))
	for j, weight := range weights {
		for i := 0; weight > negligible && i < len(risks); i++ {
			if i != j {
				risks[i] += weight * distance(i, j)
			}
		}
	}
	return risks
}

// RiskWeights shares 1 among models in inverse proportion to their risks, as jModelTest
// does. Any without risk share it all.
func RiskWeights(risks []float64) []float64 {
	weights, least := make([]float64, len(risks)), slices.Min(risks)
	for i, risk := range risks {
		if weights[i] = 1; risk > least {
			weights[i] = least / risk
		}
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return weights
}

// ConfidenceSet returns the fewest models whose weights add up to level, heaviest first.
func ConfidenceSet(weights []float64, level float64) []int {
	order := make([]int, len(weights))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(weights[j], weights[i]) })
	sum := 0.0
	for n, i := range order {
		if sum += weights[i]; sum >= level && level < 1 {
			return order[:n+1]
		}
	}
	return order
}

// ModelAverage returns the weight of the models that have a parameter, and the weighted mean of
// their estimates, which is NaN if that weight is 0. A model without the parameter has the estimate NaN.
func ModelAverage(weights, estimates []float64) (importance, mean float64) {
	for i, estimate := range estimates {
		if !math.IsNaN(estimate) {
			importance, mean = importance+weights[i], mean+weights[i]*estimate
		}
	}
	return importance, mean / importance
}
