package likelihood

import (
	"sync"

	"phylo/internal/alignment"
)

// Grouping is what an engine learns from the gaps in some patterns. On gappy data that
// costs as much as a short fit, so the engines of many fits may share it.
type Grouping struct {
	of     *alignment.Patterns
	groups func() [][]int32
}

// Group returns the grouping of some patterns, which is worked out when it is first needed.
func Group(p *alignment.Patterns) Grouping {
	return Grouping{p, sync.OnceValue(func() [][]int32 { return groupByGaps(p) })}
}

func (p *Partition) grouped() [][]int32 {
	if p.Grouping.of == p.Patterns {
		return p.Grouping.groups()
	}
	return groupByGaps(p.Patterns)
}
