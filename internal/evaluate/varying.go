package evaluate

import (
	"context"
	"math"

	"phylo/internal/alignment"
	"phylo/internal/branchwise"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// ScoreVarying is Score for models that change over their trees. It fits them in place.
func ScoreVarying(ctx context.Context, p *problem.Problem, models []*branchwise.Model, o Options) ([]Scored, error) {
	states, err := run.Spread(ctx, o.Checkpoint, "trees", 0, len(models), o.Workers, func(ctx context.Context, i int) (branchwise.State, error) {
		m := models[i].Copy(nil)
		if !o.FixedLengths {
			m.StartLengths()
		} else if value, _ := m.Exact(); !(value > math.Inf(-1)) {
			return m.Snapshot(), checkPossible(m.ExactEngine(), m.Partitions(), tree.New())
		}
		m.Fit(ctx, tolerance, !o.FixedLengths)
		return m.Snapshot(), nil
	})
	if err != nil {
		return nil, err
	}
	scored := make([]Scored, len(models))
	for i, m := range models {
		m.Restore(states[i])
		if scored[i] = describeVarying(p, m); o.FixedLengths {
			scored[i].Fit.Parameters -= len(m.Branches())
		}
	}
	return scored, nil
}

func describeVarying(p *problem.Problem, m *branchwise.Model) Scored {
	own, data := *p, *p.Data
	own.Partitions, own.Data, data.Parts = m.Partitions(), &data, nil
	named, nodeOf := m.Named(p.Data.Taxa)
	s := Scored{Source: named, Tree: m.Tree.Tree, Arcs: []topology.Arc{problem.NoArc}, Problem: &own, Varying: m}
	for _, node := range nodeOf[1:] {
		s.Arcs = append(s.Arcs, m.Up[node])
	}
	s.Fit = problem.Fit{Parameters: m.FreeParameters(), Linkage: problem.LinkageNames()[p.Linkage]}
	s.Fit.LogLikelihood, _ = m.Exact()
	for _, part := range own.Partitions {
		data.Parts = append(data.Parts, part.Patterns)
		s.Fit.Partitions = append(s.Fit.Partitions, problem.PartitionFit{
			Name: part.Patterns.Name, Type: alignment.TypeName(part.Patterns.Alphabet.Type), Sites: len(part.Patterns.Columns), Rate: part.Rate,
		})
	}
	return s
}
