// Package problem turns an alignment and a user's choices into what the engine
// takes, and the engine's trees back into named ones.
package problem

import (
	"fmt"
	"slices"
	"strings"

	"phylo/internal/alignment"
	"phylo/internal/likelihood"
	"phylo/internal/run"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// Linkage says how the branch lengths of partitions are related.
type Linkage uint8

// The kinds of linkage.
const (
	Proportional Linkage = iota // one set of lengths, and a rate for each partition
	Shared                      // the same lengths in all
	Separate                    // a set of lengths for each
)

// LinkageNames are the words for each Linkage, in options and results.
func LinkageNames() []string { return []string{"proportional", "shared", "separate"} }

// Options are the choices that define a likelihood.
type Options struct {
	// Model is for the partitions whose file names none. If empty, each gets its data type's default.
	// It may also be the path of a JSON result, whose fit then gives every model, rate and the linkage.
	Model   string
	Linkage Linkage
	// Constraint, if not nil, is a tree whose splits every result must display.
	Constraint *tree.Tree
	// KeepCopies gives identical sequences a row each, as scoring a user's tree needs.
	KeepCopies bool
	// Plain makes the default models ones with no +I, which are not left to selection.
	Plain bool
}

// Problem is data with their models. Its rows, which are the taxa of every
// topology.Tree made for it, are the distinct sequences.
type Problem struct {
	// Data has every taxon, and the sites that are analysed.
	Data *alignment.Dataset
	// Names lists the taxa that each row stands for. Blank rows without any make up the three that a tree needs.
	Names      [][]string
	Partitions []*likelihood.Partition
	Linkage    Linkage
	Constraint *topology.Constraint
	// Unchosen lists the partitions whose model is to be selected. Until then they have a stand-in.
	Unchosen []int

	taxa   *tree.Taxa
	rowOf  []int          // by taxon of Data
	ranges []string       // by partition, as it was given
	saved  []PartitionFit // by partition, if a fit of several was read back
}

// New prepares d, which it does not change. Its errors are input errors.
func New(d *alignment.Dataset, o Options, reporter run.Reporter) (*Problem, error) {
	data := *d
	data.Parts = slices.Clone(d.Parts)
	p := &Problem{Data: &data, Linkage: o.Linkage, taxa: tree.NewTaxa(d.Taxa, "the alignment"), ranges: savedRanges(d)}
	if IsSaved(o.Model) {
		if err := p.takeSaved(o.Model); err != nil {
			return nil, err
		}
		o.Model = ""
	}
	if err := p.chooseModels(o.Model, o.Plain, reporter); err != nil {
		return nil, err
	}
	for i, part := range p.saved {
		p.Partitions[i].Rate = part.Rate
	}
	var constraint *tree.Tree
	var constrained []int
	if o.Constraint != nil {
		var err error
		if constraint, constrained, err = p.match(o.Constraint, false); err != nil {
			return nil, err
		}
	}
	p.chooseRows(o.KeepCopies, constraint, constrained)
	if constraint != nil {
		if p.Constraint = topology.NewConstraint(constraint, p.toRows(constrained), len(p.Names)); p.Constraint == nil {
			reporter.Warnf("the constraint tree has no effect: it has no branch with two different sequences on either side")
		}
	}
	return p, nil
}

// chooseRows sets identical sequences aside, unless a constraint places them apart.
func (p *Problem) chooseRows(keepCopies bool, constraint *tree.Tree, constrained []int) {
	parents := make([]tree.Node, len(p.Data.Taxa)) // in the constraint, plus 1
	for node, taxon := range constrained {
		if taxon >= 0 {
			parents[taxon] = constraint.Parent(tree.Node(node)) + 1
		}
	}
	_, groups := p.Data.Distinct()
	p.rowOf = make([]int, len(p.Data.Taxa))
	for _, group := range groups {
		rows := map[tree.Node]int{} // by parent
		// Copies that are free go with the first one that is not.
		var usual tree.Node
		if i := slices.IndexFunc(group, func(taxon int) bool { return parents[taxon] != 0 }); i >= 0 {
			usual = parents[group[i]]
		}
		for _, taxon := range group {
			parent := parents[taxon]
			if parent == 0 {
				parent = usual
			}
			row, known := rows[parent]
			if !known || keepCopies {
				row, rows[parent] = len(p.Names), len(p.Names)
				p.Names = append(p.Names, nil)
			}
			p.rowOf[taxon], p.Names[row] = row, append(p.Names[row], p.Data.Taxa[taxon])
		}
	}
	for len(p.Names) < 3 {
		p.Names = append(p.Names, nil)
	}
	p.attachRows()
}

// Sites returns the number of sites that are analysed.
func (p *Problem) Sites() (sites int) {
	for _, part := range p.Data.Parts {
		sites += len(part.Columns)
	}
	return sites
}

// Identical returns the groups of two or more taxa that share a row.
func (p *Problem) Identical() [][]string {
	groups := [][]string{}
	for _, names := range p.Names {
		if len(names) > 1 {
			groups = append(groups, names)
		}
	}
	return groups
}

// Engine returns the options of an engine for p, given the machine's.
func (p *Problem) Engine(o likelihood.Options) likelihood.Options {
	o.SharedRate = p.Linkage == Shared || p.saved != nil
	return o
}

// List words some names for a message, cutting a long list short.
func List(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-2], ", "), len(names)-most+2)
	}
	return strings.Join(names, ", ")
}
