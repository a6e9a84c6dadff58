package likelihood

import (
	"phylo/internal/kernel"
	"phylo/internal/models"
	"phylo/internal/topology"
)

// With Partition.Processes the tree is no longer reversible. A message that leads
// away from the root is kept divided by the root's frequencies π, which makes its
// matrix Π⁻¹·Pᵀ·Π. The likelihood at any node is then the usual sum over π, and
// every program works as it does on a reversible tree, where that matrix is P.

// directed is what a part needs when its edges have processes of their own.
type directed struct {
	perEdge   []*spectral
	prepared  map[*models.Process]*spectral
	pool      []*spectral // the first len(prepared) are in use
	backwards []carrier   // by edge
}

// refreshProcesses takes up Processes and RootFrequencies.
func (p *part) refreshProcesses() {
	if p.perEdge == nil {
		p.perEdge, p.backwards = make([]*spectral, len(p.Processes)), make([]carrier, len(p.Processes))
		p.prepared = map[*models.Process]*spectral{}
	}
	clear(p.prepared)
	p.frequencies = p.RootFrequencies
	for edge := range p.Processes {
		p.takeProcess(edge)
	}
}

func (p *part) takeProcess(edge int) {
	process := p.Processes[edge]
	s := p.prepared[process]
	if s == nil {
		n := len(p.prepared)
		if n == len(p.pool) {
			p.pool = append(p.pool, nil)
		}
		s = p.spectralOf(process, p.pool[n])
		p.pool[n], p.prepared[process] = s, s
	}
	p.perEdge[edge] = s
	p.carriers[2*edge].length.Store(0)
	p.backwards[edge].length.Store(0)
}

// RefreshEdge is Refresh when only one edge's entry in Processes has changed, or
// the root has moved from one end of it to the other.
func (e *Engine) RefreshEdge(edge topology.Edge) {
	for _, p := range e.parts {
		if p.perEdge[edge].process != p.Processes[edge] {
			p.takeProcess(int(edge))
		}
	}
	e.fresh.DropEdge(edge)
}

func (p *part) spectralAt(edge topology.Edge) *spectral {
	if p.perEdge != nil {
		return p.perEdge[edge]
	}
	return p.shared
}

// leadsAway reports whether the root is behind the inner arc a, whose children are fresh.
func (e *Engine) leadsAway(a, left, right topology.Arc) bool {
	return a == e.Root.Reverse() || left == e.Root || right == e.Root || e.away[left.Edge()] || e.away[right.Edge()]
}

// matrices returns what carries the result of a join.
func (w *worker) matrices(p *part, o *op) kernel.Buffer {
	forward := w.carrier(p, o.edge, o.half)
	if !o.away || p.perEdge == nil {
		return forward.matrices
	}
	c, length := &p.backwards[o.edge], forward.length.Load()
	if c.length.Load() == length {
		return c.matrices
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if c.length.Load() == length {
		return c.matrices
	}
	width, size := p.States, p.States*p.States
	if c.matrices.IsNil() {
		c.matrices = kernel.Allocate(p.categories * size * int(p.Precision))
	}
	for i, from := range p.frequencies {
		for j, to := range p.frequencies {
			ratio := from / to
			for at := 0; at < p.categories*size; at += size {
				p.Precision.Put(c.matrices, at+j*width+i, ratio*p.Precision.Get(forward.matrices, at+i*width+j))
			}
		}
	}
	c.length.Store(length)
	return c.matrices
}

// Slopes is the derivative of the log-likelihood of a partition with Processes.
type Slopes struct {
	// Q is by the entries of each edge's rate matrix. Of the edges that share a
	// process, the first has their sum and the others have nil.
	Q               [][]float64
	RootFrequencies []float64
	// Rates and Weights are by what Model.Categories returns.
	Rates, Weights     []float64
	Lengths            []float64
	Invariant, LogRate float64
}

// Differentiate returns the log-likelihood and its derivatives, when every partition
// has Processes. Slopes.Q is left out for partitions with FixedProcesses.
func (e *Engine) Differentiate() (value float64, slopes []Slopes) {
	program := e.planGradient()
	for _, p := range e.parts {
		own, g := e.differentiate(p, program, e.workers[:e.threads])
		value += own
		slopes = append(slopes, Slopes{g.byEdge, g.frequencies, g.rates, g.weights, g.lengths, g.invariant, g.logRate})
	}
	e.program = program[:0]
	return value, slopes
}
