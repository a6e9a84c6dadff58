// Package run holds what every long analysis needs: progress reports, random
// streams, tasks with stored results, checkpoints, and output files that
// appear whole or not at all.
package run

// Reporter receives what an analysis has to say while it runs.
// Implementations are safe for concurrent use.
type Reporter interface {
	// Notef tells of something that needs no action.
	Notef(format string, args ...any)
	// Warnf tells of something that may make the result mislead.
	Warnf(format string, args ...any)
	// Progress says that the share done (0 to 1) of a stage is complete.
	// It is cheap enough to call very often.
	Progress(stage string, done float64, status string)
}

// Silent is a Reporter that discards everything.
type Silent struct{}

// Notef does nothing.
func (Silent) Notef(string, ...any) {}

// Warnf does nothing.
func (Silent) Warnf(string, ...any) {}

// Progress does nothing.
func (Silent) Progress(string, float64, string) {}
