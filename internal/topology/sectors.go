package topology

// Sector is a connected part of a tree, as a tree of its own.
type Sector struct {
	// Leaves gives, for each taxon of the sector, the arc of the whole tree that it stands
	// for: a tip, or all that lies beyond a seam. The first leads from taxon 0.
	Leaves []Arc
	Tree   *Tree
	// Edges gives the edge of the whole tree that each of its own began as.
	Edges []Edge
	// Mends says whether it comes near a scar.
	Mends bool
}

// division is a tree cut into connected pieces.
type division struct {
	*Tree
	tops         []Arc  // each piece lies behind one, as far as the next cuts
	cut, scarred []bool // by edge
	cutWeight    int    // what a cut adds to the size of a piece, where a taxon adds 1
}

// divide cuts each piece that is too large at the first edge, in post-order, that comes
// nearest to halving it. Scars are edges that moves have yet to cross, such as earlier
// cuts; an edge near one is cut only where the others would be very uneven.
func (t *Tree) divide(most, cutWeight int, scars []Edge) division {
	const near = 3
	d := division{Tree: t, cut: make([]bool, t.Edges()), scarred: make([]bool, t.Edges()), cutWeight: cutWeight}
	for _, scar := range scars {
		for _, a := range t.Around(nil, scar, near) {
			d.scarred[a.Edge()] = true
		}
	}
	for open := []Arc{t.Top()}; len(open) > 0; {
		top, size := open[len(open)-1], cutWeight
		if top == t.Top() {
			size = 1
		}
		if size += d.walk(top, func(Arc, int) {}); size <= most {
			d.tops, open = append(d.tops, top), open[:len(open)-1]
			continue
		}
		best, least := None, 2*size
		d.walk(top, func(a Arc, behind int) {
			cost := max(size-2*behind, 2*behind-size)
			if d.scarred[a.Edge()] {
				cost += size / 2
			}
			if cost < least && min(behind, size-behind) > cutWeight {
				best, least = a, cost
			}
		})
		d.cut[best.Edge()], open = true, append(open, best)
	}
	return d
}

// walk visits the arcs of the piece behind a in post-order, with the size behind each, and returns that behind a.
func (d division) walk(a Arc, visit func(a Arc, behind int)) (behind int) {
	if d.IsTip(a) {
		behind = 1
	} else {
		left, right := d.Children(a)
		for _, child := range [2]Arc{left, right} {
			if d.cut[child.Edge()] {
				behind += d.cutWeight
			} else {
				behind += d.walk(child, visit)
			}
		}
	}
	visit(a, behind)
	return behind
}

// Divide returns the taxa of the pieces of a centroid decomposition, none with more
// than most. It cuts near the scars only where other cuts would be very uneven.
func (t *Tree) Divide(most int, scars []Edge) (pieces [][]int) {
	d := t.divide(most, 0, scars)
	for _, top := range d.tops {
		var taxa []int
		if top == t.Top() {
			taxa = []int{0}
		}
		d.walk(top, func(a Arc, _ int) {
			if t.IsTip(a) {
				taxa = append(taxa, int(a.Edge()))
			}
		})
		pieces = append(pieces, taxa)
	}
	return pieces
}

// Sectors is Divide for sectors of at most that many leaves, which must be four or more.
func (t *Tree) Sectors(most int, scars []Edge) (sectors []Sector) {
	d := t.divide(most, 1, scars)
	for _, top := range d.tops {
		leaves := 1 + d.walk(top, func(Arc, int) {})
		s, b := Sector{Leaves: []Arc{top.Reverse()}, Edges: make([]Edge, 2*leaves-2)}, NewBuilder(leaves, t.sets)
		var build func(a Arc) Arc
		build = func(a Arc) (clade Arc) {
			if s.Mends = s.Mends || d.scarred[a.Edge()]; a != top && (t.IsTip(a) || d.cut[a.Edge()]) {
				clade, s.Leaves = Edge(len(s.Leaves)).Arc(), append(s.Leaves, a)
			} else {
				left, right := t.Children(a)
				clade = b.Join(build(left), build(right))
			}
			b.lengthenBy(clade, t, a.Edge(), 1)
			s.Edges[clade.Edge()] = a.Edge()
			return clade
		}
		s.Tree = b.Finish(b.Join(Edge(0).Arc(), build(top)))
		s.Edges[0], s.Edges = top.Edge(), s.Edges[:s.Tree.Edges()]
		sectors = append(sectors, s)
	}
	return sectors
}

func (b Builder) lengthenBy(clade Arc, t *Tree, e Edge, share float64) {
	for set := range t.sets {
		b.Lengthen(clade, set, share*t.Length(e, set))
	}
}

// Stitch returns the tree that the sectors of t make once their trees have changed, and
// its seams. A seam's length is the mean of those that its two sectors give it.
func (t *Tree) Stitch(sectors []Sector) (whole *Tree, seams []Edge) {
	behind := map[Arc]Sector{}
	for _, s := range sectors {
		behind[s.Leaves[0].Reverse()] = s
	}
	b := NewBuilder(t.taxa, t.sets)
	var build func(s Sector, a Arc, share float64) Arc
	build = func(s Sector, a Arc, share float64) (clade Arc) {
		if !s.Tree.IsTip(a) {
			left, right := s.Tree.Children(a)
			clade = b.Join(build(s, left, 1), build(s, right, 1))
		} else if clade = s.Leaves[a.Edge()]; !t.IsTip(clade) {
			next := behind[clade]
			clade, share = build(next, next.Tree.Top(), 0.5), 0.5
			seams = append(seams, clade.Edge())
		}
		b.lengthenBy(clade, s.Tree, a.Edge(), share)
		return clade
	}
	first := behind[t.Top()]
	whole = b.Finish(b.Join(Edge(0).Arc(), build(first, first.Tree.Top(), 1)))
	return whole, seams
}
