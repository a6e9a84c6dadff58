package dtm

import "phylo/internal/topology"

// graph is a tree under construction, as each vertex's neighbours. The first vertices are the taxa.
type graph [][]int32

func (g *graph) add() int32 {
	*g = append(*g, nil)
	return int32(len(*g) - 1)
}

func (g graph) link(u, v int32) { g[u], g[v] = append(g[u], v), append(g[v], u) }

// tree drops the branches that lead to no taxon, and resolves the polytomies.
func (g graph) tree(taxa int) *topology.Tree {
	b := topology.NewBuilder(taxa, 1)
	var build func(v, from int32) topology.Arc
	build = func(v, from int32) topology.Arc {
		clade := topology.None
		if int(v) < taxa {
			clade = topology.Edge(v).Arc()
		}
		for _, next := range g[v] {
			if next != from {
				clade = b.Join(clade, build(next, v))
			}
		}
		return clade
	}
	return b.Finish(build(0, -1))
}

// nodeOf names the node that an arc leaves, by the least arc that leaves it.
func nodeOf(t *topology.Tree, a topology.Arc) topology.Arc {
	if t.IsTip(a) {
		return a
	}
	left, right := t.Children(a)
	return min(a, left.Reverse(), right.Reverse())
}
