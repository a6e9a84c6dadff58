package support

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/search"
	"phylo/internal/split"
	"phylo/internal/stats"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

const (
	// hopeless is the number of standard deviations behind at which a tree would win one replicate in ten thousand.
	hopeless = 3.7
	// The supports have converged when those of a generation correlate so well with those from half as many.
	convergence                    = 0.99
	minGenerations, maxGenerations = 4, 24
	// worthSaving is the size, in taxa × patterns, from which the work takes long enough for checkpoints to repay their cost.
	worthSaving = 2e6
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

// variant is a local rearrangement of the best tree.
type variant struct {
	Difference difference
	Patch      topology.Patch
	Gain       float64 // on the data
	// Wins lists the replicates in which it beats the tree that it was made from, and
	// Gains its advantage there over the best tree.
	Wins  []int32
	Gains []float32

	expanded bool
	uses     int
}

// offer is a variant's gain in one replicate.
type offer struct {
	variant int32
	gain    float32
}

// pool holds the variants that some replicate prefers.
type pool struct {
	*base
	*rell
	sites    []float64 // the best tree's log-likelihoods
	variants []*variant
	seen     map[split.Key]bool
	offers   [][]offer // by replicate
}

// Fast is a bootstrap in the manner of UFBoot (Minh et al. 2013): every replicate
// takes the best of the trees that one search scores, by RELL. Here the trees are
// local variants of t, of which a replicate takes all that fit together, and the
// search goes on from those that replicates have taken. Should it meet a better
// tree for the data, it returns that too.
func Fast(ctx context.Context, t *topology.Tree, p *problem.Problem, replicates int, o search.Options) (b Bootstrap, better *topology.Tree, err error) {
	const name = "fast bootstrap"
	pl := &pool{base: newBase(t, likelihood.Negligible(p.Partitions)), seen: map[split.Key]bool{{}: true}, offers: make([][]offer, replicates)}
	if pl.rell, err = newRELL(ctx, p.Partitions, replicates, o.Seed, name, o.Engine.Threads); err != nil {
		return b, nil, err
	}
	if t.Taxa()*len(pl.weights) < worthSaving {
		o.Checkpoint = nil
	}
	scouts := search.NewScouts(t, p.Partitions, o)
	if _, err = search.Survey(ctx, scouts, nil, name, 1, func(s *search.Scout, _ int) bool {
		pl.sites = s.Engine().SitesNear(0, nil)
		return true
	}); err != nil {
		return b, nil, err
	}

	var seeds []*variant
	for arcs := range slices.Chunk(t.PreOrder(nil, t.Top()), edgesPerTask) {
		seed := &variant{}
		for _, a := range arcs {
			seed.Difference.Edges = append(seed.Difference.Edges, a.Edge())
		}
		seeds = append(seeds, seed)
	}
	var history [][]float64
	for generation := 0; !b.Converged && generation < maxGenerations; generation++ {
		var done atomic.Int64
		found, err := search.Survey(ctx, scouts, o.Checkpoint, fmt.Sprint(name, generation), len(seeds), func(s *search.Scout, task int) []*variant {
			share := (float64(generation) + float64(done.Add(1))/float64(len(seeds)+1)) / float64(max(minGenerations+1, generation+1))
			o.Reporter.Progress("Bootstrapping", share, "")
			return pl.expand(s, seeds[task], min(generation, 1))
		})
		if err != nil {
			return b, nil, err
		}
		pl.add(slices.Concat(found...))
		history = append(history, pl.frequencies())
		b.Correlation = stats.Pearson(history[generation], history[generation/2])
		if seeds = pl.mostUsed(max(t.Taxa()/3, 24)); len(seeds) == 0 {
			b.Correlation = 1 // nothing is left to try
		}
		b.Converged = len(seeds) == 0 || generation >= minGenerations && b.Correlation >= convergence
	}
	b.Replicates = replicates
	b.Tree = func(replicate int) *tree.Tree {
		var differences []*difference
		for _, v := range newPacker(pl).pack(pl.offers[replicate]) {
			differences = append(differences, &v.Difference)
		}
		return pl.tree(differences, p.Names)
	}
	better, err = pl.improve(ctx, scouts)
	return b, better, err
}

// expand scores the trees one move from a seed, within a radius of where it differs from the best tree.
func (pl *pool) expand(s *search.Scout, seed *variant, radius int) (found []*variant) {
	t, compare := s.Tree(), pl.comparer()
	t.Apply(seed.Patch)
	var arcs []topology.Arc
	for _, e := range seed.Difference.Edges {
		arcs = t.Around(arcs, e, radius)
	}
	var sites []float64
	var contrasts []contrast
	seen, tried := map[split.Key]bool{}, map[topology.Edge]bool{}
	for _, a := range arcs {
		e := a.Edge()
		if tried[e] {
			continue
		}
		tried[e] = true
		visit := func() {
			d := compare.compare(t)
			if pl.seen[d.Key] || seen[d.Key] || !s.Allowed() {
				return
			}
			seen[d.Key], sites = true, s.Engine().SitesNear(e, sites)
			if c := pl.contrast(sites, pl.sites); c.total > -hopeless*c.sd {
				found, contrasts = append(found, &variant{Difference: d, Patch: t.Patch(), Gain: c.total}), append(contrasts, c)
			}
		}
		if !t.IsPendant(e) {
			s.Interchanges(e, func(int) { visit() })
		}
		s.Regrafts(e.Arc(), visit)
		s.Regrafts(e.Arc().Reverse(), visit)
	}

	toBeat := make([]float32, len(pl.offers))
	for i, replicate := range seed.Wins {
		toBeat[replicate] = seed.Gains[i]
	}
	pl.deviations(contrasts, func(replicate int, deviations []float64) {
		for i, v := range found {
			if gain := float32(v.Gain + deviations[i]); gain > toBeat[replicate] {
				v.Wins, v.Gains = append(v.Wins, int32(replicate)), append(v.Gains, gain)
			}
		}
	})
	return found
}

func (pl *pool) add(found []*variant) {
	for _, v := range found {
		if pl.seen[v.Difference.Key] {
			continue
		}
		if pl.seen[v.Difference.Key] = true; len(v.Wins) == 0 {
			continue
		}
		for i, replicate := range v.Wins {
			pl.offers[replicate] = append(pl.offers[replicate], offer{int32(len(pl.variants)), v.Gains[i]})
		}
		pl.variants = append(pl.variants, v)
	}
	for _, offers := range pl.offers {
		sortOffers(offers)
	}
}

func sortOffers(offers []offer) {
	slices.SortFunc(offers, func(a, b offer) int { return cmp.Or(cmp.Compare(b.gain, a.gain), cmp.Compare(a.variant, b.variant)) })
}

// frequencies counts the uses of each variant, and returns the share of the replicates that keep each branch of the best tree.
func (pl *pool) frequencies() (shares []float64) {
	for _, v := range pl.variants {
		v.uses = 0
	}
	lost, packer := make([]int, len(pl.present)), newPacker(pl)
	for _, offers := range pl.offers {
		for _, v := range packer.pack(offers) {
			v.uses++
			for _, e := range v.Difference.Removed {
				lost[e]++
			}
		}
	}
	for e, present := range pl.present {
		if present {
			shares = append(shares, 1-float64(lost[e])/float64(len(pl.offers)))
		}
	}
	return shares
}

// mostUsed picks the next generation's seeds.
func (pl *pool) mostUsed(n int) []*variant {
	seeds := slices.DeleteFunc(slices.Clone(pl.variants), func(v *variant) bool { return v.expanded || v.uses == 0 })
	slices.SortStableFunc(seeds, func(a, b *variant) int { return b.uses - a.uses })
	seeds = seeds[:min(n, len(seeds))]
	for _, v := range seeds {
		v.expanded = true
	}
	return seeds
}

// improve returns the best tree with those variants that gain on the data, or nil if none does.
func (pl *pool) improve(ctx context.Context, scouts search.Scouts) (*topology.Tree, error) {
	const worthwhile = 0.1
	var offers []offer
	for i, v := range pl.variants {
		if v.Gain > worthwhile {
			offers = append(offers, offer{int32(i), float32(v.Gain)})
		}
	}
	sortOffers(offers)
	trees, err := search.Survey(ctx, scouts, nil, "", 1, func(s *search.Scout, _ int) (better *topology.Tree) {
		t, value := s.Tree(), s.Engine().LogLikelihood(0)
		for _, v := range newPacker(pl).pack(offers) {
			t.Begin()
			if !t.Apply(v.Patch) || !s.Allowed() || s.Engine().LogLikelihood(0) < value+worthwhile {
				t.Undo()
				continue
			}
			t.Keep()
			value, better = s.Engine().LogLikelihood(0), topology.Restored(t.State())
		}
		return better
	})
	if err != nil {
		return nil, err
	}
	return trees[0], nil
}

// packer chooses variants that fit together.
type packer struct {
	*pool
	removed []bool
	added   [][]clade // by node
	chosen  []*variant
}

func newPacker(pl *pool) *packer {
	return &packer{pool: pl, removed: make([]bool, len(pl.present)), added: make([][]clade, len(pl.present))}
}

// pack takes each offer in turn unless it clashes with one taken. The gains of
// rearrangements in different places nearly add up. The result lasts until the next call.
func (p *packer) pack(offers []offer) []*variant {
	clear(p.removed)
	for _, v := range p.chosen {
		for _, node := range v.Difference.Nodes {
			p.added[node] = p.added[node][:0]
		}
	}
	p.chosen = p.chosen[:0]
	for _, o := range offers {
		v := p.variants[o.variant]
		if p.clashes(&v.Difference) {
			continue
		}
		p.chosen = append(p.chosen, v)
		for _, e := range v.Difference.Removed {
			p.removed[e] = true
		}
		for _, node := range v.Difference.Nodes {
			p.added[node] = append(p.added[node], v.Difference.Added...)
		}
	}
	return p.chosen
}

func (p *packer) clashes(d *difference) bool {
	if slices.ContainsFunc(d.Removed, func(e topology.Edge) bool { return p.removed[e] }) {
		return true
	}
	for _, node := range d.Nodes {
		for _, taken := range p.added[node] {
			if slices.ContainsFunc(d.Added, func(c clade) bool { return !c.fits(taken) }) {
				return true
			}
		}
	}
	return false
}
