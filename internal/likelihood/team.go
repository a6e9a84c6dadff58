package likelihood

import (
	"runtime"
	"sync/atomic"

	"phylo/internal/kernel"
)

// team runs the shares of a job in parallel. Jobs last microseconds, less than
// it takes to wake a thread, so its goroutines spin between them, and end when
// none has come for a while.
type team struct {
	job     func(share int)
	members []member
}

type member struct {
	state atomic.Int32
	alive atomic.Bool
	_     [2 * kernel.Alignment]byte
}

const (
	idle int32 = iota
	posted
	running
)

const patience = 1 << 20 // spins, about half a millisecond

// do calls job for each share. The caller takes share 0, and then any that no
// one has begun, so a busy machine costs time but never stalls it.
func (t *team) do(shares int, job func(share int)) {
	t.job = job
	for i := 1; i < shares; i++ {
		m := &t.members[i]
		m.state.Store(posted)
		if !m.alive.Load() {
			m.alive.Store(true)
			go t.serve(i)
		}
	}
	job(0)
	for i := 1; i < shares; i++ {
		t.attempt(i)
	}
	for i := 1; i < shares; i++ {
		for spins := 1; t.members[i].state.Load() != idle; spins++ {
			if spins%(patience/16) == 0 {
				runtime.Gosched()
			}
		}
	}
}

func (t *team) attempt(i int) bool {
	state := &t.members[i].state
	if state.Load() != posted || !state.CompareAndSwap(posted, running) {
		return false
	}
	t.job(i)
	state.Store(idle)
	return true
}

func (t *team) serve(i int) {
	for spins := 0; spins < patience; spins++ {
		if t.attempt(i) {
			spins = 0
		}
	}
	t.members[i].alive.Store(false)
}
