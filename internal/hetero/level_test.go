package hetero

import (
	"flag"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
	"phylo/internal/branchwise"
	"phylo/internal/fixture"
	"phylo/internal/kernel"
	"phylo/internal/likelihood"
	"phylo/internal/mcmc"
	"phylo/internal/models"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/tree"
)

var thorough = flag.Int("thorough", 1, "multiply the replicates of the statistical tests by this number")

func setting(t *testing.T) Setting {
	isa, err := kernel.Choose()
	require.NoError(t, err)
	return Setting{search.Options{Engine: likelihood.Options{ISA: isa, Threads: 1}, Reporter: run.Silent{}}, 1}
}

// design is a tree of taxa A, B and so on, on which the branch to the last has the second process.
type design struct {
	newick    string
	processes [2]string
	sites     int
	gappy     bool
}

const (
	fourTaxa = "(A:0.2,B:0.3,(C:0.25,D:0.35):0.1);"
	uneven   = "GTR{0.08,0.3,0.05,0.1,0.4,0.07}+F{0.3,0.2,0.15,0.35}"
)

// replicate simulates data, and returns them with the given model and the true tree and classes.
func (d design) replicate(t *testing.T, model string, index int) (*problem.Problem, Candidate) {
	trees, err := tree.Parse("", []byte(d.newick))
	require.NoError(t, err)
	names := trees[0].TipNames()
	taxonOf, err := trees[0].MatchTaxa(names, true)
	require.NoError(t, err)
	c := Candidate{Tree: branchwise.NewTree(trees[0], taxonOf, len(names), false)}
	c.Classes, err = c.Tree.Classes([]branchwise.Selection{{Taxa: names[len(names)-1:], Class: 1}}, tree.NewTaxa(names, ""))
	require.NoError(t, err)
	var processes []*models.Model
	for _, text := range d.processes {
		process, err := models.Parse(text, alphabet.Nucleotides(), nil)
		require.NoError(t, err)
		processes = append(processes, process)
	}
	m := branchwise.New(c.Tree, []*likelihood.Partition{{Model: processes[0], Rate: 1}}, likelihood.Options{})
	m.Assign(c.Classes, processes)
	rng := run.Stream(1, "replicate", index)
	rows, err := m.Simulate(0, d.sites, rng)
	require.NoError(t, err)
	for i := 0; d.gappy && i < len(rows); i++ {
		fixture.Untidy(rows[i], alphabet.Nucleotides(), rng)
	}
	data := &alignment.Dataset{Taxa: names, Sites: d.sites, Parts: []*alignment.Patterns{alignment.Compress(rows, alphabet.Nucleotides())}}
	p, err := problem.New(data, problem.Options{Model: model, KeepCopies: true}, run.Silent{})
	require.NoError(t, err)
	return p, c
}

// Without heterogeneity the mean gain is half the degrees of freedom (Foster 2025, Table 2, row A).
func TestNullGains(t *testing.T) {
	replicates := 200 * *thorough
	var means [Both + 1]float64
	for i := range replicates {
		p, c := design{newick: fourTaxa, processes: [2]string{uneven, uneven}, sites: 5000}.replicate(t, "GTR", i)
		fits, err := Fit(t.Context(), p, FitOptions{Setting: setting(t), Trees: []Candidate{c}, Vary: Both})
		require.NoError(t, err)
		for _, f := range fits {
			means[f.Kind] += f.Gain / float64(replicates)
		}
	}
	t.Logf("mean gains over %d sets: %.3f", replicates, means[1:])
	for kind, want := range []float64{0, 1.5, 2.5, 4} {
		assert.InDelta(t, want, means[kind], 3*math.Sqrt(want/float64(replicates)))
	}
}

// requireLevel requires that no more of the replicates fail than chance allows.
func requireLevel(t *testing.T, what string, failed, replicates int) {
	t.Logf("%s: %d of %d fail", what, failed, replicates)
	assert.LessOrEqual(t, float64(failed), Level*float64(replicates)+3*math.Sqrt(Level*float64(replicates)), what)
}

