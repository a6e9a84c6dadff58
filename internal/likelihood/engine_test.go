package likelihood

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
	"phylo/internal/fixture"
	"phylo/internal/kernel"
	"phylo/internal/models"
	"phylo/internal/topology"
)

const gtr = "GTR{1.2,3.1,0.9,1.1,4.6}+F{0.1,0.2,0.3,0.4}"

func partitionOf(t *testing.T, d fixture.Data, model string) *Partition {
	p := &Partition{Patterns: d.Parts[0], Model: d.Model(t, model), Rate: 1}
	if p.Model.Ascertained() {
		p.Patterns, _ = p.Patterns.WithoutConstant()
	}
	return p
}

func exact() Options { return Options{ISA: kernel.Supported()[0], Precision: kernel.Double} }

// bruteForce sums over every assignment of states to the inner nodes, with
// matrices from gonum's matrix exponential.
func bruteForce(t *topology.Tree, p *Partition, root topology.Arc) float64 {
	a, frequencies := p.Patterns.Alphabet, p.Model.Process().Frequencies
	if p.Processes != nil {
		frequencies = p.RootFrequencies
	}
	left, right := t.Children(root.Reverse())
	var arcs []topology.Arc
	parent := map[topology.Arc]int{root: 0, left: 0, right: 0}
	own := map[topology.Arc]int{}
	for _, top := range []topology.Arc{root, left, right} {
		arcs = t.PreOrder(arcs, top)
	}
	for _, arc := range arcs {
		if !t.IsTip(arc) {
			own[arc] = len(own) + 1
			left, right := t.Children(arc)
			parent[left], parent[right] = own[arc], own[arc]
		}
	}
	rates, weights := p.Model.Categories()
	rates, weights = append(slices.Clone(rates), 0), append(slices.Clone(weights), p.Model.Invariant())
	matrices := make([][]mat.Dense, len(rates))
	for c, rate := range rates {
		matrices[c] = make([]mat.Dense, len(arcs))
		for i, arc := range arcs {
			process := p.Model.Process()
			if p.Processes != nil {
				process = p.Processes[arc.Edge()]
			}
			var q mat.Dense
			q.Scale(rate*p.Rate*t.Length(arc.Edge(), p.LengthSet), mat.NewDense(a.States, a.States, process.Q))
			matrices[c][i].Exp(&q)
		}
	}
	site := func(mask func(taxon topology.Edge) uint32) (sum float64) {
		states := make([]int, len(own)+1)
		for n := range int(math.Pow(float64(a.States), float64(len(states)))) {
			for i := range states {
				states[i], n = n%a.States, n/a.States
			}
			for c, weight := range weights {
				term := weight * frequencies[states[0]]
				for i, arc := range arcs {
					row, allowed, factor := matrices[c][i].RawRowView(states[parent[arc]]), uint32(1)<<states[own[arc]], 0.0
					if t.IsTip(arc) {
						allowed = mask(arc.Edge())
					}
					for j, x := range row {
						factor += float64(allowed>>j&1) * x
					}
					term *= factor
				}
				sum += term
			}
		}
		return sum
	}
	variable, total := 1.0, 0.0
	for state := 0; p.Model.Ascertained() && state < a.States; state++ {
		variable -= site(func(topology.Edge) uint32 { return 1 << state })
	}
	for pattern, weight := range p.Patterns.Weights {
		l := site(func(taxon topology.Edge) uint32 { return a.Masks[p.Patterns.Rows[taxon][pattern]] })
		total += float64(weight) * math.Log(l/variable)
	}
	return total
}

func TestLikelihoodMatchesBruteForce(t *testing.T) {
	for model, taxa := range map[string]int{
		"JC": 3, gtr + "+I{0.2}+G4{0.4}": 5, gtr + "+R3{0.5,0.2,0.4,1.25,0.1,4}": 6, gtr + "+G4{1}+ASC": 5,
		"LG+I{0.1}+G4{0.7}": 4, "MK+G4{2}+ASC": 6, "MULTI7_MK": 4, "MULTI23_MK": 3,
	} {
		d := fixture.Simulate(t, fixture.Recipe{Model: model, Taxa: taxa, Sites: 45, MeanLength: 0.4, Edit: fixture.Untidy})
		p := partitionOf(t, d, model)
		p.Rate = 1.3
		want := bruteForce(d.Topology(t), p, 0)
		for _, isa := range kernel.Supported() {
			for precision, tolerance := range map[kernel.Precision]float64{kernel.Single: 1e-3, kernel.Double: 1e-9} {
				e := New(d.Topology(t), []*Partition{p}, Options{ISA: isa, Precision: precision})
				assert.InDelta(t, want, e.Evaluate(), tolerance, "%s %s", model, isa)
				assert.InDelta(t, want, dot(e.Sites(), e.Weights()), tolerance, "%s %s", model, isa)
			}
		}
	}
}

