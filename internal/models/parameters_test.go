package models

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/alphabet"
)

// Anywhere within the bounds, corners included, a model is sound and its string reads back.
func TestEveryModelRoundTrips(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 1))
	names := slices.Concat(Names(alphabet.DNA), Names(alphabet.Protein), Names(alphabet.Standard), []string{"MULTI6_GTR", "PROTGTR"})
	for _, name := range names {
		for _, suffix := range []string{"", "+FO+I+G", "+F+R3+ASC", "+FQ+I+R5"} {
			m := mustParse(t, name+suffix)
			assert.Equal(t, m.FreeParameters(), mustParse(t, m.Name()).FreeParameters())
			x, lower, upper := m.Parameters()
			for i := range x {
				require.True(t, lower[i] <= x[i] && x[i] <= upper[i])
				x[i] = lower[i] + (upper[i]-lower[i])*min(max(1.5*rng.Float64()-0.25, 0), 1)
			}
			m.SetParameters(x)
			got, _, _ := m.Parameters()
			require.Equal(t, x, got)
			requireUsable(t, m)
			fixed := mustParse(t, m.String())
			requireSame(t, m, fixed)
			require.Zero(t, fixed.FreeParameters(), m.String())
		}
	}
}

func TestEveryParameterMatters(t *testing.T) {
	for _, text := range []string{"GTR+I+G", "TVM+R4"} {
		m := mustParse(t, text)
		x, _, _ := m.Parameters()
		for i := range x {
			moved, y := m.Clone(), slices.Clone(x)
			y[i] += 0.01
			moved.SetParameters(y)
			assert.NotEqual(t, m.String(), moved.String())
		}
		assert.Equal(t, mustParse(t, text).String(), m.String(), "clones are independent")
	}
}

func TestProcessIsKeptUntilQChanges(t *testing.T) {
	m := mustParse(t, "HKY+FQ+G")
	p := m.Process()
	rates, _ := m.Categories()
	x, _, _ := m.Parameters()

	m.SetParameters([]float64{x[0] + 1, x[1]})
	q, _ := m.RateMatrix()
	assert.NotEqual(t, p.Q, q)
	sameRates, _ := m.Categories()
	assert.Same(t, &rates[0], &sameRates[0])

	m.SetParameters([]float64{x[0], x[1] + 1})
	assert.Same(t, p, m.Process())
	m.SetParameters([]float64{x[0] + 1, x[1]})
	assert.Equal(t, q, m.Process().Q)
}

func TestHasFreeProcess(t *testing.T) {
	for text, want := range map[string]bool{"JC+I+G": false, "LG+F+R3": false, "HKY{2}+F": false, "HKY{2}": true, "K80": true, "LG+FO": true} {
		assert.Equal(t, want, mustParse(t, text).HasFreeProcess(), text)
	}
}

func TestFreeRatesKeepTheirPlacesButPrintSorted(t *testing.T) {
	m := mustParse(t, "JC+I{0.5}+R2{0.2,6,0.8,1}")
	rates, weights := m.Categories()
	assert.InDeltaSlice(t, []float64{6, 1}, rates, 1e-12)
	assert.InDeltaSlice(t, []float64{0.1, 0.4}, weights, 1e-12)
	assert.Equal(t, "JC+I{0.5}+R2{0.8,0.5,0.2,3}", m.String())
}

func TestSummary(t *testing.T) {
	s := mustParse(t, "HKY{2.5}+F{0.125,0.125,0.25,0.5}+I{0.2}+G2{1}").Summary()
	assert.Equal(t, "Hasegawa, Kishino and Yano 1985", s.Citation)
	assert.Equal(t, []Value{{"A-C", 1}, {"A-G", 2.5}, {"A-T", 1}, {"C-G", 1}, {"C-T", 2.5}, {"G-T", 1}}, s.Rates)
	assert.Equal(t, []Value{{"A", 0.125}, {"C", 0.125}, {"G", 0.25}, {"T", 0.5}}, s.Frequencies)
	assert.Equal(t, []float64{1, 0.2, 0.4}, []float64{s.Shape, s.Invariant, s.Categories[1].Weight})

	s = mustParse(t, "LG").Summary()
	assert.Empty(t, s.Rates)
	assert.Empty(t, s.Categories)
	assert.Equal(t, "matrix", s.FrequencySource)
}
