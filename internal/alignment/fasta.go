package alignment

import (
	"bufio"
	"bytes"
	"io"
	"regexp"

	"phylo/internal/alphabet"
	"phylo/internal/fault"
)

var pirHeader = regexp.MustCompile(`^>(P1|F1|DL|DC|RL|RC|XX);`)

// parseFASTA reads from the first header, at which lines stands.
func parseFASTA(file string, lines lineReader, o ReadOptions) (*Alignment, error) {
	if pirHeader.Match(lines.text) {
		return nil, fault.At(file, lines.number, "this is PIR format, whose description lines would be taken for sequence; save the alignment as FASTA")
	}
	b := newBuilder(file, "FASTA", o)
	var headers []string
	for more := true; more && !b.full(); more = lines.next() {
		switch lines.text[0] {
		case '>':
			header := trim(lines.text[1:])
			name, _ := cutWord(header)
			size := bytes.IndexByte(lines.rest, '>')
			if size < 0 {
				size = len(lines.rest)
			}
			headers = append(headers, string(header))
			b.addRow(headers[len(headers)-1][:len(name)], lines.number, size)
		case ';', '#': // comments
		default:
			b.extend(len(b.rows)-1, lines.text, lines.number)
		}
	}
	b.chooseNames(headers)
	return b.finish()
}

// WriteFASTA writes each row on one line. A polymorphism of standard data is written as a set, such as {01}.
func WriteFASTA(w io.Writer, names []string, rows [][]alphabet.Code, a *alphabet.Alphabet) error {
	return writeRecords(w, names, func(record []byte, taxon int) []byte {
		for _, code := range rows[taxon] {
			record = appendCell(record, code, a)
		}
		return record
	})
}

// WriteFASTA writes every column of the original alignment. Those in no partition are gaps.
func (d *Dataset) WriteFASTA(w io.Writer) error {
	parts, patterns := make([]*Patterns, d.Sites), make([]int32, d.Sites)
	for _, p := range d.Parts {
		for i, column := range p.Columns {
			parts[column], patterns[column] = p, p.PatternOf[i]
		}
	}
	return writeRecords(w, d.Taxa, func(record []byte, taxon int) []byte {
		for column, p := range parts {
			if p == nil {
				record = append(record, '-')
			} else {
				record = appendCell(record, p.Rows[taxon][patterns[column]], p.Alphabet)
			}
		}
		return record
	})
}

func writeRecords(w io.Writer, names []string, appendRow func(record []byte, taxon int) []byte) error {
	out := bufio.NewWriterSize(w, 1<<16)
	var record []byte
	for i, name := range names {
		record = append(appendRow(append(append(append(record[:0], '>'), name...), '\n'), i), '\n')
		if _, err := out.Write(record); err != nil {
			return err
		}
	}
	return out.Flush()
}

func appendCell(record []byte, code alphabet.Code, a *alphabet.Alphabet) []byte {
	if a.Symbols[code] != '?' {
		return append(record, a.Symbols[code])
	}
	record = append(record, '{')
	for state := range a.States {
		if a.Masks[code]>>state&1 != 0 {
			record = append(record, a.Symbols[state])
		}
	}
	return append(record, '}')
}
