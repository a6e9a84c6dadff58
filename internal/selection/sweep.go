package selection

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"phylo/internal/mcmc"
	"phylo/internal/models"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
)

const (
	// hopeless is how far behind the best a score must be for its weight to be under 1e-4.
	hopeless = 18.43
	// maxFreeRates is the most categories that +R is given, as in ModelFinder.
	maxFreeRates = 10
)

// sweep fits the candidates of one partition.
//
// They form a grid of processes by rates among sites, and what is gained along one
// axis hardly depends on the other. So it fits one column and one row with care; every
// other model then starts next to its optimum, and has a likelihood that can be foreseen.
type sweep struct {
	*field
	Options
	// problem is needed only for marginal likelihoods.
	problem *problem.Problem
	how     fitter
	start   *fit
	// sites is the size of the sample, and otherParameters counts those outside the model.
	sites, otherParameters int

	// column holds, for each process, a fit under rates among sites that are the same for all if the field allows.
	column map[string]*candidate
	// row holds, for each kind of rates among sites, a fit under the best process that has it.
	row map[string]*candidate
	// screened holds a rough fit of each process, if that was made.
	screened map[string]*fit
	// marginals holds the marginal likelihoods that were estimated.
	marginals map[*candidate]*mcmc.Marginal
	waves     int
	shown     float64 // the share of the work that will seem done after this wave
}

// attempt is a fit to be made.
type attempt struct {
	*candidate
	start *fit
}

// fitAll fits every candidate that is not skipped.
func (s *sweep) fitAll(ctx context.Context) error {
	if err := s.fitColumn(ctx); err != nil {
		return err
	}
	if err := s.fitRow(ctx); err != nil {
		return err
	}
	for k := 2; len(s.growing) > 0 && k <= maxFreeRates; k++ {
		if useful, err := s.addFreeRates(ctx, k); err != nil {
			return err
		} else if !useful {
			break
		}
	}
	// A fit that is stuck below a nested one would mislead every start and forecast made from it.
	if err := s.mend(ctx); err != nil {
		return err
	}
	return s.fitRest(ctx)
}

// attempt makes some fits, and offers each to its candidate.
func (s *sweep) attempt(ctx context.Context, how fitter, attempts []attempt) error {
	fits, err := s.fitEach(ctx, how, attempts)
	for i, f := range fits {
		attempts[i].offer(f)
	}
	return err
}

// fitEach makes some fits, several at a time. Those under which the data are impossible are nil.
func (s *sweep) fitEach(ctx context.Context, how fitter, attempts []attempt) ([]*fit, error) {
	s.waves++
	workers, o := s.share(len(attempts))
	stage, from := s.plan(how, len(attempts))
	var done atomic.Int64
	found, err := run.Tasks(ctx, s.Search.Checkpoint, fmt.Sprint(s.Search.Name, " ", s.waves), 0, len(attempts), workers, func(ctx context.Context, i int) (search.Snapshot, error) {
		s.Search.Reporter.Progress(stage, from+(s.shown-from)*float64(done.Load())/float64(len(attempts)), attempts[i].name)
		defer done.Add(1)
		return how.improve(ctx, attempts[i].start, o.Search)
	})
	fits := make([]*fit, len(found))
	for i, snapshot := range found {
		fits[i] = restored(attempts[i].model, snapshot)
	}
	return fits, err
}

// plan sets how much of the work will seem done after some fits, and returns their stage and where they begin.
func (s *sweep) plan(how fitter, fits int) (stage string, from float64) {
	if how.free == freeTopology {
		s.shown = 1
		return "Searching under each model", 0
	}
	later := 30 // about what is left to fit when most will be skipped
	if !s.maySkip {
		later = max(len(s.candidates)-len(s.fitted())-fits, 1)
	}
	from = s.shown
	s.shown += (1 - from) * float64(fits) / float64(fits+later)
	return "Fitting models", from
}

// fitColumn fits each process once, with +G if it can: that is cheap, and near to any better form.
func (s *sweep) fitColumn(ctx context.Context) error {
	s.column, s.row, s.screened = map[string]*candidate{}, map[string]*candidate{}, map[string]*fit{}
	plainGamma := func(c *candidate) bool { r := c.model.SiteRates(); return r.Shape > 0 && r.Invariant == 0 }
	for _, c := range s.candidates {
		if other := s.column[c.process]; other == nil || plainGamma(c) && !plainGamma(other) {
			s.column[c.process] = c
		}
	}
	var attempts []attempt
	for _, c := range s.candidates {
		if s.column[c.process] == c {
			attempts = append(attempts, attempt{c, startFor(c.model, s.start, s.start, translate(s.start.model.SiteRates(), c.model.SiteRates()))})
		}
	}
	if s.maySkip {
		var err error
		if attempts, err = s.screen(ctx, attempts); err != nil {
			return err
		}
	}
	return s.attempt(ctx, s.how, attempts)
}

