package models

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Aspect is a part of a process that may change over a tree.
type Aspect uint8

// The aspects.
const (
	Composition Aspect = iota
	Exchange
	Aspects // their number
)

// Form is how the nodes of a tree come by their vectors of one aspect (Foster 2025).
type Form uint8

// The forms.
const (
	Constant Form = iota // one vector for all
	Classes              // a few, shared out: NDCH(m) and NDRH(q)
	Shrunk               // one each, drawn towards a reference: NDCH2 and NDRH2
	Fully                // one each, independent
)

// MaxClasses is the most vectors that the form Classes may have.
const MaxClasses = 100

// The range of the concentrations of the form Shrunk.
const MinConcentration, MaxConcentration = 1, 10000

// Sharing is a form with its settings.
type Sharing struct {
	Form    Form
	Classes int
	// Concentrations fixes those of the leaves and of the inner nodes, unless they are 0.
	Concentrations [2]float64
}

// Heterogeneity says how each aspect changes over a tree. The zero value is a homogeneous model.
type Heterogeneity [Aspects]Sharing

// String returns the terms that SplitHeterogeneity reads, each with its +.
func (h Heterogeneity) String() (text string) {
	for aspect, word := range [...]string{"+NDCH", "+NDRH"} {
		switch s := h[aspect]; {
		case s.Form == Classes:
			text += fmt.Sprintf("%s(%d)", word, s.Classes)
		case s.Form == Fully:
			text += word + "-fully"
		case s.Form == Shrunk && s.Concentrations[0] > 0:
			text += word + "2" + braces(s.Concentrations[:]...)
		case s.Form == Shrunk:
			text += word + "2"
		}
	}
	return text
}

// SplitHeterogeneity takes the terms for heterogeneity out of a model string, and returns the rest.
func SplitHeterogeneity(text string) (rest string, h Heterogeneity, err error) {
	pattern := regexp.MustCompile(`(?i)(?:^|\+)\s*ND([CR])H((?:\{[^}]*\}|[^+])*)`)
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		s := &h[strings.Index("CR", strings.ToUpper(match[1]))]
		if s.Form != Constant {
			return "", h, blame(text, fmt.Errorf("ND%sH is given twice; keep one", match[1]))
		}
		if *s, err = parseSharing("+ND"+strings.ToUpper(match[1])+"H", strings.ToLower(strings.TrimSpace(match[2]))); err != nil {
			return "", h, blame(text, err)
		}
	}
	return pattern.ReplaceAllString(text, ""), h, nil
}

func parseSharing(word, tail string) (Sharing, error) {
	switch {
	case tail == "":
		return Sharing{Form: Classes, Classes: 2}, nil
	case tail == "2":
		return Sharing{Form: Shrunk}, nil
	case tail == "-fully":
		return Sharing{Form: Fully}, nil
	case tail[0] == '(' && strings.HasSuffix(tail, ")"):
		classes, err := strconv.Atoi(tail[1 : len(tail)-1])
		if err != nil || classes < 2 || classes > MaxClasses {
			return Sharing{}, fmt.Errorf("%s takes a number of classes from 2 to %d in its parentheses", word, MaxClasses)
		}
		return Sharing{Form: Classes, Classes: classes}, nil
	case strings.HasPrefix(tail, "2{") && strings.HasSuffix(tail, "}"):
		values, err := parseList(tail[2 : len(tail)-1])
		if err != nil {
			return Sharing{}, err
		}
		if len(values) > 2 || slices.Min(values) < MinConcentration || slices.Max(values) > MaxConcentration {
			return Sharing{}, fmt.Errorf("%s2 takes the concentrations of leaves and of inner nodes, each from %d to %d", word, MinConcentration, MaxConcentration)
		}
		return Sharing{Form: Shrunk, Concentrations: [2]float64{values[0], values[len(values)-1]}}, nil
	}
	return Sharing{}, fmt.Errorf("%.40q is not understood; write %[2]s(3) for three classes, %[2]s2 for a vector on every branch, or %[2]s-fully", word+tail, word)
}

// ExchangeClasses returns the class of each pair of states, in the order of
// NewProcess, the rate of each class, and whether those rates are estimated.
func (m *Model) ExchangeClasses() (classes []int, rates []float64, free bool) {
	return m.family.classes, m.classRates, m.isFree(exchangeRates)
}

// IsEmpirical reports whether the exchange rates are constants of the matrix, as in LG and MK.
func (m *Model) IsEmpirical() bool { return m.family.empirical }

// HasFreeFrequencies reports whether the frequencies are estimated.
func (m *Model) HasFreeFrequencies() bool { return m.isFree(stateFrequencies) }

// WithFixedProcess returns a copy in which only the rates among sites are still free.
func (m *Model) WithFixedProcess() *Model {
	clone := m.Clone()
	clone.free, clone.x = nil, nil
	for _, b := range m.free {
		if b.quantity > stateFrequencies {
			clone.release(b.quantity)
		}
	}
	return clone
}

// SiteTerms returns the end of String that gives the rates among sites, such as +I{0.2}+G4{0.5}.
func (m *Model) SiteTerms() string {
	return m.siteTerms(func(_ quantity, values ...float64) string { return braces(values...) })
}

// SiteParameters locates the rates among sites in Parameters.
type SiteParameters struct {
	// Invariant is the place of InvariantCoordinate and Shape that of the shape's logarithm, or -1.
	Invariant, Shape int
	// Ratios are the ranges that hold the weights and the rates of +R, as the
	// logarithms of their ratios to one that is left out.
	Ratios [][2]int
}

// SiteParameters describes those of Parameters that concern the rates among sites.
func (m *Model) SiteParameters() SiteParameters {
	s := SiteParameters{Invariant: -1, Shape: -1}
	for _, b := range m.free {
		switch middle := (b.start + b.end) / 2; b.quantity {
		case invariantShare:
			s.Invariant = b.start
		case gammaShape:
			s.Shape = b.start
		case categoryRates:
			s.Ratios = [][2]int{{b.start, middle}, {middle, b.end}}
		}
	}
	return s
}

// InvariantCoordinate returns the parameter that stands for a share of invariant sites, and its derivative.
func InvariantCoordinate(share float64) (x, slope float64) {
	return invariantCoordinate(share), invariantScale / (1 - share)
}
