package likelihood

import (
	"math"
	"slices"

	"phylo/internal/alphabet"
	"phylo/internal/kernel"
	"phylo/internal/topology"
)

// Profile is the likelihood of a subtree at its root, in one partition. As a taxon
// of a smaller tree it stands for that subtree exactly, for as long as the model stays.
type Profile struct {
	// row has each pattern's likeliest state, for parsimony, or is missing where the subtree says nothing.
	row []alphabet.Code

	// By pattern, category and state. The constant patterns of +ASC follow the data's.
	values    []float32
	exponents []int32
	common    []uint32 // by pattern: the states that every taxon of the whole tree allows
}

// profiles returns, by edge and partition, the subtrees at both ends of some inner
// edges: first the one behind the edge's first arc. It costs about two evaluations,
// and stores nothing else.
func (e *Engine) profiles(edges []topology.Edge) [][2][]*Profile {
	profiles := make([][2][]*Profile, len(edges))
	position := map[topology.Edge]int{}
	for i, edge := range edges {
		position[edge] = i
	}
	partOf, seen := map[*part]int{}, map[*tile]*int{}
	for i, p := range e.parts {
		partOf[p] = i
		common := make([]uint32, len(p.Patterns.Weights))
		for _, t := range p.all {
			seen[t] = new(int)
			for site := range min(len(t.patterns), len(t.common)) {
				common[t.patterns[site]] = t.common[site]
			}
		}
		states := p.Patterns.Alphabet.States
		cells := (len(common) + states) * p.categories
		for j := range 2 * len(edges) {
			profile := &Profile{make([]alphabet.Code, len(common)), make([]float32, cells*states), make([]int32, cells), common}
			profiles[j/2][j%2] = append(profiles[j/2][j%2], profile)
		}
	}
	order := e.planProfiles(position)
	e.run(e.whole, func(t *tile, a, b, _ kernel.Buffer) {
		arc := order[*seen[t]]
		*seen[t]++
		t.record(profiles[position[arc.Edge()]][arc&1][partOf[t.part]], a, b)
	})
	return profiles
}

// planProfiles plans an inspection of both arcs of each wanted edge, and returns their order.
// The pass from the root follows only the paths to those edges, and recomputes what hangs from them.
func (e *Engine) planProfiles(wanted map[topology.Edge]int) (order []topology.Arc) {
	t := e.tree
	sizes, leads := make([]int32, t.Edges()), make([]bool, t.Edges())
	for _, a := range slices.Backward(t.PreOrder(nil, t.Top())) {
		if _, leads[a.Edge()] = wanted[a.Edge()]; !t.IsTip(a) {
			left, right := t.Children(a)
			sizes[a.Edge()] = 1 + sizes[left.Edge()] + sizes[right.Edge()]
			leads[a.Edge()] = leads[a.Edge()] || leads[left.Edge()] || leads[right.Edge()]
		}
	}
	children := func(a topology.Arc) (larger, smaller topology.Arc) {
		if larger, smaller = t.Children(a); sizes[larger.Edge()] < sizes[smaller.Edge()] {
			return smaller, larger
		}
		return larger, smaller
	}
	inspect := func(a topology.Arc, one, other operand) {
		if _, found := wanted[a.Edge()]; found {
			e.plan(opInspect, 0, one, other)
			order = append(order, a)
		}
	}

	// The messages into a node at which paths part are kept for the way back.
	const stack = 64 // slots, which is more than twice log₂ of any size
	kept := map[topology.Edge]operand{}
	var up func(a topology.Arc, slot int, keep bool) operand
	up = func(a topology.Arc, slot int, keep bool) operand {
		if t.IsTip(a) {
			return e.storedMessage(a)
		}
		larger, smaller := children(a)
		part := leads[smaller.Edge()] || leads[larger.Edge()] && sizes[smaller.Edge()] > stack
		one, other := up(larger, slot, leads[smaller.Edge()]), up(smaller, slot+1, part)
		inspect(a, one, other)
		dst := temporary(slot)
		if keep {
			dst = temporary(stack + len(kept))
			kept[a.Edge()] = dst
		}
		return e.planJoin(dst, one, other, a.Edge(), false)
	}
	up(t.Top(), 0, false)

	var down func(a topology.Arc, above operand, slot int)
	down = func(a topology.Arc, above operand, slot int) {
		larger, smaller := children(a)
		// The larger comes last and takes over the slot, so that few are in use.
		for i, pair := range [2][2]topology.Arc{{smaller, larger}, {larger, smaller}} {
			if next, sibling := pair[0], pair[1]; leads[next.Edge()] {
				beside, found := kept[sibling.Edge()]
				if !found {
					beside = up(sibling, slot+1, false)
				}
				inspect(next.Reverse(), above, beside)
				down(next, e.planJoin(temporary(slot+1-i), above, beside, next.Edge(), false), slot+1-i)
			}
		}
	}
	down(t.Top(), e.storedMessage(t.Top().Reverse()), 0)
	return order
}

