package selection

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/likelihood"
	"phylo/internal/split"
	"phylo/internal/stats"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// Contrast says how the inferences of two strategies differ.
type Contrast struct {
	First       string  `json:"first"`
	Second      string  `json:"second"`
	RF          int     `json:"rf"`
	BranchScore float64 `json:"branch_score"`
	// StatesCompared counts every site at the inner nodes that both trees have.
	StatesDiffering int `json:"states_differing"`
	StatesCompared  int `json:"states_compared"`
}

// ancestors holds the most probable state of each pattern, partition after partition, at each
// inner node. A node is known by the three clades that meet there.
type ancestors map[split.Key][]uint8

// fork names the inner node that an arc arrives at.
func fork(t *topology.Tree, keys *topology.Keys, a topology.Arc) split.Key {
	left, right := t.Children(a.Reverse())
	return keys.Behind(a).Scramble().Xor(keys.Behind(left).Scramble()).Xor(keys.Behind(right).Scramble())
}

// reconstruct finds the marginal reconstruction of every inner node.
func (t *trial) reconstruct(ctx context.Context, machine likelihood.Options) {
	own := t.topology()
	engine, keys := exactEngine(own, t.parts, machine), own.WatchKeys()
	t.ancestors = ancestors{}
	var probabilities [][]float64
	for _, a := range own.PreOrder(nil, own.Top()) {
		if own.IsTip(a) || ctx.Err() != nil {
			continue
		}
		var states []uint8
		probabilities = engine.States(a.Reverse(), probabilities)
		for i, part := range t.parts {
			for pattern := range slices.Chunk(probabilities[i], part.Model.States()) {
				// Ties, as under equal rates, must not be left to rounding.
				best := floats.Max(pattern)
				states = append(states, uint8(slices.IndexFunc(pattern, func(p float64) bool { return p >= best-1e-9 })))
			}
		}
		t.ancestors[fork(own, keys, a.Reverse())] = states
	}
}

// differences counts the states that differ, and those compared, given the sites in each pattern.
func (a ancestors) differences(b ancestors, weights []int) (differing, compared int) {
	for node, states := range a {
		for pattern, state := range b[node] {
			if compared += weights[pattern]; state != states[pattern] {
				differing += weights[pattern]
			}
		}
	}
	return differing, compared
}

// resolved returns a trial's tree without the inner branches that have next to no length.
func (e *experiment) resolved(t *trial) *tree.Tree {
	named, least := e.Named(t.topology(), nil), likelihood.Negligible(e.Partitions)
	return named.Collapse(func(n tree.Node) bool { return named.Length(n) < least })
}

// compare describes the strategies, of which the first few are those that someone would defend.
func (e *experiment) compare(ctx context.Context, defensible int) (*Impact, error) {
	var weights []int
	for _, part := range e.Partitions {
		weights = append(weights, part.Patterns.Weights...)
	}
	for _, t := range e.trials {
		t.reconstruct(ctx, e.Search.Engine)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	impact := &Impact{}
	var trees []*tree.Tree
	var worst, poorest gap
	for i, t := range e.trialOf {
		trees = append(trees, e.resolved(t))
		s := Strategy{Name: e.names[i], Model: describeModels(t.names), LogLikelihood: t.found.LogLikelihood, Tree: trees[i].Newick()}
		var err error
		if s.Error, err = e.errorOf(t, trees[i]); err != nil {
			return nil, err
		}
		impact.Strategies = append(impact.Strategies, s)
	}
	for i, first := range e.trialOf {
		for j := i + 1; j < len(trees); j++ {
			d, err := split.Compare(trees[i], trees[j])
			if err != nil {
				return nil, err
			}
			c := Contrast{First: e.names[i], Second: e.names[j], RF: d.RF, BranchScore: d.BranchScore}
			c.StatesDiffering, c.StatesCompared = first.differences(e.trialOf[j].ancestors, weights)
			if impact.Pairs = append(impact.Pairs, c); j < defensible {
				worst.widen(d, c)
			} else if j == defensible && i == 0 {
				poorest.widen(d, c)
			}
		}
	}
	impact.Verdict = e.verdict(worst, poorest, defensible)
	return impact, nil
}

// gap is the most by which some trees and their ancestral states differ.
type gap struct {
	branches int
	states   float64 // a share
}

func (g *gap) widen(d split.Distances, c Contrast) {
	g.branches, g.states = max(g.branches, d.Missing, d.False), max(g.states, float64(c.StatesDiffering)/float64(max(c.StatesCompared, 1)))
}

func (e *experiment) verdict(worst, poorest gap, defensible int) string {
	rich, poor, inner := e.names[defensible-1], e.names[defensible], max(len(e.Data.Taxa)-3, 0)
	states := fmt.Sprintf("ancestral states differ by at most %.2f%%", 100*worst.states)
	if worst.branches == 0 {
		last := fmt.Sprintf("even %s finds that tree", poor)
		if poorest.branches > 0 {
			last = fmt.Sprintf("%s changes %d of its %d inner branches", poor, poorest.branches, inner)
		}
		return fmt.Sprintf("The choice of model does not matter here: every criterion's choice and %s give the same tree, %s, and %s.", rich, states, last)
	}
	trees := fmt.Sprintf("the trees from the criteria's choices and %s differ in up to %d of %d inner branches, and %s", rich, worst.branches, inner, states)
	if e.rejectsAny(e.trialOf[1:defensible]) {
		return fmt.Sprintf("The choice of model matters here: %s; the chosen model rejects at least one of the other trees.", trees)
	}
	return fmt.Sprintf("The choice of model matters little here: %s, but under the chosen model no tree is significantly worse.", trees)
}

// rejectsAny reports whether, under the first trial's models, its tree is better than any other's by the Kishino–Hasegawa test.
func (e *experiment) rejectsAny(others []*trial) bool {
	chosen := e.trials[0]
	engine := exactEngine(chosen.topology(), chosen.parts, e.Search.Engine)
	own, weights := engine.Sites(), engine.Weights()
	return slices.ContainsFunc(e.trials[1:], func(other *trial) bool {
		if !slices.Contains(others, other) || shape(other.topology()) == shape(chosen.topology()) {
			return false
		}
		rival := exactEngine(other.topology(), chosen.parts, e.Search.Engine)
		rival.Smooth(tolerance, 20)
		return stats.KHImproved(rival.Sites(), own, weights, worthAdopting)
	})
}

// describeModels names the models of the partitions, once if they are all the same.
func describeModels(names []string) string {
	if len(slices.Compact(slices.Clone(names))) == 1 {
		return names[0]
	}
	return strings.Join(names, ",")
}
