package support

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/split"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// checkEvery is the number of replicates between tests of convergence.
const checkEvery = 50

// Standard is Felsenstein's (1985) bootstrap: a search of its own on each resampling of
// the sites, within partitions. With untilConverged, replicates is only the most.
func Standard(ctx context.Context, p *problem.Problem, replicates int, untilConverged bool, workers int, o search.Options) (Bootstrap, error) {
	const name = "bootstrap"
	var done atomic.Int64
	one := func(ctx context.Context, replicate int) (topology.State, error) {
		own := search.Options{
			Strategy: search.Fast, Stop: o.Stop, Constraint: o.Constraint, Engine: o.Engine,
			Seed: o.Seed, Name: fmt.Sprint(name, " search ", replicate),
		}
		own.Engine.Threads = max(o.Engine.Threads/workers, 1)
		found, err := search.Run(ctx, resample(p.Partitions, run.Stream(o.Seed, name, replicate)), own)
		o.Reporter.Progress("Bootstrapping", float64(int(done.Add(1))*max(o.Checkpoint.Shard().Count, 1))/float64(replicates), "")
		return found.Tree, err
	}
	var found []topology.State
	b := Bootstrap{Tree: func(replicate int) *tree.Tree { return replicateTree(p, topology.Restored(found[replicate])) }}
	var trees []*tree.Tree
	for b.Replicates < replicates && !b.Converged {
		end := replicates
		if untilConverged && o.Checkpoint.Shard().Count == 0 { // a shard cannot tell when to stop
			end = min(b.Replicates+checkEvery, replicates)
		}
		more, err := run.Spread(ctx, o.Checkpoint, name, b.Replicates, end, workers, one)
		if err != nil {
			return b, err
		}
		found, b.Replicates = append(found, more...), end
		done.Store(int64(end))
		if untilConverged {
			for len(trees) < end {
				trees = append(trees, b.Tree(len(trees)))
			}
			b.Converged = split.Converged(trees, run.Stream(o.Seed, name+" convergence", end))
		}
	}
	return b, nil
}

// replicateTree names a replicate's taxa, and collapses the branches that it gives no length.
func replicateTree(p *problem.Problem, found *topology.Tree) *tree.Tree {
	t, negligible := p.Named(found, nil), likelihood.Negligible(p.Partitions)
	return t.Collapse(func(n tree.Node) bool { return t.Length(n) < negligible })
}

// resample draws each partition's sites with replacement.
func resample(parts []*likelihood.Partition, rng *rand.Rand) []*likelihood.Partition {
	parts = likelihood.Clone(parts)
	for _, p := range parts {
		sites := make([]int, len(p.Patterns.Columns))
		for i := range sites {
			sites[i] = rng.IntN(len(sites))
		}
		slices.Sort(sites)
		p.Patterns = p.Patterns.Select(sites)
	}
	return parts
}
