package selection

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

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
	free  freedom
	start *fit
	// sites is the size of the sample, and otherParameters counts those outside the model.
	sites, otherParameters int

	// column holds, for each process, a fit under rates among sites that are the same for all if the field allows.
	column map[string]*candidate
	// row holds, for each kind of rates among sites, a fit under the best process that has it.
	row   map[string]*candidate
	waves int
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
	return s.fitRest(ctx)
}

// attempt makes some fits, several at a time.
func (s *sweep) attempt(ctx context.Context, stage string, free freedom, attempts []attempt) error {
	s.waves++
	workers := max(min(s.Workers, len(attempts)), 1)
	o := s.Search
	o.Engine.Threads, o.SpareMemory = max(o.Engine.Threads/workers, 1), o.SpareMemory/int64(workers)
	var done atomic.Int64
	found, err := run.Tasks(ctx, s.Search.Checkpoint, fmt.Sprint(s.Search.Name, " ", s.waves), 0, len(attempts), workers, func(ctx context.Context, i int) (search.Snapshot, error) {
		s.Search.Reporter.Progress(stage, float64(done.Load())/float64(len(attempts)), attempts[i].name)
		defer done.Add(1)
		return attempts[i].start.improve(ctx, s.data, free, o)
	})
	for i, snapshot := range found {
		attempts[i].offer(restored(attempts[i].model, snapshot))
	}
	return err
}

// fitColumn fits each process once, with +G if it can: that is cheap, and near to any better form.
func (s *sweep) fitColumn(ctx context.Context) error {
	s.column, s.row = map[string]*candidate{}, map[string]*candidate{}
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
	return s.attempt(ctx, "Fitting matrices", s.free, attempts)
}

// fitRow fits each new kind of rates among sites, from each neighbour that it has, since they often have several optima.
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
		attempts = append(attempts, attempt{c, startFor(c.model, base, base, translate(base.model.SiteRates(), form))})
		for _, other := range known {
			rates := other.own.model.SiteRates()
			if other.own != base && other.process == c.process && form.Shape == 0 && rates.Shape == 0 && len(rates.Categories) > 1 && c.parameters-other.parameters == 1 {
				attempts = append(attempts, attempt{c, startFor(c.model, other.own, other.own, translate(rates, form))})
			}
		}
	}
	return s.attempt(ctx, "Fitting rates among sites", s.free, attempts)
}

// addFreeRates adds the models with k free rates, and reports whether any criterion prefers them to those with fewer.
func (s *sweep) addFreeRates(ctx context.Context, k int) (useful bool, err error) {
	var fewer, these []*candidate
	for _, c := range s.fitted() {
		if r := c.model.SiteRates(); r.Shape == 0 && s.row[c.sites] == c {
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
		return s.fitInGrid(ctx, "Fitting models", rest)
	}
	for size := 8; ; size *= 4 {
		behind := s.prospects(rest)
		rest = slices.DeleteFunc(rest, func(c *candidate) bool { return behind[c] > hopeless })
		if len(rest) == 0 {
			return nil
		}
		slices.SortStableFunc(rest, func(a, b *candidate) int { return cmp.Compare(behind[a], behind[b]) })
		next := min(size, len(rest))
		if err := s.fitInGrid(ctx, "Fitting models", rest[:next]); err != nil {
			return err
		}
		rest = rest[next:]
	}
}

// fitInGrid starts each candidate with the process of its column's fit and the lengths and rates of its row's.
func (s *sweep) fitInGrid(ctx context.Context, stage string, candidates []*candidate) error {
	var attempts []attempt
	for _, c := range candidates {
		if process, sites := s.column[c.process].own, s.row[c.sites].own; sites != nil {
			attempts = append(attempts, attempt{c, startFor(c.model, process, sites, sites.model.SiteRates())})
		}
	}
	return s.attempt(ctx, stage, s.free, attempts)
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
		loss := top - row.own.logLikelihood + s.column[row.process].own.logLikelihood - s.column[c.process].own.logLikelihood
		hope := top - forecastShare*loss + forecastSlack
		for _, richer := range fitted {
			if bound := richer.own.logLikelihood + forecastSlack; bound < hope && richer.model.Nests(c.model) {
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
func (s *sweep) mend(ctx context.Context, free freedom) error {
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
		if err := s.attempt(ctx, "Checking nested models", free, attempts); err != nil {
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
	s.otherParameters++ // the topology, as jModelTest counts it
	if err := s.attempt(ctx, "Searching under each model", freeTopology, attempts); err != nil {
		return err
	}
	return s.mend(ctx, freeLengths)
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
