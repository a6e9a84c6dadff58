package alignment

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"phylo/internal/alphabet"
	"phylo/internal/fault"
)

// Dataset codes the alignment and finds the patterns of each partition. With a nil scheme there is one
// partition, unless the alignment was concatenated from genes or declares mixed data types.
func (a *Alignment) Dataset(scheme *Scheme) (*Dataset, error) {
	d := &Dataset{Sites: a.Sites, Notes: slices.Clone(a.Notes), Warnings: slices.Clone(a.Warnings)}
	if scheme == nil {
		scheme = a.defaultScheme()
	}
	columns, unassigned, err := scheme.Columns(a.Sites)
	if err != nil {
		return nil, err
	}
	coders, err := a.coders(d, scheme, columns)
	if err != nil {
		return nil, err
	}
	if len(unassigned) > 0 {
		d.warn("%s: no partition has %s (%s), and the analysis leaves them out", scheme.File, sites(len(unassigned)), FormatSites(unassigned))
	}

	order := make([]int, len(a.Names))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return strings.Compare(a.Names[i], a.Names[j]) })
	d.Taxa = pick(a.Names, order)
	rows := make([][]byte, len(order))
	for i, from := range order {
		rows[i] = a.rows[from].cells
	}
	var hollow []string
	for i, partition := range scheme.Partitions {
		p := compress(rows, columns[i], coders[i])
		p.Name, p.Model, p.ranges = partition.Name, partition.Model, partition.Ranges
		if p.EmptySites() == len(p.Columns) {
			hollow = append(hollow, p.Name)
		} else {
			d.Parts = append(d.Parts, p)
		}
	}
	if len(d.Parts) == 0 {
		return nil, fault.At(a.File, 0, "there are only gaps and unknown characters to analyse; check the step that made the alignment")
	}
	if len(hollow) > 0 {
		d.warn("left out %s without any data: %s", plural(len(hollow), "partition", "partitions"), some(hollow))
	}
	d = d.withoutEmptyTaxa()
	d.describe()
	d.warnOfIslands()
	return d, nil
}

func (d *Dataset) warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}

func (d *Dataset) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

// defaultScheme has a partition for each gene or, failing that, for each declared data type.
func (a *Alignment) defaultScheme() *Scheme {
	if a.Genes != nil {
		return a.Genes
	}
	s := &Scheme{File: a.File}
	start := 0
	for _, r := range a.regions {
		name := TypeName(r.kind)
		i := slices.IndexFunc(s.Partitions, func(p Partition) bool { return p.Name == name })
		if i < 0 {
			i, s.Partitions = len(s.Partitions), append(s.Partitions, Partition{Name: name})
		}
		s.Partitions[i].Ranges = append(s.Partitions[i].Ranges, Range{start + 1, r.end, 1})
		start = r.end
	}
	if len(s.Partitions) == 1 {
		s.Partitions[0].Name = "all"
	}
	return s
}

// coders settles the data type of each partition, and checks its cells against it.
func (a *Alignment) coders(d *Dataset, scheme *Scheme, columns [][]int32) ([]*coder, error) {
	cellFaults, schemeFaults := faults{file: a.File}, faults{file: scheme.File}
	coders := make([]*coder, len(columns))
	overall := recognise(&a.seen)
	dna := newCoder(dataType{kind: alphabet.DNA}, &a.seen, a.sets)
	allDNA := overall.kind == alphabet.DNA && dna.foreignCells(&a.seen) == 0 && a.seen.of("*!") == 0
	var unusual histogram
	var doubtful []string
	for i, p := range scheme.Partitions {
		t, err := a.declaredType(p, columns[i])
		if err != nil {
			schemeFaults.add(p.Line, "partition %s %w", p.Name, err)
			continue
		}
		if allDNA && t.kind <= alphabet.DNA {
			coders[i] = dna // the usual case needs no count of its own
			continue
		}
		seen := a.count(columns[i])
		looks := recognise(seen)
		// A few columns of protein can pass for DNA, and of ambiguous DNA for protein.
		telling := len(columns[i]) >= 30 && seen.of("ACGTEFILPQ") > 0
		switch {
		case t.kind == alphabet.Auto && (telling || (looks.kind == alphabet.Standard) != (overall.kind == alphabet.Standard)):
			t = looks
		case t.kind == alphabet.Auto && p.modelType != alphabet.Auto:
			t.kind = p.modelType
		case t.kind == alphabet.Auto:
			t = overall
		case t.kind == alphabet.Protein && looks.kind == alphabet.DNA && telling:
			doubtful = append(doubtful, p.Name)
		}
		if coders[i] = newCoder(t, seen, a.sets); coders[i].foreignCells(seen) > 0 {
			a.reportForeign(&cellFaults, columns[i], coders[i], t)
		}
		for _, c := range t.unusual() {
			unusual[c] += seen.of(string(c))
		}
	}
	if len(doubtful) > 0 && len(columns) == 1 {
		d.warn("%s is read as protein, as declared, but looks like DNA", a.File)
	} else if len(doubtful) > 0 {
		d.warn("these partitions are read as protein, as declared, but look like DNA: %s", some(doubtful))
	}
	d.noteUnusual(&unusual)
	return coders, errors.Join(cellFaults.err(), schemeFaults.err())
}

