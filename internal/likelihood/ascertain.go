package likelihood

import (
	"math"
	"slices"

	"phylo/internal/alphabet"
	"phylo/internal/kernel"
)

// constantTile holds one constant pattern for each state. Under +ASC every site's
// likelihood is divided by the chance that a site is none of these (Lewis 2001).
func (p *part) constantTile() *tile {
	a := p.Patterns.Alphabet
	return p.newTile(a.States, span{0, p.categories}, func(taxon int, codes []alphabet.Code) {
		if slices.ContainsFunc(p.Patterns.Rows[taxon], func(c alphabet.Code) bool { return c != a.Missing() }) {
			for state := range a.States {
				codes[state] = alphabet.Code(state)
			}
		}
	})
}

// ascertain writes the correction, -sites·log(1-P), with its derivatives. It leaves
// site weights under which Outer gives the correction's gradient.
func (t *tile) ascertain(dst *kernel.Sums, g kernel.Growth) {
	states := t.Patterns.Alphabet.States
	var likelihoods [32]float64
	var constant, first, second float64
	for state := range states {
		for other := range states {
			t.Precision.Put(t.siteWeights, other, 0)
		}
		t.Precision.Put(t.siteWeights, state, 1)
		t.Sum(dst, t.terms, t.siteWeights, g, t.shape.Blocks)
		l := math.Exp(dst.LogLikelihood())
		likelihoods[state] = l
		constant, first, second = constant+l, first+l*dst.First, second+l*(dst.Second+dst.First*dst.First)
	}
	variable := max(1-constant, 1e-15)
	*dst = kernel.Sums{
		Mantissas: -t.sites * math.Log(variable),
		First:     t.sites * first / variable,
		Second:    t.sites * (second/variable + first*first/(variable*variable)),
	}
	for state := range states {
		t.Precision.Put(t.siteWeights, state, t.sites*likelihoods[state]/variable)
	}
}
