package alphabet

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCharacters(t *testing.T) {
	assert.Equal(t, &Alphabet{Type: Standard, States: 3, Symbols: "012??-", Masks: []uint32{1, 2, 4, 3, 6, 7}}, Characters("012", 6, 3, 7, 2, 6))
	widest := Characters(StandardSymbols)
	assert.Equal(t, []uint32{1 << 31, 1<<32 - 1}, widest.Masks[31:])
}
