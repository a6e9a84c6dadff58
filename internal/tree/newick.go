package tree

import (
	"bytes"
	"math"
	"strings"

	"phylo/internal/fault"
	"phylo/internal/textio"
)

// MaxNodes is the most nodes that a tree read from a file may have: enough for
// two million tips. It is also the only limit on nesting.
const MaxNodes = 4_000_000

const notATree = "this looks like an alignment, not a tree; give a Newick or NEXUS tree file"

// parser builds trees from Newick text.
type parser struct {
	scanner
	rename func(tip string) (string, bool) // a NEXUS translation, or nil
	tips   map[string]Node
	size   int // of the last tree, which the next is likely to match
}

// fail reports a fault at the current line, unless one in the scanner caused it.
func (p *parser) fail(format string, args ...any) error {
	if p.err != nil {
		return p.err
	}
	return fault.At(p.file, p.line, format, args...)
}

// trees yields every tree of a Newick file, and ends with the first error.
func (p *parser) trees(yield func(*Tree, error) bool) {
	if p.skipCounts() && p.next() != '(' {
		yield(nil, p.fail(notATree))
		return
	}
	for count := 0; ; count++ {
		for p.next() == ';' {
			p.pos++
		}
		if p.next() == endOfText {
			if p.err != nil || count == 0 {
				yield(nil, p.fail("there is no tree here; give a Newick or NEXUS tree file"))
			}
			return
		}
		p.release()
		t, err := p.tree()
		if !yield(t, err) || err != nil {
			return
		}
	}
}

// skipCounts passes the line on which PHYLIP and PAML give the numbers of
// taxa and trees, and reports whether there was one.
func (p *parser) skipCounts() bool {
	p.next()
	end := p.pos
	for c := p.at(end); isDigit(c) || c == ' ' || c == '\t'; c = p.at(end) {
		end++
	}
	if p.at(end) != '\n' {
		return false
	}
	p.pos = end
	return true
}

// tree reads one tree. Its semicolon may be missing if nothing, or a line
// holding another tree, follows its last parenthesis.
func (p *parser) tree() (*Tree, error) {
	t := newTree(p.file, max(p.size, 1))
	if p.tips == nil {
		p.tips = map[string]Node{}
	}
	clear(p.tips)
	if p.next() != '(' {
		return t, p.loneTip(t)
	}
	t.line[0] = int32(p.line)

	nodes := textio.NewQuota(MaxNodes, 2048)
	for n := t.Root(); ; {
		// Down to the next tip.
		for p.next() == '(' && t.Len() <= nodes.Most {
			p.pos++
			n = p.add(t, n)
		}
		if t.Len() > nodes.Most {
			return nil, p.fail("the tree has %s", nodes.Exceeded("nodes"))
		}
		if err := p.tip(t, n); err != nil {
			return nil, err
		}
		// Up through every clade that this tip ends.
		closedOn := 0
		for n != t.Root() && p.next() == ')' {
			p.pos++
			n, closedOn = t.parent[n], p.line
			if err := p.clade(t, n); err != nil {
				return nil, err
			}
		}
		switch c := p.next(); {
		case n != t.Root() && c == ',':
			p.pos++
			n = p.add(t, t.parent[n])
		case n != t.Root():
			return nil, p.unfinished(t)
		case c == ';':
			p.pos++
			fallthrough
		case c == endOfText && p.err == nil, c == '(' && p.line > closedOn:
			p.size = t.Len()
			return t, nil
		case c == ')' || c == ',':
			return nil, p.fail("the tree is already closed at %q; it has a ')' too many or a '(' too few", p.upcoming())
		default:
			return nil, p.fail("expected the ';' that ends the tree but found %q", p.upcoming())
		}
	}
}

func (p *parser) add(t *Tree, parent Node) Node {
	n := t.Add(parent, "", math.NaN())
	p.next()
	t.line[n] = int32(p.line)
	return n
}

