package likelihood

import (
	"math"
	"slices"

	"phylo/internal/kernel"
	"phylo/internal/topology"
)

// solver finds the best length of one branch by a safeguarded Newton iteration.
type solver struct {
	sites float64 // that depend on this set of lengths
	at    kernel.Sums

	length      float64 // to evaluate next, or the answer once done
	low, high   float64 // the optimum lies between
	best, value float64 // the best length seen, and its log-likelihood
	curvature   float64 // by the square root of the length, made safely positive
	steps       int
	done        bool
}

const maxNewtonSteps = 24

// OptimiseEdge fits the length of one edge, until less than tolerance is left to
// gain, and returns the log-likelihood.
func (e *Engine) OptimiseEdge(edge topology.Edge, tolerance float64) float64 {
	e.planSpectrum(edge)
	for set := range e.solvers {
		s := &e.solvers[set]
		length := min(max(e.tree.Length(edge, set), e.minLength), MaxLength)
		*s = solver{sites: s.sites, length: length, high: math.Inf(1), best: length, curvature: s.sites, value: math.Inf(-1)}
	}
	for open := true; open; {
		e.differentiateEdge()
		open = false
		for set := range e.solvers {
			if s := &e.solvers[set]; !s.done {
				s.step(e.minLength, tolerance)
				open = open || !s.done
			}
		}
	}
	sum := 0.0
	for set, s := range e.solvers {
		e.tree.SetLength(edge, set, s.length)
		e.curvatures[int(edge)*len(e.solvers)+set] = s.curvature
		sum += s.value
	}
	return sum
}

func (e *Engine) planSpectrum(edge topology.Edge) {
	a1, a2 := e.end(edge.Arc(), e.message)
	b1, b2 := e.end(edge.Arc().Reverse(), e.message)
	e.plan(opSpectrum, edge, a1, a2, b1, b2)
}

// differentiateEdge gives each open solver the sums at its length, on the edge
// of the latest spectrum.
func (e *Engine) differentiateEdge() {
	e.plan(opSum, 0)
	e.run(e.working, nil)
	for _, t := range e.working.tiles {
		if at := &e.solvers[t.LengthSet].at; len(t.sums) > 0 {
			at.Mantissas += t.sums[0].LogLikelihood()
			at.First += t.sums[0].First
			at.Second += t.sums[0].Second
		}
	}
}

// step takes the sums at s.length and chooses the next length, or finishes.
func (s *solver) step(least, tolerance float64) {
	t, value, slope, curve := s.length, s.at.Mantissas, s.at.First, s.at.Second
	s.at = kernel.Sums{}
	improved := value >= s.value-tolerance
	if value > s.value {
		s.best, s.value, s.curvature = t, value, 50+1.5*(4*t*math.Abs(curve)+2*math.Abs(slope))
	}
	if slope > 0 && (improved || t < s.best) || !improved && t < s.best {
		s.low = t
	} else {
		s.high = t
	}

	next := s.propose(t, slope, curve)
	next = min(max(next, least), MaxLength)
	gain := slope * (next - t)
	if next > least {
		gain /= 2
	}
	s.steps++
	switch {
	case improved && gain < tolerance && (curve < 0 || next <= least || next == t):
		// The last step is small enough to take on trust, unless it is not worth
		// recomputing the branch's messages for.
		s.length, s.value, s.done = t, value, true
		if gain > tolerance/16 && next < 2*t {
			s.length, s.value = next, value+gain
		}
	case s.steps == maxNewtonSteps || s.high < 1.001*max(s.low, least) || s.low >= MaxLength:
		s.length, s.done = s.best, true
	case next > s.low && next < s.high:
		s.length = next
	default:
		s.length = math.Sqrt(max(s.low, least) * min(s.high, MaxLength))
	}
}

// propose returns the maximum of k·log(t+a) - m·t, fitted to the slope and the
// curvature. That is the shape of a branch's likelihood: k changes, some of which
// could lie elsewhere, and sites that pay for each unit of length. With m large
// it is Newton's step, which alone would crawl away from short lengths.
func (s *solver) propose(t, slope, curve float64) float64 {
	switch {
	case curve < 0:
		m := max(-curve*t-slope, s.sites/4)
		return t - slope/curve*min(1+slope/m, 1e4)
	case slope > 0:
		return 4 * t
	case t > 0.1:
		return t / 4
	}
	return 0
}

// Smooth fits every branch in turn, until a pass gains less than tolerance or the
// passes are used up, and returns the log-likelihood.
func (e *Engine) Smooth(tolerance float64, passes int) float64 {
	return e.SmoothExcept(e.held, tolerance, passes)
}

// SmoothExcept is Smooth, leaving alone the edges that are held.
func (e *Engine) SmoothExcept(held []bool, tolerance float64, passes int) float64 {
	arcs := slices.DeleteFunc(e.tree.PreOrder(nil, e.tree.Top()), func(a topology.Arc) bool { return held != nil && held[a.Edge()] })
	value, each := e.LogLikelihood(0), max(tolerance/float64(len(arcs)), 1e-6)
	for before := math.Inf(-1); passes > 0 && value-before > tolerance; passes-- {
		before = value
		for _, a := range arcs {
			e.OptimiseEdge(a.Edge(), each)
		}
		value = e.LogLikelihood(0)
	}
	return value
}
