package split

import (
	"cmp"
	"slices"

	"phylo/internal/tree"
)

// Thresholds for [Counter.Consensus].
const (
	Strict   = 1.0 // the splits of every tree
	Majority = 0.5 // the splits of more than half
	Greedy   = 0.0 // those, and then the commonest that fit: the extended majority rule
)

// Consensus returns the unrooted tree of the splits that are in every tree or
// in more than the threshold share of them. Below a half, splits are taken from
// the commonest down, skipping those that conflict; ties are broken in a way
// that does not depend on the order of trees or tips.
//
// Labels are percentages of the trees, and lengths are means over the trees that
// have the branch. There must be at least one tree.
func (c *Counter) Consensus(threshold float64) *tree.Tree {
	names := c.taxa.Names()
	out := tree.New()
	if len(names) == 1 {
		out.SetName(out.Root(), names[0])
		return out
	}
	counts := make([]int32, len(c.clusters))
	for id := range counts {
		counts[id] = c.clusters[id].count
	}
	h := c.nest(counts, c.trees, threshold)

	node := make([]tree.Node, len(h.parent))
	slices.SortFunc(h.accepted, func(a, b int32) int { return cmp.Compare(c.clusters[b].size, c.clusters[a].size) })
	for _, id := range h.accepted {
		count := float64(counts[id])
		node[id] = out.Add(node[h.parent[id]], Percent(count/float64(c.trees)), c.clusters[id].length/count)
	}
	for id, name := range names {
		out.Add(node[h.parent[id]], name, c.clusters[id].length/float64(c.trees))
	}
	return out.Ladderised()
}

// hierarchy is a tree of compatible clusters, built by inserting one at a time.
// Its arrays are indexed by cluster, with one more place for the root.
type hierarchy struct {
	clusters []cluster
	parent   []int32 // -1 for a cluster that is not in the tree
	accepted []int32 // the non-trivial clusters that are

	covered []int32 // how many of its taxa belong to the cluster being inserted
	touched []int32
	pieces  []int32
}

// nest builds the consensus of some of the trees, given how many of them have each cluster.
func (c *Counter) nest(counts []int32, trees int, threshold float64) *hierarchy {
	taxa, root := len(c.taxa.Names()), int32(len(c.clusters))
	var candidates []int32
	for id := int32(taxa); id < root; id++ {
		if int(counts[id]) == trees || float64(counts[id])/float64(trees) > threshold {
			candidates = append(candidates, id)
		}
	}
	// A majority's splits never conflict, so they can go from the smallest up, which is cheapest.
	rank := func(id int32) int32 { return min(counts[id], int32(trees/2+1)) }
	slices.SortFunc(candidates, func(a, b int32) int {
		if rank(a) != rank(b) {
			return cmp.Compare(rank(b), rank(a))
		}
		x, y := &c.clusters[a], &c.clusters[b]
		return cmp.Or(cmp.Compare(x.size, y.size), x.key.Compare(y.key))
	})

	h := &hierarchy{clusters: c.clusters, parent: slices.Repeat([]int32{-1}, int(root)+1), covered: make([]int32, root+1)}
	for id := range taxa {
		h.parent[id] = root
	}
	for _, id := range candidates {
		if len(h.accepted) == taxa-3 {
			break
		}
		h.insert(id)
	}
	return h
}

// insert adds a cluster if it fits, that is, if it is a union of children of one node.
func (h *hierarchy) insert(id int32) {
	root := int32(len(h.clusters))
	h.touched, h.pieces = h.touched[:0], h.pieces[:0]
	inside := h.clusters[id].inside
	for i := 0; i < len(inside); i++ {
		piece := inside[i].id
		if h.parent[piece] < 0 {
			continue
		}
		i += int(inside[i].below)
		// A node whose children are all inside is inside too.
		for {
			up := h.parent[piece]
			h.pieces = append(h.pieces, piece)
			if h.covered[up] == 0 {
				h.touched = append(h.touched, up)
			}
			if h.covered[up] += h.clusters[piece].size; up == root || h.covered[up] < h.clusters[up].size {
				break
			}
			piece = up
		}
	}

	host, partial := root, 0
	for _, n := range h.touched {
		if n == root || h.covered[n] < h.clusters[n].size {
			host = n
			partial++
		}
		h.covered[n] = 0
	}
	if partial > 1 {
		return
	}
	for _, piece := range h.pieces {
		if h.parent[piece] == host {
			h.parent[piece] = id
		}
	}
	h.parent[id] = host
	h.accepted = append(h.accepted, id)
}
