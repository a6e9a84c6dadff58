package topology

import "phylo/internal/split"

// Splits returns the fingerprint of each edge's split.
func (t *Tree) Splits() []split.Key {
	keys := make([]split.Key, t.taxa)
	for taxon := range keys {
		keys[taxon] = split.TaxonKey(taxon)
	}
	return t.splitsOf(keys, split.WholeKey(t.taxa))
}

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
