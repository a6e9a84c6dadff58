package cli

import (
	"math/rand/v2"
	"slices"

	"phylo/internal/alphabet"
	"phylo/internal/branchwise"
	"phylo/internal/fault"
	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/run"
	"phylo/internal/simulate"
	"phylo/internal/tree"
)

// loadSaved takes the tree, unless one was given, and the rates among sites from a result with a heterogeneous model.
func (s *simulation) loadSaved() (err error) {
	f := &s.varying
	if len(f.saved.Partitions) != 1 {
		return fault.At(f.file, 0, "this model has %d partitions, and simulate makes one; fit each on its own", len(f.saved.Partitions))
	}
	own, err := f.saved.ParseTree(f.file)
	if err != nil {
		return err
	}
	m, err := f.saved.Load(f.file, nil, own.TipNames(), nil, likelihood.Options{})
	if err != nil {
		return err
	}
	s.model, s.given, s.inputs = m.Partition(0).Model, own, append(s.inputs, f.file)
	return nil
}

// checkVarying refuses heterogeneity that leaves the branches' values open.
func (s *simulation) checkVarying() error {
	for aspect, sharing := range s.varying.heterogeneity {
		if sharing.Form != models.Constant && sharing.Concentrations[0] == 0 {
			return fault.Input("%s leaves the branches' values open; draw them by giving concentrations, as in +ND%cH2{30,60}, or set them with --class-model", s.varying.heterogeneity, "CR"[aspect])
		}
	}
	return nil
}

// varyingModel returns a replicate's heterogeneous model on t, whose tips are its taxa.
func (s *simulation) varyingModel(t *tree.Tree, replicate int) (*branchwise.Model, error) {
	if err := simulate.CheckLengths(t); err != nil {
		return nil, err
	}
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
	m := branchwise.New(rooted, []*likelihood.Partition{{Model: s.model, Rate: 1}}, likelihood.Options{})
	classes, err := f.classes.classes(rooted, s.marks, names, nil)
	if err != nil {
		return nil, err
	}
	processes, err := f.processes(s.model.Alphabet(), classes)
	if err != nil {
		return nil, err
	}
	if classes != nil {
		m.Assign(classes, slices.Concat([]*models.Model{s.model}, processes))
	}
	for aspect, sharing := range f.heterogeneity {
		if sharing.Form == models.Shrunk {
			m.Draw(models.Aspect(aspect), sharing.Concentrations, run.Stream(s.seed, "simulated vectors", 2*replicate+aspect))
		}
	}
	return m, nil
}

func (s *simulation) varyingSequences(t *tree.Tree, replicate int, rng *rand.Rand) (names []string, rows [][]alphabet.Code, err error) {
	m, err := s.varyingModel(t, replicate)
	if err == nil {
		rows, err = m.Simulate(0, s.sites, rng)
	}
	return t.TipNames(), rows, err
}

// varyingValues returns the heterogeneous model of the first replicate, or nil if there is none.
func (s *simulation) varyingValues(t *tree.Tree) *branchwise.Saved {
	if !s.varying.varies() {
		return nil
	}
	m, _ := s.varyingModel(t, 1) // which has been simulated from
	return m.Save(t.TipNames())
}

// modelName gives the model with its values, or else the file that has them.
func (s *simulation) modelName() string {
	if s.varying.saved != nil {
		return s.varying.file
	}
	return s.model.String() + s.varying.heterogeneity.String()
}
