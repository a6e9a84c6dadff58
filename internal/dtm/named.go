package dtm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"phylo/internal/problem"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// maxFaults is how many faulty subset trees one error tells of.
const maxFaults = 10

// NamedSubset is a user's subset tree, and what to call it in messages.
type NamedSubset struct {
	*tree.Tree
	Source string
}

// MergeNamed is Merge for trees as users bring them: of any degree, rooted or not.
// The result is binary and has no lengths. It does not depend on the order of the
// trees or of their children.
func (m Merger) MergeNamed(ctx context.Context, guide *tree.Tree, distances Distances, trees []NamedSubset) (*tree.Tree, Method, error) {
	names := slices.Sorted(slices.Values(guide.TipNames()))
	taxa := tree.NewTaxa(names, "the guide tree")
	subsets, err := matchSubsets(guide, taxa, trees)
	if err != nil || len(names) < 3 {
		return bare(guide.Ladderised()), m.Method, err
	}
	sizes := []int{0}
	for _, s := range subsets {
		sizes = append(sizes, len(s.Taxa))
	}
	slices.Sort(sizes)
	if err := m.Method.Check(len(names), sizes[len(sizes)-1]+sizes[len(sizes)-2]); err != nil {
		return nil, m.Method, err
	}
	measured, err := measure(guide, distances)
	if err != nil {
		return nil, m.Method, err
	}
	taxonOf, err := taxa.Match(measured, true)
	if err != nil {
		return nil, m.Method, err
	}
	merged, used, err := m.Merge(ctx, topology.From(measured, taxonOf, len(names), 1), subsets)
	if err != nil {
		return nil, used, err
	}
	return merged.Named(slices.Collect(slices.Chunk(names, 1)), func(topology.Edge) float64 { return math.NaN() }, nil), used, nil
}

// DecomposeNamed is Decompose for a user's guide, which must have all the named taxa.
// It may also have the spare ones. The subsets are lists of indices into names.
func DecomposeNamed(guide *tree.Tree, names, spare []string, maxSize int) ([][]int, error) {
	if _, err := guide.MatchTaxa(slices.Concat(names, spare), false); err != nil {
		return nil, err
	}
	guide = guide.Without(spare).Unrooted().Ladderised()
	taxonOf, err := guide.MatchTaxa(names, true)
	if err != nil || len(names) < 3 {
		return [][]int{slices.Sorted(slices.Values(slices.DeleteFunc(taxonOf, func(taxon int) bool { return taxon < 0 })))}, err
	}
	var lists [][]int
	for _, s := range Decompose(topology.From(guide, taxonOf, len(names), 1), maxSize, nil) {
		lists = append(lists, s.Taxa)
	}
	return lists, nil
}

func bare(t *tree.Tree) *tree.Tree {
	for n := range tree.Node(t.Len()) {
		t.SetLength(n, math.NaN())
	}
	return t
}

// measure returns a guide, unrooted and in a standard order, with the lengths that its distances add up.
func measure(guide *tree.Tree, distances Distances) (*tree.Tree, error) {
	t := guide.Unrooted().Ladderised()
	if distances == Lengths && !t.HasLengths() {
		return nil, guide.Errorf(guide.Root(), "the guide tree lacks branch lengths; give one that has them, or use --distances edges")
	}
	for n := tree.Node(1); int(n) < t.Len(); n++ {
		if t.SetLength(n, max(t.Length(n), 0)); distances == Edges {
			t.SetLength(n, 1)
		}
	}
	return t, nil
}

// matchSubsets converts the trees, which must hold each taxon once, and sorts them by their first taxa.
func matchSubsets(guide *tree.Tree, taxa *tree.Taxa, trees []NamedSubset) ([]Subset, error) {
	names := taxa.Names()
	holders := make([]string, len(names))
	var subsets []Subset
	var errs []error
	for _, t := range trees {
		sorted := t.Ladderised()
		taxonOf := slices.Repeat([]int{-1}, sorted.Len())
		var s Subset
		var unknown, repeated []string
		for _, tip := range sorted.Tips() {
			switch taxon := taxa.Index(sorted.Name(tip)); {
			case taxon < 0:
				unknown = append(unknown, sorted.Name(tip))
			case holders[taxon] != "":
				repeated = append(repeated, fmt.Sprintf("%s (in %s)", names[taxon], holders[taxon]))
			default:
				taxonOf[tip], holders[taxon], s.Taxa = taxon, t.Source, append(s.Taxa, taxon)
			}
		}
		if len(unknown) > 0 && len(errs) < maxFaults {
			hint := taxa.Suggest(unknown[0])
			if hint == "" {
				hint = "; correct the names, or use the guide that made the subsets"
			}
			errs = append(errs, t.Errorf(t.Root(), "the guide tree does not have %s%s", problem.List(unknown), hint))
		}
		if len(repeated) > 0 && len(errs) < maxFaults {
			errs = append(errs, t.Errorf(t.Root(), "this tree shares taxa with an earlier one: %s; each taxon must be in just one subset", problem.List(repeated)))
		}
		if len(errs) == 0 {
			subsets = append(subsets, s.withTree(sorted, taxonOf))
		}
	}
	var missing []string
	for taxon, holder := range holders {
		if holder == "" {
			missing = append(missing, names[taxon])
		}
	}
	if len(missing) > 0 {
		errs = append(errs, guide.Errorf(guide.Root(), "no subset tree has %s; give a tree for every subset, or remove those taxa from the guide", problem.List(missing)))
	}
	sortSubsets(subsets)
	return subsets, errors.Join(errs...)
}

// withTree completes a subset from a tree in which taxonOf gives the guide's taxon at each node or -1.
func (s Subset) withTree(t *tree.Tree, taxonOf []int) Subset {
	slices.Sort(s.Taxa)
	for node, taxon := range taxonOf {
		if taxon >= 0 {
			taxonOf[node] = int(tipOf(s.Taxa, taxon).Edge())
		}
	}
	if len(s.Taxa) <= 3 {
		s.Tree = topology.New(3, 1, [3]int{0, 1, 2})
	} else {
		s.Tree = topology.From(t, taxonOf, len(s.Taxa), 1)
	}
	return s
}
