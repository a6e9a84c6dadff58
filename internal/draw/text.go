package draw

import (
	"bufio"
	"cmp"
	"io"
	"math"
	"slices"
	"strings"

	"phylo/internal/tree"
)

const defaultColumns = 50

// Text draws t with box-drawing characters. Every node has a row of its own,
// so no label can cover another, and memory does not grow with the picture.
func Text(w io.Writer, t *tree.Tree, o Options) error {
	o.Layout = Rectangular
	s := newShape(t, o)
	width := cmp.Or(o.Width, defaultColumns)
	column := s.columns(width)
	// upright counts the vertical lines that pass down each column.
	upright := make([]int, slices.Max(column)+1)
	out := bufio.NewWriter(w)
	var row []rune
	for _, n := range s.rows() {
		row = row[:0]
		for _, lines := range upright[:column[n]] {
			row = append(row, []rune{' ', '│'}[min(lines, 1)])
		}
		switch {
		case s.IsTip(n):
			row = append(row, '─')
		case n == s.Root():
			row = append(row, '│')
		default:
			row = append(row, '┤')
		}
		if p := s.Parent(n); p != tree.None {
			for i := column[p] + 1; i < column[n]; i++ {
				row[i] = '─'
			}
			switch {
			case s.FirstChild(p) == n:
				row[column[p]] = '┌'
				upright[column[p]]++
			case s.NextSibling(n) == tree.None:
				row[column[p]] = '└'
				upright[column[p]]--
			default:
				row[column[p]] = '├'
			}
		}
		if caption := s.caption(n, o); caption != "" {
			row = append(append(row, ' '), []rune(caption)...)
		}
		if _, err := out.WriteString(string(append(row, '\n'))); err != nil {
			return err
		}
	}
	if s.span > 0 {
		caption, share := s.scaleBar()
		bar := strings.Repeat("─", max(0, int(math.Round(share*float64(width)))-1))
		_, _ = out.WriteString("\n├" + bar + "┤ " + caption + "\n") // Flush reports any error
	}
	return out.Flush()
}

// columns places each node. A branch takes at least one column, so that the
// topology shows, unless the tree is too deep for any screen.
func (s shape) columns(width int) []int {
	const deepest = 1000
	least := 1
	if s.heights()[0] > max(width, deepest) {
		least = 0
	}
	column := make([]int, s.Len())
	for n := tree.Node(1); int(n) < s.Len(); n++ {
		column[n] = max(column[s.Parent(n)]+least, int(math.Round(s.depth[n]*float64(width))))
	}
	return column
}

// rows orders the nodes from top to bottom, each inner one amid its children.
func (s shape) rows() []tree.Node {
	order, degree, done := make([]tree.Node, 0, s.Len()), make([]int32, s.Len()), make([]int32, s.Len())
	for n := tree.Node(1); int(n) < s.Len(); n++ {
		degree[s.Parent(n)]++
	}
	for _, n := range s.PostOrder() {
		if s.IsTip(n) {
			order = append(order, n)
		}
		if p := s.Parent(n); p != tree.None {
			if done[p]++; done[p] == degree[p]/2 {
				order = append(order, p)
			}
		}
	}
	return order
}
