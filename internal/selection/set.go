package selection

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
	"phylo/internal/fault"
	"phylo/internal/models"
	"phylo/internal/run"
)

// maxListed is the most models that a user's list may have, since each is compared with every other.
const maxListed = 2000

// Set says which models are candidates. The zero value is the default: those
// of "all", less any that can be seen to have no chance without fitting them.
type Set struct {
	named namedSet
	list  []listed
}

// namedSet is every process under every kind of rates among sites.
type namedSet struct {
	name      string
	kind      alphabet.Type // Auto for any
	matrices  string        // all of the data's type if empty
	classical bool          // without +R
}

type listed struct {
	text  string
	model *models.Model // for no data in particular
}

func namedSets() []namedSet {
	return []namedSet{
		{name: "24", kind: alphabet.DNA, matrices: "JC F81 K80 HKY SYM GTR", classical: true},
		{name: "88", kind: alphabet.DNA, classical: true},
		{name: "all"},
		{name: "protein", kind: alphabet.Protein},
		{name: "nuclear", kind: alphabet.Protein, matrices: "LG WAG JTT JTTDCMut Dayhoff DCMut Blosum62 VT PMB Q.pfam Q.pfam_gb Q.LG Q.bird Q.insect Q.mammal Q.plant Q.yeast"},
		{name: "mitochondrial", kind: alphabet.Protein, matrices: "mtREV mtMAM mtART mtZOA mtMet mtVer mtInv"},
		{name: "viral", kind: alphabet.Protein, matrices: "rtREV HIVb HIVw FLU FLAVI"},
		{name: "morphological", kind: alphabet.Standard},
	}
}

// ParseSet reads the name of a set, or models separated by commas. An empty text is the default set.
func ParseSet(text string) (Set, error) {
	var names []string
	for _, named := range namedSets() {
		if names = append(names, named.name); strings.EqualFold(text, named.name) {
			return Set{named: named}, nil
		}
	}
	var s Set
	if text == "" {
		return s, nil
	}
	texts := alignment.SplitOutsideBraces(text, ',')
	if len(texts) > maxListed {
		return s, fault.Input("--models lists %d models; the limit is %d", len(texts), maxListed)
	}
	var errs []error
	for _, text := range texts {
		text = strings.TrimSpace(text)
		a, err := models.AlphabetOf(text)
		var model *models.Model
		if err == nil {
			model, err = models.Parse(text, a, nil)
		}
		s.list, errs = append(s.list, listed{text, model}), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return s, fault.Input("--models takes models separated by commas, or one of %s: %w", strings.Join(names, ", "), err)
	}
	return s, nil
}

// String identifies the set, and the content of any matrix files in it.
func (s Set) String() string {
	if s.list == nil {
		return s.named.name
	}
	return run.Digest(func(w io.Writer) {
		for _, l := range s.list {
			_, _ = fmt.Fprintln(w, l.text, l.model)
		}
	})
}

// Files returns the matrix files that the set was read from.
func (s Set) Files() (paths []string) {
	for _, l := range s.list {
		paths = append(paths, l.model.File())
	}
	return paths
}

// standIn returns the model to prepare the data with, which settles whether they get +ASC.
// A list and the sets of 24 and 88 are taken as written; the others leave it to the data.
func (s Set) standIn(kind alphabet.Type) string {
	if i := slices.IndexFunc(s.list, func(l listed) bool { return l.model.Ascertained() && l.model.Alphabet().Type == kind }); i >= 0 {
		return s.list[i].text
	}
	if s.covers(kind) && (s.list != nil || s.named.classical) {
		rich, _ := fixedModels(kind, false)
		return rich
	}
	return "auto"
}

// covers reports whether the set speaks of data of some type. Those of other types get the default.
func (s Set) covers(kind alphabet.Type) bool {
	if s.list != nil {
		return slices.ContainsFunc(s.list, func(l listed) bool { return l.model.Alphabet().Type == kind })
	}
	return s.named.kind == alphabet.Auto || s.named.kind == kind
}

// field is the candidates for one partition.
type field struct {
	data        *alignment.Patterns
	ascertained bool
	candidates  []*candidate
	// growing lists the processes that get +R, with as many categories as prove useful.
	growing []string
	maySkip bool
}

// field returns the candidates for a partition. DT gives every model some weight, so if it is named none is skipped.
func (c Choices) field(data *alignment.Patterns, ascertained bool) (*field, error) {
	f, err := c.Models.field(data, ascertained)
	f.maySkip = f.maySkip && !slices.Contains(c.Criteria, DT)
	return f, err
}

// field returns the candidates for some data. Either all have +ASC or none has, so that they compare.
func (s Set) field(data *alignment.Patterns, ascertained bool) (*field, error) {
	kind := data.Alphabet.Type
	if !s.covers(kind) {
		s = Set{}
	}
	f := &field{data: data, ascertained: ascertained, maySkip: s.list == nil && s.named.name == ""}
	if s.list != nil {
		var errs []error
		for _, l := range s.list {
			if l.model.Alphabet().Type == kind {
				errs = append(errs, f.addListed(l))
			}
		}
		return f, errors.Join(errs...)
	}
	processes := s.named.processes(data.Alphabet)
	if !s.named.classical {
		f.growing = processes
	}
	f.addGrid(processes, "", "+I", "+G4", "+I+G4")
	return f, nil
}

// processes returns the matrices, each with its choices of frequencies.
func (n namedSet) processes(a *alphabet.Alphabet) (processes []string) {
	matrices := strings.Fields(n.matrices)
	if len(matrices) == 0 {
		matrices = models.Names(a.Type)
	}
	switch {
	case a.Type == alphabet.DNA:
		return matrices
	case a.Type == alphabet.Standard && a.States == 2:
		return []string{"MK", "GTR2"}
	case a.Type == alphabet.Standard: // the states' labels mean nothing across characters, so neither would frequencies
		return []string{"MK", "ORDERED"}
	}
	for _, matrix := range matrices {
		if matrix != "Poisson" && matrix != "GTR20" {
			processes = append(processes, matrix, matrix+"+F")
		}
	}
	return processes
}

// addGrid adds each built-in process under each of some terms for the rates among sites.
func (f *field) addGrid(processes []string, terms ...string) {
	for _, term := range terms {
		if f.ascertained && strings.HasPrefix(term, "+I") {
			continue
		}
		for _, process := range processes {
			if err := f.add(process + term); err != nil {
				panic(err)
			}
		}
	}
}

func (f *field) addListed(l listed) error {
	switch {
	case f.ascertained && l.model.Invariant() > 0:
		return fault.Input("%s needs constant sites, but these data are taken to hold only variable ones (+ASC); leave the models with +I out of --models", l.text)
	case !f.ascertained && l.model.Ascertained():
		return fault.Input("%s has +ASC, but these data are not taken to hold only variable sites; leave +ASC out, or choose the model with select-model", l.text)
	}
	return f.add(l.text)
}

func (f *field) add(text string) error {
	if f.ascertained { // twice does no harm
		text += "+ASC"
	}
	model, err := models.Parse(text, f.data.Alphabet, f.data.Counts)
	if err != nil {
		return err
	}
	if c := newCandidate(model); f.named(c.name) == nil {
		f.candidates = append(f.candidates, c)
	}
	return nil
}

func (f *field) named(name string) *candidate {
	if i := slices.IndexFunc(f.candidates, func(c *candidate) bool { return c.name == name }); i >= 0 {
		return f.candidates[i]
	}
	return nil
}
