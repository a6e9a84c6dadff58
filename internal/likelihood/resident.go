package likelihood

import (
	"sort"

	"phylo/internal/topology"
)

// minResident is enough messages for any one request to find all of its operands.
const minResident = 64

// residents keeps the stored messages within a budget. The least recently used one
// makes way, and is computed again, to the same bits, if it is wanted later.
// Landmarks, spaced evenly over the tree, always stay, so that this takes few joins.
// Like all else here, this happens while a program is planned.
type residents struct {
	capacity, count int
	// older and newer link the resident edges in a ring through edge 0, which has no stored message.
	older, newer []topology.Edge
	present      []bool
	spacing      int32           // the joins between landmarks
	joins        []int32         // by edge: how many it takes to compute it from landmarks; 0 for those themselves
	pins         []int32         // by edge: planned operations that have yet to read it
	operands     []topology.Edge // pinned until the program has run
}

// budget sets the capacity for the working layout, in which nothing is stored yet.
func (e *Engine) budget() {
	inner, edges := e.tree.Taxa()-3, e.tree.Edges()
	capacity := sort.Search(inner, func(n int) bool { return e.working.messageBytes(n+1) > e.MessageBytes })
	capacity = max(capacity, minResident)
	if e.residents = nil; e.MessageBytes > 0 && capacity < inner {
		e.residents = &residents{
			capacity: capacity, spacing: int32(1 + 3*inner/2/capacity), joins: make([]int32, edges),
			older: make([]topology.Edge, edges), newer: make([]topology.Edge, edges),
			present: make([]bool, edges), pins: make([]int32, edges),
		}
	}
}

// messageBytes estimates the memory of that many messages.
func (l *layout) messageBytes(messages int) (total int64) {
	for _, t := range l.tiles {
		total += int64(min(messages, len(t.messages), sparseMessages(t.taxa))) * int64(t.VectorBytes(t.shape))
	}
	return total
}

// sparseMessages is how many edges have data behind them when only some taxa have any.
// Those that join sparse data hold messages too.
func sparseMessages(taxa int) int { return taxa * 3 / 2 }

// recall makes a's message, which is fresh, resident, and pins it.
func (e *Engine) recall(a topology.Arc) {
	if r := e.residents; !e.tree.IsTip(a) {
		if !r.present[a.Edge()] {
			e.planStore(a)
		}
		r.touch(a.Edge())
		r.pins[a.Edge()]++
	}
}

// admit has the two operands of a's message ready, and makes room for it.
func (e *Engine) admit(a, left, right topology.Arc) {
	r := e.residents
	e.recall(left)
	e.recall(right)
	r.touch(a.Edge())
	if r.joins[a.Edge()] = 1 + r.joins[left.Edge()] + r.joins[right.Edge()]; r.joins[a.Edge()] >= r.spacing {
		r.joins[a.Edge()] = 0
	}
	for oldest := r.newer[0]; r.count > r.capacity && oldest != a.Edge(); oldest = r.newer[0] {
		if r.pins[oldest] > 0 || r.joins[oldest] == 0 {
			r.touch(oldest)
			continue
		}
		r.remove(oldest)
		e.program = append(e.program, op{kind: opRelease, edge: oldest})
	}
	for _, child := range [...]topology.Arc{left, right} {
		if !e.tree.IsTip(child) {
			r.pins[child.Edge()]--
		}
	}
}

func (r *residents) remove(edge topology.Edge) {
	r.newer[r.older[edge]], r.older[r.newer[edge]] = r.newer[edge], r.older[edge]
	r.present[edge] = false
	r.count--
}

// touch makes an edge the newest resident.
func (r *residents) touch(edge topology.Edge) {
	if r.present[edge] {
		r.remove(edge)
	}
	r.older[edge], r.newer[edge] = r.older[0], 0
	r.newer[r.older[0]], r.older[0] = edge, edge
	r.present[edge] = true
	r.count++
}

// unpin follows the run of a program.
func (r *residents) unpin() {
	for _, edge := range r.operands {
		r.pins[edge] = 0
	}
	r.operands = r.operands[:0]
}
