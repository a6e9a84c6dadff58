package problem

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"phylo/internal/alignment"
	"phylo/internal/fault"
	"phylo/internal/textio"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// Saved is a fit read back from the JSON result of an analysis.
type Saved struct {
	Fit
	File string `json:"-"`
	// Heterogeneous is a model that changes over the tree, if that is what was saved. Fit then has only the partitions.
	Heterogeneous json.RawMessage
}

// IsSaved reports whether what was given as a model is the path of a JSON result.
func IsSaved(model string) bool { return strings.EqualFold(filepath.Ext(model), ".json") }

// ReadSaved reads the fit of a result. Of a result with several trees, it is that of the best.
func ReadSaved(path string) (*Saved, error) {
	data, err := textio.ReadFile(path, nil)
	if err != nil {
		return nil, err
	}
	var result struct {
		Fit
		Trees         []Fit           `json:"trees"`
		Heterogeneous json.RawMessage `json:"heterogeneous"`
	}
	const remedy = "give -m a model, or the JSON file of an analysis such as phylo infer"
	if err := json.Unmarshal(data, &result); err != nil {
		return nil, fault.At(path, 0, "this is not a result that holds a fit (%w); %s", err, remedy)
	}
	s := &Saved{Fit: result.Fit, File: path}
	if s.Heterogeneous = result.Heterogeneous; s.Heterogeneous != nil {
		var own struct{ Partitions []PartitionFit }
		_ = json.Unmarshal(s.Heterogeneous, &own) // whoever reads the whole model reports its faults
		s.Fit = Fit{Partitions: own.Partitions}
		return s, nil
	}
	for _, fit := range result.Trees {
		if s.Partitions == nil || fit.LogLikelihood > s.LogLikelihood {
			s.Fit = fit
		}
	}
	if len(s.Partitions) == 0 || !slices.Contains(LinkageNames(), s.Linkage) {
		return nil, fault.At(path, 0, "this result holds no fitted model; %s", remedy)
	}
	for _, part := range s.Partitions {
		if part.Model == "" || IsAuto(part.Model) || !(part.Rate > 0 && part.Rate < 1e9) {
			return nil, fault.At(path, 0, "partition %s lacks its model or its rate; %s", part.Name, remedy)
		}
	}
	return s, nil
}

// Scheme returns the partitions that were fitted, or nil if the alignment was fitted whole.
func (s *Saved) Scheme() (*alignment.Scheme, error) {
	scheme := &alignment.Scheme{File: s.File}
	for _, part := range s.Partitions {
		if part.Ranges == "" {
			return nil, nil
		}
		ranges, err := alignment.ParseRanges(part.Ranges)
		if err != nil {
			return nil, fault.At(s.File, 0, "partition %s: %w", part.Name, err)
		}
		kind, _ := alignment.TypeNamed(part.Type)
		scheme.Partitions = append(scheme.Partitions, alignment.Partition{Name: part.Name, Type: kind, Ranges: ranges})
	}
	return scheme, nil
}

// takeSaved names a saved fit's model in each partition of the data. A fit of one
// partition serves them all, as its model string would.
func (p *Problem) takeSaved(path string) error {
	s, err := ReadSaved(path)
	if err != nil {
		return err
	}
	if s.Heterogeneous != nil {
		return fault.At(path, 0, "this result holds a model that changes over the tree, which only phylo evaluate and simulate can take")
	}
	byName := map[string]PartitionFit{}
	for _, part := range s.Partitions {
		byName[part.Name] = part
	}
	for i, part := range p.Data.Parts {
		own, found := byName[part.Name]
		if len(s.Partitions) == 1 {
			own = s.Partitions[0]
		} else if !found || len(s.Partitions) != len(p.Data.Parts) {
			return fault.At(path, 0, "this fit is of other partitions than the data have (%d against %d, which include %s); leave -p out to use the fit's own",
				len(s.Partitions), len(p.Data.Parts), part.Name)
		} else {
			p.saved = append(p.saved, own)
		}
		modelled := *part
		modelled.Model = own.Model
		p.Data.Parts[i] = &modelled
	}
	if p.saved != nil {
		p.Linkage = Linkage(slices.Index(LinkageNames(), s.Linkage))
	}
	return nil
}

// SavedLengths divides each length of t among the partitions as a saved fit with
// separate lengths did. It reports false unless t has only branches of that fit's tree.
func (p *Problem) SavedLengths(t *topology.Tree) bool {
	if p.saved == nil || t.Sets() == 1 {
		return false
	}
	keys := t.Splits()
	fitted := topology.Restored(t.State())
	for set, part := range p.saved {
		named, err := tree.Parse("", []byte(part.Tree))
		if err != nil {
			return false
		}
		own, err := p.Topology(named[0])
		if err != nil {
			return false
		}
		edges := own.EdgesBySplit()
		for e := range topology.Edge(t.Edges()) {
			if same, found := edges[keys[e]]; found {
				fitted.SetLength(e, set, own.Length(same, 0))
			} else if t.Length(e, set) > 0 {
				return false
			}
		}
	}
	for e := range topology.Edge(t.Edges()) {
		if mean, wanted := p.Length(fitted, e), t.Length(e, 0); mean > 0 {
			for set := range t.Sets() {
				t.SetLength(e, set, fitted.Length(e, set)*wanted/mean)
			}
		}
	}
	return true
}

// Ranges words the sites of a partition as it was given, or is empty if it has them all.
func (p *Problem) Ranges(i int) string { return p.ranges[i] }

// savedRanges words the sites of each partition, or gives none if there is one that has them all.
func savedRanges(d *alignment.Dataset) []string {
	texts := make([]string, len(d.Parts))
	if len(d.Parts[0].Columns) == d.Sites {
		return texts
	}
	for i, part := range d.Scheme().Partitions {
		texts[i] = alignment.FormatRanges(part.Ranges)
	}
	return texts
}
