package mcmc

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"phylo/internal/alignment"
	"phylo/internal/branchwise"
	"phylo/internal/kernel"
	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/run"
	"phylo/internal/topology"
)

// world draws states from a prior by formulas that share nothing with the sampler's densities.
type world struct {
	Target
	models      []string
	taxa, sites int
	forked      bool
}

func newWorld(t testing.TB, taxa, sites int, forked bool, priors Priors, texts ...string) world {
	w := world{Priors: priors, FreeTopology: true, FreeRoot: true, models: texts, taxa: taxa, sites: sites, forked: forked}
	var err error
	w.models[0], w.Heterogeneity, err = models.SplitHeterogeneity(texts[0])
	require.NoError(t, err)
	return w
}

func machine(t testing.TB) likelihood.Options {
	isa, err := kernel.Choose()
	require.NoError(t, err)
	return likelihood.Options{ISA: isa}
}

func (w world) tree(rng *rand.Rand) *branchwise.Tree {
	taxa := w.taxa
	if w.forked {
		taxa++
	}
	t := topology.New(taxa, 1, [3]int{0, 1, 2})
	for taxon := 3; taxon < taxa; taxon++ {
		edge := rng.IntN(2*taxon - 3)
		if edge >= taxon {
			edge += taxa - taxon
		}
		t.Insert(taxon, topology.Edge(edge))
	}
	shape := branchwise.Shape{Root: topology.Edge(w.taxa).Arc(), Forked: w.forked, Absent: make([]bool, t.Edges())}
	for first := true; !w.forked && (first || t.IsTip(shape.Root.Reverse())); first = false {
		shape.Root = topology.Arc(rng.IntN(2 * t.Edges()))
	}
	for e := range topology.Edge(t.Edges()) {
		t.SetLength(e, 0, rng.ExpFloat64()*w.MeanLength)
		if w.forked && int(e) == w.taxa {
			shape.Absent[e] = true
			t.SetLength(e, 0, 0)
		}
	}
	return branchwise.RestoredTree(t.State(), shape)
}

// start returns a homogeneous model on a random tree, with the given data or else with blank data.
func (w world) start(t testing.TB, data []*alignment.Patterns, rng *rand.Rand) *branchwise.Model {
	var partitions []*likelihood.Partition
	for i, text := range w.models {
		a, err := models.AlphabetOf(text)
		require.NoError(t, err)
		model, err := models.Parse(text, a, nil)
		require.NoError(t, err)
		p := &likelihood.Partition{Model: model, Rate: 1}
		if data != nil {
			p.Patterns = data[i]
		} else {
			p.Patterns = alignment.Compress(slices.Repeat([][]uint8{slices.Repeat([]uint8{a.Missing()}, max(w.sites, 1))}, w.taxa), a)
		}
		partitions = append(partitions, p)
	}
	return branchwise.New(w.tree(rng), partitions, machine(t))
}

func drawFlat(logs []float64, rng *rand.Rand) {
	for j := range logs {
		logs[j] = math.Log(rng.ExpFloat64())
	}
}

// draw returns a chain in a state from the prior, with data that evolved under that state if the world has sites.
func (w world) draw(t testing.TB, rng *rand.Rand) (*chain, []*alignment.Patterns) {
	m := w.start(t, nil, rng)
	lengths := m.State()
	c := newChain(m, w.Target, 1, rng)
	m.Tree.Restore(lengths)
	drawFlat(m.Shares, rng)
	for i := range m.Parts {
		own, places := &m.Parts[i], m.Partition(i).Model.SiteParameters()
		if places.Invariant >= 0 {
			own.SiteRates[places.Invariant], _ = models.InvariantCoordinate(rng.Float64() * w.MaxInvariant)
		}
		if places.Shape >= 0 && w.ShapeMedian > 0 {
			own.SiteRates[places.Shape] = math.Log(w.ShapeMedian) + w.ShapeSigma*rng.NormFloat64()
		} else if places.Shape >= 0 {
			own.SiteRates[places.Shape] = math.Log(0.1 + rng.ExpFloat64())
		}
		for _, r := range places.Ratios {
			drawFlat(own.SiteRates[r[0]:r[1]], rng)
			floats.AddConst(-math.Log(rng.ExpFloat64()), own.SiteRates[r[0]:r[1]])
		}
		for aspect := range models.Aspects {
			w.drawVectors(m, &own.Vectors[aspect], aspect, rng)
		}
	}
	m.Update()
	var data []*alignment.Patterns
	for i := 0; w.sites > 0 && i < len(m.Parts); i++ {
		rows, err := m.Simulate(i, w.sites, rng)
		require.NoError(t, err)
		data = append(data, alignment.Compress(rows, m.Partition(i).Model.Alphabet()))
	}
	c.Model = m.Copy(data)
	c.value = c.Engine().Evaluate()
	return c, data
}

