package topology

// Sector is a connected part of a tree, as a tree of its own.
type Sector struct {
	// Leaves gives, for each taxon of the sector, the arc of the whole tree that it stands
	// for: a tip, or all that lies beyond a seam. The first leads from taxon 0.
	Leaves []Arc
	Tree   *Tree
}

// Sectors cuts t into parts of at most that many leaves, which must be four or more, and
// returns them with the seams between them. It cuts an avoided edge, if there are any,
// only where the others would divide a part very unevenly.
func (t *Tree) Sectors(most int, avoided []bool) (sectors []Sector, seams []Edge) {
	cut := make([]bool, t.Edges())
	isLeaf := func(a Arc) bool { return t.IsTip(a) || cut[a.Edge()] }
	var count func(top Arc, visit func(a Arc, leaves int)) int
	count = func(top Arc, visit func(Arc, int)) (leaves int) {
		left, right := t.Children(top)
		for _, a := range [2]Arc{left, right} {
			behind := 1
			if !isLeaf(a) {
				behind = count(a, visit)
				visit(a, behind)
			}
			leaves += behind
		}
		return leaves
	}
	for tops := []Arc{t.Top()}; len(tops) > 0; {
		top := tops[len(tops)-1]
		leaves := 1 + count(top, func(Arc, int) {})
		if leaves <= most {
			sectors, tops = append(sectors, t.sector(top, leaves, isLeaf)), tops[:len(tops)-1]
			continue
		}
		best, least := None, 2*leaves
		count(top, func(a Arc, behind int) {
			cost := max(leaves-2*behind, 2*behind-leaves)
			if avoided != nil && avoided[a.Edge()] {
				cost += 2 * leaves / 3
			}
			if cost < least {
				best, least = a, cost
			}
		})
		cut[best.Edge()], seams, tops = true, append(seams, best.Edge()), append(tops, best)
	}
	return sectors, seams
}

func (t *Tree) sector(top Arc, leaves int, isLeaf func(Arc) bool) Sector {
	s, b := Sector{Leaves: append(make([]Arc, 0, leaves), top.Reverse())}, NewBuilder(leaves, t.sets)
	var build func(a Arc) Arc
	build = func(a Arc) (clade Arc) {
		if a != top && isLeaf(a) {
			clade, s.Leaves = Edge(len(s.Leaves)).Arc(), append(s.Leaves, a)
		} else {
			left, right := t.Children(a)
			clade = b.Join(build(left), build(right))
		}
		b.lengthenBy(clade, t, a.Edge(), 1)
		return clade
	}
	s.Tree = b.Finish(b.Join(Edge(0).Arc(), build(top)))
	return s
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
