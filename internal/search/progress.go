package search

import "fmt"

// report shows the likelihood and a guess at the share of the work that is done,
// given that share of the current step.
func (s *searcher) report(step float64) {
	st := &s.state
	// The costs are in passes of kicks. Gains keep a search going for about half its limit.
	const start, climb, finish = 0.3, 0.7, 0.1
	each, best := s.plan.each.most, max(s.plan.best.most/2, 1)
	if s.plan.starts == 1 {
		each = 0
	}
	total := float64(s.plan.starts)*(start+climb+each) + best + finish
	done := float64(min(st.Start, s.plan.starts)) * (start + climb + each)
	switch st.Phase {
	case starting:
	case climbing:
		done += start + climb*max(step, 0)
	case exploring:
		share, spent := best, 0.0
		if st.Start < s.plan.starts {
			if done += start + climb; s.plan.starts > 1 {
				share = each
			}
		}
		for _, r := range st.Rounds {
			spent += float64(r.Kicks)
		}
		if spent == 0 {
			done += min(step, share)
		} else {
			done += share * spent / (spent + float64(st.Left))
		}
	default:
		done = total - finish*(1-step)
	}
	status := ""
	if s.climber != nil && s.value != 0 {
		status = fmt.Sprintf("lnL %.1f", s.value)
		if st.Best != nil {
			status = fmt.Sprintf("lnL %.1f", max(s.value, st.Best.LogLikelihood))
		}
	}
	s.shown = max(s.shown, done/total)
	s.Reporter.Progress("Searching", s.shown, status)
}
