package likelihood

import (
	"phylo/internal/kernel"
	"phylo/internal/topology"
)

// worker holds what one thread needs to run programs.
type worker struct {
	engine      *Engine
	vectorBytes int
	tips        [4]kernel.Buffer // one for each operand
	spelt       [4]operand       // what those hold, on the tile in hand
	pairs       kernel.Buffer    // for Outer
	scratch     []kernel.Buffer
	filled      []kernel.Buffer // scratch, or nil where the latest result had no data

	// The output of the latest Grow, and what it was for.
	exact   []float64
	rounded kernel.Buffer
	grown   *part

	outer, total, subtotal []float64 // opOuter adds to the first, which is one of the others
	arena                  arena
}

func newWorker(e *Engine) *worker {
	w, growth := &worker{engine: e}, 0
	for _, p := range e.parts {
		w.vectorBytes = max(w.vectorBytes, p.VectorBytes(kernel.Shape{Categories: 1, Blocks: p.largestTile()}))
		growth = max(growth, p.growthLength())
	}
	for i := range w.tips {
		w.tips[i] = kernel.Allocate(w.vectorBytes)
	}
	w.arena.chunkBytes = min(max(1<<20, w.vectorBytes), w.vectorBytes*e.tree.Taxa())
	w.pairs = kernel.Allocate(2 * w.vectorBytes)
	w.exact, w.rounded = make([]float64, growth), kernel.Allocate(3*growth*int(e.Precision))
	return w
}

func (w *worker) grow(p *part, s *spectral, length float64) {
	p.Grow(&w.exact[0], w.rounded, &s.rates[0], length, len(s.rates))
	w.grown = nil
}

func (w *worker) run(tiles []*tile, program []op, inspect inspector) {
	w.grown = nil
	for _, t := range tiles {
		t.sums, w.spelt = t.sums[:0], [4]operand{}
		for i := 0; i < len(program); i++ {
			switch o := &program[i]; o.kind {
			case opJoin:
				w.join(t, o)
			case opMeet:
				t.Meet(t.terms, w.vector(t, o, 0), w.vector(t, o, 1), w.vector(t, o, 2), t.mixture, t.shape)
				t.sum(kernel.Growth{})
			case opSpectrum:
				t.Spectrum(t.terms, w.ends(t, o), t.mixture, t.shape)
			case opSum:
				w.sum(t)
			case opOuter:
				size := t.States * t.States
				t.Outer(&w.outer[(int(o.edge)*t.categories+t.first)*size], w.ends(t, o), t.terms, t.siteWeights, w.pairs, t.shape)
			case opSkip:
				if !w.hasData(t, o.in[0]) {
					i += int(o.count)
				}
			case opRelease:
				t.release(int(o.edge) - len(t.codes))
			case opInspect:
				inspect(t, w.vector(t, o, 0), w.vector(t, o, 1), w.vector(t, o, 2))
			}
		}
	}
}

func (w *worker) hasData(t *tile, o operand) bool {
	switch o.source {
	case nothing:
		return false
	case stored:
		return !t.messages[int(o.index)-len(t.codes)].IsNil()
	case scratch:
		return !w.filled[o.index].IsNil()
	}
	return t.codes[o.index] != nil
}

// vector returns the operation's i'th operand. Tips are spelt out on the spot,
// which is quicker than fetching them from memory.
func (w *worker) vector(t *tile, o *op, i int) kernel.Buffer {
	in := o.in[i]
	if o.kind == opMeet { // so that the joins between the meets of a regraft leave its tips in place
		i = 3 - i
	}
	switch {
	case !w.hasData(t, in):
		return t.ones
	case in.source == stored:
		return t.messages[int(in.index)-len(t.codes)]
	case in.source == scratch:
		return w.filled[in.index]
	case in.source == tipObserved && t.isProfile(in):
		return t.profiles[in.index]
	}
	if w.spelt[i] != in {
		w.spelt[i] = in
		w.spell(t, in, w.tips[i])
	}
	return w.tips[i]
}

func (w *worker) spell(t *tile, in operand, dst kernel.Buffer) {
	table := t.indicators
	if in.source != tipObserved {
		c := w.carrier(t.part, topology.Edge(in.index), in.source == tipHalfway)
		if t.isProfile(in) {
			t.Join(dst, t.profiles[in.index], t.ones, c.matrices.Offset(t.matrixOffset), t.shape)
			return
		}
		table = c.table.Offset(t.tableOffset)
	}
	t.Tip(dst, &t.codes[in.index][0], table, t.shape)
}

func (w *worker) ends(t *tile, o *op) kernel.Ends {
	return kernel.Ends{A1: w.vector(t, o, 0), A2: w.vector(t, o, 1), B1: w.vector(t, o, 2), B2: w.vector(t, o, 3)}
}

func (w *worker) join(t *tile, o *op) {
	if !w.hasData(t, o.in[0]) && !w.hasData(t, o.in[1]) {
		if o.dst.source == stored {
			t.release(int(o.dst.index) - len(t.codes))
		} else {
			w.reserve(o.dst)
			w.filled[o.dst.index] = kernel.Buffer{}
		}
		return
	}
	a, b := w.vector(t, o, 0), w.vector(t, o, 1)
	var dst kernel.Buffer
	if o.dst.source == stored {
		dst = t.claim(int(o.dst.index)-len(t.codes), &w.arena)
	} else {
		if w.reserve(o.dst); w.scratch[o.dst.index].IsNil() {
			w.scratch[o.dst.index] = kernel.Allocate(w.vectorBytes)
		}
		dst = w.scratch[o.dst.index]
		w.filled[o.dst.index] = dst
	}
	t.Join(dst, a, b, w.matrices(t.part, o).Offset(t.matrixOffset), t.shape)
}

func (w *worker) reserve(o operand) {
	for len(w.scratch) <= int(o.index) {
		w.scratch, w.filled = append(w.scratch, kernel.Buffer{}), append(w.filled, kernel.Buffer{})
	}
}

func (w *worker) sum(t *tile) {
	s := &w.engine.solvers[t.LengthSet]
	if s.done {
		return
	}
	if w.grown != t.part {
		w.grow(t.part, t.shared, s.length)
		w.grown = t.part
	}
	terms := t.States - 1
	t.sum(kernel.Growth{Rows: t.Precision.At(w.rounded, t.first*terms), Count: t.shape.Categories * terms, Stride: len(t.shared.rates)})
}

// sum appends the total of the tile's terms to its sums.
func (t *tile) sum(g kernel.Growth) {
	t.sums = append(t.sums, kernel.Sums{})
	if dst := &t.sums[len(t.sums)-1]; t.patterns != nil {
		t.Sum(dst, t.terms, t.siteWeights, g, t.shape.Blocks)
	} else {
		t.ascertain(dst, g)
	}
}
