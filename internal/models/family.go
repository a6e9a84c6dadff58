package models

import (
	"embed"
	"slices"
	"strconv"
	"strings"

	"phylo/internal/alphabet"
)

// family is what the first word of a model string stands for.
type family struct {
	name     string
	citation string
	kind     alphabet.Type
	states   int
	// classes gives each pair of states, in the order of NewProcess, its class of exchange rates.
	classes []int
	// rates holds a rate for each class: constants if empirical, otherwise starting values.
	rates     []float64
	empirical bool
	// source is where frequencies come from when the model string does not say.
	source      frequencySource
	frequencies []float64 // a protein matrix's own
	fromFile    bool
}

// reference returns the class whose rate is 1: that of the last pair, which for DNA is GT.
func (f *family) reference() int { return f.classes[len(f.classes)-1] }

// scheme is a way to share rates among AC, AG, AT, CG, CT and GT, with its
// names under equal and under free frequencies. The first name is the printed one.
type scheme struct{ classes, equal, free, equalCitation, freeCitation string }

func schemes() []scheme {
	const posada = "Posada 2008"
	return []scheme{
		{"000000", "JC JC69", "F81", "Jukes and Cantor 1969", "Felsenstein 1981"},
		{"010010", "K80 K2P", "HKY HKY85", "Kimura 1980", "Hasegawa, Kishino and Yano 1985"},
		{"010020", "TrNef TrNe TNe TNef TN93ef", "TrN TN TN93", "Tamura and Nei 1993", "Tamura and Nei 1993"},
		{"012210", "TPM1 K81 K3P", "TPM1uf TPM1u K81u K81uf K3Pu K3Puf", "Kimura 1981", "Kimura 1981"},
		{"010212", "TPM2", "TPM2uf TPM2u", posada, posada},
		{"012012", "TPM3", "TPM3uf TPM3u", posada, posada},
		{"012230", "TIM1ef TIM1e TIMef TIMe", "TIM1 TIM TIM1uf", posada, posada},
		{"010232", "TIM2ef TIM2e", "TIM2 TIM2uf", posada, posada},
		{"012032", "TIM3ef TIM3e", "TIM3 TIM3uf", posada, posada},
		{"012314", "TVMef TVMe", "TVM", posada, posada},
		{"012345", "SYM", "GTR REV", "Zharkikh 1994", "Tavaré 1986"},
	}
}

// matrix is a published protein matrix, kept in matrices/ under its first name in lower case.
type matrix struct{ names, citation string }

//go:embed matrices/*.dat
var matrixFiles embed.FS

func matrices() []matrix {
	const qMaker, mitochondrial = "Minh et al. 2021", "Le, Dang and Le 2017"
	return []matrix{
		{"LG", "Le and Gascuel 2008"},
		{"WAG", "Whelan and Goldman 2001"},
		{"JTT", "Jones, Taylor and Thornton 1992"},
		{"JTTDCMut JTT-DCMut", "Kosiol and Goldman 2005"},
		{"Dayhoff", "Dayhoff, Schwartz and Orcutt 1978"},
		{"DCMut", "Kosiol and Goldman 2005"},
		{"Blosum62", "Henikoff and Henikoff 1992"},
		{"VT", "Müller and Vingron 2000"},
		{"PMB", "Veerassamy, Smith and Tillier 2003"},
		{"Q.pfam", qMaker},
		{"Q.pfam_gb", qMaker},
		{"Q.LG", qMaker},
		{"Q.bird", qMaker},
		{"Q.insect", qMaker},
		{"Q.mammal", qMaker},
		{"Q.plant", qMaker},
		{"Q.yeast", qMaker},
		{"mtREV mtREV24", "Adachi and Hasegawa 1996"},
		{"mtMAM", "Yang, Nielsen and Hasegawa 1998"},
		{"mtART", "Abascal, Posada and Zardoya 2007"},
		{"mtZOA", "Rota-Stabelli, Yang and Telford 2009"},
		{"mtMet", mitochondrial},
		{"mtVer", mitochondrial},
		{"mtInv", mitochondrial},
		{"cpREV", "Adachi et al. 2000"},
		{"rtREV", "Dimmic et al. 2002"},
		{"HIVb", "Nickle et al. 2007"},
		{"HIVw", "Nickle et al. 2007"},
		{"FLU", "Dang et al. 2010"},
		{"FLAVI", "Le and Vinh 2020"},
	}
}

