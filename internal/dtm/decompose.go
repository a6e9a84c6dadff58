package dtm

import (
	"slices"

	"phylo/internal/topology"
)

// Decompose divides the guide's taxa into subsets of at most maxSize, in the order of
// their first taxa, as topology.Tree.Divide does. Each has the tree that the guide gives it.
func Decompose(guide *topology.Tree, maxSize int, scars []topology.Edge) (subsets []Subset) {
	index := topology.NewIndex(guide)
	for _, taxa := range guide.Divide(maxSize, scars) {
		slices.Sort(taxa)
		subsets = append(subsets, Subset{taxa, index.Induced(taxa)})
	}
	sortSubsets(subsets)
	return subsets
}

func sortSubsets(subsets []Subset) {
	slices.SortFunc(subsets, func(a, b Subset) int { return a.Taxa[0] - b.Taxa[0] })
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
