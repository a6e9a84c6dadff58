package selection

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/alignment"
)

const (
	// maxMerged is the most partitions that may be merged, since each round measures the distance of every pair.
	maxMerged = 10_000
	// Up to fewSubsets, every pair is tried. Beyond, each subset is tried with its nearest neighbours.
	fewSubsets, neighbours = 25, 6
	// nearMiss is what a merger may lose under its halves' models, and yet gain under another.
	nearMiss = 25
)

// Merge is the joining of two subsets, and what it took off the first criterion.
type Merge struct {
	First  string  `json:"first"`
	Second string  `json:"second"`
	Gain   float64 `json:"gain"`
}

// pair is two subsets, with the earlier one first.
type pair [2]*subset

// merger is a pair that has been tried.
type merger struct {
	pair
	appraisal
	gain float64
}

// merge joins subsets while that improves the first criterion (Lanfear et al. 2012), trying
// only similar ones where there are many (Lanfear et al. 2014). A pair is first tried under
// just the models of its halves. Other candidates wait until no pair gains that way.
func (s *schemer) merge(ctx context.Context) (merges []Merge, err error) {
	tried := map[pair]*merger{}
	for {
		var fresh []*merger
		current := map[pair]*merger{}
		var mergers []*merger
		for _, p := range s.pairs() {
			if current[p] = tried[p]; tried[p] == nil {
				current[p] = &merger{pair: p}
				fresh = append(fresh, current[p])
			}
			mergers = append(mergers, current[p])
		}
		tried = current
		if err := s.try(ctx, fresh, s.appraiseQuickly); err != nil {
			return nil, err
		}
		s.weigh(mergers)
		// A tie, as between two subsets under one model with nothing free, goes to the simpler scheme.
		if chosen := s.disjoint(mergers, -tolerance); len(chosen) > 0 {
			for _, m := range chosen {
				merges = append(merges, s.apply(m))
			}
			continue
		}
		if changed, err := s.appraiseRest(ctx); err != nil {
			return nil, err
		} else if changed {
			continue
		}
		near := s.disjoint(slices.DeleteFunc(mergers, func(m *merger) bool { return m.Choices != nil }), -nearMiss)
		if len(near) == 0 {
			return merges, nil
		}
		err := s.try(ctx, near, func(ctx context.Context, m *merger, o Options) (appraisal, error) {
			return s.appraise(ctx, s.join(m.pair), o)
		})
		if err != nil {
			return nil, err
		}
	}
}

func (s *schemer) try(ctx context.Context, mergers []*merger, appraise func(context.Context, *merger, Options) (appraisal, error)) error {
	found, err := s.each(ctx, "Merging partitions", len(mergers), func(ctx context.Context, i int, o Options) (appraisal, error) {
		return appraise(ctx, mergers[i], o)
	})
	for i, a := range found {
		mergers[i].appraisal = a
	}
	return err
}

// join returns a pair as one subset, which starts from the fit of its larger half.
func (s *schemer) join(p pair) *subset {
	u := &subset{members: slices.Concat(p[0].members, p[1].members), all: alignment.Join(p[0].all, p[1].all)}
	slices.Sort(u.members)
	a, b := float64(len(p[0].data.Columns)), float64(len(p[1].data.Columns))
	larger := p[0]
	if b > a {
		larger = p[1]
	}
	u.data, u.Parameters = s.Rows(u.all), larger.Parameters
	u.fit = &fit{model: larger.fit.model, tree: larger.fit.tree, rate: (a*p[0].fit.rate + b*p[1].fit.rate) / (a + b)}
	return u
}

func (s *schemer) appraiseQuickly(ctx context.Context, m *merger, o Options) (best appraisal, err error) {
	u := s.join(m.pair)
	how, least := newFitter(u.data, s.free, s.Absent), math.Inf(1)
	for i, half := range m.pair {
		if i == 1 && half.Model == m.pair[0].Model {
			break
		}
		start := startFor(mustParse(half.Model, u.data), half.fit, u.fit, half.fit.model.SiteRates())
		found, err := how.improve(ctx, start, o.Search)
		if err != nil {
			return best, err
		}
		score := s.Criteria[0].score(found.LogLikelihood, s.parameters-u.Parameters+half.Parameters, s.Sites())
		if found.Rates != nil && score < least {
			least, best = score, appraisal{Model: half.Model, Parameters: half.Parameters, Fit: found}
		}
	}
	return best, nil
}

