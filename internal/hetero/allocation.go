package hetero

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/branchwise"
	"phylo/internal/models"
	"phylo/internal/topology"
)

const (
	// roughly is the tolerance of the fits within a search.
	roughly = 0.05
	// finalists is how many of the new classes that the gradient favours are fitted.
	finalists = 3
)

// allocator searches for which branches share a vector. All partitions have the same
// classes. It maximises the log-likelihood less BIC's penalty for each parameter and,
// for each place where the class changes, the logarithm of the places that it could have been.
type allocator struct {
	*branchwise.Model
	maxClasses int
	parents    []int
	// The penalties for a parameter and for a change of class.
	parameter, shift float64
}

func newAllocator(m *branchwise.Model, maxClasses int) *allocator {
	sites := 0
	for i := range m.Parts {
		sites += len(m.Partition(i).Patterns.Columns)
	}
	return &allocator{m, maxClasses, m.Parents(), math.Log(float64(sites)) / 2, math.Log(2 * float64(len(m.Branches())))}
}

// varying lists the partitions whose vectors of an aspect have anything to vary.
func varying(m *branchwise.Model, aspect models.Aspect) (vectors []*branchwise.Vectors) {
	for i := range m.Parts {
		if v := &m.Parts[i].Vectors[aspect]; len(v.Logs[0]) > 1 {
			vectors = append(vectors, v)
		}
	}
	return vectors
}

// ClassesOf returns each node's class.
func ClassesOf(m *branchwise.Model, aspect models.Aspect) []int {
	if vectors := varying(m, aspect); vectors != nil {
		return vectors[0].Of
	}
	return m.Parts[0].Vectors[aspect].Of
}

// allocate gives every partition the classes in of, renumbered so that none is empty.
func allocate(m *branchwise.Model, aspect models.Aspect, of []int) {
	nodes, dense := m.Nodes(aspect), make([]int, len(of))
	var used []int
	for _, node := range nodes {
		used = append(used, of[node])
	}
	slices.Sort(used)
	used = slices.Compact(used)
	for _, node := range nodes {
		dense[node] = slices.Index(used, of[node])
	}
	for _, v := range varying(m, aspect) {
		v.Allocate(dense, nodes)
	}
	m.Update()
}

// shifts counts the places where an aspect's class changes.
func shifts(t *branchwise.Tree, parents, of []int, aspect models.Aspect) (count int) {
	var atRoot []int
	for edge, parent := range parents {
		switch {
		case t.Absent[edge]:
		case parent == t.RootNode() && aspect == models.Exchange:
			if !slices.Contains(atRoot, of[edge]) {
				atRoot = append(atRoot, of[edge])
			}
		case of[edge] != of[parent]:
			count++
		}
	}
	return count + max(len(atRoot)-1, 0)
}

// penalty is that of the model's classes.
func (a *allocator) penalty() float64 {
	penalty := a.parameter * float64(a.FreeParameters())
	for aspect := range models.Aspects {
		penalty += a.shift * float64(shifts(a.Tree, a.parents, ClassesOf(a.Model, aspect), aspect))
	}
	return penalty
}

// groups lists the sets of nodes that may change class together: each node alone,
// and each with those below it that its class reaches without a break.
func (a *allocator) groups(aspect models.Aspect) (groups [][]int) {
	of, below := ClassesOf(a.Model, aspect), make([][]int, a.RootNode()+1)
	for _, e := range slices.Backward(a.Branches()) {
		node, parent := int(e), a.parents[e]
		groups = append(groups, []int{node})
		if below[node] = append([]int{node}, below[node]...); len(below[node]) > 1 {
			groups = append(groups, below[node])
		}
		if of[node] == of[parent] {
			below[parent] = append(below[parent], below[node]...)
		}
	}
	if aspect == models.Composition {
		groups = append(groups, []int{a.RootNode()})
	}
	return groups
}

// search improves the classes of some aspects, each of which ends with two or more.
func (a *allocator) search(ctx context.Context, aspects ...models.Aspect) {
	value := a.Fit(ctx, roughly, true)
	for changed := true; changed && ctx.Err() == nil; {
		changed = false
		for _, aspect := range aspects {
			for before := math.Inf(-1); value-a.penalty() > before && a.reassign(aspect); changed = changed || value-a.penalty() > before+roughly {
				before = value - a.penalty()
				value = a.Fit(ctx, roughly, true)
			}
			if classes := slices.Max(ClassesOf(a.Model, aspect)) + 1; classes < a.maxClasses {
				var added bool
				value, added = a.addClass(ctx, aspect, value, classes == 1)
				changed = changed || added
			}
		}
	}
}

