package branchwise

import (
	"context"
	"math"

	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/optimise"
	"phylo/internal/topology"
)

// The range of a vector's logarithms during a fit, which starts them below 0.
const leastLog, greatestLog = -16, 3

// flatShape is the gamma shape beyond which the likelihood is too flat to lead a fit back.
const flatShape = 10

// fit lays the free values of a model out for the optimiser, and then the square roots of the lengths.
type fit struct {
	optimise.Problem
	values, slopes []*float64
	curvatures     []float64
}

func (f *fit) add(value, slope *float64, curvature, lower, upper float64) {
	f.values, f.slopes, f.curvatures = append(f.values, value), append(f.slopes, slope), append(f.curvatures, curvature)
	f.Lower, f.Upper = append(f.Lower, lower), append(f.Upper, upper)
}

func (f *fit) addVector(logs, slopes []float64, count float64) {
	Normalise(logs)
	for i := range logs {
		f.add(&logs[i], &slopes[i], 0.5+count*math.Exp(logs[i]), leastLog, greatestLog)
	}
}

// Fit maximises the likelihood over the free values and, if asked, the lengths,
// to within tolerance. It returns the log-likelihood in the engine's precision.
func (m *Model) Fit(ctx context.Context, tolerance float64, withLengths bool) float64 {
	var f fit
	slopes, lengths, sites := m.NewSlopes(), m.Lengths(), 0.0
	for i, own := range m.Parts {
		for aspect, v := range own.Vectors {
			for k, count := range m.Information(i, models.Aspect(aspect), lengths) {
				if v.IsFree(k) {
					f.addVector(v.Logs[k], slopes.Parts[i].Vectors[aspect].Logs[k], count)
				}
			}
		}
		_, lower, upper := m.partitions[i].Model.Parameters()
		for k := range own.SiteRates {
			curvature := 1 + m.Sites(i)/8
			if k == m.partitions[i].Model.SiteParameters().Shape {
				own.SiteRates[k] = min(own.SiteRates[k], math.Log(flatShape))
				curvature = 1 + m.Sites(i)/8/(1+math.Exp(2*own.SiteRates[k]))
			}
			f.add(&own.SiteRates[k], &slopes.Parts[i].SiteRates[k], curvature, lower[k], upper[k])
		}
		sites += m.Sites(i)
	}
	if m.Shares != nil {
		f.addVector(m.Shares, slopes.Shares, sites)
	}
	var branches []topology.Edge
	if withLengths {
		branches = m.Branches()
	}
	for _, e := range branches {
		curvature := m.LengthInformation(lengths[e])
		// A root that starts at 0 has no slope to follow.
		lengths[e] = math.Sqrt(max(lengths[e], 0.1/sites))
		f.add(&lengths[e], &slopes.Lengths[e], curvature, math.Sqrt(m.Engine().MinLength()), math.Sqrt(likelihood.MaxLength))
	}

	set := func(x []float64) {
		for i, value := range f.values {
			*value = x[i]
		}
		for _, e := range branches {
			m.SetLength(e, 0, lengths[e]*lengths[e])
		}
		m.Update()
	}
	f.Evaluate = func(x, gradient []float64) float64 {
		if ctx.Err() != nil {
			return math.NaN()
		}
		set(x)
		slopes.Clear()
		value := m.Differentiate(slopes, -1)
		for _, e := range branches {
			slopes.Lengths[e] *= 2 * lengths[e]
		}
		for i, slope := range f.slopes {
			gradient[i] = *slope
		}
		return -value
	}
	f.Precondition = func(v []float64, _ []bool) {
		for i := range v {
			v[i] /= f.curvatures[i]
		}
	}
	x := make([]float64, len(f.values))
	for i, value := range f.values {
		x[i] = *value
	}
	value := -f.Minimise(x, tolerance)
	set(x)
	return value
}