// declaredType returns the type that the alignment, the options or the scheme give a partition, if any does.
func (a *Alignment) declaredType(p Partition, columns []int32) (dataType, error) {
	t := dataType{kind: p.Type}
	for first := true; len(columns) > 0; first = false {
		column := int(columns[0])
		r := a.regions[sort.Search(len(a.regions), func(i int) bool { return a.regions[i].end > column })]
		switch {
		case r.kind == alphabet.Auto:
		case t.kind == alphabet.Auto || first && t.kind == r.kind:
			t = r.dataType
		case first:
			return t, fmt.Errorf("is called %v here, but its sites are %v data; make the two agree", t, r.dataType)
		case t != r.dataType:
			return t, fmt.Errorf("mixes %v data with other %v data from site %d; divide it there", t, r.dataType, column+1)
		}
		columns = columns[sort.Search(len(columns), func(i int) bool { return int(columns[i]) >= r.end }):]
	}
	return t, nil
}

func (d *Dataset) noteUnusual(unusual *histogram) {
	var counts []string
	for c, n := range unusual {
		if n > 0 {
			counts = append(counts, fmt.Sprintf("%c (%d)", c, n))
		}
	}
	// X alone is the ordinary way to write an unknown amino acid.
	if len(counts) > 1 || len(counts) == 1 && unusual['X'] == 0 {
		d.note("read as unknown: %s", strings.Join(counts, ", "))
	}
}

// withoutEmptyTaxa can drop rows after the patterns are found, since rows without data neither part nor order them.
func (d *Dataset) withoutEmptyTaxa() *Dataset {
	var kept []int
	for taxon, name := range d.Taxa {
		if slices.ContainsFunc(d.Parts, func(p *Patterns) bool { return p.Has(taxon) }) {
			kept = append(kept, taxon)
		} else {
			d.Empty = append(d.Empty, name)
		}
	}
	if len(d.Empty) == 0 {
		return d
	}
	d.warn("left out %s without any data: %s", plural(len(d.Empty), "taxon", "taxa"), some(d.Empty))
	return d.Subset(kept)
}

// describe notes what was decided about the data without being asked.
func (d *Dataset) describe() {
	var types, sparse []string
	empty := 0
	for _, p := range d.Parts {
		empty += p.EmptySites()
		kind := dataType{kind: p.Alphabet.Type}.String()
		if states := p.Alphabet.States; p.Alphabet.Type == alphabet.Standard {
			kind = fmt.Sprintf("standard data with %d states", states)
			counts, _ := p.codeCounts()
			if used := len(slices.DeleteFunc(counts[:states], func(n int) bool { return n == 0 })); 2*used < states {
				sparse = append(sparse, fmt.Sprintf("%s (%d of %d)", p.Name, used, states))
			}
		}
		if !slices.Contains(types, kind) {
			types = append(types, kind)
		}
	}
	if len(types) > 1 || d.Parts[0].Alphabet.Type == alphabet.Standard {
		d.note("read as %s", some(types))
	}
	if len(sparse) > 0 {
		d.warn("few of the states up to the highest symbol occur in %s; number states from 0, and write ? for unknown", some(sparse))
	}
	if empty > 0 {
		d.note("%s with only gaps and unknown characters cannot affect the likelihood", sites(empty))
	}
}

// warnOfIslands finds sets of taxa that no site connects.
func (d *Dataset) warnOfIslands() {
	parent := columnRange(0, len(d.Taxa))
	find := func(taxon int32) int32 {
		for parent[taxon] != taxon {
			parent[taxon] = parent[parent[taxon]]
			taxon = parent[taxon]
		}
		return taxon
	}
	islands := len(parent)
	for _, p := range d.Parts {
		missing := p.Alphabet.Missing()
		first := slices.Repeat([]int32{-1}, len(p.Weights)) // the first taxon with data in each pattern
		for taxon := 0; taxon < len(p.Rows) && islands > 1; taxon++ {
			joined := int32(-1)
			for j, code := range p.Rows[taxon] {
				switch {
				case first[j] == joined && joined >= 0 || code == missing:
				case first[j] < 0:
					first[j] = int32(taxon)
				default:
					joined = first[j]
					if x, y := find(joined), find(int32(taxon)); x != y {
						parent[max(x, y)] = min(x, y)
						islands--
					}
				}
			}
		}
	}
	if islands == 1 {
		return
	}
	members := make([][]string, len(parent))
	for taxon, name := range d.Taxa {
		root := find(int32(taxon))
		members[root] = append(members[root], name)
	}
	var sets []string
	for _, names := range members {
		if names != nil {
			sets = append(sets, "{"+some(names)+"}")
		}
	}
	d.warn("%d sets of taxa share no site with data, so their placement relative to each other is arbitrary: %s", islands, some(sets))
}
