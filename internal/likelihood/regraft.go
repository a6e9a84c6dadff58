package likelihood

import (
	"slices"

	"phylo/internal/topology"
)

// ScoreRegrafts returns the gain in log-likelihood from moving a subtree to the
// middle of each wanted edge of a walk, with no length refitted. Wanted must
// ascend. The result is valid until the next call.
func (e *Engine) ScoreRegrafts(subtree topology.Arc, walk []topology.Regraft, wanted []int32) []float64 {
	// An edge is needed if the path to a wanted one runs through it.
	e.needed = slices.Grow(e.needed[:0], len(walk))[:len(walk)]
	clear(e.needed)
	for _, i := range wanted {
		for i = walk[i].Parent; i >= 0 && !e.needed[i]; i = walk[i].Parent {
			e.needed[i] = true
		}
	}

	p, q := e.tree.Children(subtree.Reverse())
	moved, fromP, fromQ := e.message(subtree), e.message(p), e.message(q)
	if e.residents != nil { // what the skipped part reads must be there beforehand
		for i, r := range walk {
			if isWanted := slices.Contains(wanted, int32(i)); isWanted {
				e.end(r.Target, e.message)
			} else if !e.needed[i] {
				continue
			}
			e.message(r.Sibling)
		}
	}
	const near, far, levels = 0, 1, 2 // scratch vectors
	// Where the subtree has no data, its place makes no difference.
	e.planSkip(moved, func() {
		e.plan(opMeet, 0, moved, fromP, fromQ)
		side, next := topology.Arc(-1), wanted
		for i := 0; len(next) > 0; i++ {
			r, isWanted := &walk[i], i == int(next[0])
			if !isWanted && !e.needed[i] {
				continue
			}
			if r.Depth == 1 && r.Through != side {
				other := fromP
				if side = r.Through; side == p {
					other = fromQ
				}
				e.planJoin(temporary(levels), other, operand{}, side.Edge(), false)
			}
			rest, sibling, edge := temporary(levels+int(r.Depth)-1), e.storedMessage(r.Sibling), r.Target.Edge()
			if isWanted {
				beyond := operand{tipHalfway, int32(edge)}
				if !e.tree.IsTip(r.Target) {
					left, right := e.end(r.Target, e.storedMessage)
					beyond = e.planJoin(temporary(far), left, right, edge, true)
				}
				e.plan(opMeet, 0, moved, beyond, e.planJoin(temporary(near), rest, sibling, edge, true))
				next = next[1:]
			}
			if e.needed[i] {
				e.planJoin(temporary(levels+int(r.Depth)), rest, sibling, edge, false)
			}
		}
	})
	e.run(e.working, nil)

	e.gains = slices.Grow(e.gains[:0], len(wanted))[:len(wanted)]
	staying := total(e.working.tiles, 0)
	for i := range e.gains {
		e.gains[i] = total(e.working.tiles, i+1) - staying
	}
	return e.gains
}
