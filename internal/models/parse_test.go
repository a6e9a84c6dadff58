package models

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"phylo/internal/alphabet"
	"phylo/internal/fault"
)

func mustParse(t *testing.T, text string) *Model {
	t.Helper()
	a, err := AlphabetOf(text)
	require.NoError(t, err)
	m, err := Parse(text, a, nil)
	require.NoError(t, err)
	return m
}

// quantities lists all that the likelihood depends on, with categories in order of rate.
func quantities(m *Model) []float64 {
	q, frequencies := m.RateMatrix()
	values := slices.Concat(q, frequencies, []float64{m.Invariant()})
	for _, c := range sortedCategories(m.Categories()) {
		values = append(values, c.Rate, c.Weight)
	}
	return values
}

func requireSame(t *testing.T, want, got *Model) {
	t.Helper()
	require.True(t, floats.EqualApprox(quantities(want), quantities(got), 1e-7), "%v\n%v", want, got)
	require.Equal(t, want.Ascertained(), got.Ascertained())
}

func TestNamesAndParameterCounts(t *testing.T) {
	for _, c := range []struct {
		text, name string
		free       int
	}{
		{"jc69", "JC", 0},
		{"F81", "F81+FO", 3},
		{"K2P+g", "K80+G4", 2},
		{"HKY85+FC+G4m", "HKY+F+G4", 5},
		{"TN+I", "TrN+FO+I", 6},
		{"TNe", "TrNef", 2},
		{"K81uf", "TPM1uf+FO", 5},
		{"TPM2+FO", "TPM2+FO", 5},
		{"TIM", "TIM1+FO", 6},
		{"TIM3e+R", "TIM3ef+R4", 9},
		{"TVM+FE", "TVM+FQ", 4},
		{"SYM+ASC_LEWIS", "SYM+ASC", 5},
		{" gtr + G8 + IO ", "GTR+FO+I+G8", 10},
		{"HKY{2.5}+F{0.3,0.2,0.2,0.3}+I{0.2}+G4{0.5}", "HKY+FU+I+G4", 0},
		{"lg+f+r4", "LG+F+R4", 25},
		{"JTT-DCMut+FO", "JTTDCMut+FO", 19},
		{"q.PFAM+FQ", "Q.pfam+FQ", 0},
		{"Poisson+G", "Poisson+G4", 1},
		{"GTR20", "GTR20+FO", 208},
		{"Mk+G+ASC", "MK+G4+ASC", 1},
		{"BIN", "GTR2+FO", 1},
		{"multi4_gtr", "MULTI4_GTR+FO", 8},
	} {
		m := mustParse(t, c.text)
		assert.Equal(t, c.name, m.Name())
		assert.Equal(t, c.free, m.FreeParameters(), c.text)
	}
	assert.Len(t, Names(alphabet.DNA), 22)
}

// The orders of values are those of IQ-TREE's and RAxML-NG's manuals.
func TestEquivalentSpellings(t *testing.T) {
	const f = "+F{0.1,0.2,0.3,0.4}"
	for text, same := range map[string]string{
		"F81" + f:                           "GTR{1,1,1,1,1}" + f,
		"HKY{2}" + f:                        "GTR{1,2,1,1,2}" + f,
		"K80{2/6}":                          "SYM{1,3,1,1,3}",
		"TrNef{2,3}":                        "SYM{1,2,1,1,3}",
		"TPM1{2,3}":                         "SYM{1,2,3,3,2}",
		"TPM2{2,3}":                         "SYM{2,3,2,1,3}",
		"TPM3{2,3}":                         "SYM{2,3,1,2,3}",
		"TIM1ef{2,3,4}":                     "SYM{1,2,3,3,4}",
		"TIM2ef{2,3,4}":                     "SYM{2,3,2,1,4}",
		"TIM3ef{2,3,4}":                     "SYM{2,3,1,2,4}",
		"TVMef{2,3,4,5}":                    "SYM{2,3,4,5,3}",
		"GTR{2/4/6/8/1e+1/2}+FQ":            "SYM{1,2,3,4,5}",
		"JC+FU{0.1/0.2/0.3/0.4}+IU{0.1}":    "F81" + f + "+I{0.1}",
		"JC+R2{1/6}{0.8/0.2}":               "JC+R{0.8,0.5,0.2,3}",
		"JC+I{0.5}+R2{0.4,1,0.1,6}":         "JC+I{0.5}+R2{0.8,0.5,0.2,3}",
		"MULTI4_MK":                         "JC",
		"MK" + f:                            "F81" + f,
		"ORDERED+F{0.25,0.25,0.25,0.25}":    "SYM{1,0,0,1,0,1}",
		"PROTGTR{" + ones(189) + "}+FQ":     "Poisson",
		"GTR20{" + ones(190) + "}+FQ+G4{1}": "Poisson+G4{1}",
	} {
		requireSame(t, mustParse(t, same), mustParse(t, text))
	}
	requireSame(t, mustParse(t, "LG+FQ"), mustParse(t, "PROTGTR+FQ"))
	requireSame(t, mustParse(t, "LG"), mustParse(t, "GTR20"))
}

func ones(n int) string { return strings.Repeat("1,", n-1) + "1" }

