package report

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const markup = "<img src=x onerror=alert(1)>"

// randomNewick joins random pairs of subtrees, and labels the joins.
func randomNewick(tips int) string {
	random := rand.New(rand.NewPCG(1, 2))
	subtrees := make([]string, tips)
	for i := range subtrees {
		subtrees[i] = fmt.Sprintf("Taxon_%05d", i)
	}
	take := func() string {
		i, last := random.IntN(len(subtrees)), len(subtrees)-1
		subtree := subtrees[i]
		subtrees[i], subtrees = subtrees[last], subtrees[:last]
		return fmt.Sprintf("%s:%.4f", subtree, random.ExpFloat64()/50)
	}
	for len(subtrees) > 3 {
		joined := fmt.Sprintf("(%s,%s)%d/%d", take(), take(), 60+random.IntN(41), 80+random.IntN(21))
		subtrees = append(subtrees, joined)
	}
	return fmt.Sprintf("(%s,%s,%s);", take(), take(), take())
}

// pageOf returns a page with a tree, and the same text in every other place.
func pageOf(newick, text string) Page {
	return Page{
		Title: text, Subject: text, Figures: []Figure{{text, text, text}}, Warnings: []string{text},
		Sections: []Section{{
			Title: text, Text: text, Code: text,
			Tree: &Tree{Newick: newick, Unit: text, Supports: []Support{{text, text, 80}, {"bootstrap", "", 95}}},
			Plots: []Plot{{text, text, text, []Line{
				{text, []float64{0, 1, 2, 3}, []float64{math.Inf(-1), -12, math.NaN(), -10}, true, false},
				{Name: "empty"},
			}}},
			Tables: []Table{{text, []string{text, "x"}, [][]any{{text, 0.5}, {nil}}}},
		}},
		Methods: text, References: []Reference{{text, text}}, Command: []string{"phylo", text}, Version: text,
	}
}

// svgTexts requires that a picture is well-formed XML, and returns its texts.
func svgTexts(t *testing.T, picture []byte) (texts []string) {
	for decoder := xml.NewDecoder(bytes.NewReader(picture)); ; {
		token, err := decoder.Token()
		if err == io.EOF {
			return texts
		}
		require.NoError(t, err)
		if text, ok := token.(xml.CharData); ok {
			texts = append(texts, string(text))
		}
	}
}

// currentInView says whether the match that a search went to can be seen.
const currentInView = `{
	const name = document.querySelector("text.current").getBoundingClientRect();
	const view = document.querySelector(".viewport").getBoundingClientRect();
	name.top >= view.top && name.bottom <= view.bottom && name.left >= view.left && name.right <= view.right && name.height > 9
}`

