package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Shard is one of Count runs that divide an analysis's tasks between them.
// Index counts from 1. The zero Shard is a run that does them all.
type Shard struct{ Index, Count int }

// Has reports whether a task, counted from 0, is this shard's.
func (s Shard) Has(task int) bool { return s.Count == 0 || task%s.Count == s.Index-1 }

func (s Shard) suffix() string { return fmt.Sprintf(".shard-%d-of-%d", s.Index, s.Count) }

// shardFile matches the suffixes of all that shards leave.
var shardFile = regexp.MustCompile(`^\.shard-\d+-of-\d+\.(ckp|log|lock|ckp\.damaged|ckp\.tmp-[0-9a-f]{8})$`)

// ErrShardDone says that a shard has done its share of a list of tasks. Pass it on, or
// first go on to other lists that do not need this one's results.
var ErrShardDone = errors.New("the shard has done its share")

// sharedMark ends the names of the values that a run takes from its shards.
const sharedMark = "*"

// Shared marks a name in the checkpoint as that of a value which any shard may compute.
func Shared(name string) string { return name + sharedMark }

// Shard returns the shard that the checkpoint belongs to.
func (c *Checkpoint) Shard() Shard {
	if c == nil {
		return Shard{}
	}
	return c.shard
}

// Spread is Tasks for a list that shards divide. A shard does only its own tasks, and
// then returns ErrShardDone. The run that gathers finds their results in its checkpoint.
func Spread[R any](ctx context.Context, c *Checkpoint, name string, from, to, workers int, do func(ctx context.Context, task int) (R, error)) ([]R, error) {
	var own []int
	for task := from; task < to; task++ {
		if c.Shard().Has(task) {
			own = append(own, task)
		}
	}
	results, err := runTasks(ctx, c, func(i int) string { return Shared(taskName(name, own[i])) }, len(own), workers,
		func(ctx context.Context, i int) (R, error) { return do(ctx, own[i]) })
	if err == nil && c.Shard().Count > 0 {
		return nil, ErrShardDone
	}
	return results, err
}

// claimShard gives a shard files of its own beside those of the whole analysis. All
// live shards hold the analysis's lock in common, which keeps out a run that would gather.
func (r Request) claimShard() (*Workspace, error) {
	whole := r
	whole.Shard = Shard{}
	prefix, values, found := whole.find()
	if !found {
		w, err := Claim(whole)
		if err == nil {
			w.Close()
		}
		// Another shard may have got there first.
		if prefix, values, found = whole.find(); !found {
			return nil, cmp.Or(err, taken("another run took the prefix %s as this shard began; choose another --prefix", r.Prefix))
		}
	}
	unlockWhole, err := r.lock(prefix, true)
	if err != nil {
		return nil, err
	}
	own := whole
	own.Outputs, own.Members, own.Explicit = nil, nil, true
	w, err := own.claim(prefix+r.Shard.suffix(), true)
	if err != nil {
		unlockWhole()
		return nil, err
	}
	unlockOwn := w.unlock
	w.unlock = func() { unlockOwn(); unlockWhole() }
	if w.Checkpoint.shard = r.Shard; !r.Redo {
		w.Checkpoint.whole, w.Others = values, []*Checkpoint{{values: values}}
	}
	return w, nil
}

// find returns the prefix that already holds this analysis, and what is stored there.
func (r Request) find() (prefix string, values map[string][]byte, found bool) {
	prefixes := []string{r.hashedPrefix(), r.Prefix}
	if r.Explicit {
		prefixes = prefixes[1:]
	}
	for _, prefix := range prefixes {
		if h, values, err := readCheckpoint(prefix); err == nil && len(r.differences(h)) == 0 {
			return prefix, values, true
		}
	}
	return "", nil, false
}

// gather adds what the shards of this analysis have stored to its checkpoint.
func (r Request) gather(w *Workspace) {
	own, most := w.Checkpoint.values, map[string][]byte(nil)
	fresh := len(own) == 0
	for _, suffix := range w.shardSuffixes() {
		stem, isCheckpoint := strings.CutSuffix(suffix, checkpointSuffix)
		if !isCheckpoint {
			continue
		}
		h, values, err := readCheckpoint(w.Prefix + stem)
		if err != nil || len(r.Identity.differences(h.Identity)) > 0 {
			r.Alertf("Warning: %s is damaged or is another analysis's, so its tasks are done again.", w.Prefix+suffix)
			continue
		}
		for name, value := range values {
			if strings.HasSuffix(name, sharedMark) {
				own[name] = value
			}
		}
		if len(values) > len(most) {
			most = values
		}
		w.Others, w.Checkpoint.dirty = append(w.Others, &Checkpoint{values: values}), true
	}
	// Every shard did the steps before the shared tasks. Those of any one shard fit together.
	if fresh {
		maps.Copy(own, most)
	}
}

func (w *Workspace) shardSuffixes() (suffixes []string) {
	entries, _ := os.ReadDir(filepath.Dir(w.Prefix))
	for _, entry := range entries {
		if suffix, ours := strings.CutPrefix(entry.Name(), filepath.Base(w.Prefix)); ours && shardFile.MatchString(suffix) {
			suffixes = append(suffixes, suffix)
		}
	}
	return suffixes
}

// RemoveShards deletes the shards' files. Call it once the checkpoint has been written with their work in it.
func (w *Workspace) RemoveShards() { w.Remove(w.shardSuffixes()...) }
