package branchwise

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/alignment"
	"phylo/internal/fixture"
	"phylo/internal/kernel"
	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/tree"
)

// p4Case is a model and its likelihood as computed by p4.
type p4Case struct {
	Alpha, Pinv, LnL float64
	LG               []float64
	Nodes            map[string]struct {
		Composition []float64
		Rates       any
	}
	ML map[string]struct{ LnL float64 }

	data *alignment.Dataset
	tree *tree.Tree
}

func readCase(t *testing.T, name string) (c p4Case) {
	path := func(suffix string) string { return fixture.Shared(t, "reference", "hetero", name+suffix) }
	text, err := os.ReadFile(path(".json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &c))
	read, err := alignment.Read(path(".fasta"), nil, alignment.ReadOptions{})
	require.NoError(t, err)
	c.data, err = read.Dataset(nil)
	require.NoError(t, err)
	c.tree, err = tree.ReadOne(path(".nwk"), nil)
	require.NoError(t, err)
	return c
}

func machine(t testing.TB) likelihood.Options {
	isa, err := kernel.Choose()
	require.NoError(t, err)
	return likelihood.Options{ISA: isa}
}

func TestLikelihoodsMatchP4(t *testing.T) {
	for _, name := range []string{"ndch4", "ndrh4", "both7_g4", "biroot6_ig4", "biroot6_ig4_gaps", "protein5_lg", "speed40"} {
		c := readCase(t, name)
		part := SavedPartition{Type: c.data.Type(), Rate: 1}
		if c.Pinv > 0 {
			part.SiteRates = fmt.Sprintf("+I{%v}", c.Pinv)
		}
		if c.Alpha > 0 {
			part.SiteRates += fmt.Sprintf("+G4{%v}", c.Alpha)
		}
		for node := range tree.Node(c.tree.Len()) {
			own, rates := c.Nodes[c.tree.Name(node)], c.LG
			if list, given := c.Nodes[c.tree.Name(max(node, 1))].Rates.([]any); given {
				rates = nil
				for _, rate := range list {
					rates = append(rates, rate.(float64))
				}
			}
			for aspect, v := range part.vectors() {
				v.Vectors, v.OfNode = append(v.Vectors, [][]float64{own.Composition, rates}[aspect]), append(v.OfNode, int(node))
			}
		}
		saved := Saved{c.tree.Newick(), []SavedPartition{part}}
		m, err := saved.Load(name, nil, c.data.Taxa, c.data.Parts, machine(t))
		require.NoError(t, err)
		value, _ := m.Exact()
		assert.InDelta(t, c.LnL, value, 1e-5, name)
	}
}

func TestOptimaMatchP4(t *testing.T) {
	for _, name := range []string{"ndch4", "ndrh4"} {
		c := readCase(t, name)
		require.Len(t, c.ML, 4)
		for model, aspects := range map[string][]models.Aspect{
			"GTR": nil, "NDCH": {models.Composition}, "NDRH": {models.Exchange}, "NDCH_NDRH": {models.Composition, models.Exchange},
		} {
			m := modelOn(t, c.tree, c.data, "GTR")
			of, err := m.Classes([]Selection{{Taxa: []string{"D"}, Class: 1}}, tree.NewTaxa(c.data.Taxa, ""))
			require.NoError(t, err)
			for _, e := range m.Branches() {
				m.SetLength(e, 0, 0.1)
			}
			for aspect := range slices.Values(aspects) {
				m.Parts[0].Vectors[aspect].Allocate(of, m.Nodes(aspect))
			}
			m.Fit(t.Context(), 1e-3, true)
			value, _ := m.Exact()
			assert.InDelta(t, c.ML[model].LnL, value, 1e-3, "%s under %s", name, model)
		}
	}
}
