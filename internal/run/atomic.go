package run

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"phylo/internal/fault"
)

// WriteFile writes a file that appears whole or not at all.
func WriteFile(path string, data []byte) error {
	return WriteWith(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteWith is WriteFile for content that write streams to a buffered writer.
// If write fails, what was at path stays. A symbolic link is followed, and a
// device or named pipe, which cannot be replaced, is written directly.
func WriteWith(path string, write func(io.Writer) error) error {
	if err := replace(path, write); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// WriteOutput is WriteWith, but refuses to overwrite one of the inputs.
func WriteOutput(path string, inputs []string, write func(io.Writer) error) error {
	if input, found := SameFileAs(path, inputs); found {
		return fault.At(path, 0, "writing it would overwrite the input %s; choose another name", input)
	}
	return WriteWith(path, write)
}

// A temporary file's name is its target's, this mark and eight random digits.
const temporaryMark = ".tmp-"

// cutTemporary returns the target of a temporary file.
func cutTemporary(name string) (target string, ok bool) {
	return strings.CutSuffix(name[:max(len(name)-8, 0)], temporaryMark)
}

func replace(path string, write func(io.Writer) error) error {
	old, err := os.Stat(path)
	exists := err == nil
	if exists && !old.Mode().IsRegular() || path == "/dev/stdout" || path == "/dev/stderr" || strings.HasPrefix(path, "/dev/fd/") {
		return stream(path, write)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	temporary := fmt.Sprintf("%s%s%08x", path, temporaryMark, rand.Uint32())
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return reason(err)
	}
	if exists {
		// A private file stays private, on file systems that have permissions.
		_ = file.Chmod(old.Mode().Perm())
	}
	if err = fill(file, write); err == nil {
		err = reason(file.Sync())
	}
	if closeErr := file.Close(); err == nil {
		err = reason(closeErr)
	}
	if err == nil {
		err = reason(os.Rename(temporary, path))
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

// stream writes to what cannot be replaced, such as a pipe, or a descriptor
// that the shell has opened on a file.
func stream(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return reason(err)
	}
	err = errors.Join(fill(file, write), reason(file.Close()))
	if errors.Is(err, syscall.EPIPE) {
		// Only the closing of standard output may pass for success.
		return errors.New("its reader has left")
	}
	return err
}

func fill(file *os.File, write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(file, 64<<10)
	err := write(buffered)
	// The buffer remembers a failed write, whatever write made of it.
	if flushErr := buffered.Flush(); flushErr != nil {
		return reason(flushErr)
	}
	return err
}

// reason strips a file error of its path, which may be a temporary one.
func reason(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}

// SameFileAs returns the first of the inputs that is the file at path, by
// whatever name or link, so that an output need never overwrite an input.
func SameFileAs(path string, inputs []string) (input string, found bool) {
	output, err := os.Stat(path)
	if err != nil || !output.Mode().IsRegular() {
		return "", false
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(output, info) {
			return input, true
		}
	}
	return "", false
}
