package selection

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/alignment"
	"phylo/internal/fixture"
	"phylo/internal/kernel"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
)

func tryRun(ctx context.Context, t *testing.T, d *alignment.Dataset, set string, o Options) (Result, error) {
	t.Helper()
	var err error
	o.Models, err = ParseSet(set)
	require.NoError(t, err)
	p, err := NewProblem(d, o.Models, problem.Options{}, run.Silent{})
	require.NoError(t, err)
	require.NoError(t, o.Check(p))
	o.Search.Engine.ISA, err = kernel.Choose()
	require.NoError(t, err)
	o.Effort = search.Fast
	return Run(ctx, p, o)
}

func mustRun(t *testing.T, d *alignment.Dataset, set string, o Options) Result {
	t.Helper()
	r, err := tryRun(t.Context(), t, d, set, o)
	require.NoError(t, err)
	return r
}

func requireNestedOrder(t *testing.T, d *alignment.Dataset, rows []Row) {
	t.Helper()
	rows = slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return r.Skipped })
	var all []*candidate
	for _, row := range rows {
		all = append(all, newCandidate(mustParse(row.Name, d.Parts[0])))
	}
	for i, outer := range all {
		for j, inner := range all {
			if *rows[i].LogLikelihood < *rows[j].LogLikelihood {
				require.False(t, outer.model.Nests(inner.model), "%s is below %s", outer.name, inner.name)
			}
		}
	}
}

func TestSkippedModelsHaveNoWeight(t *testing.T) {
	for seed, model := range []string{"TIM2{2,5,9}+F{0.35,0.15,0.2,0.3}+I{0.3}+G4{0.9}", "K80{2}+R2{0.9,0.5,0.1,5.5}", "F81+F{0.3,0.2,0.2,0.3}", "JTT+G4{1}"} {
		recipe := fixture.Recipe{Model: model, Taxa: 9, Sites: 400, MeanLength: 0.12, Seed: uint64(seed), Edit: fixture.Untidy}
		if seed == 3 {
			recipe.Taxa, recipe.Sites, recipe.Edit = 5, 100, nil
		}
		d := fixture.Simulate(t, recipe).Dataset
		quick, full := mustRun(t, d, "", Options{}).Ranking, mustRun(t, d, "all", Options{}).Ranking
		requireNestedOrder(t, d, quick.Models)
		requireNestedOrder(t, d, full.Models)
		assert.Equal(t, full.Choices, quick.Choices, model)
		assert.True(t, quick.Models[len(quick.Models)-1].Skipped, model)
		for _, row := range full.Models {
			require.False(t, row.Skipped)
			i := slices.IndexFunc(quick.Models, func(other Row) bool { return other.Name == row.Name })
			if i < 0 || quick.Models[i].Skipped {
				assert.Less(t, max(row.Weights[AIC], row.Weights[AICc], row.Weights[BIC]), 1e-4, "%s on %s", row.Name, model)
			}
		}
	}
}

func TestInvariantSitesAreNotMistakenForGamma(t *testing.T) {
	// Here +I+G has a second optimum, with a tiny shape and no invariant sites.
	d := fixture.Simulate(t, fixture.Recipe{Model: "K80{2}+I{0.6}", Taxa: 20, Sites: 1500, MeanLength: 0.05, Seed: 1}).Dataset
	assert.Equal(t, "K80+I", mustRun(t, d, "", Options{Criteria: []Criterion{BIC}}).Ranking.Choices[BIC])
}

func TestSearchingUnderEachModelOnlyGains(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: "HKY{5}+G4{0.3}", Taxa: 14, Sites: 200, MeanLength: 0.2, Seed: 5}).Dataset
	fixed := mustRun(t, d, "24", Options{BIONJ: true}).Ranking
	searched := mustRun(t, d, "24", Options{BIONJ: true, SearchEach: true}).Ranking
	requireNestedOrder(t, d, searched.Models)
	assert.Equal(t, fixed.Tests, searched.Tests, "the tests keep to one topology")
	for _, row := range searched.Models {
		before := fixed.Models[slices.IndexFunc(fixed.Models, func(other Row) bool { return other.Name == row.Name })]
		assert.Greater(t, *row.LogLikelihood, *before.LogLikelihood, row.Name)
		assert.Equal(t, before.Parameters+1, row.Parameters)
		assert.NotEmpty(t, row.Tree)
	}
}

