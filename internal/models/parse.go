package models

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/alphabet"
	"phylo/internal/fault"
)

// MaxCategories is the largest number of rate categories under +G or +R.
const MaxCategories = 32

const (
	defaultCategories = 4
	startInvariant    = 0.2
	startShape        = 0.8
	// countedFloor is the frequency of a state that the data lack, as in IQ-TREE.
	countedFloor = 1e-4
	// leastFrequency is the smallest frequency or weight that may be given.
	leastFrequency = 1e-12
	// sumSlack allows for rounding in given values that should sum to 1.
	sumSlack = 0.025
	// Given values may lie outside the ranges for estimates, but not outside these.
	leastShape, greatestShape = 0.001, 1e4
	greatestInvariant         = 0.999999
)

// Parse reads a model string for data in alphabet a. The observed state counts
// give the frequencies of +F and the start of +FO; they are nil when there are
// no data. Every error is an input error.
func Parse(text string, a *alphabet.Alphabet, counts []float64) (*Model, error) {
	m, err := parse(text, a, counts, findMatrixFile)
	return m, blame(text, err)
}

// AlphabetOf returns the alphabet that a model is for, when there are no data to say.
// MK has two states unless it is given more frequencies; MULTI5_MK has five.
func AlphabetOf(text string) (*alphabet.Alphabet, error) {
	a, err := alphabetOf(text, findMatrixFile)
	return a, blame(text, err)
}

func alphabetOf(text string, find matrixFinder) (*alphabet.Alphabet, error) {
	f, terms, err := splitModel(text, 2, find)
	switch {
	case err != nil:
		return nil, err
	case f.kind == alphabet.DNA:
		return alphabet.Nucleotides(), nil
	case f.kind == alphabet.Protein:
		return alphabet.AminoAcids(), nil
	}
	for _, t := range terms[1:] {
		if strings.HasPrefix(strings.ToUpper(t.word), "F") && len(t.lists) > 0 {
			f = builtIn(f.name, min(max(len(t.lists[0]), 2), MaxStates))
		}
	}
	return alphabet.Characters(alphabet.StandardSymbols[:f.states]), nil
}

// blame makes err an input error about the model, unless it is already one about a file.
func blame(text string, err error) error {
	if err == nil || fault.IsInput(err) {
		return err
	}
	if runes := []rune(text); len(runes) > 80 {
		text = string(runes[:79]) + "…"
	}
	return fault.Input("model %q: %w", text, err)
}

func typeName(kind alphabet.Type) string {
	switch kind {
	case alphabet.DNA:
		return "DNA"
	case alphabet.Protein:
		return "protein"
	}
	return "standard (binary or morphological)"
}

func checkSuits(f *family, a *alphabet.Alphabet) error {
	if f.kind != a.Type {
		usual := map[alphabet.Type]string{alphabet.DNA: "GTR+G4", alphabet.Protein: "LG+G4", alphabet.Standard: "MK+G4"}
		return fmt.Errorf("%s is a model for %s data, but these are %s data; use a model such as %s, or --type if the data were mistaken",
			f.name, typeName(f.kind), typeName(a.Type), usual[a.Type])
	}
	if f.states != a.States {
		return fmt.Errorf("%s is a model for %d states, but the data have %d; MK suits any number", f.name, f.states, a.States)
	}
	return nil
}

// builder gathers the terms of a model string.
type builder struct {
	*Model
	estimate []quantity
	// seen holds the word that settled each quantity; +G and +R share gammaShape.
	seen map[quantity]string
	// weightSum is what the given weights of +R add up to.
	weightSum float64
}

func parse(text string, a *alphabet.Alphabet, counts []float64, find matrixFinder) (*Model, error) {
	if a.States < 2 || a.States > MaxStates {
		return nil, fmt.Errorf("models need 2 to %d states, but the data have %d", MaxStates, a.States)
	}
	f, terms, err := splitModel(text, a.States, find)
	if err != nil {
		return nil, err
	}
	if err := checkSuits(f, a); err != nil {
		return nil, err
	}
	b := builder{seen: map[quantity]string{}, weightSum: 1, Model: &Model{
		family: f, alphabet: a, source: f.source, classRates: f.rates,
		categories: 1, rates: []float64{1}, weights: []float64{1},
	}}
	if err := b.readRates(terms[0]); err != nil {
		return nil, err
	}
	for _, t := range terms[1:] {
		if err := b.readTerm(t); err != nil {
			return nil, err
		}
	}
	b.settleFrequencies(counts)
	if err := b.checkWhole(); err != nil {
		return nil, err
	}
	slices.Sort(b.estimate)
	for _, q := range b.estimate {
		b.release(q)
	}
	x, lower, upper := b.Parameters()
	for i := range x {
		x[i] = min(max(x[i], lower[i]), upper[i])
	}
	b.SetParameters(x)
	return b.Model, nil
}

