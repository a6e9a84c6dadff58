package cli

import (
	"math/rand/v2"
	"slices"

	"phylo/internal/branchwise"
	"phylo/internal/fault"
	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/simulate"
	"phylo/internal/tree"
)

// loadSaved takes the tree and the model from a result that has a heterogeneous one.
func (s *simulation) loadSaved() (*models.Model, error) {
	f := &s.varying
	if len(f.saved.Partitions) != 1 {
		return nil, fault.At(f.file, 0, "this model has %d partitions, and simulate takes one from a result; fit each on its own", len(f.saved.Partitions))
	}
	own, err := f.saved.ParseTree(f.file)
	if err != nil {
		return nil, err
	}
	m, err := f.saved.Load(f.file, nil, own.TipNames(), nil, likelihood.Options{})
	if err != nil {
		return nil, err
	}
	s.alphabet, s.given, s.inputs = m.Partition(0).Model.Alphabet(), own, append(s.inputs, f.file)
	return m.Partition(0).Model, nil
}

// checkVarying refuses heterogeneity that leaves the branches' values open, or that cannot go with the other flags.
func (s *simulation) checkVarying(given func(flag string) bool) error {
	f := &s.varying
	switch {
	case f.saved != nil && (given("taxa") || given("partitions")):
		return fault.At(f.file, 0, "this model belongs to its own tree and sites; leave --taxa and -p out")
	case f.varies() && simulate.IsM8(s.modelText):
		return fault.Input("M8 cannot change over the tree; use a model of nucleotides")
	}
	for aspect, sharing := range f.heterogeneity {
		if sharing.Form != models.Constant && sharing.Concentrations[0] == 0 {
			return fault.Input("%s leaves the branches' values open; draw them by giving concentrations, as in +ND%cH2{30,60}, or set them with --class-model", f.heterogeneity, "CR"[aspect])
		}
	}
	return nil
}

// change returns how a block with this homogeneous model evolves over t.
func (s *simulation) change(base *models.Model, t *tree.Tree, rng *rand.Rand) (simulate.Evolution, error) {
	m, err := s.varyingModel(base, t, rng)
	if err != nil {
		return simulate.Evolution{}, err
	}
	if s.json && s.folder == "" && len(s.models) == 1 {
		s.drawn = m.Save(t.TipNames())
	}
	taxonOf, err := t.MatchTaxa(t.TipNames(), true)
	return m.Evolution(0, t, taxonOf), err
}

// varyingModel returns a heterogeneous model on t, whose tips are its taxa.
func (s *simulation) varyingModel(base *models.Model, t *tree.Tree, rng *rand.Rand) (*branchwise.Model, error) {
	f, names := &s.varying, t.TipNames()
	t = t.Without(nil)
	taxonOf, err := t.MatchTaxa(names, true)
	if err != nil {
		return nil, err
	}
	rooted := branchwise.NewTree(t, taxonOf, len(names), false)
	if f.saved != nil {
		return f.saved.Load(f.file, rooted, names, nil, likelihood.Options{})
	}
	m := branchwise.New(rooted, []*likelihood.Partition{{Model: base, Rate: 1}}, likelihood.Options{})
	classes, err := f.classes.classes(rooted, s.marks, names, nil)
	if err != nil {
		return nil, err
	}
	processes, err := f.processes(base.Alphabet(), classes)
	if err != nil {
		return nil, err
	}
	if classes != nil {
		m.Assign(classes, slices.Concat([]*models.Model{base}, processes))
	}
	for aspect, sharing := range f.heterogeneity {
		if sharing.Form == models.Shrunk {
			m.Draw(models.Aspect(aspect), sharing.Concentrations, rng)
		}
	}
	return m, nil
}
