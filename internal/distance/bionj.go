package distance

import (
	"context"
	"math"
	"slices"

	"phylo/internal/tree"
)

// MaxTaxa is the most that BIONJ should be given, since its time grows with their cube.
const MaxTaxa = 10_000

// cluster is a taxon, or two clusters that were joined.
type cluster struct {
	taxon    int // -1 if there are children
	children []*cluster
	length   float64
}

// BIONJ joins neighbours, weighting each pair so as to minimise the variance of
// the new distances (Gascuel 1997). It needs three or more taxa, and overwrites d.
// The tree is unrooted and without names; taxonOf gives the taxon at each node or -1,
// as topology.From takes it. Negative lengths become 0.
func BIONJ(ctx context.Context, d Matrix) (t *tree.Tree, taxonOf []int, err error) {
	variances, sums, clusters := NewMatrix(len(d)), make([]float64, len(d)), make([]*cluster, len(d))
	for i, row := range d {
		clusters[i] = &cluster{taxon: i}
		copy(variances[i], row)
		for j, x := range row {
			sums[i], sums[j] = sums[i]+x, sums[j]+x
		}
	}
	for n := len(d); n > 3; n-- {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		a, b := neighbours(d[:n], sums)
		toA := (d[a][b] + (sums[a]-sums[b])/float64(n-2)) / 2
		toB, between, share := d[a][b]-toA, variances[a][b], shareOf(variances[:n], a, b)
		clusters[a].length, clusters[b].length = toA, toB
		clusters[b], sums[b] = &cluster{taxon: -1, children: []*cluster{clusters[b], clusters[a]}}, 0
		for k := range n {
			if k == a || k == b {
				continue
			}
			fromA, fromB, variance := *d.cell(a, k), d.cell(b, k), variances.cell(b, k)
			joined := share*(fromA-toA) + (1-share)*(*fromB-toB)
			sums[k], sums[b] = sums[k]+joined-fromA-*fromB, sums[b]+joined
			*fromB, *variance = joined, share**variances.cell(a, k)+(1-share)**variance-share*(1-share)*between
		}
		// The last cluster fills the place of a, so that the live ones stay together.
		clusters[a], sums[a] = clusters[n-1], sums[n-1]
		for k := range n - 1 {
			if k != a && a != n-1 {
				*d.cell(a, k), *variances.cell(a, k) = d[n-1][k], variances[n-1][k]
			}
		}
	}
	for i, c := range clusters[:3] {
		j, k := (i+1)%3, (i+2)%3
		c.length = (*d.cell(i, j) + *d.cell(i, k) - *d.cell(j, k)) / 2
	}
	t, taxonOf = hang(clusters[:3])
	return t, taxonOf, nil
}

// neighbours returns the pair a > b whose joining gives the shortest tree.
func neighbours(d Matrix, sums []float64) (a, b int) {
	others, least := float64(len(d)-2), math.Inf(1)
	for i, row := range d {
		limit := least + sums[i]
		for j, sum := range sums[:len(row)] {
			if q := others*row[j] - sum; q < limit {
				a, b, limit, least = i, j, q, q-sums[i]
			}
		}
	}
	return a, b
}

// shareOf returns the weight that the distances from a get when it is joined to b.
func shareOf(variances Matrix, a, b int) float64 {
	if variances[a][b] <= 0 {
		return 0.5
	}
	excess := 0.0
	for k := range variances {
		if k != a && k != b {
			excess += *variances.cell(b, k) - *variances.cell(a, k)
		}
	}
	return min(max(0.5+excess/(2*float64(len(variances)-2)*variances[a][b]), 0), 1)
}

// hang returns the tree that has these clusters at its root.
func hang(top []*cluster) (*tree.Tree, []int) {
	t, taxonOf := tree.New(), []int{-1}
	nodes := []*cluster{{children: slices.Clone(top)}}
	for node := 0; node < len(nodes); node++ {
		for _, child := range nodes[node].children {
			t.Add(tree.Node(node), "", max(child.length, 0))
			nodes, taxonOf = append(nodes, child), append(taxonOf, child.taxon)
		}
	}
	return t, taxonOf
}
