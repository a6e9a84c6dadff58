package nexus

import (
	"bytes"
	"strings"
)

// Word is a token of a command.
type Word struct {
	Text   string // without its quotes; underscores are kept
	Line   int
	Quoted bool
}

// Is reports whether w is the given keyword or punctuation mark: unquoted, in any letter case.
func (w Word) Is(text string) bool { return !w.Quoted && strings.EqualFold(w.Text, text) }

// Words returns all the words of the body; see Scanner.Word.
func (c Command) Words(punctuation string) []Word {
	var words []Word
	for s := c.Scanner(); ; {
		w, ok := s.Word(punctuation)
		if !ok {
			return words
		}
		words = append(words, w)
	}
}

// Scanner reads a command piece by piece, skipping comments, which may nest.
type Scanner struct {
	text      []byte
	pos, line int
	open      string // describes a comment or quotation that never closed
	openLine  int

	lineEnd, bracket int // see find
}

// Scanner returns a scanner at the start of the body.
func (c Command) Scanner() *Scanner { return &Scanner{text: c.Body, line: c.Line} }

// Line returns the line that the scanner has reached.
func (s *Scanner) Line() int { return s.line }

// Rest returns the text not yet read, and so lets another parser take over.
func (s *Scanner) Rest() []byte { return s.text[s.pos:] }

// Word returns the next word, or false at the end. White space and comments
// separate words, and each ASCII character of punctuation is a word by itself.
// Single or double quotes make one word of anything, and a doubled quote
// stands for itself. A quote inside a word, as in d'Orbigny, is a plain letter.
func (s *Scanner) Word(punctuation string) (Word, bool) {
	if !s.skip(true) {
		return Word{}, false
	}
	start, line := s.pos, s.line
	if s.atQuote() {
		quote := string(s.text[start])
		return Word{Text: strings.ReplaceAll(string(s.quotation()), quote+quote, quote), Line: line, Quoted: true}, true
	}
	isMark := func(c byte) bool { return strings.IndexByte(punctuation, c) >= 0 }
	s.pos++
	if !isMark(s.text[start]) {
		for s.pos < len(s.text) && s.text[s.pos] > ' ' && s.text[s.pos] != '[' && !isMark(s.text[s.pos]) {
			s.pos++
		}
	}
	return Word{Text: string(s.text[start:s.pos]), Line: line}, true
}

// Run returns the text up to the next comment or line end, or nil if only white space and
// comments are left on the line. It is for matrices, in which quotes mean nothing and lines matter.
func (s *Scanner) Run() []byte {
	if !s.skip(false) {
		return nil
	}
	run := s.text[s.pos:min(s.find(&s.lineEnd, '\n'), s.find(&s.bracket, '['))]
	s.pos += len(run)
	return run
}

// find returns the position of the next c, or the end. It remembers the answer
// in known, so that a long line of many runs is searched only once.
func (s *Scanner) find(known *int, c byte) int {
	if *known <= s.pos {
		before, _, _ := bytes.Cut(s.Rest(), []byte{c})
		*known = s.pos + len(before)
	}
	return *known
}

// Unread gives back the last n bytes of the run just read.
func (s *Scanner) Unread(n int) { s.pos -= n }

// More skips white space and comments, across lines, and reports whether anything is left.
func (s *Scanner) More() bool { return s.skip(true) }

// skip passes white space and comments, and reports whether it stopped at something else.
func (s *Scanner) skip(acrossLines bool) bool {
	for s.pos < len(s.text) {
		switch c := s.text[s.pos]; {
		case c == '[':
			s.comment()
		case c == '\n' && !acrossLines:
			return false
		case c == '\n':
			s.pos, s.line = s.pos+1, s.line+1
		case c <= ' ':
			s.pos++
		default:
			return true
		}
	}
	return false
}

func (s *Scanner) advance(n int) {
	s.line += bytes.Count(s.text[s.pos:s.pos+n], []byte{'\n'})
	s.pos += n
}

func (s *Scanner) comment() {
	depth := 0
	for i, c := range s.Rest() {
		switch c {
		case '[':
			depth++
		case ']':
			if depth--; depth == 0 {
				s.advance(i + 1)
				return
			}
		}
	}
	s.leaveOpen("a comment starts here and never ends; add the closing ]")
}

func (s *Scanner) atQuote() bool {
	c := s.text[s.pos]
	if c != '\'' && c != '"' {
		return false
	}
	return s.pos == 0 || s.text[s.pos-1] <= ' ' || strings.IndexByte("=(,:;]*/{", s.text[s.pos-1]) >= 0
}

// quotation consumes a quoted word and returns what stands between its quotes.
func (s *Scanner) quotation() []byte {
	rest := s.Rest()
	for i := 1; i < len(rest); i++ {
		if rest[i] != rest[0] {
			continue
		}
		if i++; i == len(rest) || rest[i] != rest[0] {
			s.advance(i)
			return rest[1 : i-1]
		}
	}
	s.leaveOpen("a quotation starts here and never ends; add the closing " + string(rest[0]))
	return rest[1:]
}

func (s *Scanner) leaveOpen(problem string) {
	s.open, s.openLine = problem, s.line
	s.advance(len(s.text) - s.pos)
}
