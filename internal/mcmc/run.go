package mcmc

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"phylo/internal/alignment"
	"phylo/internal/branchwise"
	"phylo/internal/run"
	"phylo/internal/split"
)

// Plan is what every use of the sampler needs.
type Plan struct {
	Target
	// Start returns a run's homogeneous model, which becomes the sampler's. It must
	// return the same after an interruption. Runs may call it at the same time.
	Start func(ctx context.Context, run int) (*branchwise.Model, error)
	// Runs is the number of independent runs, of which Workers go on at once.
	Runs, Workers int

	// Seed and Name choose the random streams. Name is also the key in the checkpoint.
	Seed       uint64
	Name       string
	Checkpoint *run.Checkpoint // may be nil
	Reporter   run.Reporter
}

// Options configure the sampling of a posterior distribution.
type Options struct {
	Plan
	// Chains is the number of coupled chains in each run, of which one is cold.
	Chains int
	// Generations includes burn-in. If it is 0, runs go on until they converge or reach MaxGenerations.
	Generations, MaxGenerations int
	// SplitDeviation is how closely the runs must agree, or 0 for the default.
	SplitDeviation float64
	// SampleEvery is chosen to keep one or two thousand samples if it is 0.
	SampleEvery int
	// Observe, if not nil, describes each sample's model, which it must not change. Samples are numbered from 0.
	Observe func(m *branchwise.Model, sample int, rng *rand.Rand) ([]float32, error)
}

const (
	// warmUp is the number of generations that tune a run of open length.
	warmUp = 300
	// leastGenerations is the shortest run of open length.
	leastGenerations = 1000
	mostSamples      = 2000
	// DefaultMaxGenerations is where runs that have not converged end.
	DefaultMaxGenerations = 20_000
)

// Bytes estimates the memory that the samples of d take, with their copy in the checkpoint.
func (o *Options) Bytes(d *alignment.Dataset) int64 {
	const blocks = 80
	samples := int64(3 * mostSamples)
	if o.SampleEvery > 0 {
		samples = int64(cmp.Or(o.Generations, o.MaxGenerations) / o.SampleEvery)
	} else if o.Generations > 0 {
		samples = int64(min(o.Generations, mostSamples))
	}
	taxa, parts := int64(len(d.Taxa)), int64(len(d.Parts))
	return int64(o.Runs) * (samples*(150*taxa+400*parts) + blocks*(30*int64(d.Patterns())+600*taxa*parts*int64(o.Chains)))
}

// block is a stretch of one run, and the unit of checkpoints.
type block struct {
	Start, End int // generations
	Samples    []Sample
	// Inverses holds, by pattern, the logarithm of the sum over the generations of 1/likelihood.
	Inverses []float64
	// Splits counts the generations that have each inner branch of the unrooted tree.
	Splits map[split.Key]int
	Chains []chainState
}

// replicate is one of the independent runs.
type replicate struct {
	index  int
	chains []*chain
	blocks []block
}

func (r *replicate) latest() *block { return &r.blocks[len(r.blocks)-1] }

type sampler struct {
	Options
	runs []*replicate
}

// Run samples until the runs have converged or are as long as was asked. A shard takes its
// own runs as far as they alone need, and returns run.ErrShardDone. Since no run depends
// on another, gathering then gives what an undivided analysis does.
func Run(ctx context.Context, o Options) (*Result, error) {
	s := &sampler{Options: o}
	for i := range o.Runs {
		if o.Checkpoint.Shard().Has(i) {
			s.runs = append(s.runs, &replicate{index: i})
		}
	}
	err := s.each(ctx, s.start)
	limit, status := cmp.Or(o.Generations, o.MaxGenerations), ""
	for done := 0; err == nil && len(s.runs) > 0; {
		end := min(s.blockEnd(done), limit)
		err = s.each(ctx, func(ctx context.Context, r *replicate) error { return s.extend(ctx, r, done, end) })
		if done = end; err == nil && (done == limit || o.Generations == 0 && done >= leastGenerations) {
			r := s.gather(done)
			if status = fmt.Sprint(r.Convergence); r.Converged || done == limit {
				if o.Checkpoint.Shard().Count > 0 {
					break
				}
				s.conclude(r)
				return r, nil
			}
		}
		o.Reporter.Progress(o.Name, float64(done)/float64(limit), status)
	}
	return nil, cmp.Or(err, run.ErrShardDone)
}

func (s *sampler) each(ctx context.Context, do func(context.Context, *replicate) error) error {
	_, err := run.Tasks(ctx, nil, "", 0, len(s.runs), s.Workers, func(ctx context.Context, i int) (bool, error) { return true, do(ctx, s.runs[i]) })
	return err
}

// extend adds a block to a run, from the checkpoint if it is there.
func (s *sampler) extend(ctx context.Context, r *replicate, start, end int) (err error) {
	var b block
	if key := run.Shared(fmt.Sprintf("%s, run %d to %d", s.Name, r.index, end)); !s.Checkpoint.Load(key, &b) {
		if b, err = s.advance(ctx, r, start, end); err != nil {
			return err
		}
		err = s.Checkpoint.Store(key, &b)
	}
	if start > 0 {
		r.latest().Chains = nil
	}
	r.blocks = append(r.blocks, b)
	return err
}

