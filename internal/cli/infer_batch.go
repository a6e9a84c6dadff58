package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"phylo/internal/alignment"
	"phylo/internal/fault"
	"phylo/internal/problem"
	"phylo/internal/tree"
)

// inferEach infers a tree for the alignment, or for each locus of a batch.
func (a *app) inferEach(cmd *cobra.Command, args []string, f *inferFlags, start *tree.Tree) error {
	return a.eachAlignment(cmd, args, batch{
		input: &f.input, spreads: true,
		check: func(taxa []string) error {
			known := tree.NewTaxa(taxa, "any locus")
			f.outgroup = splitTaxonList(f.outgroup, known)
			var errs []error
			for _, name := range f.outgroup {
				if known.Index(name) < 0 {
					errs = append(errs, fault.Input("the outgroup %s is not in any locus%s", name, known.Suggest(name)))
				}
			}
			if f.model.Constraint != nil {
				_, err := known.Match(f.model.Constraint, false)
				errs = append(errs, err)
			}
			return errors.Join(errs...)
		},
		one: func(a *app, input inputFlags, args []string) error {
			own := *f
			own.input = input
			return a.inferOne(cmd, args, &own, start)
		},
		summarise: func(loci []locusResult, out *analysisResult) error { return a.summariseGeneTrees(loci, f, out) },
	})
}

// fitToLocus leaves out of the outgroup and the constraint the taxa that a locus of a batch lacks.
func (a *app) fitToLocus(f *inferFlags, d *alignment.Dataset) {
	f.model.Constraint = a.onLocus(f.model.Constraint, d)
	if len(f.outgroup) == 0 {
		return
	}
	known := tree.NewTaxa(d.Taxa, "")
	present := slices.DeleteFunc(slices.Clone(f.outgroup), func(name string) bool { return known.Index(name) < 0 })
	switch len(present) {
	case 0:
		a.console.Warnf("the tree is unrooted, since the locus lacks the outgroup (%s)", problem.List(f.outgroup))
	case len(d.Taxa):
		a.console.Warnf("the tree is unrooted, since the locus has only the outgroup")
		present = nil
	}
	f.outgroup = present
}

// onLocus prunes a tree to the taxa of a locus, if the app works on one. It returns nil if none is left.
func (a *app) onLocus(t *tree.Tree, d *alignment.Dataset) *tree.Tree {
	if t == nil || a.member == nil {
		return t
	}
	known, tips := tree.NewTaxa(d.Taxa, ""), t.TipNames()
	absent := slices.DeleteFunc(slices.Clone(tips), func(name string) bool { return known.Index(name) >= 0 })
	if len(absent) == len(tips) {
		return nil
	}
	return t.Without(absent)
}

// inferBrief is what a batch keeps of each inference.
type inferBrief struct {
	Tree          string  `json:"tree"`
	LogLikelihood float64 `json:"log_likelihood"`
	Model         string  `json:"model"`
	Taxa          int     `json:"taxa"`
	Sites         int     `json:"sites"`
	Rooted        bool    `json:"rooted"`
	// Partitions are given where one model string cannot hold the fit.
	Partitions []problem.PartitionFit `json:"partitions,omitempty"`
}

func briefly(r inferJSON) inferBrief {
	brief := inferBrief{r.Tree, r.LogLikelihood, r.Model, r.Taxa, r.Sites, r.Rooted, nil}
	if r.Model == "" {
		brief.Partitions = r.Partitions
	}
	return brief
}
