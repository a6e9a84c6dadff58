package hetero

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"phylo/internal/models"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/split"
)

const (
	// Meaningful is the least difference in LPML that counts (Foster 2025).
	Meaningful = 10
	// notableChange is the least change in a branch's probability that is reported.
	notableChange = 0.25
	// DiagnosisSplitDeviation is how closely runs must agree for such a change to be no accident.
	DiagnosisSplitDeviation = 0.025
)

// Heterogeneity returns the model in which every branch has its own vectors of the aspects that vary.
func (k Kind) Heterogeneity() (h models.Heterogeneity) {
	for _, aspect := range k.aspects() {
		h[aspect].Form = models.Shrunk
	}
	return h
}

// ShrunkName names that model.
func (k Kind) ShrunkName() string {
	return cmp.Or(strings.TrimPrefix(k.Heterogeneity().String(), "+"), "homogeneous")
}

// Diagnosis is all that is known of an alignment's heterogeneity.
type Diagnosis struct {
	Tests *Tests
	// Kinds lists the models that were sampled, and Posteriors holds them by Kind.
	Kinds      []Kind
	Posteriors [Both + 1]*Posterior
	// Present is the heterogeneity that the data have, and so the model to use.
	Present Kind
	Changes []Change
	// Findings says all that in sentences.
	Findings []string
}

// Change is a branch whose probability depends on whether heterogeneity is modelled.
type Change struct {
	Taxa          []string `json:"taxa"`
	Homogeneous   float64  `json:"homogeneous"`
	Heterogeneous float64  `json:"heterogeneous"`
}

// Diagnose runs the tests, samples each model within vary, and compares them.
func Diagnose(ctx context.Context, p *problem.Problem, o SampleOptions, vary Kind) (*Diagnosis, error) {
	o.FreeComposition = true
	starts, err := o.starts(ctx, p)
	if err != nil {
		return nil, err
	}
	d := &Diagnosis{Kinds: vary.within()}
	for _, kind := range d.Kinds {
		o.Sampler.Heterogeneity = kind.Heterogeneity()
		if d.Posteriors[kind], err = o.sample(ctx, p, starts, "Sampling "+kind.ShrunkName()); err != nil && !errors.Is(err, run.ErrShardDone) {
			return nil, err
		}
	}
	if err != nil {
		return nil, err
	}
	d.Tests, err = Test(ctx, p, TestOptions{Setting: o.Setting, Tree: starts[0].Tree, Simulations: DefaultSimulations, Pairs: CanMap(p)})
	if err != nil {
		return nil, err
	}
	d.judge(vary)
	d.compareTrees(o.Sampler.FreeTopology)
	return d, nil
}

// judge finds an aspect present if it improves the model that already has the other. Alone,
// either model also takes up some of the other's heterogeneity (Foster 2025, Table 2 and Figure 6).
func (d *Diagnosis) judge(vary Kind) {
	lpml := func(kind Kind) float64 { return d.Posteriors[kind&vary].LPML }
	say := func(format string, args ...any) { d.Findings = append(d.Findings, fmt.Sprintf(format, args...)) }
	for _, kind := range []Kind{Compositional, Exchanging} {
		if lpml(Both)-lpml(Both-kind) > Meaningful {
			d.Present |= kind
		}
	}
	if d.Present == Homogeneous && max(lpml(Compositional), lpml(Exchanging), lpml(Both))-lpml(Homogeneous) > Meaningful {
		if d.Present = Compositional; lpml(Exchanging) > lpml(Compositional) {
			d.Present = Exchanging
		}
		say("The process changes over the tree, but the data do not say whether in composition or in exchange rates: NDCH2 improves LPML by %.1f, NDRH2 by %.1f and both by %.1f.",
			lpml(Compositional)-lpml(Homogeneous), lpml(Exchanging)-lpml(Homogeneous), lpml(Both)-lpml(Homogeneous))
	} else {
		for _, kind := range []Kind{Compositional, Exchanging} {
			if vary&kind != 0 {
				d.Findings = append(d.Findings, d.finding(kind, vary))
			}
		}
	}
	chosen := d.Posteriors[d.Present]
	for i, check := range []Predictive{chosen.Composition, chosen.Exchange} {
		if check.P() < Level {
			say("The %s model still fails the predictive check of %s (p = %.3f), so something that it lacks is at work, such as differences among sites; try partitions.",
				d.Present.ShrunkName(), []string{"composition", "exchange rates"}[i], check.P())
		}
	}
}

