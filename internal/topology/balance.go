package topology

import "slices"

// Balance rearranges the inner edges that are shorter than negligible in every set, which
// the data cannot resolve, so that each joins the two smallest of its four subtrees. Under
// a Yule process a clade of n taxa has a chance in proportion to 1/(n-1) (Harding 1971).
func (t *Tree) Balance(negligible float64) {
	sizes := make([]int, len(t.state.Next)) // by arc
	arcs := t.PreOrder(nil, t.Top())
	var open []Edge
	for _, a := range slices.Backward(arcs) {
		if sizes[a] = 1; !t.IsTip(a) {
			left, right := t.Children(a)
			sizes[a] = sizes[left] + sizes[right]
		}
		sizes[a.Reverse()] = t.taxa - sizes[a]
		if e := a.Edge(); !t.IsPendant(e) && slices.Max(t.state.Lengths[int(e)*t.sets:][:t.sets]) < negligible {
			open = append(open, e)
		}
	}
	// Each interchange makes one split more lopsided and changes no other, so this ends.
	for changed := true; changed; {
		changed = false
		for _, e := range open {
			here, there := e.Arc(), e.Arc().Reverse()
			a, _ := t.Children(here)
			c, d := t.Children(there)
			smaller := func(size int) int { return min(size, t.taxa-size) }
			way, size := 0, sizes[a]+sizes[c]
			if other := sizes[a] + sizes[d]; smaller(other) < smaller(size) {
				way, size = 1, other
			}
			if smaller(size) < smaller(sizes[here]) {
				t.Interchange(e, way)
				sizes[here], sizes[there], changed = size, t.taxa-size, true
			}
		}
	}
}
