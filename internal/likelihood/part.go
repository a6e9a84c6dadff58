package likelihood

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"phylo/internal/kernel"
	"phylo/internal/models"
	"phylo/internal/topology"
)

// part is a partition in the form that the kernels take.
type part struct {
	*Partition
	*kernel.Set
	tree       *topology.Tree
	sites      float64
	offset     int // of its first pattern among those of all the partitions
	categories int
	groups     [][]int32 // patterns that lack much the same taxa
	all, tiles []*tile   // of the whole layout, and of the working one
	filled     float64   // the share of cells that hold data

	shared *spectral
	directed
	frequencies []float64     // at the root
	basis       kernel.Buffer // as in kernel.Mixture
	weights     kernel.Buffer
	indicators  kernel.Buffer // a table for Tip: 1 at the states that each code allows
	ones        kernel.Buffer // the message of a subtree without data

	mutex    sync.Mutex
	carriers []carrier // for each edge, over its whole length and over half of it
}

// spectral is a process prepared for Grow and Transition.
type spectral struct {
	process *models.Process
	basis   []float64 // the identity, then a projection for each eigenvalue but 0
	rates   []float64 // those eigenvalues, times the rate of each category in turn
	byQ     []float64 // while a gradient is summed: that by Q, in the basis of its eigenvectors
}

// carrier is what carries a message along a branch of some length.
type carrier struct {
	length          atomic.Uint64 // the bits of the length, inverted so that 0 means none
	matrices, table kernel.Buffer // only pendant branches have a table
}

func newPart(partition *Partition, t *topology.Tree, o Options) *part {
	a := partition.Patterns.Alphabet
	rates, _ := partition.Model.Categories()
	p := &part{
		Partition: partition, Set: kernel.NewSet(o.ISA, o.Precision, a.States, len(a.Masks)), tree: t,
		categories: len(rates), carriers: make([]carrier, 2*t.Edges()), groups: partition.grouped(),
	}
	for _, weight := range partition.Patterns.Weights {
		p.sites += float64(weight)
	}
	p.filled = 1 - float64(partition.Patterns.MissingCells())/p.sites/float64(t.Taxa())
	p.basis = kernel.Allocate(p.States * p.States * int(p.Precision))
	p.weights = kernel.Allocate(p.categories * int(p.Precision))

	blocks := p.CodeBlocks()
	p.indicators = p.vectorOf(p.categories*blocks, func(site, state int) bool {
		code := site % (blocks * p.Lanes)
		return code < len(a.Masks) && a.Masks[code]>>state&1 == 1
	})
	p.ones = p.vectorOf(max(p.categories*blocks, p.largestTile()), func(int, int) bool { return true })
	p.refresh()
	return p
}

// vectorOf returns blocks that hold 1 where allowed, and otherwise 0.
func (p *part) vectorOf(blocks int, allowed func(site, state int) bool) kernel.Buffer {
	v := kernel.Allocate(p.VectorBytes(kernel.Shape{Categories: 1, Blocks: blocks}))
	for site := range blocks * p.Lanes {
		for state := range p.States {
			if allowed(site, state) {
				p.Precision.Put(v, p.index(site, state, p.States+1), 1)
			}
		}
	}
	return v
}

// index locates a site's element in a row of a buffer whose blocks have that many rows.
func (p *part) index(site, row, rows int) int {
	return (site/p.Lanes*rows+row)*p.Lanes + site%p.Lanes
}

// refresh takes up the model's current values.
func (p *part) refresh() {
	process := p.Model.Process()
	p.shared, p.frequencies = p.spectralOf(process, p.shared), process.Frequencies
	if p.Processes != nil {
		p.refreshProcesses()
	}
	n := process.States
	for i := range n {
		p.Precision.Put(p.basis, i, p.frequencies[i])
		for k := 1; k < n; k++ {
			p.Precision.Put(p.basis, k*p.States+i, process.Left[k*n+i])
		}
	}
	_, weights := p.Model.Categories()
	for c, weight := range weights {
		p.Precision.Put(p.weights, c, weight)
	}
	for i := range p.carriers {
		p.carriers[i].length.Store(0)
	}
	for _, t := range slices.Concat(p.all, p.tiles) {
		t.refreshInvariant()
	}
}

// spectralOf prepares a process, reusing what it can of old.
func (p *part) spectralOf(process *models.Process, old *spectral) *spectral {
	n, width := process.States, p.States
	s := old
	if s == nil {
		s = &spectral{basis: make([]float64, width*width*width), rates: make([]float64, p.growthLength())}
	}
	if s.process != process {
		s.process = process
		for i := range n {
			s.basis[i*width+i] = 1
			for k := 1; k < n; k++ {
				for j := range n {
					s.basis[(k*width+i)*width+j] = process.Right[i*n+k] * process.Left[k*n+j]
				}
			}
		}
	}
	rates, _ := p.Model.Categories()
	for c, rate := range rates {
		for k := 1; k < n; k++ {
			s.rates[c*(width-1)+k-1] = min(process.Values[k], 0) * rate * p.Rate
		}
	}
	return s
}

func (p *part) growthLength() int {
	return roundUp(p.categories*(p.States-1), kernel.GrowthMultiple)
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

func (p *part) length(e topology.Edge) float64 { return p.tree.Length(e, p.LengthSet) }

// carrier returns the matrices of an edge, or of half of it. The first thread
// that needs them computes them, so a partition pays nothing for taxa that it lacks.
func (w *worker) carrier(p *part, e topology.Edge, half bool) *carrier {
	c, length := &p.carriers[2*e], p.length(e)
	if half {
		c, length = &p.carriers[2*e+1], length/2
	}
	if c.length.Load() != ^math.Float64bits(length) {
		w.prepare(p, c, e, length)
	}
	return c
}

func (w *worker) prepare(p *part, c *carrier, e topology.Edge, length float64) {
	if w.engine.threads > 1 {
		for !p.mutex.TryLock() { // held for too short a time to be worth sleeping
		}
		defer p.mutex.Unlock()
		if c.length.Load() == ^math.Float64bits(length) {
			return
		}
	}
	table := kernel.Shape{Categories: p.categories, Blocks: p.CodeBlocks()}
	if c.matrices.IsNil() {
		c.matrices = kernel.Allocate(p.categories * p.States * p.States * int(p.Precision))
		if p.tree.IsPendant(e) {
			c.table = kernel.Allocate(p.VectorBytes(table))
		}
	}
	s := p.spectralAt(e)
	w.grow(p, s, length)
	p.Transition(c.matrices, &s.basis[0], &w.exact[0], p.categories)
	if p.tree.IsPendant(e) {
		p.Join(c.table, p.indicators, p.ones, c.matrices, table)
	}
	c.length.Store(^math.Float64bits(length))
}