func TestReportInBrowser(t *testing.T) {
	b := newTab(t)
	search := func(t *testing.T, keys string) { b.do(t, chromedp.SendKeys(chromedp.CSS("[type=search]"), keys)) }

	t.Run("names stay text", func(t *testing.T) {
		closer := `</script><!--"&amp;`
		b.open(t, pageOf("('"+markup+"':1,('"+closer+"':1,'it''s (a,b);':2)95/100:1e-1,bell\a:1);", markup+closer))
		assert.ElementsMatch(t, []string{markup, closer, "it's (a,b);", "bell\a"}, b.texts(t, ".names text"))
		assert.Equal(t, []string{markup + closer}, b.texts(t, "h1"))
		search(t, "<IMG")
		assert.Equal(t, []string{markup}, b.texts(t, "text.current"))
		b.click(t, "text.current")
		assert.Empty(t, b.texts(t, "img"))
		assert.Subset(t, svgTexts(t, b.download(t, ".tree [data-do=svg]", "out.tree.svg")), []string{markup, closer, "95/100"})
		assert.Contains(t, svgTexts(t, b.download(t, ".plot [data-do=svg]", "out.plot.svg")), markup+closer)
	})

	t.Run("branches are to scale, with their own supports", func(t *testing.T) {
		b.open(t, pageOf("(a:0.1,(b:0.1,c:0.3)90/99:0.1,(d:0.05,e:0.1)85/50:0.2);", "x"))
		x := evaluate[map[string]float64](t, b, `Object.fromEntries([...document.querySelectorAll(".names text, .viewport .mark circle")].map(e =>
			[e.textContent || e.parentNode.classList[1], Number(e.getAttribute("x") ?? e.getAttribute("cx"))]))`)
		tenth := x["b"] - x["a"]
		assert.InDelta(t, 3, (x["c"]-x["a"])/tenth, 0.01)
		assert.InDelta(t, 1.5, (x["d"]-x["a"])/tenth, 0.01)
		assert.InDelta(t, 1, (x["mixed"]-x["strong"])/tenth, 0.01)
		assert.Equal(t, []string{"90/99"}, b.texts(t, ".values .strong"))
		var scale float64
		_, err := fmt.Sscan(b.texts(t, ".scale text")[0], &scale)
		require.NoError(t, err)
		assert.InDelta(t, tenth*scale/0.1, evaluate[float64](t, b, `document.querySelector(".scale path").getBBox().width`), 0.2)
	})

	t.Run("5,000 tips", func(t *testing.T) {
		newick := randomNewick(5000)
		b.open(t, pageOf(newick, "x"))
		search(t, "taxon 0432")
		assert.Equal(t, []string{"10 found"}, b.texts(t, "output"))
		search(t, "\r\r")
		assert.Equal(t, []string{"2 of 10"}, b.texts(t, "output"))
		search(t, "1")
		assert.Equal(t, []string{"Taxon_04321"}, b.texts(t, "text.current"))
		assert.True(t, evaluate[bool](t, b, currentInView))
		assert.Less(t, len(b.texts(t, ".viewport *")), 500, "only what is in view is drawn")

		height := func() float64 { return evaluate[float64](t, b, `document.querySelector(".viewport").scrollHeight`) }
		named := height()
		b.click(t, "[data-do=out]")
		assert.InEpsilon(t, named/1.6, height(), 0.01)
		b.click(t, "[data-do=whole]")
		assert.Less(t, height(), 900.0)
		evaluate[bool](t, b, `[...document.querySelectorAll(".viewport .mark")].at(-1).id = "clade"; true`)
		b.click(t, "#clade")
		assert.Greater(t, height(), 9000.0, "a click on a small clade zooms to it")
		b.click(t, "[name=lengths]")
		assert.Equal(t, []string{"Branch lengths are not shown."}, b.texts(t, ".scale"))

		texts := strings.Join(svgTexts(t, b.download(t, ".tree [data-do=svg]", "out.tree.svg")), " ")
		assert.Equal(t, 5000, strings.Count(texts, "Taxon_"))
		assert.Equal(t, 4997, strings.Count(texts, "/"))
		assert.Equal(t, newick+"\n", string(b.download(t, "[data-do=newick]", "out.nwk")))
	})

	t.Run("degenerate trees", func(t *testing.T) {
		var ladder strings.Builder
		ladder.WriteString(strings.Repeat("(", 20000) + "a:1")
		for i := range 20000 {
			fmt.Fprintf(&ladder, ",t%d:1):1", i)
		}
		for _, newick := range []string{"a;", "(a:0,b:0);", "(a,(b,c));", ladder.String() + ";"} {
			b.open(t, pageOf(newick, "x"))
			search(t, "a")
			assert.True(t, evaluate[bool](t, b, currentInView), newick[:min(len(newick), 20)])
		}
		b.open(t, Page{})
	})

	t.Run("methods are copied with their references", func(t *testing.T) {
		b.open(t, Page{Methods: "We searched.", References: []Reference{{"Felsenstein (1981).", "10.1007/BF01734359"}}})
		evaluate[bool](t, b, `navigator.clipboard.writeText = async text => { window.copied = text; }; true`)
		b.click(t, "[data-do=copy]")
		assert.Equal(t, "We searched.\n\nFelsenstein (1981). doi:10.1007/BF01734359", evaluate[string](t, b, "copied"))
	})

	t.Run("these tests would notice a fault", func(t *testing.T) {
		b.open(t, Page{})
		evaluate[bool](t, b, `new Promise(done => {
			console.error("x");
			setTimeout(() => { throw new Error("y"); });
			Object.assign(new Image(), {onerror: () => setTimeout(done, 50, true), src: "absent.png"});
		})`)
		complaints := strings.Join(b.takeComplaints(), "\n")
		for _, kind := range []string{"console: error", "exception", "absent.png"} {
			assert.Contains(t, complaints, kind)
		}
	})
}

func TestShellLineIsTheExactCommand(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("there is no shell")
	}
	words := []string{"my genes.fasta", "GTR+G4{0.5}", "{a,b}", "it's", "$HOME", "*", "", "a\nb", "~", `\"`}
	out, err := exec.Command(shell, "-c", ShellLine(append([]string{"printf", "%s|"}, words...))).Output()
	require.NoError(t, err)
	assert.Equal(t, strings.Join(words, "|")+"|", string(out))
}

func BenchmarkHTML(b *testing.B) {
	page := pageOf(randomNewick(5000), "x")
	for b.Loop() {
		_, err := page.HTML()
		require.NoError(b, err)
	}
}
