package alignment

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"phylo/internal/alphabet"
	"phylo/internal/fault"
	"phylo/internal/nexus"
	"phylo/internal/textio"
)

const (
	// maxRanges bounds the ranges in a file, since charsets that name each other can multiply them.
	maxRanges = 10_000_000
	// modelsPartition is IQ-TREE's name for a charpartition whose labels are models.
	modelsPartition = "mymodels"
)

// partitionCommands returns copies of the commands that define or choose partitions, from any block.
func partitionCommands(blocks []nexus.Block) []nexus.Command {
	var commands []nexus.Command
	for _, block := range blocks {
		for _, c := range block.Commands {
			if slices.Contains([]string{"charset", "charpartition", "partition", "set"}, c.Name) {
				c.Body = bytes.Clone(c.Body)
				commands = append(commands, c)
			}
		}
	}
	return commands
}

// HasCharsets reports whether the alignment's own file defines partitions.
func (a *Alignment) HasCharsets() bool {
	return slices.ContainsFunc(a.charsets, func(c nexus.Command) bool { return c.Name != "set" })
}

// Charsets returns the scheme that the alignment's own file defines; see ReadScheme.
func (a *Alignment) Charsets(typeOf ModelType) (*Scheme, error) {
	if a.Genes != nil {
		return a.Genes, nil
	}
	return parseCharsets(a.File, a.charsets, typeOf)
}

// definition is a command of the form "charset [*] name [(options)] = words".
type definition struct {
	command, name string
	line          int
	starred       bool
	words         []nexus.Word
}

// charsetReader holds the charsets defined so far.
type charsetReader struct {
	faults   faults
	charsets []Partition
	index    map[string]int // by name, and also by its lower case, since NEXUS ignores case
	ranges   int
}

// parseCharsets returns the partitions of the charpartition in force or, if there is none, all the charsets.
func parseCharsets(file string, commands []nexus.Command, typeOf ModelType) (*Scheme, error) {
	size := 0
	for _, c := range commands {
		size += len(c.Body)
	}
	if err := checkSchemeSize(file, size); err != nil {
		return nil, err
	}
	r := &charsetReader{faults: faults{file: file}, index: map[string]int{}}
	var groupings []definition
	chosen := ""
	for _, c := range commands {
		words := c.Words("=*,:{}()")
		if c.Name == "set" {
			if i := slices.IndexFunc(words, func(w nexus.Word) bool { return w.Is("partition") }); i >= 0 && i+2 < len(words) {
				chosen = words[i+2].Text
			}
			continue
		}
		d, ok := r.definition(c, words)
		switch {
		case !ok:
		case c.Name == "charset":
			r.addCharset(d)
		default:
			if d.starred {
				chosen = d.name
			}
			groupings = append(groupings, d)
		}
	}
	s := &Scheme{File: file, Partitions: r.charsets}
	if i := slices.IndexFunc(groupings, func(d definition) bool { return strings.EqualFold(d.name, chosen) }); i >= 0 {
		groupings = groupings[i : i+1]
	}
	// A file for several programs repeats one partition in the block of each.
	groupings = slices.CompactFunc(groupings, func(a, b definition) bool { return strings.EqualFold(a.name, b.name) && a.command != b.command })
	if len(groupings) > 1 {
		a, b := groupings[0], groupings[1]
		return nil, fault.At(file, b.line, "there is more than one way to partition: %s (line %d) and %s; mark one with a star, as in \"%s * %s\"", a.name, a.line, b.name, a.command, a.name)
	}
	if len(groupings) == 1 {
		s.Partitions = r.group(groupings[0], typeOf)
	}
	return s.checked(&r.faults)
}

func (r *charsetReader) definition(c nexus.Command, words []nexus.Word) (definition, bool) {
	d := definition{command: c.Name, line: c.Line}
	if d.starred = len(words) > 0 && words[0].Is("*"); d.starred {
		words = words[1:]
	}
	equals := slices.IndexFunc(words, func(w nexus.Word) bool { return w.Is("=") })
	if len(words) > 1 && words[1].Is("(") {
		end := slices.IndexFunc(words, func(w nexus.Word) bool { return w.Is(")") })
		if slices.ContainsFunc(words[:end+1], func(w nexus.Word) bool { return w.Is("vector") }) {
			r.faults.add(c.Line, "%s %s is written as a vector; write it as ranges, such as 1-300", c.Name, words[0].Text)
			return d, false
		}
		if end > 0 {
			words = slices.Delete(words, 1, end+1)
			equals = slices.IndexFunc(words, func(w nexus.Word) bool { return w.Is("=") })
		}
	}
	if equals < 1 {
		r.faults.add(c.Line, `cannot read this %s; write it as "%[1]s name = …;"`, c.Name)
		return d, false
	}
	d.name, d.words = joinWords(words[:equals], " "), words[equals+1:]
	if i := slices.IndexFunc(d.words, func(w nexus.Word) bool { return w.Is("=") }); i >= 0 {
		r.faults.add(c.Line, "%s %s runs into the next command; end it with a semicolon", c.Name, d.name)
		return d, false
	}
	return d, true
}

func joinWords(words []nexus.Word, separator string) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.Text
	}
	return strings.Join(texts, separator)
}

