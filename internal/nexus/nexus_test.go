package nexus

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fault"
)

const sample = `#nexus
[a comment; [nested] that isn't closed by a quote]
stray words
BEGIN Taxa;
  TaxLabels 'a;b' d'Orn [x;
  ] 'it''s';;
ENDBLOCK;
begin trees;
  tree*t=[&R](a,'b]');
`

func TestBlocks(t *testing.T) {
	assert.True(t, Is([]byte("\n "+sample)))
	assert.False(t, Is([]byte("#NEX")))
	blocks, err := Blocks("f", []byte(sample))
	require.NoError(t, err)
	assert.Equal(t, []Block{
		{"taxa", []Command{{"taxlabels", []byte(" 'a;b' d'Orn [x;\n  ] 'it''s'"), 5}}},
		{"trees", []Command{{"tree", []byte("*t=[&R](a,'b]')"), 9}}},
	}, blocks)
	assert.Equal(t, []Word{{"a;b", 5, true}, {"d'Orn", 5, false}, {"it's", 6, true}}, blocks[0].Commands[0].Words(""))
}

func TestPunctuation(t *testing.T) {
	words := Command{Body: []byte(`gap=- symbols="0 1"x`), Line: 1}.Words("=")
	assert.Equal(t, []Word{{"gap", 1, false}, {"=", 1, false}, {"-", 1, false}, {"symbols", 1, false}, {"=", 1, false}, {"0 1", 1, true}, {"x", 1, false}}, words)
	assert.True(t, words[0].Is("GAP"))
	assert.False(t, words[5].Is("0 1"))
}

func TestRunsStopAtLineEnds(t *testing.T) {
	s := Command{Body: []byte("AC[1]G T[2\n]A\nC"), Line: 1}.Scanner()
	for _, want := range []string{"AC", "G T", "A", ""} {
		assert.Equal(t, want, string(s.Run()))
	}
	require.True(t, s.More())
	assert.Equal(t, 3, s.Line())
	assert.Equal(t, "C", string(s.Run()))
	assert.False(t, s.More())
}

func TestThingsLeftOpen(t *testing.T) {
	for text, want := range map[string]string{
		"#NEXUS\nbegin a;\n[[]\nend;":     "f, line 3: a comment",
		"#NEXUS\nbegin a;\nx\n'y;\nend;":  "f, line 4: a quotation",
		"#NEXUS\nbegin a;\nmatrix\na ACG": `f, line 3: the command "matrix" has no closing semicolon`,
	} {
		_, err := Blocks("f", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzBlocks(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		blocks, err := Blocks("f", data)
		if err != nil {
			require.True(t, fault.IsInput(err))
		}
		lines := bytes.Count(data, []byte{'\n'}) + 1
		for _, block := range blocks {
			for _, c := range block.Commands {
				for _, w := range c.Words("=,") {
					require.True(t, c.Line <= w.Line && w.Line <= lines)
				}
			}
		}
	})
}
