package branchwise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/models"
	"phylo/internal/topology"
)

// Vectors are a partition's compositions or exchange rates, and who has which.
// Every vector lies on a simplex, and is kept as logarithms of any scale.
type Vectors struct {
	Logs [][]float64
	// Of gives each node its vector, which governs the branch above it. The root's
	// exchange rates and the vectors of absent edges count for nothing.
	Of []int
	// Held is how many of the first vectors are fixed. It applies to Reference, if there is one.
	Held int
	// Under the form Shrunk, each vector is Dirichlet with the parameters
	// Concentration × Reference, the concentration being that of leaves or of inner nodes.
	Reference      []float64 `json:",omitempty"`
	Concentrations [2]float64
}

// IsFree reports whether vector k is estimated.
func (v *Vectors) IsFree(k int) bool { return k >= v.Held || v.Reference != nil }

// Part is the values of one partition.
type Part struct {
	Vectors [models.Aspects]Vectors
	// SiteRates are the free parameters of the rates among sites, as models.Model takes them.
	SiteRates []float64
}

// Values are all of a model's but the tree.
type Values struct {
	Parts []Part
	// Shares are the logarithms of each partition's share of the substitutions.
	// There are none if the partitions' rates are fixed.
	Shares []float64
}

// Clone returns a copy that shares nothing.
func (v Values) Clone() Values {
	clone := Values{slices.Clone(v.Parts), slices.Clone(v.Shares)}
	for i := range clone.Parts {
		p := &clone.Parts[i]
		p.SiteRates = slices.Clone(p.SiteRates)
		for aspect := range p.Vectors {
			own := &p.Vectors[aspect]
			own.Logs = slices.Collect(slices.Chunk(slices.Concat(own.Logs...), len(own.Logs[0])))
			own.Of, own.Reference = slices.Clone(own.Of), slices.Clone(own.Reference)
		}
	}
	return clone
}

// State is all that changes in a Model, in a form that checkpoints can hold.
type State struct {
	Values
	Topology topology.State
	Shape
}

// Simplex writes the vector that logs stands for to dst, or to a new slice if that is too short.
func Simplex(dst, logs []float64) []float64 {
	if len(dst) < len(logs) {
		dst = make([]float64, len(logs))
	}
	sum, largest := 0.0, logs[0]
	for _, x := range logs {
		if x > largest {
			largest = x
		}
	}
	for i, x := range logs {
		dst[i] = math.Exp(x - largest)
		sum += dst[i]
	}
	for i := range logs {
		dst[i] /= sum
	}
	return dst[:len(logs)]
}

// Logs returns the logarithms of a vector of any scale, which may hold zeros.
func Logs(vector []float64) []float64 {
	logs, sum := make([]float64, len(vector)), floats.Sum(vector)
	for i, x := range vector {
		logs[i] = math.Log(max(x/sum, least))
	}
	return logs
}

// Normalise shifts logs so that the vector sums to 1.
func Normalise(logs []float64) { floats.AddConst(-floats.LogSumExp(logs), logs) }

// Nodes lists the nodes at which an aspect counts.
func (t *Tree) Nodes(aspect models.Aspect) (nodes []int) {
	for edge, absent := range t.Absent {
		if !absent {
			nodes = append(nodes, edge)
		}
	}
	if aspect == models.Composition {
		nodes = append(nodes, t.RootNode())
	}
	return nodes
}

// Allocate gives each node the class in of. A class starts from the vector that its
// first node had, and the held one stays as it is. No class may be empty.
func (v *Vectors) Allocate(of []int, nodes []int) {
	logs := make([][]float64, slices.Max(of)+1)
	for class := range min(v.Held, len(logs)) {
		logs[class] = v.Logs[class]
	}
	for _, node := range nodes {
		if logs[of[node]] == nil {
			logs[of[node]] = slices.Clone(v.Logs[v.Of[node]])
		}
	}
	for class := range logs {
		if logs[class] == nil { // only the root has it, and has no exchange rates
			logs[class] = slices.Clone(v.Logs[0])
		}
	}
	v.Logs, v.Of = logs, slices.Clone(of)
}

// Separate gives each of the nodes a free copy of its vector, in the order of the nodes.
func (v *Vectors) Separate(nodes []int) {
	logs, of := make([][]float64, len(nodes)), make([]int, len(v.Of))
	for k, node := range nodes {
		logs[k], of[node] = slices.Clone(v.Logs[v.Of[node]]), k
	}
	v.Logs, v.Of, v.Held = logs, of, 0
}

// Mean returns the mean over the nodes of a partition's vectors of one aspect.
func (m *Model) Mean(i int, aspect models.Aspect) []float64 {
	v, nodes := &m.Parts[i].Vectors[aspect], m.Nodes(aspect)
	if len(v.Logs) == 1 {
		return Simplex(nil, v.Logs[0])
	}
	mean, vector := make([]float64, len(v.Logs[0])), make([]float64, len(v.Logs[0]))
	for _, node := range nodes {
		floats.AddScaled(mean, 1/float64(len(nodes)), Simplex(vector, v.Logs[v.Of[node]]))
	}
	return mean
}
