package report

import (
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	barInterval = 100 * time.Millisecond
	// Plain lines come after a quarter of the time so far, within these
	// bounds: a few for a short run, and a sign of life in a long one.
	minLineInterval = 10 * time.Second
	maxLineInterval = 10 * time.Minute
	barCells        = 24
)

// progress is the state of the stage under way.
type progress struct {
	stage     string
	announced map[string]bool
	began     time.Duration // when the stage was first reported
	beganDone float64       // its share done then, which is not 0 after a resume
	nextBar   time.Duration
	nextLine  time.Duration
	bar       string // what the terminal's last line holds
}

// Progress shows how far a stage has come: as a bar on a terminal, otherwise
// as a plain line when a stage begins and now and then after that.
func (c *Console) Progress(stage string, done float64, status string) {
	if !(done > 0) {
		done = 0
	}
	done = min(done, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	p, now := &c.progress, c.clock()
	if stage != p.stage {
		p.stage, p.began, p.beganDone = stage, now, done
		// Stages that take turns are announced once each.
		if !p.announced[stage] {
			p.announced[stage], p.nextLine, p.nextBar = true, now, now
		}
	}
	if now >= p.nextLine {
		p.nextLine = now + min(max(now/4, minLineInterval), maxLineInterval)
		c.say(p.line(now, done, status), !c.quiet && c.width == nil)
	}
	if now >= p.nextBar && !c.quiet && c.width != nil {
		p.nextBar = now + barInterval
		c.drawBar(p.render(now, done, status, c.width()-1))
	}
}

// EndProgress removes the bar, so that other output starts on a clean line.
func (c *Console) EndProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drawBar("")
}

// drawBar replaces the terminal's last line. It uses no escape sequences,
// which not every console understands.
func (c *Console) drawBar(bar string) {
	old := c.progress.bar
	if bar == old {
		return
	}
	c.progress.bar = bar
	padding := max(utf8.RuneCountInString(old)-utf8.RuneCountInString(bar), 0)
	_, _ = io.WriteString(c.out, bar+strings.Repeat(" ", padding)+"\r")
}

func (p *progress) line(now time.Duration, done float64, status string) string {
	parts := p.details(now, done, status)
	if done > 0 {
		parts = append([]string{fmt.Sprintf("%d%%", int(done*100))}, parts...)
	}
	if len(parts) == 0 {
		return p.stage
	}
	return p.stage + ": " + strings.Join(parts, ", ")
}

// render draws the bar in at most width columns, shortening it to keep the text.
func (p *progress) render(now time.Duration, done float64, status string, width int) string {
	text := strings.Join(append([]string{fmt.Sprintf("%3d%%", int(done*100))}, p.details(now, done, status)...), "  ")
	cells := max(min(barCells, width-utf8.RuneCountInString(p.stage+text)-2), 0)
	full := int(done * float64(cells))
	line := []rune(Printable(p.stage + " " + strings.Repeat("█", full) + strings.Repeat("░", cells-full) + " " + text))
	return string(line[:min(len(line), width)])
}

// details returns the status and, once there is a pace to judge by, the time left.
func (p *progress) details(now time.Duration, done float64, status string) []string {
	var parts []string
	if status != "" {
		parts = append(parts, status)
	}
	spent, gained := now-p.began, done-p.beganDone
	if spent >= time.Second && gained >= 0.001 && done < 1 {
		parts = append(parts, Duration(time.Duration(float64(spent)*(1-done)/gained).Round(time.Second))+" left")
	}
	return parts
}

// Duration formats a time for people: 0.25 s, 42 s, 3 min 20 s, 5 h 2 min.
func Duration(d time.Duration) string {
	seconds := int(d.Round(time.Second).Seconds())
	switch {
	case seconds < 10:
		return fmt.Sprintf("%.2g s", d.Round(10*time.Millisecond).Seconds())
	case seconds < 60:
		return fmt.Sprintf("%d s", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%d min %d s", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%d h %d min", seconds/3600, seconds/60%60)
	}
}

func clockTime(d time.Duration) string {
	return fmt.Sprintf("%d:%02d:%02d.%d", d/time.Hour, d/time.Minute%60, d/time.Second%60, d/(time.Second/10)%10)
}
