package hetero

import (
	"cmp"
	"maps"
	"slices"

	"phylo/internal/branchwise"
	"phylo/internal/mcmc"
	"phylo/internal/split"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// leastSupport is the lowest probability of a split or a root that is listed.
const leastSupport = 0.01

// Split is a branch of an unrooted tree, by the taxa on its smaller side, and its probability.
type Split struct {
	Taxa    []string `json:"taxa"`
	Support float64  `json:"support"`

	key split.Key
}

// RootPlace is where the root may be, and its probability.
type RootPlace struct {
	Place   string  `json:"place"`
	Support float64 `json:"support"`
}

// Summary sums up the sampled trees.
type Summary struct {
	// Tree is the majority-rule consensus with supports in percent, or else the fixed tree. Lengths are means.
	Tree   *tree.Tree
	Rooted bool
	Splits []Split
	// Roots has the likeliest first.
	Roots []RootPlace
	// Indices holds the mean Index of the nodes of Tree in preorder, if composition varies.
	Indices []float64
}

// tally counts something and sums a value that goes with it.
type tally struct {
	count, sum float64
	sample     *mcmc.Sample // the first that has it
	edge       topology.Edge
}

type tallies map[split.Key]*tally

func (t tallies) add(key split.Key, value float64, sample *mcmc.Sample, edge topology.Edge) {
	if t[key] == nil {
		t[key] = &tally{sample: sample, edge: edge}
	}
	t[key].count++
	t[key].sum += value
}

// common returns the keys of at least leastSupport of the total, the commonest first.
func (t tallies) common(total int) []split.Key {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(t)), func(key split.Key) bool { return t[key].count < leastSupport*float64(total) })
	slices.SortFunc(keys, func(a, b split.Key) int { return cmp.Or(cmp.Compare(t[b].count, t[a].count), a.Compare(b)) })
	return keys
}

func summarise(r *mcmc.Result, target mcmc.Target, names []string) (s Summary, err error) {
	samples, whole := slices.Concat(r.Runs...), split.WholeKey(len(names))
	var consensus split.Counter
	splits, roots, indices, lengths := tallies{}, tallies{}, tallies{}, make([]float64, r.Last.Edges())
	isFixed := !target.FreeTopology && !target.FreeRoot
	// A tree that keeps its root tells its two branches there apart.
	s.Rooted = isFixed || r.Last.Forked && !target.FreeRoot
	indexKey := func(clade split.Key) split.Key {
		if s.Rooted {
			return clade
		}
		return clade.Canonical(whole)
	}
	for _, sample := range samples {
		t := r.TreeOf(sample)
		for key, edge := range t.InnerSplits() {
			splits.add(key, 0, sample, edge)
		}
		clades, parents, own, place := t.Clades(), t.Parents(), sample.Observed[checkCount:], split.Key{}
		for _, e := range t.Branches() {
			if lengths[e] += t.Length(e, 0) / float64(len(samples)); parents[e] == t.RootNode() {
				place = place.Xor(clades[e].Scramble())
			}
			if len(own) > 0 {
				indices.add(indexKey(clades[e]), float64(own[e]), sample, e)
			}
		}
		if roots.add(place, 0, sample, 0); len(own) > 0 {
			indices.add(indexKey(whole), float64(own[t.RootNode()]), sample, 0)
		}
		if named, _ := t.Named(names); !isFixed {
			if err := consensus.Add(named); err != nil {
				return s, err
			}
		}
	}
	s.Splits = []Split{}
	for key, own := range splits {
		if r.Frequencies[key] >= leastSupport {
			s.Splits = append(s.Splits, Split{namesOf(smallerSide(r.TreeOf(own.sample), own.edge), names), r.Frequencies[key], key})
		}
	}
	slices.SortFunc(s.Splits, func(a, b Split) int { return cmp.Or(cmp.Compare(b.Support, a.Support), slices.Compare(a.Taxa, b.Taxa)) })
	for _, key := range roots.common(len(samples)) {
		s.Roots = append(s.Roots, RootPlace{DescribeRoot(r.TreeOf(roots[key].sample), names), roots[key].count / float64(len(samples))})
	}

	first := r.TreeOf(samples[0])
	if isFixed {
		for _, e := range first.Branches() {
			first.SetLength(e, 0, lengths[e])
		}
		s.Tree, _ = first.Named(names)
	} else if s.Tree, err = majority(consensus.Consensus(split.Greedy), r.Frequencies, names); err != nil {
		return s, err
	} else if s.Rooted {
		left, _ := first.Children(first.Root.Reverse())
		if s.Tree, _, err = s.Tree.RootOnOutgroup(namesOf(smallerSide(first, left.Edge()), names)); err != nil {
			return s, err
		}
	}
	taxonOf, err := s.Tree.MatchTaxa(names, true)
	if err != nil || len(indices) == 0 {
		return s, err
	}
	clades := branchwise.CladeKeys(s.Tree, taxonOf)
	for _, node := range s.Tree.PreOrder() {
		own := indices[indexKey(clades[node])]
		s.Indices = append(s.Indices, own.sum/own.count)
	}
	return s, nil
}

// majority labels a consensus of the samples with the frequencies among all generations, and keeps those above a half.
func majority(greedy *tree.Tree, frequencies map[split.Key]float64, names []string) (*tree.Tree, error) {
	taxonOf, err := greedy.MatchTaxa(names, true)
	if err != nil {
		return nil, err
	}
	clades := branchwise.CladeKeys(greedy, taxonOf)
	frequency := func(node tree.Node) float64 { return frequencies[clades[node].Canonical(clades[greedy.Root()])] }
	for node := tree.Node(1); int(node) < greedy.Len(); node++ {
		if !greedy.IsTip(node) {
			greedy.SetName(node, split.Percent(frequency(node)))
		}
	}
	return greedy.Collapse(func(node tree.Node) bool { return frequency(node) <= split.Majority }), nil
}

// smallerSide lists the taxa on the smaller side of an edge or, of equal sides, on that with the first taxon.
func smallerSide(t *branchwise.Tree, e topology.Edge) []int {
	below := t.Below(e)
	if 2*len(below) < t.Tips() || 2*len(below) == t.Tips() && below[0] == 0 {
		return below
	}
	var others []int
	for taxon := range t.Tips() {
		if _, found := slices.BinarySearch(below, taxon); !found {
			others = append(others, taxon)
		}
	}
	return others
}
