package split

import (
	"context"

	"phylo/internal/tree"
)

// MaxQuartetTaxa is the most taxa for which quartets are counted. Four times
// their number must fit in 64 bits; intermediate sums may wrap round harmlessly.
const MaxQuartetTaxa = 100_000

// QuartetCount returns the number of sets of four among n taxa.
func QuartetCount(n int) float64 {
	x := float64(n)
	return x * (x - 1) / 2 * (x - 2) / 3 * (x - 3) / 4
}

// Quartets returns the quartet distance from the reference to t: the number of
// sets of four taxa that the trees arrange differently, an unresolved
// arrangement differing from every resolved one (Estabrook et al. 1985).
//
// The splits that the trees share cut both into matching regions, and any four
// taxa that they disagree on meet in just one of these. Each region takes time
// quadratic in its size, so similar trees take nearly linear time. Memory is linear.
func (r *Reference) Quartets(ctx context.Context, t *tree.Tree) (uint64, error) {
	s, err := newSides(t.Unrooted(), r.taxa)
	if err != nil {
		return 0, err
	}
	if s.size[0] > MaxQuartetTaxa {
		return 0, t.Errorf(0, "the tree has %d taxa, and quartets are counted for at most %d", s.size[0], MaxQuartetTaxa)
	}
	ours, theirs := make([]bool, r.sides.Len()), make([]bool, s.Len())
	for n := tree.Node(1); int(n) < s.Len(); n++ {
		if twin, ok := r.nodeOf[s.split(n)]; ok {
			ours[twin], theirs[n] = true, true
		}
	}
	leaves := map[Key]int32{}
	first, second := r.sides.regions(ours, leaves), s.regions(theirs, leaves)
	holding := make([]region, len(leaves))
	for _, g := range second {
		for _, item := range g {
			if item.children == 0 {
				holding[item.leaf] = g
			}
		}
	}

	counter := quartetCounter{taxa: uint64(s.size[0]), colour: make([]int32, len(leaves))}
	var fourfold uint64
	for _, a := range first {
		if a.isStar() && holding[a[0].leaf].isStar() {
			continue
		}
		count, err := counter.differences(ctx, a, holding[a[0].leaf])
		if err != nil {
			return 0, err
		}
		fourfold += count
	}
	return fourfold / 4, nil
}

// region is a connected part of a tree, listed in post-order. Each branch that
// leaves it is a leaf, standing for all the taxa beyond.
type region []regionNode

type regionNode struct {
	children int32 // 0 for a leaf
	leaf     int32 // a leaf's number, the same in both trees
	taxa     int32 // how many a leaf stands for
}

func (g region) isStar() bool { return int(g[len(g)-1].children) == len(g)-1 }

// isBinary reports whether every node joins three branches: d leaves need d-2 such nodes.
func (g region) isBinary() bool {
	leaves := 0
	for _, item := range g {
		if item.children == 0 {
			leaves++
		}
	}
	return len(g) == 2*leaves-2
}

// regions cuts the tree at the branch above each marked node; every tip is
// marked. Leaves are numbered through the map, by the taxa that they stand for.
func (s *sides) regions(cut []bool, leaves map[Key]int32) []region {
	if s.size[0] < 4 {
		return nil
	}
	home, count := make([]int32, s.Len()), int32(1)
	for n := tree.Node(1); int(n) < s.Len(); n++ {
		if home[n] = home[s.Parent(n)]; cut[n] && !s.IsTip(n) {
			home[n] = count
			count++
		}
	}
	regions, children := make([]region, count), make([]int32, s.Len())
	addLeaf := func(n tree.Node, beyond Key, taxa int32) {
		if _, ok := leaves[beyond]; !ok {
			leaves[beyond] = int32(len(leaves))
		}
		regions[home[n]] = append(regions[home[n]], regionNode{leaf: leaves[beyond], taxa: taxa})
	}
	for _, n := range s.PostOrder() {
		if !s.IsTip(n) {
			if cut[n] {
				addLeaf(n, s.key[0].Xor(s.key[n]), s.size[0]-s.size[n])
				children[n]++
			}
			regions[home[n]] = append(regions[home[n]], regionNode{children: children[n]})
		}
		if cut[n] {
			addLeaf(s.Parent(n), s.key[n], s.size[n])
		}
		if n != s.Root() {
			children[s.Parent(n)]++
		}
	}
	return regions
}
