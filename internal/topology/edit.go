package topology

import "slices"

// change is what one write replaced: an arc's successor, or else a length.
type change struct {
	arc, next Arc
	set       int32 // -1 for a successor
	length    float64
}

// Begin opens a trial, which Keep or Undo closes. Trials nest.
func (t *Tree) Begin() { t.trials = append(t.trials, len(t.journal)) }

// Keep closes the latest trial and leaves its edits in place.
func (t *Tree) Keep() {
	if t.trials = t.trials[:len(t.trials)-1]; len(t.trials) == 0 {
		t.journal = t.journal[:0]
	}
}

// Undo closes the latest trial and takes its edits back.
func (t *Tree) Undo() {
	start := t.trials[len(t.trials)-1]
	t.revert(start)
	t.announce(t.journal[start:])
	t.journal, t.trials = t.journal[:start], t.trials[:len(t.trials)-1]
}

// revert takes back the journal's changes from start on, without telling the watchers.
func (t *Tree) revert(start int) {
	for _, c := range slices.Backward(t.journal[start:]) {
		t.write(c)
	}
}

// read returns what now stands where c was made.
func (t *Tree) read(c change) change {
	if c.set < 0 {
		c.next = t.state.Next[c.arc]
	} else {
		c.length = t.Length(c.arc.Edge(), int(c.set))
	}
	return c
}

func (t *Tree) write(c change) {
	if c.set < 0 {
		t.state.Next[c.arc] = c.next
	} else {
		t.state.Lengths[int(c.arc.Edge())*t.sets+int(c.set)] = c.length
	}
}

func (t *Tree) announce(changes []change) {
	for _, c := range changes {
		if c.set < 0 {
			t.rewired(c.arc)
		} else {
			t.resized(c.arc.Edge())
		}
	}
}

// SetLength sets the length of e in a set.
func (t *Tree) SetLength(e Edge, set int, length float64) {
	if t.Length(e, set) != length {
		t.setQuietly(e, set, length)
		t.resized(e)
	}
}

func (t *Tree) setQuietly(e Edge, set int, length float64) {
	stored := &t.state.Lengths[int(e)*t.sets+set]
	if len(t.trials) > 0 {
		t.journal = append(t.journal, change{arc: e.Arc(), set: int32(set), length: *stored})
	}
	*stored = length
}

// link makes three arcs the ones that leave a node.
func (t *Tree) link(a, b, c Arc) {
	for _, pair := range [...][2]Arc{{a, b}, {b, c}, {c, a}} {
		if len(t.trials) > 0 {
			t.journal = append(t.journal, change{arc: pair[0], next: t.state.Next[pair[0]], set: -1})
		}
		t.state.Next[pair[0]] = pair[1]
	}
}

// replace puts arc in the place of old at the inner node that old leaves.
func (t *Tree) replace(old, arc Arc) {
	next := t.state.Next[old]
	t.link(arc, next, t.state.Next[next])
}

// nodeChanged tells the watchers about the inner node that a leaves.
func (t *Tree) nodeChanged(a Arc) {
	for range 3 {
		t.rewired(a)
		a = t.state.Next[a]
	}
}

// attach puts subtree on a new node halfway along target, using the free edge.
func (t *Tree) attach(subtree Arc, target, free Edge) {
	inward := target.Arc().Reverse() // never leaves a tip
	t.replace(inward, free.Arc())
	t.link(subtree.Reverse(), free.Arc().Reverse(), inward)
	t.nodeChanged(free.Arc())
	t.nodeChanged(inward)
	for set := range t.sets {
		t.SetLength(target, set, t.Length(target, set)/2)
		t.SetLength(free, set, t.Length(target, set))
	}
}

// Insert adds a taxon that the tree lacks, halfway along target.
func (t *Tree) Insert(taxon int, target Edge) {
	t.inner++
	t.attach(Edge(taxon).Arc(), target, Edge(t.taxa+t.inner-1))
}

// Interchange swaps two subtrees across an inner edge. Ways 0 and 1 give the two
// other arrangements, and each branch keeps its length.
func (t *Tree) Interchange(e Edge, way int) {
	here, there := e.Arc(), e.Arc().Reverse()
	a, b := t.Children(here)
	c, d := t.Children(there)
	if way == 1 {
		c, d = d, c
	}
	t.link(here, a.Reverse(), c.Reverse())
	t.link(there, b.Reverse(), d.Reverse())
	t.nodeChanged(here)
	t.nodeChanged(there)
}

// Move prunes the subtree behind an arc and regrafts it halfway along target,
// which must be outside the subtree and not next to it. It returns the edge
// that closes the gap, as long as the two that it replaces.
func (t *Tree) Move(subtree Arc, target Edge) Edge {
	kept, freed := t.Children(subtree.Reverse())
	if t.IsPendant(freed.Edge()) {
		kept, freed = freed, kept
	}
	t.replace(freed, kept.Reverse())
	for set := range t.sets {
		// The watchers hear of it below, once the tree is whole again.
		t.setQuietly(kept.Edge(), set, t.Length(kept.Edge(), set)+t.Length(freed.Edge(), set))
	}
	t.attach(subtree, target, freed.Edge())
	t.nodeChanged(kept.Reverse())
	t.resized(kept.Edge())
	return kept.Edge()
}
