package split

import "phylo/internal/tree"

// transferSearch finds the branch of a replicate that is nearest to a split.
//
// A clade of 2p taxa or more is further from a set of p taxa than a tip is. So
// only the small clades above those taxa need be visited, which for most splits
// are few. The replicate hangs from its centroid, where no clade holds more than
// half of the taxa and so no clade's complement can be small.
type transferSearch struct {
	parent  []tree.Node
	size    []int32
	tipOf   []tree.Node // by taxon
	members []int32     // taxa of the set at or below each node
	marked  []bool
	visited []tree.Node
	chains  []int
}

func newTransferSearch(r *sides) *transferSearch {
	s := &transferSearch{tipOf: make([]tree.Node, r.size[0]), members: make([]int32, r.Len()), marked: make([]bool, r.Len())}
	centroid := r.Root()
	for n := range tree.Node(r.Len()) {
		if r.IsTip(n) {
			s.tipOf[r.taxon[n]] = n
		} else if 2*r.size[n] > r.size[0] {
			centroid = n
		}
	}
	s.parent, s.size = r.hang(centroid)
	return s
}

// index returns the fewest taxa that must change sides for some branch of the
// replicate to make the split whose smaller side is given.
func (s *transferSearch) index(side []int) int {
	p, taxa := int32(len(side)), int32(len(s.tipOf))

	// Climb from each taxon until the path joins an earlier one or grows too large.
	s.visited, s.chains = s.visited[:0], s.chains[:0]
	for _, taxon := range side {
		s.chains = append(s.chains, len(s.visited))
		s.members[s.tipOf[taxon]] = 1
		for n := s.tipOf[taxon]; s.parent[n] != tree.None && !s.marked[n] && s.size[n] < 2*p; n = s.parent[n] {
			s.marked[n] = true
			s.visited = append(s.visited, n)
		}
	}
	best := p - 1
	if 4*p > taxa { // large enough to resemble the complement of a clade that it misses
		for n, size := range s.size {
			if !s.marked[n] && s.parent[n] != tree.None {
				best = min(best, taxa-size-p)
			}
		}
	}
	// Later paths hang from earlier ones, so in this order children come first.
	for i, end := len(s.chains)-1, len(s.visited); i >= 0; i, end = i-1, s.chains[i] {
		for _, n := range s.visited[s.chains[i]:end] {
			moves := p + s.size[n] - 2*s.members[n]
			best = min(best, moves, taxa-moves)
			if up := s.parent[n]; s.marked[up] {
				s.members[up] += s.members[n]
			}
			s.members[n], s.marked[n] = 0, false
		}
	}
	return int(best)
}
