package alignment

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"

	"phylo/internal/alphabet"
	"phylo/internal/fault"
	"phylo/internal/nexus"
	"phylo/internal/textio"
)

// MaxPartitions is the most partitions that a scheme may have.
const MaxPartitions = 1_000_000

// checkSchemeSize refuses too much text of partitions, each byte of which can take hundreds once it is parsed.
func checkSchemeSize(file string, size int) error {
	if quota := textio.NewQuota(32<<20, 256); size > quota.Most {
		return fault.At(file, 0, "the partitions take %s", quota.Exceeded("bytes"))
	}
	return nil
}

// Scheme divides the sites of an alignment into partitions.
type Scheme struct {
	File       string // as messages name it
	Partitions []Partition
}

// Partition is a named set of sites.
type Partition struct {
	Name   string
	Model  string        // as written; "" if the file gives only a data type, or nothing
	Type   alphabet.Type // alphabet.Auto unless the file names one
	Ranges []Range
	Line   int

	modelType alphabet.Type // settles the type of a partition too short to recognise
}

// ModelType returns the data type that a model is for, or alphabet.Auto if the text names no model.
type ModelType func(text string) alphabet.Type

func (typeOf ModelType) of(text string) alphabet.Type {
	if typeOf == nil {
		return alphabet.Auto
	}
	return typeOf(text)
}

// ReadScheme reads a RAxML-style partition file, or the charsets of a NEXUS file.
//
// The labels of a charpartition are models to IQ-TREE but mere names to PAUP.
// They are taken for models if one has a + or {, or is known to typeOf, which may be nil.
func ReadScheme(path string, stdin io.Reader, typeOf ModelType) (*Scheme, error) {
	data, err := textio.ReadFile(path, stdin)
	if err != nil {
		return nil, err
	}
	return ParseScheme(textio.Name(path), data, typeOf)
}

// bareNEXUS matches commands that were saved without the lines around them.
var bareNEXUS = regexp.MustCompile(`(?i)^\s*(begin\s+\w+\s*;|charset\s|\[)`)

// ParseScheme is ReadScheme for text as textio.ReadFile returns it.
func ParseScheme(file string, data []byte, typeOf ModelType) (*Scheme, error) {
	if !nexus.Is(data) {
		if !bareNEXUS.Match(data) {
			return parseRAxML(file, data, typeOf)
		}
		data = append([]byte("begin sets; "), data...)
	}
	blocks, err := nexus.Blocks(file, data)
	if err != nil {
		return nil, err
	}
	return parseCharsets(file, partitionCommands(blocks), typeOf)
}

// parseRAxML reads lines such as "GTR+G, name = 1-300\3, 400-500".
func parseRAxML(file string, data []byte, typeOf ModelType) (*Scheme, error) {
	if err := checkSchemeSize(file, len(data)); err != nil {
		return nil, err
	}
	s, f := &Scheme{File: file}, faults{file: file}
	for lines := (lineReader{rest: data}); lines.next() && len(s.Partitions) <= MaxPartitions; {
		if lines.text[0] == '#' || bytes.HasPrefix(lines.text, []byte("//")) {
			continue
		}
		if lines.text[0] == '>' || lines.text[0] == '(' || phylipHeader.Match(lines.text) {
			f.add(lines.number, "this is an alignment or a tree, not a partition file")
			break
		}
		left, right, found := strings.Cut(string(lines.text), "=")
		if !found {
			f.add(lines.number, `cannot read %.60q; write each partition on one line, as "DNA, name = 1-300"`, lines.text)
			continue
		}
		p := Partition{Line: lines.number}
		fields := SplitOutsideBraces(left, ',')
		if len(fields) > 1 {
			p.setModel(fields[0], typeOf)
			fields = fields[1:]
		}
		p.Name = string(trim([]byte(strings.Join(fields, ","))))
		right, _, _ = strings.Cut(right, "#")
		var err error
		if p.Ranges, err = ParseRanges(strings.TrimRight(right, "; \t")); err != nil {
			f.add(p.Line, "partition %s: %w", p.Name, err)
		}
		s.Partitions = append(s.Partitions, p)
	}
	return s.checked(&f)
}

// setModel takes text as a data type if it names one, and otherwise as a model.
func (p *Partition) setModel(text string, typeOf ModelType) {
	text = string(trim([]byte(text)))
	if kind, known := TypeNamed(text); known {
		p.Type = kind
	} else if text != "" {
		p.Model, p.modelType = text, typeOf.of(text)
	}
}

