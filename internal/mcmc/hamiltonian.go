package mcmc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/branchwise"
	"phylo/internal/models"
	"phylo/internal/topology"
)

const (
	// The range of a trajectory's length, in the time that it takes to cross a standard deviation.
	shortestGlide, longestGlide = 2.0, 5.0
	// A free topology is what mixes slowest, so it leaves trajectories this share of their length.
	glideWithTopology = 0.6
	maxLeaps          = 60
)

// widestSiteCoordinate is far beyond where any prior of the rates among sites has mass.
const widestSiteCoordinate = 30

// coordinate is a value and the derivative of the log density by it.
type coordinate struct{ value, slope *float64 }

// term is one coordinate's part in a direction.
type term struct {
	coordinate
	weight float64
}

// trajectory is one proposal of Hamiltonian Monte Carlo (Neal 2011). Each of its
// directions has a standard normal momentum. There are more directions than
// coordinates, which amounts to an inverse mass of the sum of their outer products.
type trajectory struct {
	*chain
	branches []topology.Edge
	// A length is softplus(y)²/unit. So y is like its logarithm where the branch holds less than
	// a change and like its root beyond, and the density is about equally curved everywhere.
	unit float64
	y    []float64
	// sites holds each partition's rates among sites, as unbounded returns them.
	sites  [][]float64
	shrunk []*deviations

	terms []term
	ends  []int // of each direction's terms
}

func softplus(y float64) float64 {
	if y > 30 {
		return y
	}
	return math.Log1p(math.Exp(y))
}

// coordinateOf returns the y of a length.
func (t *trajectory) coordinateOf(length float64) float64 {
	root := math.Sqrt(length * t.unit)
	return root + math.Log(-math.Expm1(-root))
}

func (c *chain) newTrajectory() *trajectory {
	t := &trajectory{chain: c, branches: c.Branches(), unit: c.power*c.LengthInformation(0)/4 + 1/c.MeanLength, y: make([]float64, c.Edges())}
	for _, e := range t.branches {
		t.y[e] = t.coordinateOf(c.Length(e, 0))
	}
	for i := range c.Parts {
		t.sites = append(t.sites, c.unbounded(i))
	}
	return t
}

// evaluate moves the model to the coordinates, and returns the log density and the log-likelihood.
func (t *trajectory) evaluate() (density, value float64) {
	stretches, roots := make([][]float64, len(t.sites)), make([]float64, len(t.branches))
	for i, u := range t.sites {
		if len(u) > 0 && floats.Norm(u, math.Inf(1)) > widestSiteCoordinate {
			return math.Inf(-1), 0
		}
		stretches[i] = t.bound(i, u)
	}
	for k, e := range t.branches {
		roots[k] = softplus(t.y[e])
		t.SetLength(e, 0, roots[k]*roots[k]/t.unit)
	}
	for _, own := range t.shrunk {
		own.place()
	}
	t.Update()
	t.slopes.Clear()
	value = t.Differentiate(t.slopes, t.power)
	density = t.power * value

	for k, e := range t.branches {
		root, rise := roots[k], logistic(t.y[e])
		density += math.Log(root*rise) - t.Length(e, 0)/t.MeanLength
		t.slopes.Lengths[e] = (t.slopes.Lengths[e]-1/t.MeanLength)*2*root*rise/t.unit + rise/root + 1 - rise
	}
	for i, u := range t.sites {
		slopes := t.slopes.Parts[i].SiteRates
		floats.Mul(slopes, stretches[i])
		density += t.sitePrior(i, u, slopes) + t.vectorPrior(i, models.Composition) + t.vectorPrior(i, models.Exchange)
	}
	for _, own := range t.shrunk {
		density += own.pullBack()
	}
	if t.Shares != nil {
		density += flat(t.Shares, t.slopes.Shares)
	}
	return density, value
}

// kick adds the slopes along each direction to its momentum.
func (t *trajectory) kick(momenta []float64, time float64) {
	start := 0
	for k, end := range t.ends {
		sum := 0.0
		for _, own := range t.terms[start:end] {
			sum += own.weight * *own.slope
		}
		momenta[k], start = momenta[k]+time*sum, end
	}
}

func (t *trajectory) drift(momenta []float64, time float64) {
	start := 0
	for k, end := range t.ends {
		for _, own := range t.terms[start:end] {
			*own.value += time * momenta[k] * own.weight
		}
		start = end
	}
}

// glide proposes new values and lengths, and returns the chance that they had.
func (c *chain) glide() float64 {
	const divergent = 1000 // an error in the energy from which no trajectory returns
	t := c.newTrajectory()
	t.chooseDirections()
	values, lengths := c.Clone(), c.Lengths()
	momenta := make([]float64, len(t.ends))
	for k := range momenta {
		momenta[k] = c.rng.NormFloat64()
	}
	// A short step now and then frees the chain from corners that are more curved than the tuning knows.
	step := c.tuning.Step * (1.2 - 0.4*c.rng.Float64())
	time := shortestGlide + (longestGlide-shortestGlide)*c.rng.Float64()
	if c.FreeTopology {
		time *= glideWithTopology
	}
	leaps := min(1+int(time/step), maxLeaps)
	if c.rng.IntN(10) == 0 {
		step *= math.Exp(-3 * c.rng.Float64())
	}

	density, value := t.evaluate()
	before, gain := density-floats.Dot(momenta, momenta)/2, 0.0
	for range leaps {
		if t.kick(momenta, step/2); !(floats.Dot(momenta, momenta) < 1e12) {
			gain = math.Inf(-1)
			break
		}
		t.drift(momenta, step)
		density, value = t.evaluate()
		t.kick(momenta, step/2)
		if gain = density - floats.Dot(momenta, momenta)/2 - before; !(gain > -divergent) {
			gain = math.Inf(-1)
			break
		}
	}
	if c.stale = !(gain > -c.rng.ExpFloat64()); c.stale {
		c.Values = values
		for _, e := range t.branches {
			c.SetLength(e, 0, lengths[e])
		}
	} else {
		c.value = value
		c.recentre()
	}
	return math.Exp(min(gain, 0))
}

// recentre stops the scale of the logarithms, which means nothing, from wandering off.
func (c *chain) recentre() {
	all := [][]float64{c.Shares}
	for _, own := range c.Parts {
		for _, v := range own.Vectors {
			all = append(append(all, v.Reference), v.Logs...)
		}
	}
	for _, logs := range slices.DeleteFunc(all, func(logs []float64) bool { return logs == nil }) {
		branchwise.Normalise(logs)
	}
}
