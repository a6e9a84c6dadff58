// Package draw makes pictures of trees: text for a terminal, SVG and PNG.
package draw

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"phylo/internal/tree"
)

// Layout is the arrangement of a tree on the page.
type Layout uint8

const (
	// Rectangular has the root at the left and a row for each tip.
	Rectangular Layout = iota
	// Circular has the root at the centre and the names round the edge.
	Circular
	// Radial shows the tree as unrooted, with equal angles for equal numbers of tips.
	Radial
)

// Options says how to draw. The zero value suits most trees.
type Options struct {
	Layout Layout // text is always rectangular
	// Width is the room for the branches, without the names: columns for text
	// and pixels otherwise. Zero chooses one.
	Width int
	// Cladogram ignores branch lengths, as is done anyway if any is absent or none is positive.
	Cladogram bool
	// NoLabels leaves out the labels of inner nodes.
	NoLabels bool
}

// shape is a tree with the distances that it will be drawn with.
type shape struct {
	*tree.Tree
	depth []float64 // from the root, the greatest being 1
	// span is the branch length that a depth of 1 stands for, or 0 in a cladogram.
	span float64
}

func newShape(t *tree.Tree, o Options) shape {
	t = t.Without(nil) // a node with one child has nothing to show
	if o.Layout == Radial {
		t = t.RootAtMidpoint().Unrooted() // spreads the tips evenly, wherever the file began
	}
	s := shape{Tree: t, depth: make([]float64, t.Len())}
	if !o.Cladogram && t.HasLengths() {
		for n := tree.Node(1); int(n) < t.Len(); n++ {
			s.depth[n] = s.depth[t.Parent(n)] + max(0, t.Length(n))
		}
		s.span = slices.Max(s.depth)
	}
	if s.span > 1e-300 && s.span < 1e300 {
		for n := range s.depth {
			s.depth[n] /= s.span
		}
		return s
	}
	s.span = 0
	heights := s.heights()
	for n, height := range heights {
		s.depth[n] = 1 - float64(height)/float64(max(1, heights[0]))
	}
	return s
}

// heights returns, for each node, the most branches on a path down to a tip.
func (s shape) heights() []int {
	heights := make([]int, s.Len())
	for n := tree.Node(s.Len() - 1); n > 0; n-- {
		heights[s.Parent(n)] = max(heights[s.Parent(n)], heights[n]+1)
	}
	return heights
}

// caption returns the text to show at n, without what a terminal would obey or XML refuse.
func (s shape) caption(n tree.Node, o Options) string {
	name := s.Name(n)
	if !s.IsTip(n) {
		if o.NoLabels {
			return ""
		}
		name = shortened(name)
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, name)
}

// shortened rounds the supports in a label, if that is what it holds, to three decimal places.
func shortened(label string) string {
	const places = 3
	values, ok := tree.Supports(label)
	if !ok {
		return label
	}
	fields := strings.Split(label, "/")
	for i, field := range fields {
		if _, decimals, _ := strings.Cut(field, "."); len(decimals) > places {
			fields[i] = strconv.FormatFloat(values[i], 'f', places, 64)
		}
	}
	return strings.Join(fields, "/")
}

// scaleBar returns a round branch length, 1, 2 or 5 times a power of ten, and
// the share of the tree's depth that it takes, which is at most a quarter.
func (s shape) scaleBar() (caption string, share float64) {
	most := s.span / 4
	length := math.Pow10(int(math.Floor(math.Log10(most))))
	for _, factor := range []float64{5, 2} {
		if factor*length <= most {
			length *= factor
			break
		}
	}
	return strconv.FormatFloat(length, 'g', 6, 64), length / s.span
}
