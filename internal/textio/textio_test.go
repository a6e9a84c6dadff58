package textio

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/quick"

	"github.com/shenwei356/xopen"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fault"
)

// archive writes text, compressed as the suffix says.
func archive(t *testing.T, suffix, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file"+suffix)
	w, err := xopen.Wopen(path)
	require.NoError(t, err)
	_, err = w.WriteString(text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return path
}

func TestEncodingsAndLineEnds(t *testing.T) {
	for name, saved := range map[string]string{
		"plain":     ">é\nA\n",
		"Windows":   "\ufeff>é\r\nA\r\n",
		"Mac":       ">é\rA\r",
		"UTF-16 LE": "\xff\xfe>\x00\xe9\x00\r\x00\n\x00A\x00\n\x00",
		"UTF-16 BE": "\xfe\xff\x00>\x00\xe9\x00\n\x00A\x00\n",
	} {
		text, err := ReadFile("-", strings.NewReader(saved))
		require.NoError(t, err, name)
		assert.Equal(t, ">é\nA\n", string(text), name)
	}
}

func TestLineEndsAgreeWithReplacement(t *testing.T) {
	require.NoError(t, quick.Check(func(text []byte) bool {
		for i, c := range text {
			text[i] = "\r\na"[c%3]
		}
		want := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
		return string(unixLines(text)) == want
	}, nil))
}

func TestArchivesWholeAndTruncated(t *testing.T) {
	text := strings.Repeat(">name\nACGTTGCA\n", 500)
	for _, suffix := range []string{".gz", ".xz", ".zst", ".bz2"} {
		path := archive(t, suffix, text)
		got, err := ReadFile(path, nil)
		require.NoError(t, err, suffix)
		assert.Equal(t, text, string(got), suffix)

		packed, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Less(t, len(packed), len(text)/10)
		for _, size := range []int{8, len(packed) / 2, len(packed) - 1} {
			_, err = ReadFile("-", bytes.NewReader(packed[:size]))
			require.ErrorContains(t, err, "standard input: the compressed file is truncated", "%s cut to %d", suffix, size)
			assert.True(t, fault.IsInput(err))
		}
	}
}

func TestLimit(t *testing.T) {
	text := strings.Repeat("A", 5000)
	for _, suffix := range []string{"", ".gz"} {
		path := archive(t, suffix, text)
		got, err := readPath(path, nil, 5000, 100)
		require.NoError(t, err)
		assert.Equal(t, text, string(got))
		_, err = readPath(path, nil, 4999, 100)
		assert.ErrorIs(t, err, errTooLarge)
	}
	_, err := readPath("-", strings.NewReader(text), 4999, 100)
	assert.ErrorIs(t, err, errTooLarge)
}

func TestUnreadableFiles(t *testing.T) {
	for path, want := range map[string]string{
		t.TempDir():                          "is a folder",
		filepath.Join(t.TempDir(), "absent"): "no such file",
		archive(t, "", ">\x00a\x00"):         "not a text file",
	} {
		_, err := ReadFile(path, nil)
		assert.ErrorContains(t, err, want)
		assert.True(t, fault.IsInput(err))
	}
}

func TestClosest(t *testing.T) {
	names := []string{"Belmus_ferox", "Belmus_mitis", "a", "b"}
	for name, want := range map[string]string{
		"Belmus_ferrox": "Belmus_ferox", "belmus mitis": "Belmus_mitis", "Tindra_minor": "", "c": "", "A": "a", "": "",
	} {
		got, found := Closest(name, names)
		assert.Equal(t, want, got, name)
		assert.Equal(t, want != "", found, name)
	}
}
