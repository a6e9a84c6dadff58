package branchwise

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/alignment"
	"phylo/internal/fixture"
	"phylo/internal/kernel"
	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// modelOn returns a homogeneous model, with a copy of the data for each model string.
func modelOn(t *testing.T, source *tree.Tree, d *alignment.Dataset, texts ...string) *Model {
	taxonOf, err := source.MatchTaxa(d.Taxa, true)
	require.NoError(t, err)
	var partitions []*likelihood.Partition
	for _, text := range texts {
		model, err := models.Parse(text, d.Parts[0].Alphabet, d.Parts[0].Counts)
		require.NoError(t, err)
		partitions = append(partitions, &likelihood.Partition{Patterns: d.Parts[0], Model: model, Rate: 1})
	}
	return New(NewTree(source, taxonOf, len(d.Taxa), false), partitions, machine(t))
}

func parseTree(t *testing.T, newick string) *tree.Tree {
	trees, err := tree.Parse("test", []byte(newick))
	require.NoError(t, err)
	return trees[0]
}

// varied returns a model with vectors of its own on every branch.
func varied(t *testing.T, rooted bool, texts ...string) (*Model, fixture.Data) {
	d := fixture.Simulate(t, fixture.Recipe{Model: texts[0], Taxa: 9, Sites: 120, MeanLength: 0.2, Seed: 3, Edit: fixture.Untidy})
	source := d.True
	if !rooted {
		source = source.Unrooted()
	}
	m := modelOn(t, source, d.Dataset, texts...)
	m.options.Precision = kernel.Double
	for aspect := range models.Aspects {
		m.Draw(aspect, [2]float64{100 * float64(len(m.Parts[0].Vectors[aspect].Logs[0])) / 20, 2000}, rand.New(rand.NewPCG(1, uint64(aspect))))
	}
	return m, d
}

func TestSlopesMatchDifferences(t *testing.T) {
	for i, texts := range [][]string{{"GTR+I+G4", "HKY+R3"}, {"TrN"}, {"LG+G4"}, {"MULTI3_GTR+ASC"}} {
		m, _ := varied(t, i%2 == 0, texts...)
		s := m.NewSlopes()
		s.Clear()
		m.Differentiate(s, 1)
		check := func(what string, values, slopes []float64, set func(k int)) {
			for k := range min(len(values), 6) {
				at := func(step float64) float64 {
					values[k] += step
					set(k)
					m.Update()
					values[k] -= step
					defer set(k)
					return m.Engine().Evaluate()
				}
				assert.InDelta(t, (at(1e-6)-at(-1e-6))/2e-6, slopes[k], 1e-4*(1+math.Abs(slopes[k])), "%v: %s %d", texts, what, k)
			}
		}
		direct, lengths := func(int) {}, m.Lengths()
		check("length", lengths, s.Lengths, func(k int) { m.SetLength(topology.Edge(k), 0, lengths[k]) })
		check("share", m.Shares, s.Shares, direct)
		for p, own := range m.Parts {
			check("site rates", own.SiteRates, s.Parts[p].SiteRates, direct)
			for aspect, v := range own.Vectors {
				for k := len(v.Logs) - 1; k >= 0; k -= 5 {
					check("vector", v.Logs[k], s.Parts[p].Vectors[aspect].Logs[k], direct)
				}
			}
		}
	}
}

func TestStoredMessagesAgreeAtEveryEdge(t *testing.T) {
	for _, rooted := range []bool{true, false} {
		m, _ := varied(t, rooted, "GTR+I+G4")
		rng := rand.New(rand.NewPCG(5, 0))
		for range 100 {
			changed := topology.Edge(rng.IntN(m.Edges()))
			v := &m.Parts[0].Vectors[rng.IntN(2)]
			v.Of[changed] = rng.IntN(len(v.Logs))
			m.UpdateEdge(changed)
			want, _ := m.Exact()
			require.InDelta(t, want, m.Engine().LogLikelihood(topology.Edge(rng.IntN(m.Edges()))), 1e-8)
		}
	}
}

