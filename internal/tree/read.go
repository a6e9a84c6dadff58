package tree

import (
	"bufio"
	"io"
	"iter"

	"phylo/internal/nexus"
	"phylo/internal/textio"
)

// Parse returns every tree in Newick or NEXUS text; the file's name is for
// messages. There is at least one tree unless there is an error.
//
// Every tip has a name of its own and every length is finite. Underscores stay
// underscores. Comments are dropped, except that a support value in one becomes
// the label of an inner node that has none.
func Parse(file string, data []byte) ([]*Tree, error) {
	return collect(parse(file, data))
}

// Read is [Parse] for a file, or for stdin if path is "-". The file may be compressed.
func Read(path string, stdin io.Reader) ([]*Tree, error) {
	return collect(Stream(path, stdin))
}

// ReadOne is [Read] for a file that must hold exactly one tree.
func ReadOne(path string, stdin io.Reader) (*Tree, error) {
	var first *Tree
	for t, err := range Stream(path, stdin) {
		if err != nil {
			return nil, err
		}
		if first != nil {
			return nil, t.Errorf(0, "a second tree starts here, but only one is wanted; give a file with just that tree")
		}
		first = t
	}
	return first, nil
}

// Stream yields the trees that [Read] returns, building one at a time, and ends
// with the first error. Plain Newick on stdin is yielded as it arrives.
func Stream(path string, stdin io.Reader) iter.Seq2[*Tree, error] {
	return func(yield func(*Tree, error) bool) {
		file, source := textio.Name(path), stdin
		if path == "-" {
			pipe := bufio.NewReader(stdin)
			if start, _ := pipe.Peek(2); len(start) == 2 && start[0] == '(' && start[1] != 0xb5 { // zstd starts 28 b5
				(&parser{file: file, line: 1, source: pipe}).trees(yield)
				return
			}
			source = pipe
		}
		data, err := textio.ReadFile(path, source)
		if err != nil {
			yield(nil, err)
			return
		}
		parse(file, data)(yield)
	}
}

func parse(file string, data []byte) iter.Seq2[*Tree, error] {
	if nexus.Is(data) {
		return nexusTrees(file, data)
	}
	return (&parser{file: file, text: data, line: 1}).trees
}

func collect(trees iter.Seq2[*Tree, error]) ([]*Tree, error) {
	var all []*Tree
	for t, err := range trees {
		if err != nil {
			return nil, err
		}
		all = append(all, t)
	}
	return all, nil
}
