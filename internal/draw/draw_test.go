package draw

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fault"
	"phylo/internal/tree"
	"phylo/internal/tree/treetest"
)

func TestText(t *testing.T) {
	var out strings.Builder
	require.NoError(t, Text(&out, treetest.Parse(t, "(A:8,(B:2,'C\x1b[0m':0)0.98765/100:4,D:2);"), Options{Width: 8}))
	assert.Equal(t, `┌──────── A
│
│   ┌── B
├───┤ 0.988/100
│   └─ C [0m
└── D

├─┤ 2
`, out.String())
}

// svgTexts parses the picture as XML and returns the content of its text elements.
func svgTexts(t *testing.T, picture []byte) []string {
	t.Helper()
	var parsed struct {
		Texts []string `xml:"g>text"`
	}
	require.NoError(t, xml.Unmarshal(picture, &parsed))
	return parsed.Texts
}

func TestNamesStayTextInSVG(t *testing.T) {
	var out bytes.Buffer
	require.NoError(t, SVG(&out, treetest.Parse(t, "('<img src=x onerror=alert(1)>',('a&b]]>',小鼠)'</text>',caf\xe9);"), Options{}))
	assert.Equal(t, []string{"</text>", "<img src=x onerror=alert(1)>", "a&b]]>", "小鼠", "caf\ufffd"}, svgTexts(t, out.Bytes()))
}

func TestBranchesAreDrawnToScale(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 4))
	for range 30 {
		original := treetest.Bushy(rng, 3+rng.IntN(30))
		for _, layout := range []Layout{Rectangular, Circular, Radial} {
			s := newShape(original, Options{Layout: layout})
			places, err := s.places(layout)
			require.NoError(t, err)
			apart := func(a, b tree.Node) float64 { return math.Hypot(places[a].x-places[b].x, places[a].y-places[b].y) }
			for _, n := range s.PreOrder()[1:] {
				drawn := map[Layout]float64{
					Rectangular: places[n].x - places[s.Parent(n)].x,
					Circular:    apart(n, 0) - apart(s.Parent(n), 0),
					Radial:      apart(n, s.Parent(n)),
				}
				require.InDelta(t, s.Length(n), drawn[layout]*s.span, 1e-9)
			}
		}
	}
}

func TestAwkwardTreesFitTheirPictures(t *testing.T) {
	long := strings.Repeat("W", 60)
	for _, newick := range []string{
		"A;", "((A:1):1);", "(A:0,B:0,C:0);", "(A:-1,(B:1e-320,C:1e-320):0);", "(A:1e308,(B:1e308,C:1):1e308);",
		"(A:1,(B,C));", "(" + long + ":1,(B:1,C:1)" + long + ":0.001,D:1);",
	} {
		given := treetest.Parse(t, newick)
		var out bytes.Buffer
		require.NoError(t, Text(&out, given, Options{}))
		assert.Contains(t, out.String(), given.TipNames()[0])
		for _, layout := range []Layout{Rectangular, Circular, Radial} {
			o := Options{Layout: layout, Width: 60}
			out.Reset()
			require.NoError(t, SVG(&out, given, o))
			assert.Subset(t, svgTexts(t, out.Bytes()), given.TipNames())
			assert.NotContains(t, out.String(), "NaN")

			out.Reset()
			require.NoError(t, PNG(&out, given, o))
			picture, err := png.Decode(&out)
			require.NoError(t, err)
			inked, page := 0, picture.Bounds()
			for y := range page.Dy() {
				for x := range page.Dx() {
					if red, _, _, _ := picture.At(x, y).RGBA(); red < 0x8000 {
						inked++
						require.Greater(t, min(x, y, page.Dx()-x, page.Dy()-y), margin, newick)
					}
				}
			}
			assert.Positive(t, inked)
		}
	}
}

func TestPNGRefusesWhatItCannotShow(t *testing.T) {
	for want, given := range map[string]*tree.Tree{"lacks the '小'": treetest.Parse(t, "(A,小鼠);"), "over the limit": treetest.Ladder(10_000)} {
		err := PNG(io.Discard, given, Options{})
		assert.ErrorContains(t, err, want)
		assert.True(t, fault.IsInput(err))
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("disk full") }

func TestWriteErrorsAreReported(t *testing.T) {
	for _, render := range []func(io.Writer, *tree.Tree, Options) error{Text, SVG, PNG} {
		assert.ErrorContains(t, render(fullDisk{}, treetest.Ladder(4), Options{}), "disk full")
	}
}
