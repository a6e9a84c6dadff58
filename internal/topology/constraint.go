package topology

import (
	"slices"

	"phylo/internal/split"
	"phylo/internal/tree"
)

// Constraint is a tree, of any degree and on any four or more of the taxa, whose
// splits every result must display. It is never modified.
type Constraint struct {
	source  *tree.Tree
	taxonOf []int
	keys    []split.Key // by taxon; zero for those that are free
	whole   split.Key
	splits  map[split.Key]bool
}

// NewConstraint takes the arguments of From. It returns nil, which constrains
// nothing, if the source has no split with two taxa on either side.
func NewConstraint(source *tree.Tree, taxonOf []int, taxa int) *Constraint {
	c := &Constraint{source: source, taxonOf: taxonOf, keys: make([]split.Key, taxa), splits: map[split.Key]bool{}}
	below, counts := make([]split.Key, source.Len()), make([]int, source.Len())
	for _, node := range source.PostOrder() {
		if taxon := taxonOf[node]; taxon >= 0 {
			c.keys[taxon] = split.TaxonKey(taxon)
			below[node], counts[node] = c.keys[taxon], 1
		}
		for child := range source.Children(node) {
			below[node] = below[node].Xor(below[child])
			counts[node] += counts[child]
		}
	}
	c.whole = below[source.Root()]
	for node, key := range below {
		if counts[node] >= 2 && counts[source.Root()]-counts[node] >= 2 {
			c.splits[key.Canonical(c.whole)] = true
		}
	}
	if len(c.splits) == 0 {
		return nil
	}
	return c
}

// Has reports whether a taxon is constrained.
func (c *Constraint) Has(taxon int) bool { return c.keys[taxon] != split.Key{} }

// AnyTaxon returns a taxon that is constrained.
func (c *Constraint) AnyTaxon() int { return slices.Max(c.taxonOf) }

// Resolved returns a binary tree of the constrained taxa that satisfies c.
func (c *Constraint) Resolved(sets int) *Tree { return From(c.source, c.taxonOf, len(c.keys), sets) }

// Allows reports whether a complete tree displays every split of c.
func (c *Constraint) Allows(t *Tree) bool {
	shown := map[split.Key]bool{}
	for _, key := range t.splitsOf(c.keys, c.whole) {
		if c.splits[key] {
			shown[key] = true
		}
	}
	return len(shown) == len(c.splits)
}

// Guard tells which SPR moves keep one tree within a constraint. A nil Guard allows all.
type Guard struct {
	*Constraint
	*Keys  // of the constrained taxa
	pruned split.Key
}

// Guard follows t, which satisfies c.
func (c *Constraint) Guard(t *Tree) *Guard {
	if c == nil {
		return nil
	}
	return &Guard{Constraint: c, Keys: t.watchKeys(c.keys, c.whole)}
}

// Prune names the subtree that Blocks speaks of.
func (g *Guard) Prune(subtree Arc) {
	if g != nil {
		g.pruned = g.Behind(subtree)
	}
}

// Blocks reports whether the subtree may not pass the inner node that a leaves:
// whether it would then divide a constrained group to which it does not belong.
func (g *Guard) Blocks(a Arc) bool {
	if g == nil || g.pruned == (split.Key{}) {
		return false
	}
	left, right := g.tree.Children(a)
	one, other := g.Behind(left), g.Behind(right)
	group := one.Xor(other)
	// The split between the subtree and all the rest holds wherever it goes.
	return one != split.Key{} && other != split.Key{} && group != g.Constraint.whole.Xor(g.pruned) && g.splits[group.Canonical(g.Constraint.whole)]
}
