package problem

import (
	"phylo/internal/alignment"
	"phylo/internal/kernel"
	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/topology"
)

// Fit is a tree's likelihood and the models that give it, as results hold them.
type Fit struct {
	LogLikelihood float64 `json:"log_likelihood"`
	// Model has the fitted values, ready for -m. It is empty if there are several partitions.
	Model string `json:"model"`
	// Parameters counts the free ones, branch lengths included.
	Parameters int            `json:"parameters"`
	Linkage    string         `json:"branch_lengths"`
	Partitions []PartitionFit `json:"partitions"`
}

// PartitionFit is one partition's part of a Fit.
type PartitionFit struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Sites int    `json:"sites"`
	// Ranges lists the sites as partition files do, unless they are the whole alignment.
	Ranges string  `json:"ranges,omitempty"`
	Model  string  `json:"model"`
	Rate   float64 `json:"rate"`
	// Tree has the partition's own lengths, if they are separate.
	Tree    string         `json:"tree,omitempty"`
	Summary models.Summary `json:"summary"`
}

// Describe scores t in float64 under the partitions' current models.
func (p *Problem) Describe(t *topology.Tree, machine likelihood.Options) Fit {
	machine.Precision = kernel.Double
	fit := Fit{
		LogLikelihood: likelihood.New(topology.Restored(t.State()), p.Partitions, machine).Evaluate(),
		Parameters:    p.Parameters(), Linkage: LinkageNames()[p.Linkage],
	}
	for i, part := range p.Partitions {
		own := PartitionFit{
			Name: part.Patterns.Name, Type: alignment.TypeName(part.Patterns.Alphabet.Type), Sites: len(part.Patterns.Columns),
			Ranges: p.ranges[i], Model: part.Model.String(), Rate: part.Rate, Summary: part.Model.Summary(),
		}
		if t.Sets() > 1 {
			own.Tree = p.named(t, func(e topology.Edge) float64 { return t.Length(e, part.LengthSet) }, nil).Newick()
		}
		fit.Partitions = append(fit.Partitions, own)
	}
	if len(fit.Partitions) == 1 {
		fit.Model = fit.Partitions[0].Model
	}
	return fit
}

// Parameters counts the free parameters, with the lengths of a binary tree of every taxon.
func (p *Problem) Parameters() int {
	count := max(2*len(p.Data.Taxa)-3, 0) * likelihood.Sets(p.Partitions)
	for _, part := range p.Partitions {
		count += part.Model.FreeParameters()
	}
	if p.Linkage == Proportional && p.saved == nil {
		count += len(p.Partitions) - 1
	}
	return count
}