// finding words the evidence for one aspect.
func (d *Diagnosis) finding(kind, vary Kind) string {
	subject, other, context := "composition changes", "exchange rates", ""
	if kind == Exchanging {
		subject, other = "exchange rates change", "composition"
	}
	if vary == Both {
		context = " beyond " + (Both - kind).ShrunkName()
	}
	alone, beyond := d.Posteriors[kind].LPML-d.Posteriors[Homogeneous].LPML, d.Posteriors[vary].LPML-d.Posteriors[vary-kind].LPML
	switch {
	case d.Present&kind != 0:
		return fmt.Sprintf("The %s over the tree: %s improves LPML by %.1f%s, and more than %d is meaningful.", subject, kind.ShrunkName(), beyond, context, Meaningful)
	case alone > Meaningful:
		return fmt.Sprintf("There is no evidence that the %s. %s alone improves LPML by %.1f, but only by mimicking the changes in %s: it adds %.1f%s.",
			subject, kind.ShrunkName(), alone, other, beyond, context)
	}
	return fmt.Sprintf("There is no evidence that the %s: %s changes LPML by %+.1f%s, and it takes %d to be meaningful.", subject, kind.ShrunkName(), beyond, context, Meaningful)
}

func (d *Diagnosis) compareTrees(freeTopology bool) {
	d.Changes = []Change{}
	if d.Present == Homogeneous || !freeTopology {
		return
	}
	places := map[split.Key]int{}
	for _, s := range d.Posteriors[Homogeneous].Splits {
		places[s.key], d.Changes = len(d.Changes), append(d.Changes, Change{Taxa: s.Taxa, Homogeneous: s.Support})
	}
	for _, s := range d.Posteriors[d.Present].Splits {
		if place, known := places[s.key]; known {
			d.Changes[place].Heterogeneous = s.Support
		} else {
			d.Changes = append(d.Changes, Change{Taxa: s.Taxa, Heterogeneous: s.Support})
		}
	}
	d.Changes = slices.DeleteFunc(d.Changes, func(c Change) bool { return math.Abs(c.Heterogeneous-c.Homogeneous) < notableChange })
	slices.SortStableFunc(d.Changes, func(a, b Change) int {
		return cmp.Compare(math.Abs(b.Heterogeneous-b.Homogeneous), math.Abs(a.Heterogeneous-a.Homogeneous))
	})
	if len(d.Changes) == 0 {
		d.Findings = append(d.Findings, fmt.Sprintf("Modelling it changes no branch's probability by as much as %v.", notableChange))
		return
	}
	var words []string
	for _, c := range d.Changes[:min(len(d.Changes), 3)] {
		words = append(words, fmt.Sprintf("%s goes from %.2f to %.2f", DescribeClade(c.Taxa), c.Homogeneous, c.Heterogeneous))
	}
	if more := len(d.Changes) - len(words); more > 0 {
		words = append(words, fmt.Sprintf("%d more change", more))
	}
	d.Findings = append(d.Findings, "Modelling it changes the probabilities of branches: "+strings.Join(words, "; ")+".")
}

// SiteError returns the standard error of a difference in LPML that comes from having only these sites.
func SiteError(p *problem.Problem, a, b *Posterior) float64 {
	weights := a.Last.Engine().Weights()
	return stat.StdDev(floats.SubTo(make([]float64, len(weights)), a.CPO, b.CPO), weights) * math.Sqrt(float64(p.Sites()))
}
