package simulate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/alphabet"
	"phylo/internal/models"
	"phylo/internal/tree"
)

func twoTips(length float64) *tree.Tree {
	t := tree.New()
	t.Add(t.Root(), "a", length)
	t.Add(t.Root(), "b", 0)
	return t
}

func dnaModel(t *testing.T, text string) *models.Model {
	t.Helper()
	m, err := models.Parse(text, alphabet.Nucleotides(), nil)
	require.NoError(t, err)
	return m
}

func TestBlocksAndSiteRatesFollowJukesCantor(t *testing.T) {
	const sites = 80_000
	d := Design{Blocks: []Block{{Model: dnaModel(t, "JC")}, {Model: dnaModel(t, "JC+I{0.5}")}}}
	for site := range int32(sites) {
		d.Blocks[site%2].Columns, d.Rates = append(d.Blocks[site%2].Columns, site), append(d.Rates, float64(1+site/2%2*2))
	}
	rows, err := d.Evolve(twoTips(0.1), sites, true, rand.New(rand.NewPCG(1, 1)))
	require.NoError(t, err)
	assert.Equal(t, rows[0], rows[2], "a branch of no length")
	differing := make([]float64, 4)
	for site := range sites {
		if rows[0][site] != rows[1][site] {
			differing[site%4] += 4.0 / sites
		}
	}
	p := func(distance float64) float64 { return -0.75 * math.Expm1(-4*distance/3) }
	assert.InDeltaSlice(t, []float64{p(0.1), p(0.2) / 2, p(0.3), p(0.6) / 2}, differing, 0.01)
}

func TestAskingForAncestorsLeavesTheTips(t *testing.T) {
	truth := Tree(8, 0.1, rand.New(rand.NewPCG(2, 2)))
	d := Design{Blocks: []Block{{Model: dnaModel(t, "HKY+G+ASC")}}}
	with, err := d.Evolve(truth, 200, true, rand.New(rand.NewPCG(3, 3)))
	require.NoError(t, err)
	without, err := d.Evolve(truth, 200, false, rand.New(rand.NewPCG(3, 3)))
	require.NoError(t, err)
	assert.Equal(t, without.Of(truth.Tips()), with.Of(truth.Tips()))
	assert.Nil(t, without[truth.Root()])
	assert.Len(t, with[truth.Root()], 200)
}

func TestM8ChangesAtItsRates(t *testing.T) {
	const sites, length = 900_000, 0.01
	// count returns the changes per site, and the shares of them that are transitions and that alter the protein.
	count := func(text string) (changes, transitions, replacements float64) {
		m, err := ParseM8(text)
		require.NoError(t, err)
		rows, err := m.Evolve(twoTips(length), sites, false, rand.New(rand.NewPCG(4, 4)))
		require.NoError(t, err)
		acid := func(row []alphabet.Code, site int) byte {
			c := row[site-site%3:]
			return geneticCode[16*c[0]+4*c[1]+c[2]]
		}
		for site := range sites {
			a, b := rows[1][site], rows[2][site]
			if acid(rows[1], site) == '*' {
				t.Fatal("a stop codon")
			}
			if a == b {
				continue
			}
			if changes++; a%2 == b%2 {
				transitions++
			}
			if acid(rows[1], site) != acid(rows[2], site) {
				replacements++
			}
		}
		return changes / sites, transitions / changes, replacements / changes
	}
	// Of the 526 single changes between sense codons, 392 are replacements, and 178 transitions.
	changes, transitions, replacements := count("M8{1,0,1,1,1}")
	assert.InEpsilon(t, length, changes, 0.04)
	assert.InDelta(t, 178./526, transitions, 0.02)
	assert.InDelta(t, 392./526, replacements, 0.02)
	_, transitions, _ = count("M8{4,0,1,1,1}")
	assert.InDelta(t, 4*178./(4*178+348), transitions, 0.02)
	changes, _, replacements = count("M8{1,1,1,1,5}") // a uniform omega, of mean 1/2
	assert.InEpsilon(t, length, changes, 0.04)
	assert.InDelta(t, 196./(196+134), replacements, 0.02)
}

func TestM8IsReversibleAtItsExtremes(t *testing.T) {
	for _, text := range []string{"M8{3,0.9,0.005,1000,2}+F3X4{0.1,0.2,0.3,0.4,0.4,0.3,0.2,0.1,0.7,0.1,0.1,0.1}", "M8{1000,1,1000,0.005,0}", "M8{0.005,0.5,0.005,0.005,1000}"} {
		m, err := ParseM8(text)
		require.NoError(t, err)
		c := m.chain()
		for class := range c.rates {
			for codon, rates := range c.rates[class] {
				for i, rate := range rates {
					to := neighbour(codon, i)
					require.InDelta(t, c.frequencies[codon]*rate, c.frequencies[to]*c.rates[class][to][i], 1e-9)
				}
			}
		}
	}
}

func FuzzParseM8(f *testing.F) {
	f.Add("M8{3,0.9,0.5,2,2}+F3X4{0.1,0.2,0.3,0.4,0.4,0.3,0.2,0.1,0.7,0.1,0.1,0.1}")
	f.Add("m8{1/1/1/1/1}")
	f.Add("M8{1,2}")
	f.Fuzz(func(t *testing.T, text string) {
		m, err := ParseM8(text)
		if err != nil {
			return
		}
		back, err := ParseM8(m.String())
		require.NoError(t, err)
		require.Equal(t, m, back)
		require.False(t, slices.ContainsFunc(m.chain().rates[0][0][:], math.IsNaN))
	})
}
