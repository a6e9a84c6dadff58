package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/alignment"
	"phylo/internal/alphabet"
	"phylo/internal/fault"
	"phylo/internal/models"
	"phylo/internal/problem"
	"phylo/internal/run"
)

// inputFlags are the flags of every command that reads an alignment.
type inputFlags struct {
	alignment   string
	partitions  string
	list        string // only commands that take batches have it
	concatenate bool
	options     alignment.ReadOptions
	saved       string // the JSON result that -m names, once load has found one
}

func (f *inputFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.alignment, "alignment", "s", "", "the alignment `file`, if it is not the first argument")
	flags.StringVarP(&f.partitions, "partitions", "p", "", "a RAxML-style or NEXUS partition `file`, which may be the alignment itself")
	flags.BoolVar(&f.concatenate, "concatenate", false, "join a folder or list of genes by taxon name, with a partition for each")
	f.registerReading(cmd)
}

// registerReading adds the flags that settle what an alignment's file leaves open.
func (f *inputFlags) registerReading(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(wordFlag[alphabet.Type]{&f.options.Type, []string{"auto", "dna", "protein", "standard"}, alignment.TypeNamed},
		"type", "the data `type`: dna, protein or standard (binary and morphological)")
	flags.Var(wordFlag[alignment.NameRule]{value: &f.options.Names, words: []string{"auto", "first-word", "whole"}},
		"names", "which `part` of a FASTA header is the name: first-word or whole")
	flags.Var(wordFlag[alignment.DotRule]{value: &f.options.Dots, words: []string{"auto", "gap", "match"}},
		"dots", "the `meaning` of a dot in a sequence: gap, or match for the same as the first sequence")
}

// wordFlag sets an enumeration whose values are numbered as its words are.
type wordFlag[T ~uint8] struct {
	value    *T
	words    []string
	synonyms func(word string) (T, bool) // may be nil
}

func (f wordFlag[T]) Type() string { return "word" }

func (f wordFlag[T]) String() string { return f.words[*f.value] }

func (f wordFlag[T]) Set(word string) error {
	if i := slices.Index(f.words, strings.ToLower(word)); i >= 0 {
		*f.value = T(i)
		return nil
	}
	if f.synonyms != nil {
		if value, known := f.synonyms(word); known {
			*f.value = value
			return nil
		}
	}
	return fmt.Errorf("give one of %s", strings.Join(f.words, ", "))
}

// paths returns the alignments named by -s and the arguments.
func (f *inputFlags) paths(args []string) []string {
	if f.alignment == "" {
		return args
	}
	return append([]string{f.alignment}, args...)
}

// files returns all that load read, each gene of a folder included, so that no output overwrites any of it.
func (f *inputFlags) files(args []string) []string {
	genes, _, _ := alignment.Files(f.paths(args)) // load has reported any error
	return append(genes, f.partitions, f.saved)
}

// load reads the alignment and its partitions, and returns them with the alignment's path.
// The error lists the faults of both. The caller shows the data's notes and warnings with announce.
func (f *inputFlags) load(cmd *cobra.Command, args []string) (d *alignment.Dataset, path string, err error) {
	paths := f.paths(args)
	if len(paths) == 0 {
		return nil, "", fault.Input("no alignment was given; name its file, or - for standard input, as in: %s genes.fasta", cmd.CommandPath())
	}
	path = paths[0]
	var a *alignment.Alignment
	switch info, statErr := os.Stat(path); {
	case f.concatenate:
		a, err = alignment.Concatenate(paths, f.options)
	case len(paths) > 1:
		return nil, "", fault.Input("%s and %s are both given as the alignment; name one, or add --concatenate to join them as genes", path, paths[1])
	case statErr == nil && info.IsDir():
		return nil, "", fault.At(path, 0, "this is a folder; add --concatenate to join the genes in it")
	default:
		a, err = alignment.Read(path, cmd.InOrStdin(), f.options)
	}

	var scheme *alignment.Scheme
	var schemeErr error
	switch _, same := run.SameFileAs(f.partitions, []string{path}); {
	case f.partitions == "":
	case !same && f.partitions != path:
		scheme, schemeErr = alignment.ReadScheme(f.partitions, cmd.InOrStdin(), modelType)
	case err == nil:
		scheme, schemeErr = a.Charsets(modelType)
	}
	saved, savedErr := f.savedScheme(cmd)
	if f.partitions == "" {
		scheme = saved
	}
	if err := errors.Join(err, schemeErr, savedErr); err != nil {
		return nil, "", err
	}
	if d, err = a.Dataset(scheme); err != nil {
		return nil, "", err
	}
	if scheme == nil && a.HasCharsets() {
		d.Notes = append(d.Notes, fmt.Sprintf("%s defines charsets, which are not used; to partition by them, add -p %s", a.File, path))
	}
	return d, path, nil
}

// savedScheme returns the partitions of the JSON result that -m names, if it names one that has any.
func (f *inputFlags) savedScheme(cmd *cobra.Command) (*alignment.Scheme, error) {
	model := cmd.Flags().Lookup("model")
	if model == nil || !problem.IsSaved(model.Value.String()) {
		return nil, nil
	}
	saved, err := problem.ReadSaved(model.Value.String())
	if err != nil {
		return nil, err
	}
	f.saved = saved.File
	if link := cmd.Flags().Lookup("branch-lengths"); link != nil && link.Changed && len(saved.Partitions) > 1 && link.Value.String() != saved.Linkage {
		return nil, fault.At(saved.File, 0, "this fit has %s branch lengths; leave --branch-lengths out", saved.Linkage)
	}
	return saved.Scheme()
}

func modelType(text string) alphabet.Type {
	a, err := models.AlphabetOf(text)
	if err != nil {
		return alphabet.Auto
	}
	return a.Type
}

// announce shows what reading the data gave to note and to warn of.
func (a *app) announce(d *alignment.Dataset) {
	for _, note := range d.Notes {
		a.console.Notef("Note: %s", note)
	}
	for _, warning := range d.Warnings {
		a.console.Warnf("%s", warning)
	}
}