// interrupter cancels a run at one of its reports of progress.
type interrupter struct {
	run.Silent
	left   *atomic.Int64
	cancel func()
}

func (i interrupter) Progress(string, float64, string) {
	if i.left.Add(-1) == 0 {
		i.cancel()
	}
}

func TestNeitherThreadsNorInterruptionsChangeTheResult(t *testing.T) {
	data := fixture.Simulate(t, fixture.Recipe{Model: "TrN{3,8}+G4{0.4}", Taxa: 8, Sites: 360, MeanLength: 0.15, Seed: 6})
	read, err := alignment.Parse("data", data.FASTA, alignment.ReadOptions{})
	require.NoError(t, err)
	scheme, err := alignment.ParseScheme("scheme", []byte("a = 1-360\\3\nb = 2-360\\3\nc = 3-360\\3\n"), nil)
	require.NoError(t, err)
	divided, err := read.Dataset(scheme)
	require.NoError(t, err)
	for _, d := range []*alignment.Dataset{data.Dataset, divided} {
		o := Options{Impact: true, Merge: len(d.Parts) > 1}
		want := mustRun(t, d, "", o)
		o.Workers, o.Search.Engine.Threads, o.Search.Checkpoint = 3, 3, run.MemoryCheckpoint()
		var got Result
		stops := 0
		for err = context.Canceled; err != nil; stops++ {
			require.ErrorIs(t, err, context.Canceled)
			ctx, cancel := context.WithCancel(t.Context())
			left := new(atomic.Int64)
			left.Store(int64(2 + 3*stops))
			o.Search.Reporter = interrupter{left: left, cancel: cancel}
			got, err = tryRun(ctx, t, d, "", o)
			cancel()
		}
		assert.Greater(t, stops, 2)
		assert.Equal(t, want.Ranking, got.Ranking)
		assert.Equal(t, want.Scheme, got.Scheme)
		assert.Equal(t, want.Impact, got.Impact)
		assert.Equal(t, want.Tree.Newick(), got.Tree.Newick())
	}
}

func TestEveryRungIsANestingWithItsDegreesOfFreedom(t *testing.T) {
	data := fixture.Simulate(t, fixture.Recipe{Model: "JC", Taxa: 4, Sites: 50, MeanLength: 0.1}).Parts[0]
	for _, size := range []int{24, 88} {
		set, err := ParseSet(fmt.Sprint(size))
		require.NoError(t, err)
		f, err := set.field(data, false)
		require.NoError(t, err)
		require.Len(t, f.candidates, size)
		reached := map[*candidate]bool{f.ladder().simplest: true}
		for _, h := range f.ladder().hypotheses {
			for _, r := range h.Rungs {
				assert.True(t, r.Alternative.model.Nests(r.Null.model), "%s in %s", r.Null.name, r.Alternative.name)
				assert.Equal(t, h.DF, r.Alternative.parameters-r.Null.parameters, r.Alternative.name)
				reached[r.Alternative] = true
			}
		}
		assert.Len(t, reached, size)
	}
}

func FuzzParseSet(f *testing.F) {
	f.Add("HKY{2}+G,GTR{1,2,3,4,5}+I+R3,JC+ASC")
	f.Add("88")
	f.Add("JC,,{")
	f.Fuzz(func(t *testing.T, text string) {
		if set, err := ParseSet(text); err == nil && set.list != nil {
			assert.Len(t, set.Files(), len(set.list))
			assert.True(t, set.covers(set.list[0].model.Alphabet().Type))
		}
	})
}
