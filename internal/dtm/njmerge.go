package dtm

import (
	"context"
	"errors"
	"math"
	"slices"

	"phylo/internal/distance"
	"phylo/internal/split"
	"phylo/internal/topology"
)

var errNoJoin = errors.New("the subset trees allow no pair to be joined")

// cluster is some taxa that neighbour joining has made a clade.
type cluster struct {
	arc    topology.Arc // in the result
	key    split.Key
	leaves []leaf
}

// leaf is a cluster's place in a constraint.
type leaf struct {
	*constraint
	arc topology.Arc
}

// constraint is a subset tree whose leaves are clusters. With three leaves it forbids nothing.
type constraint struct {
	tree     *topology.Tree
	clusters []*cluster // by arc; nil unless the arc is a leaf
	size     int
}

func (c *cluster) in(t *constraint) topology.Arc {
	for _, l := range c.leaves {
		if l.constraint == t {
			return l.arc
		}
	}
	return topology.None
}

// joiner is the state of NJMerge (Molloy and Warnow 2019).
type joiner struct {
	result   topology.Builder
	clusters []*cluster
	d        distance.Matrix
	sums     []float64
	// places holds, until the next join, where the leaves of one constraint lie among those that it shares with another.
	places map[[2]*constraint][]split.Key
}

// joinNeighbours is neighbour joining that passes over the pairs that would contradict
// a subset tree. It can fail, with errNoJoin, only if there are three or more.
func joinNeighbours(ctx context.Context, guide *topology.Index, subsets []Subset) (Subset, error) {
	taxa := union(subsets...)
	j := joiner{
		result: topology.NewBuilder(len(taxa), 1), d: distance.NewMatrix(len(taxa)), sums: make([]float64, len(taxa)),
		places: map[[2]*constraint][]split.Key{},
	}
	for a, row := range j.d {
		j.clusters = append(j.clusters, &cluster{arc: topology.Edge(a).Arc(), key: split.TaxonKey(a)})
		for b := range row {
			row[b] = guide.Distance(taxa[a], taxa[b])
			j.sums[a] += row[b]
			j.sums[b] += row[b]
		}
	}
	for _, s := range subsets {
		t := &constraint{s.Tree, make([]*cluster, 2*s.Tree.Edges()), len(s.Taxa)}
		for own, taxon := range s.Taxa {
			c, arc := j.clusters[tipOf(taxa, taxon).Edge()], topology.Edge(own).Arc()
			c.leaves, t.clusters[arc] = []leaf{{t, arc}}, c
		}
	}
	for len(j.clusters) > 1 {
		if err := ctx.Err(); err != nil {
			return Subset{}, err
		}
		a, b := j.bestPair()
		if a == b {
			return Subset{}, errNoJoin
		}
		j.join(a, b)
	}
	return Subset{taxa, j.result.Finish(j.clusters[0].arc)}, nil
}

// bestPair returns the allowed pair, a > b, with the least value of the joining criterion.
func (j *joiner) bestPair() (a, b int) {
	least, others := math.Inf(1), float64(len(j.clusters)-2)
	for i, row := range j.d {
		bound, sums := least+j.sums[i], j.sums[:len(row)]
		for k, d := range row {
			if q := others*d - sums[k]; q < bound && j.allows(j.clusters[i], j.clusters[k]) {
				a, b, bound, least = i, k, q, q-j.sums[i]
			}
		}
	}
	return a, b
}

// allows reports whether a and b are siblings in the constraints that have both, and
// lie at the same place in any two that have one each.
func (j *joiner) allows(a, b *cluster) bool {
	for _, one := range a.leaves {
		if one.size <= 3 {
			continue
		}
		if arc := b.in(one.constraint); arc != topology.None {
			if left, right := one.tree.Children(one.arc.Reverse()); arc != left && arc != right {
				return false
			}
			continue
		}
		for _, other := range b.leaves {
			if other.size > 3 && a.in(other.constraint) == topology.None && j.place(one, other.constraint) != j.place(other, one.constraint) {
				return false
			}
		}
	}
	return true
}

