package topology

// Regraft is one edge on a walk away from a pruned subtree. A walk lists edges
// depth first, so each comes after the one through which it is reached.
type Regraft struct {
	// Target points back towards the pruned subtree, and Sibling arrives at the same node.
	Target, Sibling Arc
	// Through is the arc that leaves that node towards the subtree.
	Through Arc
	// Parent is the index of the previous edge on the path, or -1 at depth 1.
	Parent int32
	// Depth is the number of nodes between the old place and the target; 1 is an NNI.
	Depth int32
	// Changes is the parsimony score of the move, relative to staying.
	Changes int32
}
