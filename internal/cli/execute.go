package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"phylo/internal/fault"
	"phylo/internal/report"
	"phylo/internal/run"
)

// Exit statuses.
const (
	statusDone        = 0
	statusFault       = 1
	statusBadInput    = 2
	statusPartial     = 3
	statusInterrupted = 130
	statusTerminated  = 143
)

// patience is how long an interrupted command with nothing to save may take
// to notice. One that is waiting for standard input never does.
const patience = 500 * time.Millisecond

// Interruption is the cause that a signal cancels Run's context with.
type Interruption struct{ Signal os.Signal }

func (i Interruption) Error() string { return "interrupted" }

// Status returns the exit status of a run that the signal ended.
func (i Interruption) Status() int {
	if i.Signal == syscall.SIGTERM {
		return statusTerminated
	}
	return statusInterrupted
}

// Main is Run for the process's own command line and streams. Having the
// process to itself, it also holds the Go runtime to -T and --memory.
func Main(ctx context.Context) int {
	a := &app{
		args: os.Args[1:], stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr,
		terminal: report.IsTerminal(os.Stdout), ownsProcess: true,
	}
	return a.execute(ctx, newRootCommand(a))
}

// Run runs a command line, given without the program's name, and returns the
// exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{args: args, stdin: stdin, stdout: stdout, stderr: stderr}
	return a.execute(ctx, newRootCommand(a))
}

func (a *app) execute(ctx context.Context, root *cobra.Command) int {
	if err := cmp.Or(refuseSplitModel(a.args), refusePeerFlags(root, a.args)); err != nil {
		cmd, _, _ := root.Find(a.args)
		return a.conclude(ctx, cmd, err)
	}
	root.SetArgs(append([]string{}, a.args...)) // never nil, which cobra takes to mean os.Args
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	a.adopt(root)

	status := make(chan int, 1)
	go func() {
		cmd := root
		err := run.Guard(func() (err error) {
			cmd, err = root.ExecuteContextC(ctx)
			return err
		})
		status <- a.conclude(ctx, cmd, err)
	}()
	select {
	case s := <-status:
		return s
	case <-ctx.Done():
	}
	for {
		select {
		case s := <-status:
			return s
		case <-time.After(patience):
			if !a.saving.Load() {
				return interruptedStatus(ctx)
			}
		}
	}
}

// adopt makes cmd and the commands under it start in the same way.
func (a *app) adopt(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		a.adopt(sub)
	}
	body := cmd.RunE
	switch {
	case body != nil:
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			a.started = true
			a.console = report.NewConsole(a.stderr, a.quiet)
			a.settleThreads()
			if a.ownsProcess {
				a.limitRuntime()
			}
			return body(cmd, args)
		}
	case cmd.HasParent() && !cmd.Runnable():
		// Cobra would answer a misspelt subcommand with help and status 0.
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
}

// conclude reports how a command ended and returns the exit status.
func (a *app) conclude(ctx context.Context, cmd *cobra.Command, err error) int {
	if a.console == nil {
		a.console = report.NewConsole(a.stderr, a.quiet)
	}
	a.console.EndProgress()
	crash, crashed := errors.AsType[*run.Panic](err)
	switch {
	case err == nil || isClosedPipe(err):
		return statusDone
	case crashed:
		a.console.Alertf("Error: %v\nThis is a fault in phylo %s, not in your input. Please report it with the command and its files.", err, version)
		if os.Getenv("PHYLO_DEBUG") != "" {
			a.console.Alertf("%s", crash.Stack)
		}
		return statusFault
	case ctx.Err() != nil:
		if !errors.Is(err, ctx.Err()) && !errors.Is(err, context.Cause(ctx)) {
			a.console.Alertf("Error: %v", err)
		}
		return interruptedStatus(ctx)
	case !a.started:
		a.console.Alertf("Error: %s\nRun '%s --help' for usage.", strings.TrimSpace(err.Error()), cmd.CommandPath())
		return statusBadInput
	}
	a.console.Alertf("Error: %v", err)
	if errors.Is(err, errLociFailed) {
		return statusPartial
	}
	if fault.IsInput(err) {
		return statusBadInput
	}
	return statusFault
}

func interruptedStatus(ctx context.Context) int {
	interruption, _ := errors.AsType[Interruption](context.Cause(ctx))
	return interruption.Status()
}