// weigh finds what each merger would gain, and puts the best first.
func (s *schemer) weigh(mergers []*merger) {
	criterion, sites := s.Criteria[0], s.Sites()
	for _, m := range mergers {
		a, b := m.pair[0], m.pair[1]
		m.gain = criterion.score(a.Fit.LogLikelihood+b.Fit.LogLikelihood, s.parameters, sites) -
			criterion.score(m.Fit.LogLikelihood, s.parameters+m.Parameters-a.Parameters-b.Parameters-s.ownParameters, sites)
		if m.Model == "" { // impossible under both models
			m.gain = math.Inf(-1)
		}
	}
	slices.SortStableFunc(mergers, func(a, b *merger) int { return cmp.Compare(b.gain, a.gain) })
}

// disjoint picks, from mergers in order, those that gain more than least and share no subset. Among few
// subsets each must be the best for both its halves; among many, half as good will do, which saves rounds.
func (s *schemer) disjoint(mergers []*merger, least float64) (chosen []*merger) {
	share := 1.0
	if len(s.subsets) > fewSubsets {
		share = 0.5
	}
	best, taken := map[*subset]float64{}, map[*subset]bool{}
	for _, m := range mergers {
		a, b, gain := m.pair[0], m.pair[1], m.gain-least
		best[a], best[b] = max(best[a], gain), max(best[b], gain)
		if gain > 0 && !taken[a] && !taken[b] && gain >= share*max(best[a], best[b]) {
			chosen, taken[a], taken[b] = append(chosen, m), true, true
		}
	}
	return chosen
}

func (s *schemer) apply(m *merger) Merge {
	a, b := m.pair[0], m.pair[1]
	u := s.join(m.pair)
	u.Parameters = a.Parameters + b.Parameters + s.ownParameters
	s.adopt(u, m.appraisal)
	s.subsets[slices.Index(s.subsets, a)] = u
	s.subsets = slices.DeleteFunc(s.subsets, func(other *subset) bool { return other == b })
	return Merge{subsetName(s.names(a.members)), subsetName(s.names(b.members)), m.gain}
}

// pairs lists those that are worth trying.
func (s *schemer) pairs() (pairs []pair) {
	profiles := make([][]float64, len(s.subsets))
	for i, u := range s.subsets {
		profiles[i] = u.profile()
	}
	listed, distances := map[pair]bool{}, make([]float64, len(s.subsets))
	for i, u := range s.subsets {
		var others []int
		for j, v := range s.subsets {
			if j != i && alignment.CanJoin(u.data, v.data) && u.fit.model.Ascertained() == v.fit.model.Ascertained() {
				others, distances[j] = append(others, j), floats.Distance(profiles[i], profiles[j], 2)
			}
		}
		if len(s.subsets) > fewSubsets {
			slices.SortStableFunc(others, func(j, k int) int { return cmp.Compare(distances[j], distances[k]) })
			others = others[:min(neighbours, len(others))]
		}
		for _, j := range others {
			if p := (pair{s.subsets[min(i, j)], s.subsets[max(i, j)]}); !listed[p] {
				pairs, listed[p] = append(pairs, p), true
			}
		}
	}
	return pairs
}

// profile places a subset so that the distance between two foretells what sharing a model would cost.
// It holds the roots of what a site is expected to show: each state, each kind of change, and the
// part of the changes that is due to the spread of rates.
func (u *subset) profile() (profile []float64) {
	q, frequencies := u.fit.model.RateMatrix()
	changes, n := floats.Sum(u.fit.tree.Lengths)*u.fit.rate, len(frequencies)
	for i, frequency := range frequencies {
		profile = append(profile, math.Sqrt(frequency))
		for _, rate := range q[i*n+i+1 : (i+1)*n] {
			profile = append(profile, math.Sqrt(2*changes*frequency*rate))
		}
	}
	meanRoot := 0.0
	for _, c := range u.fit.model.SiteRates().Categories {
		meanRoot += c.Weight * math.Sqrt(c.Rate)
	}
	return append(profile, math.Sqrt(changes*max(1-meanRoot*meanRoot, 0)))
}
