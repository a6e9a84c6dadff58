package branchwise

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
	"phylo/internal/fault"
	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/split"
	"phylo/internal/tree"
)

// Saved is a model with all its values, as results hold it and -m reads it back.
type Saved struct {
	// Tree is rooted where the model is. Its nodes are counted in preorder, from the root.
	Tree       string           `json:"tree"`
	Partitions []SavedPartition `json:"partitions"`
}

// SavedPartition is one partition's part of Saved.
type SavedPartition struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Ranges lists the partition's sites, unless it has them all.
	Ranges string `json:"ranges,omitempty"`
	// States gives the order of a composition. Exchange rates are the upper triangle, row by row.
	States       string       `json:"states"`
	Rate         float64      `json:"rate"`
	SiteRates    string       `json:"site_rates"`
	Compositions SavedVectors `json:"compositions"`
	Exchange     SavedVectors `json:"exchange_rates"`
}

// SavedVectors lists vectors that sum to 1, and says which of them each node has.
type SavedVectors struct {
	Vectors [][]float64 `json:"vectors"`
	OfNode  []int       `json:"of_node"`
}

// Save describes the model, given the names of its taxa.
func (m *Model) Save(names []string) *Saved {
	named, nodeOf := m.Named(names)
	saved := &Saved{Tree: named.Newick()}
	for i, p := range m.partitions {
		a := p.Model.Alphabet()
		own := SavedPartition{Type: alignment.TypeName(a.Type), States: a.Symbols[:a.States], Rate: p.Rate, SiteRates: p.Model.SiteTerms()}
		if p.Patterns != nil {
			own.Name = p.Patterns.Name
		}
		for aspect, dst := range own.vectors() {
			v := &m.Parts[i].Vectors[aspect]
			for _, logs := range v.Logs {
				vector := floored(nil, logs)
				if models.Aspect(aspect) == models.Exchange {
					vector = pick(nil, vector, p.classOf)
				}
				dst.Vectors = append(dst.Vectors, vector)
			}
			for _, node := range nodeOf {
				dst.OfNode = append(dst.OfNode, v.Of[node])
			}
		}
		saved.Partitions = append(saved.Partitions, own)
	}
	return saved
}

func (p *SavedPartition) vectors() [models.Aspects]*SavedVectors {
	return [...]*SavedVectors{&p.Compositions, &p.Exchange}
}

// Alphabet returns the states that the partition is for.
func (p *SavedPartition) Alphabet() (*alphabet.Alphabet, error) {
	switch kind, _ := alignment.TypeNamed(p.Type); {
	case kind == alphabet.DNA:
		return alphabet.Nucleotides(), nil
	case kind == alphabet.Protein:
		return alphabet.AminoAcids(), nil
	case kind == alphabet.Standard && len(p.States) >= 2 && len(p.States) <= models.MaxStates:
		return alphabet.Characters(p.States), nil
	}
	return nil, fmt.Errorf("%.40q with the states %.40q is no type of data", p.Type, p.States)
}

// Load returns the saved model with every value held, on t or, if that is nil, on its
// own tree. The taxa are t's. Data has the partitions, or is nil for a simulation.
// Errors are input errors about the file.
func (s *Saved) Load(file string, t *Tree, taxa []string, data []*alignment.Patterns, o likelihood.Options) (*Model, error) {
	m, err := s.load(file, t, taxa, data, o)
	if err != nil && !fault.IsInput(err) {
		err = fault.At(file, 0, "%w", err)
	}
	return m, err
}

// ParseTree returns the tree that the model is on.
func (s *Saved) ParseTree(file string) (*tree.Tree, error) {
	trees, err := tree.Parse(file, []byte(s.Tree))
	if err != nil {
		return nil, err
	}
	if own := trees[0]; own.Len() < 3 || !own.HasLengths() || own.Without(nil).Len() != own.Len() {
		return nil, fault.At(file, 0, "the heterogeneous model's tree needs two taxa, a length on every branch, and no node with one child")
	}
	return trees[0], nil
}

