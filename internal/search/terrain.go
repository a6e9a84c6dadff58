package search

import (
	"context"
	"math/rand/v2"
	"slices"

	"phylo/internal/split"
	"phylo/internal/topology"
)

// Edges are graded by what the better of their two interchanges loses.
const (
	weakLoss = 12 // below it, an edge is a target for kicks
	firmLoss = 30 // above it, kicks move nothing across the edge
	// strongShare is how many of the other edges get as many kicks as one weak edge.
	strongShare = 12
)

// terrain is what kicks know of the tree that they start from.
type terrain struct {
	targets []topology.Edge // in the order of the tree
	firm    []bool          // by edge
	splits  map[split.Key]bool
}

// survey grades the inner edges, and picks the weak ones and a sample of the others as targets.
func (members crew) survey(ctx context.Context, rng *rand.Rand) (*terrain, error) {
	const chunk = 64
	t := members[0].tree
	edges, weak := t.InnerEdges(), make([]bool, t.Edges())
	ground := &terrain{firm: make([]bool, t.Edges()), splits: map[split.Key]bool{}}
	err := members.share(ctx, (len(edges)+chunk-1)/chunk, func(c *climber, task int) {
		for _, e := range edges[task*chunk : min((task+1)*chunk, len(edges))] {
			loss := c.strength(e)
			weak[e], ground.firm[e] = loss < weakLoss, loss > firmLoss
		}
	})
	ground.targets = slices.DeleteFunc(slices.Clone(edges), func(e topology.Edge) bool { return !weak[e] && rng.IntN(strongShare) != 0 })
	if len(ground.targets) == 0 {
		ground.targets = edges
	}
	return ground, err
}

// follow takes up the splits that the tree has now.
func (ground *terrain) follow(t *topology.Tree) {
	clear(ground.splits)
	for _, key := range t.Splits()[t.Taxa():] {
		ground.splits[key] = true
	}
}

// isNovel reports whether the kick in progress made an arc's split.
func (c *climber) isNovel(a topology.Arc) bool {
	return !c.tree.IsPendant(a.Edge()) && !c.terrain.splits[c.keys.Split(a.Edge())]
}

// isFence reports whether a kick is in progress and may move nothing across an arc.
func (c *climber) isFence(a topology.Arc) bool {
	return c.terrain != nil && c.terrain.firm[a.Edge()] && !c.isNovel(a)
}
