package selection

import (
	"context"
	"math"

	"phylo/internal/alignment"
	"phylo/internal/kernel"
	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/search"
	"phylo/internal/topology"
)

const (
	// tolerance is the log-likelihood that a fit may leave ungained.
	tolerance = 0.001
	// narrowingLoss is what a pattern may lose while a fit ignores its unlikely categories.
	narrowingLoss = 1e-4
)

// candidate is a model in the running.
type candidate struct {
	// name is -m's string for the model, and process and sites are its two halves.
	name, process, sites string
	model                *models.Model // as parsed; never changed
	parameters           int

	// own is the best fit so far, or nil. best is the same, or the higher one of a model nested in this.
	own, best *fit
}

func newCandidate(model *models.Model) *candidate {
	c := &candidate{model: model, parameters: model.FreeParameters()}
	c.process, c.sites = model.Specification()
	c.name = c.process + c.sites
	return c
}

// offer keeps a fit if it is the best so far.
func (c *candidate) offer(f *fit) {
	if f != nil && (c.own == nil || f.logLikelihood > c.own.logLikelihood) {
		c.own = f
	}
	if c.best == nil || c.own.logLikelihood >= c.best.logLikelihood {
		c.best = c.own
	}
}

// fit is a model with values, and a tree. Once made it is never changed, so fits may share parts.
type fit struct {
	model         *models.Model
	tree          topology.State
	rate          float64 // multiplies the lengths
	logLikelihood float64
}

// restored returns the fit of a model that a snapshot holds, or nil if it is empty.
func restored(model *models.Model, s search.Snapshot) *fit {
	if s.Rates == nil {
		return nil
	}
	part := &likelihood.Partition{Model: model.Clone()}
	s.Restore([]*likelihood.Partition{part})
	part.Model.Categories() // computed now, so that goroutines can share the model
	return &fit{part.Model, s.Tree, part.Rate, s.LogLikelihood}
}

func (f *fit) snapshot() search.Snapshot {
	x, _, _ := f.model.Parameters()
	return search.Snapshot{Tree: f.tree, Parameters: [][]float64{x}, Rates: []float64{f.rate}, LogLikelihood: f.logLikelihood}
}

// mustParse reads a model that has been a candidate for data like these, or is built in.
func mustParse(name string, data *alignment.Patterns) *models.Model {
	model, err := models.Parse(name, data.Alphabet, data.Counts)
	if err != nil {
		panic(err)
	}
	return model
}

func exactEngine(t *topology.Tree, parts []*likelihood.Partition, machine likelihood.Options) *likelihood.Engine {
	machine.Precision = kernel.Double
	return likelihood.New(t, parts, machine)
}

// freedom says what a fit may do to the tree that it starts from.
type freedom uint8

const (
	freeLengths freedom = iota
	freeScale
	fixedLengths
	freeTopology
)

// fitter says how to fit models to some data.
type fitter struct {
	data     *alignment.Patterns
	grouping likelihood.Grouping
	free     freedom
	// absent, if not nil, marks the edges that stay at length 0.
	absent []bool
	// rough settles for a log-likelihood within about 1 of the best.
	rough bool
}

func newFitter(data *alignment.Patterns, free freedom, absent []bool) fitter {
	return fitter{data: data, grouping: likelihood.Group(data), free: free, absent: absent}
}

// improve fits from a start. The snapshot is empty if the model makes the data impossible.
func (f fitter) improve(ctx context.Context, start *fit, o search.Options) (search.Snapshot, error) {
	t, within := topology.Restored(start.tree), tolerance
	parts := []*likelihood.Partition{{Patterns: f.data, Grouping: f.grouping, Model: start.model.Clone(), Rate: start.rate}}
	if f.rough {
		within = 1
	}
	if f.free == freeTopology {
		o.Start, o.Warm = t, true
		found, err := search.Run(ctx, parts, o)
		if err != nil {
			return found, err
		}
		t = found.Restore(parts)
	}
	switch engine := likelihood.New(t, parts, o.Engine); f.free {
	case freeScale:
		engine.FitScaled(ctx, within)
	case fixedLengths:
		engine.FitModels(ctx, within)
	default:
		engine.Hold(f.absent)
		engine.Refit(ctx, within, narrowingLoss)
	}
	better := &fit{parts[0].Model, t.State(), parts[0].Rate, exactEngine(t, parts, o.Engine).Evaluate()}
	if math.IsNaN(better.logLikelihood) || math.IsInf(better.logLikelihood, 0) {
		return search.Snapshot{}, ctx.Err()
	}
	return better.snapshot(), ctx.Err()
}
