// Package concordance measures how much of the data agrees with each branch of a tree:
// the gene and site concordance factors of Minh, Hahn and Lanfear (2020).
package concordance

import (
	"phylo/internal/split"
	"phylo/internal/tree"
)

// Reference is a tree whose inner branches are judged.
type Reference struct {
	Branches []Branch
	// BranchOf gives the index of the branch above each node of the tree, or -1 if that
	// is no inner branch. The two branches at a root are one.
	BranchOf []int

	taxa *tree.Taxa // from left to right in the unrooted tree, so that a clade is a run of them
}

// Branch is an inner branch, with the clades that meet at each of its ends.
type Branch struct{ sides [2][]clade }

// Resolved reports whether four clades meet at the branch, so that it has two alternatives.
func (b Branch) Resolved() bool { return len(b.sides[0])+len(b.sides[1]) == 4 }

// clade is a run of taxa, which may wrap round from the last to the first.
type clade struct{ first, size int }

// NewReference prepares a tree, which may be rooted and have polytomies.
func NewReference(t *tree.Tree) *Reference {
	unrooted := t.Unrooted()
	r := &Reference{taxa: tree.NewTaxa(unrooted.TipNames(), "the reference tree")}
	n, counts := len(r.taxa.Names()), unrooted.TipCounts()
	clades, seen := make([]clade, unrooted.Len()), 0
	for _, node := range unrooted.PreOrder() {
		if clades[node] = (clade{seen, int(counts[node])}); unrooted.IsTip(node) {
			seen++
		}
	}
	keys, whole := r.keys(unrooted)
	index := map[split.Key]int{}
	for _, node := range unrooted.PreOrder()[1:] {
		if unrooted.IsTip(node) {
			continue
		}
		var b Branch
		for child := range unrooted.Children(node) {
			b.sides[0] = append(b.sides[0], clades[child])
		}
		parent := unrooted.Parent(node)
		for sibling := range unrooted.Children(parent) {
			if sibling != node {
				b.sides[1] = append(b.sides[1], clades[sibling])
			}
		}
		if above := clades[parent]; above.size < n {
			b.sides[1] = append(b.sides[1], clade{above.first + above.size, n - above.size})
		}
		index[keys[node].Canonical(whole)], r.Branches = len(r.Branches), append(r.Branches, b)
	}
	keys, _ = r.keys(t)
	for _, key := range keys {
		i, found := index[key.Canonical(whole)]
		if !found {
			i = -1
		}
		r.BranchOf = append(r.BranchOf, i)
	}
	return r
}

// keys fingerprints the clade of each node of a tree whose tips are all known, and the whole.
func (r *Reference) keys(t *tree.Tree) (keys []split.Key, whole split.Key) {
	keys = make([]split.Key, t.Len())
	for node := tree.Node(t.Len() - 1); node > t.Root(); node-- {
		if t.IsTip(node) {
			keys[node] = split.TaxonKey(r.taxa.Index(t.Name(node)))
		}
		keys[t.Parent(node)] = keys[t.Parent(node)].Xor(keys[node])
	}
	return keys, keys[t.Root()]
}
