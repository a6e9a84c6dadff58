package likelihood

import (
	"slices"

	"phylo/internal/alphabet"
	"phylo/internal/topology"
)

// Boundaries holds what lies on either side of each seam of a tree.
type Boundaries struct {
	partitions []*Partition
	beyond     map[topology.Arc][]*Profile
}

// Boundaries finds the profiles at the seams of some sectors of e's tree.
func (e *Engine) Boundaries(sectors []topology.Sector) Boundaries {
	var seams []topology.Edge
	for _, s := range sectors {
		for _, leaf := range s.Leaves {
			if !e.tree.IsTip(leaf) {
				seams = append(seams, leaf.Edge())
			}
		}
	}
	slices.Sort(seams)
	seams = slices.Compact(seams)
	b := Boundaries{beyond: map[topology.Arc][]*Profile{}}
	for _, p := range e.parts {
		b.partitions = append(b.partitions, p.Partition)
	}
	for i, ends := range e.profiles(seams) {
		b.beyond[seams[i].Arc()], b.beyond[seams[i].Arc().Reverse()] = ends[0], ends[1]
	}
	return b
}

// Partitions returns data on which a sector's tree has the likelihood of the whole tree.
func (b Boundaries) Partitions(s topology.Sector) []*Partition {
	partitions := Clone(b.partitions)
	for i, p := range partitions {
		patterns := *p.Patterns
		patterns.Rows, p.Profiles = make([][]alphabet.Code, len(s.Leaves)), make([]*Profile, len(s.Leaves))
		for taxon, leaf := range s.Leaves {
			if profiles, isSeam := b.beyond[leaf]; isSeam {
				patterns.Rows[taxon], p.Profiles[taxon] = profiles[i].row, profiles[i]
			} else {
				patterns.Rows[taxon] = p.Patterns.Rows[leaf.Edge()]
			}
		}
		p.Patterns = &patterns
	}
	return partitions
}

// OfTaxa returns copies of the partitions for some of their taxa.
// It returns nil if a model has +ASC and those taxa leave it no variable site.
func OfTaxa(partitions []*Partition, taxa []int) []*Partition {
	partitions = Clone(partitions)
	for _, p := range partitions {
		if p.Patterns = p.Patterns.OfTaxa(taxa); !p.Model.Ascertained() {
			continue
		}
		if p.Patterns.ConstantSites() == len(p.Patterns.Columns) {
			return nil
		}
		p.Patterns, _ = p.Patterns.WithoutConstant()
	}
	return partitions
}

// SectorBytes estimates the memory for work on a tree sector by sector: what the data
// and an engine without stored messages take, what each thread of a fit adds to that,
// and the most that a search takes for each leaf.
func SectorBytes(partitions []*Partition) (whole, perThread, perLeaf int64) {
	const program, tree, copies, element = 30 << 20, 1500, 4, 4
	taxa := int64(len(partitions[0].Patterns.Rows))
	whole = program + taxa*tree
	for _, p := range partitions {
		rates, _ := p.Model.Categories()
		categories, states, patterns := int64(len(rates)), int64(p.Patterns.Alphabet.States), int64(len(p.Patterns.Weights))
		matrices, message := categories*states*(10*states+64)*element, patterns*categories*(states+1)*element
		// There is a seam for every few hundred taxa, and each is mended among half a dozen more.
		whole += taxa*(copies*patterns+matrices/2) + taxa/50*message
		perThread = max(perThread, 2*taxa*categories*states*states*8)
		perLeaf += message + matrices + 4*patterns
	}
	return whole + perThread, perThread, perLeaf
}
