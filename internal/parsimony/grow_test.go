package parsimony

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fixture"
	"phylo/internal/kernel"
)

func TestGrowIsAsParsimoniousAsTheTrueTreeOnAnyThreads(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: "JC", Taxa: 2500, Sites: 300, MeanLength: 0.02, Seed: 1})
	m := NewMatrix(d.Parts, kernel.Supported()[0])
	one, err := Grow(t.Context(), m, 1, 1, rand.New(rand.NewPCG(1, 1)))
	require.NoError(t, err)
	assert.LessOrEqual(t, one.Score(), NewScorer(m, d.Topology(t), nil).Score())
	two, err := Grow(t.Context(), m, 1, 2, rand.New(rand.NewPCG(1, 1)))
	require.NoError(t, err)
	assert.Equal(t, one.Tree().State(), two.Tree().State())
}
