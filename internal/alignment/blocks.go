package alignment

import "bytes"

// Clustal and Stockholm files both hold blocks of lines, each with a name and a piece of its sequence.

// parseClustal reads what follows the title, at which lines stands.
func parseClustal(file string, lines lineReader, o ReadOptions) (*Alignment, error) {
	b := newBuilder(file, "Clustal", o)
	for lines.next() && !b.full() {
		if len(bytes.Trim(lines.text, "*:. \t")) == 0 {
			continue // conservation marks
		}
		if bytes.HasPrefix(lines.text, []byte("CLUSTAL ")) {
			b.secondAlignment(lines.number)
			break
		}
		name, text := cutWord(lines.text)
		if i := bytes.LastIndexAny(text, " \t"); i >= 0 && len(bytes.Trim(text[i+1:], digits)) == 0 {
			text = text[:i] // a running count of residues
		}
		b.extend(b.namedRow(string(name), lines.number), text, lines.number)
	}
	return b.finish()
}

// parseStockholm reads what follows the title, at which lines stands.
func parseStockholm(file string, lines lineReader, o ReadOptions) (*Alignment, error) {
	o.Dots = DotsGap
	b := newBuilder(file, "Stockholm", o)
	for !b.full() {
		if !lines.next() {
			b.faults.add(lines.number, "the closing // is missing, so the file may be truncated; restore it")
			break
		}
		if bytes.Equal(lines.text, []byte("//")) {
			if lines.next() {
				b.secondAlignment(lines.number)
			}
			break
		}
		if lines.text[0] != '#' {
			name, text := cutWord(lines.text)
			b.extend(b.namedRow(string(name), lines.number), text, lines.number)
		}
	}
	return b.finish()
}

func (b *builder) secondAlignment(line int) {
	b.faults.add(line, "a second alignment starts here; put each in a file of its own")
}