// values returns the one list of t, which must have one of the given lengths.
func (t term) values(what string, lengths ...int) ([]float64, error) {
	if len(t.lists) > 1 {
		return nil, fmt.Errorf("%s takes one pair of braces, not %d", t.word, len(t.lists))
	}
	if !slices.Contains(lengths, len(t.lists[0])) {
		return nil, fmt.Errorf("%s takes %s in braces, but has %d; give them all or none", t.word, what, len(t.lists[0]))
	}
	return t.lists[0], nil
}

// readRates takes a rate for each class, or for each but the reference.
func (b *builder) readRates(t term) error {
	f := b.family
	switch {
	case t.lists == nil && !f.empirical:
		b.estimate = append(b.estimate, exchangeRates)
		return nil
	case t.lists == nil:
		return nil
	case f.empirical || len(f.rates) == 1:
		return fmt.Errorf("%s has no rates to set; remove its braces", f.name)
	}
	n := len(f.rates)
	what := fmt.Sprintf("%d values", n-1)
	if labels := b.classLabels(); n <= 6 {
		what = fmt.Sprintf("%d value(s), for %s,", n-1, strings.Join(slices.Delete(labels, f.reference(), f.reference()+1), ", "))
	}
	rates, err := t.values(what, n-1, n)
	if err != nil {
		return err
	}
	if len(rates) < n {
		rates = slices.Insert(rates, f.reference(), 1)
	}
	b.classRates = rates
	return nil
}

func (b *builder) readTerm(t term) error {
	word := strings.ToUpper(t.word)
	t.word = "+" + t.word
	switch word {
	case "F", "FC", "FO", "FQ", "FE", "FU":
		return errors.Join(b.claim(stateFrequencies, t), b.readFrequencies(word, t))
	case "I", "IO", "IU":
		return errors.Join(b.claim(invariantShare, t), b.readInvariant(word, t))
	case "ASC", "ASC_LEWIS":
		if t.lists != nil {
			return fmt.Errorf("%s takes no values; remove its braces", t.word)
		}
		b.ascertained = true
		return nil
	case "":
		return errors.New("nothing follows a +; remove it")
	}
	if strings.HasPrefix(word, "NDCH") || strings.HasPrefix(word, "NDRH") {
		return fmt.Errorf("%.40s makes the model change over the tree, which only -m of phylo hetero mcmc, evaluate and simulate can take; use one of those, or leave it out", t.word)
	}
	letter, digits := word[0], word[1:]
	if letter == 'G' {
		digits = strings.TrimSuffix(digits, "M") // RAxML-NG's mark for mean rates
	}
	if letter != 'G' && letter != 'R' || strings.Trim(digits, "0123456789") != "" {
		return fmt.Errorf("%.40q is not understood; a model may be followed by +F, +FO, +FQ, +I, +G4 (mean rates), +R4 and +ASC", t.word)
	}
	if err := b.claim(gammaShape, t); err != nil {
		return err
	}
	b.categories = defaultCategories
	if digits != "" {
		b.categories, _ = strconv.Atoi(digits) // an overflow gives the largest int
	} else if letter == 'R' && t.lists != nil {
		b.categories = len(slices.Concat(t.lists...)) / 2
	}
	if b.categories < 2 || b.categories > MaxCategories {
		return fmt.Errorf("%.40s needs 2 to %d categories; for one rate at all sites leave it out", t.word, MaxCategories)
	}
	b.weights = evenShares(b.categories)
	if letter == 'G' {
		return b.readGamma(t)
	}
	return b.readFreeRates(t)
}

func (b *builder) claim(q quantity, t term) error {
	if earlier, taken := b.seen[q]; taken {
		return fmt.Errorf("%.40s and %.40s cannot go together; keep one", earlier, t.word)
	}
	b.seen[q] = t.word
	return nil
}

func evenShares(n int) []float64 { return slices.Repeat([]float64{1 / float64(n)}, n) }

