package kernel

import (
	"math/bits"
	"unsafe"
)

// Fitch is the parsimony kernels for one instruction set and state count. Their
// buffers are laid out [block][States]row, with a bit for each site that allows
// the state. Spare sites must allow some state that they all share.
type Fitch struct {
	States   int // at least the number asked for
	RowWords int // 64-bit words in a row

	// Join writes the state sets of the parent of a and b, and returns the
	// number of sites that need a change there.
	Join func(dst, a, b *uint64, blocks int) int
	// Step writes the same, and returns the changes that subtree would add if
	// it were attached to the branch between that parent and c.
	Step func(dst, a, b, c, subtree *uint64, blocks int) int
}

// NewFitch returns the quickest parsimony kernels of an instruction set.
func NewFitch(isa ISA, states int) *Fitch {
	for _, f := range assembledFitch(isa) {
		if states <= f.States {
			return &f
		}
	}
	return portableFitch(states, 1)
}

func portableFitch(states, rowWords int) *Fitch {
	size := states * rowWords
	// shared marks the sites at which a and b allow a common state.
	shared := func(a, b []uint64) (sites uint64) {
		for i := 0; i < size; i += rowWords {
			sites |= a[i] & b[i]
		}
		return sites
	}
	parent := func(a, b, shared uint64) uint64 { return a&b | (a|b)&^shared }
	join := func(dst, a, b *uint64, blocks int) (changes int) {
		out, left, right := unsafe.Slice(dst, blocks*size), unsafe.Slice(a, blocks*size), unsafe.Slice(b, blocks*size)
		for block := 0; block < len(out); block += size {
			for word := block; word < block+rowWords; word++ {
				both := shared(left[word:], right[word:])
				for i := word; i < block+size; i += rowWords {
					out[i] = parent(left[i], right[i], both)
				}
				changes += bits.OnesCount64(^both)
			}
		}
		return changes
	}
	step := func(dst, a, b, c, subtree *uint64, blocks int) (changes int) {
		join(dst, a, b, blocks)
		near, far, added := unsafe.Slice(dst, blocks*size), unsafe.Slice(c, blocks*size), unsafe.Slice(subtree, blocks*size)
		for block := 0; block < len(near); block += size {
			for word := block; word < block+rowWords; word++ {
				both, free := shared(near[word:], far[word:]), uint64(0)
				for i := word; i < block+size; i += rowWords {
					free |= parent(near[i], far[i], both) & added[i]
				}
				changes += bits.OnesCount64(^free)
			}
		}
		return changes
	}
	return &Fitch{States: states, RowWords: rowWords, Join: join, Step: step}
}
