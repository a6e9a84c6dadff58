package mcmc

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/branchwise"
	"phylo/internal/models"
	"phylo/internal/topology"
)

// Sample is the cold chain's state in one generation.
type Sample struct {
	Generation int
	// Trace has a value for each of Result.Columns. The first is the log-likelihood.
	Trace   []float64
	Next    []topology.Arc
	Root    topology.Arc
	Lengths []float32
	// Observed is what Options.Observe returned.
	Observed []float32
}

func (c *chain) sample(generation int) Sample {
	state := c.State()
	s := Sample{Generation: generation, Next: state.Next, Root: c.Root}
	for _, length := range state.Lengths {
		s.Lengths = append(s.Lengths, float32(length))
	}
	c.trace(func(_ string, value float64) { s.Trace = append(s.Trace, value) })
	return s
}

// trace reports the values that mean the same whatever the tree and the numbering of classes.
func (c *chain) trace(report func(name string, value float64)) {
	report("lnL", c.value)
	report("tree_length", floats.Sum(c.Lengths()))
	for i, own := range c.Parts {
		p := c.Partition(i)
		add := func(kind, label string, value float64) {
			if len(c.Parts) > 1 {
				kind = p.Patterns.Name + "." + kind
			}
			report(kind+label, value)
		}
		if c.Shares != nil {
			add("rate", "", p.Rate)
		}
		places := p.Model.SiteParameters()
		if places.Invariant >= 0 {
			add("invariant", "", p.Model.Invariant())
		}
		if places.Shape >= 0 {
			add("shape", "", math.Exp(own.SiteRates[places.Shape]))
		}
		if places.Ratios != nil {
			rates, weights := p.Model.Categories()
			add("site_rate_variance", "", floats.Dot(weights, floats.MulTo(make([]float64, len(rates)), rates, rates))-1)
		}
		for aspect, v := range own.Vectors {
			kind := [...]string{"composition_", "exchange_"}[aspect]
			var vector []float64
			switch {
			case len(v.Logs[0]) == 1 || v.Held > 0 && (v.Reference != nil || len(v.Logs) == 1):
			case v.Reference != nil:
				vector = branchwise.Simplex(nil, v.Reference)
			default:
				vector = c.Mean(i, models.Aspect(aspect))
			}
			for j, value := range vector {
				add(kind, c.Label(i, models.Aspect(aspect), j), value)
			}
			if v.Reference != nil {
				add(kind, "leaf_concentration", v.Concentrations[0])
				add(kind, "inner_concentration", v.Concentrations[1])
			}
		}
	}
}

// TreeOf returns the tree of one of the result's samples.
func (r *Result) TreeOf(s *Sample) *branchwise.Tree {
	state, shape := topology.State{Next: s.Next}, r.Last.Shape
	for _, length := range s.Lengths {
		state.Lengths = append(state.Lengths, float64(length))
	}
	shape.Root = s.Root
	return branchwise.RestoredTree(state, shape)
}
