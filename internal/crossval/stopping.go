package crossval

import (
	"context"
	"fmt"
	"runtime"

	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/topology"
)

// stoppingRule is a way to end rounds of SPR moves.
type stoppingRule struct {
	name string
	Search
}

// stoppingRules are the paper's. The first is what the others are measured against.
func stoppingRules() []stoppingRule {
	return []stoppingRule{
		{"none", Search{Strategy: search.SPR}},
		{"kh", Search{Strategy: search.SPR, Stop: search.KH}},
		{"kh-mult", Search{Strategy: search.SPR, Stop: search.KHMult}},
		{"hv-1", Search{Strategy: search.Holdout, Patience: 1}},
		{"hv-5", Search{Strategy: search.Holdout, Patience: 5}},
	}
}

// Measures say how good a final tree is, or the mean of several.
type Measures struct {
	Train float64 `json:"train"` // log-likelihoods
	Test  float64 `json:"test"`
	// The distances are shares, from the comparison's reference tree.
	Quartet float64 `json:"quartet_distance"`
	RF      float64 `json:"rf_distance"`
}

// add includes one of n in a mean.
func (m *Measures) add(one Measures, n float64) {
	*m = Measures{m.Train + one.Train/n, m.Test + one.Test/n, m.Quartet + one.Quartet/n, m.RF + one.RF/n}
}

// Trial is a rule's search of one split.
type Trial struct {
	Number int `json:"split"`
	Measures
	// AU tests the tree among those of all the rules, on the test sites.
	AU        float64 `json:"p_au"`
	FinalTree string  `json:"final_tree"`
}

// Rule is how a stopping rule did.
type Rule struct {
	Name string `json:"rule"`
	Measures
	Plausible int     `json:"plausible"` // trials
	Trials    []Trial `json:"splits"`
	// Seconds is the mean processor time of a search. It differs from run to run, so JSON leaves it out.
	Seconds float64 `json:"-"`
}

// TrueReference says that distances are from the true tree.
const TrueReference = "true"

// Comparison is how all the stopping rules did on one alignment.
type Comparison struct {
	Subject
	// Reference is TrueReference, or "none" for each split's tree from the search with no early stop.
	Reference string     `json:"reference_tree"`
	Rules     []Rule     `json:"rules"`
	Splits    []Division `json:"splits"`
}

// stopped is the result of one search.
type stopped struct {
	Tree                 topology.State
	Train, Test, Seconds float64
	Sites                []float64
}

// CompareStopping searches each split's training sites under each rule. The name is the alignment's.
func CompareStopping(ctx context.Context, name string, p *problem.Problem, o Options) (Comparison, error) {
	rules := stoppingRules()
	found, err := spread(ctx, p, o, o.Splits*len(rules), func(ctx context.Context, task int, machine search.Options) (stopped, error) {
		s, err := o.Split(p, task/len(rules)+1)
		if err != nil {
			return stopped{}, err
		}
		return s.timeSearch(ctx, rules[task%len(rules)].in(machine))
	})
	if err != nil {
		return Comparison{}, err
	}
	c := Comparison{Subject: NewSubject(name, p, o.Design), Reference: rules[0].name}
	if o.TrueTree != nil {
		c.Reference = TrueReference
	}
	for _, rule := range rules {
		c.Rules = append(c.Rules, Rule{Name: rule.name})
	}
	for i := range o.Splits {
		s, err := o.Split(p, i+1)
		if err == nil {
			err = c.add(ctx, s, found[i*len(rules):][:len(rules)], o)
		}
		if err != nil {
			return Comparison{}, err
		}
		s.Warn(o.Machine.Reporter)
	}
	return c, ctx.Err()
}

// timeSearch runs a search whole and on one thread, so that its time can be compared.
// All the rules of a split draw the same random numbers.
func (s *Split) timeSearch(ctx context.Context, o search.Options) (stopped, error) {
	o.Name, o.Checkpoint, o.Engine.Threads = fmt.Sprint("split ", s.Number), nil, 1
	runtime.LockOSThread()
	begun := threadTime()
	found, err := search.Run(ctx, likelihood.Clone(s.train), o)
	seconds := (threadTime() - begun).Seconds()
	runtime.UnlockOSThread()
	if err != nil {
		return stopped{}, err
	}
	test, err := fitAfresh(ctx, topology.Restored(found.Tree), s.test, o.Engine)
	if err != nil {
		return stopped{}, err
	}
	train := newRefitter(found, s.train, o.Engine)
	return stopped{found.Tree, train.engine.Evaluate(), test.engine.Evaluate(), seconds, test.engine.Sites()}, nil
}

// add compares the rules' trees for one split.
func (c *Comparison) add(ctx context.Context, s *Split, found []stopped, o Options) error {
	target := o.TrueTree
	if target == nil {
		target = s.distinct(topology.Restored(found[0].Tree))
	}
	reference, err := s.reference(target)
	if err != nil {
		return err
	}
	var sites [][]float64
	for _, f := range found {
		sites = append(sites, f.Sites)
	}
	c.Splits = append(c.Splits, s.Division)
	for i, p := range auTest(ctx, sites, s.test, run.Stream(o.Seed, "AU test", s.Number)) {
		t := topology.Restored(found[i].Tree)
		m := Measures{Train: found[i].Train, Test: found[i].Test}
		if m.Quartet, err = s.quartetDistance(ctx, reference, t); err != nil {
			return err
		}
		distances, err := reference.Compare(s.distinct(t))
		if err != nil {
			return err
		}
		m.RF = float64(distances.RF) / float64(2*(t.Taxa()-3))

		rule, n := &c.Rules[i], float64(o.Splits)
		if rule.Trials = append(rule.Trials, Trial{s.Number, m, p, s.newick(t)}); p >= level {
			rule.Plausible++
		}
		rule.add(m, n)
		rule.Seconds += found[i].Seconds / n
	}
	return nil
}

// Speedup is how many times quicker a rule's searches were than those with no early stop.
func (c Comparison) Speedup(r Rule) float64 {
	const tick = 1e-6 // a clock may be too coarse for a tiny search
	return max(c.Rules[0].Seconds, tick) / max(r.Seconds, tick)
}

// MeanRule is how a rule did on average. Its log-likelihoods are relative to no early stop.
type MeanRule struct {
	Name string
	Measures
	Plausible        float64 // the share of its trees
	Seconds, Speedup float64
}

// MeanRules averages over alignments.
func MeanRules(comparisons []Comparison) []MeanRule {
	means, n := make([]MeanRule, len(stoppingRules())), float64(len(comparisons))
	for _, c := range comparisons {
		for i, r := range c.Rules {
			mean := &means[i]
			mean.add(Measures{r.Train - c.Rules[0].Train, r.Test - c.Rules[0].Test, r.Quartet, r.RF}, n)
			mean.Name = r.Name
			mean.Plausible += float64(r.Plausible) / float64(len(r.Trials)) / n
			mean.Seconds += r.Seconds / n
			mean.Speedup += c.Speedup(r) / n
		}
	}
	return means
}
