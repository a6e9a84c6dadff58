// Package crossval asks whether a tree search fits noise, by the method of
// Togkousidis, Gascuel and Stamatakis (2025): it searches some of the sites, scores
// every accepted tree on the others, and tests how those scores end.
package crossval

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// Search is one way to search.
type Search struct {
	Strategy search.Strategy
	Stop     search.Stop
	Patience int // of Holdout
}

// String is the search's name in results, such as spr or spr+kh-mult.
func (s Search) String() string {
	name := search.StrategyNames()[s.Strategy]
	switch {
	case s.Strategy == search.Holdout && s.Patience > 1:
		return fmt.Sprint(name, "-", s.Patience)
	case s.Stop != search.Epsilon:
		return name + "+" + search.StopNames()[s.Stop]
	}
	return name
}

func (s Search) in(o search.Options) search.Options {
	o.Strategy, o.Stop, o.Patience = s.Strategy, s.Stop, s.Patience
	return o
}

// Options configure a study.
type Options struct {
	Design
	Splits     int
	Searches   []Search
	Thresholds Thresholds
	// TrueTree, if not nil, is what accuracy is measured against.
	TrueTree *tree.Tree
	// Difficulty, if not nil, is taken as the alignment's. Otherwise it is estimated if Estimate says so.
	Difficulty *float64
	Estimate   bool
	// KeepTrees puts every tree of each curve in the result.
	KeepTrees bool

	// Machine supplies Engine, Checkpoint and Reporter, which must not be nil.
	Machine search.Options
	// Workers is how many searches fit in memory and threads at once.
	Workers int
}

// Subject says what was studied. Splits of one subject and one search belong to one study.
type Subject struct {
	Alignment string `json:"alignment"`
	Digest    string `json:"digest"` // of the data, whatever their file is called
	Type      string `json:"type"`
	Taxa      int    `json:"taxa"`
	Sites     int    `json:"sites"`
	Model     string `json:"model"`
	Design
}

// NewSubject describes a problem.
func NewSubject(name string, p *problem.Problem, d Design) Subject {
	var models []string
	for _, part := range p.Partitions {
		if name := part.Model.Name(); !slices.Contains(models, name) {
			models = append(models, name)
		}
	}
	digest := p.Data.Digest()
	return Subject{name, fmt.Sprintf("%x", digest[:8]), p.Data.Type(), len(p.Data.Taxa), p.Sites(), strings.Join(models, ", "), d}
}

// Study is the splits of one alignment under one search.
type Study struct {
	Findings
	Splits []Curves `json:"splits"`
}

// Findings are what a study's curves say.
type Findings struct {
	Subject
	Search     string      `json:"search"`
	Difficulty *Difficulty `json:"difficulty,omitempty"`
	Verdict    string      `json:"verdict"`
	Thresholds Thresholds  `json:"slope_thresholds"`
	Trends     []Trend     `json:"trends"`
	// AccuracyTrends need a true tree.
	AccuracyTrends []Trend `json:"accuracy_trends,omitempty"`
}

// NewStudy finds the trends of some curves.
func NewStudy(subject Subject, search string, d *Difficulty, t Thresholds, splits []Curves) Study {
	s := Study{Findings{Subject: subject, Search: search, Difficulty: d, Thresholds: t}, splits}
	s.conclude()
	return s
}

// conclude derives the trends and the verdict from the curves.
func (s *Study) conclude() {
	var tests, accuracies [][]float64
	for _, c := range s.Splits {
		if tests = append(tests, c.Test); len(c.Accuracy) > 0 {
			accuracies = append(accuracies, c.Accuracy)
		}
	}
	s.Trends, s.AccuracyTrends = Trends(tests, s.Thresholds.Test), nil
	if len(accuracies) == len(tests) {
		s.AccuracyTrends = Trends(accuracies, s.Thresholds.Accuracy)
	}
	s.Verdict = s.verdict()
}

// Validate finds the mistakes in the options that depend on the data, before any work is done.
func (o Options) Validate(p *problem.Problem) error {
	s, err := o.Split(p, 1)
	if err == nil {
		_, err = s.reference(o.TrueTree)
	}
	return err
}

