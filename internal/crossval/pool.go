package crossval

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"phylo/internal/fault"
)

// Pool gathers the studies of many results, joining the splits that were scored apart.
type Pool struct {
	studies []*Study
	byKey   map[studyKey]*Study
	// Repeats counts the splits that came again, and are used once.
	Repeats int
}

type studyKey struct {
	Subject
	search string
}

// ErrNoStudies is in the error of Read for JSON that is not from a study.
var ErrNoStudies = errors.New("this is no result of 'phylo crossval' or 'phylo crossval score'")

// Read adds the results in a text, which is one JSON object or several in a row.
func (p *Pool) Read(file, text string) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	for results := 0; ; results++ {
		var result struct{ Studies []json.RawMessage }
		switch err := decoder.Decode(&result); {
		case errors.Is(err, io.EOF) && results > 0:
			return nil
		case err != nil:
			line := 1 + strings.Count(text[:decoder.InputOffset()], "\n")
			return fault.At(file, line, "cannot read a result as JSON (%v); give the .json file of a study, or the output of --json", err)
		case result.Studies == nil:
			return fault.At(file, 0, "%w: it has no studies", ErrNoStudies)
		}
		for _, object := range result.Studies {
			s := &Study{Thresholds: DefaultThresholds()}
			if err := json.Unmarshal(object, s); err != nil {
				return fault.At(file, 0, "a study is damaged (%v); run it again", err)
			}
			if err := p.add(file, s); err != nil {
				return err
			}
		}
	}
}

func (p *Pool) add(file string, s *Study) error {
	splits := s.Splits
	if len(splits) == 0 || slices.ContainsFunc(splits, func(c Curves) bool { return !isCurve(c.Test) || c.Accuracy != nil && !isCurve(c.Accuracy) }) {
		return fault.At(file, 0, "a study lacks its test curves; run it again")
	}
	key := studyKey{s.Subject, s.Search}
	key.Alignment = ""
	known := p.byKey[key]
	if known == nil || s.Digest == "" {
		if p.byKey == nil {
			p.byKey = map[studyKey]*Study{}
		}
		known, s.Splits = s, nil
		p.byKey[key], p.studies = s, append(p.studies, s)
	}
	if known.Thresholds != s.Thresholds {
		return fault.At(file, 0, "another result for %s and the search %s has other slope thresholds; pool only one of them", s.Alignment, s.Search)
	}
	known.Difficulty = cmp.Or(known.Difficulty, s.Difficulty)
	for _, c := range splits {
		i := slices.IndexFunc(known.Splits, func(other Curves) bool { return other.Number == c.Number && c.Number > 0 })
		switch {
		case i < 0:
			known.Splits = append(known.Splits, Curves{Number: c.Number, Test: c.Test, Accuracy: c.Accuracy, BestPoint: c.BestPoint, AU: c.AU})
		case !slices.Equal(known.Splits[i].Test, c.Test):
			return fault.At(file, 0, "another result has a different curve for split %d of %s and the search %s; give each search its own --label", c.Number, s.Alignment, s.Search)
		default:
			if p.Repeats++; c.Accuracy != nil {
				known.Splits[i].Accuracy = c.Accuracy
			}
		}
	}
	return nil
}

// isCurve reports whether there are values, none so large that a slope would overflow.
func isCurve(values []float64) bool {
	return len(values) > 0 && slices.Max(values) < 1e100 && slices.Min(values) > -1e100
}

// Studies returns all that were read, in order of alignment and search, with their
// trends found afresh. They keep only the curves that trends need.
func (p *Pool) Studies() (studies []Study) {
	for _, s := range p.studies {
		slices.SortStableFunc(s.Splits, func(a, b Curves) int { return a.Number - b.Number })
		s.conclude()
		studies = append(studies, *s)
	}
	slices.SortStableFunc(studies, func(a, b Study) int {
		return cmp.Or(cmp.Compare(a.Alignment, b.Alignment), cmp.Compare(a.Search, b.Search), cmp.Compare(a.Digest, b.Digest), cmp.Compare(a.Seed, b.Seed))
	})
	return studies
}

// All stands for every data type, or every difficulty.
const All = "all"

// Group is the studies that one row of a summary counts.
type Group struct {
	Curve      string `json:"curve"` // test or accuracy
	Search     string `json:"search"`
	Type       string `json:"type"`
	Difficulty string `json:"difficulty"`
	Window     string `json:"window"`
}

// Tally counts a group's trends, by the sign test.
type Tally struct {
	Group
	Studies        int `json:"studies"`
	Positive       int `json:"positive"`
	NonSignificant int `json:"non_significant"`
	Negative       int `json:"negative"`
}

// Percent returns a count's share of the studies.
func (t Tally) Percent(count int) float64 { return 100 * float64(count) / float64(t.Studies) }

// Summarise counts trends by curve, search, data type, difficulty and window, with
// rows for all types and all difficulties. Studies with too few splits for a trend are left out.
func Summarise(studies []Study) []Tally {
	tallies := map[Group]Tally{}
	count := func(s Study, curve string, t Trend) {
		for _, kind := range []string{All, cmp.Or(s.Type, "unknown")} {
			for _, class := range []string{All, s.Difficulty.Class()} {
				group := Group{curve, s.Search, kind, class, t.Window}
				tally := tallies[group]
				tally.Group = group
				switch tally.Studies++; t.Direction {
				case Positive:
					tally.Positive++
				case Negative:
					tally.Negative++
				default:
					tally.NonSignificant++
				}
				tallies[group] = tally
			}
		}
	}
	for _, s := range studies {
		if len(s.Splits) < LeastSplits {
			continue
		}
		for _, t := range s.Trends {
			count(s, "test", t)
		}
		for _, t := range s.AccuracyTrends {
			count(s, "accuracy", t)
		}
	}
	window := func(t Tally) int {
		return slices.IndexFunc(Windows(), func(w Window) bool { return w.Name == t.Window })
	}
	class := func(t Tally) int { return slices.Index(difficultyClasses(), t.Difficulty) }
	sorted := slices.AppendSeq([]Tally{}, maps.Values(tallies))
	slices.SortFunc(sorted, func(a, b Tally) int {
		return cmp.Or(cmp.Compare(b.Curve, a.Curve), cmp.Compare(a.Search, b.Search), cmp.Compare(a.Type, b.Type), class(a)-class(b), window(a)-window(b))
	})
	return sorted
}