func TestCountedFrequencies(t *testing.T) {
	for _, text := range []string{"HKY+F", "HKY+FO"} {
		m, err := Parse(text, alphabet.Nucleotides(), []float64{10, 30, 0, 60})
		require.NoError(t, err)
		frequencies := m.Process().Frequencies
		assert.InDeltaSlice(t, []float64{0.1, 0.3, 0, 0.6}, frequencies, 1.1e-4)
		assert.InEpsilon(t, 1e-4, frequencies[2], 0.01)
	}
}

func TestAlphabetOf(t *testing.T) {
	for text, states := range map[string]int{"GTR+G": 4, "WAG": 20, "MK": 2, "MULTI32_MK": 32, "MK+F{0.2,0.3,0.5}": 3} {
		a, err := AlphabetOf(text)
		require.NoError(t, err)
		assert.Equal(t, states, a.States)
		assert.EqualValues(t, 1<<states-1, a.Masks[a.Missing()])
	}
}

func TestRefusals(t *testing.T) {
	for text, phrase := range map[string]string{
		"":                            "no substitution model",
		"+G4":                         "no substitution model",
		"GRT+G":                       "neither a known model nor a matrix file",
		"HKY58":                       "neither a known model",
		"Dayhof":                      "did you mean Dayhoff?",
		"LG+G4":                       "LG is a model for protein data, but these are DNA data",
		"MK":                          "MK is a model for standard",
		"GTR+":                        "nothing follows",
		"GTR+X":                       `"+X" is not understood`,
		"GTR+GA":                      "mean rates",
		"GTR+G+R":                     "+G and +R cannot go together",
		"GTR+F+FO":                    "+F and +FO cannot go together",
		"GTR+I+ASC":                   "+I needs constant sites",
		"GTR+G1":                      "2 to 32 categories",
		"GTR+R99999999999999999999":   "2 to 32 categories",
		"GTR{1,2":                     "never closed",
		"GTR{1,2,3,4,5}G4":            "expected +",
		"GTR{1,2}":                    "5 value(s), for AC, AG, AT, CG, CT,",
		"TPM2{1}":                     "for AC=AT, AG=CT,",
		"GTR{1,2,x,4,5}":              `"x" in braces is not a number`,
		"GTR{1,5/2/3/4/5}":            `"1,5" in braces is not a number`,
		"HKY{NaN}":                    "not a number",
		"HKY{-1}":                     "negative",
		"HKY{1}{2}":                   "one pair of braces",
		"HKY{0,1}":                    "unreachable",
		"JC{1}":                       "no rates to set",
		"JC+F{0.5,0.5}":               "4 frequencies, for ACGT",
		"JC+F{0.3,0.2,0.2,0.2}":       "sum to 0.9",
		"JC+F{0.5,0.5,0,0}":           "frequency is zero",
		"JC+FO{0.1,0.2,0.3,0.4}":      "takes no values",
		"JC+FU":                       "needs its 4 frequencies",
		"JC+I{1}":                     "less than 1",
		"JC+G{0}":                     "gamma shape is 0",
		"JC+G{0,5}":                   "one value, the shape",
		"JC+R3{0.5,1,0.5,1}":          "6 values",
		"JC+R2{0.2,0.5,4,0.5}":        "weight, rate, weight, rate",
		"JC+I+R2{0.4,0.5,0.4,2}":      "sum to 0.8",
		"JC+R2{0.5,0,0.5,0}":          "fastest rate",
		"JC+ASC{1}":                   "takes no values",
		strings.Repeat("JC+", 30_000): "longer than the limit",
	} {
		_, err := Parse(text, alphabet.Nucleotides(), nil)
		assert.ErrorContains(t, err, phrase)
		assert.True(t, fault.IsInput(err))
	}
	_, err := Parse("GTR2", mustParse(t, "MULTI3_MK").Alphabet(), nil)
	assert.ErrorContains(t, err, "2 states, but the data have 3")
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{
		"GTR+FO+I+G4", "LG+F+R4", "HKY{2.5}+F{0.3,0.2,0.2,0.3}+I{0.2}+G4{0.5}",
		"TVM{1/2/3/4/5}+R2{1/6}{0.8/0.2}+ASC", "MULTI3_GTR{1e-3,2}+R{0.5,0,0.5,2}", "ORDERED+F{0.2,0.3,0.5}",
	} {
		f.Add(text)
	}
	noFiles := func(string) (*family, error) { return nil, nil }
	f.Fuzz(func(t *testing.T, text string) {
		a, err := alphabetOf(text, noFiles)
		if err != nil {
			return
		}
		m, err := parse(text, a, nil, noFiles)
		if err != nil {
			return
		}
		requireUsable(t, m)
		again, err := parse(m.String(), a, nil, noFiles)
		require.NoError(t, err, m.String())
		requireSame(t, m, again)
	})
}

func requireUsable(t *testing.T, m *Model) {
	t.Helper()
	rates, weights := m.Categories()
	require.InDelta(t, 1, floats.Dot(rates, weights), 1e-9)
	require.InDelta(t, 1, floats.Sum(weights)+m.Invariant(), 1e-9)
	p := make([]float64, m.States()*m.States())
	m.Process().Transition(0.1, p)
	for row := range slices.Chunk(p, m.States()) {
		require.InDelta(t, 1, floats.Sum(row), 1e-6)
	}
}