func TestProcessesPerBranchMatchBruteForce(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: gtr, Taxa: 5, Sites: 60, MeanLength: 0.3, Edit: fixture.Untidy})
	tree, p := d.Topology(t), partitionOf(t, d, gtr+"+I{0.1}+G4{0.5}")
	rng := rand.New(rand.NewPCG(1, 1))
	random := func(n int) (x []float64) {
		for range n {
			x = append(x, 0.1+rng.Float64())
		}
		return x
	}
	p.RootFrequencies = []float64{0.4, 0.3, 0.25, 0.05}
	for range tree.Edges() {
		process, err := models.NewProcess(random(6), random(4))
		require.NoError(t, err)
		p.Processes = append(p.Processes, process)
	}
	for edge := range topology.Edge(tree.Edges()) {
		o := exact()
		o.Root = edge.Arc()
		assert.InDelta(t, bruteForce(tree, p, o.Root), New(tree, []*Partition{p}, o).Evaluate(), 1e-9)
	}
}

func TestEveryRootGivesTheSameLikelihood(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: gtr, Taxa: 40, Sites: 600, MeanLength: 0.1, Edit: fixture.Untidy})
	e := New(d.Topology(t), []*Partition{partitionOf(t, d, gtr+"+I{0.1}+G4{0.5}")}, exact())
	want := e.Evaluate()
	for edge := range topology.Edge(e.tree.Edges()) {
		e.Root = edge.Arc()
		assert.InDelta(t, want, e.Evaluate(), 1e-8)
		assert.InDelta(t, want, e.LogLikelihood(edge), 1e-8)
	}
}

// twoGenes returns partitions of different types with lengths of their own, one lacking some taxa.
func twoGenes(t *testing.T, taxa int) (*topology.Tree, []*Partition) {
	blank := func(row []alphabet.Code, a *alphabet.Alphabet, rng *rand.Rand) {
		for i, start := 0, rng.IntN(2)*len(row)/2; i < len(row)/2; i++ {
			row[start+i] = a.Missing()
		}
	}
	dna := fixture.Simulate(t, fixture.Recipe{Model: gtr + "+G4{0.5}", Taxa: taxa, Sites: 1500, MeanLength: 0.1, Edit: blank})
	protein := fixture.Simulate(t, fixture.Recipe{Model: "WAG+G4{0.5}", Taxa: taxa, Sites: 150, MeanLength: 0.2})
	taxonOf, err := dna.True.MatchTaxa(dna.Taxa, true)
	require.NoError(t, err)
	parts := []*Partition{partitionOf(t, dna, "GTR+I+G4"), partitionOf(t, protein, "WAG+G4")}
	parts[1].LengthSet = 1
	return topology.From(dna.True, taxonOf, taxa, 2), parts
}

func TestStoredMessagesFollowEditsAndUndoing(t *testing.T) {
	tree, parts := twoGenes(t, 30)
	e, rng := New(tree, parts, exact()), rand.New(rand.NewPCG(5, 6))
	anyEdge := func() topology.Edge { return topology.Edge(rng.IntN(tree.Edges())) }
	for range 100 {
		before := e.LogLikelihood(anyEdge())
		tree.Begin()
		for range 1 + rng.IntN(3) {
			fixture.RandomMove(tree, rng)
			tree.SetLength(anyEdge(), rng.IntN(2), rng.Float64())
			require.InDelta(t, e.OptimiseEdge(anyEdge(), 1e-6), e.Evaluate(), 1e-5)
		}
		require.InDelta(t, e.Evaluate(), e.LogLikelihood(anyEdge()), 1e-7)
		if rng.IntN(2) == 0 {
			tree.Keep()
			continue
		}
		tree.Undo()
		require.InDelta(t, before, e.LogLikelihood(anyEdge()), 1e-7)
	}
}

func TestFewResidentMessagesChangeNoBit(t *testing.T) {
	var values [2][]float64
	for i, budget := range []int64{0, 1} {
		tree, parts := twoGenes(t, 300)
		o, rng := exact(), rand.New(rand.NewPCG(5, 6))
		o.MessageBytes = budget
		e := New(tree, parts, o)
		for range 60 {
			fixture.RandomMove(tree, rng)
			values[i] = append(values[i], e.OptimiseEdge(topology.Edge(rng.IntN(tree.Edges())), 1e-3))
		}
		for _, tile := range e.working.tiles {
			buffers := len(tile.spare) + len(slices.DeleteFunc(slices.Clone(tile.messages), kernel.Buffer.IsNil))
			assert.True(t, budget == 0 || buffers <= minResident+1, buffers)
		}
	}
	assert.Equal(t, values[0], values[1])
}