// Names returns the printed names of the built-in models for a data type, without their aliases.
func Names(kind alphabet.Type) []string {
	var names []string
	switch kind {
	case alphabet.DNA:
		for _, s := range schemes() {
			names = append(names, firstName(s.equal), firstName(s.free))
		}
	case alphabet.Protein:
		for _, m := range matrices() {
			names = append(names, firstName(m.names))
		}
		names = append(names, "Poisson", "GTR20")
	case alphabet.Standard:
		names = []string{"MK", "ORDERED", "GTRX", "JC2", "GTR2"}
	}
	return names
}

func firstName(names string) string {
	first, _, _ := strings.Cut(names, " ")
	return first
}

func answersTo(names, name string) bool {
	return slices.ContainsFunc(strings.Fields(names), func(n string) bool { return strings.EqualFold(n, name) })
}

// builtIn returns the family of that name, or nil. Families that suit any
// number of standard states are made for the given number.
func builtIn(name string, states int) *family {
	for _, s := range schemes() {
		if answersTo(s.equal, name) {
			return s.family(s.equal, s.equalCitation, equal)
		} else if answersTo(s.free, name) {
			return s.family(s.free, s.freeCitation, estimated)
		}
	}
	if f := proteinFamily(name); f != nil {
		return f
	}
	return standardFamily(strings.ToUpper(name), states)
}

func (s scheme) family(names, citation string, source frequencySource) *family {
	f := &family{name: firstName(names), citation: citation, kind: alphabet.DNA, states: 4, source: source}
	for _, digit := range s.classes {
		f.classes = append(f.classes, int(digit-'0'))
	}
	f.rates = slices.Repeat([]float64{1}, slices.Max(f.classes)+1)
	if ag, ct := f.classes[1], f.classes[4]; ag != f.reference() {
		f.rates[ag], f.rates[ct] = 3, 3 // transitions are nearly always the faster
	}
	return f
}

func proteinFamily(name string) *family {
	for _, m := range matrices() {
		if answersTo(m.names, name) {
			return m.family()
		}
	}
	switch strings.ToUpper(name) {
	case "POISSON":
		return equalRates("Poisson", "Bishop and Friday 1987", alphabet.Protein, 20)
	case "GTR20": // IQ-TREE lists these rates in PAML's order
		f := matrices()[0].family()
		f.name, f.citation, f.empirical, f.source = "GTR20", "Tavaré 1986", false, estimated
		return f
	case "PROTGTR": // and RAxML-NG in that of the upper triangle
		f := freeRates("PROTGTR", alphabet.Protein, 20)
		lg := matrices()[0].family()
		for pair, class := range lg.classes {
			f.rates[pair] = lg.rates[class]
		}
		return f
	}
	return nil
}

func (m matrix) family() *family {
	name := firstName(m.names)
	text, err := matrixFiles.ReadFile("matrices/" + strings.ToLower(name) + ".dat")
	if err != nil {
		panic(err)
	}
	f, err := parsePAML(name, text)
	if err != nil {
		panic(err)
	}
	f.citation = m.citation
	return f
}

func standardFamily(name string, states int) *family {
	const lewis = "Lewis 2001"
	// RAxML-NG's MULTI5_MK and MULTI5_GTR name the number of states.
	if rest, ok := strings.CutPrefix(name, "MULTI"); ok {
		digits, form, _ := strings.Cut(rest, "_")
		n, err := strconv.Atoi(digits)
		switch {
		case err != nil || n < 2 || n > MaxStates:
			return nil
		case form == "MK":
			return equalRates(name, lewis, alphabet.Standard, n)
		case form == "GTR":
			return freeRates(name, alphabet.Standard, n)
		}
	}
	switch name {
	case "MK":
		return equalRates(name, lewis, alphabet.Standard, states)
	case "JC2", "CFN":
		return equalRates("JC2", lewis, alphabet.Standard, 2)
	case "GTR2", "BIN":
		return freeRates("GTR2", alphabet.Standard, 2)
	case "GTRX":
		return freeRates(name, alphabet.Standard, states)
	case "ORDERED":
		f := equalRates(name, lewis, alphabet.Standard, states)
		f.rates = []float64{0, 1}
		for i := 1; i < states; i++ {
			f.classes[pairIndex(i-1, i, states)] = 1
		}
		return f
	}
	return nil
}

func equalRates(name, citation string, kind alphabet.Type, states int) *family {
	return &family{
		name: name, citation: citation, kind: kind, states: states,
		classes: make([]int, pairCount(states)), rates: []float64{1}, empirical: true, source: equal,
	}
}

func freeRates(name string, kind alphabet.Type, states int) *family {
	f := &family{name: name, citation: "Tavaré 1986", kind: kind, states: states, source: estimated}
	for pair := range pairCount(states) {
		f.classes, f.rates = append(f.classes, pair), append(f.rates, 1)
	}
	return f
}
