package alignment

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/alphabet"
	"phylo/internal/fault"
)

func parse(t testing.TB, text string, o ReadOptions) *Alignment {
	t.Helper()
	a, err := Parse("f", []byte(text), o)
	require.NoError(t, err, text)
	return a
}

// load reads an alignment and, unless it is empty, a partition file.
func load(text, partitions string, o ReadOptions) (*Dataset, error) {
	a, err := Parse("f", []byte(text), o)
	if err != nil {
		return nil, err
	}
	var scheme *Scheme
	if partitions != "" {
		if scheme, err = ParseScheme("p", []byte(partitions), knownModels); err != nil {
			return nil, err
		}
	}
	return a.Dataset(scheme)
}

func knownModels(text string) alphabet.Type {
	return map[string]alphabet.Type{"HKY": alphabet.DNA, "LG": alphabet.Protein}[text]
}

func dataset(t testing.TB, text, partitions string) *Dataset {
	t.Helper()
	d, err := load(text, partitions, ReadOptions{})
	require.NoError(t, err, text)
	return d
}

// spell writes out the columns of a partition, as "name=cells" for each taxon.
func spell(t testing.TB, d *Dataset, part int) string {
	t.Helper()
	p := d.Parts[part]
	rows := make([][]alphabet.Code, len(d.Taxa))
	for i := range rows {
		for _, j := range p.PatternOf {
			rows[i] = append(rows[i], p.Rows[i][j])
		}
	}
	var out strings.Builder
	require.NoError(t, WriteFASTA(&out, d.Taxa, rows, p.Alphabet))
	return strings.NewReplacer("\n>", " ", "\n", "=").Replace(strings.TrimSuffix(out.String(), "\n")[1:])
}

func refused(t *testing.T, err error, phrases ...string) {
	t.Helper()
	require.Error(t, err, phrases)
	assert.True(t, fault.IsInput(err))
	for _, phrase := range phrases {
		assert.ErrorContains(t, err, phrase)
	}
}

func nexusData(declarations, matrix string) string {
	return "#NEXUS\nbegin data;\n" + declarations + ";\nmatrix\n" + matrix + "\n;\nend;\n"
}

const two = "dimensions ntax=2 nchar=4; format "

var readable = []struct{ name, text, want string }{
	{"untidy FASTA", "; note\n\n > b one\nac gu\n\n\ufeff>a\ttwo\nAC\u00a0\nRN\x1a", "a=ACR- b=ACGT"},
	{"colliding first words", ">V alba\nAC\n>V nigra\nAG", "V alba=AC V nigra=AG"},
	{"dots that must be gaps", ">a\nACGT\n>b\nAC.T", "a=ACGT b=AC-T"},
	{"rare amino acids", ">a\nMEUOx*\n>b\nLFBZJ?", "a=ME---- b=LFBZJ-"},
	{"heterozygous SNPs", ">a\nARYT\n>b\nKCGW", "a=ARYT b=KCGW"},
	{"polymorphisms", ">a\n0{10}(1, 2)\n>b\n2{012}?", "a=0{01}{12} b=2--"},
	{"states past nine", ">a\n01234A\n>b\n56789b", "a=01234A b=56789B"},
	{"PHYLIP with numbers for names", "3 2\n1 01\n2 10\n3 11\n\n", "1=01 2=10 3=11"},
	{"strict PHYLIP with spaces", "2 4\nV. alba   ACGT\nV. nigra 2ACGA", "V. alba=ACGT V. nigra 2=ACGA"},
	{"strict PHYLIP with accents", "2 4\nBelmus férACGT\nBelmus mitACGA", "Belmus fér=ACGT Belmus mit=ACGA"},
	{"PAML names and dots", "2 4 GC\nVelora alba minor  ACGT\nVelora nigra  ..A.\n//\nnotes", "Velora alba minor=ACGT Velora nigra=ACAT"},
	{"PAML interleaved", "2 4 I\na\nb\nAC\nAG\nGT\nTT", "a=ACGT b=AGTT"},
	{"PHYLIP followed by a tree", "2 4\na ACGT\nb ACGA\n1\n(a,b);", "a=ACGT b=ACGA"},
	{"PHYLIP that fits both ways", "2 14\nVelora_albAC\nVelora_nigAG\nACGTACGTACGT\nACGTACGTACGA", "Velora_alb=ACACGTACGTACGT Velora_nig=AGACGTACGTACGA"},
	{"NEXUS sets and names", nexusData(two+"datatype=RNA", "'a ''1''' A{AG}(CU)[x]U\nd'Orn {ACGU}C\nGU"), "a '1'=ARYT d'Orn=-CGT"},
	{"NEXUS on one line", nexusData(two+"datatype=dna", "a AC GT b ACGA"), "a=ACGT b=ACGA"},
	{"NEXUS declared characters", nexusData(two+`datatype=dna missing=z gap=. matchchar=: equate="1=A 2={CT}"`, "a 12Z.\nb ::G:"), "a=AY-- b=AYG-"},
	{"NEXUS own symbols", nexusData(two+`datatype=standard symbols="a~c x"`, "a abcx\nb A{ab}?-"), "a=abcx b=a{ab}--"},
	{"NEXUS interleaved unawares", nexusData(two+"datatype=dna", "a AC\nb AC\n\na GT\nb GA"), "a=ACGT b=ACGA"},
	{"NEXUS protein that looks like DNA", nexusData(two+"datatype=protein", "a ACGN\nb ACGA"), "a=ACGN b=ACGA"},
	{"NEXUS taxa block", "#NEXUS begin taxa; dimensions ntax=2; end; begin characters; dimensions nchar=2; matrix\na AC\nb AG; end;", "a=AC b=AG"},
	{"Clustal with counts", "MUSCLE (3.8) multiple sequence alignment\n\na AC 2\nb A- 1\n  *\n\na GT 4\nb GT 3\n", "a=ACGT b=A-GT"},
	{"Stockholm", "# STOCKHOLM 1.0\n#=GF ID x\na/1-4 ACGU\n#=GR a/1-4 SS <..>\nb ..~a\n//\n", "a/1-4=ACGT b=---A"},
}

