package models

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Name returns the model without its values, such as GTR+FO+I+G4.
// Frequencies that were given in braces show as +FU.
func (m *Model) Name() string {
	return m.family.name + m.frequencyTerm() + m.siteTerms(func(quantity, ...float64) string { return "" })
}

// Specification returns a string that Parse reads back as this model, with only the fixed values in
// braces. It comes in two halves: the process, and the rates among sites.
func (m *Model) Specification() (process, sites string) {
	fixed := func(q quantity, values ...float64) string {
		if m.isFree(q) {
			return ""
		}
		return braces(values...)
	}
	if process = m.family.name; !m.family.empirical && len(m.classRates) > 1 {
		process += fixed(exchangeRates, m.classRates...)
	}
	if process += m.frequencyTerm(); m.source == given {
		process += braces(m.frequencies...)
	}
	return process, m.siteTerms(fixed)
}

func (m *Model) frequencyTerm() string {
	if m.source == m.family.source && m.source != estimated {
		return ""
	}
	return [...]string{equal: "+FQ", counted: "+F", estimated: "+FO", given: "+FU"}[m.source]
}

// String returns the model with every value fixed in braces, in a form that Parse
// reads back. A matrix from a file is spelt out, so that the string stands alone.
func (m *Model) String() string {
	f := m.family
	text := f.name
	if f.fromFile {
		text = "GTR20"
	}
	if rates := m.classRates; f.fromFile || !f.empirical && len(rates) > 1 {
		if rates[f.reference()] == 1 {
			rates = slices.Delete(slices.Clone(rates), f.reference(), f.reference()+1)
		}
		text += braces(rates...)
	}
	switch {
	case m.source == equal && f.source != equal:
		text += "+FQ"
	case m.source != equal && (m.source != published || f.fromFile):
		text += "+F" + braces(m.frequencies...)
	}
	return text + m.SiteTerms()
}

// siteTerms writes the terms for variation among sites, with values as show gives them.
func (m *Model) siteTerms(show func(quantity, ...float64) string) string {
	text := ""
	if m.invariant != 0 {
		text += "+I" + show(invariantShare, m.invariant)
	}
	switch m.variation {
	case gamma:
		text += "+G" + strconv.Itoa(m.categories) + show(gammaShape, m.shape)
	case freeRate:
		var values []float64
		for _, c := range sortedCategories(m.rates, m.weights) {
			values = append(values, c.Weight, c.Rate)
		}
		text += "+R" + strconv.Itoa(m.categories) + show(categoryRates, values...)
	}
	if m.ascertained {
		text += "+ASC"
	}
	return text
}

func braces(values ...float64) string {
	words := make([]string, len(values))
	for i, v := range values {
		// Other programs cut a model at every +, even in an exponent.
		words[i] = strings.Replace(strconv.FormatFloat(v, 'g', 10, 64), "e+", "e", 1)
	}
	return "{" + strings.Join(words, ",") + "}"
}

// Summary is a plain description of a model and its current values, for reports.
type Summary struct {
	// Name is the model without values, and Matrix its first word.
	Name   string `json:"name"`
	Matrix string `json:"matrix"`
	// Citation gives the authors and year of the matrix. It is empty for a user's file.
	Citation string `json:"citation,omitempty"`
	// Rates holds the exchange rate of every pair, named like "A-C". It is
	// empty where they are constants of the matrix, as in LG and MK.
	Rates       []Value `json:"rates,omitempty"`
	Frequencies []Value `json:"frequencies"`
	// FrequencySource is equal, matrix, counted, estimated or given.
	FrequencySource string `json:"frequency_source"`
	// Shape is 0 without +G, and Invariant 0 without +I.
	Shape     float64 `json:"gamma_shape,omitempty"`
	Invariant float64 `json:"invariant,omitempty"`
	// Categories are those of the variable sites, slowest first. There are none without +G or +R.
	Categories     []Category `json:"categories,omitempty"`
	Ascertained    bool       `json:"ascertained,omitempty"`
	FreeParameters int        `json:"free_parameters"`
}

// Value is a named number.
type Value struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
}

// Category is a class of sites: its relative rate, and its share of all sites.
type Category struct {
	Rate   float64 `json:"rate"`
	Weight float64 `json:"weight"`
}

// Summary describes the model at its current values.
func (m *Model) Summary() Summary {
	s := Summary{
		Name: m.Name(), Matrix: m.family.name, Citation: m.family.citation,
		FrequencySource: [...]string{equal: "equal", published: "matrix", counted: "counted", estimated: "estimated", given: "given"}[m.source],
		Shape:           m.shape, Invariant: m.invariant, Ascertained: m.ascertained, FreeParameters: m.FreeParameters(),
	}
	if !m.family.empirical {
		exchange := m.exchange()
		for pair, label := range m.pairLabels("-") {
			s.Rates = append(s.Rates, Value{label, exchange[pair]})
		}
	}
	for state, f := range m.frequencies {
		s.Frequencies = append(s.Frequencies, Value{m.alphabet.Symbols[state : state+1], f})
	}
	if m.variation != uniform {
		s.Categories = sortedCategories(m.Categories())
	}
	return s
}

func sortedCategories(rates, weights []float64) []Category {
	categories := make([]Category, len(rates))
	for i := range categories {
		categories[i] = Category{rates[i], weights[i]}
	}
	slices.SortStableFunc(categories, func(a, b Category) int { return cmp.Compare(a.Rate, b.Rate) })
	return categories
}

// pairLabels names the pairs of states in the order of NewProcess.
func (m *Model) pairLabels(link string) []string {
	var labels []string
	symbols := m.alphabet.Symbols[:m.States()]
	for i := range len(symbols) {
		for j := i + 1; j < len(symbols); j++ {
			labels = append(labels, symbols[i:i+1]+link+symbols[j:j+1])
		}
	}
	return labels
}

// classLabels names the classes of exchange rates, like AG=CT.
func (m *Model) classLabels() []string {
	labels := make([]string, len(m.family.rates))
	for pair, label := range m.pairLabels("") {
		class := m.family.classes[pair]
		labels[class] = strings.TrimPrefix(labels[class]+"="+label, "=")
	}
	return labels
}
