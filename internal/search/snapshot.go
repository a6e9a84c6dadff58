package search

import (
	"phylo/internal/likelihood"
	"phylo/internal/topology"
)

// Snapshot is a tree with the fitted values of its partitions, in a form that checkpoints can hold.
type Snapshot struct {
	Tree          topology.State
	Parameters    [][]float64
	Rates         []float64
	LogLikelihood float64
}

// Restore gives the partitions the snapshot's values, and returns its tree.
func (s Snapshot) Restore(parts []*likelihood.Partition) *topology.Tree {
	for i, p := range parts {
		p.Model.SetParameters(s.Parameters[i])
		p.Rate = s.Rates[i]
	}
	return topology.Restored(s.Tree)
}

func (c *climber) snapshot() Snapshot { return NewSnapshot(c.tree, c.parts, c.value) }

// NewSnapshot copies a tree and the values of its partitions.
func NewSnapshot(t *topology.Tree, parts []*likelihood.Partition, logLikelihood float64) Snapshot {
	s := Snapshot{Tree: t.State(), LogLikelihood: logLikelihood}
	for _, p := range parts {
		x, _, _ := p.Model.Parameters()
		s.Parameters, s.Rates = append(s.Parameters, x), append(s.Rates, p.Rate)
	}
	return s
}

func (c *climber) restore(s Snapshot) {
	s.Restore(c.parts)
	c.tree.Restore(s.Tree)
	c.engine.Refresh()
	c.value = s.LogLikelihood
}