func (w world) drawVectors(m *branchwise.Model, v *branchwise.Vectors, aspect models.Aspect, rng *rand.Rand) {
	sharing, nodes := w.Heterogeneity[aspect], m.Nodes(aspect)
	for _, logs := range v.Logs[v.Held:] {
		if drawFlat(logs, rng); len(logs) == 2 && w.KappaSigma > 0 {
			logs[1] = logs[0] + w.KappaSigma*rng.NormFloat64()
		}
	}
	for used := 0; sharing.Form == models.Classes && used != 1<<sharing.Classes-1; {
		used = 0
		for _, node := range nodes {
			v.Of[node] = rng.IntN(sharing.Classes)
			used |= 1 << v.Of[node]
		}
	}
	if sharing.Form != models.Shrunk {
		return
	}
	if drawFlat(v.Reference, rng); sharing.Concentrations[0] == 0 {
		v.Concentrations = [2]float64{1 + 9999*rng.Float64(), 1 + 9999*rng.Float64()}
	}
	for _, node := range nodes {
		branchwise.DrawDirichlet(v.Logs[v.Of[node]], branchwise.Simplex(nil, v.Reference), v.Concentrations[m.Level(node)], rng)
	}
}

// features describes a state in many ways that do not depend on how edges are numbered.
func features(c *chain) map[string]float64 {
	f := map[string]float64{}
	c.trace(func(name string, value float64) { f[name] = value })
	parents, lengths := c.Parents(), c.Lengths()
	for node := 0; node != c.RootNode(); node = parents[node] {
		f["depth"]++
		f["height"] += lengths[node]
	}
	f["pendant"], f["longest"], f["inner length"] = lengths[0], floats.Max(lengths), floats.Sum(lengths[c.Taxa():])
	f["cherries"], f["sisters"], f["at the root"], f["root's lengths"] = 0, 0, 0, 0
	for _, e := range c.Branches() {
		if !c.IsPendant(e) && len(c.Below(e)) == 2 {
			f["cherries"]++
		}
		if parents[e] == c.RootNode() {
			f["at the root"] = max(f["at the root"], float64(len(c.Below(e))))
			f["root's lengths"] += math.Sqrt(lengths[e])
		}
	}
	if parents[0] == parents[1] {
		f["sisters"] = 1
	}
	for aspect, v := range c.Parts[0].Vectors {
		first := func(node int) float64 { return branchwise.Simplex(nil, v.Logs[v.Of[node]])[0] }
		f[fmt.Sprint("leaf ", aspect)], f[fmt.Sprint("difference ", aspect)] = first(0), math.Abs(first(0)-first(1))
		f[fmt.Sprint("inner difference ", aspect)] = math.Abs(first(c.Edges()-1) - first(c.Taxa()))
		f[fmt.Sprint("class ", aspect)] = 0
		for _, node := range c.Nodes(models.Aspect(aspect)) {
			if v.Of[node] == v.Of[0] {
				f[fmt.Sprint("class ", aspect)]++
			}
		}
	}
	return f
}

