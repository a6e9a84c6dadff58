package models

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/alphabet"
	"phylo/internal/fault"
)

func matrixText(t testing.TB, name string) string {
	t.Helper()
	text, err := matrixFiles.ReadFile("matrices/" + name + ".dat")
	require.NoError(t, err)
	return string(text)
}

func writeMatrix(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my+own {1}.dat")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func TestLGAsPublished(t *testing.T) {
	const a, r, n, i, v = 0, 1, 2, 9, 19
	p := mustParse(t, "LG").Process()
	exchange := func(from, to int) float64 { return p.Q[from*20+to] / p.Frequencies[to] }
	assert.InEpsilon(t, 10.649107/0.425093, exchange(i, v)/exchange(a, r), 1e-12)
	assert.InEpsilon(t, 0.751878/0.276818, exchange(n, r)/exchange(a, n), 1e-12)
	assert.InDelta(t, 0.079066, p.Frequencies[a], 1e-6)
}

func TestEveryEmbeddedMatrixHasAName(t *testing.T) {
	files, err := matrixFiles.ReadDir("matrices")
	require.NoError(t, err)
	for _, file := range files {
		assert.NotEmpty(t, mustParse(t, strings.TrimSuffix(file.Name(), ".dat")).Summary().Citation)
	}
}

func TestMatrixFilesAsPeopleSaveThem(t *testing.T) {
	text := matrixText(t, "dayhoff")
	for name, variant := range map[string]string{
		"plain":     text,
		"windows":   "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
		"one line":  strings.Join(strings.Fields(text), "\t") + ";",
		"commas":    strings.ReplaceAll(text, " ", ", "),
		"titled":    "Dayhoff 1978, 20 states\n# 190 rates\n" + strings.Replace(text, "\n\n", " // last row\nFrequencies:\n", 1),
		"with note": text + "\n A R N D C\n1 2 3 -4\n",
		"tables":    text + "\n0.5 0.25\n",
	} {
		t.Run(name, func(t *testing.T) {
			path := writeMatrix(t, variant)
			m := mustParse(t, path+"+G4{0.5}")
			requireSame(t, mustParse(t, "Dayhoff+G4{0.5}"), m)
			assert.Equal(t, path+"+G4", m.Name())
			require.NoError(t, os.Remove(path))
			requireSame(t, m, mustParse(t, m.String()))
		})
	}
}

func TestFaultyMatrixFiles(t *testing.T) {
	text := matrixText(t, "lg")
	rates, frequencies, _ := strings.Cut(text, "\n\n")
	for phrase, faulty := range map[string]string{
		"only 0 of 210":                      "",
		"line 19: only 190 of 210":           rates,
		`line 1: "0,425093" is not a number`: strings.ReplaceAll(text, ".", ","),
		`line 2: "0.75x1878" is not`:         strings.Replace(text, "0.751878", "0.75x1878", 1),
		"line 1: -0.425093 is negative":      "-" + text,
		"more than 210":                      "20\n" + text,
		"frequencies sum to 20":              rates + "\n" + strings.Repeat("1 ", 20),
		"frequency of R is zero":             rates + "\n0.1 0" + strings.Repeat(" 0.05", 18),
		"unreachable":                        strings.Repeat("0 ", 190) + frequencies,
	} {
		path := writeMatrix(t, faulty)
		_, err := Parse(path, alphabet.AminoAcids(), nil)
		assert.ErrorContains(t, err, phrase)
		assert.ErrorContains(t, err, path)
		assert.True(t, fault.IsInput(err))
	}
}

func FuzzPAML(f *testing.F) {
	f.Add([]byte(matrixText(f, "dayhoff")))
	f.Add([]byte("title\n" + strings.Repeat("1 ", 190) + "\n" + strings.Repeat(".05 ", 20) + "; note"))
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := parse("file", alphabet.AminoAcids(), nil, func(path string) (*family, error) { return parsePAML(path, text) })
		if err != nil {
			require.True(t, fault.IsInput(err))
			return
		}
		requireUsable(t, m)
	})
}
