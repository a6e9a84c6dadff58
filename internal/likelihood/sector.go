package likelihood

import (
	"phylo/internal/alphabet"
	"phylo/internal/topology"
)

// Boundaries holds what lies on either side of each seam of a tree.
type Boundaries struct {
	partitions []*Partition
	beyond     map[topology.Arc][]*Profile
}

// Boundaries finds the profiles at the seams between the sectors of e's tree.
func (e *Engine) Boundaries(seams []topology.Edge) Boundaries {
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
