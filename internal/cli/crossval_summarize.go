package cli

import (
	"encoding/csv"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/alignment"
	"phylo/internal/crossval"
	"phylo/internal/fault"
	"phylo/internal/problem"
	"phylo/internal/report"
	"phylo/internal/textio"
)

type summarizer struct {
	*app
	each                     bool
	plot, html, difficulties string
	inputs                   []string
}

func newCrossvalSummarizeCommand(a *app) *cobra.Command {
	s := summarizer{app: a}
	cmd := &cobra.Command{
		Use:     "summarize [RESULT.json|FOLDER]...",
		Aliases: []string{"summarise"},
		Short:   "Pool results into a table of trends",
		Long: `Count the positive, non-significant and negative trends in any number of results,
by search, data type, difficulty and window. Results are the JSON files of 'phylo
crossval' and the --json output of 'phylo crossval score', in files, in folders or
on standard input. Splits that were scored one by one are joined into their study.

The column curve is test for the likelihood of the test sites, and accuracy for the
quartets shared with a true tree. Difficulty is easy below 0.3 and hard above 0.7.`,
		Example: `  phylo crossval summarize results/
  phylo crossval summarize *.crossval.json --plot trends.pdf --html trends.html
  phylo crossval summarize splits/*.iqtree.json --each`,
		RunE: func(_ *cobra.Command, args []string) error { return s.run(args) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&s.each, "each", false, "print each study's own trends instead of counting them")
	flags.StringVar(&s.plot, "plot", "", "draw the stacked bars in this .svg or .pdf `file`")
	flags.StringVar(&s.html, "html", "", "write a report to this `file`")
	flags.StringVar(&s.difficulties, "difficulty", "", "take difficulties from this `file`, which has an alignment's name and its Pythia value on each line")
	return cmd
}

func (s *summarizer) run(args []string) error {
	format := strings.ToLower(filepath.Ext(s.plot))
	if s.plot != "" && format != svgSuffix && format != pdfSuffix {
		return fault.Input("--plot is %s; give a name that ends in .svg or .pdf", s.plot)
	}
	studies, err := s.read(args)
	if err == nil && s.difficulties != "" {
		err = s.takeDifficulties(studies)
	}
	if err != nil {
		return err
	}
	var short []string
	for _, study := range studies {
		if len(study.Splits) < crossval.LeastSplits {
			short = append(short, study.Alignment+" ("+study.Search+")")
		}
	}
	if len(short) > 0 {
		s.console.Warnf("no trend can be significant with fewer than %d splits, so these are not counted: %s", crossval.LeastSplits, problem.List(short))
	}
	tallies := crossval.Summarise(studies)
	if s.plot != "" {
		write := barsGrid(tallies).SVG
		if format == pdfSuffix {
			write = barsGrid(tallies).PDF
		}
		err = writeOutput(s.plot, s.inputs, write)
	}
	if s.html != "" && err == nil {
		err = s.writeReport(studies, tallies)
	}
	switch {
	case err != nil:
		return err
	case s.json:
		return s.printJSON(summaryJSON(studies, tallies))
	case s.each:
		return trendTable(studies).WriteTSV(s.stdout)
	}
	return tallyTable(tallies).WriteTSV(s.stdout)
}

// read takes from a folder every JSON file that holds studies.
func (s *summarizer) read(args []string) ([]crossval.Study, error) {
	if len(args) == 0 && report.IsTerminal(s.stdin) {
		return nil, fault.Input("no results were given; name their files or folder, or pipe them in")
	} else if len(args) == 0 {
		args = []string{"-"}
	}
	var pool crossval.Pool
	for _, arg := range args {
		paths := []string{arg}
		entries, err := os.ReadDir(arg)
		isFolder := err == nil
		if isFolder {
			paths = nil
		}
		for _, entry := range entries {
			if name := entry.Name(); !entry.IsDir() && name[0] != '.' && strings.HasSuffix(strings.TrimSuffix(name, ".gz"), jsonSuffix) {
				paths = append(paths, filepath.Join(arg, name))
			}
		}
		for _, path := range paths {
			text, err := textio.ReadFile(path, s.stdin)
			if err == nil {
				err = pool.Read(textio.Name(path), string(text))
			}
			if s.inputs = append(s.inputs, path); err != nil && (!isFolder || !errors.Is(err, crossval.ErrNoStudies)) {
				return nil, err
			}
		}
	}
	if pool.Repeats > 0 {
		s.console.Notef("Note: %s splits were given more than once, and count once.", comma(pool.Repeats))
	}
	studies := pool.Studies()
	if len(studies) == 0 {
		return nil, fault.Input("there is no result of a study in %s; run 'phylo crossval' first", problem.List(args))
	}
	return studies, nil
}

// takeDifficulties reads a table of names and values, separated by tabs, commas or spaces, with or without a header.
func (s *summarizer) takeDifficulties(studies []crossval.Study) error {
	text, err := textio.ReadFile(s.difficulties, s.stdin)
	if err != nil {
		return err
	}
	s.inputs = append(s.inputs, s.difficulties)
	file, table := textio.Name(s.difficulties), csv.NewReader(strings.NewReader(string(text)))
	separators := []rune{'\t', ';', ',', ' '}
	table.Comma = separators[max(slices.IndexFunc(separators, func(r rune) bool { return strings.ContainsRune(string(text), r) }), 0)]
	table.FieldsPerRecord, table.TrimLeadingSpace = -1, true
	values := map[string]float64{}
	for first := true; ; first = false {
		fields, err := table.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fault.At(file, 0, "%v; write a name and a difficulty on each line", err)
		}
		line, _ := table.FieldPos(0)
		if fields = slices.DeleteFunc(fields, func(field string) bool { return strings.TrimSpace(field) == "" }); len(fields) == 0 {
			continue
		}
		last := strings.ReplaceAll(fields[len(fields)-1], ",", ".")
		switch value, ok := parseDifficulty(last); {
		case ok && len(fields) == 2:
			name := strings.TrimSpace(fields[0])
			values[name], values[alignment.LocusName(name)] = value, value
		case !first || strings.ContainsAny(last, "0123456789"):
			return fault.At(file, line, "write an alignment's name and a difficulty from 0 to 1 on each line")
		}
	}
	var unlisted []string
	for i, study := range studies {
		if value, found := values[study.Alignment]; found {
			studies[i].Difficulty = crossval.Given(&value)
		} else {
			unlisted = append(unlisted, study.Alignment)
		}
	}
	if len(unlisted) > 0 {
		s.console.Warnf("%s does not list these, which keep the difficulty in their results: %s", file, problem.List(slices.Compact(unlisted)))
	}
	return nil
}