// screen returns the attempts whose processes have a chance. It judges by rough fits
// that leave the lengths in proportion, and so believes only half of each one's loss.
func (s *sweep) screen(ctx context.Context, attempts []attempt) (kept []attempt, err error) {
	how := s.how
	if how.rough = true; how.free == freeLengths {
		how.free = freeScale
	}
	fits, err := s.fitEach(ctx, how, attempts)
	top := math.Inf(-1)
	for _, f := range fits {
		if f != nil {
			top = max(top, f.logLikelihood)
		}
	}
	chance := make([]bool, len(fits))
	for _, criterion := range s.Criteria {
		least, hopes := math.Inf(1), slices.Repeat([]float64{math.Inf(1)}, len(fits))
		for i, f := range fits {
			if f != nil {
				least = min(least, s.score(criterion.information(), attempts[i].candidate, f.logLikelihood))
				hopes[i] = s.score(criterion.information(), attempts[i].candidate, (top+f.logLikelihood)/2+2*forecastSlack)
			}
		}
		for i, hope := range hopes {
			chance[i] = chance[i] || hope-least <= hopeless
		}
	}
	for i, f := range fits {
		if s.screened[attempts[i].process] = f; chance[i] {
			kept = append(kept, attempt{attempts[i].candidate, f})
		}
	}
	return kept, err
}

// isFree reports whether rates among sites are those of +R.
func isFree(r models.SiteRates) bool { return r.Shape == 0 && len(r.Categories) > 1 }

// fitRow fits each new kind of rates among sites, under the best process that has it.
func (s *sweep) fitRow(ctx context.Context) error {
	var added []string
	known := s.fitted()
	for _, c := range s.candidates {
		if s.column[c.process].own == nil {
			continue
		}
		other := s.row[c.sites]
		if other == nil {
			added = append(added, c.sites)
		}
		if other == nil || slices.Contains(added, c.sites) && s.column[c.process].own.logLikelihood > s.column[other.process].own.logLikelihood {
			s.row[c.sites] = c
		}
	}
	var attempts []attempt
	for _, sites := range added {
		c := s.row[sites]
		if c.own != nil {
			continue
		}
		form, base := c.model.SiteRates(), s.column[c.process].own
		starts := []models.SiteRates{translate(base.model.SiteRates(), form)}
		if form.Invariant > 0 && form.Shape > 0 { // either +I or +G may come to explain the constant sites
			starts = append(starts, models.SiteRates{Invariant: 0.8 * float64(s.data.ConstantSites()) / float64(len(s.data.Columns)), Shape: 2})
		}
		for _, other := range known { // of which the last has the most categories
			if rates := other.own.model.SiteRates(); other.process == c.process && isFree(form) && isFree(rates) && len(form.Categories)-len(rates.Categories) <= 1 && other.parameters < c.parameters {
				base, starts = other.own, guesses(rates, form)
			}
		}
		for _, rates := range starts {
			attempts = append(attempts, attempt{c, startFor(c.model, base, base, rates)})
		}
	}
	return s.attempt(ctx, s.how, attempts)
}

// addFreeRates adds the models with k free rates, and reports whether any criterion prefers them to those with fewer.
func (s *sweep) addFreeRates(ctx context.Context, k int) (useful bool, err error) {
	var fewer, these []*candidate
	for _, c := range s.fitted() {
		if c.model.SiteRates().Shape == 0 && s.row[c.sites] == c {
			fewer = append(fewer, c)
		}
	}
	for _, form := range []string{"+R%d", "+I+R%d"} {
		before := len(s.candidates)
		s.addGrid(s.growing, fmt.Sprintf(form, k))
		if err := s.fitRow(ctx); err != nil {
			return false, err
		}
		these = append(these, s.candidates[before:]...)
	}
	return slices.ContainsFunc(s.Criteria, func(c Criterion) bool { return s.least(c.information(), these) < s.least(c.information(), fewer) }), nil
}

