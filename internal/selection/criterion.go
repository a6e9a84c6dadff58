package selection

import (
	"slices"
	"strings"

	"phylo/internal/fault"
	"phylo/internal/stats"
)

// Criterion is a way to choose among models, named as in options and results.
type Criterion string

// The criteria.
const (
	AIC  Criterion = "aic"
	AICc Criterion = "aicc"
	BIC  Criterion = "bic"
	DT   Criterion = "dt"
	BF   Criterion = "bf"

	HLRT          Criterion = "hlrt"
	DLRT          Criterion = "dlrt"
	HLRTBackward  Criterion = "hlrt-backward"
	DLRTBackward  Criterion = "dlrt-backward"
	HLRTClassical Criterion = "hlrt-classical"
)

// rule is how a criterion chooses: by the least score, or else by a walk of tests.
type rule struct {
	Criterion
	title string
	// scores, if not nil, gives a score to each of the fitted candidates, and weights turns those into weights.
	scores  func(s *sweep, fitted []*candidate) []float64
	weights func(scores []float64) []float64
	walk    *stats.Walk
}

func rules() []rule {
	information := func(c Criterion, title string) rule {
		return rule{Criterion: c, title: title, weights: stats.Weights,
			scores: func(s *sweep, fitted []*candidate) []float64 { return s.informationScores(c, fitted) }}
	}
	return []rule{
		information(BIC, "BIC"), information(AIC, "AIC"), information(AICc, "AICc"),
		{Criterion: DT, title: "DT", scores: (*sweep).risks, weights: stats.RiskWeights},
		{Criterion: BF, title: "Bayes factor", scores: (*sweep).marginalScores, weights: stats.Weights},
		{Criterion: HLRT, title: "hLRT", walk: &stats.Walk{}},
		{Criterion: DLRT, title: "dLRT", walk: &stats.Walk{Dynamic: true}},
		{Criterion: HLRTBackward, title: "hLRT backward", walk: &stats.Walk{Backward: true}},
		{Criterion: DLRTBackward, title: "dLRT backward", walk: &stats.Walk{Dynamic: true, Backward: true}},
		{Criterion: HLRTClassical, title: "hLRT classical", walk: &stats.Walk{Persistent: true}},
	}
}

func (c Criterion) rule() rule {
	all := rules()
	return all[slices.IndexFunc(all, func(r rule) bool { return r.Criterion == c })]
}

// Title is the criterion's name in prose.
func (c Criterion) Title() string { return c.rule().title }

// IsTest reports whether the criterion is a series of likelihood-ratio tests.
func (c Criterion) IsTest() bool { return c.rule().walk != nil }

func (c Criterion) isInformation() bool { return c == AIC || c == AICc || c == BIC }

// information returns the information criterion that tells which models matter to c.
func (c Criterion) information() Criterion {
	if c.isInformation() {
		return c
	}
	return BIC
}

// score is the value of an information criterion.
func (c Criterion) score(logLikelihood float64, parameters, sites int) float64 {
	switch c {
	case AIC:
		return stats.AIC(logLikelihood, parameters)
	case AICc:
		return stats.AICc(logLikelihood, parameters, sites)
	}
	return stats.BIC(logLikelihood, parameters, sites)
}

// ParseCriteria reads names in any letter case, and drops repeats.
func ParseCriteria(names []string) (criteria []Criterion, err error) {
	var known []string
	for _, r := range rules() {
		known = append(known, string(r.Criterion))
	}
	for _, name := range names {
		c := Criterion(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(known, string(c)) {
			return nil, fault.Input("%.40q is not a criterion; give some of %s", name, strings.Join(known, ", "))
		}
		if !slices.Contains(criteria, c) {
			criteria = append(criteria, c)
		}
	}
	return criteria, nil
}
