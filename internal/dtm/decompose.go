package dtm

import (
	"slices"

	"phylo/internal/topology"
)

// Decompose divides the guide's taxa into subsets of at most maxSize, by cutting
// each piece that is too large at the branch that comes nearest to halving it.
// Each subset has the tree that the guide gives it.
func Decompose(guide *topology.Tree, maxSize int) (subsets []Subset) {
	index := topology.NewIndex(guide)
	var divide func(taxa []int)
	divide = func(taxa []int) {
		piece := index.Induced(taxa)
		if len(taxa) <= maxSize {
			subsets = append(subsets, Subset{taxa, piece})
			return
		}
		behind := make([]bool, piece.Taxa())
		for _, a := range piece.PreOrder(nil, centroid(piece, len(taxa))) {
			if piece.IsTip(a) {
				behind[a.Edge()] = true
			}
		}
		var near, far []int
		for i, taxon := range taxa {
			if behind[i] {
				far = append(far, taxon)
			} else {
				near = append(near, taxon)
			}
		}
		divide(near)
		divide(far)
	}
	divide(upTo(guide.Taxa()))
	return subsets
}

// centroid returns the first arc in post-order that has nearest to half of the taxa behind it.
func centroid(t *topology.Tree, taxa int) (best topology.Arc) {
	least := taxa
	var count func(a topology.Arc) int
	count = func(a topology.Arc) (behind int) {
		if !t.IsTip(a) {
			left, right := t.Children(a)
			behind = count(left) + count(right)
		} else if int(a.Edge()) < taxa {
			behind = 1
		}
		if excess := max(taxa-2*behind, 2*behind-taxa); excess < least {
			best, least = a, excess
		}
		return behind
	}
	count(t.Top())
	return best
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// border is an edge of a tree at which one subset's territory ends and another's begins.
type border struct {
	edge         topology.Edge
	above, below int
}

// borders gives each inner node to a subset by Fitch's algorithm, and lists the edges with different owners at their ends.
func borders(t *topology.Tree, seats []seat) (found []border) {
	const most = 16 // owners to choose from; a ladder of small subsets would gather them all
	arcs, choices := t.PreOrder(nil, t.Top()), make([][]int, t.Edges())
	for _, a := range slices.Backward(arcs) {
		if t.IsTip(a) {
			choices[a.Edge()] = []int{seats[a.Edge()].subset}
			continue
		}
		left, right := t.Children(a)
		one, other := choices[left.Edge()], choices[right.Edge()]
		own := slices.DeleteFunc(slices.Clone(one), func(i int) bool { return !slices.Contains(other, i) })
		if len(own) == 0 {
			own = slices.Concat(one[:min(len(one), most/2)], other[:min(len(other), most/2)])
		}
		choices[a.Edge()] = own
	}
	above := make([]int, t.Edges())
	above[t.Top().Edge()] = seats[0].subset
	for _, a := range arcs {
		owner := above[a.Edge()]
		if !slices.Contains(choices[a.Edge()], owner) {
			owner = choices[a.Edge()][0]
			found = append(found, border{a.Edge(), above[a.Edge()], owner})
		}
		if !t.IsTip(a) {
			left, right := t.Children(a)
			above[left.Edge()], above[right.Edge()] = owner, owner
		}
	}
	return found
}
