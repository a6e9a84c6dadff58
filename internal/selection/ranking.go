package selection

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/fault"
	"phylo/internal/split"
	"phylo/internal/stats"
	"phylo/internal/topology"
)

// Ranking compares the candidates for one partition.
type Ranking struct {
	// Models has the best by the first criterion first, and those that were skipped last.
	Models  []Row                `json:"models"`
	Choices map[Criterion]string `json:"choices"`
	// Tests holds the steps of each criterion that is a series of tests.
	Tests map[Criterion][]Test `json:"tests,omitempty"`
	// Confidence and Averages are for the criteria that give weights.
	Confidence map[Criterion][]Member  `json:"confidence_sets,omitempty"`
	Averages   map[Criterion][]Average `json:"averages,omitempty"`
}

// Row is one candidate. Of a skipped one only the name and the parameters are known.
type Row struct {
	Name          string   `json:"name"`
	Skipped       bool     `json:"skipped"`
	LogLikelihood *float64 `json:"log_likelihood"`
	Parameters    int      `json:"parameters"`
	AIC           *float64 `json:"aic"`
	AICc          *float64 `json:"aicc"`
	BIC           *float64 `json:"bic"`
	DT            *float64 `json:"dt"`
	// LogMarginal is the logarithm of the marginal likelihood, if that was estimated.
	LogMarginal *float64 `json:"log_marginal"`
	// MarginalError is its standard error.
	MarginalError *float64 `json:"log_marginal_error,omitempty"`
	// Weights has an entry for each criterion that was asked for and gives them.
	Weights map[Criterion]float64 `json:"weights,omitempty"`
	// Model has the fitted values, ready for -m.
	Model string `json:"model,omitempty"`
	// Tree is the model's own, if each had a search.
	Tree string `json:"tree,omitempty"`
}

// Member is a model in a confidence set, with its share of the set's weight.
type Member struct {
	Name   string  `json:"name"`
	Weight float64 `json:"weight"`
}

// Average is what the models together say of a parameter.
type Average struct {
	Parameter string `json:"parameter"`
	// Importance is the weight of the models that have the parameter.
	Importance float64 `json:"importance"`
	Estimate   float64 `json:"estimate"`
}

// rank fits the candidates and applies every criterion. It also returns the first criterion's choice.
func (s *sweep) rank(ctx context.Context) (Ranking, *candidate, error) {
	verdicts, err := s.fitAndTest(ctx)
	if err != nil {
		return Ranking{}, nil, err
	}
	fitted := s.fitted()
	if len(fitted) == 0 {
		return Ranking{}, nil, fault.Input("the data are impossible under every one of the models; add others to --models")
	}
	if slices.Contains(s.Criteria, BF) {
		if err := s.estimateMarginals(ctx, s.problem); err != nil {
			return Ranking{}, nil, err
		}
		s.warnOfCloseMarginals(fitted)
	}
	scores := map[Criterion][]float64{}
	for _, c := range slices.Concat([]Criterion{AIC, AICc, BIC, DT}, s.Criteria) {
		if scores[c] == nil && !c.IsTest() {
			scores[c] = c.rule().scores(s, fitted)
		}
	}
	r := Ranking{Choices: map[Criterion]string{}, Tests: map[Criterion][]Test{}, Confidence: map[Criterion][]Member{}, Averages: map[Criterion][]Average{}}
	rows := make([]Row, len(fitted))
	for i, c := range fitted {
		rows[i] = Row{
			Name: c.name, LogLikelihood: new(c.best.logLikelihood), Parameters: c.parameters + s.otherParameters, Model: c.best.model.String(),
			AIC: &scores[AIC][i], AICc: &scores[AICc][i], BIC: &scores[BIC][i], DT: &scores[DT][i], Weights: map[Criterion]float64{},
		}
		if m := s.marginals[c]; m != nil {
			rows[i].LogMarginal, rows[i].MarginalError = &m.Log, &m.Error
		}
	}
	for _, c := range s.Criteria {
		if c.IsTest() {
			r.Choices[c], r.Tests[c] = verdicts[c].chosen.name, verdicts[c].tests
			continue
		}
		r.Choices[c] = fitted[order(scores[c], scores[BIC])[0]].name
		weights := c.rule().weights(scores[c])
		for i, weight := range weights {
			rows[i].Weights[c] = weight
		}
		r.Confidence[c], r.Averages[c] = confidenceSet(fitted, weights, s.Confidence), averages(fitted, weights)
	}

	first := s.Criteria[0]
	chosen := s.named(r.Choices[first])
	if first.IsTest() { // its choice leads, and the rest follow by BIC
		scores[first] = slices.Clone(scores[BIC])
		scores[first][slices.Index(fitted, chosen)] = math.Inf(-1)
	}
	for _, i := range order(scores[first], scores[BIC]) {
		r.Models = append(r.Models, rows[i])
	}
	for _, c := range s.candidates {
		if c.own == nil {
			r.Models = append(r.Models, Row{Name: c.name, Skipped: true, Parameters: c.parameters + s.otherParameters})
		}
	}
	return r, chosen, nil
}

