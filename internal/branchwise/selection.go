package branchwise

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"phylo/internal/fault"
	"phylo/internal/models"
	"phylo/internal/split"
	"phylo/internal/tree"
)

// Selection puts some branches in a class. Class 0 holds the root and all the rest.
type Selection struct {
	// Taxa choose the branches that lead to none but them, and are below no other such branch.
	Taxa []string
	// Clade adds all the branches below those.
	Clade bool
	Class int
}

// TakeMarks removes PAML's marks from a tree as it was read, and returns what they
// select: #2 puts a branch in class 2, and $2 a clade. A tip keeps a name that isTaxon knows.
func TakeMarks(source *tree.Tree, isTaxon func(name string) bool) (selections []Selection) {
	pattern := regexp.MustCompile(`\s*([#$])\s*([0-9]{1,3})$`)
	var marked []tree.Node
	for node := tree.Node(1); int(node) < source.Len(); node++ {
		name, match := source.Name(node), pattern.FindStringSubmatch(source.Mark(node))
		if own := pattern.FindStringSubmatch(name); own != nil && (!source.IsTip(node) || !isTaxon(name)) {
			source.SetName(node, name[:len(name)-len(own[0])])
			match = own
		}
		if match != nil {
			class, _ := strconv.Atoi(match[2]) // three digits at most
			marked, selections = append(marked, node), append(selections, Selection{Clade: match[1] == "$", Class: class})
		}
	}
	for i, node := range marked {
		for below := []tree.Node{node}; len(below) > 0; below = below[1:] {
			if below = slices.AppendSeq(below, source.Children(below[0])); source.IsTip(below[0]) {
				selections[i].Taxa = append(selections[i].Taxa, source.Name(below[0]))
			}
		}
	}
	return selections
}

// Classes returns the class of each node. Smaller clades prevail over larger ones, and
// branches over clades. Names that are not among the taxa are passed over.
func (t *Tree) Classes(selections []Selection, taxa *tree.Taxa) ([]int, error) {
	selections = slices.Clone(selections)
	size := func(s Selection) int {
		if s.Clade {
			return len(s.Taxa)
		}
		return 0
	}
	slices.SortStableFunc(selections, func(a, b Selection) int { return cmp.Compare(size(b), size(a)) })
	of, classes := make([]int, t.RootNode()+1), 1
	for _, s := range selections {
		for _, node := range t.selected(s, taxa) {
			of[node] = s.Class
		}
		classes = max(classes, s.Class+1)
	}
	if classes > models.MaxClasses {
		return nil, fault.Input("%d classes of branches pass the limit of %d", classes, models.MaxClasses)
	}
	for class := range classes {
		switch used := slices.ContainsFunc(t.Nodes(models.Exchange), func(node int) bool { return of[node] == class }); {
		case !used && class == 0:
			return nil, fault.Input("every branch is named, which leaves none to compare them with; name fewer")
		case !used:
			return nil, fault.Input("class %d has no branch; number the classes from 1 without gaps, and name no branch twice", class)
		}
	}
	return of, nil
}

func (t *Tree) selected(s Selection, taxa *tree.Taxa) (nodes []int) {
	inside, others := make([]bool, t.RootNode()+1), split.WholeKey(t.Tips())
	for _, name := range s.Taxa {
		if taxon := taxa.Index(name); taxon >= 0 && !inside[taxon] {
			inside[taxon], others = true, others.Xor(split.TaxonKey(taxon))
		}
	}
	for _, a := range slices.Backward(t.Descend()) {
		if !t.IsTip(a) {
			left, right := t.Children(a)
			inside[a.Edge()] = inside[left.Edge()] && inside[right.Edge()]
		}
	}
	parents := t.Parents()
	for _, e := range t.Branches() {
		if inside[e] && (s.Clade || !inside[parents[e]]) {
			nodes = append(nodes, int(e))
		}
	}
	// Taxa that lie around the root may still be one side of a single branch.
	if beyond := slices.Index(t.Clades(), others); !s.Clade && len(nodes) > 1 && beyond >= 0 && !t.Absent[beyond] {
		return []int{beyond}
	}
	return nodes
}
