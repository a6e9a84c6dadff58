package split

import (
	"math"

	"phylo/internal/tree"
)

// Reference is a tree prepared for comparison with others on the same taxa.
// It is safe for concurrent use.
type Reference struct {
	taxa   *tree.Taxa
	sides  *sides            // unrooted, so that each split has one node
	nodeOf map[Key]tree.Node // trivial splits included
}

// NewReference prepares t. It fails if two tips have one name.
func NewReference(t *tree.Tree) (*Reference, error) {
	taxa := taxaOf(t, "the reference tree")
	s, err := newSides(t.Unrooted(), taxa)
	if err != nil {
		return nil, err
	}
	r := &Reference{taxa, s, make(map[Key]tree.Node, s.Len())}
	for n := tree.Node(1); int(n) < s.Len(); n++ {
		r.nodeOf[s.split(n)] = n
	}
	return r, nil
}

// Distances says how a tree differs from a reference. Only non-trivial splits
// are counted.
type Distances struct {
	Missing int // splits of the reference that the tree lacks
	False   int // splits of the tree that the reference lacks
	RF      int // Missing + False (Robinson and Foulds 1981)

	MissingRate float64 // Missing as a share of the reference's splits; 0 if it has none
	FalseRate   float64 // False as a share of the tree's splits; 0 if it has none

	// BranchScore is the square root of the summed squared differences in length
	// over all branches, an absent one having length 0 (Kuhner and Felsenstein
	// 1994). It is NaN if either tree lacks a length.
	BranchScore float64
}

// Compare measures t against the reference in time linear in the number of
// taxa. It is an input error if their taxa differ.
func (r *Reference) Compare(t *tree.Tree) (Distances, error) {
	s, err := newSides(t.Unrooted(), r.taxa)
	if err != nil {
		return Distances{}, err
	}
	var d Distances
	// gap holds, by node of the reference, the excess of the tree's length.
	gap := make([]float64, r.sides.Len())
	shared, squares := 0, 0.0
	for n := tree.Node(1); int(n) < s.Len(); n++ {
		twin, ok := r.nodeOf[s.split(n)]
		if !ok {
			d.False++
			squares += s.Length(n) * s.Length(n)
			continue
		}
		gap[twin] += s.Length(n)
		if !s.IsTip(n) {
			shared++
		}
	}
	for n := tree.Node(1); int(n) < r.sides.Len(); n++ {
		twin := n
		if r.sides.IsRooted() { // two tips, one split
			twin = r.nodeOf[r.sides.split(n)]
		}
		gap[twin] -= r.sides.Length(n)
	}
	for _, g := range gap {
		squares += g * g
	}
	d.Missing = max(0, r.sides.Len()-1-int(r.sides.size[0])) - shared
	d.RF = d.Missing + d.False
	d.MissingRate = float64(d.Missing) / float64(max(1, d.Missing+shared))
	d.FalseRate = float64(d.False) / float64(max(1, d.False+shared))
	d.BranchScore = math.Sqrt(squares)
	return d, nil
}

// Compare measures one tree against a reference; see [Reference.Compare].
func Compare(reference, t *tree.Tree) (Distances, error) {
	r, err := NewReference(reference)
	if err != nil {
		return Distances{}, err
	}
	return r.Compare(t)
}
