package branchwise

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
	"phylo/internal/kernel"
	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/topology"
)

// least is the smallest frequency or rate that a process is given.
const least = 1e-9

// Model is a rooted tree with its values and its data. After any change to Values,
// call Update, or UpdateEdge if only one edge's classes have changed.
type Model struct {
	*Tree
	Values
	partitions []*partition
	options    likelihood.Options
	engine     *likelihood.Engine // made when it is first needed
}

// partition is what the engine reads, and what it takes to keep that up to date.
type partition struct {
	likelihood.Partition
	// classOf gives each pair of states its place in a vector of exchange rates, or -1 for a rate of 0.
	classOf   []int
	share     float64 // of all the sites
	processes map[[models.Aspects]int]*models.Process
	// For guesses at what the data say: the sites that are not missing, and the rate at the start.
	sites, rate float64
}

// New returns the homogeneous model with the current values of the partitions, which it
// does not change. Their rows are the tips of t; without Patterns there is no likelihood.
func New(t *Tree, partitions []*likelihood.Partition, o likelihood.Options) *Model {
	m := &Model{Tree: t, options: o}
	sites := 0.0
	for _, source := range partitions {
		p := &partition{
			Patterns: source.Patterns, Model: source.Model.WithFixedProcess(), Rate: source.Rate, Processes: make([]*models.Process, t.Edges()),
			processes: map[[models.Aspects]int]*models.Process{}, share: 1, rate: source.Rate,
		}
		if p.Patterns != nil {
			p.share = float64(len(p.Patterns.Columns))
			p.sites = p.share - float64(p.Patterns.MissingCells())/float64(t.Tips())
			p.Patterns = t.padded(p.Patterns)
		}
		sites += p.share
		m.partitions, m.Parts = append(m.partitions, p), append(m.Parts, p.start(source.Model, t.RootNode()+1))
	}
	for _, p := range m.partitions {
		if p.share /= sites; len(partitions) > 1 && !o.SharedRate {
			m.Shares = append(m.Shares, p.share*p.Rate)
		}
	}
	if m.Shares != nil {
		m.Shares = Logs(m.Shares)
	}
	m.Update()
	return m
}

// padded adds the blank row of a forked root.
func (t *Tree) padded(data *alignment.Patterns) *alignment.Patterns {
	if !t.Forked {
		return data
	}
	padded := *data
	padded.Rows = append(slices.Clip(data.Rows), slices.Repeat([]alphabet.Code{data.Alphabet.Missing()}, len(data.Weights)))
	return &padded
}

// Copy returns a model that changes independently. If data is not nil the copy has
// those patterns, which must be of as many sites as the model's own.
func (m *Model) Copy(data []*alignment.Patterns) *Model {
	c := &Model{Tree: RestoredTree(m.State(), m.Shape), Values: m.Clone(), options: m.options}
	for i, source := range m.partitions {
		p := *source
		p.Model, p.Processes, p.processes = p.Model.Clone(), slices.Clone(p.Processes), map[[models.Aspects]int]*models.Process{}
		if data != nil {
			p.Patterns = m.padded(data[i])
		}
		c.partitions = append(c.partitions, &p)
	}
	c.Update()
	return c
}

// start returns the values of a homogeneous model, and sets classOf.
func (p *partition) start(model *models.Model, nodes int) (own Part) {
	classes, rates, free := model.ExchangeClasses()
	if p.classOf = classes; model.IsEmpirical() { // its pairs are alike only by chance, and may part ways
		p.classOf, rates = pairsInUse(pick(nil, rates, classes))
	}
	_, frequencies := model.RateMatrix()
	for aspect, vector := range [...][]float64{frequencies, rates} {
		own.Vectors[aspect] = Vectors{Logs: [][]float64{Logs(vector)}, Of: make([]int, nodes)}
	}
	if !model.HasFreeFrequencies() {
		own.Vectors[models.Composition].Held = 1
	}
	if !free {
		own.Vectors[models.Exchange].Held = 1
	}
	own.SiteRates, _, _ = p.Model.Parameters()
	return own
}

// pairsInUse gives a class to each pair whose rate is not 0.
func pairsInUse(exchange []float64) (classOf []int, rates []float64) {
	for _, rate := range exchange {
		if rate == 0 {
			classOf = append(classOf, -1)
		} else {
			classOf, rates = append(classOf, len(rates)), append(rates, rate)
		}
	}
	return classOf, rates
}

// pick appends the values at the given places, and 0 for a place of -1.
func pick(dst, values []float64, places []int) []float64 {
	for _, place := range places {
		if dst = append(dst, 0); place >= 0 {
			dst[len(dst)-1] = values[place]
		}
	}
	return dst
}

// Partition returns a partition as the engine sees it, not to be changed. Its Model has only the rates among sites.
func (m *Model) Partition(i int) *likelihood.Partition { return &m.partitions[i].Partition }

// Label names an entry of a partition's vectors by its state, or by the first pair of states that has it.
func (m *Model) Label(i int, aspect models.Aspect, entry int) string {
	p := m.partitions[i]
	symbols, first := p.Model.Alphabet().Symbols[:p.Model.States()], 0
	if aspect == models.Composition {
		return symbols[entry : entry+1]
	}
	pair := slices.Index(p.classOf, entry)
	for ; pair >= len(symbols)-1-first; first++ {
		pair -= len(symbols) - 1 - first
	}
	return symbols[first:first+1] + symbols[first+1+pair:first+2+pair]
}