// fitAndTest makes every fit. The tests come before any searches, since they need one topology.
func (s *sweep) fitAndTest(ctx context.Context) (verdicts map[Criterion]verdict, err error) {
	if err := s.fitAll(ctx); err != nil {
		return nil, err
	}
	// The tests may fit more models, and mending those may turn the tests.
	for count := -1; count != len(s.fitted()); {
		count = len(s.fitted())
		if err := s.mend(ctx); err != nil {
			return nil, err
		}
		if verdicts, err = s.walk(ctx); err != nil {
			return nil, err
		}
	}
	if s.SearchEach {
		err = s.searchEach(ctx)
	}
	return verdicts, err
}

// order returns indices by rising score, and then by rising tie-breaker.
func order(scores, ties []float64) []int {
	indices := make([]int, len(scores))
	for i := range indices {
		indices[i] = i
	}
	slices.SortStableFunc(indices, func(i, j int) int { return cmp.Or(cmp.Compare(scores[i], scores[j]), cmp.Compare(ties[i], ties[j])) })
	return indices
}

func (s *sweep) informationScores(criterion Criterion, fitted []*candidate) []float64 {
	scores := make([]float64, len(fitted))
	for i, c := range fitted {
		scores[i] = s.score(criterion, c, c.best.logLikelihood)
	}
	return scores
}

// risks pairs branches by their splits. One that a tree lacks has length 0 there.
func (s *sweep) risks(fitted []*candidate) []float64 {
	places := map[split.Key]int{}
	lengths := make([][]float64, len(fitted))
	var keys []split.Key
	for i, c := range fitted {
		if i == 0 || !slices.Equal(c.best.tree.Next, fitted[i-1].best.tree.Next) {
			keys = topology.Restored(c.best.tree).Splits()
		}
		lengths[i] = make([]float64, len(places))
		for edge, key := range keys {
			if _, known := places[key]; !known {
				places[key], lengths[i] = len(places), append(lengths[i], 0)
			}
			lengths[i][places[key]] = c.best.tree.Lengths[edge] * c.best.rate
		}
	}
	for i := range lengths {
		lengths[i] = append(lengths[i], make([]float64, len(places)-len(lengths[i]))...)
	}
	return stats.DecisionRisks(stats.Weights(s.informationScores(BIC, fitted)), func(i, j int) float64 {
		return floats.Distance(lengths[i], lengths[j], 2)
	})
}

func confidenceSet(fitted []*candidate, weights []float64, level float64) (members []Member) {
	set, total := stats.ConfidenceSet(weights, level), 0.0
	for _, i := range set {
		total += weights[i]
	}
	for _, i := range set {
		members = append(members, Member{fitted[i].name, weights[i] / total})
	}
	return members
}

func averages(fitted []*candidate, weights []float64) (all []Average) {
	byName := map[string][]float64{}
	for i, c := range fitted {
		for _, v := range c.own.model.Estimates() {
			if byName[v.Name] == nil {
				byName[v.Name] = slices.Repeat([]float64{math.NaN()}, len(fitted))
			}
			byName[v.Name][i] = v.Value
		}
	}
	for name, estimates := range byName {
		if importance, mean := stats.ModelAverage(weights, estimates); importance > 0 {
			all = append(all, Average{name, importance, mean})
		}
	}
	slices.SortFunc(all, func(a, b Average) int { return cmp.Compare(a.Parameter, b.Parameter) })
	return all
}