// place names the edge that a leaf hangs from, in the tree of the clusters that its constraint shares with another.
func (j *joiner) place(l leaf, other *constraint) split.Key {
	pair := [2]*constraint{l.constraint, other}
	places, known := j.places[pair]
	if !known {
		// The two constraints choose the same root, so their keys can be compared.
		shared := func(c *cluster) bool { return c.in(other) != topology.None && c.in(l.constraint) != topology.None }
		if root := slices.IndexFunc(j.clusters, shared); root >= 0 {
			places = l.placesAmong(other, j.clusters[root].in(l.constraint).Reverse())
		}
		j.places[pair] = places
	}
	if places == nil {
		return split.Key{}
	}
	return places[l.arc.Edge()]
}

// placesAmong gives each edge behind top the shared clusters behind it or, if there
// are none, those behind the nearest edge above that has some.
func (t *constraint) placesAmong(other *constraint, top topology.Arc) []split.Key {
	keys := make([]split.Key, t.tree.Edges())
	var gather func(a topology.Arc) split.Key
	gather = func(a topology.Arc) split.Key {
		if c := t.clusters[a]; c == nil {
			left, right := t.tree.Children(a)
			keys[a.Edge()] = gather(left).Xor(gather(right))
		} else if c.in(other) != topology.None {
			keys[a.Edge()] = c.key
		}
		return keys[a.Edge()]
	}
	var spread func(a topology.Arc, above split.Key)
	spread = func(a topology.Arc, above split.Key) {
		if keys[a.Edge()] == (split.Key{}) {
			keys[a.Edge()] = above
		}
		if t.clusters[a] == nil {
			left, right := t.tree.Children(a)
			spread(left, keys[a.Edge()])
			spread(right, keys[a.Edge()])
		}
	}
	spread(top, gather(top))
	return keys
}

// fuse makes one cluster of two, in every constraint.
func (j *joiner) fuse(a, b *cluster) *cluster {
	c := &cluster{arc: j.result.Join(a.arc, b.arc), key: a.key.Xor(b.key)}
	for _, l := range slices.Concat(a.leaves, b.leaves) {
		if l.size <= 3 || c.in(l.constraint) != topology.None {
			continue
		}
		if one, other := a.in(l.constraint), b.in(l.constraint); one != topology.None && other != topology.None {
			left, right := l.tree.Children(one.Reverse())
			if left == other {
				left = right
			}
			l.arc = left.Reverse()
			l.size--
		}
		c.leaves, l.clusters[l.arc] = append(c.leaves, l), c
	}
	clear(j.places)
	return c
}

// join puts the cluster of a and b in b's row, and the last cluster in a's.
func (j *joiner) join(a, b int) {
	cell := func(x, y int) *float64 { return &j.d[max(x, y)][min(x, y)] }
	last, apart := len(j.clusters)-1, *cell(a, b)
	lean := (j.sums[a] - j.sums[b]) / float64(max(last-1, 1))
	j.result.Lengthen(j.clusters[a].arc, 0, (apart+lean)/2)
	j.result.Lengthen(j.clusters[b].arc, 0, (apart-lean)/2)
	j.clusters[b], j.sums[b] = j.fuse(j.clusters[a], j.clusters[b]), 0
	for x := range j.clusters {
		if x != a && x != b {
			both := *cell(a, x) + *cell(b, x)
			*cell(b, x) = (both - apart) / 2
			j.sums[x] += *cell(b, x) - both
			j.sums[b] += *cell(b, x)
		}
	}
	for x := range last {
		if x != a {
			*cell(a, x) = *cell(last, x)
		}
	}
	j.clusters[a], j.sums[a] = j.clusters[last], j.sums[last]
	j.clusters, j.sums, j.d = j.clusters[:last], j.sums[:last], j.d[:last]
}