func TestSavedModelGivesTheSameLikelihood(t *testing.T) {
	m, d := varied(t, true, "HKY+I+G4", "GTR+R3")
	text, err := json.Marshal(m.Save(d.Taxa))
	require.NoError(t, err)
	var saved Saved
	require.NoError(t, json.Unmarshal(text, &saved))
	data := []*alignment.Patterns{d.Parts[0], d.Parts[0]}
	back, err := saved.Load("fit.json", nil, d.Taxa, data, machine(t))
	require.NoError(t, err)
	want, _ := m.Exact()
	got, _ := back.Exact()
	assert.InDelta(t, want, got, 1e-5)

	other := modelOn(t, d.True.Unrooted(), d.Dataset, "JC")
	_, err = saved.Load("fit.json", other.Tree, d.Taxa, data, machine(t))
	assert.ErrorContains(t, err, "its own rooted tree")
}

func FuzzSaved(f *testing.F) {
	f.Add(`{"tree":"(A:1,B:1);","partitions":[{"type":"standard","states":"01","rate":1,"site_rates":"+G4{1}",
		"compositions":{"vectors":[[0.2,0.8]],"of_node":[0,0,0]},"exchange_rates":{"vectors":[[1]],"of_node":[0,0,0]}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var saved Saved
		if json.Unmarshal([]byte(text), &saved) != nil {
			return
		}
		if m, err := saved.Load("fuzz", nil, []string{"A", "B"}, nil, likelihood.Options{}); err == nil {
			if rows, err := m.Simulate(0, 3, rand.New(rand.NewPCG(1, 1))); err == nil {
				require.Len(t, rows, 2)
			}
		}
	})
}

func TestSimulationFollowsTheLikelihood(t *testing.T) {
	const sites = 40000
	d := fixture.Simulate(t, fixture.Recipe{Model: "JC", Taxa: 3, Sites: 10, MeanLength: 0.3, Seed: 1})
	m := modelOn(t, d.True, d.Dataset, "GTR+I{0.2}+G4{0.7}")
	rng := rand.New(rand.NewPCG(2, 0))
	m.Draw(models.Composition, [2]float64{8, 8}, rng)
	m.Draw(models.Exchange, [2]float64{20, 20}, rng)
	rows, err := m.Simulate(0, sites, rng)
	require.NoError(t, err)
	patterns := alignment.Compress(rows, d.Parts[0].Alphabet)
	scored, err := m.Save(d.Taxa).Load("", nil, d.Taxa, []*alignment.Patterns{patterns}, machine(t))
	require.NoError(t, err)
	_, logs := scored.Exact()
	deviance := 0.0
	for i, count := range patterns.Weights {
		deviance += 2 * float64(count) * (math.Log(float64(count)/sites) - logs[i])
	}
	assert.Less(t, deviance, 104.0, "the 0.999 quantile of χ² with 63 degrees of freedom")
}

func TestSelections(t *testing.T) {
	names := []string{"A", "B", "C", "D", "E#2"}
	taxa := tree.NewTaxa(names, "")
	classes := func(newick string, more ...Selection) []int {
		source := parseTree(t, newick)
		selections := append(TakeMarks(source, func(name string) bool { return taxa.Index(name) >= 0 }), more...)
		taxonOf, err := source.MatchTaxa(names, true)
		require.NoError(t, err)
		own := NewTree(source, taxonOf, len(names), false)
		of, err := own.Classes(selections, taxa)
		require.NoError(t, err)
		_, nodeOf := own.Named(names)
		for i, node := range nodeOf {
			nodeOf[i] = of[node]
		}
		return nodeOf
	}
	// In preorder: the root, A, B, CDE, C, DE, D, E.
	assert.Equal(t, []int{0, 1, 0, 2, 2, 2, 1, 2}, classes("(A #1:1,B,(C,(D:0.1 #1,E#2))$2);"))
	const plain = "(A,B,(C,(D,E#2)));"
	assert.Equal(t, []int{0, 0, 1, 0, 0, 1, 0, 0}, classes(plain, Selection{Taxa: []string{"B", "D", "E#2"}, Class: 1}))
	assert.Equal(t, []int{0, 0, 0, 1, 0, 0, 0, 0}, classes(plain, Selection{Taxa: []string{"A", "B"}, Class: 1}))
	assert.Equal(t, []int{0, 0, 0, 0, 0, 1, 1, 1}, classes(plain, Selection{Taxa: []string{"D", "E#2"}, Clade: true, Class: 1}))
	assert.Equal(t, []int{0, 1, 0, 0, 0, 0}, classes("(A#1,B,C,D,E#2);"))
}
