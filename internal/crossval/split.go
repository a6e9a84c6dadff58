package crossval

import (
	"math"
	"slices"

	"phylo/internal/alphabet"
	"phylo/internal/fault"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// leastTaxa is the paper's limit: four taxa have three trees, which is no search.
const leastTaxa = 5

// leastSites keeps the splits from being copies of a few, which the sign test would take for independent.
const leastSites = 10

// Design says how the sites are divided.
type Design struct {
	Seed         uint64  `json:"seed"`
	TestFraction float64 `json:"test_fraction"`
}

// Division says which sites one split tests on, and which taxa that leaves without data.
type Division struct {
	Number    int   `json:"split"`      // from 1
	TestSites []int `json:"test_sites"` // columns of the alignment, from 1
	// LeftOut have no training data. No search could place them, so the split's trees lack them.
	LeftOut []string `json:"left_out_taxa"`
	// Untested have no test data, so their places do not affect the test scores.
	Untested []string `json:"untested_taxa"`
}

// Split is a problem's data in two sets of sites, on the same rows.
type Split struct {
	Division
	train, test []*likelihood.Partition
	names       [][]string // of each row
	problem     *problem.Problem
}

// Split draws the split with the given number, which depends on no other split.
func (d Design) Split(p *problem.Problem, number int) (*Split, error) {
	if rows := len(slices.DeleteFunc(slices.Clone(p.Names), func(names []string) bool { return names == nil })); rows < leastTaxa {
		return nil, fault.Input("cross-validation needs %d different sequences, and the alignment has %d; with so few there is no search to study", leastTaxa, rows)
	}
	train, test, err := search.SplitSites(p.Partitions, d.TestFraction, run.Stream(d.Seed, "crossval split", number))
	if err != nil {
		return nil, err
	}
	s := &Split{Number: number, LeftOut: []string{}, Untested: []string{}, train: train, test: test, problem: p}
	if s.TestSites = columns(test); len(s.TestSites)+len(columns(train)) < leastSites {
		return nil, fault.Input("cross-validation needs %d sites with data, and the alignment has fewer; give a longer one", leastSites)
	}
	var kept []int
	for row, names := range p.Names {
		if !hasData(train, row) {
			s.LeftOut = append(s.LeftOut, names...)
			continue
		}
		if kept, s.names = append(kept, row), append(s.names, names); !hasData(test, row) {
			s.Untested = append(s.Untested, names...)
		}
	}
	if len(kept) < leastTaxa {
		return nil, fault.Input("split %d leaves only %d different sequences with training data, and a search needs %d; lower --test-fraction", number, len(kept), leastTaxa)
	}
	for _, part := range slices.Concat(train, test) {
		rows := make([][]alphabet.Code, len(kept))
		for i, row := range kept {
			rows[i] = part.Patterns.Rows[row]
		}
		part.Patterns.Rows = rows
	}
	return s, nil
}

func hasData(parts []*likelihood.Partition, row int) bool {
	return slices.ContainsFunc(parts, func(p *likelihood.Partition) bool { return p.Patterns.Has(row) })
}

// columns returns the sites of some partitions in order, counting from 1.
func columns(parts []*likelihood.Partition) (sites []int) {
	for _, part := range parts {
		for _, column := range part.Patterns.Columns {
			sites = append(sites, int(column)+1)
		}
	}
	slices.Sort(sites)
	return sites
}

// newick writes a tree of the split's rows with every taxon that they stand for.
func (s *Split) newick(t *topology.Tree) string {
	return t.Named(s.names, func(e topology.Edge) float64 { return s.problem.Length(t, e) }, nil).Newick()
}

// distinct returns a tree with one name for each row, as quartets are counted on.
func (s *Split) distinct(t *topology.Tree) *tree.Tree {
	firsts := make([][]string, len(s.names))
	for row, names := range s.names {
		firsts[row] = names[:1]
	}
	return bare(t, firsts)
}

func bare(t *topology.Tree, names [][]string) *tree.Tree {
	return t.Named(names, func(topology.Edge) float64 { return math.NaN() }, nil)
}

// reduce cuts a user's tree down to one tip for each row, named as distinct names them, and
// returns the row at each node. Any one of a set of identical sequences may stand for it.
func (s *Split) reduce(source *tree.Tree) (*tree.Tree, []int, error) {
	all := slices.Concat(slices.Concat(s.names...), s.LeftOut, s.problem.Data.Empty)
	taxonOf, err := tree.NewTaxa(all, "the alignment").Match(source, false)
	if err != nil {
		return nil, nil, err
	}
	source = source.Clone()
	nodeOf := map[string]tree.Node{}
	for _, tip := range source.Tips() {
		source.SetName(tip, all[taxonOf[tip]])
		nodeOf[source.Name(tip)] = tip
	}
	var firsts []string
	for _, names := range s.names {
		firsts = append(firsts, names[0])
		if i := slices.IndexFunc(names, func(name string) bool { _, found := nodeOf[name]; return found }); i >= 0 {
			source.SetName(nodeOf[names[i]], names[0])
			delete(nodeOf, names[i])
		} else {
			return nil, nil, source.Errorf(source.Root(), "the tree lacks %s, which is in the alignment; give trees of all its taxa", names[0])
		}
	}
	var others []string
	for name := range nodeOf {
		others = append(others, name)
	}
	source = source.Without(others)
	rowOf, err := source.MatchTaxa(firsts, true)
	return source, rowOf, err
}
