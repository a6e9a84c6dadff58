package likelihood

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/topology"
)

// gradient is the derivative of a partition's log-likelihood by everything that
// its model supplies.
type gradient struct {
	q, frequencies, rates, weights, lengths []float64
	invariant                               float64
	logRate                                 float64     // by the logarithm of Partition.Rate
	byEdge                                  [][]float64 // in place of q, as in Slopes
}

// planGradient returns a program that passes towards the root and back, and
// leaves in outer[edge][category][i][j] the derivative by that edge's matrices,
// short of the factors weight[category]·frequency[i]. The root follows the last edge.
func (e *Engine) planGradient() []op {
	t := e.tree
	inner := t.Taxa() - 3
	// The way up keeps only a message in every few dozen, and the way down recomputes
	// the others a piece at a time, so that they stay in the cache.
	const piece = 32
	slots, next := make([]int, t.Edges()), 0
	kept := func(a topology.Arc) bool { return slots[a.Edge()] >= 2*inner }
	below := func(a topology.Arc) operand {
		if t.IsTip(a) {
			return e.storedMessage(a)
		}
		return temporary(slots[a.Edge()])
	}
	var up func(a topology.Arc) operand
	up = func(a topology.Arc) operand {
		if t.IsTip(a) || kept(a) {
			return below(a)
		}
		start := next
		left, right := e.end(a, up)
		if slots[a.Edge()], next = next, next+1; next-start > piece {
			slots[a.Edge()], next = 2*inner+int(a.Edge())-t.Taxa(), start
		}
		return e.planJoin(below(a), left, right, a.Edge(), false)
	}
	root := e.arrivals(e.Root, up)
	e.plan(opMeet, 0, root...)
	e.plan(opOuter, topology.Edge(t.Edges()), root...)

	var down func(a topology.Arc, rest, sibling operand, slot int)
	down = func(a topology.Arc, rest, sibling operand, slot int) {
		e.planSkip(below(a), func() {
			if !t.IsTip(a) && kept(a) {
				defer func(start int) { next = start }(next)
				e.end(a, up)
			}
			b1, b2 := e.end(a, below)
			e.plan(opOuter, a.Edge(), rest, sibling, b1, b2)
			if t.IsTip(a) {
				return
			}
			above := e.planJoin(temporary(inner+slot), rest, sibling, a.Edge(), false)
			e.program[len(e.program)-1].away = true
			left, right := t.Children(a)
			if t.IsTip(right) {
				left, right, b1, b2 = right, left, b2, b1
			}
			down(left, above, b2, slot+1)
			down(right, above, b1, slot)
		})
	}
	left, right := t.Children(e.Root.Reverse())
	down(e.Root, root[1], root[2], 0)
	down(left, root[0], root[2], 0)
	down(right, root[0], root[1], 0)

	program := e.program
	e.program = nil
	return program
}

// differentiate runs the gradient program over a partition, on the given workers.
// Tiles add to the result in order, however many run at once.
func (e *Engine) differentiate(p *part, program []op, workers []*worker) (float64, *gradient) {
	size := (e.tree.Edges() + 1) * p.categories * p.States * p.States
	workers = workers[:min(len(workers), len(p.tiles))]
	for _, w := range workers {
		if cap(w.outer) < size {
			w.outer = make([]float64, size)
		}
		w.outer = w.outer[:size]
	}
	sum := workers[0].outer
	clear(sum)
	for start := 0; start < len(p.tiles); start += len(workers) {
		wave := p.tiles[start:min(start+len(workers), len(p.tiles))]
		if len(wave) == 1 {
			workers[0].run(wave, program, nil)
			continue
		}
		e.team.do(len(wave), func(i int) {
			if i > 0 {
				clear(workers[i].outer)
			}
			workers[i].run(wave[i:i+1], program, nil)
		})
		e.team.do(len(wave), func(i int) {
			from, to := i*size/len(wave), (i+1)*size/len(wave)
			for _, w := range workers[1:len(wave)] {
				floats.Add(sum[from:to], w.outer[from:to])
			}
		})
	}
	g := p.rootGradient(sum[e.tree.Edges()*p.categories*p.States*p.States:])
	p.addBranchGradients(g, sum, workers[0])
	return total(p.tiles, 0), g
}

