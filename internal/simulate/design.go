package simulate

import (
	"math/rand/v2"
	"slices"

	"phylo/internal/alphabet"
	"phylo/internal/models"
	"phylo/internal/tree"
)

// Rows holds a sequence for each node of a tree. Those of inner nodes are nil unless they were asked for.
type Rows [][]alphabet.Code

// Of returns the sequences of some nodes.
func (r Rows) Of(nodes []tree.Node) [][]alphabet.Code {
	rows := make([][]alphabet.Code, len(nodes))
	for i, node := range nodes {
		rows[i] = r[node]
	}
	return rows
}

// Block is some sites that evolve under one model.
type Block struct {
	Model *models.Model
	// Columns count from 0. They are nil if the block is the whole alignment.
	Columns []int32
}

// Design says how each site evolves. Its blocks have one alphabet, and share out all the sites.
type Design struct {
	Blocks []Block
	// Change, if not nil, says how a block's model changes over a tree.
	Change func(m *models.Model, t *tree.Tree, rng *rand.Rand) (Evolution, error)
	// Rates, if not nil, multiplies each site's rate. It cannot go with +ASC.
	Rates []float64
}

// Evolve draws the sequences of the tips and, if asked, of their ancestors. The tips are the same either way.
func (d Design) Evolve(t *tree.Tree, sites int, ancestors bool, rng *rand.Rand) (Rows, error) {
	if err := checkLengths(t); err != nil {
		return nil, err
	}
	draw := func(b Block, rates []float64, sites int) (_ Rows, err error) {
		evolution := homogeneous(t, b.Model)
		if d.Change != nil {
			if evolution, err = d.Change(b.Model, t, rng); err != nil {
				return nil, err
			}
		}
		return lineage{t, evolution, rates, ancestors, rng}.draw(sites)
	}
	if len(d.Blocks) == 1 {
		return draw(d.Blocks[0], d.Rates, sites)
	}
	all := make(Rows, t.Len())
	for _, b := range d.Blocks {
		var rates []float64
		for i := 0; d.Rates != nil && i < len(b.Columns); i++ {
			rates = append(rates, d.Rates[b.Columns[i]])
		}
		rows, err := draw(b, rates, len(b.Columns))
		if err != nil {
			return nil, err
		}
		for node, row := range rows {
			if row != nil && all[node] == nil {
				all[node] = make([]alphabet.Code, sites)
			}
			for i, state := range row {
				all[node][b.Columns[i]] = state
			}
		}
	}
	return all, nil
}

// descend passes the root's sequence down the tree, changing it along each branch.
func descend(t *tree.Tree, root []alphabet.Code, ancestors bool, change func(node tree.Node, row []alphabet.Code)) Rows {
	rows := make(Rows, t.Len())
	rows[t.Root()] = root
	for _, node := range t.PreOrder()[1:] {
		// A last child takes over its parent's row, so only the rows that are wanted are ever allocated.
		if parent := t.Parent(node); ancestors || t.NextSibling(node) != tree.None {
			rows[node] = slices.Clone(rows[parent])
		} else {
			rows[node], rows[parent] = rows[parent], nil
		}
		change(node, rows[node])
	}
	return rows
}
