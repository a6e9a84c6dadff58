package tree_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fault"
	"phylo/internal/tree"
	"phylo/internal/tree/treetest"
)

func newicks(trees []*tree.Tree) string {
	var all strings.Builder
	for _, t := range trees {
		all.WriteString(t.Newick())
	}
	return all.String()
}

var readable = map[string]struct{ text, want string }{
	"plain":                    {"(A:0.1,B:0.2,(C:0.3,D:0.4)95.2/100:0.5);", ""},
	"labels stay text":         {"((A,B)007,(C,D)80/1/2,E)root;", ""},
	"negative length":          {"(A:-1,B:0,C:2);", ""},
	"two on a line":            {"(A,B,C);(A,C,B);", ""},
	"one tip":                  {"A;", ""},
	"one child":                {"(((A):1,B));", ""},
	"numeric tips":             {"(1:1,2:2,3:0);", ""},
	"a number after a length":  {"(A:1,'2',3:1);", ""},
	"a tip named like NEXUS":   {"'#NEXUS';", ""},
	"quotes":                   {"('a b':1,'it''s':2,'x(1),[y];':3,c_d:4);", ""},
	"needless quotes":          {`('A',"B c",d'Orbigny);`, "(A,'B c','d''Orbigny');"},
	"spaces in bare names":     {"(Homo sapiens:1, Pan paniscus :2,C);", "('Homo sapiens':1,'Pan paniscus':2,C);"},
	"exponents":                {"(A:1e-06,B:2.5E+2,C:.5):0.0;", "(A:0.000001,B:250,C:0.5):0;"},
	"ten digits":               {"(A:0.42623829669506568818,B:-0.0,C:123456789012);", "(A:0.4262382967,B:0,C:123456789000);"},
	"white space":              {"( A : 1 ,\r\n\tB\u00a0:2 ,\r(C,D) 9 :\n3 ) ;\n \n(A,B);\n\n", "(A:1,B:2,(C,D)9:3);(A,B);"},
	"no semicolons":            {"(A,B,C)\n(A,C,B)\n", "(A,B,C);(A,C,B);"},
	"joined files with marks":  {"(A,B);\n\ufeff(B,A);", "(A,B);(B,A);"},
	"comments":                 {"[tree 1 lh=-5 [nested]](A[x]:[&r=2]1,B,(C,D)[it's]);[end]", "(A:1,B,(C,D));"},
	"PAML":                     {" 3 1\n(A:1 #1,B:2,C:3);", "(A:1,B:2,C:3);"},
	"RAxML branch labels":      {"(A:1,(B:1,C:1):2[92],D:1[7]);", "(A:1,(B:1,C:1)92:2,D:1);"},
	"NHX":                      {"(A,(B,C):2[&&NHX:S=x:B=88],(D,E)70[&&NHX:B=1]);", "(A,(B,C)88:2,(D,E)70);"},
	"NEXUS":                    {"#NEXUS\nBEGIN TREES;\n TREE * 'a=b' = [&R] (('a b',\nB),C);\n utree u=(A,B,C);\nEND;", "(('a b',B),C);(A,B,C);"},
	"NEXUS taxa by number":     {"#nexus begin taxa; taxlabels A 'B b' C; end; begin trees; tree t=(3,(1,2)); end;", "(C,(A,'B b'));"},
	"NEXUS numbers as names":   {"#nexus begin taxa; taxlabels 3 1 2; end; begin trees; tree t=(3,(1,2)); end;", "(3,(1,2));"},
	"a translation each block": {"#NEXUS begin trees; translate 1 A, 2 B; tree t=(1,2); end; begin trees; tree t=(1,2); end;", "(A,B);(1,2);"},
	"running MrBayes chain": {
		"#NEXUS\n[ID: 1]\nbegin trees;\ntranslate\n1 A,\n2 'B b',\n3 C,\n4 D;\n" +
			"tree gen.0 = [&U] (1[&prob=1.0e+00]:1[&length_95%HPD={1,2}],2:1,(3:1,4:1)[&prob=9.80e-01,prob(percent)=\"98\"]:2e-02[&length_mean=3]);\n",
		"(A:1,'B b':1,(C:1,D:1)0.98:0.02);",
	},
	"BEAST": {
		"#NEXUS\nBegin trees;\nTranslate 1 A, 2 B, 3 C,\n;\ntree STATE_0 [&lnP=-1.5,posterior=-2] = [&R] ((1:[&rate=1]1,2:1)[&height=1,posterior=0.5]:1,3:2)[&posterior=1];\nEnd;",
		"((A:1,B:1)0.5:1,C:2);",
	},
	"FigTree": {
		"#NEXUS\nbegin taxa;\ndimensions ntax=3;\ntaxlabels\nA[&!color=#ff0000]\nB\nC\n;\nend;\nbegin trees;\n" +
			"tree tree_1 = [&R] ((A[&!color=#ff0000]:1,B:1)[&!rotate=true,label=\"95.2/100\"]:1,C:2);\nend;\nbegin figtree;\nset tipLabels.fontName=\"sans; serif\";\nend;",
		"((A:1,B:1)95.2/100:1,C:2);",
	},
}

