package alignment

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"phylo/internal/fault"
)

// NameRule says how much of a FASTA header is the name.
type NameRule uint8

// The rules for names.
const (
	NamesAuto      NameRule = iota // the first word, or the whole header where first words collide
	NamesFirstWord                 // up to the first space or tab
	NamesWhole
)

// chooseNames replaces the names, which are the first words of headers, if the rule says so.
func (b *builder) chooseNames(headers []string) {
	switch b.options.Names {
	case NamesWhole:
		b.Names = headers
	case NamesAuto:
		b.headers = headers
		if slices.Equal(b.Names, headers) {
			return
		}
		first := make(map[string]string, len(headers))
		for i, word := range b.Names {
			if other, taken := first[word]; taken && other != headers[i] {
				b.Names = headers
				b.Notes = append(b.Notes, fmt.Sprintf("%s: names are whole headers, because %q and %q start with the same word", b.File, other, headers[i]))
				return
			}
			first[word] = headers[i]
		}
	}
}

// SettleNames applies one automatic rule for FASTA names to all the alignments
// of a run, and renames their rows to suit. It fails if headers that start
// with one word may be different species, and no file settles the question.
func SettleNames(alignments []*Alignment) error {
	var namer Namer
	for _, a := range alignments {
		namer.Add(a)
	}
	whole, err := namer.Whole()
	for _, a := range alignments {
		if whole && a.headers != nil {
			a.Names = a.headers
		}
	}
	return err
}

// Namer settles the rule as SettleNames does, seeing one alignment at a time and keeping none.
type Namer struct {
	whole    bool
	conflict error
	first    map[string]nameUse
	headers  map[string]bool
}

type nameUse struct {
	file, header, species string
	line                  int
}

// Add takes note of an alignment's names.
func (n *Namer) Add(a *Alignment) {
	if n.first == nil {
		n.first, n.headers = map[string]nameUse{}, map[string]bool{}
	}
	n.whole = n.whole || a.needsWholeHeaders()
	for i, species := range a.species() {
		n.headers[a.header(i)] = true
		earlier, known := n.first[a.Names[i]]
		if !known {
			n.first[a.Names[i]] = nameUse{a.File, a.header(i), species, a.rows[i].line}
		} else if earlier.species != species && n.conflict == nil {
			n.conflict = fault.At(a.File, a.rows[i].line, "%q here and %q in %s, line %d, start with the same word but may be different species; "+
				"give --names whole to keep them apart, or --names first-word to make them one taxon",
				a.header(i), earlier.header, earlier.file, earlier.line)
		}
	}
}

// Whole reports whether names are to be whole headers, or that nothing settles it.
func (n *Namer) Whole() (bool, error) {
	if n.whole {
		return true, nil
	}
	return false, n.conflict
}

// Taxa returns every name under the rule, in order.
func (n *Namer) Taxa() []string {
	if n.whole {
		return slices.Sorted(maps.Keys(n.headers))
	}
	return slices.Sorted(maps.Keys(n.first))
}

func (a *Alignment) needsWholeHeaders() bool {
	return a.headers != nil && slices.ContainsFunc(a.Names, func(name string) bool { return strings.ContainsAny(name, " \t") })
}

func (a *Alignment) header(i int) string {
	if a.headers == nil {
		return a.Names[i]
	}
	return a.headers[i]
}

var (
	// An identifier is a word that says more than a genus does: Velora_alba, or K7.
	identifier = regexp.MustCompile(`\d|\pL[_|]\pL`)
	// A qualifier leaves the species to the word after it: Velora sp. B, Velora cf. alba.
	qualifier = regexp.MustCompile(`(?i)(^|_)(sp|spp|cf|aff|nr|n|nov|x|×)\.?$`)
)

// species returns, for each row, the words after its name that may be needed to tell its species.
func (a *Alignment) species() []string {
	species := make([]string, len(a.Names))
	for i, header := range a.headers {
		words := strings.Fields(header[len(a.Names[i]):])
		if identifier.MatchString(a.Names[i]) && !qualifier.MatchString(a.Names[i]) {
			continue
		}
		n := 0
		for n < len(words) && qualifier.MatchString(words[n]) {
			n++
		}
		species[i] = strings.Join(words[:min(n+1, len(words))], " ")
	}
	// A word that follows every name describes the gene. An epithet in lower case might be shared by chance.
	shared := species[0]
	if len(species) > 1 && !qualifier.MatchString(shared) && !slices.ContainsFunc(species, func(s string) bool { return s != shared }) &&
		(len(species) > 3 || shared != strings.ToLower(shared)) {
		clear(species)
	}
	return species
}
