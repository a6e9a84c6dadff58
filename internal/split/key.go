// Package split compares and summarises trees by their splits, the bipartitions
// of the taxa that their branches make. Trees are treated as unrooted: the two
// branches at a root are one split, counted once.
package split

import (
	"cmp"
	"fmt"
)

// Key is a 128-bit fingerprint of a set of taxa: the exclusive or of their
// [TaxonKey]s. The zero Key is the empty set. Among a thousand million distinct
// sets, the chance that any two share a Key is below 1e-20.
type Key struct{ hi, lo uint64 }

// MarshalText lets checkpoints hold Keys.
func (k Key) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%x %x", k.hi, k.lo), nil }

// UnmarshalText reads what MarshalText wrote.
func (k *Key) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%x %x", &k.hi, &k.lo)
	return err
}

// TaxonKey returns the fingerprint of the set that holds only taxon i. It is
// the same in every run.
func TaxonKey(i int) Key {
	return Key{mix(2*uint64(i) + 1), mix(2*uint64(i) + 2)}
}

// mix returns output i of SplitMix64 (Steele, Lea and Flood 2014).
func mix(i uint64) uint64 {
	z := i * 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// WholeKey returns the fingerprint of taxa 0 to n-1.
func WholeKey(n int) Key {
	var whole Key
	for i := range n {
		whole = whole.Xor(TaxonKey(i))
	}
	return whole
}

// Xor returns the fingerprint of the union of two disjoint sets, or of the
// difference between a set and its subset.
func (k Key) Xor(other Key) Key { return Key{k.hi ^ other.hi, k.lo ^ other.lo} }

// Canonical returns the same Key for a set and for its complement in whole, and
// so identifies a split.
func (k Key) Canonical(whole Key) Key {
	if other := k.Xor(whole); other.Compare(k) < 0 {
		return other
	}
	return k
}

// Compare orders Keys, as [cmp.Compare] does numbers.
func (k Key) Compare(other Key) int {
	if k.hi != other.hi {
		return cmp.Compare(k.hi, other.hi)
	}
	return cmp.Compare(k.lo, other.lo)
}

// Scramble returns a Key unrelated to k by exclusive or. Combining the scrambled
// canonical Keys of a tree's splits with [Key.Xor] fingerprints its topology;
// combining them unscrambled would let taxa cancel.
func (k Key) Scramble() Key {
	hi := mix(k.hi ^ mix(k.lo))
	return Key{hi, mix(k.lo + hi)}
}
