package report

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/term"
)

// Console shows notes, warnings and progress on standard error and keeps a log
// of them. It is a run.Reporter, and safe for concurrent use. Failures to write
// are ignored: losing a message must not lose an analysis.
type Console struct {
	out   io.Writer
	quiet bool
	width func() int           // columns of the terminal; nil if out is not one
	clock func() time.Duration // time since the console was made

	mu        sync.Mutex
	log       bytes.Buffer
	logFile   io.Writer
	onWarning func(message string)
	warned    map[string]bool
	progress  progress
}

// NewConsole returns a console that writes to w: only warnings if quiet.
func NewConsole(w io.Writer, quiet bool) *Console {
	start := time.Now()
	c := &Console{
		out:      w,
		quiet:    quiet,
		clock:    func() time.Duration { return time.Since(start) },
		warned:   map[string]bool{},
		progress: progress{announced: map[string]bool{}},
	}
	if IsTerminal(w) && os.Getenv("TERM") != "dumb" {
		c.width = func() int {
			if columns, _, err := term.GetSize(int(w.(*os.File).Fd())); err == nil && columns > 0 {
				return columns
			}
			return 80
		}
	}
	return c
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Notef shows a line, unless the console is quiet.
func (c *Console) Notef(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.say(fmt.Sprintf(format, args...), !c.quiet)
}

// Warnf shows a warning and remembers it. A repeated one is dropped.
func (c *Console) Warnf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	c.mu.Lock()
	repeated, observe := c.warned[message], c.onWarning
	if !repeated {
		c.warned[message] = true
		c.say("Warning: "+message, true)
	}
	c.mu.Unlock()
	if !repeated && observe != nil {
		observe(message)
	}
}

// OnWarning has observe called with each new warning from now on.
func (c *Console) OnWarning(observe func(message string)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onWarning = observe
}

// Alertf shows a line even if the console is quiet. It is for trouble with
// this run, such as a damaged checkpoint, that is no part of the result.
func (c *Console) Alertf(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.say(fmt.Sprintf(format, args...), true)
}

// Logf adds a line to the log without showing it.
func (c *Console) Logf(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.say(fmt.Sprintf(format, args...), false)
}

// Warnings returns the warnings so far. They are sorted, so that their order
// does not depend on which thread gave its warning first.
func (c *Console) Warnings() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.warned))
}

// LogTo writes a heading and the log so far to w, and every later line as it comes.
func (c *Console) LogTo(w io.Writer, heading ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, line := range heading {
		_, _ = fmt.Fprintln(w, Printable(line))
	}
	_, _ = c.log.WriteTo(w)
	c.logFile = w
}

// Elapsed returns the time since the console was made.
func (c *Console) Elapsed() time.Duration { return c.clock() }

// say logs a line and, if show is set, prints it above the bar.
func (c *Console) say(line string, show bool) {
	line = Printable(line)
	log := c.logFile
	if log == nil {
		log = &c.log
	}
	_, _ = fmt.Fprintf(log, "[%s] %s\n", clockTime(c.clock()), line)
	if show {
		bar := c.progress.bar
		c.drawBar("")
		_, _ = fmt.Fprintln(c.out, line)
		c.drawBar(bar)
	}
}

// Printable spells out the control characters in s other than tabs and line
// feeds, so that a name taken from a file cannot give orders to a terminal.
func Printable(s string) string {
	unsafe := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if !strings.ContainsFunc(s, unsafe) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if unsafe(r) {
			fmt.Fprintf(&out, `\x%02x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