func (s *Saved) load(file string, t *Tree, taxa []string, data []*alignment.Patterns, o likelihood.Options) (*Model, error) {
	own, err := s.ParseTree(file)
	if err != nil {
		return nil, err
	}
	taxonOf, err := own.MatchTaxa(taxa, true)
	if err != nil {
		return nil, err
	}
	if t == nil {
		t = NewTree(own, taxonOf, len(taxa), false)
	}
	places, err := t.places(own, taxonOf)
	if err != nil {
		return nil, err
	}
	if len(s.Partitions) == 0 || data != nil && len(data) != len(s.Partitions) {
		return nil, fmt.Errorf("the model has %d partitions, but the data have %d; give the same -p as when it was fitted", len(s.Partitions), max(len(data), 1))
	}
	partitions := make([]*likelihood.Partition, len(s.Partitions))
	for i := range partitions {
		if partitions[i], err = s.Partitions[i].start(own.Len()); err != nil {
			return nil, err
		}
		if a := partitions[i].Model.Alphabet(); data != nil {
			if partitions[i].Patterns = data[i]; a.Type != data[i].Alphabet.Type || a.States != data[i].Alphabet.States {
				return nil, fmt.Errorf("the model is for %s data with the states %s, which these are not", s.Partitions[i].Type, s.Partitions[i].States)
			}
			if partitions[i].Model.Ascertained() {
				partitions[i].Patterns, _ = data[i].WithoutConstant()
			}
		}
	}
	o.SharedRate = true
	m := New(t, partitions, o)
	for i := range m.Parts {
		for aspect, saved := range s.Partitions[i].vectors() {
			of := make([]int, len(places))
			for node, place := range places {
				of[node] = saved.OfNode[place]
			}
			m.hold(i, models.Aspect(aspect), saved.Vectors, of)
		}
	}
	m.Update()
	return m, nil
}

// places returns, for each node of t, the node of source that has the same taxa below it.
func (t *Tree) places(source *tree.Tree, taxonOf []int) ([]int, error) {
	keys, clades := CladeKeys(source, taxonOf), t.Clades()
	places, nodeWith := make([]int, t.RootNode()+1), make(map[split.Key]int, len(keys))
	for node, key := range keys {
		nodeWith[key] = node
	}
	branches := t.Branches()
	same := len(branches) == source.Len()-1
	for _, e := range branches {
		places[e] = nodeWith[clades[e]]
		same = same && places[e] > 0
	}
	if !same {
		return nil, errors.New("this heterogeneous model belongs to the branches of its own rooted tree, and the tree given differs; " +
			"to compare trees, give them all to phylo hetero fit")
	}
	return places, nil
}

// start checks the partition, and returns one with its rates among sites.
func (p *SavedPartition) start(nodes int) (*likelihood.Partition, error) {
	a, err := p.Alphabet()
	if err != nil {
		return nil, err
	}
	matrix := map[alphabet.Type]string{alphabet.DNA: "JC", alphabet.Protein: "Poisson", alphabet.Standard: "MK"}[a.Type]
	model, err := models.Parse(matrix+p.SiteRates, a, nil)
	if err != nil {
		return nil, err
	}
	if !(p.Rate > 0 && p.Rate < 1e9) {
		return nil, errors.New("a partition's rate must be positive")
	}
	for aspect, saved := range p.vectors() {
		size := [...]int{a.States, a.States * (a.States - 1) / 2}[aspect]
		misfits := func(v []float64) bool {
			return len(v) != size || slices.Min(v) < 0 || slices.Max(v) == 0 || slices.Max(v) > math.MaxFloat32
		}
		if len(saved.OfNode) != nodes || slices.Min(saved.OfNode) < 0 || slices.Max(saved.OfNode) >= len(saved.Vectors) || slices.ContainsFunc(saved.Vectors, misfits) {
			return nil, fmt.Errorf("the model needs vectors of %d numbers, none negative, and the number of one for each of its %d nodes", size, nodes)
		}
	}
	return &likelihood.Partition{Model: model, Rate: p.Rate}, nil
}
