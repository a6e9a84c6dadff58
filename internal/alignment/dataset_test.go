package alignment

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPatternsAgainstPlainCounting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		s := randomSample(random, "AAAACCGT-", 1+random.IntN(9), 30+random.IntN(300))
		d := dataset(t, s.fasta(), "")
		var want []string
		columns := map[string]int{}
		constant, informative := 0, 0
		for i, name := range s.names {
			want = append(want, name+"="+s.rows[i])
		}
		for site := range s.rows[0] {
			column := ""
			for _, cells := range s.rows {
				column += cells[site : site+1]
			}
			columns[column]++
			once, twice := 0, 0
			for _, base := range "ACGT" {
				n := strings.Count(column, string(base))
				once, twice = once+min(n, 1), twice+min(n/2, 1)
			}
			constant, informative = constant+1-min(once/2, 1), informative+min(twice/2, 1)
		}
		p := d.Parts[0]
		require.Equal(t, strings.Join(want, " "), spell(t, d, 0))
		require.Len(t, p.Weights, len(columns))
		for j, weight := range p.Weights {
			column := ""
			for _, codes := range p.Rows {
				column += string(p.Alphabet.Symbols[codes[j]])
			}
			require.Equal(t, columns[column], weight)
		}
		assert.Equal(t, constant, p.ConstantSites())
		assert.Equal(t, informative, p.InformativeSites())
		assert.Equal(t, strings.Count(strings.Join(s.rows, ""), "-"), p.MissingCells())
	}
}

const gappy = ">a\nAAAAAAACGTTTAAAAACGA\n>b\nAAR-----------AW----\n>c\n--AYY-------------GA\n>d\n-------CGT-----NNN--\n"

func TestCounts(t *testing.T) {
	assert.InDeltaSlice(t, []float64{4, 2, 0, 2}, dataset(t, ">a\nAACT\n>b\nAACT", "").Parts[0].Counts, 1e-12)

	// The frequencies that IQ-TREE 2.0.7 reports for F81+F.
	counts := dataset(t, gappy, "").Parts[0].Counts
	for state, want := range []float64{0.5881, 0.1188, 0.129, 0.1641} {
		assert.InDelta(t, want, counts[state]/33, 1e-4)
	}

	padded := strings.ReplaceAll(gappy, "\n>", "NNN\n>") + "NNN\n>e\n" + strings.Repeat("-", 23)
	assert.Equal(t, counts, dataset(t, padded, "").Parts[0].Counts, "sites and taxa without data must not matter")
}

func TestWhatIsLeftOut(t *testing.T) {
	d := dataset(t, ">c\nAC--GT\n>b\n---?GA\n>a\nAGNN--", "x = 1-2\nhollow = 3-4")
	assert.Equal(t, "a=AG c=AC", spell(t, d, 0))
	assert.Len(t, d.Parts, 1)
	assert.Equal(t, []string{"b"}, d.Empty)
	assert.Equal(t, 6, d.Sites)
	assert.Equal(t, []string{
		"p: no partition has 2 sites (5-6), and the analysis leaves them out",
		"left out 1 partition without any data: hollow",
		"left out 1 taxon without any data: b",
	}, d.Warnings)
}

func TestIslands(t *testing.T) {
	const apart = ">a\nAC--\n>b\n--GT\n>c\nAG--\n>d\n--GA\n"
	for _, partitions := range []string{"", "x = 1-2\ny = 3-4"} {
		warnings := dataset(t, apart, partitions).Warnings
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], "{a, c}, {b, d}")
		assert.Empty(t, dataset(t, apart+">e\n-CG-", partitions).Warnings)
	}
}

func TestDistinct(t *testing.T) {
	d := dataset(t, ">d\nACGT\n>c\nACGA\n>b\nacgu\n>a\nACGA\n>e\nACGN", "x = 1-2\ny = 3-4")
	reduced, copies := d.Distinct()
	assert.Equal(t, [][]int{{0, 2}, {1, 3}, {4}}, copies)
	assert.Equal(t, "a=GA b=GT e=G-", spell(t, reduced, 1))
	assert.Equal(t, d.Parts[1].Counts, reduced.Parts[1].Counts)
	assert.Same(t, &d.Parts[1].Rows[4][0], &reduced.Parts[1].Rows[2][0])
	assert.Len(t, d.Parts[1].Rows, 5)
}

