package report

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// File is a file that an analysis wrote.
type File struct{ Path, About string }

// Summary returns the head of the page as text for a terminal, naming the files.
func (p *Page) Summary(files []File) string {
	var out strings.Builder
	out.WriteString("\n" + p.Title)
	if p.Subject != "" {
		out.WriteString(": " + p.Subject)
	}
	out.WriteString("\n\n")
	var rows [][2]string
	for _, figure := range p.Figures {
		if figure.Note != "" {
			figure.Value += " (" + figure.Note + ")"
		}
		rows = append(rows, [2]string{figure.Label, figure.Value})
	}
	writeColumns(&out, rows)
	if len(p.Warnings) > 0 {
		out.WriteString("\nWarnings\n")
		for _, warning := range p.Warnings {
			out.WriteString("  - " + warning + "\n")
		}
	}
	out.WriteString("\nFiles\n")
	rows = rows[:0]
	for _, file := range files {
		rows = append(rows, [2]string{file.Path, file.About})
	}
	writeColumns(&out, rows)
	return Printable(out.String())
}

func writeColumns(out *strings.Builder, rows [][2]string) {
	columns := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintf(columns, "  %s\t%s\n", row[0], row[1])
	}
	_ = columns.Flush()
}
