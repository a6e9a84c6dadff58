package run

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"phylo/internal/fault"
)

// Request asks for a prefix to keep an analysis's files under.
type Request struct {
	Prefix string
	// Explicit says that the user chose the prefix. Otherwise, if another
	// analysis has it, a hash of the identity is added to it.
	Explicit bool
	// Redo starts afresh. Under an explicit prefix it replaces any analysis.
	Redo     bool
	Identity Identity
	// Members are the files and folders that make up a batch. A later run is of the same
	// batch, whatever they then hold, unless it leaves out one that still exists.
	Members  []string
	Shard    Shard
	Inputs   []string      // paths that nothing may overwrite
	Outputs  []string      // suffixes of the result's files, such as ".treefile"
	Interval time.Duration // between writes of the checkpoint; 0 is at every Store
	Alertf   func(format string, args ...any)
}

// takenError says that a prefix holds something other than this analysis.
type takenError struct{ error }

func (e takenError) Unwrap() error { return e.error }

func taken(format string, args ...any) error { return takenError{fault.Input(format, args...)} }

// Claim settles the prefix, locks it and opens its checkpoint. It writes that
// file at once, so a folder that cannot be written to shows before any work.
func Claim(r Request) (*Workspace, error) {
	if err := os.MkdirAll(filepath.Dir(r.Prefix), 0o777); err != nil {
		return nil, cannotWrite(r.Prefix, reason(err))
	}
	if r.Shard.Count > 0 {
		return r.claimShard()
	}
	if r.Explicit {
		return r.claim(r.Prefix, false)
	}
	// An analysis stays under its hash even if the plain prefix has come free.
	hashed := r.hashedPrefix()
	if !hasContent(hashed + checkpointSuffix) {
		w, err := r.claim(r.Prefix, false)
		if !errors.As(err, new(takenError)) {
			return w, err
		}
	}
	return r.claim(hashed, true)
}

func (r Request) hashedPrefix() string {
	return r.Prefix + "-" + r.Identity.With("members", strings.Join(r.members(), "\n")).shortHash()
}

