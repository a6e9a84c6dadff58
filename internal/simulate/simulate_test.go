package simulate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"phylo/internal/fault"
	"phylo/internal/models"
	"phylo/internal/tree"
)

func model(t testing.TB, text string) *models.Model {
	t.Helper()
	a, err := models.AlphabetOf(text)
	require.NoError(t, err)
	m, err := models.Parse(text, a, nil)
	require.NoError(t, err)
	return m
}

func newick(t *testing.T, text string) *tree.Tree {
	t.Helper()
	trees, err := tree.Parse("test.nwk", []byte(text))
	require.NoError(t, err)
	return trees[0]
}

func TestYuleTreeIsClocklikeAndScaled(t *testing.T) {
	for _, taxa := range []int{2, 3, 100} {
		tr := Tree(taxa, 0.07, rand.New(rand.NewPCG(1, 1)))
		require.Equal(t, 2*taxa-1, tr.Len())
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(tr.TipNames()))), taxa)
		depth, total := make([]float64, tr.Len()), 0.0
		for _, n := range tr.PreOrder()[1:] {
			assert.Positive(t, tr.Length(n))
			depth[n], total = depth[tr.Parent(n)]+tr.Length(n), total+tr.Length(n)
		}
		assert.InDelta(t, 0.07, total/float64(tr.Len()-1), 1e-12)
		for _, tip := range tr.Tips() {
			assert.InDelta(t, slices.Max(depth), depth[tip], 1e-12)
		}
	}
}

func requireFits(t *testing.T, observed, probabilities []float64) {
	t.Helper()
	expected := floats.ScaleTo(make([]float64, len(observed)), floats.Sum(observed)/floats.Sum(probabilities), probabilities)
	p := distuv.ChiSquared{K: float64(len(observed) - 1)}.Survival(stat.ChiSquare(observed, expected))
	require.Greater(t, p, 0.001)
}

// Under the Yule process, the number of tips on one side of the root is uniform.
func TestYuleShapes(t *testing.T) {
	const taxa = 8
	rng := rand.New(rand.NewPCG(2, 1))
	sizes := make([]float64, taxa-1)
	for range 5000 {
		tr := Tree(taxa, 1, rng)
		sizes[tr.TipCounts()[tr.FirstChild(tr.Root())]-1]++
	}
	requireFits(t, sizes, slices.Repeat([]float64{1}, taxa-1))
}

// starProbabilities returns the probability of every site pattern on a star
// tree, with the first tip as the most significant digit.
func starProbabilities(m *models.Model, lengths ...float64) []float64 {
	n := m.States()
	q, frequencies := m.RateMatrix()
	rates, weights := m.Categories()
	rates, weights = slices.Concat(rates, []float64{0}), slices.Concat(weights, []float64{m.Invariant()})
	total := make([]float64, int(math.Pow(float64(n), float64(len(lengths)))))
	for c, rate := range rates {
		for centre, f := range frequencies {
			joint := []float64{weights[c] * f}
			for _, length := range lengths {
				var p mat.Dense
				p.Exp(mat.NewDense(n, n, floats.ScaleTo(make([]float64, n*n), rate*length, q)))
				var longer []float64
				for _, prefix := range joint {
					longer = append(longer, floats.ScaleTo(make([]float64, n), prefix, p.RawRowView(centre))...)
				}
				joint = longer
			}
			floats.Add(total, joint)
		}
	}
	return total
}

func TestPatternsFollowTheModel(t *testing.T) {
	const rooted, sites = "((a:0.2,b:0.5):0.1,c:0.3);", 200_000
	for _, c := range []struct {
		model, tree string
		lengths     []float64
	}{
		{"GTR{1.2,3.1,0.9,1.1,4.6}+F{0.1,0.2,0.3,0.4}+I{0.3}+G4{0.6}", rooted, []float64{0.2, 0.5, 0.4}},
		{"K80{4}+R2{0.7,0.2,0.3,3}+ASC", rooted, []float64{0.2, 0.5, 0.4}},
		{"MULTI3_MK+ASC", "(a:0.1,b:0.2,c:0,(d:0.2):0.1);", []float64{0.1, 0.2, 0, 0.3}},
		{"LG+G4{1}", "(a:0.5,b:0.7);", []float64{0.5, 0.7}},
	} {
		t.Run(c.model, func(t *testing.T) {
			m := model(t, c.model)
			_, rows, err := Sequences(newick(t, c.tree), m, sites, rand.New(rand.NewPCG(3, 1)))
			require.NoError(t, err)
			probabilities := starProbabilities(m, c.lengths...)
			observed := make([]float64, len(probabilities))
			require.Len(t, rows[0], sites)
			for site := range sites {
				pattern := 0
				for _, row := range rows {
					pattern = pattern*m.States() + int(row[site])
				}
				observed[pattern]++
			}
			if m.Ascertained() {
				for constant := 0; constant < len(observed); constant += (len(observed) - 1) / (m.States() - 1) {
					require.Zero(t, observed[constant])
					probabilities[constant] = 0
				}
			}
			requireFits(t, observed, probabilities)
		})
	}
}

func TestDeepLadder(t *testing.T) {
	const taxa = 100_000
	tr := tree.New()
	spine := tr.Root()
	for range taxa - 1 {
		parent := spine
		spine = tr.Add(parent, "", 0)
		tr.Add(parent, "tip", 0)
	}
	names, rows, err := Sequences(tr, model(t, "JC"), 10, rand.New(rand.NewPCG(4, 1)))
	require.NoError(t, err)
	assert.Len(t, names, taxa)
	assert.Len(t, slices.CompactFunc(rows, slices.Equal), 1)
}

func TestRefusals(t *testing.T) {
	for text, phrase := range map[string]string{
		"(a:1,b);":             `the branch to "b" has no length`,
		"((a:1,b:1),c:1);":     `an inner branch above "a" has no length`,
		"(a:1,b:-0.1);":        "negative length -0.1",
		"(a:1);":               "one tip",
		"(a:0,b:0,c:0.00001);": "too few for +ASC",
	} {
		_, _, err := Sequences(newick(t, text), model(t, "JC+ASC"), 100, rand.New(rand.NewPCG(5, 1)))
		assert.ErrorContains(t, err, phrase)
		assert.True(t, fault.IsInput(err))
	}
}