func TestReadsTreesAsProgramsAndPeopleWriteThem(t *testing.T) {
	for name, c := range readable {
		t.Run(name, func(t *testing.T) {
			want := c.want
			if want == "" {
				want = c.text
			}
			trees, err := tree.Parse("f", []byte(c.text))
			require.NoError(t, err)
			assert.Equal(t, want, newicks(trees))

			trees, err = tree.Read("-", iotest.OneByteReader(strings.NewReader(c.text)))
			require.NoError(t, err)
			assert.Equal(t, want, newicks(trees))
		})
	}
}

var faulty = map[string]string{
	"":                             "no tree",
	"[only a comment]":             "no tree",
	"(A,B,C);\n(A,(B,":             "line 2: the tree that starts on line 2 is cut short",
	"(A:1,B:":                      "cut short",
	"(A,(B,C);":                    "'(' still open",
	"(A,B));":                      "')' too many",
	"(A,B),C;":                     "')' too many",
	"(A,B)(C,D);":                  "expected the ';'",
	"(A,B)\nlnL = -5;":             "line 2: expected the ';'",
	"(A,B);\nlnL = -5;":            "line 2: expected a Newick tree",
	"(A,,B);":                      "a tip has no name",
	"(A,B,\nA);":                   `line 2: tip "A" is in the tree twice (first on line 1)`,
	"(A\nB,C);":                    "line 2: expected ',' or ')'",
	"(A:1 B:2,C);":                 `"1 B" is not a branch length`,
	"(A:nan,B);":                   `"nan" is not a branch length`,
	"(A:1e999,B);":                 "not a branch length",
	"(A:0x1p2,B);":                 "not a branch length",
	"(A:,B);":                      "not a branch length",
	"(A:0,15,B:0,25);":             "0,15 seems to have a decimal comma",
	"(A,\n'B,C);\n":                "line 2: the quoted name",
	"(A,B)\n[open;":                "line 2: a comment starts here",
	"(A,B);[open":                  "a comment starts here",
	">A\nACGT\n>B\nACGT\n":         "looks like an alignment",
	"2 4\nA ACGT\nB ACGT\n":        "looks like an alignment",
	"#NEXUS\nbegin data;\nend;":    "holds no tree",
	"#NEXUS\nbegin trees;\n[open":  "line 3: a comment",
	nexusHead + "tree t=(1,2":      "truncated",
	nexusHead + "tree t (1,2);":    "lacks its '='",
	nexusHead + "tree t=(1,\n3);":  "line 5: tip 3 is not in the translate table",
	nexusHead + "tree t=(1,A);":    "twice",
	nexusHead + "translate 1 A 2;": "not a key, a name and a comma",

	nexusHead + "translate 1 'A,\n2 B';tree t=(1,C);": "spans lines",
	nexusHead + "translate 1 A, 1 B;":                 "key \"1\" twice",
	nexusHead + "tree t=(1,2)\ntree u=(2,1);":         "line 5: expected the ';'",
	nexusHead + "tree t=(1,2)\n(2,1);":                "a second tree",
}

