package infer

import (
	"context"
	"math"
	"strconv"
	"strings"

	"phylo/internal/likelihood"
	"phylo/internal/search"
	"phylo/internal/split"
	"phylo/internal/support"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// Supports says which supports to compute. Labels show them in the order
// SH-aLRT/aBayes/bootstrap/transfer.
type Supports struct {
	ALRT   int // replicates
	ABayes bool
	// FastBootstrap and StandardBootstrap are numbers of replicates; at most one is set.
	FastBootstrap, StandardBootstrap int
	// UntilConverged lets the standard bootstrap stop early.
	UntilConverged bool
	Transfer       bool
	NullTest       bool
	// NullCorrection triples the null-branch p-values, as the search chose among three arrangements.
	NullCorrection bool
	// Collapse, if not 0, is the level at which a branch must pass the null-branch test to stay.
	Collapse float64
}

func (s Supports) local() bool { return s.ALRT > 0 || s.ABayes || s.NullTest || s.Collapse > 0 }

// Branch is an inner branch of the result. Supports that were not asked for are nil.
type Branch struct {
	// From and To are two taxa whose last common ancestor, as the tree is printed, the branch leads to.
	From      string   `json:"from"`
	To        string   `json:"to"`
	Taxa      int      `json:"taxa"`
	Length    float64  `json:"length"`
	SHaLRT    *float64 `json:"sh_alrt,omitempty"` // percent
	ABayes    *float64 `json:"abayes,omitempty"`
	Bootstrap *float64 `json:"bootstrap,omitempty"` // percent
	Transfer  *float64 `json:"transfer,omitempty"`  // percent
	NullP     *float64 `json:"p_null,omitempty"`
}

func percent(share float64) *float64 { return new(math.Round(1000*share) / 10) }

func (b Branch) label() string {
	var fields []string
	for _, value := range []*float64{b.SHaLRT, b.ABayes, b.Bootstrap, b.Transfer} {
		if value != nil {
			fields = append(fields, strconv.FormatFloat(*value, 'f', -1, 64))
		}
	}
	return strings.Join(fields, "/")
}

// measureSupports makes the named tree. Until listBranches, each inner node is labelled with its edge's number.
func (a *analysis) measureSupports(ctx context.Context) error {
	a.byEdge = make([]Branch, a.best.Edges())
	wanted := a.local() || a.FastBootstrap+a.StandardBootstrap > 0
	if wanted && a.best.Taxa() == 3 {
		a.Search.Reporter.Notef("Note: with fewer than four different sequences, the tree has no branch to give a support.")
	} else if wanted {
		if err := a.resample(ctx); err != nil {
			return err
		}
		if err := a.testLocally(ctx); err != nil {
			return err
		}
	}
	collapsed := a.contract()
	a.Tree = a.Named(a.best, func(e topology.Edge) string { return strconv.Itoa(int(e)) })
	a.Tree = a.Tree.Collapse(func(n tree.Node) bool {
		e, isEdge := a.edgeAt(n)
		return isEdge && collapsed[e]
	})
	if a.Bootstrap == nil {
		return nil
	}
	err := a.countReplicates(ctx, split.Felsenstein, func(b *Branch, share float64) { b.Bootstrap = percent(share) })
	if err == nil && a.Transfer {
		err = a.countReplicates(ctx, split.Transfer, func(b *Branch, share float64) { b.Transfer = percent(share) })
	}
	return err
}

func (a *analysis) edgeAt(n tree.Node) (topology.Edge, bool) {
	e, err := strconv.Atoi(a.Tree.Name(n))
	return topology.Edge(e), err == nil && !a.Tree.IsTip(n)
}

func (a *analysis) resample(ctx context.Context) (err error) {
	var b support.Bootstrap
	var better *topology.Tree
	switch {
	case a.FastBootstrap > 0:
		if b, better, err = support.Fast(ctx, a.best, a.Problem, a.FastBootstrap, a.Search); err == nil && !b.Converged {
			a.Search.Reporter.Warnf("the fast bootstrap has not converged (correlation %.3f), so its supports may be too high; check them with -b", b.Correlation)
		}
	case a.StandardBootstrap > 0:
		if b, err = support.Standard(ctx, a.unfitted, a.StandardBootstrap, a.UntilConverged, a.Workers, a.Search); err == nil && a.UntilConverged && !b.Converged {
			a.Search.Reporter.Warnf("the bootstrap has not converged after %d replicates; more would change the supports", b.Replicates)
		}
	default:
		return nil
	}
	if a.Bootstrap = &b; err != nil || better == nil {
		return err
	}
	o := a.Search
	o.Name, o.Strategy, o.Start, o.Warm, o.Reporter = "search after bootstrap", search.Polish, better, true, nil
	snapshot, err := search.Run(ctx, a.Partitions, o)
	if err == nil {
		a.best = snapshot.Restore(a.Partitions)
	}
	return err
}

func (a *analysis) testLocally(ctx context.Context) error {
	if !a.local() {
		return nil
	}
	tests, err := support.LocalTests(ctx, a.best, a.Partitions, a.ALRT, a.Search)
	for e, test := range tests {
		b := &a.byEdge[e]
		if a.ALRT > 0 {
			b.SHaLRT = percent(test.SHaLRT)
		}
		if a.ABayes {
			b.ABayes = new(math.Round(1000*test.ABayes) / 1000)
		}
		if a.NullCorrection {
			test.NullP = min(1, 3*test.NullP)
		}
		if a.NullTest || a.Collapse > 0 {
			b.NullP = &test.NullP
		}
	}
	return err
}

// contract gives no length to the branches that fail the null-branch test, and refits the others.
func (a *analysis) contract() []bool {
	t, collapsed := a.best, make([]bool, a.best.Edges())
	for _, e := range t.InnerEdges() {
		if a.Collapse > 0 && *a.byEdge[e].NullP >= a.Collapse {
			collapsed[e] = true
			a.Collapsed++
			for set := range t.Sets() {
				t.SetLength(e, set, 0)
			}
		}
	}
	if a.Collapsed > 0 {
		engine := likelihood.New(t, a.Partitions, a.Search.Engine)
		engine.SmoothExcept(collapsed, 0.01, 30)
	}
	return collapsed
}

func (a *analysis) countReplicates(ctx context.Context, method split.Method, set func(*Branch, float64)) error {
	counts := split.NewSupport(a.Tree, method)
	for replicate := range a.Bootstrap.Replicates {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := counts.Add(a.Bootstrap.Tree(replicate)); err != nil {
			return err
		}
	}
	for node, share := range counts.Values() {
		if e, isEdge := a.edgeAt(tree.Node(node)); isEdge {
			set(&a.byEdge[e], share)
		}
	}
	return nil
}

// listBranches replaces the edges' numbers in the tree by their supports.
func (a *analysis) listBranches() {
	t := a.Tree
	counts := t.TipCounts()
	first, last := t.OuterTips()
	for _, n := range t.PreOrder() {
		e, isEdge := a.edgeAt(n)
		if !isEdge {
			continue
		}
		b := a.byEdge[e]
		if t.SetName(n, b.label()); b != (Branch{}) {
			b.From, b.To, b.Taxa, b.Length = t.Name(first[n]), t.Name(last[n]), int(counts[n]), t.Length(n)
			a.Branches = append(a.Branches, b)
		}
	}
}
