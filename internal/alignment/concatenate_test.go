package alignment

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func folder(t *testing.T, files map[string]string) []string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	return []string{dir}
}

func TestConcatenate(t *testing.T) {
	a, err := Concatenate(folder(t, map[string]string{
		"rbcL.fasta": ">b\nACG\n>a\nACT", "cox.1.phy": "2 2\nc EF\na EL", ".DS_Store": "\x00", "old.infer.treefile": "(a,b);",
	}), ReadOptions{})
	require.NoError(t, err)
	d, err := a.Dataset(nil)
	require.NoError(t, err)
	assert.Equal(t, "cox.1|protein||[1-2] rbcL|dna||[3-5]", describeScheme(d.Scheme()))
	assert.Equal(t, []string{"a=EL b=-- c=EF", "a=ACT b=ACG c=---"}, []string{spell(t, d, 0), spell(t, d, 1)})
	assert.Contains(t, d.Notes[0], "old.infer.treefile")
}

func TestConcatenateReportsEveryGene(t *testing.T) {
	_, err := Concatenate(folder(t, map[string]string{
		"g1.fa": ">a\nACGTACGTACGE", "g2.fa": ">a\nAC\n>a\nAG", "g3.fa": ">a\nAC", "g3.phy": "1 2\na AC",
	}), ReadOptions{})
	refused(t, err, `g1.fa, line 2: a has "E"`, "g2.fa, line 3", "both the gene g3")
	_, err = Concatenate(folder(t, nil), ReadOptions{})
	refused(t, err, "holds no alignments")
}

func TestSpeciesAreNeverJoined(t *testing.T) {
	const unsettled = ""
	for _, c := range []struct {
		first, second string
		rule          NameRule
		want          string
	}{
		{"Velora alba,Tindra minor", "Velora nigra,Tindra minor", NamesAuto, unsettled},
		{"Velora alba,Tindra minor", "Velora nigra,Tindra minor", NamesWhole, "Velora alba,Tindra minor,Velora nigra"},
		{"Velora alba,Tindra minor", "Velora nigra,Tindra minor", NamesFirstWord, "Velora,Tindra"},
		{"Velora alba,Tindra minor", "Velora nigra,Velora alba", NamesAuto, "Velora alba,Tindra minor,Velora nigra"},
		{"Velora alba,Tindra alba", "Velora nigra,Tindra nigra", NamesAuto, unsettled},
		{"Velora alba", "Velora", NamesAuto, unsettled},
		{"V. alba", "V. nigra", NamesAuto, unsettled},
		{"Velora sp. A", "Velora sp. B", NamesAuto, unsettled},
		{"Velora_sp 1", "Velora_sp 2", NamesAuto, unsettled},
		{"Velora_alba COI", "Velora_alba ND2", NamesAuto, "Velora_alba"},
		{"Velora alba COI", "Velora alba ND2", NamesAuto, "Velora"},
		{"Human COI,Mouse COI", "Human ND2,Mouse ND2", NamesAuto, "Human,Mouse"},
	} {
		gene := func(headers string) string { return ">" + strings.ReplaceAll(headers, ",", "\nAC\n>") + "\nAC\n" }
		a, err := Concatenate(folder(t, map[string]string{"g1.fa": gene(c.first), "g2.fa": gene(c.second)}), ReadOptions{Names: c.rule})
		if c.want == unsettled {
			refused(t, err, strings.Split(c.first, ",")[0], strings.Split(c.second, ",")[0], "g1.fa", "g2.fa", "--names")
			continue
		}
		require.NoError(t, err, c)
		assert.Equal(t, c.want, strings.Join(a.Names, ","))
	}
}

func TestLookalikeNames(t *testing.T) {
	a, err := Concatenate(folder(t, map[string]string{"g1.fa": ">Velora_alba\nAC", "g2.fa": ">velora_alba\nAC"}), ReadOptions{})
	require.NoError(t, err)
	require.Len(t, a.Warnings, 1)
	assert.Contains(t, a.Warnings[0], `"Velora_alba" and "velora_alba"`)
}
