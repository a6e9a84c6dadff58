// Package infer is the whole analysis behind a maximum-likelihood tree: the
// search, the supports, collapsing and rooting.
package infer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"phylo/internal/dtm"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/selection"
	"phylo/internal/support"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// Options configure an analysis.
type Options struct {
	// Search must have a Reporter. Its Name, Constraint and Observer are set here.
	Search search.Options
	// Selection says how the unchosen partitions get their models.
	Selection selection.Choices
	// Merge, if not nil, builds the tree from subsets, in place of one search of it all.
	Merge *dtm.Options
	// Searches is the number of independent searches, of which the best is kept.
	Searches int
	// Workers is how many whole searches fit in memory and threads at once.
	Workers int
	Supports
	// Outgroup lists taxa of the data to root on.
	Outgroup []string
	Midpoint bool
}

// Result is a tree and all that is known about it.
type Result struct {
	Tree   *tree.Tree
	Rooted bool
	Fit    problem.Fit
	// Runs holds the log-likelihood that each search reached.
	Runs []float64
	// Trace follows the best log-likelihood so far, over the part of the search that this process ran.
	Trace     []Point
	Branches  []Branch
	Bootstrap *support.Bootstrap
	Collapsed int
	// Account is nil unless the tree was merged.
	Account *dtm.Account
	// Selection is nil if every model was given.
	Selection *selection.Result
}

// Point is the log-likelihood at some time into the search.
type Point struct{ Seconds, LogLikelihood float64 }

type analysis struct {
	Options
	*problem.Problem
	Result
	best   *topology.Tree
	byEdge []Branch
	// unfitted is where the standard bootstrap starts, so that shards need not wait for the search.
	unfitted *problem.Problem
}

// Run does the analysis, and leaves p's models fitted. If ctx is cancelled it returns
// the error and a result with only the best tree so far, if there is one.
func Run(ctx context.Context, p *problem.Problem, o Options) (Result, error) {
	a := &analysis{Options: o, Problem: p}
	a.Search.Constraint, a.Search.Engine = p.Constraint, p.Engine(o.Search.Engine)
	a.Workers = max(a.Workers, 1)
	a.warnOfData()
	if err := a.selectModels(ctx); err != nil {
		return Result{}, err
	}
	unfitted := *p
	a.unfitted, unfitted.Partitions = &unfitted, likelihood.Clone(p.Partitions)
	err := a.search(ctx)
	if errors.Is(err, run.ErrShardDone) && a.StandardBootstrap > 0 && len(p.Names) > 3 {
		err = a.resample(ctx)
	}
	if err == nil {
		err = a.measureSupports(ctx)
	}
	if err != nil {
		if a.best == nil {
			return Result{}, err
		}
		return Result{Tree: p.Named(a.best, nil)}, err
	}
	a.Fit = p.Describe(a.best, a.Search.Engine)
	a.warnOfLengths()
	err = a.root()
	a.listBranches()
	return a.Result, err
}

func (a *analysis) merge(ctx context.Context) error {
	o := a.Search
	o.Name = "merge"
	best, account, err := dtm.Run(ctx, a.Partitions, *a.Merge, o)
	if a.Account = &account; best.Rates != nil {
		a.best = best.Restore(a.Partitions)
	}
	return err
}

func (a *analysis) search(ctx context.Context) error {
	if a.Merge != nil {
		return a.merge(ctx)
	}
	runs := max(a.Searches, 1)
	workers := min(a.Workers, runs)
	var mutex sync.Mutex
	var best search.Snapshot
	begun := time.Now()
	found, err := run.Spread(ctx, a.Search.Checkpoint, "searches", 0, runs, workers, func(ctx context.Context, i int) (search.Snapshot, error) {
		o := a.Search
		o.Name, o.Engine.Threads, o.SpareMemory = fmt.Sprint("search ", i), max(o.Engine.Threads/workers, 1), o.SpareMemory/int64(workers)
		if runs > 1 {
			o.Reporter = share{o.Reporter, i, runs, workers}
		}
		o.Observer = func(_ *topology.Tree, value float64) {
			mutex.Lock()
			defer mutex.Unlock()
			a.trace(time.Since(begun).Seconds(), value)
		}
		snapshot, err := search.Run(ctx, likelihood.Clone(a.Partitions), o)
		mutex.Lock()
		defer mutex.Unlock()
		if snapshot.Rates != nil && (best.Rates == nil || snapshot.LogLikelihood > best.LogLikelihood) {
			best = snapshot // for an interruption
		}
		return snapshot, err
	})
	for i, snapshot := range found {
		if a.Runs = append(a.Runs, snapshot.LogLikelihood); err == nil && (i == 0 || snapshot.LogLikelihood > best.LogLikelihood) {
			best = snapshot
		}
	}
	if best.Rates != nil {
		a.best = best.Restore(a.Partitions)
		a.Trace = append(a.Trace, Point{time.Since(begun).Seconds(), best.LogLikelihood})
	}
	return err
}

// trace notes a better log-likelihood, keeping a few hundred points for each tenfold of time.
func (a *analysis) trace(seconds, value float64) {
	last := Point{math.Inf(-1), math.Inf(-1)}
	if n := len(a.Trace); n > 0 {
		last = a.Trace[n-1]
	}
	switch {
	case value <= last.LogLikelihood:
	case seconds < last.Seconds*1.01 && len(a.Trace) > 1:
		a.Trace[len(a.Trace)-1].LogLikelihood = value
	default:
		a.Trace = append(a.Trace, Point{seconds, value})
	}
}

// share reports one of several searches as its part of them all.
type share struct {
	run.Reporter
	index, count, workers int
}

func (s share) Progress(stage string, done float64, status string) {
	if s.index%s.workers == 0 {
		s.Reporter.Progress(stage, min((float64(s.index)+done*float64(s.workers))/float64(s.count), 1), status)
	}
}

func (a *analysis) root() (err error) {
	isClade := true
	switch {
	case len(a.Data.Taxa) < 2:
		return nil
	case len(a.Options.Outgroup) > 0:
		a.Tree, isClade, err = a.Tree.RootOnOutgroup(a.Options.Outgroup)
	case a.Midpoint:
		a.Tree = a.Tree.RootAtMidpoint()
	default:
		return nil
	}
	if a.Rooted = true; !isClade {
		a.Search.Reporter.Warnf("the outgroup (%s) is not a clade in this tree, so the root is on the branch that misplaces the fewest taxa", problem.List(a.Options.Outgroup))
	}
	return err
}
