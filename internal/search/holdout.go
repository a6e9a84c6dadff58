package search

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
	"phylo/internal/fault"
	"phylo/internal/likelihood"
	"phylo/internal/run"
	"phylo/internal/topology"
)

// validationShare is the share of the sites that Holdout keeps from its search.
const validationShare = 0.2

// SplitSites draws a share of each partition's sites, and at least one, to be held out from
// the rest. Sites without data are in neither set. Frequencies that the models count are counted afresh.
func SplitSites(parts []*likelihood.Partition, share float64, rng *rand.Rand) (training, heldOut []*likelihood.Partition, err error) {
	training, heldOut = likelihood.Clone(parts), likelihood.Clone(parts)
	for i, p := range parts {
		sites := sitesWithData(p.Patterns)
		if len(sites) < 2 {
			where := "the alignment"
			if len(parts) > 1 {
				where = "partition " + p.Patterns.Name
			}
			return nil, nil, fault.Input("%s has too few sites with data to hold any out; give more sites, or larger partitions", where)
		}
		rng.Shuffle(len(sites), func(a, b int) { sites[a], sites[b] = sites[b], sites[a] })
		held := min(max(int(math.Round(share*float64(len(sites)))), 1), len(sites)-1)
		keepSites(heldOut[i], sites[:held])
		keepSites(training[i], sites[held:])
	}
	return training, heldOut, nil
}

func keepSites(p *likelihood.Partition, sites []int) {
	slices.Sort(sites)
	p.Patterns = p.Patterns.Select(sites)
	p.Model.Recount(p.Patterns.Counts)
}

// sitesWithData returns positions in p.Columns.
func sitesWithData(p *alignment.Patterns) (sites []int) {
	missing, filled := p.Alphabet.Missing(), make([]bool, len(p.Weights))
	for pattern := range filled {
		filled[pattern] = slices.ContainsFunc(p.Rows, func(row []alphabet.Code) bool { return row[pattern] != missing })
	}
	for site, pattern := range p.PatternOf {
		if filled[pattern] {
			sites = append(sites, site)
		}
	}
	return sites
}

// holdOut searches most of the sites, and fits to all of them the tree that the others like best.
func holdOut(ctx context.Context, parts []*likelihood.Partition, o Options) (Snapshot, error) {
	training, heldOut, err := SplitSites(parts, validationShare, run.Stream(o.Seed, o.Name+"/validation", 0))
	if err != nil {
		return Snapshot{}, err
	}
	o.heldOut = heldOut
	found, err := Run(ctx, training, o)
	if err != nil {
		return found, err
	}
	// Likelihoods of all the sites cannot be compared with those that the observer has seen.
	o.Name, o.Strategy, o.Start, o.Warm, o.Observer, o.Reporter = o.Name+"/all sites", None, found.Restore(parts), true, nil, nil
	return Run(ctx, parts, o)
}

// validation is what the held-out sites have said so far.
type validation struct {
	Best     *Snapshot
	Score    float64 // of Best
	Failures int     // rounds in a row that added little to Score
}

// validate scores the tree on the held-out sites, with lengths and models fitted to them.
func (s *searcher) validate(ctx context.Context) {
	current, parts := s.snapshot(), likelihood.Clone(s.heldOut)
	current.Restore(parts)
	engine := likelihood.New(topology.Restored(current.Tree), parts, s.Engine)
	engine.Fit(ctx, roundGain/4, 1e-4)
	score, v := engine.Evaluate(), &s.state.SPR.Validation
	if v.Failures++; v.Best == nil || score >= v.Score+roundGain {
		v.Failures = 0
	}
	if v.Best == nil || score > v.Score {
		v.Best, v.Score = &current, score
	}
}
