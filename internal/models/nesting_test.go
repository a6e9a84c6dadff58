package models

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func forAnyData(t *testing.T, text string) *Model {
	t.Helper()
	a, err := AlphabetOf(text)
	require.NoError(t, err)
	m, err := Parse(text, a, nil)
	require.NoError(t, err)
	return m
}

func TestNesting(t *testing.T) {
	for _, pair := range [][2]string{
		{"F81", "JC"}, {"HKY", "K80"}, {"TIM2", "TrN"}, {"TIM2", "TPM2"}, {"TVM", "TPM3uf"}, {"GTR+I+G", "JC"},
		{"HKY", "HKY{2}"}, {"HKY", "HKY+F{0.1,0.2,0.3,0.4}"}, {"JC+G", "JC+G{0.5}"}, {"JC+I", "JC+I{0.1}"},
		{"JC+R2", "JC+I"}, {"JC+R4", "JC+G4"}, {"JC+R5", "JC+I+G4"}, {"JC+I+R3", "JC+R3"}, {"JC+R4", "JC+I+R3"},
		{"LG+FO", "LG"}, {"GTR20", "WAG"}, {"GTR2", "MK"},
	} {
		assert.True(t, forAnyData(t, pair[0]).Nests(forAnyData(t, pair[1])), "%v", pair)
		assert.False(t, forAnyData(t, pair[1]).Nests(forAnyData(t, pair[0])), "%v reversed", pair)
	}
	for _, pair := range [][2]string{
		{"TVM", "TrN"}, {"TIM1", "TPM2"}, {"SYM", "F81"}, {"JC+G", "JC+I"}, {"JC+R4", "JC+I+G4"}, {"JC+G8", "JC+G4"},
		{"LG+G", "WAG"}, {"HKY{2}", "HKY{3}"}, {"GTR+ASC", "JC"},
	} {
		assert.False(t, forAnyData(t, pair[0]).Nests(forAnyData(t, pair[1])), "%v", pair)
	}
}

func TestSpecificationReadsBack(t *testing.T) {
	for _, text := range []string{"JC", "GTR+I+G", "HKY{2.5}+F{0.1,0.2,0.3,0.4}+I+G4{0.5}", "LG+F+R3", "TIM2{1,2,3}+FQ+R2{0.5,0.5,0.5,1.5}+ASC"} {
		m := forAnyData(t, text)
		process, sites := m.Specification()
		back := forAnyData(t, process+sites)
		assert.Equal(t, m.String(), back.String())
		assert.Equal(t, m.FreeParameters(), back.FreeParameters(), text)
	}
}

func TestStartingFromANestedModelKeepsItsValues(t *testing.T) {
	inner, outer := forAnyData(t, "HKY+G"), forAnyData(t, "GTR+R4")
	inner.SetParameters([]float64{1.7, -0.2, 0.3, 0.1, -0.9})
	outer.StartFrom(inner, inner.SiteRates())
	assert.InDeltaSlice(t, inner.Process().Q, outer.Process().Q, 1e-12)
	want, _ := inner.Categories()
	got, _ := outer.Categories()
	assert.InDeltaSlice(t, want, got, 1e-12)
}