// SplitOutsideBraces splits text at a separator, except within the braces or brackets of a model.
func SplitOutsideBraces(text string, separator byte) []string {
	var fields []string
	start, depth := 0, 0
	for i, c := range []byte(text) {
		switch {
		case c == '{' || c == '(':
			depth++
		case c == '}' || c == ')':
			depth--
		case c == separator && depth <= 0:
			fields, start = append(fields, text[start:i]), i+1
		}
	}
	return append(fields, text[start:])
}

// checked returns s unless it, or the reading of it, has faults.
func (s *Scheme) checked(f *faults) (*Scheme, error) {
	switch {
	case len(s.Partitions) > MaxPartitions:
		f.add(0, "more than %d partitions, which is the limit", MaxPartitions)
	case len(s.Partitions) == 0 && f.count == 0:
		f.add(0, `no partitions are defined; write lines such as "DNA, name = 1-300", or charsets in a NEXUS sets block`)
	}
	lines := map[string]int{}
	for _, p := range s.Partitions {
		if earlier, twice := lines[p.Name]; p.Name == "" {
			f.add(p.Line, "this partition has no name; put one before the =")
		} else if twice {
			f.add(p.Line, "the partition name %s is used twice, on lines %d and %d; rename one", p.Name, earlier, p.Line)
		}
		lines[p.Name] = p.Line
	}
	if err := f.err(); err != nil {
		return nil, err
	}
	return s, nil
}

// Write writes the scheme as a NEXUS sets block in IQ-TREE's manner, which ParseScheme reads back.
func (s *Scheme) Write(w io.Writer) error {
	text := []string{"#NEXUS", "begin sets;"}
	var models []string
	modelled := false
	for _, p := range s.Partitions {
		kind := ""
		if p.Type != alphabet.Auto {
			kind = [...]string{"", "DNA", "AA", "MORPH"}[p.Type] + ", "
		}
		text = append(text, fmt.Sprintf("  charset %s = %s%s;", quote(p.Name), kind, FormatRanges(p.Ranges)))
		model := p.Model
		if !plainModel.MatchString(model) {
			model = quote(model)
		}
		models = append(models, fmt.Sprintf("    %s: %s", model, quote(p.Name)))
		modelled = modelled || p.Model != ""
	}
	if modelled {
		text = append(text, "  charpartition "+modelsPartition+" =\n"+strings.Join(models, ",\n")+";")
	}
	_, err := io.WriteString(w, strings.Join(text, "\n")+"\nend;\n")
	return err
}

// These need no quotes.
var (
	plainName  = regexp.MustCompile(`^[\w.]*[A-Za-z_][\w.]*$`)
	plainModel = regexp.MustCompile(`^([\w.+]|\{[\w.,/+-]*\})*$`)
)

func quote(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", "''") + "'"
}

// Columns returns the 0-based columns of each partition, and the 1-based sites that are in none.
func (s *Scheme) Columns(total int) (columns [][]int32, unassigned []int, err error) {
	f := faults{file: s.File}
	owner := make([]int32, total) // a partition's index plus one
	for i, p := range s.Partitions {
		for _, r := range p.Ranges {
			if f.count > maxFaults {
				return nil, nil, f.err() // each overlap costs a pass over its sites
			}
			s.claim(owner, i, r, &f)
		}
	}
	columns = make([][]int32, len(s.Partitions))
	for column, i := range owner {
		if i == 0 {
			unassigned = append(unassigned, column+1)
		} else {
			columns[i-1] = append(columns[i-1], int32(column))
		}
	}
	return columns, unassigned, f.err()
}

// claim gives the sites of r to partition i.
func (s *Scheme) claim(owner []int32, i int, r Range, f *faults) {
	p, last := s.Partitions[i], r.Last
	if last == LastSite {
		last = max(len(owner), r.First)
	}
	if last -= (last - r.First) % r.Step; last > len(owner) {
		f.add(p.Line, "partition %s reaches site %d, but the alignment has %s; check that the two files belong together", p.Name, last, sites(len(owner)))
	}
	var rivals []int32
	shared := map[int32][]int{}
	for site := r.First; site <= min(last, len(owner)); site += r.Step {
		rival := owner[site-1]
		if rival == 0 {
			owner[site-1] = int32(i + 1)
			continue
		}
		if shared[rival] == nil {
			rivals = append(rivals, rival)
		}
		shared[rival] = append(shared[rival], site)
	}
	for _, rival := range rivals {
		if other := s.Partitions[rival-1]; int(rival) == i+1 {
			f.add(p.Line, "partition %s lists sites %s twice; list each once", p.Name, FormatSites(shared[rival]))
		} else {
			f.add(p.Line, "partitions %s (line %d) and %s (line %d) both have sites %s; give each site to one of them",
				other.Name, other.Line, p.Name, p.Line, FormatSites(shared[rival]))
		}
	}
}
