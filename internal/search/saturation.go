package search

import (
	"context"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"phylo/internal/likelihood"
	"phylo/internal/topology"
)

// isSaturated reports whether parsimony's lengths may be several times too short. With many
// taxa, a fit from there can settle with every site in too fast a category, and too short a tree.
func isSaturated(t *topology.Tree) bool {
	const manyTaxa, longBranch = 100, 0.15
	return t.Taxa() >= manyTaxa && stat.Mean(t.State().Lengths, nil) > longBranch
}

// firstFit fits the models and the lengths. On a saturated tree it also tries from longer ones, and keeps the better.
func firstFit(ctx context.Context, e *likelihood.Engine, parts []*likelihood.Partition, tolerance float64, saturated bool) float64 {
	if !saturated {
		return e.Fit(ctx, tolerance, searchLoss)
	}
	t := e.Tree()
	longer := NewSnapshot(t, parts, 0)
	value := e.Fit(ctx, tolerance, searchLoss)
	refit := func(from Snapshot) {
		from.Restore(parts)
		t.Restore(from.Tree)
		e.Refresh()
		value = e.Fit(ctx, tolerance, searchLoss)
	}
	first := NewSnapshot(t, parts, e.Evaluate())
	floats.Scale(3, longer.Tree.Lengths)
	if refit(longer); !(e.Evaluate() > first.LogLikelihood) {
		refit(first)
	}
	return value
}
