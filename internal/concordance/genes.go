package concordance

import (
	"phylo/internal/split"
	"phylo/internal/tree"
)

// GeneCounts counts the gene trees that bear on one branch.
type GeneCounts struct {
	// Decisive trees have taxa from two of the clades at each end of the branch.
	Decisive int
	// With counts those that have the branch, and then each of its two alternatives.
	With [3]int
}

// AddGene adds a gene tree, which may lack taxa, to the counts of each branch, in time linear in the taxa.
// It is an input error if the gene tree has a taxon that the reference lacks.
func (r *Reference) AddGene(counts []GeneCounts, gene *tree.Tree) error {
	taxa, err := r.taxa.Match(gene, false)
	if err != nil {
		return err
	}
	keys, whole := r.keys(gene)
	splits := make(map[split.Key]bool, len(keys))
	for _, key := range keys {
		splits[key.Canonical(whole)] = true
	}
	// before[i] fingerprints the gene's taxa among the first i, going round twice.
	n := len(r.taxa.Names())
	before := make([]split.Key, 2*n+1)
	for _, taxon := range taxa {
		if taxon >= 0 {
			before[taxon+1], before[taxon+1+n] = split.TaxonKey(taxon), split.TaxonKey(taxon)
		}
	}
	for i := range 2 * n {
		before[i+1] = before[i+1].Xor(before[i])
	}
	within := func(c clade) split.Key { return before[c.first].Xor(before[c.first+c.size]) }
	for i, b := range r.Branches {
		var present [2]int
		var sides [2]split.Key
		for side, clades := range b.sides {
			for _, c := range clades {
				if key := within(c); key != (split.Key{}) {
					present[side], sides[side] = present[side]+1, sides[side].Xor(key)
				}
			}
		}
		if min(present[0], present[1]) < 2 {
			continue
		}
		counts[i].Decisive++
		if splits[sides[0].Canonical(whole)] {
			counts[i].With[0]++
		}
		for j := 0; j < 2 && b.Resolved(); j++ {
			if splits[within(b.sides[0][0]).Xor(within(b.sides[1][j])).Canonical(whole)] {
				counts[i].With[1+j]++
			}
		}
	}
	return nil
}
