package crossval

import (
	"context"
	"fmt"
	"math/rand/v2"

	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/search"
	"phylo/internal/split"
	"phylo/internal/topology"
)

// quickSearches is how many independent searches measure difficulty.
const quickSearches = 10

// Difficulty is how much independent searches disagree, from 0 to 1 (Haag et al. 2022).
type Difficulty struct {
	Value  float64 `json:"value"`
	Source string  `json:"source"` // Estimated, or "given"
}

// Estimated is the source of a difficulty that a study found itself.
const Estimated = "estimated"

// Given returns a difficulty that was found elsewhere, as by Pythia. Nil stays nil.
func Given(value *float64) *Difficulty {
	if value == nil {
		return nil
	}
	return &Difficulty{*value, "given"}
}

// difficultyClasses are the words that Class returns.
func difficultyClasses() []string { return []string{"easy", "intermediate", "hard", "unknown"} }

// Class words a difficulty, which may be nil.
func (d *Difficulty) Class() string {
	classes := difficultyClasses()
	switch {
	case d == nil:
		return classes[3]
	case d.Value < 0.3:
		return classes[0]
	case d.Value <= 0.7:
		return classes[1]
	}
	return classes[2]
}

// quickSearch is the result of a search of all the sites.
type quickSearch struct {
	Splits []split.Key // of the inner edges
	Sites  []float64   // the log-likelihood of each pattern
}

func searchQuickly(ctx context.Context, p *problem.Problem, index int, machine search.Options) (*quickSearch, error) {
	machine.Name = fmt.Sprint("quick search ", index)
	parts := likelihood.Clone(p.Partitions)
	found, err := search.Run(ctx, parts, Search{Strategy: search.SPR, Stop: search.KHMult}.in(machine))
	if err != nil {
		return nil, err
	}
	machine.Checkpoint.Forget(machine.Name)
	t := topology.Restored(found.Tree)
	return &quickSearch{t.Splits()[t.Taxa():], likelihood.New(t, parts, machine.Engine).Sites()}, nil
}

// estimateDifficulty is the mean of five shares: the distance between the trees and the
// share that are different, for them all and for the plausible ones, and the share that are implausible.
func estimateDifficulty(ctx context.Context, parts []*likelihood.Partition, all []*quickSearch, rng *rand.Rand) *Difficulty {
	var sites [][]float64
	for _, s := range all {
		sites = append(sites, s.Sites)
	}
	var plausible []*quickSearch
	for i, p := range auTest(ctx, sites, parts, rng) {
		if p >= level {
			plausible = append(plausible, all[i])
		}
	}
	return &Difficulty{(disagreement(all) + disagreement(plausible) + 1 - float64(len(plausible))/float64(len(all))) / 5, Estimated}
}

// disagreement adds the mean relative RF distance between some trees to the share of them that
// differ from all before. That share omits the first, lest few searches seem to disagree more than many.
func disagreement(searches []*quickSearch) float64 {
	n := float64(len(searches))
	if n < 2 {
		return 1
	}
	distances, different := 0.0, 0.0
	for i, a := range searches[1:] {
		has := make(map[split.Key]bool, len(a.Splits))
		for _, key := range a.Splits {
			has[key] = true
		}
		isNew := true
		for _, b := range searches[:i+1] {
			missing := 0
			for _, key := range b.Splits {
				if !has[key] {
					missing++
				}
			}
			distances, isNew = distances+float64(missing)/float64(len(b.Splits)), isNew && missing > 0
		}
		if isNew {
			different++
		}
	}
	return distances/(n*(n-1)/2) + different/(n-1)
}
