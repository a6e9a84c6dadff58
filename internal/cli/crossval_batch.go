package cli

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"phylo/internal/crossval"
	"phylo/internal/report"
)

// crossval studies one alignment, or each of several.
func (a *app) crossval(cmd *cobra.Command, args []string, f *crossvalFlags) error {
	if err := errors.Join(f.checkDesign(), f.settleSearches(cmd), f.settleScoring(cmd)); err != nil {
		return err
	}
	summarise := summariseStudies
	if f.stopping {
		summarise = a.summariseStopping
	}
	return a.eachAlignment(cmd, args, batch{
		input: &f.input, spreads: true, summarise: summarise, extraSuffixes: crossvalSuffixes(),
		one: func(a *app, input inputFlags, args []string) error {
			own := *f
			own.input = input
			return a.crossvalOne(cmd, args, &own)
		},
	})
}

// gather decodes the results of the loci that have one, and returns the status of them all.
func gather[R any](loci []locusResult, add func(name string, result R)) (statuses []json.RawMessage, err error) {
	for _, l := range loci {
		if l.failure == nil {
			var result R
			if err := json.Unmarshal(l.JSON, &result); err != nil {
				return nil, err
			}
			add(l.name, result)
		}
		l.JSON = nil
		status, err := l.object(nil)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

// summariseStudies gives a batch the table and the keys of a single study, and pools its trends.
func summariseStudies(loci []locusResult, out *analysisResult) error {
	studies := []crossval.Study{}
	statuses, err := gather(loci, func(name string, result studiesJSON) {
		for _, s := range result.Studies {
			s.Alignment = name
			studies = append(studies, s)
		}
	})
	tallies := crossval.Summarise(studies)
	out.json = struct {
		Summary []crossval.Tally `json:"summary"`
		studiesJSON
		Loci []json.RawMessage `json:"loci"`
	}{tallies, studiesJSON{studies}, statuses}
	if err != nil || len(studies) == 0 {
		return err
	}
	*out.table = *trendTable(studies)
	out.page.Title = "Cross-validation of the search"
	out.page.Sections = slices.Concat([]report.Section{summarySection(tallies), longTableSection("Studies", *out.table)}, out.page.Sections)
	out.extra = append(out.extra, pictureFiles(barsGrid(tallies), "the share of each trend")...)
	return nil
}

// timedComparison keeps the times, which a comparison's own JSON leaves out.
type timedComparison struct {
	crossval.Comparison
	Seconds []float64
}

func (a *app) summariseStopping(loci []locusResult, out *analysisResult) error {
	comparisons := []crossval.Comparison{}
	statuses, err := gather(loci, func(name string, result timedComparison) {
		for i, seconds := range result.Seconds {
			result.Rules[i].Seconds = seconds
		}
		result.Alignment = name
		comparisons = append(comparisons, result.Comparison)
	})
	out.json = map[string]any{"comparisons": comparisons, "loci": statuses}
	if err != nil || len(comparisons) == 0 {
		return err
	}
	pooled := a.presentStopping(comparisons...)
	*out.table, out.extra = *pooled.table, append(out.extra, pooled.extra...)
	out.page.Title, out.page.Figures = pooled.page.Title, append(pooled.page.Figures, out.page.Figures...)
	out.page.Sections = append(pooled.page.Sections, out.page.Sections...)
	return nil
}
