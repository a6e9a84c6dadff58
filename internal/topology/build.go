package topology

// None stands for a subtree without taxa.
const None Arc = -1

// Builder makes a tree from its tips upwards. The arc of taxon i is Edge(i).Arc().
type Builder struct {
	tree *Tree
	taxa int
}

// NewBuilder prepares to join that many taxa.
func NewBuilder(taxa, sets int) Builder { return Builder{allocate(max(taxa, 3), sets), taxa} }

// Join returns the subtree that has the two given ones, either of which may be None.
// The join that takes in the last taxon leaves no branch above it, and returns None.
func (b Builder) Join(one, other Arc) Arc {
	switch t := b.tree; {
	case one == None || other == None:
		return max(one, other)
	case t.inner == t.taxa-2:
		t.joinRoot(one, other)
		return None
	default:
		return t.join(one, other)
	}
}

// Lengthen adds to a length of the branch above a subtree.
func (b Builder) Lengthen(a Arc, set int, by float64) {
	if a != None {
		b.tree.SetLength(a.Edge(), set, b.tree.Length(a.Edge(), set)+by)
	}
}

// Finish takes the result of the last join, and returns the tree. If there are
// fewer than three taxa, further tips make up the number.
func (b Builder) Finish(top Arc) *Tree {
	for spare := b.taxa; spare < 3; spare++ {
		top = b.Join(top, Edge(spare).Arc())
	}
	return b.tree
}

func (t *Tree) join(one, other Arc) Arc {
	arc := Edge(t.taxa + t.inner).Arc()
	t.inner++
	t.link(arc, one.Reverse(), other.Reverse())
	return arc
}

// joinRoot makes one branch of the two at the root. The later made is not needed.
func (t *Tree) joinRoot(one, other Arc) {
	kept, freed := min(one, other), max(one, other)
	t.replace(freed, kept.Reverse())
	for set := range t.sets {
		t.SetLength(kept.Edge(), set, t.Length(kept.Edge(), set)+t.Length(freed.Edge(), set))
		t.SetLength(freed.Edge(), set, 0)
	}
	t.inner--
}
