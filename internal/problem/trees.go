package problem

import (
	"errors"
	"math"
	"slices"

	"phylo/internal/fault"
	"phylo/internal/likelihood"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// match gives the taxon of Data at each node of a user's tree, less the taxa without data.
func (p *Problem) match(source *tree.Tree, complete bool) (*tree.Tree, []int, error) {
	if len(p.Data.Empty) > 0 {
		// Matching first keeps the file and line in any error.
		all := append(append([]string{}, p.Data.Taxa...), p.Data.Empty...)
		if _, err := source.MatchTaxa(all, false); err != nil {
			return nil, nil, err
		}
		source = source.Without(p.Data.Empty)
	}
	taxa, err := p.taxa.Match(source, complete)
	return source, taxa, err
}

// Outgroup checks that names are taxa, and returns in order those that have data, as the alignment spells them.
func (p *Problem) Outgroup(names []string) ([]string, error) {
	var found []string
	var errs []error
	for _, name := range names {
		if taxon := p.taxa.Index(name); taxon >= 0 {
			found = append(found, p.Data.Taxa[taxon])
		} else if !slices.Contains(p.Data.Empty, name) {
			errs = append(errs, fault.Input("the outgroup %s is not in the alignment%s", name, p.taxa.Suggest(name)))
		}
	}
	slices.Sort(found)
	if found = slices.Compact(found); len(found) == len(p.Data.Taxa) {
		errs = append(errs, fault.Input("the outgroup holds every taxon; leave some out of it"))
	}
	return found, errors.Join(errs...)
}

// toRows replaces taxa by rows, keeping each row at only its first node.
func (p *Problem) toRows(taxa []int) []int {
	rows, seen := make([]int, len(taxa)), make([]bool, len(p.Names))
	for node, taxon := range taxa {
		if rows[node] = -1; taxon >= 0 && !seen[p.rowOf[taxon]] {
			rows[node], seen[p.rowOf[taxon]] = p.rowOf[taxon], true
		}
	}
	return rows
}

// Topology converts a user's tree, which must have every taxon. Polytomies are
// resolved by branches of length 0, and every set gets the tree's lengths.
func (p *Problem) Topology(source *tree.Tree) (*topology.Tree, error) {
	source, taxa, err := p.match(source, true)
	if err != nil {
		return nil, err
	}
	rows := p.toRows(taxa)
	for row, names := range p.Names {
		if len(names) == 0 {
			source = source.Clone()
			source.Add(source.Root(), "", 0)
			rows = append(rows, row)
		}
	}
	return topology.From(source, rows, len(p.Names), likelihood.Sets(p.Partitions)), nil
}

// Length returns an edge's substitutions per site, over all the partitions.
func (p *Problem) Length(t *topology.Tree, e topology.Edge) float64 {
	if t.Sets() == 1 {
		return t.Length(e, 0)
	}
	sum := 0.0
	for _, part := range p.Partitions {
		sum += t.Length(e, part.LengthSet) * float64(len(part.Patterns.Columns))
	}
	return sum / float64(p.Sites())
}

// Named returns t as an unrooted tree of every taxon, with identical sequences in
// polytomies of no length. If label is not nil it names the inner edges.
func (p *Problem) Named(t *topology.Tree, label func(topology.Edge) string) *tree.Tree {
	return p.named(t, func(e topology.Edge) float64 { return p.Length(t, e) }, label)
}

// Bare is Named without lengths or labels.
func (p *Problem) Bare(t *topology.Tree) *tree.Tree {
	named := p.Named(t, nil)
	for node := range tree.Node(named.Len()) {
		named.SetLength(node, math.NaN())
	}
	return named
}

func (p *Problem) named(t *topology.Tree, length func(topology.Edge) float64, label func(topology.Edge) string) *tree.Tree {
	switch {
	case len(p.Names[1]) == 0:
		star := tree.New()
		for _, name := range p.Names[0] {
			star.Add(star.Root(), name, 0)
		}
		return star
	case len(p.Names[2]) == 0:
		return t.Named(p.Names, length, label).Unrooted()
	}
	return t.Named(p.Names, length, label)
}
