package mcmc

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"phylo/internal/alphabet"
	"phylo/internal/branchwise"
	"phylo/internal/models"
)

// Priors are the distributions that may be chosen. Of the rest, topologies, roots,
// allocations and concentrations are uniform, and vectors are flat Dirichlet.
type Priors struct {
	// MeanLength is that of the exponential distribution of each branch.
	MeanLength float64
	// MaxInvariant ends the uniform distribution of the share of invariant sites.
	MaxInvariant float64
	// The gamma shape is lognormal or, if ShapeMedian is 0, exponential with mean 1 from leastShape up.
	ShapeMedian, ShapeSigma float64
	// KappaSigma, if not 0, makes the ratio of a DNA model's two rates lognormal with median 1.
	KappaSigma float64
}

const leastShape = 0.1

// FosterPriors are those of Foster (2025), as p4 has them.
func FosterPriors() Priors { return Priors{MeanLength: 0.1, MaxInvariant: 0.99} }

// SelectionPriors are those of RevBayes's tutorial on Bayes factors, as Abadi et al. (2019) used them.
func SelectionPriors() Priors {
	return Priors{MeanLength: 0.1, MaxInvariant: 1, ShapeMedian: 2, ShapeSigma: 0.587405, KappaSigma: 1.25}
}

// The densities here are those of the coordinates that the dynamics move, short of
// constants. Each function returns a logarithm, and adds its derivatives to slopes.

// flat is the flat Dirichlet density of a vector's logarithms.
func flat(logs, slopes []float64) float64 {
	logSum, n := floats.LogSumExp(logs), float64(len(logs))
	for i, x := range logs {
		slopes[i] += 1 - n*math.Exp(x-logSum)
	}
	return floats.Sum(logs) - n*logSum
}

// normal is the density of x under a normal distribution of mean 0.
func normal(x, sigma float64) (density, slope float64) {
	return -x * x / (2 * sigma * sigma), -x / (sigma * sigma)
}

// vectorPrior is the density of all of a partition's vectors of one aspect.
func (c *chain) vectorPrior(i int, aspect models.Aspect) (density float64) {
	v, slopes := &c.Parts[i].Vectors[aspect], &c.slopes.Parts[i].Vectors[aspect]
	if v.Reference != nil {
		return c.shrunkPrior(v, slopes, c.levels[aspect])
	}
	hasKappa := c.KappaSigma > 0 && len(v.Logs[0]) == 2 && c.Partition(i).Model.Alphabet().Type == alphabet.DNA
	for k := v.Held; k < len(v.Logs); k++ {
		if !hasKappa {
			density += flat(v.Logs[k], slopes.Logs[k])
			continue
		}
		own, slope := normal(v.Logs[k][1]-v.Logs[k][0], c.KappaSigma)
		density += own
		slopes.Logs[k][0] -= slope
		slopes.Logs[k][1] += slope
	}
	return density
}

// level sums up the vectors that share a concentration.
type level struct {
	count float64
	logs  []float64 // the sum of their normalised logarithms
}

// levelsOf sums up v. If slopes is not nil it gets the derivatives of their density by the vectors.
func levelsOf(v, slopes *branchwise.Vectors, levelOf []int, reference []float64) (levels [2]level) {
	vector := make([]float64, len(reference))
	for l := range levels {
		levels[l].logs = make([]float64, len(reference))
	}
	for k, logs := range v.Logs {
		l := &levels[levelOf[k]]
		l.count++
		largest := floats.MaxIdx(logs)
		logSum := logs[largest] - math.Log(branchwise.Simplex(vector, logs)[largest])
		for j, x := range logs {
			if l.logs[j] += x - logSum; slopes != nil {
				slopes.Logs[k][j] += v.Concentrations[levelOf[k]] * (reference[j] - vector[j])
			}
		}
	}
	return levels
}

// density is that of the level's vectors.
func (l level) density(concentration float64, reference []float64) float64 {
	density := l.count * logGamma(concentration)
	for j, mean := range reference {
		density += concentration*mean*l.logs[j] - l.count*logGamma(concentration*mean)
	}
	return density
}

func logGamma(x float64) float64 {
	value, _ := math.Lgamma(x)
	return value
}

func (c *chain) shrunkPrior(v, slopes *branchwise.Vectors, levelOf []int) (density float64) {
	reference := branchwise.Simplex(nil, v.Reference)
	byReference := make([]float64, len(reference))
	for k, l := range levelsOf(v, slopes, levelOf, reference) {
		a := v.Concentrations[k]
		density += l.density(a, reference)
		slopes.Concentrations[k] += l.count * mathext.Digamma(a)
		for j, mean := range reference {
			byParameter := l.logs[j] - l.count*mathext.Digamma(a*mean)
			byReference[j] += a * byParameter
			slopes.Concentrations[k] += mean * byParameter
		}
	}
	total := floats.Dot(byReference, reference)
	for j, mean := range reference {
		slopes.Reference[j] += mean * (byReference[j] - total)
	}
	return density + flat(v.Reference, slopes.Reference)
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func logit(p float64) float64 {
	p = min(max(p, 1e-12), 1-1e-12)
	return math.Log(p / (1 - p))
}

// unbounded returns coordinates without bounds for a partition's rates among sites.
func (c *chain) unbounded(i int) []float64 {
	model := c.Partition(i).Model
	u, places := append([]float64{}, c.Parts[i].SiteRates...), model.SiteParameters()
	if model.SetParameters(u); places.Invariant >= 0 {
		u[places.Invariant] = logit(model.Invariant() / c.MaxInvariant)
	}
	if places.Shape >= 0 && c.ShapeMedian == 0 {
		u[places.Shape] = math.Log(max(math.Exp(u[places.Shape])-leastShape, 1e-12))
	}
	return u
}

// bound undoes unbounded, and returns the derivative of each value by its coordinate.
func (c *chain) bound(i int, u []float64) (stretches []float64) {
	x, places := c.Parts[i].SiteRates, c.Partition(i).Model.SiteParameters()
	copy(x, u)
	for range u {
		stretches = append(stretches, 1)
	}
	if k := places.Invariant; k >= 0 {
		share := logistic(u[k])
		x[k], stretches[k] = models.InvariantCoordinate(share * c.MaxInvariant)
		stretches[k] *= c.MaxInvariant * share * (1 - share)
	}
	if k := places.Shape; k >= 0 && c.ShapeMedian == 0 {
		shape := leastShape + math.Exp(u[k])
		x[k], stretches[k] = math.Log(shape), 1-leastShape/shape
	}
	return stretches
}

// sitePrior is the density of the coordinates that unbounded returns.
func (c *chain) sitePrior(i int, u, slopes []float64) (density float64) {
	places := c.Partition(i).Model.SiteParameters()
	ratios := places.Ratios
	if k := places.Invariant; k >= 0 {
		ratios = append(ratios, [2]int{k, k + 1})
	}
	for _, r := range ratios {
		own := make([]float64, r[1]-r[0]+1)
		density += flat(append([]float64{0}, u[r[0]:r[1]]...), own)
		floats.Add(slopes[r[0]:r[1]], own[1:])
	}
	if k := places.Shape; k >= 0 {
		own, slope := u[k]-math.Exp(u[k]), 1-math.Exp(u[k])
		if c.ShapeMedian > 0 {
			own, slope = normal(u[k]-math.Log(c.ShapeMedian), c.ShapeSigma)
		}
		density += own
		slopes[k] += slope
	}
	return density
}
