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
	members []member
	// The job of each, and its work on one thread.
	item  func(thread, item int)
	items func(thread int)
}

// member is all that a thread must fetch to begin a job, so it has cache lines to itself.
type member struct {
	_       [2 * kernel.Alignment]byte
	job     func(thread int)
	left    atomic.Uint64 // the items that no one has taken: the first, and above it the end
	threads int32
	state   atomic.Int32
	alive   atomic.Bool
	_       [2 * kernel.Alignment]byte
}

const (
	idle int32 = iota
	posted
	running
)

const patience = 1 << 20 // spins, about half a millisecond

func newTeam(threads int) *team {
	t := &team{members: make([]member, threads)}
	t.items = t.takeItems
	return t
}

// do calls job for each thread. The caller is thread 0, and then stands in for any
// that has not begun, so a busy machine costs time but never stalls it.
func (t *team) do(threads int, job func(thread int)) {
	for i := 1; i < threads; i++ {
		m := &t.members[i]
		m.job = job
		m.state.Store(posted)
		if !m.alive.Load() {
			m.alive.Store(true)
			go t.serve(i)
		}
	}
	job(0)
	for i := 1; i < threads; i++ {
		t.attempt(i)
	}
	for i := 1; i < threads; i++ {
		await(&t.members[i].state, idle)
	}
}

func await(x *atomic.Int32, value int32) {
	for spins := 1; x.Load() != value; spins++ {
		if spins%(patience/16) == 0 {
			runtime.Gosched()
		}
	}
}

// each calls job for items 0 to n-1. A thread gets the same stretch of them every
// time, which keeps their data in its cache, and then helps its neighbours.
func (t *team) each(threads, n int, job func(thread, item int)) {
	if threads = min(threads, n); threads <= 1 {
		for item := range n {
			job(0, item)
		}
		return
	}
	t.item = job
	for i := range threads {
		t.members[i].threads = int32(threads)
		t.members[i].left.Store(uint64(i*n/threads) | uint64((i+1)*n/threads)<<32)
	}
	t.do(threads, t.items)
}

func (t *team) takeItems(thread int) {
	const neighbours = 3
	own := &t.members[thread]
	for i := range min(int(own.threads), 1+neighbours) {
		left := &t.members[(thread+i)%int(own.threads)].left
		for span := left.Load(); uint32(span) < uint32(span>>32); span = left.Load() {
			item, rest := uint32(span), span+1
			if i > 0 {
				item, rest = uint32(span>>32)-1, span-1<<32
			}
			if left.CompareAndSwap(span, rest) {
				t.item(thread, int(item))
			}
		}
	}
}

func (t *team) attempt(i int) bool {
	m := &t.members[i]
	if m.state.Load() != posted || !m.state.CompareAndSwap(posted, running) {
		return false
	}
	m.job(i)
	m.state.Store(idle)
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
