package topology

// WithSets returns a copy of the complete tree whose sets of lengths are the given ones of t, which may repeat.
func (t *Tree) WithSets(sets ...int) *Tree {
	s := State{Next: t.state.Next}
	for e := range Edge(len(t.state.Next) / 2) {
		for _, set := range sets {
			s.Lengths = append(s.Lengths, t.Length(e, set))
		}
	}
	return Restored(s)
}
