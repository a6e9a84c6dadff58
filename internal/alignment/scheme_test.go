package alignment

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fault"
)

func describeScheme(s *Scheme) string {
	var parts []string
	for _, p := range s.Partitions {
		parts = append(parts, fmt.Sprintf("%s|%s|%s|%v", p.Name, TypeName(p.Type), p.Model, p.Ranges))
	}
	return strings.Join(parts, " ")
}

const twoCharsets = "#NEXUS\nbegin sets;\ncharset a = 1-4;\ncharset b = 5-8;\n"

var schemes = []struct{ text, want string }{
	{"# genes\ndna,a=1-9\\3,2 - 9 / 3\n\n  WAG+G, my gene = 10–12 14; # note\nc = 15", `a|dna||[1-9\3 2-9\3] my gene|auto|WAG+G|[10-12 14] c|auto||[15]`},
	{"GTR{1,2,3,4,5}+G{0.5}, a = 1-.", "a|auto|GTR{1,2,3,4,5}+G{0.5}|[1-.]"},
	{"charset a = 1-4;\nCHARSET * 'b c' (CHARACTERS = x) = 5 - .\\3, 6;", `a|auto||[1-4] b c|auto||[5-.\3 6]`},
	{twoCharsets + "charpartition p = HKY:a, F81: B;", "a|auto|HKY|[1-4] b|auto|F81|[5-8]"},
	{twoCharsets + "charpartition p = GTR{1,2}+G: a{0.7}, DNA: b{1.3};", "a|auto|GTR{1,2}+G|[1-4] b|dna||[5-8]"},
	{twoCharsets + "charpartition p = first:a 9-10, second:b,;", "first|auto||[1-4 9-10] b|auto||[5-8]"},
	{twoCharsets + "charpartition p = 1:a b; charpartition * q = 1:b;", "b|auto||[5-8]"},
	{twoCharsets + "end; begin mrbayes; charset a = 1-4; partition p = 1: all; partition q = 2: a, 5-8; set autoclose=yes partition=q;", "a|auto||[1-4] q_2|auto||[5-8]"},
	{"#NEXUS begin assumptions; charset 28S = 1-2; charset gene-1 = 28S 3; charpartition p = x:gene-1; end;", "gene-1|auto||[1-2 3]"},
}

func TestSchemes(t *testing.T) {
	for _, c := range schemes {
		s, err := ParseScheme("p", []byte(c.text), knownModels)
		require.NoError(t, err, c.text)
		assert.Equal(t, c.want, describeScheme(s))
		requireRoundTrip(t, s)
	}
}

func requireRoundTrip(t *testing.T, s *Scheme) {
	t.Helper()
	var text strings.Builder
	require.NoError(t, s.Write(&text))
	again, err := ParseScheme("p", []byte(text.String()), nil)
	require.NoError(t, err, text.String())
	require.Equal(t, describeScheme(s), describeScheme(again), text.String())
}

func TestFaultySchemes(t *testing.T) {
	doubling := "#NEXUS begin sets; charset c0 = 1;"
	for i := range 40 {
		doubling += fmt.Sprintf("charset c%d = c%d c%[2]d;", i+1, i)
	}
	for text, want := range map[string]string{
		"\n":                              "no partitions",
		"DNA, a 1-4":                      "line 1: cannot read",
		"DNA, a = 0-4":                    "counted from 1",
		"DNA, a = 4-1":                    "backwards",
		"DNA, a = 1-4\\0":                 "stride of 0",
		"DNA, a = 1-4 x":                  `cannot read the sites "x"`,
		"DNA, a = 1.5":                    "cannot read the sites",
		"DNA, a =":                        "no sites",
		"DNA, = 1-4":                      "no name",
		"DNA, a = 1-99999999999999999999": "limit",
		"a = 1-4\na = 5-8":                "used twice, on lines 1 and 2",
		"a = 1-9":                         "reaches site 9, but the alignment has 8 sites",
		"a = 1-8\n\nb = 2-8\\3":           `partitions a (line 1) and b (line 3) both have sites 2-8\3`,
		"a = 1-4, 3-8":                    "lists sites 3-4 twice",
		">a\nACGT":                        "not a partition file",
		"charset a = 1\ncharset b = 2;":   "end it with a semicolon",
		"charset a = 1; charset a = 2;":   "defined differently",
		"charset a = x.phy: 1-4;":         "--concatenate",
		"charset a (vector) = 0011;":      "vector",
		"charset gene = 1; charpartition p = HKY:gen;":                "did you mean gene?",
		twoCharsets + "charpartition p = 1:a; charpartition q = 1:b;": "more than one way",
		doubling: "limit",
	} {
		_, err := load(">a\nACGTACGT", text, ReadOptions{})
		refused(t, err, want)
	}
}

func TestStrideMayOvershootTheEnd(t *testing.T) {
	d := dataset(t, ">a\nACGTAC", "x = 1-6\\3 2-7\\3\ny = 3-.\\3")
	assert.Equal(t, []int32{0, 1, 3, 4}, d.Parts[0].Columns)
	assert.Equal(t, "a=GC", spell(t, d, 1))
}

func TestOwnCharsets(t *testing.T) {
	a := parse(t, nexusData(two, "a ACGT\nb ACGA")+"begin sets; charset x = 1-3; exset * bad = 4; end;", ReadOptions{})
	require.True(t, a.HasCharsets())
	s, err := a.Charsets(nil)
	require.NoError(t, err)
	assert.Equal(t, "x|auto||[1-3]", describeScheme(s))
	require.Len(t, a.Warnings, 1)
	assert.Contains(t, a.Warnings[0], "exset command is not applied")
}

func TestRangesOfListsTheSameSites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		want := random.Perm(40)[:1+random.IntN(39)]
		slices.Sort(want)
		var got []int
		for _, r := range rangesOf(want) {
			for site := r.First; site <= r.Last; site += r.Step {
				got = append(got, site)
			}
		}
		require.Equal(t, want, got)
	}
}

func FuzzParseScheme(f *testing.F) {
	for _, c := range schemes {
		f.Add([]byte(c.text))
	}
	a := parse(f, mixedNEXUS, ReadOptions{})
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := ParseScheme("p", data, knownModels)
		if err == nil {
			requireRoundTrip(t, s)
			_, err = a.Dataset(s)
		}
		require.True(t, err == nil || fault.IsInput(err), err)
	})
}
