package selection

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"phylo/internal/stats"
)

// Study pools the impacts measured on many alignments, as the tables of Abadi et al. (2019) do.
type Study struct {
	Alignments int        `json:"alignments"`
	Strategies []Standing `json:"strategies"`
	Pairs      []Rivalry  `json:"pairs"`
}

// Standing is how one strategy did. A measure is nil unless the truth was known for every alignment.
type Standing struct {
	Name string `json:"name"`
	// Correct is the share of the trees that have the true topology.
	Correct     *float64 `json:"correct_topologies"`
	RF          *Measure `json:"rf"`
	BranchScore *Measure `json:"branch_score"`
	Root        *Measure `json:"root"`
}

// Measure is the mean of an error, and of its rank among the strategies, in which 1 is best.
type Measure struct {
	Mean float64 `json:"mean"`
	Rank float64 `json:"rank"`
}

// Rivalry compares two strategies over the alignments.
type Rivalry struct {
	First  string `json:"first"`
	Second string `json:"second"`
	// These are the shares of the alignments, or of the ancestral states, in which the two disagree.
	Models     float64 `json:"different_models"`
	Topologies float64 `json:"different_topologies"`
	States     float64 `json:"different_states"`
	// These are p-values of Wilcoxon's test on the ranks of the errors, with Bonferroni's correction for the number of pairs.
	RF          *float64 `json:"p_rf"`
	BranchScore *float64 `json:"p_branch_score"`
	Root        *float64 `json:"p_root"`
}

// SameStrategies reports whether two impacts can be pooled.
func (m *Impact) SameStrategies(other *Impact) bool {
	n := len(m.Strategies)
	return len(m.Pairs) == n*(n-1)/2 && slices.EqualFunc(m.Strategies, other.Strategies, func(a, b Strategy) bool { return a.Name == b.Name })
}

// errorTable holds one kind of error and its ranks, by strategy and alignment.
type errorTable struct{ values, ranks [][]float64 }

// tabulate returns nil if any error is unknown.
func tabulate(impacts []*Impact, valueOf func(Error) *float64) *errorTable {
	n := len(impacts[0].Strategies)
	t := &errorTable{make([][]float64, n), make([][]float64, n)}
	for _, impact := range impacts {
		values := make([]float64, n)
		for i, s := range impact.Strategies {
			if s.Error == nil || valueOf(*s.Error) == nil {
				return nil
			}
			values[i] = *valueOf(*s.Error)
		}
		for i, rank := range stats.Ranks(values) {
			t.values[i], t.ranks[i] = append(t.values[i], values[i]), append(t.ranks[i], rank)
		}
	}
	return t
}

func (t *errorTable) measure(i int) *Measure {
	if t == nil {
		return nil
	}
	return &Measure{stat.Mean(t.values[i], nil), stat.Mean(t.ranks[i], nil)}
}

func (t *errorTable) test(i, j int) *float64 {
	if t == nil {
		return nil
	}
	return new(stats.Bonferroni(stats.SignedRankP(t.ranks[i], t.ranks[j]), len(t.ranks)*(len(t.ranks)-1)/2))
}

// Summarize pools one or more impacts that have the same strategies.
func Summarize(impacts []*Impact) Study {
	rf := tabulate(impacts, func(e Error) *float64 {
		if e.RF == nil {
			return nil
		}
		return new(float64(*e.RF))
	})
	lengths := tabulate(impacts, func(e Error) *float64 { return e.BranchScore })
	root := tabulate(impacts, func(e Error) *float64 { return e.Root })
	share := func(holds func(*Impact) bool) float64 {
		count := 0
		for _, impact := range impacts {
			if holds(impact) {
				count++
			}
		}
		return float64(count) / float64(len(impacts))
	}
	study, strategies := Study{Alignments: len(impacts)}, impacts[0].Strategies
	for i, first := range strategies {
		standing := Standing{Name: first.Name, RF: rf.measure(i), BranchScore: lengths.measure(i), Root: root.measure(i)}
		if rf != nil {
			standing.Correct = new(share(func(m *Impact) bool { return *m.Strategies[i].Error.RF == 0 }))
		}
		study.Strategies = append(study.Strategies, standing)
		for j := i + 1; j < len(strategies); j++ {
			pair := len(study.Pairs)
			r := Rivalry{
				First: first.Name, Second: strategies[j].Name, RF: rf.test(i, j), BranchScore: lengths.test(i, j), Root: root.test(i, j),
				Models:     share(func(m *Impact) bool { return m.Strategies[i].Model != m.Strategies[j].Model }),
				Topologies: share(func(m *Impact) bool { return m.Pairs[pair].RF > 0 }),
			}
			for _, m := range impacts {
				r.States += float64(m.Pairs[pair].StatesDiffering) / float64(max(m.Pairs[pair].StatesCompared, 1)) / float64(len(impacts))
			}
			study.Pairs = append(study.Pairs, r)
		}
	}
	return study
}
