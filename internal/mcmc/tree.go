package mcmc

import (
	"math"
	"slices"

	"phylo/internal/topology"
)

// Vectors travel with their branches. A pendant branch stays pendant, so no move
// here changes which prior a vector has. A proposal that cannot be made is rejected, never redrawn.

// onward is the chance that a regraft goes one node further.
const onward = 0.5

// edit is what a proposal changed beyond the topology and the lengths.
type edit struct {
	root    topology.Arc
	ups     []topology.Arc
	swapped [][2]topology.Edge
}

func (c *chain) moveTree() {
	if c.FreeTopology {
		c.focus = topology.Edge(c.rng.IntN(c.Edges()))
		for range 2 * c.Edges() {
			c.wander()
			c.interchange()
			c.regraft()
			c.regraft()
			c.stretch()
		}
	}
	if c.Forked {
		c.shiftFork()
	}
	for k := 0; c.FreeRoot && k < 4+c.Edges()/8; k++ {
		if c.Forked {
			c.slideFork()
		} else {
			c.stepRoot()
		}
	}
}

// wander moves the focus at random, mostly to a neighbour, where the stored messages
// are at hand. The walk is symmetric, so every edge is as likely to be the focus.
func (c *chain) wander() {
	if c.rng.IntN(8) == 0 {
		c.focus = topology.Edge(c.rng.IntN(c.Edges()))
	} else if a := c.focus.Arc() + topology.Arc(c.rng.IntN(2)); !c.IsTip(a) {
		next, _ := c.pickChild(a)
		c.focus = next.Edge()
	}
}

func (c *chain) pickChild(a topology.Arc) (picked, other topology.Arc) {
	if picked, other = c.Children(a); c.rng.IntN(2) == 0 {
		return other, picked
	}
	return picked, other
}

// leavesRoot reports whether a, which leaves no tip, leaves the root.
func (c *chain) leavesRoot(a topology.Arc) bool {
	left, right := c.Children(a)
	return a == c.Root.Reverse() || left == c.Root || right == c.Root
}

func (c *chain) isUp(a topology.Arc) bool { return c.Up[a.Edge()] == a }

func (c *chain) begin() {
	c.Begin()
	c.edit = edit{c.Root, c.edit.ups[:0], c.edit.swapped[:0]}
}

func (c *chain) setUp(a topology.Arc) {
	c.edit.ups, c.Up[a.Edge()] = append(c.edit.ups, c.Up[a.Edge()]), a
}

// swapVectors gives two edges each other's vectors.
func (c *chain) swapVectors(a, b topology.Edge) {
	differed := false
	for i := range c.Parts {
		for _, v := range c.Parts[i].Vectors {
			differed = differed || v.Of[a] != v.Of[b]
			v.Of[a], v.Of[b] = v.Of[b], v.Of[a]
		}
	}
	if differed {
		c.edit.swapped = append(c.edit.swapped, [2]topology.Edge{a, b})
		c.UpdateEdge(a)
		c.UpdateEdge(b)
	}
}

// settle keeps or takes back the edit, which was made near an edge.
func (c *chain) settle(near topology.Edge, logRatio float64) bool {
	if c.accept(c.Engine().LogLikelihood(near), logRatio) {
		c.Keep()
		return true
	}
	c.Undo()
	for _, a := range slices.Backward(c.edit.ups) {
		c.Up[a.Edge()] = a
	}
	for _, pair := range slices.Backward(c.edit.swapped) {
		c.swapVectors(pair[0], pair[1])
	}
	c.Root = c.edit.root
	return false
}

// interchange is a nearest-neighbour interchange at the focus, which also rescales that branch.
func (c *chain) interchange() {
	e, up := c.focus, c.Up[c.focus]
	if c.IsPendant(e) {
		return
	}
	atRoot := c.leavesRoot(up.Reverse())
	if atRoot && c.Forked {
		return
	}
	c.begin()
	c.Interchange(e, c.rng.IntN(2))
	left, right := c.Children(up)
	if atRoot && c.rng.IntN(2) == 0 || !c.isUp(left) || !c.isUp(right) {
		c.setUp(up.Reverse())
	}
	if atRoot {
		c.Root = c.Up[e]
	}
	c.settle(e, c.grow(e, 0.25))
}

