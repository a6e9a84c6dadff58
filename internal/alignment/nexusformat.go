package alignment

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"phylo/internal/alphabet"
	"phylo/internal/fault"
	"phylo/internal/nexus"
)

// nexusFormat is what a format command declares.
type nexusFormat struct {
	line       int
	interleave bool
	regions    []region // one without an end, unless the data are mixed
	symbols    string
	unknown    string // the characters for gaps and missing data
	match      byte
	equates    string
}

var (
	mixedPart   = regexp.MustCompile(`^([A-Za-z]+):(\d+)(?:-(\d+))?$`)
	symbolRange = regexp.MustCompile(`[0-9A-Za-z]~[0-9A-Za-z]`)
	equate      = regexp.MustCompile(`([!-~])\s*=\s*([({][^)}]*[)}]|[!-~])`)
)

func (f *nexusFormat) read(file string, c nexus.Command) error {
	f.line = c.Line
	words := c.Words("=()")
	for len(words) > 0 {
		key, value := words[0], ""
		if words = words[1:]; len(words) > 1 && words[0].Is("=") {
			value, words = words[1].Text, words[2:]
		}
		on := !strings.EqualFold(value, "no") && !strings.EqualFold(value, "false")
		switch name := strings.ToLower(key.Text); name {
		case "interleave", "interleaved":
			f.interleave = on
		case "symbols":
			f.symbols = expandSymbols(value)
		case "equate":
			f.equates += " " + value
		case "missing", "gap", "matchchar":
			if len(value) != 1 || value[0] >= firstSet {
				return fault.At(file, key.Line, "%s must be one ASCII character, not %q", name, value)
			}
			if name == "matchchar" {
				f.match = value[0]
			} else {
				f.unknown += value
			}
		case "datatype":
			if err := f.readType(value, words); err != nil {
				return fault.At(file, key.Line, "%w", err)
			}
		case "transpose", "nolabels", "tokens":
			if on {
				return fault.At(file, key.Line, "the format %q is not supported; export the matrix with a named row for each taxon and one symbol for each state", name)
			}
		}
	}
	return nil
}

// readType reads a data type, and for MrBayes's mixed(Standard:1-20,DNA:21-90) the words after it.
func (f *nexusFormat) readType(name string, after []nexus.Word) error {
	parts := []string{name + ":0"}
	mixed := strings.EqualFold(name, "mixed")
	if mixed {
		var list strings.Builder
		for _, w := range after[:max(0, slices.IndexFunc(after, func(w nexus.Word) bool { return w.Is(")") }))] {
			list.WriteString(w.Text)
		}
		parts = strings.Split(strings.TrimPrefix(list.String(), "("), ",")
	}
	f.regions = nil
	end := 0
	for _, part := range parts {
		m := mixedPart.FindStringSubmatch(part)
		if m == nil {
			return fault.Input("cannot read the data type %q; write dna, protein, standard or mixed(standard:1-20,dna:21-90)", strings.TrimSuffix(part, ":0"))
		}
		kind, known := TypeNamed(m[1])
		if !known {
			return fault.Input("the data type %q is not supported; dna, rna, protein and standard are", m[1])
		}
		first, _ := strconv.Atoi(m[2])
		last, _ := strconv.Atoi(m[3])
		if mixed && first != end+1 {
			return fault.Input("%s does not start at site %d; list the types of mixed data in order, without gaps", part, end+1)
		}
		if end = max(first, last); end > MaxSites {
			return fault.Input("%s is past the limit of %d sites", part, MaxSites)
		}
		f.regions = append(f.regions, region{end, dataType{kind: kind}})
	}
	return nil
}

// expandSymbols spells out a list such as "0 1 2" or "0~9".
func expandSymbols(list string) string {
	return symbolRange.ReplaceAllStringFunc(strings.Join(strings.Fields(list), ""), func(r string) string {
		var run []byte
		for c := r[0]; c <= r[2]; c++ {
			run = append(run, c)
		}
		return string(run)
	})
}

// states returns the declared symbols that can be states, once each.
func (f *nexusFormat) states() string {
	var states []byte
	for _, c := range []byte(f.symbols) {
		if isPlain(c) && !strings.Contains("-?."+f.unknown, string(rune(c))) && !slices.Contains(states, c) {
			states = append(states, c)
		}
	}
	return string(states[:min(len(states), len(alphabet.StandardSymbols))])
}

// apply gives the rows the meaning that the format declares.
func (f *nexusFormat) apply(b *builder) {
	b.regions = slices.Clone(f.regions)
	if len(b.regions) == 0 && strings.ContainsAny(f.symbols, digits) {
		b.regions = []region{{kind: alphabet.Standard}}
	}
	for i := range b.regions {
		if b.regions[i].kind == alphabet.Standard {
			b.regions[i].symbols = f.states()
		}
	}
	if n := len(b.regions); n > 1 && b.regions[n-1].end != b.declaredSites {
		b.faults.add(f.line, "the mixed data types cover %s, but %d are declared; make them agree", sites(b.regions[n-1].end), b.declaredSites)
		b.regions = nil
	}
	if f.match != 0 {
		b.copyMatches(f.match)
	}

	meaning := map[byte]byte{}
	for _, m := range equate.FindAllStringSubmatch(f.equates, -1) {
		members := setMembers([]byte(m[2]))
		if members == nil {
			members = []byte{m[2][0]}
		}
		meaning[m[1][0]], _ = b.sets.cell(members)
	}
	for _, c := range f.unknown {
		if c != '-' && c != '?' {
			meaning[byte(unicode.ToLower(c))], meaning[byte(unicode.ToUpper(c))] = '?', '?'
		}
	}
	if len(meaning) > 0 {
		table := identity()
		for from, to := range meaning {
			table[from] = to
		}
		for _, r := range b.rows {
			translate(r.cells, r.cells, table)
		}
	}
}

func identity() *[256]byte {
	var table [256]byte
	for c := range table {
		table[c] = byte(c)
	}
	return &table
}

func translate(to, from []byte, table *[256]byte) {
	for i, c := range from {
		to[i] = table[c]
	}
}
