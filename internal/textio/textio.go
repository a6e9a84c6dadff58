// Package textio turns the files that users bring into plain text, and helps to word messages about them.
package textio

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/shenwei356/xopen"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"phylo/internal/fault"
)

// trustedBytes is how much of an archive is held in memory before its full size is known.
const trustedBytes = 128 << 20

// Name returns how messages refer to path.
func Name(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// ReadFile returns the text of a file, a pipe or, for "-", stdin. It undoes
// gzip, xz, zstd and bzip2 compression, obeys a byte-order mark, and ends
// every line with \n alone. Other bytes are left as they are.
func ReadFile(path string, stdin io.Reader) ([]byte, error) {
	text, err := readPath(path, stdin, Limit(), trustedBytes)
	if err != nil {
		return nil, explain(Name(path), err)
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, fault.At(Name(path), 0, "this is not a text file, or it is UTF-16 without a byte-order mark; save it as plain text in UTF-8")
	}
	return unixLines(text), nil
}

var (
	errTooLarge = errors.New("too large")
	errFolder   = errors.New("a folder")
)

func explain(name string, err error) error {
	var system *fs.PathError
	switch {
	case errors.Is(err, errTooLarge):
		return fault.At(name, 0, "the file has %s", pastLimit())
	case errors.Is(err, errFolder):
		return fault.At(name, 0, "this is a folder; name a file")
	case errors.Is(err, fs.ErrNotExist):
		return fault.At(name, 0, "no such file; check the name and the current folder")
	case errors.As(err, &system):
		return fault.At(name, 0, "cannot be read: %w", system.Err)
	}
	return fault.At(name, 0, "the compressed file is truncated or damaged (%w); copy or download it again", err)
}

func readPath(path string, stdin io.Reader, limit, trusted int64) ([]byte, error) {
	if path == "-" {
		return readAll(stdin, 0, limit)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // opened for reading only
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errFolder
	case !info.Mode().IsRegular():
		return readAll(f, 0, limit)
	case info.Size() > limit:
		return nil, errTooLarge
	}
	fromStart := func() io.Reader { return io.NewSectionReader(f, 0, limit+1) }
	text, err := readAll(fromStart(), info.Size(), min(max(info.Size(), trusted), limit))
	if !errors.Is(err, errTooLarge) {
		return text, err
	}
	// Measuring a large archive first refuses one past the limit without filling the memory.
	size, err := decode(io.Discard, fromStart(), limit)
	if err != nil {
		return nil, err
	}
	return readAll(fromStart(), size, limit)
}

func readAll(r io.Reader, expected, limit int64) ([]byte, error) {
	text := chunks{make([]byte, 0, expected)}
	if _, err := decode(&text, r, limit); err != nil || len(text) == 1 {
		return text[0], err
	}
	return bytes.Join(text, nil), nil
}

// chunks is a buffer that grows without copying, so text of unknown size takes no more memory than it must.
type chunks [][]byte

func (c *chunks) Write(p []byte) (int, error) {
	if last := &(*c)[len(*c)-1]; len(p) <= cap(*last)-len(*last) {
		*last = append(*last, p...)
	} else {
		*c = append(*c, append(make([]byte, 0, max(len(p), 1<<20)), p...))
	}
	return len(p), nil
}

// decode copies the text held in r to w, and leaves r open.
func decode(w io.Writer, r io.Reader, limit int64) (int64, error) {
	plain, err := xopen.Buf(io.NopCloser(r))
	if errors.Is(err, xopen.ErrNoContent) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	n, err := io.Copy(w, io.LimitReader(transform.NewReader(plain, unicode.BOMOverride(transform.Nop)), limit+1))
	if closeErr := plain.Close(); err == nil {
		err = closeErr
	}
	if n > limit {
		return n, errTooLarge
	}
	return n, err
}

// unixLines replaces the line ends of Windows and of classic Mac OS, in place.
func unixLines(text []byte) []byte {
	n := bytes.IndexByte(text, '\r')
	if n < 0 {
		return text
	}
	for rest, more := text[n+1:], true; more; {
		if len(rest) == 0 || rest[0] != '\n' {
			text[n] = '\n'
			n++
		}
		var line []byte
		line, rest, more = bytes.Cut(rest, []byte{'\r'})
		n += copy(text[n:], line)
	}
	return text[:n]
}