const nexusHead = "#NEXUS\nbegin trees;\ntranslate 1 A, 2 B;\n"

func TestFaultsAreNamed(t *testing.T) {
	for text, want := range faulty {
		_, err := tree.Parse("my.nwk", []byte(text))
		if assert.ErrorContains(t, err, want, "%q", text) {
			assert.ErrorContains(t, err, "my.nwk")
			assert.True(t, fault.IsInput(err))
		}
	}
}

func TestRefusesTooManyNodes(t *testing.T) {
	_, err := tree.Parse("f", bytes.Repeat([]byte("("), tree.MaxNodes+1))
	assert.ErrorContains(t, err, "the limit")
}

func TestStreamYieldsATreeBeforeThePipeCloses(t *testing.T) {
	r, w := io.Pipe()
	send := func(text string) { _, _ = io.WriteString(w, text) }
	go send("(A,B,C);")
	var seen []string
	for got, err := range tree.Stream("-", r) {
		require.NoError(t, err)
		if seen = append(seen, got.Newick()); len(seen) == 1 {
			go send("\n(C,B,A);")
		} else {
			require.NoError(t, w.Close())
		}
	}
	assert.Equal(t, []string{"(A,B,C);", "(C,B,A);"}, seen)
}

func TestReadsCompressedInputWithAMark(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, "\ufeff(A,B,C);\r\n")
	require.NoError(t, err)
	require.NoError(t, w.Close())
	got, err := tree.ReadOne("-", &packed)
	require.NoError(t, err)
	assert.Equal(t, "(A,B,C);", got.Newick())
}

func TestReadOneRefusesASecondTree(t *testing.T) {
	_, err := tree.ReadOne("-", strings.NewReader("(A,B);\n(B,A);"))
	assert.ErrorContains(t, err, "standard input, line 2: a second tree")
}

func TestReadsOtherProgramsFiles(t *testing.T) {
	const dir = "../../../shared/inputs/formats"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("needs ../shared")
	}
	for file, want := range map[string]struct{ tips, labels int }{
		"woodmouse.mrbayes.nex.con":          {15, 9},
		"DS1.con.tre":                        {27, 24},
		"figwasps.starting.tre":              {150, 147},
		"RAxML_bipartitionsBranchLabels.mtG": {8, 5},
		"Primates_starting_tree.nex":         {12, 0},
	} {
		got, err := tree.ReadOne(filepath.Join(dir, file), nil)
		require.NoError(t, err)
		labels := 0
		for _, n := range got.PreOrder() {
			if !got.IsTip(n) && got.Name(n) != "" {
				labels++
			}
		}
		assert.Len(t, got.Tips(), want.tips, file)
		assert.Equal(t, want.labels, labels, file)
	}
}

// fuzzReader checks that any text gives an input error, or trees that survive
// writing, reading and rooting.
func fuzzReader(f *testing.F, prefix string) {
	for _, c := range readable {
		f.Add(strings.TrimPrefix(c.text, prefix))
	}
	for text := range faulty {
		f.Add(strings.TrimPrefix(text, prefix))
	}
	f.Fuzz(func(t *testing.T, text string) {
		trees, err := tree.Parse("f", []byte(prefix+text))
		if err != nil {
			require.True(t, fault.IsInput(err))
			return
		}
		require.NotEmpty(t, trees)
		for _, first := range trees {
			second := treetest.Parse(t, first.Newick())
			require.Equal(t, first.Newick(), second.Newick())
			require.Equal(t, first.TipNames(), second.TipNames())
			require.ElementsMatch(t, first.TipNames(), first.RootAtMidpoint().TipNames())
		}
	})
}

func FuzzNewick(f *testing.F) { fuzzReader(f, "") }
func FuzzNexus(f *testing.F)  { fuzzReader(f, "#NEXUS") }
