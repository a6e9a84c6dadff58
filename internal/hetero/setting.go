// Package hetero detects and models changes of composition and of exchange rates
// over a tree (Foster 2025): tests, maximum likelihood, Bayesian model fit, and a
// diagnosis that draws on them all.
package hetero

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"phylo/internal/branchwise"
	"phylo/internal/fault"
	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/problem"
	"phylo/internal/search"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// Setting is what every analysis here is given. Problems must keep copies of sequences.
type Setting struct {
	// Search gives the machine, the seed, the checkpoint and the reporter.
	Search search.Options
	// Workers is how many fits or runs may go on at once.
	Workers int
}

// shared returns the options of each engine, when this many tasks share the threads.
func (s Setting) shared(p *problem.Problem, tasks int) likelihood.Options {
	o := p.Engine(s.Search.Engine)
	o.Threads = max(o.Threads/max(min(s.Workers, tasks), 1), 1)
	return o
}

// MaxTaxa is the most taxa that heterogeneous models are fitted to.
const MaxTaxa = 2000

// Check refuses a problem that the analyses here cannot take, with at most this many taxa.
func Check(p *problem.Problem, most int) error {
	switch taxa := len(p.Data.Taxa); {
	case taxa < 2:
		return fault.Input("heterogeneity is a difference among taxa, and only one has data")
	case taxa > most:
		return fault.Input("this takes up to %d taxa, and there are %d; choose some of them", most, taxa)
	case p.Linkage == problem.Separate:
		return fault.Input("heterogeneous models share one set of branch lengths among partitions; use --branch-lengths proportional or shared")
	}
	return nil
}

// Rooted is a user's tree, ready for the engine.
type Rooted struct {
	*branchwise.Tree
	// Marks are the classes that the tree's file gave to branches.
	Marks []branchwise.Selection
	// Misplaced says that the outgroup is not a clade of the tree.
	Misplaced bool
}

// Root roots a tree on an outgroup, or else leaves its root where it is. With
// resolve, polytomies become short branches. It changes source.
func Root(p *problem.Problem, source *tree.Tree, outgroup []string, resolve bool) (r Rooted, err error) {
	all := tree.NewTaxa(slices.Concat(p.Data.Taxa, p.Data.Empty), "the alignment")
	r.Marks = branchwise.TakeMarks(source, func(name string) bool { return all.Index(name) >= 0 })
	if _, err := p.Topology(source); err != nil {
		return r, err
	}
	if source = source.Without(p.Data.Empty); len(outgroup) > 0 {
		var isClade bool
		if source, isClade, err = source.RootOnOutgroup(outgroup); err != nil {
			return r, err
		}
		r.Misplaced = !isClade
	}
	taxonOf, err := source.MatchTaxa(p.Data.Taxa, true)
	if err != nil {
		return r, err
	}
	r.Tree = branchwise.NewTree(source, taxonOf, len(p.Data.Taxa), resolve)
	return r, nil
}

// DescribeRoot says in words where the root of a tree is.
func DescribeRoot(t *branchwise.Tree, names []string) string {
	var clades [][]int
	parents := t.Parents()
	for _, e := range t.Branches() {
		if parents[e] == t.RootNode() {
			clades = append(clades, t.Below(e))
		}
	}
	slices.SortFunc(clades, func(a, b []int) int {
		return slices.Compare([]int{len(a), a[0]}, []int{len(b), b[0]})
	})
	var words []string
	for _, clade := range clades[:len(clades)-1] {
		words = append(words, DescribeClade(namesOf(clade, names)))
	}
	if t.Forked {
		return fmt.Sprintf("on the branch between %s and the rest", words[0])
	}
	return fmt.Sprintf("at the node that joins %s and the rest", problem.List(words))
}

// DescribeClade names a taxon, or a few of many in parentheses.
func DescribeClade(names []string) string {
	switch {
	case len(names) == 1:
		return names[0]
	case len(names) > 4:
		return fmt.Sprintf("(%s and %d more)", strings.Join(names[:3], ", "), len(names)-3)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func namesOf(taxa []int, names []string) []string {
	picked := make([]string, len(taxa))
	for i, taxon := range taxa {
		picked[i] = names[taxon]
	}
	return picked
}

// NewModel returns the homogeneous model of the partitions on a copy of t, whose taxa are those of p.Data.
func NewModel(p *problem.Problem, t *branchwise.Tree, partitions []*likelihood.Partition, o likelihood.Options) *branchwise.Model {
	partitions = likelihood.Clone(partitions)
	for i, part := range partitions {
		part.Patterns = p.Data.Parts[i]
	}
	return branchwise.New(branchwise.RestoredTree(t.State(), t.Shape), partitions, o)
}

// freeComposition makes a homogeneous model estimate its composition, as the models that it is compared with do.
func freeComposition(m *branchwise.Model) {
	for i := range m.Parts {
		m.Parts[i].Vectors[models.Composition].Held = 0
	}
}

// draft returns a homogeneous model on the tree of a quick search, which keeps the outgroup together.
func (s Setting) draft(ctx context.Context, p *problem.Problem, name string, outgroup []string, engine likelihood.Options) (*branchwise.Model, error) {
	o, partitions := s.Search, likelihood.Clone(p.Partitions)
	o.Name, o.Strategy, o.Engine, o.Reporter = name, search.Draft, engine, nil
	if len(outgroup) > 1 {
		constraint, rows := tree.New(), []int{-1, -1}
		clade := constraint.Add(constraint.Root(), "", 0)
		for row, names := range p.Names {
			parent := constraint.Root()
			if slices.Contains(outgroup, names[0]) {
				parent = clade
			}
			constraint.Add(parent, names[0], 0)
			rows = append(rows, row)
		}
		o.Constraint = topology.NewConstraint(constraint, rows, len(p.Names))
	}
	found, err := search.Run(ctx, partitions, o)
	if err != nil {
		return nil, err
	}
	rooted, err := Root(p, p.Named(found.Restore(partitions), nil), outgroup, true)
	if err != nil {
		return nil, err
	}
	return NewModel(p, rooted.Tree, partitions, engine), nil
}
