package selection

import (
	"cmp"
	"context"
	"math"
	"sync/atomic"

	"phylo/internal/branchwise"
	"phylo/internal/likelihood"
	"phylo/internal/mcmc"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/topology"
)

// Defaults of the stepping stones.
const (
	DefaultStones       = 50
	DefaultStoneSamples = 100
	stoneRuns           = 2
	maxStoneTaxa        = 1000
)

// Stones says how marginal likelihoods are estimated. The zero value is the default.
type Stones struct {
	Count, Samples int
	// ShapePrior holds the median of the gamma shape, and the standard deviation of its logarithm.
	ShapePrior [2]float64
}

// estimateMarginals integrates over the trees and the parameters of each fitted candidate. Where
// models may be skipped, so are those that trail by BIC twice as far as is hopeless.
func (s *sweep) estimateMarginals(ctx context.Context, p *problem.Problem) error {
	var wanted []*candidate
	least := s.least(BIC, s.fitted())
	for _, c := range s.fitted() {
		if !s.maySkip || s.score(BIC, c, c.best.logLikelihood)-least <= 2*hopeless {
			wanted = append(wanted, c)
		}
	}
	o := mcmc.StoneOptions{Stones: cmp.Or(s.Stones.Count, DefaultStones), Samples: cmp.Or(s.Stones.Samples, DefaultStoneSamples)}
	o.Priors, o.FreeTopology, o.FreeRoot = mcmc.SelectionPriors(), len(p.Data.Taxa) > 3, len(p.Data.Taxa) > 3
	if s.Stones.ShapePrior[0] > 0 {
		o.ShapeMedian, o.ShapeSigma = s.Stones.ShapePrior[0], s.Stones.ShapePrior[1]
	}
	o.Runs, o.Workers, o.Seed, o.Checkpoint = stoneRuns, min(max(s.Workers/len(wanted), 1), stoneRuns), s.Search.Seed, s.Search.Checkpoint
	var stones atomic.Int64
	o.Reporter = stoneCounter{s.Search.Reporter, &stones, len(wanted) * o.Runs * o.Stones}
	marginals, err := run.Tasks(ctx, nil, "", 0, len(wanted), s.Workers, func(ctx context.Context, i int) (mcmc.Marginal, error) {
		own := o
		own.Name = "stepping stones of " + wanted[i].name
		own.Start = func(context.Context, int) (*branchwise.Model, error) { return s.sampledModel(p, wanted[i].own) }
		return mcmc.SteppingStones(ctx, own)
	})
	s.marginals = map[*candidate]*mcmc.Marginal{}
	for i := range marginals {
		s.marginals[wanted[i]] = &marginals[i]
	}
	return err
}

// sampledModel returns a fit as the sampler takes it. Identical sequences count as taxa here, since they are among the topologies.
func (s *sweep) sampledModel(p *problem.Problem, f *fit) (*branchwise.Model, error) {
	fitted := topology.Restored(f.tree)
	for e := range topology.Edge(fitted.Edges()) {
		fitted.SetLength(e, 0, fitted.Length(e, 0)*f.rate)
	}
	named := p.Named(fitted, nil).Unrooted()
	taxonOf, err := named.MatchTaxa(p.Data.Taxa, true)
	if err != nil {
		return nil, err
	}
	t := branchwise.NewTree(named, taxonOf, len(p.Data.Taxa), true)
	if t.Forked { // two taxa have one branch between them
		t.SetLength(0, 0, t.Length(0, 0)+t.Length(1, 0))
		t.SetLength(1, 0, 0)
		t.Absent[1] = true
	}
	engine := s.Search.Engine
	engine.Threads = 1
	return branchwise.New(t, []*likelihood.Partition{{Patterns: p.Data.Parts[0], Model: f.model.Clone(), Rate: 1}}, engine), nil
}

// marginalScores are on the scale of an information criterion.
func (s *sweep) marginalScores(fitted []*candidate) []float64 {
	scores := make([]float64, len(fitted))
	for i, c := range fitted {
		if scores[i] = math.Inf(1); s.marginals[c] != nil {
			scores[i] = -2 * s.marginals[c].Log
		}
	}
	return scores
}

// warnOfCloseMarginals tells when the choice could be due to Monte Carlo error.
func (s *sweep) warnOfCloseMarginals(fitted []*candidate) {
	scores := s.marginalScores(fitted)
	if ranked := order(scores, scores); len(ranked) > 1 && s.marginals[fitted[ranked[1]]] != nil {
		best, next := s.marginals[fitted[ranked[0]]], s.marginals[fitted[ranked[1]]]
		if spread := math.Hypot(best.Error, next.Error); best.Log-next.Log < 2*spread {
			s.Search.Reporter.Warnf("%s leads %s by a log Bayes factor of only %.2f, with a standard error of %.2f; either will do, and more --stone-samples would tell them apart",
				fitted[ranked[0]].name, fitted[ranked[1]].name, best.Log-next.Log, spread)
		}
	}
}

// stoneCounter reports the progress of all the runs together.
type stoneCounter struct {
	run.Reporter
	done  *atomic.Int64
	total int
}

func (c stoneCounter) Progress(string, float64, string) {
	c.Reporter.Progress("Stepping stones", float64(c.done.Add(1))/float64(c.total), "")
}