func (b *builder) readFrequencies(word string, t term) error {
	n := b.States()
	switch {
	case t.lists != nil && word != "F" && word != "FU":
		return fmt.Errorf("%s takes no values; fix frequencies with +F{…}", t.word)
	case t.lists != nil:
		values, err := t.values(fmt.Sprintf("%d frequencies, for %s,", n, b.alphabet.Symbols[:n]), n)
		if err != nil {
			return err
		}
		if sum := floats.Sum(values); math.Abs(sum-1) > sumSlack {
			return fmt.Errorf("the frequencies sum to %.6g; make them sum to 1", sum)
		}
		if slices.Min(values) < leastFrequency {
			return errors.New("a frequency is zero; give it a small value such as 0.0001")
		}
		b.source, b.frequencies = given, normalised(values)
	case word == "FU":
		return fmt.Errorf("%s needs its %d frequencies in braces", t.word, n)
	case word == "FO":
		b.source = estimated
	case word == "FQ" || word == "FE":
		b.source = equal
	default:
		b.source = counted
	}
	return nil
}

func (b *builder) settleFrequencies(counts []float64) {
	if b.source == estimated {
		b.estimate = append(b.estimate, stateFrequencies)
	}
	switch {
	case b.source == given:
	case (b.source == counted || b.source == estimated) && floats.Sum(counts) > 0:
		b.frequencies = countedFrequencies(counts)
	case b.source != equal && b.family.frequencies != nil:
		b.frequencies = b.family.frequencies
	default:
		b.frequencies = evenShares(b.States())
	}
}

func (b *builder) readInvariant(word string, t term) error {
	switch {
	case t.lists == nil && word == "IU":
		return fmt.Errorf("%s needs the share of invariant sites in braces", t.word)
	case t.lists == nil:
		b.invariant, b.estimate = startInvariant, append(b.estimate, invariantShare)
		return nil
	}
	values, err := t.values("one value, the share of invariant sites,", 1)
	if err != nil {
		return err
	}
	if b.invariant = values[0]; b.invariant > greatestInvariant {
		return fmt.Errorf("the share of invariant sites is %g; it must be at least 0 and less than 1", b.invariant)
	}
	return nil
}

func (b *builder) readGamma(t term) error {
	b.variation = gamma
	if t.lists == nil {
		b.shape, b.estimate = startShape, append(b.estimate, gammaShape)
		return nil
	}
	values, err := t.values("one value, the shape,", 1)
	if err != nil {
		return err
	}
	if b.shape = values[0]; b.shape < leastShape || b.shape > greatestShape {
		return fmt.Errorf("the gamma shape is %g; it must be from %g to %g", b.shape, leastShape, greatestShape)
	}
	return nil
}

// readFreeRates takes IQ-TREE's {w1,r1,w2,r2} or RAxML-NG's {r1/r2}{w1/w2}.
func (b *builder) readFreeRates(t term) error {
	b.variation = freeRate
	k := b.categories
	if t.lists == nil {
		b.rates, b.estimate = gammaRates(startShape, k), append(b.estimate, categoryRates)
		return nil
	}
	var weights, rates []float64
	if len(t.lists) == 2 && len(t.lists[0]) == k && len(t.lists[1]) == k {
		rates, weights = t.lists[0], t.lists[1]
	} else {
		values, err := t.values(fmt.Sprintf("%d values, a weight and a rate for each category,", 2*k), 2*k)
		if err != nil {
			return err
		}
		for pair := range slices.Chunk(values, 2) {
			weights, rates = append(weights, pair[0]), append(rates, pair[1])
		}
	}
	if slices.Min(weights) < leastFrequency {
		return fmt.Errorf("a weight of %s is zero; leave that category out", t.word)
	}
	if fastest := slices.Max(rates); fastest < leastFrequency || fastest > 1/leastFrequency {
		return fmt.Errorf("the fastest rate of %s is %g; rates should average about 1", t.word, fastest)
	}
	b.weightSum = floats.Sum(weights)
	b.setFreeRates(weights, rates)
	return nil
}

// checkWhole looks for faults that no one term shows.
func (b *builder) checkWhole() error {
	if _, invariant := b.seen[invariantShare]; invariant && b.ascertained {
		return errors.New("+I needs constant sites and +ASC says that there are none; keep one")
	}
	// Beside +I, IQ-TREE prints weights that leave room for the invariant sites.
	room := 1 - b.invariant
	if slices.Contains(b.estimate, invariantShare) {
		room = 1
	}
	if math.Abs(b.weightSum-1) > sumSlack && math.Abs(b.weightSum-room) > sumSlack {
		return fmt.Errorf("the weights of +R sum to %.6g, not 1; the order is weight, rate, weight, rate", b.weightSum)
	}
	return checkProcess(b.exchange(), b.frequencies)
}