// stretch changes the length of the focus. Lengths that follow the topology at once
// double how often it goes on to change.
func (c *chain) stretch() {
	if !c.Absent[c.focus] {
		c.begin()
		c.settle(c.focus, c.grow(c.focus, 0.5))
	}
}

// grow multiplies a length by a lognormal factor, and returns the logarithm of the ratio for that.
func (c *chain) grow(e topology.Edge, sigma float64) float64 {
	length, growth := c.Length(e, 0), sigma*c.rng.NormFloat64()
	c.SetLength(e, 0, length*math.Exp(growth))
	return growth - (c.Length(e, 0)-length)/c.MeanLength
}

// regraft moves the clade below the focus, with the branch above its parent, to
// a point on a branch that a random walk finds.
func (c *chain) regraft() {
	clade := c.Up[c.focus]
	if c.leavesRoot(clade.Reverse()) {
		return
	}
	target, other := c.pickChild(clade.Reverse())
	sibling, parent := target.Edge(), other.Edge()
	if !c.isUp(target) {
		sibling, parent = parent, sibling
	}
	for more := true; more; more = c.rng.Float64() < onward {
		if c.IsTip(target) || c.Forked && !c.FreeRoot && c.leavesRoot(target) {
			return
		}
		target, _ = c.pickChild(target)
	}
	if c.Absent[target.Edge()] {
		return
	}
	c.begin()
	root := c.Root.Edge()
	kept, upper, logRatio := c.move(clade, sibling, parent, target.Edge())
	switch root {
	case parent:
		c.Root = c.Up[kept]
	case target.Edge():
		c.Root = c.Up[upper]
	}
	c.settle(c.focus, logRatio)
}

// move takes a subtree to a uniform point on target. Of the two edges that it leaves,
// the vectors of stays go to the one that is kept, and those of travels to the upper part of target.
func (c *chain) move(subtree topology.Arc, stays, travels, target topology.Edge) (kept, upper topology.Edge, logRatio float64) {
	length := c.Length(target, 0)
	kept = c.Move(subtree, target)
	free := stays + travels - kept
	if kept == travels {
		c.swapVectors(stays, travels)
	}
	// Move leaves target the side that its first arc comes from.
	if upper = free; c.isUp(target.Arc()) {
		c.setUp(free.Arc().Reverse())
	} else {
		upper = target
		c.setUp(free.Arc())
		c.swapVectors(free, target)
	}
	c.divide(length, free, target)
	return kept, upper, math.Log(length / c.Length(kept, 0))
}

// divide shares a length between two edges at a uniform point.
func (c *chain) divide(length float64, a, b topology.Edge) {
	share := min(max(c.rng.Float64(), 1e-12), 1-1e-12)
	c.SetLength(a, 0, length*share)
	c.SetLength(b, 0, length*(1-share))
}

// stepRoot moves a root with three children to one of them.
func (c *chain) stepRoot() {
	step := c.Tops()[c.rng.IntN(3)]
	if c.IsTip(step) {
		return
	}
	c.begin()
	c.Root = step.Reverse()
	c.setUp(c.Root)
	if c.UpdateEdge(step.Edge()); !c.settle(step.Edge(), 0) {
		c.UpdateEdge(step.Edge())
	}
}

// shiftFork moves a forked root along its branch, which the data may say little about.
func (c *chain) shiftFork() {
	left, right := c.Children(c.Root.Reverse())
	if c.Absent[left.Edge()] || c.Absent[right.Edge()] {
		return
	}
	c.begin()
	c.divide(c.Length(left.Edge(), 0)+c.Length(right.Edge(), 0), left.Edge(), right.Edge())
	c.settle(left.Edge(), 0)
}

// slideFork moves a forked root to a neighbouring branch.
func (c *chain) slideFork() {
	side, other := c.pickChild(c.Root.Reverse())
	if c.IsTip(side) {
		return
	}
	target, _ := c.pickChild(side)
	c.begin()
	kept, upper, logRatio := c.move(c.Root, other.Edge(), side.Edge(), target.Edge())
	if c.setUp(c.Up[upper].Reverse()); kept == side.Edge() {
		c.setUp(side.Reverse())
	}
	c.settle(c.Root.Edge(), logRatio)
}
