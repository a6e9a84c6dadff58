package infer

import (
	"context"

	"phylo/internal/likelihood"
	"phylo/internal/selection"
)

// selectModels gives the unchosen partitions their models, comparing them on the starting tree if there is one.
func (a *analysis) selectModels(ctx context.Context) error {
	if len(a.Unchosen) == 0 {
		return nil
	}
	o := selection.Options{Choices: a.Options.Selection, Search: a.Search, Workers: a.Workers}
	if len(o.Criteria) == 0 {
		o.Criteria = []selection.Criterion{selection.BIC}
	}
	chosen, err := selection.Run(ctx, a.Problem, o)
	if err != nil {
		return err
	}
	if a.Result.Selection = &chosen; a.Search.Start != nil { // merging may have left fewer sets of lengths
		a.Search.Start = a.Search.Start.WithSets(make([]int, likelihood.Sets(a.Partitions))...)
	}
	if chosen.Ranking != nil {
		a.Search.Reporter.Notef("The best model by %s is %s.", o.Criteria[0].Title(), chosen.Ranking.Models[0].Name)
	}
	return nil
}