func TestReadable(t *testing.T) {
	for _, c := range readable {
		t.Run(c.name, func(t *testing.T) { assert.Equal(t, c.want, spell(t, dataset(t, c.text, ""), 0)) })
	}
}

var faulty = []struct {
	text string
	want []string
}{
	{" \n", []string{"no sequences"}},
	{"((a,b),c);", []string{"a tree"}},
	{"@read\nACGT\n+\nIIII", []string{"FASTQ"}},
	{"ACGT\n>a\nACGT", []string{"line 1", "does not start an alignment"}},
	{">P1;a\ntitle\nACGT*", []string{"PIR"}},
	{">a\n>b\n", []string{"no sequences"}},
	{">a\nA\n>b\nAC\n>c\nACG", []string{"not aligned", "1 (a, line 1) to 3 (c, line 5)"}},
	{">a\nACGT\n>b\nACGT\n>c\n", []string{"line 5: c has 0 sites, but the others have 4"}},
	{">\nACGT\n>b\nACGT", []string{"line 1", "no name"}},
	{">f\xe9rox\nACGT", []string{"line 1", "UTF-8"}},
	{">a\nACGT\n>b\nACGT>c\n>d\nACGT", []string{"line 4", "line of its own"}},
	{">a\nACGT\nACGT\nACGT\n>b\nACGT\nACGT\n\nAEGT", []string{`line 9: b has "E" at site 10, which is not a DNA character`}},
	{">a\n01010\n>b\n01N10", []string{`b has "N" at site 3`}},
	{">a\nACGT\n>b\n..A.", []string{"line 4", "--dots"}},
	{">b\n..A.\n>a\nACGT", []string{"line 2", "--dots"}},
	{">a\nA{C\n>b\nAAC", []string{`"{" at site 2`}},
	{">a\n--\n>b\nN?", []string{"only gaps"}},
	{"3 4\na ACGT\nb ACGA", []string{"line 1: 3 taxa declared, but 2 found"}},
	{"2 4\na ACGT\nb ACGA\nc ACGA", []string{"line 1: 2 taxa declared, but 3 found"}},
	{"3 4\na AC\nb AC\n\nGT\nGA", []string{"line 1: 3 taxa declared, but 2 found"}},
	{"2 5\na ACGT\nb ACGA", []string{"line 1: 5 sites declared, but every sequence has 4"}},
	{"3 4\na ACGT\nb ACG\nc ACGT", []string{"line 3: b has 3 sites, but the header declares 4"}},
	{"2 4\na ACGT\nb ACGA\n2 4\na ACGT\nb ACGA", []string{"line 4: a second alignment"}},
	{"2 6\na AC\n  GTAAAA\n  AC\nb AC\n  GT\n  AC", []string{"line 2: a has 10 sites"}},
	{"2 4 G\nG 2 2 2\na ACGT\nb ACGA", []string{`options "G"`}},
	{"99999999999999999999 4\na ACGT", []string{"limits"}},
	{"2 14\nMELLIFERAEKL\nPIPIENSEFLKI\nMKLVEFPQMKLV\nMKLVEFPQMKLI", []string{"sequential or as interleaved"}},
	{nexusData(two+"datatype=dna", "a ACG\nb ACGT"), []string{"line 5: a has 3 sites"}},
	{nexusData(two+"datatype=dna", "a ACGT"), []string{"line 3: 2 taxa declared, but 1 found"}},
	{nexusData(two+"datatype=continuous", "a 1 2"), []string{"continuous"}},
	{nexusData(two+"transpose", "a AC"), []string{"transpose"}},
	{nexusData(two+`symbols="01"`, "a 0101\nb 0121"), []string{`line 6: b has "2" at site 3`}},
	{nexusData(two+"matchchar=.", "a A.GT\nb ...."), []string{"is itself the first"}},
	{nexusData(two+"datatype=mixed(dna:1-2,standard:3-5)", "a AC01\nb AC01"), []string{"cover 5 sites"}},
	{"#NEXUS begin trees; tree t = (a,b); end;", []string{"holds trees"}},
	{"CLUSTAL\n\na AC\nb AC\nb AG\nc AC\n\na AC\nb AC\nb AG\nc AC\n", []string{"b is used twice, on lines 4 and 5"}},
	{"# STOCKHOLM 1.0\na AC\nb AC\n", []string{"truncated"}},
	{"# STOCKHOLM 1.0\na AC\n//\n# STOCKHOLM 1.0\na AC\n//", []string{"line 4: a second alignment"}},
}

