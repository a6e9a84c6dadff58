package topology

import "phylo/internal/split"

// EdgesBySplit returns the edge that makes each of the tree's splits.
func (t *Tree) EdgesBySplit() map[split.Key]Edge {
	edges := make(map[split.Key]Edge, t.Edges())
	for e, key := range t.Splits() {
		edges[key] = Edge(e)
	}
	return edges
}
