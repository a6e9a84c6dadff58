package split

import (
	"context"
	"slices"
)

// A node claims the quartet ab|cd if a and b lie beyond two of its branches and
// both c and d beyond a third. A resolved quartet is claimed twice in a tree,
// once from each end, and an unresolved one never (Bryant et al. 2000).
//
// For a node of each tree, make a table whose cell (i, j) counts the taxa that
// lie beyond branch i of the first and branch j of the second. The claims that
// the two nodes agree and disagree on are polynomials in that table.

// quartetCounter holds the scratch space for comparing regions.
type quartetCounter struct {
	taxa   uint64
	colour []int32  // by leaf: the branch of the first tree's node that it lies beyond
	rows   []uint64 // taxa of each colour

	cells  []cell // the colours in each finished subtree, as a stack of runs
	starts []int  // where each run starts
	sum    []uint64
	table  table
}

// differences returns four times the number of quartets that differ between
// two regions with the same leaves.
func (q *quartetCounter) differences(ctx context.Context, a, b region) (uint64, error) {
	binary := a.isBinary() && b.isBinary()
	var claims, agreed, opposed uint64
	err := q.eachNode(ctx, a, func() {
		claims += q.claims()
		if binary {
			agreed += q.agreedBinary(b)
			return
		}
		same, different := q.compareNode(b)
		agreed, opposed = agreed+same, opposed+different
	})
	if binary || err != nil {
		return 2 * (claims - agreed), err
	}
	// A quartet resolved in different ways is among the unmatched claims of both
	// trees, so it must be taken off once. Its two claims in each make four opposed pairs.
	err = q.eachNode(ctx, b, func() { claims += q.claims() })
	return 2*(claims-2*agreed) - opposed, err
}

// eachNode colours the leaves around each inner node in turn, and calls visit.
// Each branch of the node has a colour, counting from 0.
func (q *quartetCounter) eachNode(ctx context.Context, g region, visit func()) error {
	var starts []int // of the finished subtrees
	for at, node := range g {
		if node.children == 0 {
			starts = append(starts, at)
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		first := len(starts) - int(node.children)
		bounds := append(starts[first:], at)
		q.rows = append(q.rows[:0], 0)
		q.paint(g[:bounds[0]])
		q.paint(g[at:])
		for i := range node.children {
			if q.rows[len(q.rows)-1] > 0 {
				q.rows = append(q.rows, 0)
			}
			q.paint(g[bounds[i]:bounds[i+1]])
		}
		visit()
		starts = starts[:first+1]
	}
	return nil
}

// paint gives the newest colour to the leaves in part.
func (q *quartetCounter) paint(part region) {
	colour := int32(len(q.rows) - 1)
	for _, item := range part {
		if item.children == 0 {
			q.colour[item.leaf] = colour
			q.rows[colour] += uint64(item.taxa)
		}
	}
}

func pairs(n uint64) uint64 { return n * (n - 1) / 2 }

// claims counts the claims of the coloured node.
func (q *quartetCounter) claims() (count uint64) {
	var within uint64
	for _, size := range q.rows {
		within += pairs(size)
	}
	for _, size := range q.rows {
		count += pairs(size) * (pairs(q.taxa-size) - (within - pairs(size)))
	}
	return count
}

// agreedBinary counts the claims of the coloured node that b makes too, when
// every table is three by three.
func (q *quartetCounter) agreedBinary(b region) (count uint64) {
	all0, all1, all2 := q.rows[0], q.rows[1], q.rows[2]
	stack, top := slices.Grow(q.sum[:0], 3*len(b))[:3*len(b)], 0
	for _, item := range b {
		if item.children == 0 {
			stack[top], stack[top+1], stack[top+2] = 0, 0, 0
			stack[top+int(q.colour[item.leaf])] = uint64(item.taxa)
			top += 3
			continue
		}
		top -= 3
		two := (*[6]uint64)(stack[top-3:])
		x0, x1, x2, y0, y1, y2 := two[0], two[1], two[2], two[3], two[4], two[5]
		two[0], two[1], two[2] = x0+y0, x1+y1, x2+y2
		z0, z1, z2 := all0-two[0], all1-two[1], all2-two[2]
		count += pairs(x0)*(y1*z2+y2*z1) + pairs(x1)*(y0*z2+y2*z0) + pairs(x2)*(y0*z1+y1*z0) +
			pairs(y0)*(x1*z2+x2*z1) + pairs(y1)*(x0*z2+x2*z0) + pairs(y2)*(x0*z1+x1*z0) +
			pairs(z0)*(x1*y2+x2*y1) + pairs(z1)*(x0*y2+x2*y0) + pairs(z2)*(x0*y1+x1*y0)
	}
	q.sum = stack
	return count
}

// compareNode sets the coloured node against every node of b, of any degree.
func (q *quartetCounter) compareNode(b region) (agreed, opposed uint64) {
	q.cells, q.starts = q.cells[:0], q.starts[:0]
	for _, item := range b {
		if item.children == 0 {
			q.starts = append(q.starts, len(q.cells))
			q.cells = append(q.cells, cell{q.colour[item.leaf], uint64(item.taxa)})
			continue
		}
		first := len(q.starts) - int(item.children)
		start := q.starts[first]
		q.sum = zeroed(q.sum, len(q.rows))
		for _, c := range q.cells[start:] {
			q.sum[c.index] += c.taxa
		}
		// The children's runs are the table's columns; what they leave is one more.
		q.starts = append(q.starts, len(q.cells))
		for i, below := range q.sum {
			if below < q.rows[i] {
				q.cells = append(q.cells, cell{int32(i), q.rows[i] - below})
			}
		}
		q.starts = append(q.starts, len(q.cells))
		same, different := q.table.count(sparse{q.cells, q.starts[first:]}, q.rows, q.taxa)
		agreed, opposed = agreed+same, opposed+different

		q.cells, q.starts = q.cells[:start], q.starts[:first+1]
		for i, below := range q.sum {
			if below > 0 {
				q.cells = append(q.cells, cell{int32(i), below})
			}
		}
	}
	return agreed, opposed
}

func zeroed[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}
