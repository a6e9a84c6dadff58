package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync"
	"time"
)

// writeShare keeps the writing of a large checkpoint to about 2% of the time:
// the pause after a write is at least this many times as long as the write.
const writeShare = 50

// maxPause bounds that pause, and so the work that a kill can lose.
const maxPause = 5 * time.Minute

// Checkpoint stores named values, encoded as JSON: a float64 comes back exactly
// but must be finite, and only exported fields are kept. A nil *Checkpoint
// stores nothing. It is safe for concurrent use.
type Checkpoint struct {
	path     string // empty for one that is only in memory
	header   header
	interval time.Duration
	alertf   func(format string, args ...any)
	shard    Shard
	whole    map[string][]byte // for a shard, what the whole analysis had stored when it began
	parent   *Checkpoint       // the one that this is nested in

	writing sync.Mutex // held through a write, and taken before mu
	failing bool       // the last write failed, and the user knows

	mu     sync.Mutex
	values map[string][]byte
	nested map[string]*Checkpoint
	dirty  bool        // values has changed since the last write began
	due    time.Time   // when the next write may be
	timer  *time.Timer // the pending write, if any
	closed bool
}

// MemoryCheckpoint returns a checkpoint with no file, to test resuming with.
func MemoryCheckpoint() *Checkpoint {
	return &Checkpoint{values: map[string][]byte{}}
}

// Load decodes the value stored under name into v, which is a pointer.
func (c *Checkpoint) Load(name string, v any) (found bool) {
	if c == nil {
		return false
	}
	c.mu.Lock()
	data, found := c.values[name]
	c.mu.Unlock()
	if !found && strings.HasSuffix(name, sharedMark) {
		data, found = c.whole[name]
	}
	return found && json.Unmarshal(data, v) == nil
}

// Store encodes v now and keeps it. The file is written in the background once
// some seconds have passed since the last write. The only error is a value
// that cannot be encoded: a failed write is shown to the user and tried again,
// because a full disk is no reason to give up work that can still be printed.
func (c *Checkpoint) Store(name string, v any) error {
	if c == nil {
		return nil
	}
	data, err := encodeValue(name, v)
	if err != nil {
		return err
	}
	c.mu.Lock()
	c.values[name] = data
	c.mu.Unlock()
	cmp.Or(c.parent, c).changed()
	return nil
}

func (c *Checkpoint) changed() {
	c.mu.Lock()
	c.dirty = true
	c.schedule()
	c.mu.Unlock()
	if c.interval == 0 {
		c.save()
	}
}

func encodeValue(name string, v any) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, fmt.Errorf("cannot store %q in the checkpoint: %w", name, err)
	}
	return data, nil
}

// Forget drops the value stored under name, and the results of Tasks with that
// name. Call it after storing what makes them needless.
func (c *Checkpoint) Forget(name string) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.values, func(key string, _ []byte) bool {
		return key == name || strings.HasPrefix(key, name+taskSeparator)
	})
}

// Len returns the number of values stored.
func (c *Checkpoint) Len() int {
	if c == nil {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.values)
}

// Conclude replaces all that is stored with one value, and writes the file.
func (c *Checkpoint) Conclude(name string, v any) error {
	if c == nil {
		return nil
	}
	data, err := encodeValue(name, v)
	if err != nil {
		return err
	}
	c.mu.Lock()
	c.values, c.dirty = map[string][]byte{name: data}, true
	c.mu.Unlock()
	return c.Flush()
}

// Flush writes the file now, if anything has changed.
func (c *Checkpoint) Flush() error {
	if c == nil {
		return nil
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.write()
}

// save is Flush for writes that nobody waits for.
func (c *Checkpoint) save() {
	c.writing.Lock()
	defer c.writing.Unlock()
	err := c.write()
	if err != nil && !c.failing {
		c.alertf("Warning: %v. The analysis goes on, but cannot be resumed from here until that is mended.", err)
	}
	c.failing = err != nil
}

// write needs c.writing held. Store can go on meanwhile.
func (c *Checkpoint) write() error {
	c.mu.Lock()
	if !c.dirty || c.closed || c.path == "" {
		c.mu.Unlock()
		return nil
	}
	values := c.snapshot()
	c.dirty = false
	c.mu.Unlock()

	start := time.Now()
	err := WriteWith(c.path, func(w io.Writer) error { return encodeCheckpoint(w, c.header, values) })

	c.mu.Lock()
	defer c.mu.Unlock()
	c.due = time.Now().Add(max(c.interval, min(writeShare*time.Since(start), maxPause)))
	c.dirty = c.dirty || err != nil
	c.cancelTimer()
	c.schedule()
	return err
}

// schedule, with c.mu held, sees that changed values get written even if
// nothing more is stored for hours.
func (c *Checkpoint) schedule() {
	if c.dirty && c.timer == nil && c.interval > 0 && !c.closed {
		c.timer = time.AfterFunc(time.Until(c.due), c.save)
	}
}

func (c *Checkpoint) cancelTimer() {
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
}

// close waits for a write under way and allows no more.
func (c *Checkpoint) close() {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.cancelTimer()
}
