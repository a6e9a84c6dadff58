package tree

import (
	"math"
	"slices"
)

// RootOnOutgroup returns a copy rooted halfway along the branch that separates
// the named tips from the rest, with the outgroup first. If no branch does,
// isClade is false and the root is on the branch that misplaces the fewest
// tips, preferring more of the outgroup and then its first name.
//
// A name that is not a tip is an input error; see [Tree.Find].
func (t *Tree) RootOnOutgroup(names []string) (rooted *Tree, isClade bool, err error) {
	u := t.Unrooted()
	tips, missing := u.Find(names)
	if len(missing) > 0 {
		return nil, false, t.Errorf(0, "outgroup taxon %q is not in the tree%s", missing[0], suggest(missing[0], t.TipNames()))
	}
	member := make([]bool, u.Len())
	for _, n := range tips {
		member[n] = true
	}
	size, inside := u.TipCounts(), u.countTips(func(n Node) bool { return member[n] })
	switch inside[0] {
	case 0:
		return nil, false, t.Errorf(0, "the outgroup is empty; name at least one taxon")
	case size[0]:
		return nil, false, t.Errorf(0, "the outgroup holds every taxon of the tree; name only those outside the ingroup")
	}
	holdsFirst := make([]bool, u.Len())
	for n := tips[0]; n != None; n = u.parent[n] {
		holdsFirst[n] = true
	}

	// Either side of any branch may be the outgroup's. The least rank wins.
	best, bestIsBelow, bestRank := None, false, [3]int32{math.MaxInt32}
	for n := Node(1); int(n) < u.Len(); n++ {
		for _, below := range [2]bool{true, false} {
			all, members := size[n], inside[n]
			if !below {
				all, members = size[0]-all, inside[0]-members
			}
			rank := [3]int32{(all - members) + (inside[0] - members), -members, 0}
			if holdsFirst[n] != below {
				rank[2] = 1
			}
			if slices.Compare(rank[:], bestRank[:]) < 0 {
				best, bestIsBelow, bestRank = n, below, rank
			}
		}
	}
	return u.rootAbove(best, u.length[best]/2, bestIsBelow), bestRank[0] == 0, nil
}

// RootAtMidpoint returns a copy rooted halfway between the two most distant
// tips. Absent and negative lengths count as zero; if no length is positive,
// every branch counts as one.
func (t *Tree) RootAtMidpoint() *Tree {
	u := t.Unrooted()
	if u.Len() == 1 {
		return u
	}
	positive := func(length float64) bool { return length > 0 }
	measured := slices.ContainsFunc(u.length[1:], positive)
	span := func(n Node) float64 {
		switch {
		case !measured:
			return 1
		case positive(u.length[n]):
			return u.length[n]
		}
		return 0
	}

	// The longest path joins the two deepest children of some node, and its
	// midpoint lies on the deeper arm.
	height := make([]float64, u.Len())
	deepest := slices.Repeat([]Node{None}, u.Len())
	top, diameter := None, -1.0
	for n := Node(u.Len() - 1); n > 0; n-- {
		p, arm := u.parent[n], height[n]+span(n)
		if deepest[p] != None && height[p]+arm > diameter {
			top, diameter = p, height[p]+arm
		}
		if deepest[p] == None || arm > height[p] {
			deepest[p], height[p] = n, arm
		}
	}
	n := deepest[top]
	for height[n] > diameter/2 {
		n = deepest[n]
	}
	if !measured {
		return u.rootAbove(n, u.length[n]/2, true)
	}
	return u.rootAbove(n, min(diameter/2-height[n], u.length[n]), true)
}

// rootAbove roots a tree from [Tree.Unrooted] on the branch above n, at the
// given distance from n. Both halves of that branch carry its label.
func (t *Tree) rootAbove(n Node, distance float64, belowFirst bool) *Tree {
	type step struct {
		node, from, under Node // in t, in t, in the new tree
		above             branch
	}
	cut := t.branch(n)
	lower := step{n, t.parent[n], 0, branch{cut.label, distance}}
	upper := step{t.parent[n], n, 0, branch{cut.label, cut.length - distance}}
	if t.IsRooted() { // two tips, whose branches are one
		other := t.first[0] + t.last[0] - n
		half := branch{length: cut.join(t.branch(other)).length / 2}
		lower, upper = step{n, 0, 0, half}, step{other, 0, 0, half}
	}
	stack := []step{upper, lower}
	if !belowFirst {
		slices.Reverse(stack)
	}

	out := t.derive(None)
	for len(stack) > 0 {
		s := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		added, mark := t.copyTo(out, s.under, s.node, s.above), len(stack)
		for c := range t.Children(s.node) {
			if c != s.from {
				stack = append(stack, step{c, s.node, added, t.branch(c)})
			}
		}
		if p := t.parent[s.node]; p != None && p != s.from {
			stack = append(stack, step{p, s.node, added, t.branch(s.node)})
		}
		slices.Reverse(stack[mark:])
	}
	return out
}
