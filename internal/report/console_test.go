package report

import (
	"io"
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// testConsole returns a console with a clock to set, on a terminal if it has a width.
func testConsole(quiet bool, width int) (c *Console, out *strings.Builder, now *time.Duration) {
	out, now = new(strings.Builder), new(time.Duration)
	c = NewConsole(out, quiet)
	c.clock = func() time.Duration { return *now }
	if width > 0 {
		c.width = func() int { return width }
	}
	return c, out, now
}

// screen returns the lines that a terminal shows after the output.
func screen(output string) (lines []string) {
	for line := range strings.SplitSeq(output, "\n") {
		var shown []rune
		for pass := range strings.SplitSeq(line, "\r") {
			over := []rune(pass)
			shown = append(over, shown[min(len(over), len(shown)):]...)
		}
		lines = append(lines, strings.TrimRight(string(shown), " "))
	}
	return lines
}

func TestQuietShowsOnlyWarningsButLogsAll(t *testing.T) {
	c, out, now := testConsole(true, 80)
	var log strings.Builder
	c.Notef("read")
	c.Warnf("taxon %s", "b\x1b[2J")
	c.LogTo(&log, "heading")
	*now = 3725 * time.Second
	c.Progress("Search", 0.5, "lnL -1")
	c.Warnf("taxon a")
	c.Warnf("taxon a")
	assert.Equal(t, "Warning: taxon b\\x1b[2J\nWarning: taxon a\n", out.String())
	assert.Equal(t, []string{"taxon a", "taxon b\x1b[2J"}, c.Warnings())
	assert.Equal(t, `heading
[0:00:00.0] read
[0:00:00.0] Warning: taxon b\x1b[2J
[1:02:05.0] Search: 50%, lnL -1
[1:02:05.0] Warning: taxon a
`, log.String())
}

func TestPlainProgressIsAFewLines(t *testing.T) {
	c, out, now := testConsole(false, 0)
	for ; *now < time.Minute; *now += time.Millisecond {
		c.Progress("Search", now.Minutes(), "lnL -1")
	}
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	assert.Len(t, lines, 6)
	assert.Equal(t, "Search: 50%, lnL -1, 30 s left", lines[3])
	assert.NotContains(t, out.String(), "\r")

	out.Reset()
	for range 100 {
		c.Progress("Fit", 0, "")
		c.Progress("Search", 1, "")
	}
	assert.Equal(t, "Fit\n", out.String(), "stages that take turns")
}

func TestBarStaysBelowNotes(t *testing.T) {
	c, out, now := testConsole(false, 80)
	c.Progress("Search", 0.5, "") // as after a resume
	*now = 100 * time.Second
	c.Progress("Search", 0.75, "lnL -1")
	c.Notef("a note")
	assert.Equal(t, []string{"a note", "Search ██████████████████░░░░░░  75%  lnL -1  1 min 40 s left"}, screen(out.String()))
	c.EndProgress()
	assert.Equal(t, []string{"a note", ""}, screen(out.String()))
}

func TestBarNeverWraps(t *testing.T) {
	for width := 1; width < 60; width++ {
		for _, done := range []float64{math.NaN(), -1, 0.3, 7} {
			c, out, _ := testConsole(false, width)
			c.Progress("Search", done, "lnL -12345.678")
			require.Less(t, utf8.RuneCountInString(screen(out.String())[0]), width)
		}
	}
}

func BenchmarkProgress(b *testing.B) {
	c := NewConsole(io.Discard, false)
	for b.Loop() {
		c.Progress("Search", 0.5, "lnL -1")
	}
}