// patternAt returns the place of one of the tile's sites in a profile, or -1 for a spare lane.
func (t *tile) patternAt(site int) int {
	switch {
	case site < len(t.patterns):
		return int(t.patterns[site])
	case t.patterns == nil && site < t.Patterns.Alphabet.States:
		return len(t.Patterns.Weights) + site
	}
	return -1
}

// record writes the product of two vectors to the tile's patterns of a profile.
func (t *tile) record(p *Profile, a, b kernel.Buffer) {
	states := t.Patterns.Alphabet.States
	_, weights := t.Model.Categories()
	sums := make([]float64, states)
	for site := 0; t.patternAt(site) >= 0; site++ {
		cell := t.patternAt(site) * t.categories
		values, exponents := p.values[cell*states:], p.exponents[cell:][:t.categories]
		for c := range exponents {
			lane := t.index(c*t.shape.Blocks*t.Lanes+site, 0, t.States+1)
			exponents[c] = int32(t.Precision.Exponent(a, lane+t.States*t.Lanes) + t.Precision.Exponent(b, lane+t.States*t.Lanes))
			for state := range states {
				values[c*states+state] = float32(t.Precision.Get(a, lane+state*t.Lanes) * t.Precision.Get(b, lane+state*t.Lanes))
			}
		}
		if t.patterns == nil {
			continue
		}
		clear(sums)
		for c, exponent := range exponents {
			scale := math.Ldexp(weights[c], int(exponent-slices.Max(exponents)))
			for state := range sums {
				sums[state] += scale * float64(values[c*states+state])
			}
		}
		most := slices.Max(sums)
		if p.row[t.patterns[site]] = t.Patterns.Alphabet.Missing(); slices.Min(sums) < 0.999*most {
			p.row[t.patterns[site]] = alphabet.Code(slices.Index(sums, most))
		}
	}
}

// loadProfiles gives the tile a vector for each taxon that is a profile and has data in it.
// It needs the tile's patterns, and replaces what the rows said of the invariant class.
func (t *tile) loadProfiles() {
	if t.Profiles == nil {
		return
	}
	states, width := t.Patterns.Alphabet.States, t.shape.Blocks*t.Lanes
	t.profiles = make([]kernel.Buffer, len(t.Profiles))
	for taxon, p := range t.Profiles {
		if p == nil {
			continue
		}
		for site := range min(len(t.patterns), len(t.common)) {
			t.common[site] = p.common[t.patterns[site]]
		}
		if t.codes[taxon] == nil {
			continue
		}
		v := t.vectorOf(t.shape.Categories*t.shape.Blocks, func(_, state int) bool { return state < states })
		for site := 0; t.patternAt(site) >= 0; site++ {
			for c := range t.shape.Categories {
				cell, lane := t.patternAt(site)*t.categories+t.first+c, t.index(c*width+site, 0, t.States+1)
				for state := range states {
					t.Precision.Put(v, lane+state*t.Lanes, float64(p.values[cell*states+state]))
				}
				t.Precision.PutExponent(v, lane+t.States*t.Lanes, int(p.exponents[cell]))
			}
		}
		t.profiles[taxon] = v
	}
}

func (t *tile) isProfile(tip operand) bool {
	return t.profiles != nil && !t.profiles[tip.index].IsNil()
}
