package topology

import "phylo/internal/split"

// Splits returns the fingerprint of each edge's split.
func (t *Tree) Splits() []split.Key { return t.splitsOf(t.taxonKeys(), split.WholeKey(t.taxa)) }

func (t *Tree) taxonKeys() []split.Key {
	keys := make([]split.Key, t.taxa)
	for taxon := range keys {
		keys[taxon] = split.TaxonKey(taxon)
	}
	return keys
}

// Keys keeps the fingerprints of a tree's subtrees up to date as it is edited.
type Keys struct {
	tree    *Tree
	fresh   *Fresh
	compute func(Arc)
	behind  []split.Key // by edge: the taxa behind its fresh arc
	whole   split.Key
}

// WatchKeys follows t from now on.
func (t *Tree) WatchKeys() *Keys { return t.watchKeys(t.taxonKeys(), split.WholeKey(t.taxa)) }

func (t *Tree) watchKeys(taxonKeys []split.Key, whole split.Key) *Keys {
	k := &Keys{tree: t, fresh: t.Watch(false), behind: make([]split.Key, t.Edges()), whole: whole}
	copy(k.behind, taxonKeys)
	k.compute = func(a Arc) {
		left, right := t.Children(a)
		k.behind[a.Edge()] = k.behind[left.Edge()].Xor(k.behind[right.Edge()])
	}
	return k
}

// Behind returns the fingerprint of the taxa behind an arc.
func (k *Keys) Behind(a Arc) split.Key {
	if other := a.Reverse(); k.tree.IsTip(other) || k.fresh.fresh[other] {
		return k.behind[a.Edge()].Xor(k.whole)
	}
	k.fresh.Update(a, k.compute)
	return k.behind[a.Edge()]
}

// Split returns the fingerprint of an edge's split.
func (k *Keys) Split(e Edge) split.Key { return k.Behind(e.Arc()).Canonical(k.whole) }

func (t *Tree) splitsOf(taxonKeys []split.Key, whole split.Key) []split.Key {
	keys := make([]split.Key, t.Edges())
	copy(keys, taxonKeys)
	arcs := t.PreOrder(make([]Arc, 0, t.Edges()), t.Top())
	for i := len(arcs) - 1; i > 0; i-- {
		if a := arcs[i]; !t.IsTip(a) {
			left, right := t.Children(a)
			keys[a.Edge()] = keys[left.Edge()].Xor(keys[right.Edge()])
		}
	}
	for e, key := range keys {
		keys[e] = key.Canonical(whole)
	}
	return keys
}

// Fingerprint is the same for two trees just when they have the same topology.
func (t *Tree) Fingerprint() (sum split.Key) {
	for _, key := range t.Splits()[t.taxa:] {
		sum = sum.Xor(key.Scramble())
	}
	return sum
}
