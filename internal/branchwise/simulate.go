package branchwise

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"phylo/internal/alphabet"
	"phylo/internal/models"
	"phylo/internal/simulate"
	"phylo/internal/split"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// Simulate evolves some sites of a partition from the root's composition, and returns a row for each taxon.
func (m *Model) Simulate(i, sites int, rng *rand.Rand) ([][]alphabet.Code, error) {
	p := m.partitions[i]
	named, nodeOf := m.Named(make([]string, m.Tips()))
	evolution := simulate.Evolution{Model: p.Model, RootFrequencies: p.RootFrequencies, Processes: make([]*models.Process, named.Len())}
	for node := tree.Node(1); int(node) < named.Len(); node++ {
		named.SetLength(node, named.Length(node)*p.Rate)
		evolution.Processes[node] = p.Processes[nodeOf[node]]
	}
	_, drawn, err := simulate.Along(named, evolution, sites, rng)
	if err != nil {
		return nil, err
	}
	rows := make([][]alphabet.Code, len(drawn))
	for k, tip := range named.Tips() {
		rows[nodeOf[tip]] = drawn[k]
	}
	return rows, nil
}

// Evolution returns a partition's processes by the nodes of source, which is the model's tree
// but may have nodes along its branches. TaxonOf gives the taxon at each tip.
func (m *Model) Evolution(i int, source *tree.Tree, taxonOf []int) simulate.Evolution {
	p, edges, clades := m.partitions[i], map[split.Key]topology.Edge{}, m.Clades()
	for _, e := range m.Branches() {
		edges[clades[e]] = e
	}
	evolution := simulate.Evolution{Model: p.Model, RootFrequencies: p.RootFrequencies}
	for _, key := range CladeKeys(source, taxonOf) {
		evolution.Processes = append(evolution.Processes, p.Processes[edges[key]])
	}
	return evolution
}

// Replicate simulates a partition's sites, and blanks the cells that are missing or
// ambiguous in the data, since those would otherwise make the data seem the noisier.
func (m *Model) Replicate(i int, rng *rand.Rand) ([][]alphabet.Code, error) {
	data := m.partitions[i].Patterns
	rows, err := m.Simulate(i, len(data.PatternOf), rng)
	states, missing := alphabet.Code(data.Alphabet.States), data.Alphabet.Missing()
	for taxon, row := range rows {
		observed := data.Rows[taxon]
		for site, pattern := range data.PatternOf {
			if observed[pattern] >= states {
				row[site] = missing
			}
		}
	}
	return rows, err
}

// Level returns which of the two concentrations applies to a node.
func (t *Tree) Level(node int) int {
	if node < t.Taxa() {
		return 0
	}
	return 1
}

// DrawDirichlet fills logs with a draw from the Dirichlet distribution whose parameters are concentration × mean.
func DrawDirichlet(logs, mean []float64, concentration float64, rng *rand.Rand) {
	for i := range logs {
		// A gamma variate of small shape underflows, so its logarithm comes from that of shape+1.
		shape := concentration * mean[i]
		logs[i] = math.Log(distuv.Gamma{Alpha: shape + 1, Beta: 1, Src: rng}.Rand()) - rng.ExpFloat64()/shape
	}
	Normalise(logs)
}

// Draw gives every node of a homogeneous model a vector from the prior of the form
// Shrunk, with the present vector as the reference.
func (m *Model) Draw(aspect models.Aspect, concentrations [2]float64, rng *rand.Rand) {
	nodes := m.Nodes(aspect)
	for i := range m.Parts {
		v := &m.Parts[i].Vectors[aspect]
		mean := Simplex(nil, v.Logs[0])
		v.Separate(nodes)
		for k, node := range nodes {
			DrawDirichlet(v.Logs[k], mean, concentrations[m.Level(node)], rng)
		}
	}
	m.Update()
}
