package evaluate

import (
	"context"
	"iter"
	"slices"
	"strconv"

	"phylo/internal/alphabet"
	"phylo/internal/kernel"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// Ancestor is the marginal distribution of the states at one inner node.
type Ancestor struct {
	Node tree.Node
	// Probabilities has, for each partition, those of every state for one pattern after another.
	Probabilities [][]float64
}

// Ancestors yields the inner nodes of s.Source, each before its children, under the
// scored fit. What it yields is valid until the next. It ends early if ctx is cancelled.
func (s Scored) Ancestors(ctx context.Context, machine likelihood.Options) iter.Seq[Ancestor] {
	return func(yield func(Ancestor) bool) {
		engine, arcs := s.engineWithEveryNode(machine)
		var states [][]float64
		for _, node := range s.Source.PreOrder() {
			if s.Source.IsTip(node) {
				continue
			}
			states = engine.States(arcs[s.Source.FirstChild(node)], states)
			if ctx.Err() != nil || !yield(Ancestor{node, states}) {
				return
			}
		}
	}
}

// engineWithEveryNode returns an engine whose tree has each inner node of the source, and the arc above each node.
func (s Scored) engineWithEveryNode(machine likelihood.Options) (*likelihood.Engine, []topology.Arc) {
	if s.Varying != nil {
		return s.engine(machine), s.Arcs
	}
	t, arcs := s.withEveryNode()
	parts := likelihood.Clone(s.Problem.Partitions)
	for _, part := range parts {
		padded := *part.Patterns
		blank := slices.Repeat([]alphabet.Code{padded.Alphabet.Missing()}, len(padded.Weights))
		padded.Rows = slices.Concat(padded.Rows, slices.Repeat([][]alphabet.Code{blank}, t.Taxa()-len(padded.Rows)))
		part.Patterns = &padded
	}
	machine.Precision = kernel.Double
	return likelihood.New(t, parts, machine), arcs
}

// withEveryNode returns a tree that has a node also where the source has one along
// a branch, as at a root. Extra rows without data, hung from those nodes, make them forks.
func (s Scored) withEveryNode() (t *topology.Tree, arcs []topology.Arc) {
	rows, taxa := slices.Repeat([]int{-1}, s.Source.Len()), 0
	var hooks []tree.Node
	for node := range tree.Node(s.Source.Len()) {
		if s.Source.IsTip(node) {
			rows[node] = int(s.Arcs[node].Edge())
			taxa++
			continue
		}
		degree := len(slices.Collect(s.Source.Children(node))) + min(int(node), 1)
		for ; degree < 3; degree++ {
			hooks = append(hooks, node)
		}
	}
	for i := range hooks {
		rows = append(rows, taxa+i)
	}
	for set := range s.Tree.Sets() {
		named := s.WithLengths(func(e topology.Edge) float64 { return s.Tree.Length(e, set) })
		for _, node := range hooks {
			named.Add(node, "", 0)
		}
		own := topology.From(named, rows, taxa+len(hooks), s.Tree.Sets())
		if set == 0 {
			t, arcs = own, problem.ArcsOf(named, rows, own)
		}
		for e := range topology.Edge(t.Edges()) {
			t.SetLength(e, set, own.Length(e, set))
		}
	}
	return t, arcs
}

// NameNodes returns a copy of t in which every inner node has a name of its own. If t
// already has such names they stay; otherwise they are Node1, Node2, … from the root down.
func NameNodes(t *tree.Tree) *tree.Tree {
	t = t.Clone()
	taken, complete := map[string]bool{}, true
	for node := range tree.Node(t.Len()) {
		_, isSupport := tree.Supports(t.Name(node))
		complete = complete && !taken[t.Name(node)] && (t.IsTip(node) || t.Name(node) != "" && !isSupport)
		taken[t.Name(node)] = true
	}
	if complete {
		return t
	}
	clear(taken)
	for _, name := range t.TipNames() {
		taken[name] = true
	}
	number := 0
	for _, node := range t.PreOrder() {
		for named := t.IsTip(node); !named; named = !taken[t.Name(node)] {
			number++
			t.SetName(node, "Node"+strconv.Itoa(number))
		}
	}
	return t
}