func (s *sampler) start(ctx context.Context, r *replicate) error {
	m, err := s.Start(ctx, r.index)
	if err != nil {
		return err
	}
	if err := s.Check(m); err != nil {
		return err
	}
	rng := run.Stream(s.Seed, s.Name+" start", r.index)
	for k := range max(s.Chains, 1) {
		power := 1.0
		if k > 0 {
			power = heat(k, r.chains[0].Model)
		}
		r.chains = append(r.chains, newChain(m.Copy(nil), s.Target, power, rng))
	}
	return nil
}

// tuned returns the generation after which nothing adapts.
func (s *sampler) tuned() int {
	if s.Generations > 0 {
		return s.Generations / 4
	}
	return min(warmUp, s.MaxGenerations/4)
}

func (s *sampler) blockEnd(done int) int {
	end := done + min(max(done/10, 50), 500)
	if s.Generations > 0 {
		end = done + max(s.Generations/40, 5)
	}
	if done < s.tuned() {
		return min(end, s.tuned())
	}
	return end
}

// interval returns the generations between samples, in a run that is so far this long.
// As it doubles, every other one of the earlier samples is dropped.
func (s *sampler) interval(generations int) int {
	interval := 1
	for max(generations, s.Generations) > interval*mostSamples {
		interval *= 2
	}
	return cmp.Or(s.SampleEvery, interval)
}

// advance runs the generations after start, up to end.
func (s *sampler) advance(ctx context.Context, r *replicate, start, end int) (block, error) {
	b, chains := block{Start: start, End: end, Splits: map[split.Key]int{}}, r.chains
	rng := run.Stream(s.Seed, fmt.Sprint(s.Name, " from ", start), r.index)
	for k, c := range chains {
		if c.rng = rng; start > 0 {
			c.resume(r.latest().Chains[k], rng)
		}
	}
	cold := chains[0]
	var patterns []float64
	for generation := start + 1; generation <= end; generation++ {
		if err := ctx.Err(); err != nil {
			return b, err
		}
		adapt := generation <= s.tuned()
		for _, c := range chains {
			if adapt {
				c.warm(generation, s.tuned())
			} else {
				c.generation(false)
			}
		}
		if exchange(chains, generation); math.IsNaN(cold.value) || math.IsInf(cold.value, 0) {
			return b, fmt.Errorf("the sampler reached a log-likelihood of %v", cold.value)
		}
		if adapt {
			continue
		}
		patterns = cold.Engine().SitesNear(cold.focus, patterns)
		b.addInverses(patterns)
		for key := range cold.InnerSplits() {
			b.Splits[key]++
		}
		if interval := s.interval(generation); generation%interval == 0 {
			sample := cold.sample(generation)
			if s.Observe != nil {
				var err error
				// Observing has a stream of its own, so that the chain does not depend on how often it is sampled.
				if sample.Observed, err = s.Observe(cold.Model, generation/interval, run.Stream(s.Seed, fmt.Sprint(s.Name, " observed ", r.index), generation)); err != nil {
					return b, err
				}
			}
			b.Samples = append(b.Samples, sample)
		}
	}
	for _, c := range chains {
		b.Chains = append(b.Chains, c.save())
	}
	return b, nil
}

// kept returns a run's blocks after burn-in, which is the warm-up or else the first quarter.
func (s *sampler) kept(i, done int) []block {
	blocks := s.runs[i].blocks
	return blocks[slices.IndexFunc(blocks, func(b block) bool { return b.Start >= s.tuned() && (b.Start >= done/4 || b.End == done) }):]
}

func (s *sampler) gather(done int) *Result {
	cold := s.runs[0].chains[0]
	cold.resume(s.runs[0].latest().Chains[0], nil)
	r := &Result{Generations: done, BurnIn: s.kept(0, done)[0].Start, SampleEvery: s.interval(done), Last: cold.Model, Runs: make([][]*Sample, len(s.runs))}
	cold.trace(func(name string, _ float64) { r.Columns = append(r.Columns, name) })
	kept := make([][]block, len(s.runs))
	for i := range r.Runs {
		kept[i] = s.kept(i, done)
		for _, b := range kept[i] {
			for k := range b.Samples {
				if b.Samples[k].Generation%r.SampleEvery == 0 {
					r.Runs[i] = append(r.Runs[i], &b.Samples[k])
				}
			}
		}
	}
	r.diagnose(kept, cmp.Or(s.SplitDeviation, DefaultSplitDeviation))
	return r
}

func (s *sampler) conclude(r *Result) {
	var blocks []block
	for i := range s.Runs {
		blocks = append(blocks, s.kept(i, r.Generations)...)
	}
	r.Ordinates = ordinates(blocks, r.Last.Engine().Weights())
}
