package support

import (
	"context"
	"slices"
	"sync/atomic"

	"phylo/internal/likelihood"
	"phylo/internal/search"
	"phylo/internal/stats"
	"phylo/internal/topology"
)

// Local holds the tests of one inner branch against the trees next to it.
type Local struct {
	SHaLRT float64 // the share of replicates, if there were any (Guindon et al. 2010)
	ABayes float64
	NullP  float64 // the p-value for having no length
}

const (
	// edgesPerTask lets one pass over the replicates' weights serve many contrasts.
	edgesPerTask = 16
	// shMargin is what the observed advantage must exceed a replicate's by, as in IQ-TREE.
	shMargin = 0.05
)

// LocalTests tests every inner edge of a fitted tree, and returns the results by edge.
func LocalTests(ctx context.Context, t *topology.Tree, parts []*likelihood.Partition, replicates int, o search.Options) ([]Local, error) {
	const name = "local tests"
	r, err := newRELL(ctx, parts, replicates, o.Seed, name, o.Engine.Threads)
	if err != nil {
		return nil, err
	}
	byEdge, done := make([]Local, t.Edges()), atomic.Int64{}
	// survey tests some edges of a tree, which is t or a sector of it.
	survey := func(ctx context.Context, own *topology.Tree, parts []*likelihood.Partition, edges []topology.Edge, o search.Options) ([]Local, error) {
		chunks := slices.Collect(slices.Chunk(edges, edgesPerTask))
		results, err := search.Survey(ctx, search.NewScouts(own, parts, o), o.Checkpoint, name, len(chunks), func(s *search.Scout, task int) []Local {
			tests := r.test(s, chunks[task])
			o.Reporter.Progress("Testing branches", float64(done.Add(int64(len(tests))))/float64(t.Taxa()-3), "")
			return tests
		})
		return slices.Concat(results...), err
	}
	if o.SectorTaxa > 0 && t.Taxa() > o.SectorTaxa {
		o.Name = name
		return byEdge, search.EachInnerEdge(ctx, t, parts, o, byEdge, survey)
	}
	edges := t.InnerEdges()
	tests, err := survey(ctx, t, parts, edges, o)
	if err != nil {
		return nil, err
	}
	for i, e := range edges {
		byEdge[e] = tests[i]
	}
	return byEdge, nil
}

func (r *rell) test(s *search.Scout, edges []topology.Edge) []Local {
	results := make([]Local, len(edges))
	var contrasts []contrast // two for each edge
	var own, other []float64
	for i, e := range edges {
		own = s.Engine().SitesNear(e, own)
		s.Interchanges(e, func(int) {
			other = s.Engine().SitesNear(e, other)
			contrasts = append(contrasts, r.contrast(other, own))
		})
		results[i].ABayes = stats.ABayes(0, contrasts[2*i].total, contrasts[2*i+1].total)
		results[i].NullP = stats.NullBranchP(s.Engine().LogLikelihood(e), s.Contracted(e))
	}
	r.deviations(contrasts, func(_ int, deviations []float64) {
		for i := range results {
			centred := [3]float64{0, deviations[2*i], deviations[2*i+1]}
			slices.Sort(centred[:])
			if advantage := -max(contrasts[2*i].total, contrasts[2*i+1].total); advantage > centred[2]-centred[1]+shMargin {
				results[i].SHaLRT++
			}
		}
	})
	for i := range results {
		results[i].SHaLRT /= float64(max(len(r.excess), 1))
	}
	return results
}
