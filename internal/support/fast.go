package support

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/split"
	"phylo/internal/stats"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

const (
	fastName = "fast bootstrap"
	// block is the number of iterations between two counts of the splits.
	block, maxIterations = 50, 1000
	// The supports have converged when they correlate so well with those from half as many iterations.
	convergence = 0.99
	// Short of settled, they still differ from seed to seed, and a tree that is cheap to search gets more iterations.
	settled, spareIterations, cheapTaxa = 0.999, 300, 150
	// candidates is how many of the likeliest trees iterations start from.
	candidates = 5
	// hopeless is the number of standard deviations behind at which a tree would win one replicate in ten thousand.
	hopeless = 3.7
	// reach is how many standard deviations a replicate may add to an interchange's gain. One in a thousand adds more.
	reach = 3
	// worthwhile is the gain on the data that makes a tree better than the search's.
	worthwhile = 0.1
	// worthSaving is the size, in taxa × patterns, from which the work takes long enough for checkpoints to repay their cost.
	worthSaving = 1e5
)

// Bootstrap is a set of replicate trees.
type Bootstrap struct {
	Replicates int
	// Tree returns one of them. Branches that a replicate gives no length are collapsed.
	Tree      func(replicate int) *tree.Tree
	Converged bool
	// Correlation is the fast bootstrap's measure of convergence.
	Correlation float64
}

// optimum is where one iteration ended. Its log-likelihoods are relative to the search's tree.
type optimum struct {
	Tree   topology.State
	Gain   float64
	Scores []float32 // by replicate
}

// neighbour is an interchange of an optimum that beats the record of some replicates.
type neighbour struct {
	Patch      topology.Patch
	Replicates []int32
	Scores     []float32
}

// winner is the best tree so far for a replicate.
type winner struct {
	optimum *optimum
	patch   *topology.Patch // nil for the optimum itself
	score   float32
}

func (w winner) tree() *topology.Tree {
	t := topology.Restored(w.optimum.Tree)
	if w.patch != nil {
		t.Begin()
		t.Apply(*w.patch)
		t.Keep()
	}
	return t
}

type fastBootstrap struct {
	*rell
	search.Options
	scouts     search.Scouts
	negligible float64
	sites      []float64          // the log-likelihoods on the search's tree
	starts     []*optimum         // the likeliest so far
	seen       map[split.Key]bool // the fingerprints of the optima
	winners    []winner
	// firm holds the splits that no replicate would give up, and hope the most that one gains by interchanging another.
	firm map[split.Key]bool
	hope float64
}

// Fast is the ultrafast bootstrap (Minh et al. 2013). Time after time it disturbs one of the best
// trees and climbs to a local optimum, and every replicate takes the tree that it prefers, by RELL,
// among the optima and their interchanges. Should it meet a better tree than t, it returns that too.
func Fast(ctx context.Context, t *topology.Tree, p *problem.Problem, replicates int, o search.Options) (b Bootstrap, better *topology.Tree, err error) {
	f := &fastBootstrap{
		Options: o, scouts: search.NewScouts(t, p.Partitions, o), negligible: likelihood.Negligible(p.Partitions),
		starts: []*optimum{{Tree: t.State()}}, seen: map[split.Key]bool{},
		winners: slices.Repeat([]winner{{score: float32(math.Inf(-1))}}, replicates),
	}
	if f.rell, err = newRELL(ctx, p.Partitions, replicates, o.Seed, fastName, o.Engine.Threads); err != nil {
		return b, nil, err
	}
	if f.sites = f.scouts.Sites(); t.Taxa()*len(f.weights) < worthSaving {
		f.Checkpoint = nil
	}
	if err := f.grade(ctx, t); err != nil {
		return b, nil, err
	}
	var history []map[split.Key]float64
	for !b.Converged && len(history)*block < maxIterations {
		if err := f.iterate(ctx, len(history)); err != nil {
			return b, nil, err
		}
		if history = append(history, f.frequencies()); len(history)%2 == 0 {
			b.Correlation = correlation(history[len(history)-1], history[len(history)/2-1])
			spent := len(history)*block >= min(spareIterations, spareIterations*cheapTaxa/t.Taxa())
			b.Converged = b.Correlation >= settled || b.Correlation >= convergence && spent
		}
	}
	b.Replicates = replicates
	b.Tree = func(replicate int) *tree.Tree { return replicateTree(p, f.winners[replicate].tree()) }
	if f.starts[0].Gain > worthwhile {
		better = topology.Restored(f.starts[0].Tree)
	}
	return b, better, nil
}

// grade finds the firm splits of the search's tree. In a long alignment most are, and cost nothing more.
func (f *fastBootstrap) grade(ctx context.Context, t *topology.Tree) error {
	type grading struct {
		Firm []split.Key
		Hope float64
	}
	chunks := slices.Collect(slices.Chunk(t.InnerEdges(), edgesPerTask))
	gradings, err := search.Survey(ctx, f.scouts, f.Checkpoint, fastName+" grades", len(chunks), func(s *search.Scout, task int) (g grading) {
		var sites []float64
		for _, e := range chunks[task] {
			firm := true
			s.Interchanges(e, func(int) {
				sites = s.Engine().SitesNear(e, sites)
				c := f.contrast(sites, f.sites)
				firm, g.Hope = firm && c.total < -hopeless*c.sd, max(g.Hope, c.total+reach*c.sd)
			})
			if firm {
				g.Firm = append(g.Firm, s.Split(e))
			}
		}
		return g
	})
	f.firm = map[split.Key]bool{}
	for _, g := range gradings {
		f.hope = max(f.hope, g.Hope)
		for _, key := range g.Firm {
			f.firm[key] = true
		}
	}
	return err
}

