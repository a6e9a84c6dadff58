package problem

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
	"phylo/internal/fault"
	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/run"
)

// manySites is the least number of sites, none of them constant, that cannot be chance.
const manySites = 50

// IsAuto reports whether a model string asks for a model to be selected.
func IsAuto(text string) bool {
	return strings.EqualFold(text, "auto") || strings.EqualFold(text, "MFP")
}

// OnlyVariable reports whether the data of one type look like SNPs or morphological
// characters, from which the constant sites were left out.
func OnlyVariable(d *alignment.Dataset, kind alphabet.Type) bool {
	sites, informative, manyStates := 0, 0, 0
	for _, part := range d.Parts {
		if part.Alphabet.Type != kind {
			continue
		}
		if !part.Varies() {
			return false
		}
		sites += len(part.Columns) - part.EmptySites()
		ownInformative, ownManyStates := part.Variability()
		informative, manyStates = informative+ownInformative, manyStates+ownManyStates
	}
	// With thousands of taxa every site varies of itself. Then, unlike SNPs, most have
	// several states and hardly any is nearly constant.
	saturated := 2*manyStates > sites && 100*informative >= 99*sites
	return kind == alphabet.Standard && sites > 0 || kind == alphabet.DNA && sites >= manySites && !saturated
}

func defaultModel(kind alphabet.Type, onlyVariable, plain bool) string {
	switch {
	case kind == alphabet.Protein:
		return "LG+G4"
	case kind == alphabet.Standard && onlyVariable:
		return "MK+G4+ASC"
	case kind == alphabet.Standard:
		return "MK+G4"
	case onlyVariable:
		return "GTR+FO+G4+ASC"
	case plain:
		return "GTR+FO+G4"
	}
	return "GTR+FO+I+G4"
}

// chooseModels gives each partition its file's model, or else the given one, or else a default.
func (p *Problem) chooseModels(given string, plain bool, reporter run.Reporter) error {
	d := p.Data
	onlyVariable := map[alphabet.Type]bool{}
	for _, kind := range []alphabet.Type{alphabet.DNA, alphabet.Standard} {
		onlyVariable[kind] = OnlyVariable(d, kind)
	}
	// Among mixed data, a model is meant for the partitions of its own type.
	givenFor := alphabet.Auto
	if a, err := models.AlphabetOf(given); err == nil && slices.ContainsFunc(d.Parts, func(part *alignment.Patterns) bool { return part.Alphabet.Type == a.Type }) {
		givenFor = a.Type
	}
	var errs []error
	var overruled []string
	var dropped []int
	for i, part := range d.Parts {
		kind, text := part.Alphabet.Type, part.Model
		if given != "" && (givenFor == alphabet.Auto || givenFor == kind) {
			if text == "" {
				text = given
			} else if !strings.EqualFold(text, given) {
				overruled = append(overruled, part.Name)
			}
		}
		byDefault := text == "" || IsAuto(text)
		if IsAuto(text) || text == "" && kind != alphabet.DNA && !plain {
			p.Unchosen = append(p.Unchosen, i)
		}
		if byDefault {
			text = defaultModel(kind, onlyVariable[kind], plain)
		}
		model, sites, err := p.parse(i, text)
		if err != nil {
			if len(d.Parts) > 1 && text != given {
				err = fmt.Errorf("partition %s: %w", part.Name, err)
			}
			if !slices.ContainsFunc(errs, func(e error) bool { return e.Error() == err.Error() }) {
				errs = append(errs, err)
			}
			continue
		}
		dropped = append(dropped, sites...)
		p.Partitions = append(p.Partitions, &likelihood.Partition{Model: model, Rate: 1})
		if first := !slices.ContainsFunc(d.Parts[:i], func(o *alignment.Patterns) bool { return o.Alphabet.Type == kind }); first && onlyVariable[kind] {
			if byDefault {
				reporter.Notef("Note: no %s site is constant, so the model gets +ASC, the correction for data that hold only variable sites.", alignment.TypeName(kind))
			} else if !model.Ascertained() {
				reporter.Warnf("no %s site is constant; if only variable sites were kept, branches will be too long unless the model has +ASC", alignment.TypeName(kind))
			}
		}
	}
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	if len(overruled) > 0 {
		reporter.Warnf("-m %s is not used where the partition file names a model of its own: %s", given, List(overruled))
	}
	if slices.Sort(dropped); len(dropped) > 0 {
		reporter.Warnf("+ASC needs every site to vary, so %d that one state could explain are left out: %s", len(dropped), alignment.FormatSites(dropped))
	}
	return nil
}

// parse reads a partition's model. Under +ASC it drops the constant sites, and returns their numbers.
func (p *Problem) parse(i int, text string) (model *models.Model, dropped []int, err error) {
	part := p.Data.Parts[i]
	if model, err = models.Parse(text, part.Alphabet, part.Counts); err != nil || !model.Ascertained() {
		return model, nil, err
	}
	if part.ConstantSites() == len(part.Columns) {
		return nil, nil, fault.Input("the model %s has +ASC, which needs variable sites, and there are none; leave +ASC out", text)
	}
	part, dropped = part.WithoutConstant()
	p.Data.Parts[i] = part
	model, err = models.Parse(text, part.Alphabet, part.Counts)
	return model, dropped, err
}