func TestWithoutConstant(t *testing.T) {
	d := dataset(t, ">a\nAACAR-A\n>b\nCACCY-C\n>c\nCAYCA-G", "")
	assert.Equal(t, 3, d.Parts[0].ConstantSites())
	p, dropped := d.Parts[0].WithoutConstant()
	assert.Equal(t, []int{2, 3, 6}, dropped)
	assert.Equal(t, []int32{0, 3, 4, 6}, p.Columns)
	twin := dataset(t, ">a\nAARA\n>b\nCCYC\n>c\nCCAG", "").Parts[0]
	assert.Equal(t, []any{twin.Rows, twin.Weights, twin.PatternOf, twin.Counts}, []any{p.Rows, p.Weights, p.PatternOf, p.Counts})
	d.Parts[0] = p
	assert.Equal(t, []Range{{1, 1, 1}, {4, 5, 1}, {7, 7, 1}}, d.Scheme().Partitions[0].Ranges)
}

func TestDigestSeesEveryChange(t *testing.T) {
	var digests [][32]byte
	for _, c := range [][2]string{
		{">a\nACGT\n>b\nACGA", ""},
		{">a\nACGT\n>c\nACGA", ""},
		{">a\nACGT\n>b\nACGC", ""},
		{">a\nCAGT\n>b\nCAGA", ""},
		{">a\nACGT\n>b\nACGA\n>c\n----", ""},
		{">a\nACGT\n>b\nACGA", "x = 1-2\ny = 3-4"},
		{">a\nACGT\n>b\nACGA", "x = 1-3\ny = 4"},
		{">a\nACGT\n>b\nACGA", "HKY, x = 1-3\ny = 4"},
	} {
		digest := dataset(t, c[0], c[1]).Digest()
		assert.False(t, slices.Contains(digests, digest), c)
		digests = append(digests, digest)
	}
}

var mixedNEXUS = nexusData("dimensions ntax=2 nchar=6; format datatype=mixed(Standard:1-2, DNA:3-4, protein:5-6)", "a 0{12}ACAC\nb 12A{AG}EF")

const twoMatrices = `#NEXUS
begin characters; title bones; dimensions ntax=2 nchar=2; format datatype=standard; matrix
a 0{01}
b 21; end;
begin characters; dimensions ntax=2 nchar=2; format datatype=dna; matrix
c {AG}C
a AT; end;`

func TestMixedTypes(t *testing.T) {
	for _, d := range []*Dataset{
		dataset(t, mixedNEXUS, ""),
		dataset(t, mixedNEXUS, "x = 1-2\ny = 3-4\nz = 5-6"),
		dataset(t, ">a\n0{12}ACAC\n>b\n12AREF", "MULTI, x = 1-2\nDNA, y = 3-4\nAA, z = 5-6"),
		dataset(t, ">a\n0{12}ACAC\n>b\n12AREF", "x = 1-2\nHKY, y = 3-4\nLG, z = 5-6"),
	} {
		assert.Equal(t, "mixed", d.Type())
		assert.Equal(t, []string{"a=0{12} b=12", "a=AC b=AR", "a=AC b=EF"}, []string{spell(t, d, 0), spell(t, d, 1), spell(t, d, 2)})
		assert.Equal(t, []int{3, 4, 20}, []int{d.Parts[0].Alphabet.States, d.Parts[1].Alphabet.States, d.Parts[2].Alphabet.States})
	}

	d := dataset(t, ">a\n"+strings.Repeat("ACGT", 10)+strings.Repeat("MKLE", 10), "x = 1-40\ny = 41-78\nz = 79-80")
	assert.Equal(t, []int{4, 20, 20}, []int{d.Parts[0].Alphabet.States, d.Parts[1].Alphabet.States, d.Parts[2].Alphabet.States})

	d = dataset(t, twoMatrices, "")
	assert.Equal(t, []string{"bones", "a=0{01} b=21 c=--", "a=AT b=-- c=RC"}, []string{d.Parts[0].Name, spell(t, d, 0), spell(t, d, 1)})

	_, err := load(mixedNEXUS, "x = 1-3", ReadOptions{})
	refused(t, err, "partition x mixes standard data with other DNA data from site 3")
	_, err = load(mixedNEXUS, "DNA, x = 5-6", ReadOptions{})
	refused(t, err, "is called DNA here, but its sites are protein")
	_, err = load(">a\n01010101AC\n>b\n01010101AC", "", ReadOptions{})
	refused(t, err, "for mixed data a partition file")
}
