package tree

import (
	"math"
	"strings"
)

// Weakness says which inner branches [Tree.CollapseWeak] contracts.
type Weakness struct {
	// Support holds the least value to keep for each field of a label such as
	// 95.2/100. A NaN leaves that field out. Branches without such a label are kept.
	Support []float64
	// Percent says that the labels are known to be percentages, however small.
	Percent bool
	// Length is the greatest length to contract; -Inf contracts none.
	Length float64
}

// CollapseWeak returns a copy without the weak inner branches. The two branches
// at a root are judged as the one branch that they are. It is an input error if
// the thresholds do not fit the labels, in number or in scale.
func (t *Tree) CollapseWeak(w Weakness) (*Tree, error) {
	weak := make([]bool, t.Len())
	largest, hasDecimals := make([]float64, len(w.Support)), false
	for n := Node(1); int(n) < t.Len(); n++ {
		if t.IsTip(n) {
			continue
		}
		b := t.branch(n)
		if t.parent[n] == 0 && t.IsRooted() {
			b = b.join(t.branch(t.first[0] + t.last[0] - n))
		}
		weak[n] = b.length <= w.Length
		values, isSupport := Supports(b.label)
		if !isSupport || len(w.Support) == 0 {
			continue
		}
		if len(values) != len(w.Support) {
			return nil, t.Errorf(n, "the label %q needs one threshold for each of its values, not %d; write them like the label, as in 70 or 80/95, or /95 to judge by the second alone",
				b.label, len(w.Support))
		}
		hasDecimals = hasDecimals || strings.Contains(b.label, ".")
		for i, value := range values {
			weak[n] = weak[n] || value < w.Support[i]
			if !math.IsNaN(value) {
				largest[i] = max(largest[i], value)
			}
		}
	}
	for i, least := range w.Support {
		switch {
		case w.Percent:
		case least > 1 && largest[i] <= 1 && hasDecimals:
			return nil, t.Errorf(0, "the supports seem to run from 0 to 1, so all are below %g; give %g, or %[1]g%% if they are percentages", least, least/100)
		case least > 0 && least < 1 && largest[i] > 1:
			return nil, t.Errorf(0, "the supports reach %g, so they are percentages; give %.6g in place of %g, or %[3]g%% if that is meant", largest[i], 100*least, least)
		}
	}
	return t.Collapse(func(n Node) bool { return weak[n] }), nil
}
