package cli

import (
	"fmt"
	"slices"
	"strings"

	"phylo/internal/infer"
	"phylo/internal/problem"
	"phylo/internal/report"
	"phylo/internal/search"
	"phylo/internal/selection"
)

// methods builds a paragraph for a paper, and the list of what it cites.
type methods struct {
	sentences  []string
	references []report.Reference
}

func (m *methods) sayf(format string, args ...any) {
	m.sentences = append(m.sentences, fmt.Sprintf(format, args...))
}

// cite lists a work, and returns how the text refers to it.
func (m *methods) cite(short, text, doi string) string {
	if reference := (report.Reference{Text: text, DOI: doi}); !slices.Contains(m.references, reference) {
		m.references = append(m.references, reference)
	}
	return short
}

func (m *methods) finish() (string, []report.Reference) {
	slices.SortFunc(m.references, func(a, b report.Reference) int { return strings.Compare(a.Text, b.Text) })
	return strings.Join(m.sentences, " "), m.references
}

// model describes the substitution models of a fit.
func (m *methods) model(p *problem.Problem, fit problem.Fit) {
	var sources []string
	add := func(source string) {
		if source != "" && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	for _, part := range fit.Partitions {
		s := part.Summary
		if s.Citation != "" {
			add(s.Matrix + ": " + s.Citation)
		}
		if s.Shape > 0 {
			add("gamma-distributed rates: " + m.cite("Yang 1994", "Yang Z (1994). Maximum likelihood phylogenetic estimation from DNA sequences with variable rates over sites: approximate methods. J Mol Evol 39:306–314.", "10.1007/BF00160154"))
		}
		if s.Ascertained {
			add("correction for variable sites only: " + m.cite("Lewis 2001", "Lewis PO (2001). A likelihood approach to estimating phylogeny from discrete morphological character data. Syst Biol 50:913–925.", "10.1080/106351501753462876"))
		}
	}
	text := "The model was " + modelName(p)
	if len(sources) > 0 {
		text += " (" + strings.Join(sources, "; ") + ")"
	}
	if len(fit.Partitions) > 1 {
		text += ", with " + fit.Linkage + " branch lengths"
	}
	m.sayf("%s.", text)
}

func inferMethods(p *problem.Problem, o infer.Options, r infer.Result) (string, []report.Reference) {
	var m methods
	m.sayf("A maximum-likelihood tree (%s) of %s taxa and %s sites was inferred with phylo %s, by its %s search (seed %d).",
		m.cite("Felsenstein 1981", "Felsenstein J (1981). Evolutionary trees from DNA sequences: a maximum likelihood approach. J Mol Evol 17:368–376.", "10.1007/BF01734359"),
		comma(len(p.Data.Taxa)), comma(p.Sites()), version, search.StrategyNames()[o.Search.Strategy], o.Search.Seed)
	if r.Account != nil {
		m.merge(*o.Merge, *r.Account)
	}
	if o.Searches > 1 {
		m.sayf("The best of %d independent searches was kept.", o.Searches)
	}
	if p.Constraint != nil {
		m.sayf("The search was held to a constraint tree.")
	}
	if r.Selection != nil {
		m.selection(selection.Options{Choices: o.Selection, Search: o.Search}, *r.Selection)
	}
	m.model(p, r.Fit)
	if len(r.Branches) > 0 {
		m.supports(o.Supports, r)
	}
	switch {
	case len(o.Outgroup) > 0:
		m.sayf("The tree was rooted on %s.", problem.List(o.Outgroup))
	case o.Midpoint:
		m.sayf("The tree was rooted at its midpoint.")
	}
	return m.finish()
}

func (m *methods) supports(s infer.Supports, r infer.Result) {
	var kinds []string
	if s.ALRT > 0 {
		kinds = append(kinds, fmt.Sprintf("the SH-like approximate likelihood-ratio test with %s replicates (%s)", comma(s.ALRT),
			m.cite("Guindon et al. 2010", "Guindon S, Dufayard JF, Lefort V, Anisimova M, Hordijk W, Gascuel O (2010). New algorithms and methods to estimate maximum-likelihood phylogenies: assessing the performance of PhyML 3.0. Syst Biol 59:307–321.", "10.1093/sysbio/syq010")))
	}
	if s.ABayes {
		kinds = append(kinds, fmt.Sprintf("the approximate Bayes test (%s)",
			m.cite("Anisimova et al. 2011", "Anisimova M, Gil M, Dufayard JF, Dessimoz C, Gascuel O (2011). Survey of branch support methods demonstrates accuracy, power, and robustness of fast likelihood-based approximation schemes. Syst Biol 60:685–699.", "10.1093/sysbio/syr041")))
	}
	if s.FastBootstrap > 0 {
		kinds = append(kinds, fmt.Sprintf("%s replicates of a fast bootstrap modelled on UFBoot (%s)", comma(s.FastBootstrap),
			m.cite("Minh et al. 2013", "Minh BQ, Nguyen MAT, von Haeseler A (2013). Ultrafast approximation for phylogenetic bootstrap. Mol Biol Evol 30:1188–1195.", "10.1093/molbev/mst024")))
	}
	if s.StandardBootstrap > 0 {
		kinds = append(kinds, fmt.Sprintf("%s bootstrap replicates (%s)", comma(r.Bootstrap.Replicates),
			m.cite("Felsenstein 1985", "Felsenstein J (1985). Confidence limits on phylogenies: an approach using the bootstrap. Evolution 39:783–791.", "10.1111/j.1558-5646.1985.tb00420.x")))
	}
	if s.Transfer {
		kinds = append(kinds, fmt.Sprintf("the transfer bootstrap expectation (%s)",
			m.cite("Lemoine et al. 2018", "Lemoine F, Domelevo Entfellner JB, Wilkinson E, Correia D, Dávila Felipe M, De Oliveira T, Gascuel O (2018). Renewing Felsenstein's phylogenetic bootstrap in the era of big data. Nature 556:452–456.", "10.1038/s41586-018-0043-0")))
	}
	if len(kinds) > 0 {
		m.sayf("Branch support was assessed by %s.", strings.Join(kinds, " and by "))
	}
	if s.UntilConverged && r.Bootstrap.Converged {
		m.sayf("Bootstrapping stopped once the supports had converged (%s).",
			m.cite("Pattengale et al. 2010", "Pattengale ND, Alipour M, Bininda-Emonds ORP, Moret BME, Stamatakis A (2010). How many bootstrap replicates are necessary? J Comput Biol 17:337–354.", "10.1089/cmb.2009.0179"))
	}
	if s.Collapse > 0 {
		m.sayf("Branches whose length was not significantly above zero by a likelihood-ratio test (level %v) were collapsed; there were %d.", s.Collapse, r.Collapsed)
	}
}