func TestRegraftScoresMatchTheMoves(t *testing.T) {
	tree, parts := twoGenes(t, 16)
	e, rng := New(tree, parts, exact()), rand.New(rand.NewPCG(7, 8))
	base := e.Evaluate()
	for subtree := range topology.Arc(2 * tree.Edges()) {
		if tree.IsTip(subtree.Reverse()) {
			continue
		}
		var walk []topology.Regraft
		var wanted []int32
		var descend func(a topology.Arc, parent, depth int32)
		descend = func(a topology.Arc, parent, depth int32) {
			for i := 0; i < 2 && !tree.IsTip(a); i++ {
				target, sibling := tree.Children(a)
				if i == 1 {
					target, sibling = sibling, target
				}
				if rng.IntN(4) == 0 {
					wanted = append(wanted, int32(len(walk)))
				}
				walk = append(walk, topology.Regraft{Target: target, Sibling: sibling, Through: a, Parent: parent, Depth: depth})
				descend(target, int32(len(walk)-1), depth+1)
			}
		}
		p, q := tree.Children(subtree.Reverse())
		descend(p, -1, 1)
		descend(q, -1, 1)
		for i, gain := range e.ScoreRegrafts(subtree, walk, wanted) {
			tree.Begin()
			tree.Move(subtree, walk[wanted[i]].Target.Edge())
			require.InDelta(t, e.Evaluate()-base, gain, 1e-7)
			tree.Undo()
		}
	}
}

func TestBranchDerivativesMatchFiniteDifferences(t *testing.T) {
	for _, model := range []string{gtr + "+I{0.2}+G4{0.5}", "LG+G4{0.5}", gtr + "+ASC"} {
		d := fixture.Simulate(t, fixture.Recipe{Model: model, Taxa: 8, Sites: 120, MeanLength: 0.2, Edit: fixture.Untidy})
		e := New(d.Topology(t), []*Partition{partitionOf(t, d, model)}, exact())
		for edge := range topology.Edge(e.tree.Edges()) {
			const length, h = 0.15, 1e-4
			at := func(x float64) float64 { e.tree.SetLength(edge, 0, x); return e.Evaluate() }
			above, below, here := at(length+h), at(length-h), at(length)
			e.planSpectrum(edge)
			e.solvers[0] = solver{length: length}
			e.differentiateEdge()
			got := e.solvers[0].at
			assert.InDelta(t, here, got.Mantissas, 1e-8)
			assert.InDelta(t, (above-below)/(2*h), got.First, 1e-3)
			assert.InDelta(t, (above+below-2*here)/(h*h), got.Second, 0.05)
		}
	}
}

func TestOptimiseEdgeFindsTheBestLengthFromAnyStart(t *testing.T) {
	for _, mean := range []float64{0.002, 0.1, 1.5} {
		d := fixture.Simulate(t, fixture.Recipe{Model: gtr + "+G4{0.5}", Taxa: 8, Sites: 300, MeanLength: mean})
		e := New(d.Topology(t), []*Partition{partitionOf(t, d, gtr+"+G4{0.5}")}, exact())
		for edge := range topology.Edge(e.tree.Edges()) {
			best := math.Inf(-1)
			for length := e.minLength; length < MaxLength; length *= 1.1 {
				e.tree.SetLength(edge, 0, length)
				best = max(best, e.Evaluate())
			}
			for _, start := range []float64{0, 1e-4, 0.05, 3, 50} {
				e.tree.SetLength(edge, 0, start)
				e.OptimiseEdge(edge, 1e-4)
				assert.Greater(t, e.Evaluate(), best-2e-3, "mean %g, edge %d, from %g", mean, edge, start)
			}
		}
	}
}

func TestModelGradientMatchesFiniteDifferences(t *testing.T) {
	for truth, fitted := range map[string]string{
		gtr: "GTR+FO+I+G4", gtr + "+G4{1}": "HKY+R3", "JC": "K80+G4+ASC", "LG": "LG+FO+G4", "WAG": "WAG+I+G4", "MK": "GTR2+G4",
	} {
		d := fixture.Simulate(t, fixture.Recipe{Model: truth, Taxa: 12, Sites: 450, MeanLength: 0.1, Edit: fixture.Untidy})
		e := New(d.Topology(t), []*Partition{partitionOf(t, d, fitted)}, exact())
		e.Narrow(0.4)
		p := e.parts[0]
		x, _, _ := p.Model.Parameters()
		x = append(x, 0.2)
		f := jointFit{Engine: e, program: e.planGradient(), blocks: []*block{{part: p, end: len(x), scale: true}}, lengths: len(x)}
		for edge := range topology.Edge(e.tree.Edges()) {
			x = append(x, math.Sqrt(e.tree.Length(edge, 0)+0.01))
		}
		slopes := make([]float64, len(x))
		f.evaluate(x, slopes)
		const h = 1e-6
		for i, slope := range slopes {
			at := func(step float64) float64 {
				y := slices.Clone(x)
				y[i] += step
				f.set(y)
				e.Refresh()
				return -e.LogLikelihood(0)
			}
			assert.InDelta(t, (at(h)-at(-h))/(2*h), slope, 1e-4, "%s, parameter %d", fitted, i)
		}
	}
}

