package alignment

import "phylo/internal/alphabet"

// Compress finds the patterns of sequences that are already coded, as simulated ones are.
func Compress(rows [][]alphabet.Code, a *alphabet.Alphabet) *Patterns {
	identity := &coder{alphabet: a}
	for code := range a.Masks {
		identity.codes[code] = alphabet.Code(code)
	}
	return compress(rows, columnRange(0, len(rows[0])), identity)
}
