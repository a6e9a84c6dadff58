package likelihood

import (
	"math"
	"slices"
	"sync/atomic"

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
func (e *Engine) differentiate(p *part, program []op, workers []*worker) (float64, *gradient) {
	perEdge := p.categories * p.States * p.States
	sum := e.sumOuter(p.tiles, program, workers, (e.tree.Edges()+1)*perEdge)
	g := p.rootGradient(sum[e.tree.Edges()*perEdge:])

	const worthThreads = 1 << 13
	threads := min(len(workers), 1+len(sum)/worthThreads)
	byTime := make([]float64, e.tree.Edges()*p.categories)
	e.team.do(threads, func(i int) {
		p.chainRule(sum, byTime, workers[i], topology.Edge(i*e.tree.Edges()/threads), topology.Edge((i+1)*e.tree.Edges()/threads))
	})
	p.addBranchGradients(g, sum, byTime)
	return total(p.tiles, 0), g
}

// sumOuter returns what opOuter adds up over some tiles. Runs of them, which do not
// depend on the workers, take turns to add to it, and so it does not depend on those either.
func (e *Engine) sumOuter(tiles []*tile, program []op, workers []*worker, size int) []float64 {
	const mostRuns = 128
	// Neighbours then take much the same time, and wait little for their turns.
	tiles = slices.SortedStableFunc(slices.Values(tiles), func(a, b *tile) int { return b.cost - a.cost })
	runs := slices.Collect(slices.Chunk(tiles, len(tiles)/mostRuns+1))
	sum := zeros(&workers[0].total, size)
	var taken, turn atomic.Int32
	e.team.do(min(len(workers), len(runs)), func(thread int) {
		for w, i := workers[thread], taken.Add(1)-1; int(i) < len(runs); i = taken.Add(1) - 1 {
			direct := len(runs[i]) == 1 && turn.Load() == i
			if w.outer = sum; !direct {
				w.outer = zeros(&w.subtotal, size)
			}
			if w.run(runs[i], program, nil); !direct {
				await(&turn, i)
				floats.Add(sum, w.outer)
			}
			turn.Add(1)
		}
	})
	return sum
}

// zeros makes a reused buffer that many zeros.
func zeros(buffer *[]float64, size int) []float64 {
	*buffer = append((*buffer)[:0], make([]float64, size)...)
	return *buffer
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

func (p *part) hasFreeProcess() bool {
	return p.Model.HasFreeProcess() || p.perEdge != nil && !p.FixedProcesses
}

// chainRule goes through P = exp(Q·τ) for a range of edges. It writes the derivative by each
// category's τ, and puts that by Q, in the basis of its eigenvectors, at the start of the edge's
// part of outer. In that basis ∂P/∂Q multiplies entry (k,l) by (exp(λₖτ)-exp(λₗτ))/(λₖ-λₗ).
func (p *part) chainRule(outer, byTime []float64, w *worker, from, to topology.Edge) {
	n, width, size := len(p.frequencies), p.States, p.States*p.States
	rates, weights := p.Model.Categories()
	freeProcess := p.hasFreeProcess()
	half, byQ, grown := make([]float64, n*n), make([]float64, n*n), make([]float64, n)
	for edge := from; edge < to; edge++ {
		s := p.spectralAt(edge)
		process, perRate := s.process, p.length(edge)*p.Rate
		w.grow(p, s, p.length(edge))
		clear(byQ)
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
			for k := 1; k < n; k++ {
				byTime[int(edge)*p.categories+c] += floats.Dot(byP, s.basis[k*size:][:size]) * process.Values[k] * (grown[k] + 1)
			}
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
		copy(outer[int(edge)*p.categories*size:], byQ)
	}
}

// addBranchGradients adds up what chainRule left.
func (p *part) addBranchGradients(g *gradient, outer, byTime []float64) {
	n := len(p.frequencies)
	rates, _ := p.Model.Categories()
	scratch, sums := make([]float64, n*n), make([]float64, max(len(p.prepared), 1)*n*n)
	for edge := range topology.Edge(p.tree.Edges()) {
		s := p.spectralAt(edge)
		if s.byQ == nil {
			s.byQ, sums = sums[:n*n], sums[n*n:]
		}
		floats.Add(s.byQ, outer[int(edge)*p.categories*p.States*p.States:][:n*n])
		perRate := p.length(edge) * p.Rate
		for c, slope := range byTime[int(edge)*p.categories:][:p.categories] {
			g.rates[c] += slope * perRate
			g.lengths[edge] += slope * p.Rate * rates[c]
			g.logRate += slope * perRate * rates[c]
		}
	}
	if p.perEdge == nil {
		g.q = p.shared.takeSlopes(scratch, p.hasFreeProcess())
	}
	g.byEdge = make([][]float64, len(p.perEdge))
	for edge, s := range p.perEdge {
		g.byEdge[edge] = s.takeSlopes(scratch, p.hasFreeProcess())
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
