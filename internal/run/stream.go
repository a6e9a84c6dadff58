package run

import (
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"
)

// Stream returns the random stream of the task with the given name and index.
// It depends on nothing else, so a task draws the same numbers on any thread,
// in any order and after a restart; other tasks' streams are independent of it.
func Stream(seed uint64, name string, index int) *rand.Rand {
	key := binary.LittleEndian.AppendUint64(make([]byte, 0, 64), seed)
	key = binary.LittleEndian.AppendUint64(key, uint64(index))
	sum := sha256.Sum256(append(key, name...))
	return rand.New(rand.NewPCG(binary.LittleEndian.Uint64(sum[:8]), binary.LittleEndian.Uint64(sum[8:16])))
}
