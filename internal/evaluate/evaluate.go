// Package evaluate scores the trees that a user gives, tests them against each
// other, and reconstructs what happened along them.
package evaluate

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"phylo/internal/alignment"
	"phylo/internal/branchwise"
	"phylo/internal/kernel"
	"phylo/internal/likelihood"
	"phylo/internal/parsimony"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/selection"
	"phylo/internal/split"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// tolerance is the log-likelihood that a fit may leave ungained.
const tolerance = 0.001

// Options configure the scoring of trees.
type Options struct {
	// FixedLengths keeps the trees' lengths. The model's open values are fitted either way.
	FixedLengths bool
	Engine       likelihood.Options
	// Workers is how many trees fit in memory and threads at once.
	Workers    int
	Checkpoint *run.Checkpoint // may be nil
	Reporter   run.Reporter
	Seed       uint64
}

// Scored is a user's tree with the lengths and models that fit it best.
type Scored struct {
	problem.Placed
	// Problem has this tree's own fitted models.
	Problem *problem.Problem
	Fit     problem.Fit
	// Varying is the model if it changes over the tree. Fit then describes no models.
	Varying *branchwise.Model
}

// Named returns the user's tree, with its root, polytomies and labels, and the scored lengths.
func (s Scored) Named() *tree.Tree {
	return s.WithLengths(func(e topology.Edge) float64 { return s.Problem.Length(s.Tree, e) })
}

// Prepare matches a tree to the data, and checks that it can be scored as asked.
// The problem must have KeepCopies. Its errors are input errors.
func Prepare(p *problem.Problem, source *tree.Tree, fixedLengths bool) (problem.Placed, error) {
	placed, err := p.Place(source)
	if err != nil {
		return placed, err
	}
	if known := p.SavedLengths(placed.Tree); !fixedLengths {
		return placed, nil
	} else if !known && placed.Tree.Sets() > 1 {
		return placed, source.Errorf(source.Root(), "one tree cannot give the partitions separate lengths; leave --fixed-lengths out, or give -m the JSON result that holds this tree's")
	}
	for _, node := range source.PreOrder()[1:] {
		switch length := source.Length(node); {
		case math.IsNaN(length):
			return placed, source.Errorf(node, "a branch has no length; leave --fixed-lengths out to have the lengths fitted")
		case length < 0:
			return placed, source.Errorf(node, "a branch has the negative length %v; leave --fixed-lengths out to have the lengths fitted", length)
		}
	}
	return placed, nil
}

// selectModels gives the unchosen partitions the models that BIC prefers on a tree.
func selectModels(ctx context.Context, p *problem.Problem, placed problem.Placed, o Options) error {
	choice := selection.Options{
		Criteria: []selection.Criterion{selection.BIC}, Workers: o.Workers,
		Search: search.Options{Start: placed.Tree, Engine: p.Engine(o.Engine), Seed: o.Seed, Checkpoint: o.Checkpoint, Reporter: o.Reporter},
	}
	if len(p.Data.Taxa) > 3 {
		choice.Absent = placed.Absent()
	}
	_, err := selection.Run(ctx, p, choice)
	return err
}

// Score fits each prepared tree on its own; copies of a topology share one fit unless lengths are
// fixed. It changes p only by selecting, on the first tree, any models that are still to be chosen.
func Score(ctx context.Context, p *problem.Problem, trees []problem.Placed, o Options) ([]Scored, error) {
	if len(p.Unchosen) > 0 {
		if err := selectModels(ctx, p, trees[0], o); err != nil {
			return nil, err
		}
	}
	firsts, fitOf := distinct(trees, o.FixedLengths)
	workers := max(min(o.Workers, len(firsts)), 1)
	o.Engine = p.Engine(o.Engine)
	each := o.Engine
	each.Threads /= workers
	var done atomic.Int64
	fits, err := run.Spread(ctx, o.Checkpoint, "trees", 0, len(firsts), workers, func(ctx context.Context, i int) (search.Snapshot, error) {
		found, err := fit(ctx, likelihood.Clone(p.Partitions), trees[firsts[i]], o.FixedLengths, each)
		if len(firsts) > 1 {
			o.Reporter.Progress("Scoring trees", float64(done.Add(1))/float64(len(firsts)), "")
		}
		return found, err
	})
	if err != nil {
		return nil, err
	}
	scored := make([]Scored, len(trees))
	for i, placed := range trees {
		own := *p
		own.Partitions = likelihood.Clone(p.Partitions)
		fitted := fits[fitOf[i]].Restore(own.Partitions)
		if i != firsts[fitOf[i]] {
			fitted = withLengthsOf(placed.Tree, fitted)
		}
		placed.Tree = fitted
		scored[i] = Scored{Placed: placed, Problem: &own, Fit: own.Describe(fitted, o.Engine)}
		if o.FixedLengths {
			scored[i].Fit.Parameters -= max(2*len(p.Data.Taxa)-3, 0) * fitted.Sets()
			continue
		}
		for _, absent := range placed.Absent()[fitted.Taxa():] {
			if absent {
				scored[i].Fit.Parameters -= fitted.Sets()
			}
		}
	}
	return scored, ctx.Err()
}

