package tree

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"phylo/internal/fault"
	"phylo/internal/textio"
)

const endOfText = -1

// scanner cuts Newick text into words and comments. With a source, it reads no
// further than it must, so a tree is complete as soon as its semicolon arrives.
type scanner struct {
	file   string
	text   []byte
	pos    int
	line   int
	source io.Reader // the text still to come, or nil
	// err is the first fault in the source, a comment or a quotation. The text ends there.
	err error
	// remark is the first support value in the comments passed since it was cleared.
	remark string
}

// at returns the byte at text[i], or endOfText.
func (s *scanner) at(i int) int {
	if i < len(s.text) || s.fill(i) {
		return int(s.text[i])
	}
	return endOfText
}

// fill reads from the source until text[i] exists, and reports whether it does.
func (s *scanner) fill(i int) bool {
	for i >= len(s.text) && s.source != nil {
		if len(s.text) == cap(s.text) {
			if int64(i) > textio.Limit()/4 { // the tree that is being built takes far more
				s.stop(s.line, "one tree on standard input takes more than %d MB of text, which is the limit; give it as a file", textio.Limit()/4e6)
				break
			}
			s.text = slices.Grow(s.text, max(len(s.text), 1<<16))
		}
		n, err := s.source.Read(s.text[len(s.text):cap(s.text)])
		s.text = s.text[:len(s.text)+n]
		if err == io.EOF {
			s.source = nil
		} else if err != nil {
			s.stop(0, "cannot be read: %w", err)
		}
	}
	return i < len(s.text)
}

// release lets go of the text already read.
func (s *scanner) release() { s.text, s.pos = s.text[s.pos:], 0 }

func (s *scanner) stop(line int, format string, args ...any) {
	if s.err == nil {
		s.err = fault.At(s.file, line, format, args...)
	}
	s.source, s.pos = nil, len(s.text)
}

// advance passes one byte, counting lines however they end.
func (s *scanner) advance() {
	c := s.text[s.pos]
	s.pos++
	if c == '\n' || c == '\r' && s.at(s.pos) != '\n' {
		s.line++
	}
}

// next passes white space and comments, and returns the byte that it stops at.
func (s *scanner) next() int {
	for {
		switch c := s.at(s.pos); {
		case c == '[':
			s.comment()
		case c == ' ' || c >= '\t' && c <= '\r':
			s.advance()
		case c < utf8.RuneSelf:
			return c
		default:
			s.at(s.pos + 2) // the spaces beyond ASCII take up to three bytes
			r, size := utf8.DecodeRune(s.text[s.pos:])
			if !isBlank(r) {
				return c
			}
			s.pos += size
		}
	}
}

// isBlank includes the byte-order marks that joining files leaves between trees.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

// comment passes a comment, which may nest.
func (s *scanner) comment() {
	start, line := s.pos, s.line
	for depth := 0; ; {
		switch s.at(s.pos) {
		case endOfText:
			s.stop(line, "a comment starts here and never ends; add the closing ]")
			return
		case '[':
			depth++
		case ']':
			depth--
		}
		if s.advance(); depth == 0 {
			break
		}
	}
	if s.remark == "" {
		s.remark = supportIn(s.text[start+1 : s.pos-1])
	}
}

// bare returns the unquoted text up to the next punctuation mark or line end.
// It may hold spaces, as names typed by hand do, but neither starts nor ends with one.
func (s *scanner) bare() []byte {
	start := s.pos
	for c := s.at(s.pos); c >= ' ' && !isPunctuation(c); c = s.at(s.pos) {
		s.pos++
	}
	return bytes.TrimRightFunc(s.text[start:s.pos], isBlank)
}

func isPunctuation(c int) bool {
	return c == '(' || c == ')' || c == '[' || c == ']' || c == ',' || c == ':' || c == ';'
}

// name returns the name or label that comes next, or "" if none does.
func (s *scanner) name() string {
	quote := s.next()
	if quote != '\'' && quote != '"' {
		return string(s.bare())
	}
	start := s.pos + 1
	for s.pos = start; ; s.pos++ {
		switch s.at(s.pos) {
		case endOfText, '\n', '\r':
			s.stop(s.line, "the quoted name starting %.30q does not end on its line; add the closing %c", s.text[start:s.pos], quote)
			return ""
		case quote:
			if s.pos++; s.at(s.pos) != quote {
				mark := string(rune(quote))
				return strings.ReplaceAll(string(s.text[start:s.pos-1]), mark+mark, mark)
			}
		}
	}
}

// upcoming returns a few characters from the current place, for a message.
func (s *scanner) upcoming() string {
	text := s.text[s.pos:min(len(s.text), s.pos+24)]
	if end := bytes.IndexAny(text, "\r\n"); end >= 0 {
		text = text[:end]
	}
	return string(text)
}
