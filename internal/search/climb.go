package search

import (
	"cmp"
	"context"
	"slices"

	"phylo/internal/likelihood"
	"phylo/internal/parsimony"
	"phylo/internal/split"
	"phylo/internal/topology"
)

const (
	minGain       = 0.01 // the least that makes a move worth keeping
	edgeTolerance = 0.01
	nearMiss      = 2 // a move that loses less than this has more branches refitted
	changeWeight  = 4 // in ranking regrafts, a change counts as this many branches of distance
)

// funnel says how many regrafts of a subtree pass each ever dearer test:
// parsimony, likelihood with no length refitted, and likelihood after refitting.
type funnel struct {
	parsimony.Reach
	scored int  // the most parsimonious, which get a likelihood
	tried  int  // the likeliest of those, which are made and refitted
	wake   int  // the radius around a change within which subtrees are tried again
	hasty  bool // a regraft must pay before any length is refitted
}

// wideFunnel is for climbing a whole tree whose branches carry that many changes on average.
func wideFunnel(changes float64) funnel {
	return funnel{Radius: 40, Slack: 4 + changes/2, Share: 0.3, scored: 8, tried: 2, wake: 2}
}

// narrowFunnel lets few regrafts through: enough to mend the damage of a kick or, in
// a draft, what parsimony gets wrong about long branches and fragments.
func narrowFunnel(changes float64) funnel {
	return funnel{Radius: 25, Slack: 3 + changes/4, Share: 0.15, scored: 6, tried: 1, wake: 1}
}

// climber improves one tree by SPR moves, revisiting only the places that changed.
type climber struct {
	funnel
	tree    *topology.Tree
	parts   []*likelihood.Partition
	engine  *likelihood.Engine
	fitch   *parsimony.Scorer
	keys    *topology.Keys
	terrain *terrain           // nil unless kicks are being made
	spared  map[split.Key]bool // from interchanges
	value   float64            // the log-likelihood, from the engine's stored messages
	record  float64            // the highest value of the climb under way
	lost    float64            // what those lacked of the whole at the latest call of narrow

	queue, round []topology.Edge
	queued       []bool
	negligible   float64 // the length of a branch that is as good as absent
	allowance    float64 // how much a move may lose and still be kept
	promising    int     // regrafts in this sweep that scored above the tree before any refit
	accepted     func()  // if not nil, called after each move that is kept

	places        []place
	wanted, ranks []int32
	finalists     []finalist
	arcs          []topology.Arc
	weights       []float64
}

type finalist struct {
	regraft int32
	gain    float64
}

func newClimber(t *topology.Tree, parts []*likelihood.Partition, m *parsimony.Matrix, c *topology.Constraint, o likelihood.Options) *climber {
	return &climber{
		tree: t, parts: parts, engine: likelihood.New(t, parts, o), fitch: parsimony.NewScorer(m, t, c.Guard(t)),
		keys: t.WatchKeys(), queued: make([]bool, t.Edges()), negligible: likelihood.Negligible(parts),
	}
}

// meanChanges returns the parsimony score per branch.
func (c *climber) meanChanges() float64 { return float64(c.fitch.Score()) / float64(c.tree.Edges()) }

func (c *climber) enqueue(arcs []topology.Arc) {
	for _, a := range arcs {
		c.enqueueEdges(a.Edge())
	}
}

func (c *climber) enqueueEdges(edges ...topology.Edge) {
	for _, e := range edges {
		if !c.queued[e] {
			c.queued[e], c.queue = true, append(c.queue, e)
		}
	}
}

func (c *climber) enqueueAround(e topology.Edge, radius int) {
	c.arcs = c.tree.Around(c.arcs[:0], e, radius)
	c.enqueue(c.arcs)
}

// takeQueue empties the queue and returns what it held.
func (c *climber) takeQueue() []topology.Edge {
	for _, e := range c.queue {
		c.queued[e] = false
	}
	queue := c.queue
	c.queue = nil
	return queue
}

// sweep tries both subtrees of the first queued edges, as many as limit.
func (c *climber) sweep(ctx context.Context, limit int) {
	c.sweepBy(ctx, limit, (*climber).improveBoth)
}

// sweepBy tries some kind of move at the first queued edges, as many as limit.
func (c *climber) sweepBy(ctx context.Context, limit int, try func(*climber, topology.Edge)) {
	limit = min(limit, len(c.queue))
	c.round, c.promising = append(c.round[:0], c.queue[:limit]...), 0
	c.queue = slices.Delete(c.queue, 0, limit)
	for _, e := range c.round {
		if c.queued[e] = false; ctx.Err() == nil {
			try(c, e)
		}
	}
}

func (c *climber) improveBoth(e topology.Edge) {
	c.improve(e.Arc())
	c.improve(e.Arc().Reverse())
}

// drain sweeps until nothing is queued.
func (c *climber) drain(ctx context.Context) {
	for len(c.queue) > 0 {
		c.sweep(ctx, len(c.queue))
	}
}

// place is where a regraft lies once branches of no length are collapsed.
type place struct {
	node     int32 // names the polytomy at the near end of the target
	distance int32 // in branches that have a length
	fenced   bool  // beyond an edge that kicks leave alone
}

const home = -1 // the node that the subtree hangs from