// rootGradient starts a gradient with what the root and the invariant class give.
func (p *part) rootGradient(outer []float64) *gradient {
	n := len(p.frequencies)
	g := &gradient{
		frequencies: make([]float64, n),
		rates:       make([]float64, p.categories), weights: make([]float64, p.categories),
		lengths: make([]float64, p.tree.Edges()),
	}
	_, weights := p.Model.Categories()
	for c, weight := range weights {
		for i, frequency := range p.frequencies {
			x := outer[(c*p.States+i)*p.States+i]
			g.weights[c] += frequency * x
			g.frequencies[i] += weight * x
		}
	}
	for _, t := range p.tiles {
		for site, states := range t.common {
			if states == 0 {
				continue
			}
			mantissa, exponent := t.site(site)
			x := math.Ldexp(p.Precision.Get(t.siteWeights, site)/mantissa, -exponent)
			for i, frequency := range p.frequencies {
				if states>>i&1 == 1 {
					g.invariant += frequency * x
					g.frequencies[i] += p.Model.Invariant() * x
				}
			}
		}
	}
	return g
}

// addBranchGradients applies the chain rule through P = exp(Q·τ). In the basis of
// Q's eigenvectors, ∂P/∂Q multiplies entry (k,l) by (exp(λₖτ)-exp(λₗτ))/(λₖ-λₗ).
func (p *part) addBranchGradients(g *gradient, outer []float64, w *worker) {
	n, width, size := len(p.frequencies), p.States, p.States*p.States
	rates, weights := p.Model.Categories()
	freeProcess := p.Model.HasFreeProcess() || p.perEdge != nil && !p.FixedProcesses
	half, grown := make([]float64, n*n), make([]float64, n)
	sums := make([]float64, max(len(p.prepared), 1)*n*n)
	for edge := range topology.Edge(p.tree.Edges()) {
		s := p.spectralAt(edge)
		if s.byQ == nil {
			s.byQ, sums = sums[:n*n], sums[n*n:]
		}
		process, byQ := s.process, s.byQ
		w.grow(p, s, p.length(edge))
		for c := range p.categories {
			byP := outer[(int(edge)*p.categories+c)*size:][:size]
			if byP[0] == 0 && floats.Max(byP) == 0 { // no data behind this edge
				continue
			}
			for i, frequency := range p.frequencies {
				for j := i * width; j < i*width+n; j++ {
					byP[j] *= weights[c] * frequency
				}
			}
			copy(grown[1:], w.exact[c*(width-1):])
			perRate := p.length(edge) * p.Rate
			byTime := 0.0
			for k := 1; k < n; k++ {
				byTime += floats.Dot(byP, s.basis[k*size:][:size]) * process.Values[k] * (grown[k] + 1)
			}
			g.rates[c] += byTime * perRate
			g.lengths[edge] += byTime * p.Rate * rates[c]
			g.logRate += byTime * perRate * rates[c]
			if !freeProcess {
				continue
			}
			for l := range n {
				for i := range n {
					half[l*n+i] = dot(byP[i*width:][:n], process.Left[l*n:])
				}
			}
			for k := range n {
				for l := range n {
					x := 0.0
					for i, y := range half[l*n:][:n] {
						x += process.Right[i*n+k] * y
					}
					if gap := process.Values[k] - process.Values[l]; math.Abs(gap) > 1e-7 {
						byQ[k*n+l] += x * (grown[k] - grown[l]) / gap
					} else {
						byQ[k*n+l] += x * (grown[k] + 1) * perRate * rates[c]
					}
				}
			}
		}
	}
	if p.perEdge == nil {
		g.q = p.shared.takeSlopes(half, freeProcess)
	}
	g.byEdge = make([][]float64, len(p.perEdge))
	for edge, s := range p.perEdge {
		g.byEdge[edge] = s.takeSlopes(half, freeProcess)
	}
}

// takeSlopes hands over byQ, turned to the basis of the states if it is wanted.
func (s *spectral) takeSlopes(scratch []float64, wanted bool) []float64 {
	slopes, n := s.byQ, s.process.States
	if s.byQ = nil; slopes == nil || !wanted {
		return slopes
	}
	copy(scratch, slopes)
	clear(slopes)
	for k := range n {
		for b := range n {
			x := dot(scratch[k*n:][:n], s.process.Right[b*n:])
			for a := range n {
				slopes[a*n+b] += s.process.Left[k*n+a] * x
			}
		}
	}
	return slopes
}

// dot is floats.Dot for vectors too short to repay a call.
func dot(a, b []float64) (sum float64) {
	b = b[:len(a)]
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}
