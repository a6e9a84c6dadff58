package likelihood

import (
	"phylo/internal/kernel"
	"phylo/internal/topology"
)

// source says where an operand's vector is.
type source uint8

const (
	nothing     source = iota // no data: all ones
	stored                    // the message kept for an inner edge
	scratch                   // a vector that lasts while the program is on one tile
	tipMessage                // a taxon's states, carried along its branch
	tipHalfway                // the same, along half of it
	tipObserved               // the states themselves
)

type operand struct {
	source source
	index  int32 // an edge, or a scratch vector
}

func temporary(i int) operand { return operand{scratch, int32(i)} }

type opKind uint8

const (
	opJoin     opKind = iota // dst = in[0]·in[1], carried along edge
	opMeet                   // the likelihood where in[0..2] arrive, added to the tile's sums
	opSpectrum               // prepares edge, between in[0..1] and in[2..3], for opSum
	opSum                    // the likelihood and its derivatives at the solver's length
	opOuter                  // adds the gradient by edge's matrices, between the same four
	opSkip                   // skips the next count operations if in[0] has no data
	opRelease                // frees the stored message of edge
	opInspect                // hands in[0..2] to the program's inspector
)

// op is one step of a program, which is run on each tile in turn.
type op struct {
	kind  opKind
	half  bool // join along half of the edge
	away  bool // join in the direction that leads away from the root
	edge  topology.Edge
	count int32
	dst   operand
	in    [4]operand
}

// inspector receives the three messages that arrive at a node.
type inspector func(t *tile, a, b, c kernel.Buffer)

// storedMessage names a's message, which must be fresh by the time it is read.
func (e *Engine) storedMessage(a topology.Arc) operand {
	if e.tree.IsTip(a) {
		return operand{tipMessage, int32(a.Edge())}
	}
	return operand{stored, int32(a.Edge())}
}

// message names a's message, and plans whatever it takes to make it fresh.
func (e *Engine) message(a topology.Arc) operand {
	e.fresh.Update(a, e.store)
	if r := e.residents; r != nil {
		e.recall(a)
		r.operands = append(r.operands, a.Edge())
	}
	return e.storedMessage(a)
}

func (e *Engine) planStore(a topology.Arc) {
	left, right := e.tree.Children(a)
	if e.residents != nil {
		e.admit(a, left, right)
	}
	e.planJoin(e.storedMessage(a), e.storedMessage(left), e.storedMessage(right), a.Edge(), false)
	e.away[a.Edge()] = e.leadsAway(a, left, right)
	e.program[len(e.program)-1].away = e.away[a.Edge()]
}

func (e *Engine) planJoin(dst, a, b operand, along topology.Edge, half bool) operand {
	e.program = append(e.program, op{kind: opJoin, dst: dst, in: [4]operand{a, b}, edge: along, half: half})
	return dst
}

func (e *Engine) plan(kind opKind, edge topology.Edge, in ...operand) {
	o := op{kind: kind, edge: edge}
	copy(o.in[:], in)
	e.program = append(e.program, o)
}

// planSkip plans what body does, to be skipped on tiles where guard has no data.
func (e *Engine) planSkip(guard operand, body func()) {
	e.plan(opSkip, 0, guard)
	start := len(e.program)
	body()
	e.program[start-1].count = int32(len(e.program) - start)
}

// end names the two vectors whose product is the likelihood of the subtree
// behind a, at the start of a.
func (e *Engine) end(a topology.Arc, message func(topology.Arc) operand) (operand, operand) {
	if e.tree.IsTip(a) {
		return operand{tipObserved, int32(a.Edge())}, operand{}
	}
	left, right := e.tree.Children(a)
	return message(left), message(right)
}

// arrivals names the three messages at the inner node that a arrives at.
func (e *Engine) arrivals(a topology.Arc, message func(topology.Arc) operand) []operand {
	left, right := e.end(a.Reverse(), message)
	return []operand{message(a), left, right}
}

// run executes the planned program on a layout, and starts a new one.
func (e *Engine) run(l *layout, inspect inspector) {
	e.execute(l, e.program, inspect)
	if e.program = e.program[:0]; e.residents != nil {
		e.residents.unpin()
	}
}

func (e *Engine) execute(l *layout, program []op, inspect inspector) {
	threads := min(e.threads, len(l.shares))
	if threads == 1 {
		e.workers[0].run(l.tiles, program, inspect)
		return
	}
	one := func(thread, share int) { e.workers[thread].run(l.shares[share], program, inspect) }
	if threads == len(l.shares) { // there is nothing to help with
		e.team.do(threads, func(thread int) { one(thread, thread) })
	} else {
		e.team.each(threads, len(l.shares), one)
	}
}

// total adds up the log-likelihoods of the program's i'th sum.
func total(tiles []*tile, i int) (sum float64) {
	for _, t := range tiles {
		if i < len(t.sums) {
			sum += t.sums[i].LogLikelihood()
		}
	}
	return sum
}
