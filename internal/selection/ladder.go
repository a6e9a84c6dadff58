package selection

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"phylo/internal/stats"
)

// Test is a likelihood-ratio test between two nested models.
type Test struct {
	Null        string  `json:"null"`
	Alternative string  `json:"alternative"`
	Statistic   float64 `json:"statistic"`
	DF          int     `json:"df"`
	P           float64 `json:"p_value"`
}

// ladder is jModelTest's hierarchy of DNA models, in its order: frequencies,
// exchange rates, invariant sites and gamma rates.
type ladder struct {
	hypotheses        []stats.Hypothesis[*candidate]
	simplest, richest *candidate
}

// matrixStep frees df more rates. Each of its pairs names a matrix and a richer one, both with free frequencies.
type matrixStep struct {
	df    int
	pairs string
}

// ladder returns the hierarchy of 88 models, or else that of 24, or nil if the field lacks some of those.
func (f *field) ladder() *ladder {
	transitions := matrixStep{1, "F81<HKY"}
	if l := f.ladderOf(transitions,
		matrixStep{1, "HKY<TrN TPM1uf<TIM1 TPM2uf<TIM2 TPM3uf<TIM3 TVM<GTR"},
		matrixStep{1, "HKY<TPM1uf HKY<TPM2uf HKY<TPM3uf TrN<TIM1 TrN<TIM2 TrN<TIM3"},
		matrixStep{2, "TPM1uf<TVM TPM2uf<TVM TPM3uf<TVM TIM1<GTR TIM2<GTR TIM3<GTR"}); l != nil {
		return l
	}
	return f.ladderOf(transitions, matrixStep{4, "HKY<GTR"})
}

func (f *field) ladderOf(steps ...matrixStep) *ladder {
	equal := map[string]string{
		"F81": "JC", "HKY": "K80", "TrN": "TrNef", "TPM1uf": "TPM1", "TPM2uf": "TPM2", "TPM3uf": "TPM3",
		"TIM1": "TIM1ef", "TIM2": "TIM2ef", "TIM3": "TIM3ef", "TVM": "TVMef", "GTR": "SYM",
	}
	suffix, forms := "", []string{"", "+I", "+G4", "+I+G4"}
	if f.ascertained {
		suffix, forms = "+ASC", []string{"", "+G4"}
	}
	complete := true
	rung := func(h *stats.Hypothesis[*candidate], null, alternative string) {
		r := stats.Rung[*candidate]{Null: f.named(null + suffix), Alternative: f.named(alternative + suffix)}
		h.Rungs, complete = append(h.Rungs, r), complete && r.Null != nil && r.Alternative != nil
	}
	hypotheses, matrices := []stats.Hypothesis[*candidate]{{DF: 3}}, []string{"F81"}
	for _, step := range steps {
		h := stats.Hypothesis[*candidate]{DF: step.df}
		for pair := range strings.FieldsSeq(step.pairs) {
			simpler, richer, _ := strings.Cut(pair, "<")
			if !slices.Contains(matrices, richer) {
				matrices = append(matrices, richer)
			}
			for _, form := range forms {
				rung(&h, equal[simpler]+form, equal[richer]+form)
				rung(&h, simpler+"+FO"+form, richer+"+FO"+form)
			}
		}
		hypotheses = append(hypotheses, h)
	}
	invariant := stats.Hypothesis[*candidate]{DF: 1, Boundary: true}
	gamma := invariant
	for _, matrix := range matrices {
		for _, form := range forms {
			rung(&hypotheses[0], equal[matrix]+form, matrix+"+FO"+form)
		}
		for _, process := range []string{equal[matrix], matrix + "+FO"} {
			if rung(&gamma, process, process+"+G4"); !f.ascertained {
				rung(&gamma, process+"+I", process+"+I+G4")
				rung(&invariant, process, process+"+I")
				rung(&invariant, process+"+G4", process+"+I+G4")
			}
		}
	}
	if !complete {
		return nil
	}
	return &ladder{append(hypotheses, invariant, gamma), f.named("JC" + suffix), f.named("GTR+FO" + forms[len(forms)-1] + suffix)}
}

// verdict is a criterion's choice, and any tests that led to it.
type verdict struct {
	chosen *candidate
	tests  []Test
}

// walk makes the tests of every criterion that has them, and fits any skipped models that they need.
func (s *sweep) walk(ctx context.Context) (verdicts map[Criterion]verdict, err error) {
	verdicts = map[Criterion]verdict{}
	var l *ladder
	for _, criterion := range s.Criteria {
		w := criterion.rule().walk
		if w == nil {
			continue
		}
		if l == nil {
			l = s.ladder()
		}
		start := l.simplest
		if w.Level = s.TestLevel; w.Backward {
			start = l.richest
		}
		chosen, tests := stats.WalkLadder(*w, l.hypotheses, start, func(c *candidate) float64 {
			if c.own == nil {
				err = cmp.Or(err, s.fitInGrid(ctx, []*candidate{c}))
			}
			if c.own == nil {
				return 0 // interrupted
			}
			return c.best.logLikelihood
		})
		v := verdict{chosen: chosen}
		for _, t := range tests {
			v.tests = append(v.tests, Test{t.Null.name, t.Alternative.name, t.Statistic, t.DF, t.P})
		}
		verdicts[criterion] = v
	}
	return verdicts, err
}
