package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"phylo/internal/dtm"
	"phylo/internal/infer"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/support"
)

// manyTaxa is the most distinct sequences that infer searches as one tree, unless it is told to.
const manyTaxa = 5000

// planSearch fits the search that o asks for to the machine. Where infer was not told
// which to run, and the tree is very large or does not fit, it chooses one that scales.
func (a *app) planSearch(cmd *cobra.Command, p *problem.Problem, o *infer.Options) error {
	taxa, extra := len(p.Names), support.Bytes(p.Partitions, o.FastBootstrap+o.ALRT)
	whole, workers, wholeErr := a.searchOptions(p, extra)
	// These work on the whole tree at once.
	needsWhole := o.FastBootstrap+o.StandardBootstrap > 0 || o.Collapse > 0 || p.Constraint != nil
	chosen := o.Merge != nil || cmd.Flags().Changed("search") || cmd.Flags().Changed("fast")
	if reason := "too many to search as one tree in good time"; !chosen && (taxa > manyTaxa || wholeErr != nil && !needsWhole && taxa > search.MinSectorTaxa) {
		if taxa <= manyTaxa {
			reason = "too many to search as one tree in the memory allowed"
		}
		choice := "merges the trees of subsets, as phylo merge does"
		if o.Search.Strategy = search.Draft; o.Searches > 1 || p.Constraint != nil {
			choice = "uses --search draft"
		} else {
			o.Search.Strategy, o.Merge = search.Fast, &dtm.Options{Iterations: 1, Polish: true}
		}
		a.console.Notef("Note: %s different sequences are %s, so infer %s. To choose for yourself, give --search.", comma(taxa), reason, choice)
	}

	asked := o.Search
	o.Search, o.Workers = whole, workers
	o.Search.Strategy, o.Search.Stop, o.Search.Patience = asked.Strategy, asked.Stop, asked.Patience
	inSectors := o.Merge != nil || asked.Strategy == search.Draft && p.Constraint == nil && (wholeErr != nil || o.Search.InSectors(taxa))
	if !inSectors || needsWhole && wholeErr != nil {
		return wholeErr
	}
	return a.planSectors(p, o, extra)
}

// planSectors makes sectors and subsets as large as memory allows, up to their usual sizes.
func (a *app) planSectors(p *problem.Problem, o *infer.Options, extra int64) (err error) {
	shared, _, perLeaf := likelihood.SectorBytes(p.Partitions)
	allowed, _ := a.allowedMemory()
	taxa, room := len(p.Names), allowed-shared-extra
	asked := 0 // the size of subset
	if m := o.Merge; m != nil {
		asked = min(m.MaxSize, taxa)
		largest := min(cmp.Or(asked, dtm.DefaultMaxSize), taxa)
		if err := m.Method.Check(taxa, 2*largest); err != nil {
			return err
		}
		room -= m.Method.Bytes(taxa, largest)
	}
	// There are only a few sizes, so that a run can resume with a little more or less memory.
	size := search.SectorTaxa
	for size > search.MinSectorTaxa && room < perLeaf*int64(min(size, taxa)) {
		size = max(size/2, search.MinSectorTaxa)
	}
	if o.Merge != nil {
		o.Merge = new(*o.Merge)
		o.Merge.MaxSize = cmp.Or(o.Merge.MaxSize, min(dtm.DefaultMaxSize, size))
	}
	room -= perLeaf * int64(min(max(size, asked), taxa))
	if err := a.requireMemory(allowed - room); err != nil {
		return err
	}
	if size < min(search.SectorTaxa, taxa) {
		a.console.Notef("Note: to fit in memory, the tree is searched in parts of at most %d taxa.", size)
	}
	o.Search.Seed, o.Search.Reporter, o.Search.SectorTaxa, o.Search.SpareMemory = a.seed, a.console, size, room/2
	o.Search.Engine, err = a.engineOptions()
	return err
}

// identifyPlan adds what planSearch settled, so far as it changes the result.
func identifyPlan(id run.Identity, o infer.Options) run.Identity {
	if o.Search.SectorTaxa > 0 {
		id = id.With("the size of the parts that fit in memory", o.Search.SectorTaxa)
	}
	if m := o.Merge; m != nil {
		id = id.With("--method", m.Method).With("--distances", dtm.DistanceNames()[m.Distances]).With("--max-size", m.MaxSize).
			With("--iterations", m.Iterations).With("--no-polish", !m.Polish).With("--subset-models", m.OwnModels)
	}
	return id
}
