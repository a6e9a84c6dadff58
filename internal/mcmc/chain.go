// Package mcmc is the one sampler of posterior distributions over trees and models,
// homogeneous or not.
//
// A generation moves all the continuous values at once by Hamiltonian dynamics, and
// then makes many small proposals for the tree, the root and the classes of branches,
// each of which recomputes only the messages that it spoils.
package mcmc

import (
	"math"
	"math/rand/v2"

	"phylo/internal/branchwise"
	"phylo/internal/fault"
	"phylo/internal/models"
	"phylo/internal/topology"
)

// Target says what is sampled, beyond the values that a model leaves free.
type Target struct {
	models.Heterogeneity
	Priors
	FreeTopology bool
	// FreeRoot lets the root move. A forked root that is not free keeps its two clades.
	FreeRoot bool
}

// startConcentration lets the vectors spread out at once, if the data ask for it.
const startConcentration = 100

// Check refuses a target that a model's tree or data cannot have.
func (t Target) Check(m *branchwise.Model) error {
	varies := false
	for _, own := range m.Parts {
		varies = varies || len(own.Vectors[models.Exchange].Logs[0]) > 1
	}
	if t.Heterogeneity[models.Exchange].Form != models.Constant && !varies {
		return fault.Input("NDRH needs exchange rates that can differ, and this model has only one; use a model such as GTR or HKY, or leave NDRH out")
	}
	for aspect, sharing := range t.Heterogeneity {
		if nodes := len(m.Nodes(models.Aspect(aspect))); sharing.Classes > nodes {
			return fault.Input("the model has %d classes, but the tree has only %d places for them; use fewer", sharing.Classes, nodes)
		}
	}
	return nil
}

// spread turns a homogeneous model into a first state of the target.
func (t Target) spread(m *branchwise.Model, rng *rand.Rand) {
	m.LimitLengths(1e-6, 20*t.MeanLength)
	for aspect, sharing := range t.Heterogeneity {
		nodes := m.Nodes(models.Aspect(aspect))
		for i := range m.Parts {
			v := &m.Parts[i].Vectors[aspect]
			if sharing.Form == models.Constant || len(v.Logs[0]) == 1 {
				continue
			}
			if models.Aspect(aspect) == models.Composition {
				v.Held = 0
			}
			switch reference, held := v.Logs[0], v.Held; sharing.Form {
			case models.Classes:
				of := make([]int, len(v.Of))
				for k, place := range rng.Perm(len(nodes)) {
					of[nodes[place]] = k % sharing.Classes
				}
				v.Allocate(of, nodes)
			case models.Fully:
				v.Separate(nodes)
			case models.Shrunk:
				v.Separate(nodes)
				v.Reference, v.Held, v.Concentrations = reference, held, sharing.Concentrations
				if v.Concentrations[0] == 0 {
					v.Concentrations = [2]float64{startConcentration, startConcentration}
				}
			}
		}
	}
	m.Update()
}

// chain samples prior × likelihood^power.
type chain struct {
	*branchwise.Model
	Target
	power  float64
	tuning tuning
	rng    *rand.Rand

	value  float64       // the log-likelihood
	stale  bool          // the model awaits an Update
	focus  topology.Edge // where the next small proposal is made
	slopes *branchwise.Slopes
	levels [models.Aspects][]int // of each vector under the form Shrunk
	edit   edit
}

// chainState is all that a chain carries from one generation to the next.
type chainState struct {
	branchwise.State
	Tuning tuning
}

// newChain takes over a homogeneous model.
func newChain(m *branchwise.Model, target Target, power float64, rng *rand.Rand) *chain {
	target.spread(m, rng)
	c := &chain{Model: m, Target: target, power: power, rng: rng, slopes: m.NewSlopes()}
	for aspect := range models.Aspects {
		for _, node := range m.Nodes(aspect) {
			c.levels[aspect] = append(c.levels[aspect], m.Level(node))
		}
	}
	c.tuning.Step = startStep
	c.retune()
	c.value = c.Engine().Evaluate()
	return c
}

func (c *chain) save() chainState { return chainState{c.Snapshot(), c.tuning.clone()} }

// resume is done before every stretch of work, so that it runs alike after an interruption.
func (c *chain) resume(s chainState, rng *rand.Rand) {
	c.Restore(s.State)
	c.tuning, c.rng, c.stale = s.Tuning.clone(), rng, false
	c.value = c.Engine().Evaluate()
}

// freshen makes the engine follow the values again after a rejection.
func (c *chain) freshen() {
	if c.stale {
		c.Update()
		c.stale = false
	}
}

// accept decides on a proposal with the given log-likelihood, and ratio of priors and of proposals.
func (c *chain) accept(value, logRatio float64) bool {
	if !(c.power*(value-c.value)+logRatio > -c.rng.ExpFloat64()) {
		return false
	}
	c.value = value
	return true
}

// generation makes every kind of move. With adapt, it also tunes the step.
func (c *chain) generation(adapt bool) {
	if chance := c.glide(); adapt {
		c.tuning.adaptStep(chance)
	}
	c.moveConcentrations()
	c.freshen()
	c.moveClasses()
	c.moveTree()
}

// heat returns the power of the i'th of some coupled chains. The more values there
// are, the closer the powers must be for chains to change places.
func heat(i int, m *branchwise.Model) float64 {
	return 1 / (1 + float64(i)*min(0.3, 1.5/math.Sqrt(float64(m.FreeParameters()))))
}

// exchange offers every other pair of neighbouring chains each other's states.
func exchange(chains []*chain, generation int) {
	for i := generation % 2; i+1 < len(chains); i += 2 {
		a, b := chains[i], chains[i+1]
		if (a.power-b.power)*(b.value-a.value) > -a.rng.ExpFloat64() {
			a.Model, b.Model, a.value, b.value = b.Model, a.Model, b.value, a.value
		}
	}
}
