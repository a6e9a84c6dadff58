package likelihood

import "phylo/internal/alignment"

// Grouping is what an engine learns from the gaps in some patterns. On gappy data that
// costs as much as a short fit, so the engines of many fits may share it.
type Grouping struct {
	of     *alignment.Patterns
	groups [][]int32
}

// Group returns the grouping of some patterns.
func Group(p *alignment.Patterns) Grouping { return Grouping{p, groupByGaps(p)} }

func (p *Partition) grouped() [][]int32 {
	if p.Grouping.of == p.Patterns {
		return p.Grouping.groups
	}
	return groupByGaps(p.Patterns)
}
