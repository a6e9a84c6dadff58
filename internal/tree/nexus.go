package tree

import (
	"iter"
	"strconv"

	"phylo/internal/fault"
	"phylo/internal/nexus"
)

// nexusTrees yields the trees of every trees block, and ends with the first error.
func nexusTrees(file string, data []byte) iter.Seq2[*Tree, error] {
	return func(yield func(*Tree, error) bool) {
		blocks, err := nexus.Blocks(file, data)
		if err != nil {
			yield(nil, err)
			return
		}
		p := &parser{}
		var labels []nexus.Word
		for _, block := range blocks {
			p.rename = byNumber(labels)
			for _, command := range block.Commands {
				switch {
				case command.Name == "taxlabels":
					labels = command.Words("")
				case block.Name != "trees":
				case command.Name == "translate":
					if p.rename, err = translation(file, command); err != nil {
						yield(nil, err)
						return
					}
				case command.Name == "tree" || command.Name == "utree":
					if t, err := p.nexusTree(file, command); !yield(t, err) || err != nil {
						return
					}
				}
			}
		}
		if p.size == 0 {
			yield(nil, fault.At(file, 0, "this NEXUS file holds no tree; give a file with a trees block, or a Newick file"))
		}
	}
}

// nexusTree reads the command "tree NAME = NEWICK".
func (p *parser) nexusTree(file string, command nexus.Command) (*Tree, error) {
	words := command.Scanner()
	for word, ok := words.Word("=("); !word.Is("="); word, ok = words.Word("=(") {
		if !ok || word.Is("(") {
			return nil, fault.At(file, command.Line, "the tree command lacks its '='; write: tree NAME = (...);")
		}
	}
	p.scanner = scanner{file: file, text: append(append(p.text[:0], words.Rest()...), ';'), line: words.Line()}
	t, err := p.tree()
	if err == nil && p.next() == '(' {
		return nil, p.fail("a second tree starts before the first one's ';'; give each its own tree command")
	}
	return t, err
}

// byNumber lets a tree refer to the taxa of a taxa block by their positions.
func byNumber(labels []nexus.Word) func(string) (string, bool) {
	if len(labels) == 0 {
		return nil
	}
	isLabel := make(map[string]bool, len(labels))
	for _, label := range labels {
		isLabel[label.Text] = true
	}
	return func(tip string) (string, bool) {
		if !isLabel[tip] {
			if i, err := strconv.Atoi(tip); err == nil && i >= 1 && i <= len(labels) {
				return labels[i-1].Text, true
			}
		}
		return tip, true
	}
}

// translation reads the command "translate KEY NAME, KEY NAME, ...". A tree may
// also use names directly, but a number that the table lacks is a mistake.
func translation(file string, command nexus.Command) (func(string) (string, bool), error) {
	names, isName := map[string]string{}, map[string]bool{}
	for words := command.Words(","); len(words) > 0; words = words[min(3, len(words)):] {
		key := words[0]
		if key.Is(",") || len(words) < 2 || words[1].Is(",") || words[1].Text == "" || len(words) > 2 && !words[2].Is(",") {
			return nil, fault.At(file, key.Line, "the translate entry %q is not a key, a name and a comma; add what is missing, or put quotes round a name with spaces", key.Text)
		}
		if _, twice := names[key.Text]; twice {
			return nil, fault.At(file, key.Line, "the translate table has key %q twice; remove or renumber one", key.Text)
		}
		names[key.Text], isName[words[1].Text] = words[1].Text, true
	}
	return func(tip string) (string, bool) {
		if name, ok := names[tip]; ok {
			return name, true
		}
		_, notNumber := strconv.Atoi(tip)
		return tip, notNumber != nil || isName[tip]
	}, nil
}
