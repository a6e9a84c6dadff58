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
	out := bufio.NewWriterSize(w, 1<<16)
	var record []byte
	for i, codes := range rows {
		record = append(append(append(record[:0], '>'), names[i]...), '\n')
		for _, code := range codes {
			if a.Symbols[code] != '?' {
				record = append(record, a.Symbols[code])
				continue
			}
			record = append(record, '{')
			for state := range a.States {
				if a.Masks[code]>>state&1 != 0 {
					record = append(record, a.Symbols[state])
				}
			}
			record = append(record, '}')
		}
		record = append(record, '\n')
		if _, err := out.Write(record); err != nil {
			return err
		}
	}
	return out.Flush()
}