// loneTip reads a tree of one tip, such as "A;". Any other text that starts
// without a parenthesis is no tree.
func (p *parser) loneTip(t *Tree) error {
	line, found := p.line, p.upcoming()
	t.line[0] = int32(line)
	if p.size <= 1 && p.tip(t, 0) == nil && p.next() == ';' && p.line == line {
		return nil
	}
	if p.size == 0 && looksLikeAlignment(found) {
		return fault.At(p.file, line, notATree)
	}
	return fault.At(p.file, line, "expected a Newick tree, which starts with '(', but found %q; give a Newick or NEXUS tree file, with no other text in it", found)
}

func looksLikeAlignment(start string) bool {
	return strings.HasPrefix(start, ">") || strings.HasPrefix(start, "CLUSTAL") || strings.HasPrefix(start, "# STOCKHOLM")
}

func (p *parser) unfinished(t *Tree) error {
	switch p.next() {
	case endOfText:
		return p.fail("the tree that starts on line %d is cut short; the file may be truncated, or a ')' is missing", t.line[0])
	case ';':
		return p.fail("the tree ends with a '(' still open; add the missing ')', or quote a name that holds '(' or ';'")
	}
	return p.fail("expected ',' or ')' but found %q; add the missing comma, or put quotes round a name that holds any of ()[]:;,'", p.upcoming())
}

func (p *parser) tip(t *Tree, n Node) error {
	name := p.name()
	if name == "" {
		if p.next() == endOfText {
			return p.unfinished(t)
		}
		return p.fail("a tip has no name, before %q; name it, or remove the stray comma", p.upcoming())
	}
	if p.rename != nil {
		var known bool
		if name, known = p.rename(name); !known {
			return p.fail("tip %s is not in the translate table; add it there", name)
		}
		if name == "" || strings.ContainsAny(name, "\r\n") {
			return p.fail("a tip stands for the name %.40q, which is empty or spans lines; check the quotes in the list of taxa", name)
		}
	}
	if earlier, twice := p.tips[name]; twice {
		return p.fail("tip %q is in the tree twice (first on line %d); rename or remove one", name, t.line[earlier])
	}
	p.tips[name], t.name[n] = n, name
	return p.length(t, n)
}

// clade reads what follows a closing parenthesis.
func (p *parser) clade(t *Tree, n Node) error {
	p.remark = ""
	// Text on a later line is no label of a finished tree, but something after it.
	if line := p.line; p.next() != endOfText && (n != t.Root() || p.line == line) {
		t.name[n] = p.name()
	}
	if err := p.length(t, n); err != nil {
		return err
	}
	if p.next(); t.name[n] == "" && n != t.Root() {
		t.name[n] = p.remark
	}
	return nil
}

func (p *parser) length(t *Tree, n Node) error {
	if p.next() != ':' {
		return nil
	}
	p.pos++
	if p.next() == endOfText {
		return p.unfinished(t)
	}
	word := p.bare()
	// PAML marks branches after their lengths, as in "0.1 #1".
	if mark := bytes.IndexAny(word, "#$"); mark > 0 {
		if _, ok := parseNumber(word[mark+1:]); ok {
			if t.marks == nil {
				t.marks = map[Node]string{}
			}
			word, t.marks[n] = bytes.TrimSpace(word[:mark]), string(word[mark:])
		}
	}
	length, ok := parseNumber(word)
	if !ok {
		return p.fail("%.40q is not a branch length; write a finite number after ':', or put quotes round a name that holds ':'", word)
	}
	if decimals := p.afterDecimalComma(word); decimals != "" {
		return p.fail("the branch length %s,%s seems to have a decimal comma; write %[1]s.%[2]s", word, decimals)
	}
	t.length[n] = length
	return nil
}

// afterDecimalComma returns the 25 of "A:0,25,B", which would otherwise be taken
// for a tip: a number that has no length itself and follows a whole length.
func (p *parser) afterDecimalComma(length []byte) string {
	if p.at(p.pos) != ',' || !isDigit(p.at(p.pos+1)) || bytes.ContainsAny(length, ".eE") {
		return ""
	}
	end := p.pos + 1
	for c := p.at(end); c > ' ' && !isPunctuation(c); c = p.at(end) {
		end++
	}
	word := p.text[p.pos+1 : end]
	if _, ok := parseNumber(word); ok && (p.at(end) == ',' || p.at(end) == ')') {
		return string(word)
	}
	return ""
}
