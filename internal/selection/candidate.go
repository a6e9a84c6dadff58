package selection

import (
	"context"
	"math"
	"slices"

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

func (f *fit) partition(data *alignment.Patterns) []*likelihood.Partition {
	return []*likelihood.Partition{{Patterns: data, Model: f.model.Clone(), Rate: f.rate}}
}

// exact returns an engine that scores the fit in float64.
func (f *fit) exact(data *alignment.Patterns, machine likelihood.Options) *likelihood.Engine {
	machine.Precision = kernel.Double
	return likelihood.New(topology.Restored(f.tree), f.partition(data), machine)
}

// freedom says what a fit may do to the tree that it starts from.
type freedom uint8

const (
	freeLengths freedom = iota
	freeScale
	fixedLengths
	freeTopology
)

// improve fits from a start. The snapshot is empty if the model makes the data impossible.
func (f *fit) improve(ctx context.Context, data *alignment.Patterns, free freedom, o search.Options) (search.Snapshot, error) {
	t, parts := topology.Restored(f.tree), f.partition(data)
	if free == freeTopology {
		o.Start, o.Warm, o.Checkpoint, o.Reporter = t, true, nil, nil
		found, err := search.Run(ctx, parts, o)
		if err != nil {
			return found, err
		}
		t, free = found.Restore(parts), freeLengths
	}
	switch engine := likelihood.New(t, parts, o.Engine); free {
	case freeScale:
		engine.FitScaled(ctx, tolerance)
	case fixedLengths:
		engine.FitModels(ctx, tolerance)
	default:
		engine.Fit(ctx, tolerance, narrowingLoss)
	}
	better := &fit{model: parts[0].Model, tree: t.State(), rate: parts[0].Rate}
	if better.logLikelihood = better.exact(data, o.Engine).Evaluate(); math.IsNaN(better.logLikelihood) || math.IsInf(better.logLikelihood, 0) {
		return search.Snapshot{}, ctx.Err()
	}
	return better.snapshot(), ctx.Err()
}

// startFor returns where a model should start, given a fit with a like process and one with like rates among sites.
func startFor(model *models.Model, process, sites *fit, rates models.SiteRates) *fit {
	start := &fit{model: model.Clone(), tree: sites.tree, rate: sites.rate}
	start.model.StartFrom(process.model, rates)
	return start
}

// Stand-ins for what a start cannot learn from another model.
const (
	usualShape     = 0.8
	usualInvariant = 0.2
	// limitShape makes +G as near to uniform rates as it can be.
	limitShape = 1000
)

// translate guesses, from the rates among sites under one model, those under a model with another form.
func translate(from, form models.SiteRates) models.SiteRates {
	to := models.SiteRates{Invariant: from.Invariant, Shape: from.Shape, Categories: slices.Clone(from.Categories)}
	if to.Shape == 0 {
		to.Shape = usualShape
	}
	count := len(form.Categories)
	if len(to.Categories) == 1 || from.Shape > 0 && len(to.Categories) != count {
		to.Categories = models.GammaCategories(min(to.Shape, 4), count)
	}
	switch slowest := &to.Categories[0]; {
	case form.Invariant > 0 && from.Invariant == 0 && len(to.Categories) > count:
		to.Invariant, to.Categories = slowest.Weight*max(1-slowest.Rate/to.Categories[1].Rate, 0.1), to.Categories[1:]
	case form.Invariant > 0 && from.Invariant == 0:
		to.Invariant, to.Shape = usualInvariant, 1.5*to.Shape
		if count > 1 && form.Shape == 0 {
			slowest.Weight, slowest.Rate = slowest.Weight/2, min(2*slowest.Rate, to.Categories[1].Rate)
			to.Invariant = slowest.Weight
		}
	}
	to.Categories = resize(to.Categories, count, 0.4)
	return to
}

// embed returns rates among sites that have a richer form, and almost the same effect.
func embed(from, form models.SiteRates) models.SiteRates {
	to := models.SiteRates{Invariant: from.Invariant, Shape: from.Shape, Categories: slices.Clone(from.Categories)}
	if to.Shape == 0 {
		to.Shape = limitShape
	}
	if form.Invariant == 0 && from.Invariant > 0 {
		to.Categories = slices.Insert(to.Categories, 0, models.Category{Rate: to.Categories[0].Rate * 1e-4, Weight: from.Invariant})
	}
	to.Categories = resize(to.Categories, len(form.Categories), 0.03)
	return to
}

// resize joins the closest neighbours, or splits the category that carries the
// most change into two whose rates differ from its own by the share spread.
func resize(categories []models.Category, count int, spread float64) []models.Category {
	for len(categories) > count {
		at := 0
		for i := range len(categories) - 1 {
			if categories[i].Rate*categories[at+1].Rate > categories[at].Rate*categories[i+1].Rate {
				at = i
			}
		}
		a, b := categories[at], categories[at+1]
		weight := a.Weight + b.Weight
		categories = slices.Replace(categories, at, at+2, models.Category{Rate: (a.Rate*a.Weight + b.Rate*b.Weight) / weight, Weight: weight})
	}
	for len(categories) < count {
		at := 0
		for i, c := range categories {
			if c.Rate*c.Weight > categories[at].Rate*categories[at].Weight {
				at = i
			}
		}
		c := categories[at]
		categories = slices.Replace(categories, at, at+1,
			models.Category{Rate: c.Rate * (1 - spread), Weight: c.Weight / 2}, models.Category{Rate: c.Rate * (1 + spread), Weight: c.Weight / 2})
	}
	return categories
}
