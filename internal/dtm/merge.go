// Package dtm builds large trees by divide and conquer: it divides the taxa by a
// guide tree, searches each subset, and joins the subset trees by a disjoint tree
// merger (Park, Zaharias and Warnow 2021).
package dtm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"phylo/internal/fault"
	"phylo/internal/run"
	"phylo/internal/topology"
)

// Method is a disjoint tree merger.
type Method uint8

// The mergers.
const (
	GTM       Method = iota // links the subset trees by new branches, keeping most of the guide
	TreeMerge               // blends neighbouring subsets
	NJMerge                 // blends all the subsets, and may fail
	INC                     // adds the taxa one at a time, by the votes of quartets
)

// MethodNames are the words for each Method, in options and results.
func MethodNames() []string { return []string{"gtm", "treemerge", "njmerge", "inc"} }

// MarshalText gives JSON the method's word.
func (m Method) MarshalText() ([]byte, error) { return []byte(MethodNames()[m]), nil }

// String returns the name that the method was published under.
func (m Method) String() string {
	return [...]string{"GTM", "TreeMerge", "NJMerge", "Constrained-INC"}[m]
}

// Distances says how paths in the guide are measured.
type Distances uint8

// The measures.
const (
	Edges Distances = iota
	Lengths
)

// DistanceNames are the words for each measure.
func DistanceNames() []string { return []string{"edges", "lengths"} }

// Subset is a tree of some of the taxa: its taxon i is Taxa[i], and those ascend.
// With fewer than three taxa, the tree's other tips stand for nothing.
type Subset struct {
	Taxa []int
	Tree *topology.Tree
}

// MaxJoined is the most taxa that neighbour joining takes at once, since its time grows with their cube.
const MaxJoined = 5000

// Check refuses sizes that the method cannot finish: those of all the taxa, and of the two largest subsets.
func (m Method) Check(taxa, largestPair int) error {
	switch {
	case m == NJMerge && taxa > MaxJoined:
		return fault.Input("NJMerge takes at most %d taxa, and there are %d; use --method treemerge, which applies it to pairs of subsets", MaxJoined, taxa)
	case m == TreeMerge && min(taxa, largestPair) > MaxJoined:
		return fault.Input("TreeMerge takes at most %d taxa in two subsets, and there may be %d; use smaller subsets, or --method gtm", MaxJoined, min(taxa, largestPair))
	}
	return nil
}

// Bytes estimates the memory that the method needs on one thread, given the size of the largest subset.
func (m Method) Bytes(taxa, largest int) int64 {
	const perTaxon, perDistance = 1000, 8
	bytes := perTaxon * int64(taxa)
	switch pair := int64(min(2*largest, taxa)); m {
	case NJMerge:
		bytes += perDistance * int64(taxa) * int64(taxa) / 2
	case TreeMerge:
		bytes += perDistance * pair * pair / 2
	}
	return bytes
}

// Merger joins subset trees.
type Merger struct {
	Method  Method
	Threads int
	// SpareMemory is how many bytes further threads may use.
	SpareMemory int64
	Reporter    run.Reporter
}

// Merge returns a tree that displays every subset tree, and the method that made it.
// The subsets must hold each taxon of the guide once, and distances are the guide's
// path lengths. The lengths of the result mean nothing.
func (m Merger) Merge(ctx context.Context, guide *topology.Tree, subsets []Subset) (merged *topology.Tree, used Method, err error) {
	index := topology.NewIndex(guide)
	switch m.Method {
	case GTM:
		merged = mergeByGuide(guide, index, subsets)
	case TreeMerge:
		merged, err = m.mergePairs(ctx, guide, index, subsets)
	case INC:
		merged, err = m.insertAll(ctx, guide, index, subsets)
	case NJMerge:
		var all Subset
		if all, err = joinNeighbours(ctx, index, subsets); errors.Is(err, errNoJoin) {
			m.Reporter.Warnf("NJMerge failed, as it can with three or more subset trees: no pair was left that all of them allow; TreeMerge is used instead")
			m.Method = TreeMerge
			return m.Merge(ctx, guide, subsets)
		}
		merged = all.Tree
	}
	if err != nil {
		return nil, m.Method, err
	}
	result := topology.NewIndex(merged)
	if i := slices.IndexFunc(subsets, func(s Subset) bool { return result.Induced(s.Taxa).Fingerprint() != s.Tree.Fingerprint() }); i >= 0 {
		return nil, m.Method, fmt.Errorf("%s gave a tree that does not display subset tree %d", m.Method, i+1)
	}
	return merged, m.Method, nil
}

// seat is a taxon's place among the subsets.
type seat struct{ subset, taxon int }

func seatsOf(taxa int, subsets []Subset) []seat {
	seats := make([]seat, taxa)
	for i, s := range subsets {
		for own, taxon := range s.Taxa {
			seats[taxon] = seat{i, own}
		}
	}
	return seats
}

// union returns the taxa of some subsets, each once and in order.
func union(subsets ...Subset) (taxa []int) {
	for _, s := range subsets {
		taxa = append(taxa, s.Taxa...)
	}
	slices.Sort(taxa)
	return slices.Compact(taxa)
}

// tipOf returns the arc of a taxon in a tree of the given ones, or None.
func tipOf(taxa []int, taxon int) topology.Arc {
	if i, found := slices.BinarySearch(taxa, taxon); found {
		return topology.Edge(i).Arc()
	}
	return topology.None
}
