package simulate

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"phylo/internal/alphabet"
	"phylo/internal/fault"
	"phylo/internal/tree"
)

const (
	// geneticCode is the standard one, with codons in the order AAA, AAC, AAG, AAT, ACA and so on.
	geneticCode = "KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF"
	betaClasses = 10
	// Changes are drawn one by one, so time grows with the length of a branch.
	maxCodonLength = 100
)

// M8 is the codon model of Yang et al. (2000). The ratio of nonsynonymous to synonymous rates is
// Omega at a share 1−P0 of the codons, and at the rest follows a beta distribution with shapes P and Q.
type M8 struct {
	Kappa, P0, P, Q, Omega float64
	// Frequencies are those of A, C, G and T at each position of a codon (F3×4).
	Frequencies [3][4]float64
}

// IsM8 reports whether a model string is meant for ParseM8.
func IsM8(text string) bool { return m8Name.MatchString(text) }

var (
	m8Name   = regexp.MustCompile(`(?i)^\s*M8\s*([{+]|$)`)
	m8String = regexp.MustCompile(`(?i)^\s*M8\{([^{}]*)\}(?:\+F3X4\{([^{}]*)\})?\s*$`)
)

// ParseM8 reads M8{kappa,p0,p,q,omega}, which may be followed by +F3X4{…} with twelve frequencies.
func ParseM8(text string) (*M8, error) {
	refuse := func(why string) (*M8, error) {
		return nil, fault.Input("model %.80q: %s", text, why)
	}
	match := m8String.FindStringSubmatch(text)
	if match == nil {
		return refuse("write M8{kappa,p0,p,q,omega}, and for unequal frequencies add +F3X4{…} with those of A, C, G and T at each position")
	}
	var lists [2][]float64
	for i := range lists {
		for word := range strings.FieldsFuncSeq(match[i+1], func(r rune) bool { return r == ',' || r == '/' }) {
			value, err := strconv.ParseFloat(strings.TrimSpace(word), 64)
			if err != nil || !(value >= 0 && value <= 1000) {
				return refuse("its values must be numbers from 0 to 1000")
			}
			lists[i] = append(lists[i], value)
		}
	}
	v, frequencies := lists[0], lists[1]
	if len(v) != 5 || v[1] > 1 || min(v[0], v[2], v[3]) < 0.005 {
		return refuse("M8 takes five values: kappa, the share p0 (at most 1), the shapes p and q, and omega; kappa, p and q must be at least 0.005")
	}
	if frequencies == nil {
		frequencies = slices.Repeat([]float64{0.25}, 12)
	}
	m := &M8{Kappa: v[0], P0: v[1], P: v[2], Q: v[3], Omega: v[4]}
	for i := range m.Frequencies {
		if len(frequencies) != 12 || slices.Min(frequencies) < 1e-4 || !(floats.Sum(frequencies[4*i:4*i+4]) > 0.975 && floats.Sum(frequencies[4*i:4*i+4]) < 1.025) {
			return refuse("+F3X4 takes three sets of four frequencies, each of at least 0.0001, and each set must sum to 1")
		}
		m.Frequencies[i] = [4]float64(frequencies[4*i:])
	}
	return m, nil
}

func (m *M8) String() string {
	list := func(values ...float64) string {
		var words []string
		for _, v := range values {
			words = append(words, strconv.FormatFloat(v, 'f', -1, 64))
		}
		return "{" + strings.Join(words, ",") + "}"
	}
	f := m.Frequencies
	return "M8" + list(m.Kappa, m.P0, m.P, m.Q, m.Omega) + "+F3X4" + list(slices.Concat(f[0][:], f[1][:], f[2][:])...)
}

// neighbour returns the i'th of the nine codons that differ from one at a single position.
func neighbour(codon, i int) int { return codon ^ (i%3+1)<<(2*(i/3)) }

// codonChain is M8 made ready to draw from.
type codonChain struct {
	frequencies [64]float64
	weights     []float64
	// rates holds, by class and codon, the rate of change to each neighbour.
	rates [][64][9]float64
}

func (m *M8) chain() *codonChain {
	c := &codonChain{weights: append(slices.Repeat([]float64{m.P0 / betaClasses}, betaClasses), 1-m.P0)}
	for codon := range c.frequencies {
		if geneticCode[codon] != '*' {
			c.frequencies[codon] = m.Frequencies[0][codon>>4] * m.Frequencies[1][codon>>2&3] * m.Frequencies[2][codon&3]
		}
	}
	floats.Scale(1/floats.Sum(c.frequencies[:]), c.frequencies[:])
	c.rates = make([][64][9]float64, len(c.weights))
	flow := 0.0
	for class, weight := range c.weights {
		omega := m.Omega
		if class < betaClasses { // the median of each tenth
			omega = distuv.Beta{Alpha: m.P, Beta: m.Q}.Quantile((float64(class) + 0.5) / betaClasses)
		}
		for codon, frequency := range c.frequencies {
			for i := range 9 {
				to := neighbour(codon, i)
				rate := c.frequencies[to]
				if i%3+1 == 2 { // A and G differ in that bit alone, as do C and T
					rate *= m.Kappa
				}
				if geneticCode[to] != geneticCode[codon] {
					rate *= omega
				}
				c.rates[class][codon][i], flow = rate, flow+weight*frequency*rate
			}
		}
	}
	// A unit of length is one change at each of a codon's three sites.
	for class := range c.rates {
		for codon := range c.rates[class] {
			floats.Scale(3/flow, c.rates[class][codon][:])
		}
	}
	return c
}

// Evolve is Design.Evolve for sites that are whole codons.
func (m *M8) Evolve(t *tree.Tree, sites int, ancestors bool, rng *rand.Rand) (Rows, error) {
	if err := checkLengths(t); err != nil {
		return nil, err
	}
	for n := tree.Node(1); int(n) < t.Len(); n++ {
		if t.Length(n) > maxCodonLength {
			return nil, t.Errorf(n, "a branch has the length %g, and under M8 the limit is %d substitutions per site", t.Length(n), maxCodonLength)
		}
	}
	c := m.chain()
	write := func(row []alphabet.Code, codon int) {
		row[0], row[1], row[2] = alphabet.Code(codon>>4), alphabet.Code(codon>>2&3), alphabet.Code(codon&3)
	}
	classes, root := make([]uint8, sites/3), make([]alphabet.Code, sites)
	for i := range classes {
		classes[i] = pick(c.weights, rng.Float64())
		write(root[3*i:], int(pick(c.frequencies[:], rng.Float64())))
	}
	return descend(t, root, ancestors, func(node tree.Node, row []alphabet.Code) {
		for i, class := range classes {
			codon := int(row[3*i]<<4 | row[3*i+1]<<2 | row[3*i+2])
			for left := t.Length(node); ; {
				rates := c.rates[class][codon][:]
				total := floats.Sum(rates)
				if left -= rng.ExpFloat64() / total; left <= 0 {
					break
				}
				codon = neighbour(codon, int(pick(rates, total*rng.Float64())))
			}
			write(row[3*i:], codon)
		}
	}), nil
}
