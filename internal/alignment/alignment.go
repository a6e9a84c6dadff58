// Package alignment reads alignments and partition schemes, and turns them into the site patterns that analyses work on.
//
// An Alignment keeps the characters of its file, because only a partition
// scheme can settle which data type each column has. A Dataset holds them as
// codes, in an order that does not depend on the file.
package alignment

import (
	"bytes"
	"io"
	"regexp"

	"phylo/internal/alphabet"
	"phylo/internal/fault"
	"phylo/internal/nexus"
	"phylo/internal/textio"
)

// Limits on the size of an alignment.
const (
	MaxTaxa        = 10_000_000
	MaxSites       = 2_000_000_000
	MaxCells int64 = 1 << 32
)

// ReadOptions settle what a file leaves open. The zero value recognises everything.
type ReadOptions struct {
	Type  alphabet.Type
	Names NameRule
	Dots  DotRule
}

// Alignment is a matrix of characters with uniquely named rows of one length.
type Alignment struct {
	File   string   // as messages name it
	Format string   // FASTA, PHYLIP, NEXUS, Clustal or Stockholm; or "concatenated"
	Names  []string // in the order of the file
	Sites  int
	// Genes has a partition for each gene of a concatenated alignment, and is otherwise nil.
	Genes           *Scheme
	Notes, Warnings []string

	rows     []row
	regions  []region  // cover the columns, in order
	seen     histogram // of all the cells
	sets     stateSets
	headers  []string        // whole FASTA headers, if the names were chosen automatically
	charsets []nexus.Command // the commands of a NEXUS file that define partitions
}

// region is a run of columns with one declared data type, which may be alphabet.Auto.
type region struct {
	end int // it starts where the previous one ends
	dataType
}

// Read reads an alignment in any supported format from a file or, for "-", from stdin.
func Read(path string, stdin io.Reader, o ReadOptions) (*Alignment, error) {
	data, err := textio.ReadFile(path, stdin)
	if err != nil {
		return nil, err
	}
	return Parse(textio.Name(path), data, o)
}

var (
	phylipHeader  = regexp.MustCompile(`^(\d+)[ \t]+(\d+)([ \tA-Za-z]*)$`)
	clustalHeader = regexp.MustCompile(`(?i)^(clustal|muscle \(|probcons|msaprobs|kalign)|multiple sequence alignment`)
)

// Parse is Read for text as textio.ReadFile returns it, which it does not change.
// The error lists every fault that it can find, one on each line.
func Parse(file string, data []byte, o ReadOptions) (*Alignment, error) {
	if nexus.Is(data) {
		return parseNEXUS(file, data, o)
	}
	for lines := (lineReader{rest: data}); lines.next(); {
		first := lines.text
		switch {
		case first[0] == '>':
			return parseFASTA(file, lines, o)
		case bytes.HasPrefix(bytes.ToUpper(first[:min(len(first), 11)]), []byte("# STOCKHOLM")):
			return parseStockholm(file, lines, o)
		case first[0] == '#' && !bytes.EqualFold(first, []byte("#mega")) || first[0] == ';':
			continue
		case phylipHeader.Match(first):
			return parsePHYLIP(file, lines, o)
		case clustalHeader.Match(first):
			return parseClustal(file, lines, o)
		}
		return nil, unknownFormat(file, lines)
	}
	return nil, fault.At(file, 0, "the file holds no sequences; check the step that made it")
}

// unknownFormat says what a file that is no alignment seems to be.
func unknownFormat(file string, lines lineReader) error {
	for _, kind := range []struct{ start, advice string }{
		{`\(|\[&`, "this is a tree, not an alignment; trees are given with -t"},
		{`@`, "this looks like FASTQ or SAM, which hold reads; give an alignment of one sequence for each taxon"},
		{`LOCUS |ID   `, "this is a GenBank or EMBL record; save the sequences as FASTA and align them"},
		{`\{\\rtf`, "this is rich text from a word processor; save it as plain text"},
		{`(?i)<(!doctype|html|\?xml)`, "this is a web page or XML, not an alignment; save or download the alignment as FASTA"},
		{`(?i)#mega`, "this is MEGA's own format; export the alignment as FASTA"},
		{`.*=\s*\d+\s*-\s*\d`, "this is a partition file, not an alignment; partitions are given with -p"},
	} {
		if regexp.MustCompile(`^(?:` + kind.start + `)`).Match(lines.text) {
			return fault.At(file, lines.number, "%s", kind.advice)
		}
	}
	return fault.At(file, lines.number, "%.40q does not start an alignment; the file must begin with >name (FASTA), "+
		"the numbers of taxa and sites (PHYLIP), #NEXUS, CLUSTAL or # STOCKHOLM", lines.text)
}

// lineReader steps through the lines that are not blank. A copy carries on independently.
type lineReader struct {
	rest   []byte
	text   []byte // the current line, trimmed
	raw    []byte // with its white space
	number int
}

func (r *lineReader) next() bool {
	for len(r.rest) > 0 {
		r.raw, r.rest, _ = bytes.Cut(r.rest, []byte{'\n'})
		r.number++
		if r.text = trim(r.raw); len(r.text) > 0 {
			return true
		}
	}
	return false
}
