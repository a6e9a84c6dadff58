package alphabet

import (
	"slices"
	"strings"
)

// StandardSymbols lists the usual symbols of standard data, of which there are at most 32 states.
const StandardSymbols = "0123456789ABCDEFGHIJKLMNOPQRSTUV"

// Characters returns the alphabet of binary or morphological data with a state
// for each of 2 to 32 symbols. Each polymorphism, a mask of states, gets a code
// with the symbol '?', whatever the order in which they are given.
func Characters(symbols string, polymorphisms ...uint32) *Alphabet {
	a := &Alphabet{Type: Standard, States: len(symbols)}
	all := uint32(1<<a.States - 1)
	for state := range a.States {
		a.Masks = append(a.Masks, 1<<state)
	}
	for _, mask := range slices.Sorted(slices.Values(polymorphisms)) {
		if mask != all && !slices.Contains(a.Masks, mask) {
			a.Masks = append(a.Masks, mask)
		}
	}
	a.Symbols = symbols + strings.Repeat("?", len(a.Masks)-a.States) + "-"
	a.Masks = append(a.Masks, all)
	return a
}
