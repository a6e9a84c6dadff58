package mcmc

import (
	"math"
	"slices"

	"phylo/internal/branchwise"
	"phylo/internal/models"
	"phylo/internal/topology"
)

// moveConcentrations changes each concentration in two ways (Yu and Meng 2011). With
// the vectors fixed it moves well where the data determine them. Taking the vectors
// along, it moves well where they are determined by the concentration itself.
func (c *chain) moveConcentrations() {
	for aspect, sharing := range c.Heterogeneity {
		if sharing.Form != models.Shrunk || sharing.Concentrations[0] > 0 {
			continue
		}
		for i := range c.Parts {
			if c.Parts[i].Vectors[aspect].Reference != nil {
				c.moveConcentrationsAlone(i, models.Aspect(aspect))
			}
		}
		// This costs a likelihood of all the partitions, so they take turns.
		c.rescale(c.rng.IntN(len(c.Parts)), models.Aspect(aspect), c.rng.IntN(2))
	}
}

// proposeConcentration multiplies a concentration, by a step of one of many sizes.
func (c *chain) proposeConcentration(present, typicalStep float64) (proposed float64, allowed bool) {
	proposed = present * math.Exp(typicalStep*math.Exp(2*c.rng.Float64()-1)*c.rng.NormFloat64())
	return proposed, proposed >= models.MinConcentration && proposed <= models.MaxConcentration
}

func (c *chain) moveConcentrationsAlone(i int, aspect models.Aspect) {
	const proposals = 8
	v := &c.Parts[i].Vectors[aspect]
	reference := branchwise.Simplex(nil, v.Reference)
	for k, l := range levelsOf(v, nil, c.levels[aspect], reference) {
		a, step := &v.Concentrations[k], 2/math.Sqrt(1+l.count*float64(len(reference)-1)/2)
		for range proposals {
			proposed, allowed := c.proposeConcentration(*a, step)
			if allowed && c.accept(c.value, l.density(proposed, reference)-l.density(*a, reference)+math.Log(proposed / *a)) {
				*a = proposed
			}
		}
	}
}

// rescale changes a concentration, and draws its vectors towards the reference or lets them out to match.
func (c *chain) rescale(i int, aspect models.Aspect, level int) {
	v := &c.Parts[i].Vectors[aspect]
	present := v.Concentrations[level]
	proposed, allowed := c.proposeConcentration(present, 1.0)
	if !allowed || v.Reference == nil {
		return
	}
	reference, before := branchwise.Simplex(nil, v.Reference), slices.Clone(v.Logs)
	logRatio := math.Log(proposed/present) - levelsOf(v, nil, c.levels[aspect], reference)[level].density(present, reference)
	for k, count := range c.Information(i, aspect, c.Lengths()) {
		if c.levels[aspect][k] != level {
			continue
		}
		factor := math.Sqrt((present + pull*c.power*count) / (proposed + pull*c.power*count))
		v.Logs[k] = slices.Clone(v.Logs[k])
		for j, centre := range v.Reference {
			v.Logs[k][j] = centre + factor*(v.Logs[k][j]-centre)
		}
		logRatio += float64(len(reference)-1) * math.Log(factor)
	}
	logRatio += levelsOf(v, nil, c.levels[aspect], reference)[level].density(proposed, reference)
	c.Update()
	if c.stale = !c.accept(c.Engine().Evaluate(), logRatio); c.stale {
		v.Logs = before
	} else {
		v.Concentrations[level] = proposed
	}
}

// moveClasses offers nodes other classes. Nodes are chosen whether or not they can
// leave their class, which keeps the proposal symmetric and all allocations equally likely.
func (c *chain) moveClasses() {
	for aspect, sharing := range c.Heterogeneity {
		for i := 0; sharing.Form == models.Classes && i < len(c.Parts); i++ {
			v := &c.Parts[i].Vectors[aspect]
			if len(v.Logs) == 1 {
				continue
			}
			sizes := make([]int, len(v.Logs))
			for _, node := range c.Nodes(models.Aspect(aspect)) {
				sizes[v.Of[node]]++
			}
			// The order depends on the tree alone, and keeps each proposal near the last.
			for _, e := range c.Branches() {
				c.reclassify(v, int(e), sizes, e, func() { c.UpdateEdge(e) })
			}
			if models.Aspect(aspect) == models.Composition {
				c.reclassify(v, c.RootNode(), sizes, c.Root.Edge(), c.Update)
			}
		}
	}
}

func (c *chain) reclassify(v *branchwise.Vectors, node int, sizes []int, near topology.Edge, update func()) {
	from, to := v.Of[node], c.rng.IntN(len(sizes))
	if from == to || sizes[from] == 1 {
		return
	}
	v.Of[node] = to
	if update(); c.accept(c.Engine().LogLikelihood(near), 0) {
		sizes[from]--
		sizes[to]++
		return
	}
	v.Of[node] = from
	update()
}