// distinct returns the first tree of each kind, and each tree's kind.
func distinct(trees []problem.Placed, allDiffer bool) (firsts, kinds []int) {
	seen := map[split.Key]int{}
	for i, placed := range trees {
		var topology split.Key
		absent := placed.Absent()
		for e, key := range placed.Tree.Splits() {
			if !absent[e] {
				topology = topology.Xor(key.Scramble())
			}
		}
		if _, known := seen[topology]; !known || allDiffer {
			seen[topology], firsts = len(firsts), append(firsts, i)
		}
		kinds = append(kinds, seen[topology])
	}
	return firsts, kinds
}

// withLengthsOf returns a copy of t with the lengths of a tree that has the same branches.
func withLengthsOf(t, fitted *topology.Tree) *topology.Tree {
	t = topology.Restored(t.State())
	edges := fitted.EdgesBySplit()
	for e, key := range t.Splits() {
		same, found := edges[key]
		for set := 0; found && set < t.Sets(); set++ {
			t.SetLength(topology.Edge(e), set, fitted.Length(same, set))
		}
	}
	return t
}

func fit(ctx context.Context, parts []*likelihood.Partition, placed problem.Placed, fixedLengths bool, o likelihood.Options) (search.Snapshot, error) {
	t := topology.Restored(placed.Tree.State())
	if fixedLengths {
		o.Precision = kernel.Double // a user's lengths may be too short for Single
	}
	engine := likelihood.New(t, parts, o)
	if fixedLengths {
		if err := checkPossible(engine, parts, placed.Source); err != nil {
			return search.Snapshot{}, err
		}
		if len(parts) > 1 || parts[0].Model.FreeParameters() > 0 {
			engine.FitAtLengths(ctx, tolerance)
		}
	} else {
		absent := placed.Absent()
		guessLengths(engine, parts, absent)
		engine.Hold(absent)
		engine.Fit(ctx, tolerance, 1e-5)
	}
	return search.NewSnapshot(t, parts, 0), nil
}

// checkPossible refuses lengths under which some site cannot have arisen.
func checkPossible(engine *likelihood.Engine, parts []*likelihood.Partition, source *tree.Tree) error {
	var impossible []int
	values := engine.Sites()
	for _, part := range parts {
		for i, pattern := range part.Patterns.PatternOf {
			if !(values[pattern] > math.Inf(-1)) {
				impossible = append(impossible, int(part.Patterns.Columns[i])+1)
			}
		}
		values = values[len(part.Patterns.Weights):]
	}
	if slices.Sort(impossible); impossible == nil {
		return nil
	}
	return source.Errorf(source.Root(), "the likelihood is 0, since taxa that differ are joined by branches of length 0 (at sites %s); leave --fixed-lengths out to have the lengths fitted",
		alignment.FormatSites(impossible))
}

// guessLengths starts from the tree's own lengths or from parsimony's, whichever fit better:
// the tree may have none, or have them in other units, such as years.
func guessLengths(engine *likelihood.Engine, parts []*likelihood.Partition, absent []bool) {
	t := engine.Tree()
	score := func() float64 {
		for e := range topology.Edge(t.Edges()) {
			for set := range t.Sets() {
				length := min(max(t.Length(e, set), engine.MinLength()), likelihood.MaxLength)
				if absent[e] {
					length = 0
				}
				t.SetLength(e, set, length)
			}
		}
		return engine.Evaluate()
	}
	own := score()
	given := t.State()
	var patterns []*alignment.Patterns
	for _, part := range parts {
		patterns = append(patterns, part.Patterns)
	}
	parsimony.NewScorer(parsimony.NewMatrix(patterns, engine.ISA), t, nil).SetLengths()
	if score() < own {
		t.Restore(given)
	}
}
