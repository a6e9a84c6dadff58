package search

import (
	"math"
	"slices"

	"phylo/internal/likelihood"
	"phylo/internal/stats"
)

// Strategy says how hard to search.
type Strategy uint8

// The strategies.
const (
	Standard Strategy = iota // kicks until more are unlikely to pay
	Fast                     // one climb, and kicks for as long as they gain much
	Thorough                 // more starts and more patience
	SPR                      // rounds of greedy SPR moves, as in RAxML-NG
	NNI                      // random interchanges of a set of candidates, as in IQ-TREE
	Holdout                  // SPR, stopped by the likelihood of sites that it has not seen
	Draft                    // interchanges with one rate for each site, and one narrow climb

	// These take a starting tree, and are not offered to users.
	Polish // makes only the interchanges that pay
	None   // keeps the topology, and fits lengths and models
)

// StrategyNames are the words for the strategies that users can ask for.
func StrategyNames() []string {
	return []string{"standard", "fast", "thorough", "spr", "nni", "holdout", "draft"}
}

// Stop is the rule that ends a series of sweeps or of rounds of kicks.
type Stop uint8

// The stopping rules.
const (
	Epsilon Stop = iota // when the gain is negligible
	KH                  // when a gain is not significant by the Kishino–Hasegawa test
	KHMult              // the same, corrected for the number of moves tried
)

// StopNames are the words for each Stop.
func StopNames() []string { return []string{"epsilon", "kh", "kh-mult"} }

// khMinGain is the least gain that the KH rules accept, as in RAxML-NG.
const khMinGain = 10

// budget limits the kicks on one tree. They are counted in passes over its weak
// branches, so that they grow with what there is to find.
type budget struct {
	patience float64 // the passes without a gain that end it
	most     float64 // the passes that end it in any case
	least    int     // kicks, since a pass over a small tree is only a few
	trifle   float64 // the share of the log-likelihood that counts as no gain
}

// scaled lowers the least number of kicks for a tree that has few branches in doubt.
func (b budget) scaled(targets int) budget {
	const many = 64
	share := min(float64(targets)/many, 1)
	b.least = int(float64(b.least) * share * share)
	return b
}

// effort is a strategy's plan: several starts, each explored a little, and then the best explored further.
type effort struct {
	starts     int
	each, best budget
	// spareTrees is how many more parsimony trees each start is the best of. If there
	// are any, that one also tries every subtree everywhere.
	spareTrees int
	// rugged, if set, replaces best where branches carry ruggedChanges on average, so that local
	// optima lie far apart. Every subtree is then tried again after the first round of kicks.
	rugged budget
}

const ruggedChanges = 4

// isSparse reports whether most cells are missing. Groups of taxa that share few
// sites then get stuck far from where they belong, and local optima abound.
func isSparse(parts []*likelihood.Partition) bool {
	cells, missing := 0, 0
	for _, p := range parts {
		cells, missing = cells+len(p.Patterns.Rows)*len(p.Patterns.Columns), missing+p.Patterns.MissingCells()
	}
	return 2*missing > cells
}

// effort plans a search. A warm one starts from a tree that another search has found.
func (s Strategy) effort(taxa int, sparse, warm bool) effort {
	e := effort{starts: 1}
	if sparse && taxa <= 2000 { // beyond that, the quadratic cost of parsimony shows
		e.spareTrees = 3
	}
	// A small tree has few regions to mend one by one, and its local optima differ all over.
	// On one of middling size, much hangs on a few rare moves. On a large one, luck evens out.
	starts, middling := min(max(400/taxa, 1), 6), taxa >= stretchTaxa && taxa <= 1000 && !sparse && !warm
	if middling {
		starts = 2
	}
	switch s {
	case SPR, NNI, Holdout, Draft:
		return effort{starts: 1}
	case Fast:
		if e.best = (budget{patience: 1, most: 3, least: 64, trifle: 5e-5}); e.spareTrees > 0 {
			e.best.patience, e.best.most = 2, 4
		}
		if middling {
			e.rugged = budget{patience: 2, most: 6, least: 64, trifle: 3e-5}
		}
		return e
	case Thorough:
		e.starts, e.each, e.best = 2*starts+2, budget{3, 8, 150, 1e-6}, budget{12, 80, 900, 1e-6}
	default:
		e.starts, e.each, e.best = starts, budget{1, 2, 32, 1e-5}, budget{4, 20, 200, 2e-6}
	}
	if middling {
		e.rugged = e.best
	}
	return e
}

// negligible returns the gain that counts as none. On small data it is that of data of middling size.
func (b budget) negligible(logLikelihood float64) float64 {
	return b.trifle * max(math.Abs(logLikelihood), 6e4)
}

// left returns how many more kicks there will be if none gains.
func (b budget) left(rounds []round, pass int, logLikelihood float64) int {
	total, idle, gain := 0, 0, 0.0
	for _, round := range slices.Backward(rounds) {
		total += round.Kicks
		if gain += round.Gain; gain < b.negligible(logLikelihood) {
			idle = total
		}
	}
	// Rounds are whole batches, so they may fall a little short of a pass.
	limit := func(passes float64) int { return max(int((passes-0.3)*float64(pass)), b.least*3/4) }
	return max(min(limit(b.patience)-idle, max(limit(b.most), int(b.most/b.patience)*b.least)-total), 0)
}

// beginTest notes where a sweep or a round starts from, and returns the log-likelihood.
func (s *searcher) beginTest() float64 {
	if s.Stop != Epsilon {
		s.sitesBefore = s.engine.SitesNear(0, s.sitesBefore)
	}
	return s.value
}

// passesTest reports whether the KH rules, if in force, let the search go on.
func (s *searcher) passesTest(trials int) bool {
	return s.Stop == Epsilon || s.Stop.passes(s.sitesBefore, s.engine.SitesNear(0, nil), s.engine.Weights(), trials)
}

// passes applies one of the KH rules to the log-likelihoods of the patterns.
func (rule Stop) passes(before, after, weights []float64, trials int) bool {
	if rule == KH {
		return stats.KHImproved(before, after, weights, khMinGain)
	}
	return stats.KHMultImproved(before, after, weights, khMinGain, trials)
}
