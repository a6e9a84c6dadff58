package run

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// LogSuffix is the suffix of the log.
const LogSuffix = ".log"

// The other files that a prefix has, besides the result's.
const (
	checkpointSuffix = ".ckp"
	lockSuffix       = ".lock"
	damagedSuffix    = ".damaged" // follows checkpointSuffix
)

// Workspace is a prefix that one analysis has claimed.
type Workspace struct {
	Prefix     string
	Checkpoint *Checkpoint
	// Others holds, to read, what the other runs of a sharded analysis had stored:
	// for a shard the whole's checkpoint, and for the whole those of its shards.
	Others []*Checkpoint

	inputs []string
	unlock func()
	log    *os.File
}

// Write writes the file with the given suffix, whole or not at all.
func (w *Workspace) Write(suffix string, write func(io.Writer) error) error {
	return WriteOutput(w.Prefix+suffix, w.inputs, write)
}

// Has reports whether the file with the given suffix exists and is not empty.
func (w *Workspace) Has(suffix string) bool { return hasContent(w.Prefix + suffix) }

// Log opens the log, to add to what earlier runs of the analysis wrote.
// It is the one file that grows, so that a run can be watched.
func (w *Workspace) Log() (*os.File, error) {
	log, err := os.OpenFile(w.Prefix+LogSuffix, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, cannotWrite(w.Prefix, reason(err))
	}
	w.log = log
	return log, nil
}

// Remove removes the files with the given suffixes, except any that is an input.
func (w *Workspace) Remove(suffixes ...string) {
	for _, suffix := range suffixes {
		// Suffixes may come from a checkpoint, which must not lead elsewhere.
		if !strings.HasPrefix(suffix, ".") || strings.ContainsAny(suffix, `/\`) {
			continue
		}
		if _, isInput := SameFileAs(w.Prefix+suffix, w.inputs); !isInput {
			_ = os.Remove(w.Prefix + suffix)
		}
	}
}

// removeTemporaries clears away what a run killed in mid-write left.
func (w *Workspace) removeTemporaries(suffixes []string) {
	folder, err := os.Open(filepath.Dir(w.Prefix))
	if err != nil {
		return
	}
	names, _ := folder.Readdirnames(0)
	_ = folder.Close()
	for _, name := range names {
		if suffix, ours := strings.CutPrefix(name, filepath.Base(w.Prefix)); ours {
			if target, ok := cutTemporary(suffix); ok && slices.Contains(suffixes, target) {
				w.Remove(suffix)
			}
		}
	}
}

// Close lets go of the prefix. It does not write the checkpoint.
func (w *Workspace) Close() {
	w.Checkpoint.close()
	if w.log != nil {
		_ = w.log.Close()
	}
	w.unlock()
}

// Abandon gives up the claim of an analysis that failed, so that the command,
// once mended, finds the prefix free. Close must still be called.
func (w *Workspace) Abandon() {
	w.Checkpoint.close()
	w.Remove(checkpointSuffix)
}
