package topology

import (
	"cmp"
	"encoding/json"
	"slices"
)

// Patch is the net effect of a trial. It can be applied to any copy of the tree,
// also one that has since changed elsewhere.
type Patch struct{ before, after []change }

// storedChange is one change of a Patch in a checkpoint.
type storedChange struct {
	Place   [2]int32 // arc and set
	Next    [2]Arc
	Lengths [2]float64
}

// MarshalJSON lets checkpoints hold patches.
func (p Patch) MarshalJSON() ([]byte, error) {
	stored := make([]storedChange, len(p.before))
	for i, c := range p.before {
		stored[i] = storedChange{[2]int32{int32(c.arc), c.set}, [2]Arc{c.next, p.after[i].next}, [2]float64{c.length, p.after[i].length}}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (p *Patch) UnmarshalJSON(data []byte) error {
	var stored []storedChange
	err := json.Unmarshal(data, &stored)
	for _, s := range stored {
		p.before = append(p.before, change{Arc(s.Place[0]), s.Next[0], s.Place[1], s.Lengths[0]})
		p.after = append(p.after, change{Arc(s.Place[0]), s.Next[1], s.Place[1], s.Lengths[1]})
	}
	return err
}

// Patch returns the effect so far of the latest open trial.
func (t *Tree) Patch() Patch {
	changes := slices.Clone(t.journal[t.trials[len(t.trials)-1]:])
	order := func(a, b change) int { return cmp.Or(cmp.Compare(a.arc, b.arc), cmp.Compare(a.set, b.set)) }
	slices.SortStableFunc(changes, order)
	var p Patch
	for _, first := range slices.CompactFunc(changes, func(a, b change) bool { return order(a, b) == 0 }) {
		if now := t.read(first); now != first {
			p.before, p.after = append(p.before, first), append(p.after, now)
		}
	}
	return p
}

// Apply makes the edits of p within an open trial. If they clash with others made
// since, it changes nothing and returns false. Lengths changed since are left alone.
func (t *Tree) Apply(p Patch) bool {
	start := len(t.journal)
	intact := true
	for i, c := range p.before {
		if t.read(c) == c {
			t.journal = append(t.journal, c)
			t.write(p.after[i])
		} else if c.set < 0 {
			intact = false
		}
	}
	// Two sound patches can still put each of two subtrees inside the other.
	if !intact || !t.isTree() {
		t.revert(start)
		t.journal = t.journal[:start]
		return false
	}
	t.announce(t.journal[start:])
	for _, c := range t.journal[start:] {
		if c.set < 0 { // one arc of a changed node may have kept its successor
			t.nodeChanged(c.arc)
		}
	}
	return true
}

// isTree reports whether every inner node has three edges, and one walk covers them all.
func (t *Tree) isTree() bool {
	left, next := t.Edges(), t.state.Next
	for stack := []Arc{t.Top()}; len(stack) > 0; left-- {
		a := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; t.IsTip(a) {
			continue
		}
		if left < 0 || next[next[next[a]]] != a {
			return false
		}
		stack = append(stack, next[a].Reverse(), next[next[a]].Reverse())
	}
	return left == 0
}
