package distance

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/alignment"
	"phylo/internal/fixture"
	"phylo/internal/run"
	"phylo/internal/simulate"
	"phylo/internal/split"
	"phylo/internal/tree"
)

func distances(t *testing.T, d *alignment.Dataset) Matrix {
	m, err := JukesCantor(t.Context(), d.Parts)
	require.NoError(t, err)
	return m
}

func compareBIONJ(t *testing.T, m Matrix, names []string, want *tree.Tree) split.Distances {
	got, taxonOf, err := BIONJ(t.Context(), m)
	require.NoError(t, err)
	for _, tip := range got.Tips() {
		got.SetName(tip, names[taxonOf[tip]])
	}
	d, err := split.Compare(want, got)
	require.NoError(t, err)
	return d
}

func TestDistancesMatchCountingSiteBySite(t *testing.T) {
	for _, model := range []string{"JC", "LG", "MULTI5_MK"} {
		d := fixture.Simulate(t, fixture.Recipe{Model: model, Taxa: 7, Sites: 333, MeanLength: 0.1, Seed: 1, Edit: fixture.Untidy})
		p := d.Parts[0]
		for i, row := range distances(t, d.Dataset) {
			for j, got := range row {
				differing, compared, k := 0.0, 0.0, float64(p.Alphabet.States)
				for _, pattern := range p.PatternOf {
					if a, b := p.Rows[i][pattern], p.Rows[j][pattern]; float64(max(a, b)) < k {
						if compared++; a != b {
							differing++
						}
					}
				}
				assert.InDelta(t, -(k-1)/k*math.Log(1-k/(k-1)*differing/compared), got, 1e-12, model)
			}
		}
	}
}

func TestPairsThatAreSaturatedOrDoNotOverlap(t *testing.T) {
	a, err := alignment.Parse("test", []byte(">a\nACGT----\n>b\n----ACGT\n>c\nCATGACGT\n"), alignment.ReadOptions{})
	require.NoError(t, err)
	d, err := a.Dataset(nil)
	require.NoError(t, err)
	assert.Equal(t, Matrix{{}, {Saturated / 2.0}, {Saturated, 0}}, distances(t, d))
}

func TestBIONJRecoversATreeFromItsPathLengths(t *testing.T) {
	for taxa := 3; taxa < 40; taxa++ {
		rng := run.Stream(1, "tree", taxa)
		want := simulate.Tree(taxa, 0.1, rng).Unrooted()
		for node := 1; node < want.Len(); node++ {
			want.SetLength(tree.Node(node), 0.01+rng.Float64())
		}
		tips, m := want.Tips(), NewMatrix(taxa)
		for i, row := range m {
			for j := range row {
				for a, b := tips[i], tips[j]; a != b; {
					a, b = max(a, b), min(a, b)
					row[j], a = row[j]+want.Length(a), want.Parent(a)
				}
			}
		}
		d := compareBIONJ(t, m, want.TipNames(), want)
		assert.Zero(t, d.RF)
		assert.InDelta(t, 0, d.BranchScore, 1e-9)
	}
}

func TestBIONJMatchesPhyML(t *testing.T) {
	a, err := alignment.Read(fixture.Shared(t, "reference", "selection", "primates.fasta"), nil, alignment.ReadOptions{})
	require.NoError(t, err)
	d, err := a.Dataset(nil)
	require.NoError(t, err)
	want, err := tree.ReadOne(fixture.Shared(t, "reference", "selection", "bionj.nwk"), nil)
	require.NoError(t, err)
	assert.Zero(t, compareBIONJ(t, distances(t, d), d.Taxa, want).RF)
}
