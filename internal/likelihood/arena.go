package likelihood

import "phylo/internal/kernel"

// arena hands out the buffers of stored messages. They are most of a search's
// memory, so each new layout reuses them instead of waiting for the collector.
type arena struct {
	chunkBytes int
	chunks     []kernel.Buffer
	begun      int // chunks that are in use
	left       int // bytes in the last of those
}

func (a *arena) take(bytes int) kernel.Buffer {
	bytes = roundUp(bytes, kernel.Alignment)
	if bytes > a.left {
		if a.begun == len(a.chunks) {
			a.chunks = append(a.chunks, kernel.Allocate(a.chunkBytes+kernel.Alignment))
		}
		a.begun, a.left = a.begun+1, roundUp(a.chunkBytes, kernel.Alignment)
	}
	a.left -= bytes
	return a.chunks[a.begun-1].Offset(roundUp(a.chunkBytes, kernel.Alignment) - a.left - bytes)
}

func (a *arena) reset() { a.begun, a.left = 0, 0 }
