package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/report"
)

const (
	lociSuffix       = ".loci.tsv"
	batchTableSuffix = ".tsv"
	// maxRowsShown keeps the report of a large batch quick to open.
	maxRowsShown = 2000
)

// storedTable is a locus's table, with its cells already written as they will be printed.
type storedTable struct {
	Columns []string
	Rows    [][]string
}

// keep takes from a locus's result what the batch shows.
func (l *locusResult) keep(found analysisResult, warnings []string) (err error) {
	l.Tree, l.Warnings = strings.TrimSpace(found.tree), warnings
	if found.table != nil {
		l.Table = &storedTable{Columns: found.table.Columns}
		for _, row := range found.table.Rows {
			l.Table.Rows = append(l.Table.Rows, report.CellTexts(row))
		}
	}
	if found.brief == nil {
		found.brief = found.json
	}
	l.JSON, err = report.CompactJSON(found.brief)
	return err
}

func (l locusResult) status() string {
	if l.failure != nil {
		return "failed"
	}
	return "ok"
}

func (l locusResult) message() string {
	if l.failure != nil {
		return strings.ReplaceAll(l.failure.Error(), "\n", " | ")
	}
	return strings.Join(l.Warnings, " | ")
}

// locusFacts are the keys of a result that the status table shows, where the command has them.
type locusFacts struct {
	Taxa          *int     `json:"taxa"`
	Sites         *int     `json:"sites"`
	LogLikelihood *float64 `json:"log_likelihood"`
	Model         *string  `json:"model"`
}

// object returns the locus's keys, followed by those of its result.
func (l locusResult) object(line *int) (json.RawMessage, error) {
	head := struct {
		Name     string   `json:"name"`
		Status   string   `json:"status"`
		Line     *int     `json:"line,omitempty"`
		Seed     uint64   `json:"seed"`
		Error    string   `json:"error,omitempty"`
		Warnings []string `json:"warnings,omitempty"`
	}{l.name, l.status(), line, l.seed, "", l.Warnings}
	if l.failure != nil {
		head.Error, l.JSON = l.failure.Error(), []byte(`{"tree":null}`)
	}
	text, err := report.CompactJSON(head)
	if err != nil || len(l.JSON) <= len("{}") {
		return text, err
	}
	// Encoding it again makes the bytes the same whether or not they came from the checkpoint.
	var keys bytes.Buffer
	json.HTMLEscape(&keys, l.JSON[1:])
	return slices.Concat(text[:len(text)-1], []byte(","), keys.Bytes()), nil
}

// presentBatch joins the loci's trees, or their tables under a column of names.
func (a *app) presentBatch(cmd *cobra.Command, subject string, loci []locusResult) (out analysisResult, failed int, err error) {
	status := &report.Table{Columns: []string{"name", "status", "line", "taxa", "sites", "log_likelihood", "model", "seed", "file", "message"}}
	trouble := report.Table{Columns: []string{"Locus", "Status", "Message"}}
	shown := report.Table{Columns: []string{"Locus", "Line", "Taxa", "Sites", "Log-likelihood", "Model"}}
	var trees []string
	var objects []json.RawMessage
	for _, l := range loci {
		var line *int
		var facts locusFacts
		if l.failure != nil {
			failed++
		} else if _ = json.Unmarshal(l.JSON, &facts); l.Tree != "" { // a command may lack any of the facts
			trees = append(trees, l.Tree)
			line = new(len(trees))
		}
		object, err := l.object(line)
		if err != nil {
			return out, 0, err
		}
		objects = append(objects, object)
		figures := []any{cellOf(line), cellOf(facts.Taxa), cellOf(facts.Sites), nil, cellOf(facts.Model)}
		if facts.LogLikelihood != nil {
			figures[3] = report.Fixed(*facts.LogLikelihood, 4)
		}
		status.Rows = append(status.Rows, slices.Concat([]any{l.name, l.status()}, figures, []any{l.seed, l.path, l.message()}))
		if l.message() != "" {
			trouble.Rows = append(trouble.Rows, []any{l.name, l.status(), l.message()})
		}
		if l.failure == nil {
			shown.Rows = append(shown.Rows, append([]any{l.name}, figures...))
		}
	}
	out.tree, out.table, out.json = strings.Join(trees, "\n"), joinTables(loci), map[string]any{"loci": objects}
	out.extra = []extraFile{{lociSuffix, "the status of each locus, and the line of its tree", status.WriteTSV}}
	if table := out.table; table != nil {
		out.extra = append(out.extra, extraFile{batchTableSuffix, "the table of results", func(w io.Writer) error { return table.WriteTSV(w) }})
	}
	out.page = report.Page{
		Title: "A batch of " + cmd.CommandPath(), Subject: subject,
		Figures: []report.Figure{
			{Label: "Loci", Value: comma(len(loci))}, {Label: "Done", Value: comma(len(loci) - failed)},
			{Label: "Failed", Value: comma(failed)}, {Label: "With warnings", Value: comma(len(trouble.Rows) - failed)},
		},
	}
	if len(trouble.Rows) > 0 {
		out.page.Sections = append(out.page.Sections, longTableSection("Failures and warnings", trouble))
	}
	out.page.Sections = append(out.page.Sections, longTableSection("Loci", shown))
	return out, failed, nil
}

func longTableSection(title string, table report.Table) report.Section {
	section := report.Section{Title: title}
	if len(table.Rows) > maxRowsShown {
		section.Text = fmt.Sprintf("These are the first %s of %s. The status table has them all.", comma(maxRowsShown), comma(len(table.Rows)))
		table.Rows = table.Rows[:maxRowsShown]
	}
	section.Tables = []report.Table{table}
	return section
}

// joinTables has every column that any locus has. It returns nil if none has a table.
func joinTables(loci []locusResult) *report.Table {
	joined := &report.Table{Columns: []string{"locus"}}
	for _, l := range loci {
		for i := 0; l.Table != nil && i < len(l.Table.Columns); i++ {
			if !slices.Contains(joined.Columns, l.Table.Columns[i]) {
				joined.Columns = append(joined.Columns, l.Table.Columns[i])
			}
		}
	}
	if len(joined.Columns) == 1 {
		return nil
	}
	for _, l := range loci {
		for i := 0; l.Table != nil && i < len(l.Table.Rows); i++ {
			row := make([]any, len(joined.Columns))
			row[0] = l.name
			for j, text := range l.Table.Rows[i] {
				row[slices.Index(joined.Columns, l.Table.Columns[j])] = report.Number(text) // not to be escaped twice
			}
			joined.Rows = append(joined.Rows, row)
		}
	}
	return joined
}
