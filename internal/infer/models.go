package infer

import (
	"context"

	"phylo/internal/likelihood"
	"phylo/internal/run"
	"phylo/internal/selection"
)

// sampleTaxa is how many sequences models are compared on, where the tree is searched in sectors.
const sampleTaxa = 500

// selectModels gives the unchosen partitions their models, comparing them on the starting tree if there is one.
func (a *analysis) selectModels(ctx context.Context) error {
	if len(a.Unchosen) == 0 {
		return nil
	}
	o := selection.Options{Choices: a.Options.Selection, Search: a.Search, Workers: a.Workers}
	if len(o.Criteria) == 0 {
		o.Criteria = []selection.Criterion{selection.BIC}
	}
	p := a.Problem
	if most := min(a.Search.SectorTaxa, sampleTaxa); most > 0 && len(p.Names) > a.Search.SectorTaxa {
		a.Search.Reporter.Notef("Note: models are compared on a random sample of %d sequences.", most)
		p, o.Search.Start = p.Sample(run.Stream(a.Search.Seed, "sample for models", 0).Perm(len(p.Names))[:most]), nil
	}
	chosen, err := selection.Run(ctx, p, o)
	if err != nil {
		return err
	}
	if p != a.Problem {
		a.Repartition(p.Data.Parts, p.Partitions)
	}
	if a.Result.Selection = &chosen; a.Search.Start != nil { // merging may have left fewer sets of lengths
		a.Search.Start = a.Search.Start.WithSets(make([]int, likelihood.Sets(a.Partitions))...)
	}
	if chosen.Ranking != nil {
		a.Search.Reporter.Notef("The best model by %s is %s.", o.Criteria[0].Title(), chosen.Ranking.Models[0].Name)
	}
	return nil
}