// outcome is the result of a task: a split's curves, or one of the searches that measure difficulty.
type outcome struct {
	Curves *Curves      `json:",omitempty"`
	Quick  *quickSearch `json:",omitempty"`
}

// Run studies each search. The name is the alignment's.
func Run(ctx context.Context, name string, p *problem.Problem, o Options) ([]Study, error) {
	curves, quick := len(o.Searches)*o.Splits, 0
	if o.Estimate && o.Difficulty == nil {
		quick = quickSearches
	}
	outcomes, err := spread(ctx, p, o, curves+quick, func(ctx context.Context, task int, machine search.Options) (out outcome, err error) {
		if task >= curves {
			out.Quick, err = searchQuickly(ctx, p, task-curves, machine)
		} else {
			out.Curves, err = o.follow(ctx, p, o.Searches[task/o.Splits], task%o.Splits+1, machine)
		}
		return out, err
	})
	if err != nil {
		return nil, err
	}
	difficulty := Given(o.Difficulty)
	if quick > 0 {
		var found []*quickSearch
		for _, out := range outcomes[curves:] {
			found = append(found, out.Quick)
		}
		difficulty = estimateDifficulty(ctx, p.Partitions, found, run.Stream(o.Seed, "difficulty test", 0))
	}
	studies := make([]Study, len(o.Searches))
	for i, way := range o.Searches {
		var splits []Curves
		for _, out := range outcomes[i*o.Splits:][:o.Splits] {
			splits = append(splits, *out.Curves)
		}
		studies[i] = NewStudy(NewSubject(name, p, o.Design), way.String(), difficulty, o.Thresholds, splits)
	}
	for _, c := range studies[0].Splits {
		c.Warn(o.Machine.Reporter)
	}
	return studies, ctx.Err()
}

// follow searches one split and scores the trees on the way.
func (o Options) follow(ctx context.Context, p *problem.Problem, way Search, number int, machine search.Options) (*Curves, error) {
	s, err := o.Split(p, number)
	if err != nil {
		return nil, err
	}
	machine.Name = fmt.Sprint(way, " of split ", number)
	steps, final, err := s.trace(ctx, way.in(machine))
	if err != nil {
		return nil, err
	}
	c, err := s.curves(ctx, steps, final, o, machine)
	if err == nil {
		// In this order, whatever is left still gives the same result.
		for _, key := range []string{"", treesKey, curveKey} {
			machine.Checkpoint.Forget(machine.Name + key)
		}
	}
	return c, err
}

// Score is Run for one split, and for the trees that another program accepted there.
// Its training curve is their likelihood after fitting. With onlyGains, the
// curves keep just the trees that beat all those before them in that likelihood.
func (s *Split) Score(ctx context.Context, trees iter.Seq2[*tree.Tree, error], onlyGains bool, o Options) (*Curves, error) {
	machine := o.Machine
	machine.Engine = s.problem.Engine(machine.Engine)
	sets := likelihood.Sets(s.train)
	var given trajectory
	for source, err := range trees {
		if err != nil {
			return nil, err
		}
		reduced, rowOf, err := s.reduce(source)
		if err != nil {
			return nil, err
		}
		given.add(topology.From(reduced, rowOf, len(s.names), sets), 0)
	}
	train, err := scoreSteps(ctx, given.steps, s.train, machine)
	if err != nil {
		return nil, err
	}
	var kept trajectory
	for i, all := 0, newCursor(given.steps, sets); i < len(given.steps); i++ {
		if value := train.Scores[i]; !onlyGains || i == 0 || value > kept.steps[len(kept.steps)-1].Value+2*fitTolerance {
			kept.add(all.at(i), value)
		}
	}
	final, err := fitAfresh(ctx, newCursor(kept.steps, sets).at(len(kept.steps)-1), s.train, machine.Engine)
	if err != nil {
		return nil, err
	}
	return s.curves(ctx, kept.steps, final.tree, o, machine)
}
