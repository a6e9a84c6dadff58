package crossval

import (
	"fmt"
	"strings"
)

// plausibleSplits counts those whose final tree passes the AU test.
func (s *Study) plausibleSplits() (count int) {
	for _, c := range s.Splits {
		if c.Plausible() {
			count++
		}
	}
	return count
}

// Headline is the verdict in a few words. It rests on one window, since four tests would raise more false alarms.
func (s *Study) Headline() string {
	switch d := s.Trends[HeadlineWindow].Direction; {
	case len(s.Splits) < LeastSplits:
		return "No verdict"
	case d == Negative:
		return "Overfits"
	case d == Positive:
		return "Still improving"
	}
	return "No sign of overfitting"
}

// verdict puts the trends in plain words.
func (s *Study) verdict() string {
	if len(s.Splits) < LeastSplits {
		return fmt.Sprintf("%s: a trend needs %d splits or more, and this study has %d.", s.Headline(), LeastSplits, len(s.Splits))
	}
	t := s.Trends[HeadlineWindow]
	meaning := map[Direction]string{
		Negative: ": the search's last moves fit noise, so do not trust weakly supported branches",
		Positive: ": the search's last moves helped on the test sites too, so it does not overfit",
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s%s. Over the last %s of the accepted trees, the likelihood of the test sites %s.", s.Headline(), meaning[t.Direction], t.Window, t.tally())
	for _, other := range []Direction{Negative, Positive} {
		var windows []string
		for _, w := range s.Trends {
			if w.Direction == other && other != t.Direction {
				windows = append(windows, w.Window)
			}
		}
		if len(windows) > 0 {
			fmt.Fprintf(&text, " Other windows show a %s trend: the last %s.", other, strings.Join(windows, ", "))
		}
	}
	fmt.Fprintf(&text, " In %d of %d splits the final tree was not significantly worse than the best-testing one.", s.plausibleSplits(), len(s.Splits))
	if s.AccuracyTrends != nil {
		fmt.Fprintf(&text, " Agreement with the true tree %s.", s.AccuracyTrends[HeadlineWindow].tally())
	}
	return text.String()
}

func (t Trend) tally() string {
	return fmt.Sprintf("rose in %d of %d splits, fell in %d and was level in %d (sign test, p = %.2g)", t.Positive, len(t.Slopes), t.Negative, t.Zero, t.P)
}