// requireInvariant starts from exact draws, and requires that the move changes them but not their distribution.
func requireInvariant(t *testing.T, w world, draws int, move func(*chain)) {
	rng := rand.New(rand.NewPCG(1, 2))
	before, after, moved := map[string][]float64{}, map[string][]float64{}, 0
	for range draws {
		c, _ := w.draw(t, rng)
		first := features(c)
		move(c)
		c.freshen()
		up, value := slices.Clone(c.Up), c.value
		c.Orient()
		require.Equal(t, c.Up, up)
		if exact, _ := c.Exact(); exact > -500 { // beyond that, states are too improbable for float32
			require.InDelta(t, exact, value, 0.01)
		}
		changed := false
		for name, value := range features(c) {
			before[name], after[name] = append(before[name], first[name]), append(after[name], value)
			changed = changed || name != "lnL" && math.Abs(value-first[name]) > 1e-9
		}
		if changed {
			moved++
		}
	}
	assert.Greater(t, moved, draws/3)
	for name, values := range before {
		// A paired test, at several points of the distribution.
		sorted := slices.Sorted(slices.Values(values))
		for _, share := range []float64{0.1, 0.5, 0.9} {
			cut, up, down := sorted[int(share*float64(draws))]+1e-4, 0.0, 0.0
			for i, value := range values {
				if value < cut && after[name][i] >= cut {
					up++
				} else if value >= cut && after[name][i] < cut {
					down++
				}
			}
			assert.LessOrEqual(t, math.Abs(up-down), 4*math.Sqrt(up+down), "%s at its %v quantile", name, share)
		}
	}
}

func repeated(times int, move func(*chain)) func(*chain) {
	return func(c *chain) {
		for c.focus = topology.Edge(c.rng.IntN(c.Edges())); times > 0 && c.rng.IntN(times) > 0; {
			c.wander()
			move(c)
		}
	}
}

func TestEveryMoveAloneKeepsThePrior(t *testing.T) {
	glide := func(c *chain) { c.glide(); c.glide() }
	for _, test := range []struct {
		name   string
		forked bool
		priors Priors
		models []string
		move   func(*chain)
	}{
		{"dynamics", false, FosterPriors(), []string{"GTR+I+G4", "HKY+R3"}, glide},
		{"dynamics with lognormal priors", false, SelectionPriors(), []string{"HKY+I+G4"}, glide},
		{"dynamics with classes", true, FosterPriors(), []string{"GTR+NDCH(3)+NDRH-fully"}, glide},
		{"dynamics with references", true, FosterPriors(), []string{"GTR+NDCH2{40,80}+NDRH2{100,50}"}, glide},
		{"dynamics with concentrations", false, FosterPriors(), []string{"GTR+NDCH2+NDRH2"}, glide},
		{"concentrations alone", false, FosterPriors(), []string{"GTR+NDCH2"}, func(c *chain) { c.moveConcentrationsAlone(0, models.Composition) }},
		{"concentrations with vectors", false, FosterPriors(), []string{"GTR+NDRH2"}, repeated(10, func(c *chain) { c.rescale(0, models.Exchange, c.rng.IntN(2)) })},
		{"classes", false, FosterPriors(), []string{"GTR+NDCH(4)+NDRH(2)"}, repeated(4, (*chain).moveClasses)},
		{"interchanges", false, FosterPriors(), []string{"GTR+NDCH2{9,30}+NDRH(2)"}, repeated(30, (*chain).interchange)},
		{"interchanges under a fork", true, FosterPriors(), []string{"GTR+NDCH(2)"}, repeated(60, (*chain).interchange)},
		{"stretches", true, FosterPriors(), []string{"GTR+NDCH(2)"}, repeated(60, (*chain).stretch)},
		{"regrafts", false, FosterPriors(), []string{"GTR+NDCH(2)+NDRH2{9,30}"}, repeated(100, (*chain).regraft)},
		{"regrafts under a fork", true, FosterPriors(), []string{"GTR+NDCH-fully"}, repeated(100, (*chain).regraft)},
		{"root steps", false, FosterPriors(), []string{"GTR+NDCH-fully"}, repeated(30, (*chain).stepRoot)},
		{"fork slides", true, FosterPriors(), []string{"GTR+NDCH-fully+NDRH2{9,30}"}, repeated(20, (*chain).slideFork)},
		{"fork shifts", true, FosterPriors(), []string{"GTR+NDCH-fully"}, (*chain).shiftFork},
	} {
		// With data that evolved under each draw, a move that is right keeps the prior too.
		for _, sites := range []int{0, 12} {
			t.Run(fmt.Sprint(test.name, ", ", sites, " sites"), func(t *testing.T) {
				requireInvariant(t, newWorld(t, 6, sites, test.forked, test.priors, slices.Clone(test.models)...), 300*thoroughness(), test.move)
			})
		}
	}
}

