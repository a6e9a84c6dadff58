// Package report presents results: tables, JSON, the HTML page, and the
// notes, warnings and progress that a run shows while it works.
package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// Number is a number already formatted. Tables treat it as a number, not text.
type Number string

// Fixed formats x with the given number of decimals, or as NA if it is NaN.
func Fixed(x float64, decimals int) Number {
	if math.IsNaN(x) {
		return missing
	}
	return Number(strconv.FormatFloat(x, 'f', decimals, 64))
}

const missing = "NA"

// cellText formats a table's cell and says whether it is text, not a number.
func cellText(cell any) (s string, isText bool) {
	switch v := cell.(type) {
	case nil:
		return missing, false
	case Number:
		return string(v), false
	case float64:
		if math.IsNaN(v) {
			return missing, false
		}
		return strconv.FormatFloat(v, 'g', -1, 64), false
	case int, int32, int64, uint32, uint64:
		return fmt.Sprint(v), false
	default:
		return fmt.Sprint(v), true
	}
}

// TSV writes a tab-separated table with a header, a row at a time.
type TSV struct {
	out *csv.Writer
}

// NewTSV starts a table with the given columns. Rows are buffered until Flush.
func NewTSV(w io.Writer, columns ...string) *TSV {
	t := &TSV{out: csv.NewWriter(w)}
	t.out.Comma = '\t'
	header := make([]any, len(columns))
	for i, name := range columns {
		header[i] = name
	}
	t.Row(header...)
	return t
}

// Row adds a row. Integers, float64 (in full precision) and Number are numbers,
// nil and NaN are NA, and all else is text. Text that a spreadsheet would run as
// a formula gets an apostrophe in front; text holding a tab, a line end or a
// double quote is quoted as in CSV. Flush reports any error in writing.
func (t *TSV) Row(cells ...any) {
	_ = t.out.Write(CellTexts(cells))
}

// CellTexts returns the cells as Row writes them, short of the quoting.
func CellTexts(cells []any) []string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		s, isText := cellText(cell)
		if isText && isFormula(s) {
			s = "'" + s
		}
		texts[i] = s
	}
	return texts
}

// Flush writes the buffered rows and returns the first error so far.
func (t *TSV) Flush() error {
	t.out.Flush()
	return t.out.Error()
}

// WriteTSV writes the table's columns and rows.
func (t *Table) WriteTSV(w io.Writer) error {
	out := NewTSV(w, t.Columns...)
	for _, row := range t.Rows {
		out.Row(row...)
	}
	return out.Flush()
}

func isFormula(s string) bool {
	s = strings.TrimLeft(s, " \t\r\n")
	return len(s) > 1 && strings.IndexByte("=+-@", s[0]) >= 0
}