// members returns the members' paths in a form that stays true if they move along with the prefix.
func (r Request) members() (paths []string) {
	folder, _ := filepath.Abs(filepath.Dir(r.Prefix))
	for _, member := range r.Members {
		path, _ := filepath.Abs(member)
		if relative, err := filepath.Rel(folder, path); err == nil {
			path = relative
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return paths
}

// differences says in words how the request differs from the analysis in a checkpoint.
func (r Request) differences(h *header) []string {
	lines, members := r.Identity.differences(h.Identity), r.members()
	for _, path := range h.Members {
		if _, kept := slices.BinarySearch(members, path); kept {
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(r.Prefix), path)
		}
		if _, err := os.Stat(path); err == nil {
			return append(lines, path+" was in the batch, and now is not")
		}
	}
	return lines
}

// claim claims one prefix. If that holds the identity's hash, files under it
// are this analysis's even when no checkpoint says so.
func (r Request) claim(prefix string, hashed bool) (*Workspace, error) {
	for _, suffix := range slices.Concat(r.Outputs, []string{checkpointSuffix, LogSuffix, lockSuffix}) {
		if input, found := SameFileAs(prefix+suffix, r.Inputs); found {
			return nil, taken("writing %s would overwrite the input %s; choose another --prefix", prefix+suffix, input)
		}
	}
	unlock, err := r.lock(prefix, false)
	if err != nil {
		return nil, err
	}
	w := &Workspace{Prefix: prefix, inputs: r.Inputs, unlock: unlock}
	if err := r.open(w, hashed); err != nil {
		unlock()
		return nil, err
	}
	return w, nil
}

func (r Request) lock(prefix string, shared bool) (unlock func(), err error) {
	// A run that has just taken the lock needs a moment to say what it is,
	// and one that was just killed to let go.
	const patience, pause = 2 * time.Second, 20 * time.Millisecond
	for deadline := time.Now().Add(patience); ; time.Sleep(pause) {
		unlock, err := lock(prefix+lockSuffix, shared)
		switch {
		case err == nil:
			return unlock, nil
		case errors.Is(err, errNoLocks):
			r.Alertf("Warning: this file system has no locks, so take care that no other run uses the prefix %s.", prefix)
			return func() {}, nil
		case !errors.Is(err, errLocked):
			return nil, cannotWrite(prefix, err)
		}
		h, _, _ := readCheckpoint(prefix)
		if h != nil && len(r.differences(h)) > 0 {
			return nil, taken("another run is using the prefix %s; choose another --prefix", prefix)
		}
		if time.Now().After(deadline) {
			if h == nil {
				return nil, taken("another run is using the prefix %s; choose another --prefix", prefix)
			}
			return nil, fault.Input("the same analysis is running under the prefix %s; wait for it to end, or choose another --prefix", prefix)
		}
	}
}

// open decides, with the lock held, whether to resume, start afresh or refuse.
func (r Request) open(w *Workspace, hashed bool) error {
	path := w.Prefix + checkpointSuffix
	h, values, err := readCheckpoint(w.Prefix)
	damaged := errors.Is(err, errDamaged)
	if !r.Redo || !r.Explicit {
		if refusal := r.mayUse(w.Prefix, hashed, h, err); refusal != nil {
			return refusal
		}
	}
	switch {
	case r.Redo:
		// The log is emptied, not removed: the shell may be writing to it.
		_ = os.Truncate(w.Prefix+LogSuffix, 0)
		w.Remove(r.Outputs...)
		if h != nil {
			w.Remove(h.Outputs...)
		}
		w.RemoveShards()
		values = nil
	case damaged:
		if err := os.Rename(path, path+damagedSuffix); err != nil {
			return cannotWrite(w.Prefix, reason(err))
		}
		r.Alertf("Warning: the checkpoint %s is damaged. It is set aside as %s, and the analysis starts again.", path, path+damagedSuffix)
	}
	w.removeTemporaries(append([]string{checkpointSuffix}, r.Outputs...))
	w.Checkpoint = &Checkpoint{
		path:     path,
		header:   header{Identity: r.Identity, Outputs: r.Outputs, Members: r.members()},
		interval: r.Interval,
		alertf:   r.Alertf,
		values:   values,
		due:      time.Now().Add(r.Interval),
	}
	if values == nil {
		w.Checkpoint.values, w.Checkpoint.dirty = map[string][]byte{}, true
		if err := w.Checkpoint.Flush(); err != nil {
			w.Checkpoint.close()
			return cannotWrite(w.Prefix, errors.Unwrap(err))
		}
	}
	r.gather(w)
	return nil
}

// mayUse returns an error unless the prefix is free or this analysis's own,
// given what reading its checkpoint returned.
func (r Request) mayUse(prefix string, hashed bool, h *header, err error) error {
	const remedy = "Choose another --prefix, or add --redo to overwrite it"
	switch {
	case h != nil:
		if lines := r.differences(h); len(lines) > 0 {
			return taken("the prefix %s holds a different analysis:\n  %s\n%s", prefix, strings.Join(lines, "\n  "), remedy)
		}
	case hashed && r.Redo:
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errDamaged):
		return taken("cannot read the checkpoint %s: %w. %s", prefix+checkpointSuffix, reason(err), remedy)
	case !hashed:
		for _, suffix := range r.Outputs {
			if hasContent(prefix + suffix) {
				return taken("%s exists, and its checkpoint is missing or damaged, so it may be another analysis's. %s", prefix+suffix, remedy)
			}
		}
	}
	return nil
}

func readCheckpoint(prefix string) (*header, map[string][]byte, error) {
	data, err := os.ReadFile(prefix + checkpointSuffix)
	if err != nil {
		return nil, nil, err
	}
	return decodeCheckpoint(data)
}

// hasContent tells a real file from the empty one that a shell makes when it
// redirects the very command that is running.
func hasContent(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

// cannotWrite explains a failure to start writing under a prefix: the user's to
// mend if the place is ill chosen, and a fault of the system if not.
func cannotWrite(prefix string, err error) error {
	const format = "cannot write files under the prefix %s: %w. Give --prefix in a folder that can be written to, or --no-files"
	for _, illChosen := range []error{fs.ErrPermission, fs.ErrNotExist, syscall.EROFS, syscall.ENOTDIR, syscall.ENAMETOOLONG} {
		if errors.Is(err, illChosen) {
			return fault.Input(format, prefix, err)
		}
	}
	return fmt.Errorf(format, prefix, err)
}