func TestFitRecoversSimulatedParameters(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: gtr + "+I{0.25}+G4{0.8}", Taxa: 40, Sites: 40000, MeanLength: 0.1})
	truth, tree, p := d.Topology(t), d.Topology(t), partitionOf(t, d, "GTR+FO+I+G4")
	for edge := range topology.Edge(tree.Edges()) {
		tree.SetLength(edge, 0, 0.02)
	}
	New(tree, []*Partition{p}, Options{ISA: kernel.Supported()[0]}).Fit(context.Background(), 0.01, 1e-5)
	got, want := p.Model.Summary(), d.Model(t, gtr).Summary()
	for i := range want.Rates {
		assert.InEpsilon(t, want.Rates[i].Value, got.Rates[i].Value, 0.06)
	}
	for i := range want.Frequencies {
		assert.InDelta(t, want.Frequencies[i].Value, got.Frequencies[i].Value, 0.005)
	}
	assert.InDelta(t, 0.8, got.Shape, 0.06)
	assert.InDelta(t, 0.25, got.Invariant, 0.02)
	for edge := range topology.Edge(tree.Edges()) {
		assert.InDelta(t, truth.Length(edge, 0), tree.Length(edge, 0), 0.004+0.06*truth.Length(edge, 0))
	}
}

func TestThreadsChangeNoBit(t *testing.T) {
	results := map[string]bool{}
	for _, threads := range []int{1, 2, 5} {
		tree, parts := twoGenes(t, 20)
		e := New(tree, parts, Options{ISA: kernel.Supported()[0], Threads: threads})
		require.Equal(t, threads > 1, len(e.whole.shares) > 1)
		results[fmt.Sprint(e.Fit(context.Background(), 1, 1e-3), tree.State(), parts[0].Model, parts[1].Model)] = true
	}
	assert.Len(t, results, 1)
}

func TestNarrowLosesNoMoreThanItIsAllowed(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: gtr + "+G4{0.5}", Taxa: 200, Sites: 1000, MeanLength: 0.05})
	e := New(d.Topology(t), []*Partition{partitionOf(t, d, gtr+"+G4{0.5}")}, exact())
	const loss = 1e-3
	e.Narrow(loss)
	assert.Less(t, e.working.rows, e.whole.rows*2/3)
	weights, narrow := e.Weights(), e.SitesNear(7, nil)
	for i, whole := range e.Sites() {
		assert.InDelta(t, loss/2, weights[i]*(whole-narrow[i]), 0.51*loss)
	}
}

// On long branches the tips are independent, so the likelihood has a closed form.
func TestScalingHoldsOnALadderOf100000Taxa(t *testing.T) {
	const taxa, sites = 100_000, 5
	rng := rand.New(rand.NewPCG(9, 9))
	patterns := &alignment.Patterns{Alphabet: alphabet.Nucleotides(), Weights: slices.Repeat([]int{1}, sites)}
	tree, want := topology.New(taxa, 1, [3]int{0, 1, 2}), 0.0
	for taxon := range taxa {
		row := make([]alphabet.Code, sites)
		for i := range row {
			row[i] = alphabet.Code(rng.IntN(4))
			want += math.Log(float64(row[i]+1) / 10)
		}
		if patterns.Rows = append(patterns.Rows, row); taxon >= 3 {
			tree.Insert(taxon, topology.Edge(taxon-1))
		}
	}
	for edge := range topology.Edge(tree.Edges()) {
		tree.SetLength(edge, 0, 500)
	}
	model, err := models.Parse(gtr+"+G4{3}", patterns.Alphabet, nil)
	require.NoError(t, err)
	for precision, tolerance := range map[kernel.Precision]float64{kernel.Single: 0.05, kernel.Double: 1e-6} {
		e := New(tree, []*Partition{{Patterns: patterns, Model: model, Rate: 1}}, Options{ISA: kernel.Supported()[0], Precision: precision})
		assert.InDelta(t, want, e.Evaluate(), tolerance)
	}
}
