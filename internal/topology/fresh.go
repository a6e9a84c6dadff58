package topology

// Fresh records for which arcs a cache holds a value that still describes the
// subtree behind them. The cache has one slot for each inner edge, so at most
// one direction is fresh. An arc is fresh only if its children are.
type Fresh struct {
	tree    *Tree
	lengths bool // whether values depend on lengths
	fresh   []bool
}

// Watch returns a record that follows the edits of t from now on.
func (t *Tree) Watch(lengthsMatter bool) *Fresh {
	f := &Fresh{tree: t, lengths: lengthsMatter, fresh: make([]bool, len(t.state.Next))}
	t.watchers = append(t.watchers, f)
	return f
}

func (t *Tree) rewired(a Arc) {
	for _, w := range t.watchers {
		w.drop(a)
	}
}

func (t *Tree) resized(e Edge) {
	for _, w := range t.watchers {
		if w.lengths {
			w.DropEdge(e)
		}
	}
}

// DropEdge marks as stale every value that depends on e.
func (f *Fresh) DropEdge(e Edge) {
	f.drop(e.Arc())
	f.drop(e.Arc().Reverse())
}

// DropAll marks every value as stale.
func (f *Fresh) DropAll() { clear(f.fresh) }

// drop marks a as stale, with everything computed from it.
func (f *Fresh) drop(a Arc) {
	f.fresh[a] = false
	if f.tree.IsTip(a.Reverse()) {
		return
	}
	next := f.tree.state.Next[a.Reverse()]
	if f.fresh[next] {
		f.drop(next)
	}
	if next = f.tree.state.Next[next]; f.fresh[next] {
		f.drop(next)
	}
}

// Update calls compute for the stale arcs that a needs, children first, and
// then for a. Arc a must not arrive at a tip.
func (f *Fresh) Update(a Arc, compute func(Arc)) {
	if f.fresh[a] || f.tree.IsTip(a) {
		return
	}
	left, right := f.tree.Children(a)
	f.Update(left, compute)
	f.Update(right, compute)
	if f.fresh[a.Reverse()] {
		f.drop(a.Reverse())
	}
	compute(a)
	f.fresh[a] = true
}
