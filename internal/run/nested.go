package run

import (
	"encoding/json"
	"maps"
)

// Nested returns a checkpoint for one member of a batch, whose names cannot clash with
// another's. It is saved as one value of c, until done is called. Shards do not divide it.
func (c *Checkpoint) Nested(name string) (nested *Checkpoint, done func()) {
	if c == nil {
		return nil, func() {}
	}
	nested = &Checkpoint{parent: c, values: map[string][]byte{}}
	var saved map[string]json.RawMessage
	c.Load(name, &saved)
	for key, value := range saved {
		nested.values[key] = value
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nested == nil {
		c.nested = map[string]*Checkpoint{}
	}
	c.nested[name] = nested
	return nested, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.nested, name)
		delete(c.values, name)
	}
}

// snapshot, with c.mu held, returns all that is to be written.
func (c *Checkpoint) snapshot() map[string][]byte {
	values := maps.Clone(c.values)
	for name, nested := range c.nested {
		own := map[string]json.RawMessage{}
		nested.mu.Lock()
		for key, value := range nested.values {
			own[key] = value
		}
		nested.mu.Unlock()
		values[name], _ = json.Marshal(own) // made of valid JSON
	}
	return values
}

// Keep drops every value but those with the given names.
func (c *Checkpoint) Keep(names map[string]bool) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.values, func(name string, _ []byte) bool { return !names[name] })
	c.dirty = true
}
