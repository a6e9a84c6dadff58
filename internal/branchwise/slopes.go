package branchwise

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/likelihood"
	"phylo/internal/models"
)

// Slopes holds derivatives in the shape of a model's values, and by each edge's length.
type Slopes struct {
	Values
	Lengths []float64
}

// NewSlopes returns room for the derivatives of the model as it is now allocated.
func (m *Model) NewSlopes() *Slopes { return &Slopes{m.Clone(), make([]float64, m.Edges())} }

// Clear sets every derivative to 0.
func (s *Slopes) Clear() {
	clear(s.Lengths)
	clear(s.Shares)
	for i := range s.Parts {
		own := &s.Parts[i]
		clear(own.SiteRates)
		for aspect, v := range own.Vectors {
			clear(v.Reference)
			clear(own.Vectors[aspect].Concentrations[:])
			for _, logs := range v.Logs {
				clear(logs)
			}
		}
	}
}

// Differentiate returns the log-likelihood, and adds its derivatives times weight to s.
func (m *Model) Differentiate(s *Slopes, weight float64) float64 {
	value, all := m.Engine().Differentiate()
	byScale := 0.0
	for i, g := range all {
		p := m.partitions[i]
		floats.AddScaled(s.Lengths, weight, g.Lengths)
		p.addSiteSlopes(s.Parts[i].SiteRates, m.Parts[i].SiteRates, g, weight)
		if !p.FixedProcesses {
			p.addVectorSlopes(&s.Parts[i], &m.Parts[i], g, weight)
		}
		byScale += g.LogRate
	}
	for i := range m.Shares {
		s.Shares[i] += weight * (all[i].LogRate - byScale*m.partitions[i].Rate*m.partitions[i].share)
	}
	return value
}

// addSiteSlopes differentiates the categories, which are cheap and smooth, by a finite step.
func (p *partition) addSiteSlopes(dst, x []float64, g likelihood.Slopes, weight float64) {
	const step = 1e-7
	along := func(model *models.Model) float64 {
		rates, weights := model.Categories()
		return floats.Dot(rates, g.Rates) + floats.Dot(weights, g.Weights) + model.Invariant()*g.Invariant
	}
	here := along(p.Model)
	for i := range x {
		moved, y := p.Model.Clone(), slices.Clone(x)
		y[i] += step
		moved.SetParameters(y)
		dst[i] += weight * (along(moved) - here) / step
	}
}

// addVectorSlopes applies the chain rule through Q[i,j] = r[ij]·π[j]/μ, where μ makes the mean rate 1.
func (p *partition) addVectorSlopes(dst, own *Part, g likelihood.Slopes, weight float64) {
	n := len(p.RootFrequencies)
	byVector := func(aspect models.Aspect, node int) []float64 {
		return dst.Vectors[aspect].Logs[own.Vectors[aspect].Of[node]]
	}
	for edge, byQ := range g.Q {
		if byQ == nil {
			continue
		}
		q, frequencies := p.Processes[edge].Q, p.Processes[edge].Frequencies
		byLog := func(i, j int) float64 { return weight * (byQ[i*n+j] - byQ[i*n+i]) * q[i*n+j] }
		total := 0.0
		for i := range n {
			for j := range n {
				total += byLog(i, j)
			}
		}
		byComposition, byRates, pair := byVector(models.Composition, edge), byVector(models.Exchange, edge), 0
		for i, frequency := range frequencies {
			// Rescaling π to sum to 1 leaves Q's mean rate at 1 only by rescaling Q.
			byComposition[i] += total * frequency
			for j := i + 1; j < n; j, pair = j+1, pair+1 {
				there, back, flow := byLog(i, j), byLog(j, i), 2*total*frequency*q[i*n+j]
				byComposition[j] += there - flow
				byComposition[i] += back - flow
				if class := p.classOf[pair]; class >= 0 {
					byRates[class] += there + back - flow
				}
			}
		}
	}
	byRoot, total := byVector(models.Composition, len(g.Q)), floats.Dot(p.RootFrequencies, g.RootFrequencies)
	for i, frequency := range p.RootFrequencies {
		byRoot[i] += weight * frequency * (g.RootFrequencies[i] - total)
	}
}

// saturation says how soon a long branch hides its changes.
const saturation = 5

// Information guesses what the data say of each vector of a partition, as the number
// of observed states or changes that would say as much. Lengths is by edge.
func (m *Model) Information(i int, aspect models.Aspect, lengths []float64) []float64 {
	p, v := m.partitions[i], &m.Parts[i].Vectors[aspect]
	counts := make([]float64, len(v.Logs))
	for edge, length := range lengths {
		counts[v.Of[edge]] += p.sites * length * p.rate / (1 + saturation*length*p.rate)
	}
	if aspect == models.Composition {
		counts[v.Of[m.RootNode()]] += p.sites
	}
	return counts
}

// Sites returns the number of sites of a partition, less the share of cells that are missing.
func (m *Model) Sites(i int) float64 { return m.partitions[i].sites }

// LengthInformation guesses the curvature of the log-likelihood by the square root of a length.
func (m *Model) LengthInformation(length float64) (curvature float64) {
	for _, p := range m.partitions {
		curvature += 4 * p.sites * p.rate / (1 + saturation*length*p.rate)
	}
	return curvature
}

// Lengths returns the length of each edge.
func (t *Tree) Lengths() []float64 { return t.State().Lengths[:t.Edges()] }
