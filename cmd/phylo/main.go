// Command phylo infers, evaluates and compares phylogenetic trees.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"phylo/internal/cli"
)

func main() {
	// The heap is mostly large pointer-free buffers, so collections are cheap
	// and frequent ones keep the peak close to what is in use. The first waits
	// for a few megabytes, which is all that a small analysis takes.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
		runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, 15)
	}
	// A closed pipe then shows as a write error, and files still get written.
	signal.Ignore(syscall.SIGPIPE)
	os.Exit(cli.Main(interruptible()))
}

// interruptible returns a context that the first SIGINT or SIGTERM cancels.
// A second one ends the program without waiting for it to save.
func interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		cancel(cli.Interruption{Signal: <-signals})
		os.Exit(cli.Interruption{Signal: <-signals}.Status())
	}()
	return ctx
}
