package split

import (
	"math"
	"slices"
	"strconv"

	"phylo/internal/tree"
)

// Method is a way of measuring how well replicate trees support a branch.
type Method uint8

const (
	// Felsenstein is the share of replicates that have the branch's split (Felsenstein 1985).
	Felsenstein Method = iota
	// Transfer is the transfer bootstrap expectation, TBE (Lemoine et al. 2018):
	// one minus the mean share of the smaller side that must move to make the split.
	Transfer
)

// Support accumulates the support of a reference tree's branches, one replicate
// at a time. The result does not depend on the order of the replicates.
type Support struct {
	method     Method
	taxa       *tree.Taxa
	reference  *sides
	err        error // from preparing the reference
	branches   []supported
	branchOf   map[Key]int
	replicates int
}

// supported is a non-trivial split of the reference.
type supported struct {
	smaller []int // the taxa on its smaller side
	moves   int   // summed transfer index; Felsenstein counts any mismatch as the largest
}

// NewSupport starts with no replicate. The reference may be rooted.
func NewSupport(reference *tree.Tree, method Method) *Support {
	s := &Support{method: method, taxa: taxaOf(reference, "the reference tree"), branchOf: map[Key]int{}}
	if s.reference, s.err = newSides(reference.Clone(), s.taxa); s.err != nil {
		return s
	}
	// Read round in a circle, the tips on either side of any branch are consecutive.
	var circle []int
	for _, tip := range reference.Tips() {
		circle = append(circle, s.reference.taxon[tip])
	}
	circle = append(circle, circle...)
	passed := int32(0)
	for _, n := range reference.PreOrder() {
		start, size := passed, s.reference.smaller(n)
		if reference.IsTip(n) {
			passed++
		}
		key := s.reference.split(n)
		if _, seen := s.branchOf[key]; seen || size < 2 {
			continue
		}
		if size != s.reference.size[n] {
			start += s.reference.size[n]
		}
		s.branchOf[key] = len(s.branches)
		s.branches = append(s.branches, supported{smaller: circle[start : start+size]})
	}
	return s
}

// Add counts a replicate. It is an input error if its taxa are not the reference's.
func (s *Support) Add(replicate *tree.Tree) error {
	if s.err != nil {
		return s.err
	}
	r, err := newSides(replicate, s.taxa)
	if err != nil {
		return err
	}
	present := make([]bool, len(s.branches))
	for n := range tree.Node(r.Len()) {
		if !r.IsTip(n) {
			if i, ok := s.branchOf[r.split(n)]; ok {
				present[i] = true
			}
		}
	}
	var search *transferSearch
	if s.method == Transfer {
		search = newTransferSearch(r)
	}
	for i := range s.branches {
		switch b := &s.branches[i]; {
		case present[i]:
		case search != nil:
			b.moves += search.index(b.smaller)
		default:
			b.moves += len(b.smaller) - 1
		}
	}
	s.replicates++
	return nil
}

// Replicates returns how many replicates have been added.
func (s *Support) Replicates() int { return s.replicates }

// Values returns, by node of the reference, the support of the branch above it,
// from 0 to 1. It is NaN for the root, for tips and other trivial splits, and
// everywhere until there is a replicate.
func (s *Support) Values() []float64 {
	if s.err != nil {
		return nil
	}
	values := slices.Repeat([]float64{math.NaN()}, s.reference.Len())
	for n := range values {
		if i, ok := s.branchOf[s.reference.split(tree.Node(n))]; ok {
			most := s.replicates * (len(s.branches[i].smaller) - 1)
			values[n] = float64(most-s.branches[i].moves) / float64(most)
		}
	}
	return values
}

// Percent writes a share from 0 to 1 as a label, in percent to at most one decimal place.
func Percent(share float64) string {
	return strconv.FormatFloat(math.Round(1000*share)/10, 'f', -1, 64)
}