// Assign gives the nodes of class k the process of the k'th model, in every partition, and holds them all.
func (m *Model) Assign(classes []int, processes []*models.Model) {
	var vectors [models.Aspects][][]float64
	for _, model := range processes {
		_, frequencies := model.RateMatrix()
		classOf, rates, _ := model.ExchangeClasses()
		for aspect, vector := range [...][]float64{frequencies, pick(nil, rates, classOf)} {
			vectors[aspect] = append(vectors[aspect], vector)
		}
	}
	for i := range m.Parts {
		for aspect := range models.Aspects {
			m.hold(i, aspect, vectors[aspect], slices.Clone(classes))
		}
	}
	m.Update()
}

// hold fixes a partition's vectors. Exchange rates have an entry for every pair of states.
func (m *Model) hold(i int, aspect models.Aspect, vectors [][]float64, of []int) {
	v, p := Vectors{Of: of, Held: len(vectors)}, m.partitions[i]
	for _, vector := range vectors {
		v.Logs = append(v.Logs, Logs(vector))
	}
	if m.Parts[i].Vectors[aspect] = v; aspect == models.Exchange {
		p.classOf, _ = pairsInUse(slices.Repeat([]float64{1}, len(vectors[0])))
	}
	clear(p.processes)
}

// Snapshot returns a copy of the model's state.
func (m *Model) Snapshot() State { return State{m.Clone(), m.State(), m.Shape} }

// Restore puts the model in a state that it, or one of the same data, has been in.
func (m *Model) Restore(s State) {
	m.Tree.Restore(s.Topology)
	m.Values, m.Shape = s.Clone(), s.Shape
	m.Orient()
	m.Update()
}

// Update brings the processes and the engine up to date with Values and the root.
func (m *Model) Update() {
	var shares []float64
	if m.Shares != nil {
		shares = Simplex(nil, m.Shares)
	}
	for i, p := range m.partitions {
		own := &m.Parts[i]
		if shares != nil {
			p.Rate = max(shares[i], least) / p.share
		}
		p.Model.SetParameters(own.SiteRates)
		wasFixed := p.FixedProcesses
		p.FixedProcesses = !slices.ContainsFunc(own.Vectors[:], func(v Vectors) bool { return v.IsFree(len(v.Logs) - 1) })
		if !wasFixed || !p.FixedProcesses {
			clear(p.processes)
		}
		for edge := range p.Processes {
			p.Processes[edge] = p.process(own, edge)
		}
		compositions := &own.Vectors[models.Composition]
		p.RootFrequencies = floored(nil, compositions.Logs[compositions.Of[m.RootNode()]])
	}
	if m.engine != nil {
		m.engine.Root = m.Root
		m.engine.Refresh()
	}
}

// UpdateEdge is Update when only an edge's entries in Of have changed.
func (m *Model) UpdateEdge(edge topology.Edge) {
	for i, p := range m.partitions {
		p.Processes[edge] = p.process(&m.Parts[i], int(edge))
	}
	if m.engine != nil {
		m.engine.RefreshEdge(edge)
	}
}

// floored is Simplex with no entry below least.
func floored(dst, logs []float64) []float64 {
	vector := Simplex(dst, logs)
	for i, x := range vector {
		vector[i] = max(x, least)
	}
	return vector
}

func (p *partition) process(own *Part, node int) *models.Process {
	compositions, rates := &own.Vectors[models.Composition], &own.Vectors[models.Exchange]
	key := [models.Aspects]int{compositions.Of[node], rates.Of[node]}
	process := p.processes[key]
	if process == nil {
		var err error
		// Few states need no memory but the stack's.
		var byClass, byPair, frequencies [6]float64
		exchange := pick(byPair[:0], floored(byClass[:], rates.Logs[key[1]]), p.classOf)
		if process, err = models.NewProcess(exchange, floored(frequencies[:], compositions.Logs[key[0]])); err != nil {
			panic(err) // finite logarithms always make a process
		}
		p.processes[key] = process
	}
	return process
}

// Partitions lists every Partition.
func (m *Model) Partitions() (all []*likelihood.Partition) {
	for i := range m.partitions {
		all = append(all, m.Partition(i))
	}
	return all
}

func (m *Model) newEngine(t *topology.Tree, precision kernel.Precision) *likelihood.Engine {
	o := m.options
	o.Root, o.Precision = m.Root, precision
	o.MessageBytes = 0 // proposals come from all over the tree
	return likelihood.New(t, m.Partitions(), o)
}

// ExactEngine returns an engine in float64 for the model as it now is.
func (m *Model) ExactEngine() *likelihood.Engine {
	return m.newEngine(topology.Restored(m.State()), kernel.Double)
}

// Engine returns the engine that follows the model.
func (m *Model) Engine() *likelihood.Engine {
	if m.engine == nil {
		m.engine = m.newEngine(m.Tree.Tree, m.options.Precision)
	}
	m.engine.Root = m.Root
	return m.engine
}

// Exact returns the log-likelihood in float64, and that of each pattern, partition after partition.
func (m *Model) Exact() (value float64, patterns []float64) {
	engine := m.ExactEngine()
	patterns = engine.Sites()
	return floats.Dot(patterns, engine.Weights()), patterns
}

// FreeParameters counts the values that are estimated, with the branches.
func (m *Model) FreeParameters() int {
	count := len(m.Branches()) + max(len(m.Shares)-1, 0)
	for _, own := range m.Parts {
		count += len(own.SiteRates)
		for _, v := range own.Vectors {
			count += (len(v.Logs) - v.Held) * (len(v.Logs[0]) - 1)
		}
	}
	return count
}

// Bytes estimates the memory of a model of d with a process on every branch.
func Bytes(d *alignment.Dataset) int64 {
	memory := likelihood.SearchMemory(d)
	total := memory.Fixed + memory.All*3/2 // no category is dropped
	for _, part := range d.Parts {
		states := int64(part.Alphabet.States)
		total += 2 * int64(len(d.Taxa)) * 8 * states * states * (states + 16)
	}
	return total
}