func count(counter *int, happened bool) {
	if happened {
		*counter++
	}
}

func TestTestsHoldTheirLevelWithGaps(t *testing.T) {
	replicates := 60 * *thorough
	var composition, taxa, searched, warned int
	for i := range replicates {
		p, c := design{fourTaxa, [2]string{uneven, uneven}, 400, true}.replicate(t, "GTR", i)
		s := setting(t)
		s.Search.Seed = uint64(i)
		tests, err := Test(t.Context(), p, TestOptions{Setting: s, Tree: c.Tree, Simulations: 40})
		require.NoError(t, err)
		count(&composition, tests.Composition.P < Level)
		count(&taxa, len(tests.Partitions[0].Deviating()) > 0)
		count(&warned, Screen(p.Data) != "")
		if i%3 == 0 {
			fits, err := Fit(t.Context(), p, FitOptions{Setting: s, Trees: []Candidate{{Tree: c.Tree}}, Vary: Compositional, Bootstrap: 20, MaxClasses: 2})
			require.NoError(t, err)
			count(&searched, fits[1].P < Level)
		}
	}
	requireLevel(t, "composition", composition, replicates)
	requireLevel(t, "any taxon", taxa, replicates)
	requireLevel(t, "the search", searched, replicates/3)
	assert.LessOrEqual(t, warned, replicates/300)
}

// K80 matrices commute, so every pair's table is symmetric, as in Foster's (2025) Figures 9 and 10.
func TestSpreadSeesWhatMatchedPairsCannot(t *testing.T) {
	for _, test := range []struct {
		name, model string
		design
		rejected bool
	}{
		{"four taxa", "GTR", design{fourTaxa, [2]string{"K80{2}", "K80{8}"}, 2000, false}, true},
		{"three taxa", "GTR", design{"(A:0.2,B:0.2,C:0.2);", [2]string{"TPM1{1,3}", "TPM1{3,1}"}, 2000, false}, true},
		{"homogeneous", "GTR+G4", design{fourTaxa, [2]string{uneven + "+G4{0.5}", uneven}, 2000, true}, false},
		{"modelled", "GTR+NDRH2", design{fourTaxa, [2]string{"K80{2}", "K80{8}"}, 2000, false}, false},
		{"composition alone", "GTR+NDCH2", design{fourTaxa, [2]string{"JC", "F81+F{0.1,0.4,0.4,0.1}"}, 2000, false}, false},
	} {
		replicates := 4 * *thorough
		var spread, composition, symmetry int
		for i := range replicates {
			base, h, err := models.SplitHeterogeneity(test.model)
			require.NoError(t, err)
			p, c := test.replicate(t, base, i)
			o := SampleOptions{Setting: setting(t), Tree: c.Tree}
			o.Sampler.Runs, o.Sampler.Generations, o.Sampler.Target = 1, 200, mcmc.Target{Heterogeneity: h, Priors: mcmc.FosterPriors()}
			o.Search.Seed = uint64(i)
			r, err := Sample(t.Context(), p, o)
			require.NoError(t, err)
			pairs, err := testPairs(t.Context(), p.Data.Parts[0], p.Data.Taxa, false, 1)
			require.NoError(t, err)
			count(&spread, r.Exchange.P() < Level)
			count(&composition, r.Composition.P() < Level)
			count(&symmetry, pairs.MaxSym.Ababneh.P < Level)
		}
		requireLevel(t, test.name+", X²", composition, replicates)
		if !test.rejected {
			requireLevel(t, test.name+", the spread", spread, replicates)
			continue
		}
		requireLevel(t, test.name+", Ababneh's test", symmetry, replicates)
		t.Logf("%s, the spread: %d of %d fail", test.name, spread, replicates)
		assert.GreaterOrEqual(t, spread, replicates*9/10, test.name)
	}
}