func TestFaulty(t *testing.T) {
	for _, c := range faulty {
		t.Run(c.want[len(c.want)-1], func(t *testing.T) {
			_, err := load(c.text, "", ReadOptions{})
			refused(t, err, c.want...)
		})
	}
}

func TestEveryFaultAtOnce(t *testing.T) {
	_, err := Parse("f", []byte(">a\nACGTACGT\n>b\nAC–TACGT\n>a\nACGTACGA\n>c\nACG\n>d\nACGTACGE\n"), ReadOptions{})
	refused(t, err)
	lines := strings.Split(err.Error(), "\n")
	require.Len(t, lines, 4)
	for i, want := range []string{"line 4: b has '–' (U+2013) at site 3", "line 5: the name a", "line 7: c has 3 sites", `line 10: d has "E"`} {
		assert.Contains(t, lines[i], want)
	}
	_, err = Parse("f", []byte(strings.Repeat(">a\nAC\n", 101)), ReadOptions{})
	refused(t, err, "and 75 more faults")
}

func TestOptions(t *testing.T) {
	for _, c := range []struct {
		o    ReadOptions
		want string
	}{
		{ReadOptions{Dots: DotsMatch}, "a=AC-T b=AC-A"},
		{ReadOptions{Dots: DotsGap, Names: NamesWhole}, "a x=AC-T b y=---A"},
		{ReadOptions{Dots: DotsMatch, Type: alphabet.Protein}, "a=ACNT b=ACNA"},
	} {
		d, err := load(">a x\nACNT\n>b y\n...A", "", c.o)
		require.NoError(t, err)
		assert.Equal(t, c.want, spell(t, d, 0))
	}
	_, err := Parse("f", []byte(">V alba\nAC\n>V nigra\nAG"), ReadOptions{Names: NamesFirstWord})
	refused(t, err, "V is used twice")
}

func TestDeclaredSizesAllocateNothing(t *testing.T) {
	for _, text := range []string{
		"2 1900000000\na AC$\nb A",
		"9000000 400\na AC",
		nexusData("dimensions ntax=2 nchar=1900000000; format datatype=mixed(dna:1-1000000000,standard:1000000001-1900000000)", "a AC$\nb A"),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Parse("f", []byte(text), ReadOptions{})
		runtime.ReadMemStats(&after)
		refused(t, err)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
	}
}

// sample is a random matrix that tests save in every format.
type sample struct{ names, rows []string }

func randomSample(random *rand.Rand, symbols string, taxa, sites int) sample {
	var s sample
	for i := range taxa {
		cells := make([]byte, sites)
		for j := range cells {
			cells[j] = symbols[random.IntN(len(symbols))]
		}
		s.names = append(s.names, fmt.Sprintf("t_%d%s", i, "_abcde"[:random.IntN(7)]))
		s.rows = append(s.rows, string(cells))
	}
	return s
}