// fitRest fits the other candidates, the most promising first, since each better score rules more out.
func (s *sweep) fitRest(ctx context.Context) error {
	rest := slices.DeleteFunc(slices.Clone(s.candidates), func(c *candidate) bool { return c.own != nil || s.column[c.process].own == nil })
	if !s.maySkip {
		return s.fitInGrid(ctx, rest)
	}
	for size := 8; ; size *= 4 {
		behind := s.prospects(rest)
		rest = slices.DeleteFunc(rest, func(c *candidate) bool { return behind[c] > hopeless })
		if len(rest) == 0 {
			return nil
		}
		slices.SortStableFunc(rest, func(a, b *candidate) int { return cmp.Compare(behind[a], behind[b]) })
		next := min(size, len(rest))
		if err := s.fitInGrid(ctx, rest[:next]); err != nil {
			return err
		}
		rest = rest[next:]
	}
}

// fitInGrid starts each candidate with the process of its column's fit and the lengths and rates of its row's.
func (s *sweep) fitInGrid(ctx context.Context, candidates []*candidate) error {
	var attempts []attempt
	for _, c := range candidates {
		if process, sites := cmp.Or(s.column[c.process].own, s.screened[c.process], s.start), s.row[c.sites].own; sites != nil {
			attempts = append(attempts, attempt{c, startFor(c.model, process, sites, sites.model.SiteRates())})
		}
	}
	return s.attempt(ctx, s.how, attempts)
}

// A forecast takes a model to lose only this share of what its row and its column lose, less the slack.
const forecastShare, forecastSlack = 0.7, 1

// prospects returns the least by which each candidate could trail the best, over the criteria.
func (s *sweep) prospects(candidates []*candidate) map[*candidate]float64 {
	fitted, top := s.fitted(), math.Inf(-1)
	for _, c := range s.row {
		if c.own != nil {
			top = max(top, c.own.logLikelihood)
		}
	}
	least := map[Criterion]float64{}
	for _, criterion := range s.Criteria {
		least[criterion.information()] = s.least(criterion.information(), fitted)
	}
	behind := map[*candidate]float64{}
	for _, c := range candidates {
		behind[c] = math.Inf(1)
		row := s.row[c.sites]
		if row.own == nil {
			continue
		}
		loss := top - row.best.logLikelihood + s.column[row.process].own.logLikelihood - s.column[c.process].own.logLikelihood
		hope := top - forecastShare*loss + forecastSlack
		for _, richer := range fitted {
			// Richer rates among sites give no sure bound, since their fit may be at a lesser optimum.
			if bound := richer.best.logLikelihood + forecastSlack; bound < hope && richer.sites == c.sites && richer.model.NestsProcess(c.model) {
				hope = bound
			}
		}
		for criterion, best := range least {
			behind[c] = min(behind[c], s.score(criterion, c, hope)-best)
		}
	}
	return behind
}

// mend sees to it that no model scores below one nested in it. One that does starts again
// from there; if its bounds still keep it short of that limit, it is given the other's fit.
func (s *sweep) mend(ctx context.Context) error {
	const rounds = 3
	fitted := s.fitted()
	for round := 0; ; round++ {
		var attempts []attempt
		for _, c := range fitted {
			before := c.best
			for _, inner := range fitted {
				if inner.own.logLikelihood > c.best.logLikelihood && c.model.Nests(inner.model) {
					c.best = inner.own
				}
			}
			if c.best != before && c.best.logLikelihood > c.own.logLikelihood+5*tolerance {
				attempts = append(attempts, attempt{c, startFor(c.model, c.best, c.best, embed(c.best.model.SiteRates(), c.model.SiteRates()))})
			}
		}
		if len(attempts) == 0 || round == rounds {
			return nil
		}
		if err := s.attempt(ctx, s.how, attempts); err != nil {
			return err
		}
	}
}

// searchEach gives each fitted candidate a tree of its own.
func (s *sweep) searchEach(ctx context.Context) error {
	var attempts []attempt
	for _, c := range s.fitted() {
		attempts = append(attempts, attempt{c, c.own})
	}
	s.otherParameters += 1 + countTrue(s.how.absent) // the topology is one, as jModelTest counts
	s.how.absent = nil
	searching := s.how
	searching.free = freeTopology
	if err := s.attempt(ctx, searching, attempts); err != nil {
		return err
	}
	return s.mend(ctx)
}

func (s *sweep) fitted() []*candidate {
	return slices.DeleteFunc(slices.Clone(s.candidates), func(c *candidate) bool { return c.own == nil })
}

func (s *sweep) score(criterion Criterion, c *candidate, logLikelihood float64) float64 {
	return criterion.score(logLikelihood, c.parameters+s.otherParameters, s.sites)
}

// least returns the best score of those candidates that are fitted.
func (s *sweep) least(criterion Criterion, candidates []*candidate) float64 {
	least := math.Inf(1)
	for _, c := range candidates {
		if c.own != nil {
			least = min(least, s.score(criterion, c, c.best.logLikelihood))
		}
	}
	return least
}
