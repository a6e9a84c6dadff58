package tree

import (
	"fmt"
	"slices"
	"strings"

	"phylo/internal/textio"
)

// Taxa is a numbered list of names against which many trees can be matched.
type Taxa struct {
	names  []string
	source string
	exact  map[string]int
	loose  map[string]int // by looseName; -1 where two taxa share one
}

// NewTaxa indexes distinct names. The source, such as "the alignment", says in
// messages where they come from.
func NewTaxa(names []string, source string) *Taxa {
	x := &Taxa{names, source, make(map[string]int, len(names)), map[string]int{}}
	for i, name := range names {
		x.exact[name] = i
		if !strings.ContainsAny(name, " _") {
			continue
		}
		key := looseName(name)
		if _, shared := x.loose[key]; shared {
			i = -1
		}
		x.loose[key] = i
	}
	return x
}

// looseName hides the difference between a space and an underscore, since many
// programs write one for the other.
func looseName(name string) string { return strings.ReplaceAll(name, " ", "_") }

// Names returns the names in order. The caller must not change them.
func (x *Taxa) Names() []string { return x.names }

// Index returns the number of the taxon with this name or, failing that, of the
// only one that differs just by spaces and underscores. Otherwise it returns -1.
func (x *Taxa) Index(name string) int {
	if i, ok := x.exact[name]; ok {
		return i
	}
	if i, ok := x.loose[looseName(name)]; ok {
		return i
	}
	return -1
}

// Match is [Tree.MatchTaxa] without the cost of indexing the names again.
func (x *Taxa) Match(t *Tree, complete bool) ([]int, error) {
	taxon := slices.Repeat([]int{-1}, t.Len())
	tipOf := slices.Repeat([]Node{None}, len(x.names))
	stranger := None
	for n := range Node(t.Len()) {
		if !t.IsTip(n) {
			continue
		}
		switch i := x.Index(t.name[n]); {
		case i < 0:
			if stranger == None {
				stranger = n
			}
		case tipOf[i] != None:
			return nil, t.Errorf(n, "tips %q and %q are both taxon %q of %s; rename or remove one",
				t.name[tipOf[i]], t.name[n], x.names[i], x.source)
		default:
			taxon[n], tipOf[i] = i, n
		}
	}
	if stranger == None && !complete {
		return taxon, nil
	}

	var absent []string
	for i, n := range tipOf {
		if n == None {
			absent = append(absent, x.names[i])
		}
	}
	if stranger != None {
		name := t.name[stranger]
		hint := suggest(name, absent)
		if hint == "" {
			hint = "; correct its name or remove it from the tree"
		}
		return nil, t.Errorf(stranger, "tip %q is not in %s%s", name, x.source, hint)
	}
	if len(absent) > 0 {
		return nil, t.Errorf(0, "the tree lacks %s of %s; both must hold the same taxa", listTaxa(absent), x.source)
	}
	return taxon, nil
}

// MatchTaxa gives, for each node, the index in taxa of its tip, or -1 for an
// inner node. Tip A_b matches taxon "A b", and the reverse, when nothing matches
// exactly. A tip that is not in taxa is an input error naming file, line and
// the closest name. With complete, so is a taxon missing from the tree.
func (t *Tree) MatchTaxa(taxa []string, complete bool) ([]int, error) {
	return NewTaxa(taxa, "the alignment").Match(t, complete)
}

// Find looks names up among the tips, as [Taxa.Index] does. It returns the tips
// found and the names not found, each in the order given.
func (t *Tree) Find(names []string) (found []Node, missing []string) {
	tips, index := t.Tips(), NewTaxa(t.TipNames(), "the tree")
	for _, name := range names {
		if i := index.Index(name); i >= 0 {
			found = append(found, tips[i])
		} else {
			missing = append(missing, name)
		}
	}
	return found, missing
}

// Suggest ends a message about an unknown name with the closest taxon, if one is close.
func (x *Taxa) Suggest(name string) string { return suggest(name, x.Names()) }

// suggest ends a message with the candidate closest to name, if one is close.
func suggest(name string, candidates []string) string {
	if closest, ok := textio.Closest(name, candidates); ok {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	return ""
}

func listTaxa(names []string) string {
	const shown = 3
	if len(names) == 1 {
		return fmt.Sprintf("taxon %q", names[0])
	}
	quoted := make([]string, 0, shown+1)
	for _, name := range names[:min(shown, len(names))] {
		quoted = append(quoted, fmt.Sprintf("%q", name))
	}
	if len(names) > shown {
		quoted = append(quoted, "...")
	}
	return fmt.Sprintf("%d taxa (%s)", len(names), strings.Join(quoted, ", "))
}