func (r *charsetReader) addCharset(d definition) {
	p := Partition{Name: d.name, Line: d.line}
	words := d.words
	if len(words) > 1 && words[0].Is(":") {
		words = words[1:]
	}
	if slices.ContainsFunc(words, func(w nexus.Word) bool { return w.Is(":") }) {
		r.faults.add(d.line, "charset %s takes its sites from another file; give the files of the genes with --concatenate instead", d.name)
		return
	}
	if len(words) > 2 && words[1].Is(",") {
		if kind, known := TypeNamed(words[0].Text); known {
			p.Type, words = kind, words[2:]
		}
	}
	p.Ranges = r.sites(p, words)
	if i, defined := r.index[p.Name]; defined && r.charsets[i].Name == p.Name {
		// It may be repeated in another program's block.
		if !slices.Equal(r.charsets[i].Ranges, p.Ranges) {
			r.faults.add(p.Line, "charset %s is defined differently on lines %d and %d; rename one", p.Name, r.charsets[i].Line, p.Line)
		}
		return
	}
	r.index[p.Name] = len(r.charsets)
	if _, taken := r.index[strings.ToLower(p.Name)]; !taken {
		r.index[strings.ToLower(p.Name)] = len(r.charsets)
	}
	r.charsets = append(r.charsets, p)
}

// charset returns the charset that a word names. A bare number is a site.
func (r *charsetReader) charset(w nexus.Word) (Partition, bool) {
	if w.Quoted || strings.Trim(w.Text, digits) != "" {
		for _, name := range []string{w.Text, strings.ToLower(w.Text)} {
			if i, defined := r.index[name]; defined {
				return r.charsets[i], true
			}
		}
	}
	return Partition{}, false
}

// sites reads a list of ranges and names of charsets, on behalf of p.
func (r *charsetReader) sites(p Partition, words []nexus.Word) []Range {
	var ranges []Range
	for first := true; first || len(words) > 0; first = false {
		n := slices.IndexFunc(words, func(w nexus.Word) bool {
			return w.Quoted || strings.Trim(w.Text, digits+`-–.\/,`) != ""
		})
		if n < 0 {
			n = len(words)
		}
		var more []Range
		var err error
		if len(words) > 0 {
			if named, defined := r.charset(words[0]); defined {
				more, n = named.Ranges, 1
			} else if words[0].Is("all") {
				more, n = []Range{{1, LastSite, 1}}, 1
			} else if words[0].Is(",") && len(words) > 1 {
				words = words[1:]
				continue
			} else if n == 0 {
				err = r.undefined(words[0].Text)
			}
		}
		if more == nil && err == nil {
			more, err = ParseRanges(joinWords(words[:n], " "))
		}
		if r.ranges += len(more); r.ranges > maxRanges {
			err = fmt.Errorf("more than %d ranges in all, which is the limit", maxRanges)
		}
		if err != nil {
			r.faults.add(p.Line, "%s: %w", p.Name, err)
			return []Range{{1, 1, 1}} // so that uses of this charset add no further faults
		}
		ranges, words = append(ranges, more...), words[n:]
	}
	return ranges
}

func (r *charsetReader) undefined(name string) error {
	if r.faults.count < maxFaults {
		if near, found := textio.Closest(name, slices.Sorted(maps.Keys(r.index))); found {
			return fmt.Errorf("there is no charset %s; did you mean %s?", name, r.charsets[r.index[near]].Name)
		}
	}
	return fmt.Errorf("%.40q is neither a range of sites nor a charset defined above", name)
}

// subset is one entry of a charpartition: "label: words".
type subset struct {
	label string
	words []nexus.Word
}

// subsets splits a charpartition at the commas outside braces. MrBayes's
// "partition name = 2: a, b" has a count in place of labels.
func subsets(d definition) []subset {
	all, depth := []subset{{}}, 0
	for _, w := range d.words {
		last := &all[len(all)-1]
		switch {
		case w.Is("{") || w.Is("("):
			depth++
		case w.Is("}") || w.Is(")"):
			depth--
		case depth <= 0 && w.Is(","):
			all = append(all, subset{})
			continue
		case depth <= 0 && w.Is(":"):
			if d.command == "charpartition" {
				last.label = joinWords(last.words, "")
			}
			last.words = nil
			continue
		}
		last.words = append(last.words, w)
	}
	return slices.DeleteFunc(all, func(s subset) bool { return s.label == "" && s.words == nil })
}

// group returns the partitions that a charpartition makes.
func (r *charsetReader) group(d definition, typeOf ModelType) []Partition {
	entries := subsets(d)
	models := d.name == modelsPartition || slices.ContainsFunc(entries, func(s subset) bool {
		_, isCharset := r.index[s.label]
		_, isType := TypeNamed(s.label)
		return !isCharset && !isType && (strings.ContainsAny(s.label, "+{") || typeOf.of(s.label) != alphabet.Auto)
	})
	var partitions []Partition
	for i, s := range entries {
		if brace := slices.IndexFunc(s.words, func(w nexus.Word) bool { return w.Is("{") }); brace >= 0 {
			s.words = s.words[:brace] // IQ-TREE appends the fitted rate
		}
		p := Partition{Name: fmt.Sprintf("%s_%d", d.name, i+1), Line: d.line}
		if len(s.words) == 1 {
			if named, defined := r.charset(s.words[0]); defined {
				p = named
			}
		}
		if models {
			p.setModel(s.label, typeOf)
		} else if s.label != "" && p.Ranges == nil {
			p.Name = s.label
		}
		p.Ranges = r.sites(p, s.words)
		partitions = append(partitions, p)
	}
	return partitions
}