// shortlist picks the regrafts that are worth a likelihood, in the order of the walk.
// The many equal ways to join one polytomy count once, lest they crowd out the rest.
func (c *climber) shortlist(subtree topology.Arc, walk []topology.Regraft) []int32 {
	c.wanted, c.ranks, c.places = c.wanted[:0], c.ranks[:0], c.places[:0]
	slack := int32(c.fitch.Slack())
	for i, r := range walk {
		at, through := place{node: home}, r.Through.Edge()
		if r.Parent >= 0 {
			at = c.places[r.Parent]
		}
		collapsed := c.tree.Length(through, 0) < c.negligible
		if !collapsed {
			at.node, at.distance = int32(through), at.distance+1
		}
		at.fenced = at.fenced || c.isFence(r.Through)
		c.places = append(c.places, at)
		// Parsimony is blind to branch lengths, so nearness counts for something too.
		rank := r.Changes*changeWeight + at.distance
		if at.fenced || r.Changes > slack || len(c.ranks) == c.scored && rank >= c.ranks[c.scored-1] {
			continue
		}
		same := func(j int32) bool { return c.places[j].node == at.node && walk[j].Changes == r.Changes }
		if collapsed && (at.node == home && r.Changes == 0 || slices.ContainsFunc(c.wanted, same)) {
			continue
		}
		position, _ := slices.BinarySearch(c.ranks, rank+1)
		kept := min(len(c.ranks), c.scored-1)
		c.ranks, c.wanted = slices.Insert(c.ranks[:kept], position, rank), slices.Insert(c.wanted[:kept], position, int32(i))
	}
	slices.Sort(c.wanted)
	return c.wanted
}

// score returns the regrafts of a subtree that might pay once refitted, likeliest first.
func (c *climber) score(subtree topology.Arc) ([]topology.Regraft, []finalist) {
	if c.tree.IsTip(subtree.Reverse()) {
		return nil, nil
	}
	walk := c.fitch.Regrafts(subtree, c.Reach)
	wanted := c.shortlist(subtree, walk)
	if len(wanted) == 0 {
		return nil, nil
	}
	c.finalists = c.finalists[:0]
	for i, gain := range c.engine.ScoreRegrafts(subtree, walk, wanted) {
		if gain > 0 || !c.hasty && gain > -float64(c.fitch.Slack()) {
			c.finalists = append(c.finalists, finalist{wanted[i], gain})
		}
		if gain > 0 {
			c.promising++
		}
	}
	slices.SortStableFunc(c.finalists, func(a, b finalist) int { return cmp.Compare(b.gain, a.gain) })
	return walk, c.finalists
}

// improve moves a subtree to a better place, if it finds one.
func (c *climber) improve(subtree topology.Arc) {
	walk, finalists := c.score(subtree)
	for _, f := range finalists[:min(len(finalists), c.tried)] {
		c.tree.Begin()
		gap := c.tree.Move(subtree, walk[f.regraft].Target.Edge())
		value := c.refit(subtree, gap)
		if value < c.value+minGain-c.allowance {
			c.tree.Undo()
			continue
		}
		c.tree.Keep()
		c.settle(subtree, gap, walk, f.regraft)
		if c.accepted != nil {
			c.accepted()
		}
		return
	}
}

// refit fits the branches at a subtree's new place and, while the move stays
// close to paying, the one that it left.
func (c *climber) refit(subtree topology.Arc, gap topology.Edge) float64 {
	// A gain from a gap longer than fits allow would be lost again, and the same moves made for ever.
	for set := range c.tree.Sets() {
		c.tree.SetLength(gap, set, min(c.tree.Length(gap, set), likelihood.MaxLength))
	}
	p, q := c.tree.Children(subtree.Reverse())
	c.engine.OptimiseEdge(subtree.Edge(), edgeTolerance)
	c.engine.OptimiseEdge(p.Edge(), edgeTolerance)
	value := c.engine.OptimiseEdge(q.Edge(), edgeTolerance)
	if value > c.value-nearMiss && value < c.value+minGain {
		c.engine.OptimiseEdge(subtree.Edge(), edgeTolerance)
		value = c.engine.OptimiseEdge(gap, edgeTolerance)
	}
	return value
}

// disturbed lists the branches along a move that was made, and at its ends. Some come twice.
func (c *climber) disturbed(subtree topology.Arc, gap topology.Edge, walk []topology.Regraft, regraft int32) []topology.Arc {
	c.arcs = c.tree.Around(c.arcs[:0], subtree.Edge(), 1)
	for i := walk[regraft].Parent; i >= 0; i = walk[i].Parent {
		c.arcs = append(c.arcs, walk[i].Target)
	}
	c.arcs = c.tree.Around(c.arcs, gap, 1)
	return c.arcs
}

// settle refits the branches around a move that was kept, and queues their subtrees.
func (c *climber) settle(subtree topology.Arc, gap topology.Edge, walk []topology.Regraft, regraft int32) {
	for i, a := range c.disturbed(subtree, gap, walk, regraft) {
		if !slices.ContainsFunc(c.arcs[:i], func(b topology.Arc) bool { return a.Edge() == b.Edge() }) {
			c.value = c.engine.OptimiseEdge(a.Edge(), edgeTolerance)
		}
	}
	// Rounding can take back what a move gained. Waking its neighbours then would let a climb go round for ever.
	if c.allowance == 0 && c.value <= c.record {
		return
	}
	c.record = c.value
	c.enqueue(c.arcs)
	c.enqueueAround(subtree.Edge(), c.wake)
	c.enqueueAround(gap, c.wake)
}
