package simulate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"phylo/internal/tree"
)

// Tree returns a rooted, clocklike tree of two or more taxa, grown by the Yule
// (pure birth) process and scaled so that its branches average meanLength.
// The tips are named t1, t2 and so on, with zeros in front to give one width,
// in an order that says nothing about the tree.
func Tree(taxa int, meanLength float64, rng *rand.Rand) *tree.Tree {
	t := tree.New()
	born := make([]float64, 1, 2*taxa-1) // when the branch above each node began
	living := append(make([]tree.Node, 0, taxa), t.Root())
	now, total := 0.0, 0.0
	for len(living) < taxa {
		i := rng.IntN(len(living))
		parent := living[i]
		t.SetLength(parent, now-born[parent])
		living[i] = t.Add(parent, "", 0)
		living = append(living, t.Add(parent, "", 0))
		born = append(born, now, now)
		// The tree is seen just before its next split, so that no tip has length zero.
		growth := rng.ExpFloat64()
		now, total = now+growth/float64(len(living)), total+growth
	}
	width := len(strconv.Itoa(taxa))
	for i, number := range rng.Perm(taxa) {
		t.SetLength(living[i], now-born[living[i]])
		t.SetName(living[i], fmt.Sprintf("t%0*d", width, number+1))
	}
	t.SetLength(t.Root(), math.NaN())
	scale := meanLength * float64(t.Len()-1) / total
	for n := tree.Node(1); int(n) < t.Len(); n++ {
		t.SetLength(n, t.Length(n)*scale)
	}
	return t
}

// AddOutgroup hangs a tip from the root of a clocklike tree, half as far again from it as the other tips are.
func AddOutgroup(t *tree.Tree, name string) {
	height := 0.0
	for node := t.FirstChild(t.Root()); node != tree.None; node = t.FirstChild(node) {
		height += t.Length(node)
	}
	t.Add(t.Root(), name, 1.5*height)
}

// Unclock multiplies each branch by its own lognormal rate, of mean 1, whose logarithm has the given standard deviation.
func Unclock(t *tree.Tree, spread float64, rng *rand.Rand) {
	for n := tree.Node(1); int(n) < t.Len(); n++ {
		t.SetLength(n, t.Length(n)*math.Exp(spread*rng.NormFloat64()-spread*spread/2))
	}
}