// reassign moves groups to other classes wherever that pays with the values as they are.
func (a *allocator) reassign(aspect models.Aspect) (moved bool) {
	vectors, of := varying(a.Model, aspect), ClassesOf(a.Model, aspect)
	sizes := make([]int, len(vectors[0].Logs))
	for _, node := range a.Nodes(aspect) {
		sizes[of[node]]++
	}
	if len(sizes) == 1 {
		return false
	}
	refund := 0.0 // for a class that is left empty
	for _, v := range vectors {
		refund += a.parameter * float64(len(v.Logs[0])-1)
	}
	set := func(group []int, class int) {
		for _, node := range group {
			for _, v := range vectors {
				v.Of[node] = class
			}
			if node == a.RootNode() {
				a.Update()
			} else {
				a.UpdateEdge(topology.Edge(node))
			}
		}
	}
	score := func(group []int) float64 {
		near := topology.Edge(min(group[0], a.Edges()-1))
		return a.Engine().LogLikelihood(near) - a.shift*float64(shifts(a.Tree, a.parents, of, aspect))
	}
	present, classes := score([]int{0}), len(sizes)
	for _, group := range a.groups(aspect) {
		for to := range sizes {
			from, gain := of[group[0]], -roughly
			if to == from || sizes[to] == 0 || slices.ContainsFunc(group, func(node int) bool { return of[node] != from }) {
				continue
			}
			empties := sizes[from] == len(group)
			if empties && (classes == 2 || from == 0) {
				continue
			} else if empties {
				gain += refund
			}
			set(group, to)
			proposed := score(group)
			if !(proposed+gain > present) {
				set(group, from)
				continue
			}
			present, moved = proposed, true
			if sizes[from], sizes[to] = sizes[from]-len(group), sizes[to]+len(group); empties {
				classes--
			}
		}
	}
	if moved {
		allocate(a.Model, aspect, of)
	}
	return moved
}

// addClass gives a class of its own to the group that gains most by it, if that pays or is forced.
func (a *allocator) addClass(ctx context.Context, aspect models.Aspect, value float64, forced bool) (_ float64, added bool) {
	start := a.Snapshot()
	best, bestScore := start, value-a.penalty()+roughly
	if forced {
		bestScore = math.Inf(-1)
	}
	for _, of := range a.promising(aspect) {
		allocate(a.Model, aspect, of)
		if fitted := a.Fit(ctx, roughly, true); fitted-a.penalty() > bestScore {
			best, bestScore, value, added = a.Snapshot(), fitted-a.penalty(), fitted, true
		}
		a.Restore(start)
	}
	a.Restore(best)
	return value, added
}

// promising returns the few allocations with one more class that a score test favours.
// One gradient, with a vector on every node, serves all the groups.
func (a *allocator) promising(aspect models.Aspect) (allocations [][]int) {
	start, nodes, groups := a.Snapshot(), a.Nodes(aspect), a.groups(aspect)
	of := slices.Clone(ClassesOf(a.Model, aspect))
	sizes := make([]int, slices.Max(of)+1)
	for _, node := range nodes {
		sizes[of[node]]++
	}
	groups = slices.DeleteFunc(groups, func(group []int) bool { return len(group) == sizes[of[group[0]]] })
	for _, v := range varying(a.Model, aspect) {
		v.Separate(nodes)
	}
	a.Update()
	slopes, gains := a.NewSlopes(), make([]float64, len(groups))
	slopes.Clear()
	a.Differentiate(slopes, 1)
	for i := range a.Parts {
		v, counts, ofClass := &a.Parts[i].Vectors[aspect], a.Information(i, aspect, a.Lengths()), make([]float64, len(sizes))
		for _, node := range nodes {
			ofClass[of[node]] += counts[v.Of[node]]
		}
		for g := 0; len(v.Logs[0]) > 1 && g < len(groups); g++ {
			sum, count, first := make([]float64, len(v.Logs[0])), 0.0, groups[g][0]
			for _, node := range groups[g] {
				floats.Add(sum, slopes.Parts[i].Vectors[aspect].Logs[v.Of[node]])
				count += counts[v.Of[node]]
			}
			for j, mean := range branchwise.Simplex(nil, v.Logs[v.Of[first]]) {
				gains[g] += sum[j] * sum[j] / (2 * (0.5 + mean*count*(1-count/(ofClass[of[first]]+1))))
			}
		}
	}
	a.Restore(start)

	with := func(g int) []int {
		own := slices.Clone(of)
		for _, node := range groups[g] {
			own[node] = len(sizes)
		}
		return own
	}
	order := make([]int, len(groups))
	for g := range groups {
		order[g] = g
		gains[g] -= a.shift * float64(shifts(a.Tree, a.parents, with(g), aspect))
	}
	slices.SortStableFunc(order, func(g, h int) int { return cmp.Compare(gains[h], gains[g]) })
	for _, g := range order[:min(len(order), finalists)] {
		allocations = append(allocations, with(g))
	}
	return allocations
}
