package alignment

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// readShared reads one of the input files that are kept beside the repository.
func readShared(t *testing.T, name string) *Dataset {
	t.Helper()
	a, err := Read(sharedPath(t, name), nil, ReadOptions{})
	require.NoError(t, err)
	var scheme *Scheme
	if a.HasCharsets() {
		scheme, err = a.Charsets(nil)
		require.NoError(t, err)
	}
	d, err := a.Dataset(scheme)
	require.NoError(t, err)
	return d
}

func sharedPath(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join("../../../shared/inputs", name)
	if _, err := os.Stat(path); err != nil {
		t.Skip("the files of other programs are not beside the repository")
	}
	return path
}

func TestFilesOfOtherPrograms(t *testing.T) {
	table, err := os.ReadFile(sharedPath(t, "formats/SOURCES.tsv"))
	require.NoError(t, err)
	types := map[string]string{"dna": "dna", "rna": "dna", "aa": "protein", "mixed": "mixed"}
	for line := range strings.Lines(string(table)) {
		fields := strings.Split(line, "\t")
		if kind, isAlignment := types[fields[1]]; isAlignment {
			d := readShared(t, "formats/"+fields[0])
			assert.Equal(t, []string{kind, fields[2], fields[3]}, []string{d.Type(), strconv.Itoa(len(d.Taxa)), strconv.Itoa(d.Sites)}, fields[0])
			assert.Empty(t, d.Warnings, fields[0])
		} else if fields[1] == "partition" {
			s, err := ReadScheme(sharedPath(t, "formats/"+fields[0]), nil, nil)
			require.NoError(t, err)
			assert.NotEmpty(t, s.Partitions[0].Model)
			requireRoundTrip(t, s)
		}
	}
}

func TestUntidyFilesEqualTheirTwins(t *testing.T) {
	for name, twin := range map[string]string{
		"01_bom_crlf.fasta": "clean.fasta", "03_lower_rna.fasta": "clean.fasta", "04_gzipped.fasta.gz": "clean.fasta",
		"07_matchchar.nex": "clean.fasta", "11_descriptions.fasta": "clean.fasta", "34_shuffled.fasta": "clean.fasta",
		"06_strict_interleaved.phy": "06_twin.fasta", "20_rare_aa.fasta": "20_twin.fasta",
	} {
		assert.Equal(t, readShared(t, "cases/"+twin).Digest(), readShared(t, "cases/"+name).Digest(), name)
	}
}