// wrapped lays each row out whole, in lines of a width, with first formatting its name.
func (s sample) wrapped(first string, width int) string {
	var out strings.Builder
	for i, cells := range s.rows {
		fmt.Fprintf(&out, first, s.names[i])
		for piece := range slices.Chunk([]byte(cells), width) {
			fmt.Fprintf(&out, "%s\n", piece)
		}
	}
	return out.String()
}

// blocks interleaves the rows, with first and later formatting their names.
func (s sample) blocks(first, later string, width int) string {
	var out strings.Builder
	for start := 0; start < len(s.rows[0]); start, first = start+width, later {
		for i, cells := range s.rows {
			fmt.Fprintf(&out, first+"%s\n", s.names[i], cells[start:min(start+width, len(cells))])
		}
		out.WriteString("\n")
	}
	return out.String()
}

func (s sample) fasta() string { return s.wrapped(">%s\n", 60) }

func (s sample) formats(width int) []string {
	phylip := fmt.Sprintf(" %d %d\n", len(s.rows), len(s.rows[0]))
	size := fmt.Sprintf("dimensions ntax=%d nchar=%d", len(s.rows), len(s.rows[0]))
	return []string{
		s.wrapped(">%s some words\n", width),
		phylip + s.wrapped("%s ", 1000),
		phylip + s.wrapped("%s ", width),
		phylip + s.wrapped("%s\n", width),
		phylip + s.wrapped("%-10s", width),
		phylip + s.blocks("%-10s", "%.0s", width),
		phylip + s.blocks("%s\t", "  %.0s", width),
		phylip + s.blocks("%s ", "%s ", width),
		nexusData(size, s.wrapped("%s [name] ", width)),
		nexusData(size+"; format interleave", s.blocks("'%s' ", "%s ", width)),
		"CLUSTAL W\n\n" + s.blocks("%s ", "%s ", width),
		"# STOCKHOLM 1.0\n" + s.blocks("%s ", "%s ", width) + "//\n",
	}
}

func TestEveryFormatAndRowOrderGiveOneDataset(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 150 {
		symbols := []string{"AACCGGTTRN-", "ARNDCQEGHILKMFPSTWYV-X", "0011223?"}[round%3]
		s := randomSample(random, symbols, 2+random.IntN(9), 20+random.IntN(130))
		want := dataset(t, s.fasta(), "")
		random.Shuffle(len(s.rows), func(i, j int) {
			s.names[i], s.names[j], s.rows[i], s.rows[j] = s.names[j], s.names[i], s.rows[j], s.rows[i]
		})
		for _, text := range s.formats(10 + random.IntN(60)) {
			got := dataset(t, text, "")
			require.Equal(t, want.Parts, got.Parts, text)
			require.Equal(t, want.Digest(), got.Digest(), text)
		}
	}
}

func TestFaultsArePlacedInEveryFormat(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		s := randomSample(random, "ACGT", 3+random.IntN(5), 100)
		i, site := random.IntN(len(s.rows)), random.IntN(100)
		s.rows[i] = s.rows[i][:site] + "$" + s.rows[i][site+1:]
		for _, text := range s.formats(10 + random.IntN(60)) {
			line := 1 + strings.Count(text[:strings.Index(text, "$")], "\n")
			_, err := Parse("f", []byte(text), ReadOptions{})
			require.ErrorContains(t, err, fmt.Sprintf(`line %d: %s has "$" at site %d,`, line, s.names[i], site+1), text)

			// Without that cell, the row is short.
			_, err = Parse("f", []byte(strings.Replace(text, "$", "", 1)), ReadOptions{})
			require.ErrorContains(t, err, s.names[i]+" has ", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range readable {
		f.Add([]byte(c.text))
	}
	for _, c := range faulty {
		f.Add([]byte(c.text))
	}
	f.Add([]byte(mixedNEXUS))
	f.Add([]byte(twoMatrices))
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := load(string(data), "", ReadOptions{})
		if err != nil {
			require.True(t, fault.IsInput(err), err)
			return
		}
		for _, p := range d.Parts {
			require.Len(t, p.Rows, len(d.Taxa))
			for _, codes := range p.Rows {
				require.Len(t, codes, len(p.Weights))
				require.LessOrEqual(t, slices.Max(codes), p.Alphabet.Missing())
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	s := randomSample(rand.New(rand.NewPCG(7, 8)), "ACGT-", 2000, 50_000)
	text := []byte(s.fasta())
	b.Run("parse", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			_, err := Parse("f", text, ReadOptions{})
			require.NoError(b, err)
		}
	})
	b.Run("patterns", func(b *testing.B) {
		a := parse(b, string(text), ReadOptions{})
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			_, err := a.Dataset(nil)
			require.NoError(b, err)
		}
	})
}