func plan(w world, seed uint64, start func(run int) *branchwise.Model) Plan {
	return Plan{
		Target: w.Target, Runs: 1, Workers: 1, Seed: seed, Name: "test", Reporter: run.Silent{},
		Start: func(_ context.Context, run int) (*branchwise.Model, error) { return start(run), nil },
	}
}

func TestRunWithoutDataGivesThePrior(t *testing.T) {
	w := newWorld(t, 5, 0, false, FosterPriors(), "GTR+G4+NDCH2")
	p := plan(w, 1, func(int) *branchwise.Model { return w.start(t, nil, rand.New(rand.NewPCG(1, 1))) })
	p.Runs, p.Workers = 12, 2
	r, err := Run(t.Context(), Options{Generations: 800 * thoroughness(), Chains: 2, Plan: p})
	require.NoError(t, err)
	for name, mean := range map[string]float64{"tree_length": 0.7, "shape": 1.1, "exchange_AG": 1. / 6, "composition_A": 0.25, "composition_leaf_concentration": 5000.5} {
		// The error comes from independent runs. One run understates it, since it seldom visits the simplex's corners.
		var means []float64
		for _, trace := range r.Column(slices.Index(r.Columns, name)) {
			means = append(means, stat.Mean(trace, nil))
		}
		got, deviation := stat.MeanStdDev(means, nil)
		assert.InDelta(t, mean, got, 4*stat.StdErr(deviation, float64(p.Runs)), name)
		assert.InEpsilon(t, mean, got, 0.1, name)
	}
	require.Len(t, r.Frequencies, 10)
	for _, share := range r.Frequencies {
		assert.InDelta(t, 0.2, share, 0.05)
	}
}

// Simulation-based calibration (Talts et al. 2018): the true value's rank among the
// samples is uniform if the sampler, from a start that knows nothing of it, is right.
func TestCalibration(t *testing.T) {
	const draws, bins = 7, 4
	for _, test := range []struct {
		model  string
		forked bool
	}{{"HKY+G4+NDCH2+NDRH2", false}, {"GTR+NDCH(2)+NDRH(2)", true}} {
		w, rng := newWorld(t, 4, 60, test.forked, FosterPriors(), test.model), rand.New(rand.NewPCG(3, 4))
		replicates, ranks := 40*thoroughness(), map[string]*[bins]float64{}
		for replicate := range replicates {
			truth, data := w.draw(t, rng)
			r, err := Run(t.Context(), Options{Generations: 200, SampleEvery: 20, Plan: plan(w, uint64(replicate), func(int) *branchwise.Model {
				return w.start(t, data, rng)
			})})
			require.NoError(t, err)
			for column, value := range truth.sample(0).Trace {
				rank := 0
				for _, drawn := range r.Column(column)[0][1:][:draws] {
					if drawn < value {
						rank++
					}
				}
				if ranks[r.Columns[column]] == nil {
					ranks[r.Columns[column]] = new([bins]float64)
				}
				ranks[r.Columns[column]][rank*bins/(draws+1)]++
			}
		}
		for name, counts := range ranks {
			p := distuv.ChiSquared{K: bins - 1}.Survival(stat.ChiSquare(counts[:], slices.Repeat([]float64{float64(replicates) / bins}, bins)))
			t.Logf("%s %s: ranks %v, p = %.3f", test.model, name, *counts, p)
			assert.Greater(t, p, 0.001, "%s: %s has the ranks %v", test.model, name, *counts)
		}
	}
}