func tallyTable(tallies []crossval.Tally) *report.Table {
	table := &report.Table{Columns: []string{
		"curve", "search", "type", "difficulty", "window", "studies", "positive", "non_significant", "negative",
		"positive_percent", "non_significant_percent", "negative_percent",
	}}
	for _, t := range tallies {
		table.Rows = append(table.Rows, []any{
			t.Curve, t.Search, t.Type, t.Difficulty, t.Window, t.Studies, t.Positive, t.NonSignificant, t.Negative,
			report.Fixed(t.Percent(t.Positive), 1), report.Fixed(t.Percent(t.NonSignificant), 1), report.Fixed(t.Percent(t.Negative), 1),
		})
	}
	return table
}

func summaryJSON(studies []crossval.Study, tallies []crossval.Tally) any {
	var findings []crossval.Findings
	for _, s := range studies {
		findings = append(findings, s.Findings)
	}
	return struct {
		Summary  []crossval.Tally    `json:"summary"`
		Findings []crossval.Findings `json:"findings"`
	}{tallies, findings}
}

func summarySection(tallies []crossval.Tally) report.Section {
	return report.Section{
		Title: "Trends", Text: "A negative trend means that a search overfits, and a positive one that it was still improving when it ended. Each is by a sign test at the 5% level, so a few of either are expected by chance.",
		Pictures: []report.Picture{{Title: "The share of the studies with each trend", SVG: barsGrid(tallies).SVG}},
		Tables:   []report.Table{*tallyTable(tallies)},
	}
}

func (s *summarizer) writeReport(studies []crossval.Study, tallies []crossval.Tally) error {
	page := report.Page{
		Title: "Summary of cross-validation", Figures: []report.Figure{{Label: "Studies", Value: comma(len(studies))}},
		Sections: []report.Section{summarySection(tallies), longTableSection("Studies", *trendTable(studies))},
		Warnings: s.console.Warnings(), Command: s.commandLine(), Version: version,
	}
	html, err := page.HTML()
	if err != nil {
		return err
	}
	return writeOutput(s.html, s.inputs, writeBytes(html))
}
