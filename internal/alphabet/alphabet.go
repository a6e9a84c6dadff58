// Package alphabet defines the kinds of character data and their states.
package alphabet

// Type is a kind of character data.
type Type uint8

// The data types. The zero value asks for the type to be recognised.
const (
	Auto Type = iota
	DNA
	Protein
	Standard // binary and morphological characters
)

// Code stands for one cell of an alignment. Codes below States are plain
// states, the last code is missing data, and those between are ambiguous.
type Code = uint8

// Alphabet lists the states of a data type and the sets of them that cells may hold.
type Alphabet struct {
	Type   Type
	States int
	// Symbols holds the usual character of each code.
	Symbols string
	// Masks holds, for each code, a bit for every state that it allows.
	Masks []uint32
}

// Missing returns the code of gaps and unknown characters.
func (a *Alphabet) Missing() Code { return Code(len(a.Masks) - 1) }

// Nucleotides returns the DNA alphabet, with the IUPAC ambiguity codes.
func Nucleotides() *Alphabet {
	return &Alphabet{
		Type: DNA, States: 4, Symbols: "ACGTMRWSYKVHDB-",
		Masks: []uint32{1, 2, 4, 8, 3, 5, 9, 6, 10, 12, 7, 11, 13, 14, 15},
	}
}

// AminoAcids returns the protein alphabet, in the order of PAML's matrices.
func AminoAcids() *Alphabet {
	a := &Alphabet{Type: Protein, States: 20, Symbols: "ARNDCQEGHILKMFPSTWYVBZJ-"}
	for state := range a.States {
		a.Masks = append(a.Masks, 1<<state)
	}
	a.Masks = append(a.Masks, 1<<2|1<<3, 1<<5|1<<6, 1<<9|1<<10, 1<<20-1)
	return a
}
