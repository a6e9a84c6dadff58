package cli

import (
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"

	"phylo/internal/alphabet"
	"phylo/internal/branchwise"
	"phylo/internal/fault"
	"phylo/internal/models"
	"phylo/internal/problem"
)

// varyingFlags are how simulate and evaluate are given a model that changes over the tree.
type varyingFlags struct {
	classes     classFlags
	classModels []string

	// What -m held: terms beside its homogeneous model, or the path of a result that has such a model.
	heterogeneity models.Heterogeneity
	saved         *branchwise.Saved
	file          string
}

func (f *varyingFlags) register(cmd *cobra.Command) {
	f.classes.register(cmd)
	cmd.Flags().StringArrayVar(&f.classModels, "class-model", nil, "the `matrix` and frequencies of class 1, then of class 2 and so on, such as 'HKY{2}+F{0.1,0.4,0.4,0.1}'")
}

// read takes what is heterogeneous out of a model string, and returns the rest.
func (f *varyingFlags) read(text string) (rest string, err error) {
	if !problem.IsSaved(text) {
		rest, f.heterogeneity, err = models.SplitHeterogeneity(text)
		if err == nil && f.classModels != nil && f.heterogeneity != (models.Heterogeneity{}) {
			err = fault.Input("--class-model says how the model changes; leave %s out of -m", f.heterogeneity)
		}
		return rest, err
	}
	result, err := problem.ReadSaved(text)
	if err != nil || result.Heterogeneous == nil {
		return text, err
	}
	if f.file = text; json.Unmarshal(result.Heterogeneous, &f.saved) != nil || f.saved == nil {
		return "", fault.At(text, 0, "the heterogeneous model in this file is damaged; give -m the JSON result of phylo hetero fit or mcmc")
	}
	if len(f.classModels)+len(f.classes.named) > 0 {
		return "", fault.At(text, 0, "this model already says which branch has what; leave --branch, --clade and --class-model out")
	}
	return "", nil
}

// varies reports whether anything was given that changes over the tree.
func (f *varyingFlags) varies() bool {
	return f.saved != nil || len(f.classModels)+len(f.classes.named) > 0 || f.heterogeneity != (models.Heterogeneity{})
}

// processes reads --class-model, which must give a model for each class but the first.
func (f *varyingFlags) processes(a *alphabet.Alphabet, classes []int) (processes []*models.Model, err error) {
	if named := slices.Max(append([]int{0}, classes...)); named != len(f.classModels) {
		return nil, fault.Input("there are %d named classes of branches, and %d of --class-model; give one for each --branch, --clade or mark (#1, $1) in the tree", named, len(f.classModels))
	}
	for _, text := range f.classModels {
		model, err := models.Parse(text, a, nil)
		switch {
		case err != nil:
			return nil, err
		case model.SiteTerms() != "":
			return nil, fault.Input("--class-model %s has rates among sites, which are the same all over the tree; give them in -m", text)
		case model.FreeParameters() > 0:
			return nil, fault.Input("--class-model %s leaves values open; give them in braces, as in 'HKY{2}+F{0.1,0.4,0.4,0.1}'", text)
		}
		processes = append(processes, model)
	}
	return processes, nil
}
