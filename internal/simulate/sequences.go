// Package simulate draws random trees, and sequences that evolve along trees.
package simulate

import (
	"math"
	"math/rand/v2"
	"slices"

	"phylo/internal/alphabet"
	"phylo/internal/models"
	"phylo/internal/tree"
)

// Under +ASC, constant sites are drawn and discarded. After trialSites of
// them, fewer than one variable site in maxDiscards is refused.
const trialSites, maxDiscards = 20_000, 1000

// batchCells bounds the memory that drawing sites to be discarded may take.
const batchCells = 64 << 20

// Sequences evolves sites independently along t under the current values of m,
// from the model's frequencies at the root. It returns the tips from left to
// right. Under +ASC every site varies.
func Sequences(t *tree.Tree, m *models.Model, sites int, rng *rand.Rand) (names []string, rows [][]alphabet.Code, err error) {
	return Along(t, homogeneous(t, m), sites, rng)
}

// Evolution is a process that may change over a tree.
type Evolution struct {
	// Model supplies the rates among sites, and +ASC.
	*models.Model
	RootFrequencies []float64
	// Processes holds, by node, that of the branch above it.
	Processes []*models.Process
}

func homogeneous(t *tree.Tree, m *models.Model) Evolution {
	process := m.Process()
	return Evolution{m, process.Frequencies, slices.Repeat([]*models.Process{process}, t.Len())}
}

// Along is Sequences with a process for each branch.
func Along(t *tree.Tree, m Evolution, sites int, rng *rand.Rand) (names []string, rows [][]alphabet.Code, err error) {
	if err := checkLengths(t); err != nil {
		return nil, nil, err
	}
	all, err := lineage{Tree: t, model: m, rng: rng}.draw(sites)
	if err != nil {
		return nil, nil, err
	}
	return t.TipNames(), all.Of(t.Tips()), nil
}

// lineage draws sites under one model.
type lineage struct {
	*tree.Tree
	model     Evolution
	siteRates []float64 // may be nil
	ancestors bool
	rng       *rand.Rand
}

func (l lineage) draw(sites int) (Rows, error) {
	if !l.model.Ascertained() {
		return l.evolve(sites), nil
	}
	rows, tips := make(Rows, l.Len()), l.Tips()
	for drawn, kept := 0, 0; kept < sites; kept = len(rows[tips[0]]) {
		if drawn >= trialSites && kept*maxDiscards < drawn {
			return nil, l.Errorf(l.Root(), "fewer than 1 site in %d varies on this tree, too few for +ASC; lengthen its branches", maxDiscards)
		}
		size := min((sites-kept)*(drawn+1)/(kept+1)+16, max(batchCells/len(tips), 1))
		batch := l.evolve(size)
		variable := variableSites(batch.Of(tips), sites-kept)
		for node, row := range batch {
			if row != nil && rows[node] == nil {
				rows[node] = make([]alphabet.Code, 0, sites)
			}
			for i := 0; row != nil && i < len(variable); i++ {
				rows[node] = append(rows[node], row[variable[i]])
			}
		}
		drawn += size
	}
	return rows, nil
}

func checkLengths(t *tree.Tree) error {
	if t.TipCounts()[t.Root()] < 2 {
		return t.Errorf(t.Root(), "the tree has one tip; simulation needs at least two")
	}
	for n := tree.Node(1); int(n) < t.Len(); n++ {
		length := t.Length(n)
		if length >= 0 {
			continue
		}
		tip, branch := n, "the branch to"
		for !t.IsTip(tip) {
			tip, branch = t.FirstChild(tip), "an inner branch above"
		}
		if math.IsNaN(length) {
			return t.Errorf(n, "%s %q has no length; give every branch one, in substitutions per site", branch, t.Name(tip))
		}
		return t.Errorf(n, "%s %q has the negative length %g; make it zero or more", branch, t.Name(tip), length)
	}
	return nil
}

// variableSites returns the first columns that vary, up to wanted of them.
func variableSites(rows [][]alphabet.Code, wanted int) (variable []int) {
	differs := make([]alphabet.Code, len(rows[0]))
	for _, row := range rows[1:] {
		for site, state := range row {
			differs[site] |= state ^ rows[0][site]
		}
	}
	for site, d := range differs {
		if d != 0 && len(variable) < wanted {
			variable = append(variable, site)
		}
	}
	return variable
}

func (l lineage) evolve(sites int) Rows {
	rng := l.rng
	rates, weights := l.model.Categories()
	// Invariant sites make a last category, of rate zero.
	if invariant := l.model.Invariant(); invariant > 0 {
		rates, weights = slices.Concat(rates, []float64{0}), slices.Concat(weights, []float64{invariant})
	}
	categories, root := make([]uint8, sites), make([]alphabet.Code, sites)
	for site := range root {
		categories[site], root[site] = pick(weights, rng.Float64()), pick(l.model.RootFrequencies, rng.Float64())
	}

	n := l.model.States()
	matrices := make([]float64, len(rates)*n*n)
	transition := func(node tree.Node, category int, siteRate float64) {
		l.model.Processes[node].Transition(min(rates[category]*siteRate*l.Length(node), math.MaxFloat64), matrices[category*n*n:])
	}
	return descend(l.Tree, root, l.ancestors, func(node tree.Node, row []alphabet.Code) {
		for c := range rates {
			transition(node, c, 1)
		}
		for site, state := range row {
			if l.siteRates != nil {
				transition(node, int(categories[site]), l.siteRates[site])
			}
			from := matrices[(int(categories[site])*n+int(state))*n:][:n]
			// Most sites stay as they are, so that is tried first.
			if u := rng.Float64() - from[state]; u >= 0 {
				row[site] = pickOther(from, state, u)
			}
		}
	})
}

// pick returns the index at which the running sum of probabilities passes u.
func pick(probabilities []float64, u float64) uint8 {
	if u < probabilities[0] {
		return 0
	}
	return pickOther(probabilities, 0, u-probabilities[0])
}

// pickOther is pick without the index tried, which it returns only if rounding leaves the sum short.
func pickOther(probabilities []float64, tried uint8, u float64) uint8 {
	for i, p := range probabilities {
		if i != int(tried) {
			if u -= p; u < 0 {
				return uint8(i)
			}
		}
	}
	return tried
}
