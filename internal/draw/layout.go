package draw

import (
	"strconv"

	gotreedraw "github.com/evolbioinfo/gotree/draw"
	gotree "github.com/evolbioinfo/gotree/tree"

	"phylo/internal/tree"
)

// place is where a layout puts a node, and the direction of the branch above it.
type place struct {
	point
	angle float64
}

// places lays the tree out with gotree. In the rectangular layout x is depth
// and y counts tips; in the others both are in units of depth.
func (s shape) places(layout Layout) ([]place, error) {
	r := &recorder{places: make([]place, s.Len())}
	if s.Len() == 1 {
		return r.places, nil
	}
	t := s.toGotree(layout == Radial)
	arrange := gotreedraw.NewNormalLayout
	switch layout {
	case Circular:
		arrange = gotreedraw.NewCircularLayout
	case Radial:
		arrange = gotreedraw.NewRadialLayout
		t.ComputeEdgeHashes(nil, nil, nil) // counts the tips beyond each branch
	}
	err := arrange(r, true, true, true, false).DrawTree(t)
	return r.places, err
}

// toGotree names each node by its number. With binary, it resolves polytomies
// by branches of no length, because gotree counts their tips in quadratic time.
func (s shape) toGotree(binary bool) *gotree.Tree {
	t := gotree.NewTree()
	open := make([]*gotree.Node, s.Len()) // where each node's next child goes
	for _, n := range s.PreOrder() {
		open[n] = t.NewNode()
		open[n].SetName(strconv.Itoa(int(n)))
		p := s.Parent(n)
		if p == tree.None {
			t.SetRoot(open[n])
			continue
		}
		if binary && n != s.FirstChild(p) && s.NextSibling(n) != tree.None {
			extra := t.NewNode()
			t.ConnectNodes(open[p], extra).SetLength(0)
			open[p] = extra
		}
		t.ConnectNodes(open[p], open[n]).SetLength(s.depth[n] - s.depth[p])
	}
	return t
}

// recorder is a gotree TreeDrawer that only notes where the nodes go. Gotree's
// own drawers guess the width of text, and so clip names.
type recorder struct{ places []place }

func (r *recorder) DrawName(x, y float64, name string, angle float64) {
	if n, err := strconv.Atoi(name); err == nil {
		r.places[n] = place{point{x, y}, angle}
	}
}

func (*recorder) Bounds() (width, height int)                      { return 1, 1 }
func (*recorder) SetMaxValues(_, _ float64, _, _ int)              {}
func (*recorder) DrawHLine(_, _, _ float64)                        {}
func (*recorder) DrawVLine(_, _, _ float64)                        {}
func (*recorder) DrawLine(_, _, _, _ float64)                      {}
func (*recorder) DrawCurve(_, _, _, _, _, _, _ float64)            {}
func (*recorder) DrawCircle(_, _ float64)                          {}
func (*recorder) DrawColoredCircle(_, _ float64, _, _, _, _ uint8) {}
func (*recorder) Write()                                           {}