// iterate makes a block of iterations, and offers the replicates its new optima and their neighbours.
func (f *fastBootstrap) iterate(ctx context.Context, number int) error {
	var done atomic.Int64
	name := fmt.Sprint(fastName, " ", number)
	found, err := search.Survey(ctx, f.scouts, f.Checkpoint, name, block, func(s *search.Scout, task int) *optimum {
		rng := run.Stream(f.Seed, name, task)
		s.Reclimb(ctx, f.starts[rng.IntN(len(f.starts))].Tree, f.firm, rng)
		f.Reporter.Progress("Bootstrapping", (float64(number)+float64(done.Add(1))/(block+1))/float64(number/2*2+2), "")
		if f.seen[s.Tree().Fingerprint()] {
			return &optimum{}
		}
		s.Engine().Smooth(0.1, 1)
		c := f.contrast(s.Engine().SitesNear(0, nil), f.sites)
		end := &optimum{Tree: s.Tree().State(), Gain: c.total}
		f.deviations([]contrast{c}, func(_ int, deviation []float64) { end.Scores = append(end.Scores, float32(c.total+deviation[0])) })
		return end
	})
	var fresh []*optimum
	for _, end := range found {
		if end.Scores == nil {
			continue
		}
		if key := topology.Restored(end.Tree).Fingerprint(); !f.seen[key] {
			f.seen[key], fresh = true, append(fresh, end)
			for replicate, score := range end.Scores {
				f.offer(replicate, winner{end, nil, score})
			}
		}
	}
	if err != nil {
		return err
	}
	around, err := search.Survey(ctx, f.scouts, f.Checkpoint, name+" neighbours", len(fresh), func(s *search.Scout, task int) []neighbour {
		return f.neighbours(s, fresh[task])
	})
	for i, neighbours := range around {
		for _, n := range neighbours {
			for j, replicate := range n.Replicates {
				f.offer(int(replicate), winner{fresh[i], &n.Patch, n.Scores[j]})
			}
		}
	}
	f.starts = append(f.starts, fresh...)
	slices.SortStableFunc(f.starts, func(a, b *optimum) int { return cmp.Compare(b.Gain, a.Gain) })
	f.starts = f.starts[:min(len(f.starts), candidates)]
	return err
}

func (f *fastBootstrap) offer(replicate int, w winner) {
	if w.score > f.winners[replicate].score {
		f.winners[replicate] = w
	}
}

// neighbours scores each interchange of an optimum on the replicates in which it has a chance.
func (f *fastBootstrap) neighbours(s *search.Scout, end *optimum) (found []neighbour) {
	// The replicates, by how far the optimum is behind their records.
	behind, order := make([]float64, len(f.winners)), make([]int32, len(f.winners))
	for i, w := range f.winners {
		behind[i], order[i] = float64(w.score-end.Scores[i]), int32(i)
	}
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(behind[a], behind[b]) })
	if behind[order[0]] > f.hope {
		return nil
	}
	s.Tree().Restore(end.Tree)
	own := s.Engine().SitesNear(0, nil)
	var contrasts []contrast
	var sites []float64
	for _, e := range s.Tree().InnerEdges() {
		if f.firm[s.Split(e)] {
			continue
		}
		s.RoughInterchanges(e, func() {
			sites = s.Engine().SitesNear(e, sites)
			if c := f.contrast(sites, own); c.total+reach*c.sd > behind[order[0]] && s.Allowed() {
				found, contrasts = append(found, neighbour{Patch: s.Tree().Patch()}), append(contrasts, c)
			}
		})
	}
	weights := make([]float32, len(f.weights))
	for _, replicate := range order {
		best, gain, scored := -1, behind[replicate], false
		for i, c := range contrasts {
			if c.total+reach*c.sd <= gain {
				continue
			}
			if !scored {
				scored = true
				f.load(weights, int(replicate))
			}
			if g := c.total + c.deviation(weights); g > gain {
				best, gain = i, g
			}
		}
		if !scored {
			break
		}
		if best >= 0 {
			n := &found[best]
			n.Replicates, n.Scores = append(n.Replicates, replicate), append(n.Scores, end.Scores[replicate]+float32(gain))
		}
	}
	return slices.DeleteFunc(found, func(n neighbour) bool { return n.Replicates == nil })
}

// frequencies counts the replicates that have each split.
func (f *fastBootstrap) frequencies() map[split.Key]float64 {
	wins := map[winner]int{}
	for _, w := range f.winners {
		wins[winner{optimum: w.optimum, patch: w.patch}]++
	}
	counts := map[split.Key]float64{}
	for w, count := range wins {
		t := w.tree()
		for e, key := range t.Splits() {
			if e >= t.Taxa() && t.Length(topology.Edge(e), 0) >= f.negligible {
				counts[key] += float64(count)
			}
		}
	}
	return counts
}

// correlation is Pearson's, over the splits that either count has.
func correlation(a, b map[split.Key]float64) float64 {
	if maps.Equal(a, b) {
		return 1
	}
	union := maps.Clone(a)
	maps.Copy(union, b)
	x, y := []float64{0}, []float64{0} // for the splits that neither has
	for _, key := range slices.SortedFunc(maps.Keys(union), split.Key.Compare) {
		x, y = append(x, a[key]), append(y, b[key])
	}
	return stats.Pearson(x, y)
}
