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
	process := m.Process()
	return Along(t, Evolution{m, process.Frequencies, slices.Repeat([]*models.Process{process}, t.Len())}, sites, rng)
}

// Evolution is a process that may change over a tree.
type Evolution struct {
	// Model supplies the rates among sites, and +ASC.
	*models.Model
	RootFrequencies []float64
	// Processes holds, by node, that of the branch above it.
	Processes []*models.Process
}

// Along is Sequences with a process for each branch.
func Along(t *tree.Tree, m Evolution, sites int, rng *rand.Rand) (names []string, rows [][]alphabet.Code, err error) {
	if err := checkLengths(t); err != nil {
		return nil, nil, err
	}
	if !m.Ascertained() {
		return t.TipNames(), evolve(t, m, sites, rng), nil
	}
	names = t.TipNames()
	rows = make([][]alphabet.Code, len(names))
	for i := range rows {
		rows[i] = make([]alphabet.Code, 0, sites)
	}
	for drawn, kept := 0, 0; kept < sites; kept = len(rows[0]) {
		if drawn >= trialSites && kept*maxDiscards < drawn {
			return nil, nil, t.Errorf(t.Root(), "fewer than 1 site in %d varies on this tree, too few for +ASC; lengthen its branches", maxDiscards)
		}
		batch := min((sites-kept)*(drawn+1)/(kept+1)+16, max(batchCells/len(rows), 1))
		appendVariable(rows, evolve(t, m, batch, rng), sites-kept)
		drawn += batch
	}
	return names, rows, nil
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

// appendVariable adds to rows the first columns of batch that vary, up to wanted of them.
func appendVariable(rows, batch [][]alphabet.Code, wanted int) {
	differs := make([]alphabet.Code, len(batch[0]))
	for _, row := range batch[1:] {
		for site, state := range row {
			differs[site] |= state ^ batch[0][site]
		}
	}
	var variable []int
	for site, d := range differs {
		if d != 0 && len(variable) < wanted {
			variable = append(variable, site)
		}
	}
	for i, row := range batch {
		for _, site := range variable {
			rows[i] = append(rows[i], row[site])
		}
	}
}

// evolve returns a row for each tip.
func evolve(t *tree.Tree, m Evolution, sites int, rng *rand.Rand) [][]alphabet.Code {
	rates, weights := m.Categories()
	// Invariant sites make a last category, of rate zero.
	if m.Invariant() > 0 {
		rates, weights = slices.Concat(rates, []float64{0}), slices.Concat(weights, []float64{m.Invariant()})
	}
	categories, root := make([]uint8, sites), make([]alphabet.Code, sites)
	for site := range root {
		categories[site], root[site] = pick(weights, rng.Float64()), pick(m.RootFrequencies, rng.Float64())
	}

	n := m.States()
	matrices := make([]float64, len(rates)*n*n)
	sequences := make([][]alphabet.Code, t.Len())
	sequences[t.Root()] = root
	for _, node := range t.PreOrder()[1:] {
		// A last child takes over its parent's row, so only the tips' rows are ever allocated.
		row := sequences[t.Parent(node)]
		if t.NextSibling(node) != tree.None {
			row = slices.Clone(row)
		}
		sequences[node] = row
		for c, rate := range rates {
			m.Processes[node].Transition(min(rate*t.Length(node), math.MaxFloat64), matrices[c*n*n:])
		}
		for site, state := range row {
			from := matrices[(int(categories[site])*n+int(state))*n:][:n]
			// Most sites stay as they are, so that is tried first.
			if u := rng.Float64() - from[state]; u >= 0 {
				row[site] = pickOther(from, state, u)
			}
		}
	}
	tips := t.Tips()
	rows := make([][]alphabet.Code, len(tips))
	for i, tip := range tips {
		rows[i] = sequences[tip]
	}
	return rows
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
