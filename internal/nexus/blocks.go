// Package nexus splits NEXUS files (Maddison, Swofford and Maddison 1997,
// Syst. Biol. 46:590) into blocks, commands and words. What they mean is left
// to the readers of alignments, partitions and trees.
package nexus

import (
	"bytes"
	"strings"

	"phylo/internal/fault"
	"phylo/internal/textio"
)

// Block is what stands between "begin NAME;" and "end;".
type Block struct {
	Name     string // lower case
	Commands []Command
}

// Command is one statement of a block.
type Command struct {
	Name string // lower case
	// Body is the text after the name, up to the semicolon, with comments and
	// quotes intact. It shares memory with the file.
	Body []byte
	Line int // where Body starts
}

// maxCommands leaves room for the trees of a long chain.
const maxCommands = 10_000_000

const signature = "#NEXUS"

// Is reports whether data starts as a NEXUS file does.
func Is(data []byte) bool {
	data = bytes.TrimLeft(data, " \t\r\n")
	return len(data) >= len(signature) && bytes.EqualFold(data[:len(signature)], []byte(signature))
}

// Blocks splits a file whose lines end in \n. Text between blocks is skipped,
// and a block may lack its "end;", as the trees of a running chain do. A
// comment, quotation or command that the file leaves open is an error.
func Blocks(file string, data []byte) ([]Block, error) {
	var blocks []Block
	s := &Scanner{text: data, line: 1}
	commands := textio.NewQuota(maxCommands, 4096)
	for inside, count := false, 0; ; {
		word, ok := s.Word(";=*")
		if !ok {
			break
		}
		name := strings.ToLower(word.Text)
		if name == "end" || name == "endblock" {
			inside = false
		}
		if word.Is(";") || !inside && name != "begin" {
			continue
		}
		c := Command{Name: name, Line: s.line}
		c.Body, ok = s.body()
		switch count++; {
		case s.open != "": // reported below
		case count > commands.Most:
			return nil, fault.At(file, word.Line, "the file has %s", commands.Exceeded("commands"))
		case !ok:
			return nil, fault.At(file, word.Line, "the command %.40q has no closing semicolon; the file may be truncated", word.Text)
		case name == "begin":
			title, _ := c.Scanner().Word("")
			blocks, inside = append(blocks, Block{Name: strings.ToLower(title.Text)}), true
		default:
			last := &blocks[len(blocks)-1]
			last.Commands = append(last.Commands, c)
		}
	}
	if s.open != "" {
		return nil, fault.At(file, s.openLine, "%s", s.open)
	}
	return blocks, nil
}

// body consumes a command up to its semicolon, and reports whether it had one.
func (s *Scanner) body() ([]byte, bool) {
	start := s.pos
	for s.pos < len(s.text) {
		// Most of a large file is matrix or tree, so jump to the next character that matters.
		n := bytes.IndexAny(s.text[s.pos:], ";['\"")
		if n < 0 {
			s.advance(len(s.text) - s.pos)
			break
		}
		s.advance(n)
		switch {
		case s.text[s.pos] == ';':
			s.pos++
			return s.text[start : s.pos-1], true
		case s.text[s.pos] == '[':
			s.comment()
		case s.atQuote():
			s.quotation()
		default:
			s.pos++
		}
	}
	return s.text[start:], false
}
