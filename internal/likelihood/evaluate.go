package likelihood

import (
	"math"
	"slices"

	"phylo/internal/topology"
)

// Evaluate returns the log-likelihood of the tree, computed afresh over every
// category. It stores nothing, and needs memory for only log₂(taxa) tiles.
func (e *Engine) Evaluate() float64 {
	e.plan(opMeet, 0, e.planPass()...)
	e.run(e.whole, nil)
	return total(e.whole.tiles, 0)
}

// Sites returns the log-likelihood of each pattern, partition after partition.
// That of a pattern that the tree makes impossible is -Inf.
func (e *Engine) Sites() []float64 {
	e.Evaluate()
	return e.readSites(e.whole, nil)
}

// planPass plans the messages towards the root in scratch vectors, and names the
// three that arrive there. Taking the larger child first keeps few of them alive.
func (e *Engine) planPass() []operand {
	t := e.tree
	left, right := t.Children(e.Root.Reverse())
	tops := []topology.Arc{e.Root, left, right}
	var arcs []topology.Arc
	for _, a := range tops {
		arcs = t.PreOrder(arcs, a)
	}
	sizes := make([]int32, t.Edges())
	for _, a := range slices.Backward(arcs) {
		if !t.IsTip(a) {
			left, right := t.Children(a)
			sizes[a.Edge()] = 1 + sizes[left.Edge()] + sizes[right.Edge()]
		}
	}
	var visit func(a topology.Arc, slot int) operand
	visit = func(a topology.Arc, slot int) operand {
		if t.IsTip(a) {
			return e.storedMessage(a)
		}
		larger, smaller := t.Children(a)
		if sizes[larger.Edge()] < sizes[smaller.Edge()] {
			larger, smaller = smaller, larger
		}
		return e.planJoin(temporary(slot), visit(larger, slot), visit(smaller, slot+1), a.Edge(), false)
	}
	return []operand{visit(tops[0], 0), visit(tops[1], 1), visit(tops[2], 2)}
}

// LogLikelihood returns the log-likelihood from the stored messages, at a cost
// that grows with the distance of near from the latest work.
func (e *Engine) LogLikelihood(near topology.Edge) float64 {
	e.plan(opMeet, 0, e.arrivals(near.Arc(), e.message)...)
	e.run(e.working, nil)
	return total(e.working.tiles, 0)
}

// SitesNear is Sites from the stored messages, reusing dst if it is not nil.
func (e *Engine) SitesNear(near topology.Edge, dst []float64) []float64 {
	e.LogLikelihood(near)
	return e.readSites(e.working, dst)
}

// readSites collects the result of the latest Meet.
func (e *Engine) readSites(l *layout, dst []float64) []float64 {
	dst = dst[:0]
	tiles := l.tiles
	for _, p := range e.parts {
		start := len(dst)
		dst = append(dst, make([]float64, len(p.Patterns.Weights))...)
		for own := dst[start:]; len(tiles) > 0 && tiles[0].part == p; tiles = tiles[1:] {
			t := tiles[0]
			for site, pattern := range t.patterns {
				own[pattern] = t.siteLog(site)
			}
			for i := 0; t.patterns == nil && i < len(own); i++ {
				own[i] += t.sums[0].LogLikelihood() / p.sites
			}
		}
	}
	return dst
}

// site returns one site's likelihood from the latest Meet, as mantissa·2^exponent.
func (t *tile) site(i int) (mantissa float64, exponent int) {
	return t.Precision.Get(t.terms, t.index(i, 0, 2)), t.Precision.Exponent(t.terms, t.index(i, 1, 2))
}

func (t *tile) siteLog(i int) float64 {
	mantissa, exponent := t.site(i)
	return math.Log(mantissa) + float64(exponent)*math.Ln2
}
