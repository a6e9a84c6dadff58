package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fault"
	"phylo/internal/report"
	"phylo/internal/run"
)

// toy is a small analysis: its tree's one length is a sum of random draws.
type toy struct {
	tasks    int
	terminal bool
	before   func(ctx context.Context, task int) error // runs at the start of each task
	computed atomic.Int64
}

func (y *toy) command(a *app) *cobra.Command {
	var scale float64
	cmd := &cobra.Command{Use: "toy", RunE: func(cmd *cobra.Command, args []string) error {
		data, _ := os.ReadFile(args[0])
		return a.analyse(cmd, analysis{
			inputs: args,
			identity: run.Identity{}.
				With("the alignment", run.Digest(func(w io.Writer) { _, _ = w.Write(data) })).
				With("--scale", scale),
			extraSuffixes: []string{".draws"},
			compute: func(ctx context.Context, checkpoint *run.Checkpoint) (analysisResult, error) {
				return y.compute(ctx, a, checkpoint, scale)
			},
		})
	}}
	cmd.Flags().Float64Var(&scale, "scale", 1, "")
	a.addAnalysisFlags(cmd)
	return cmd
}

func (y *toy) compute(ctx context.Context, a *app, checkpoint *run.Checkpoint, scale float64) (analysisResult, error) {
	draws, err := run.Tasks(ctx, checkpoint, "draw", 0, max(y.tasks, 6), a.threads, func(ctx context.Context, task int) (float64, error) {
		if y.before != nil {
			if err := y.before(ctx, task); err != nil {
				return 0, err
			}
		}
		y.computed.Add(1)
		if task == 1 {
			a.console.Warnf("draw 1 is odd")
		}
		return run.Stream(a.seed, "draw", task).Float64(), nil
	})
	if err != nil {
		return analysisResult{tree: "(a,b,c);"}, err
	}
	sum := 0.0
	for _, draw := range draws {
		sum += scale * draw
	}
	tree := fmt.Sprintf("(a:%v,b,caf\xe9);", sum)
	return analysisResult{
		tree:  tree,
		json:  map[string]any{"sum": sum},
		page:  report.Page{Title: "A toy", Figures: []report.Figure{{Label: "Draws", Value: "six"}}},
		extra: []extraFile{{".draws", "the draws", writeBytes(fmt.Append(nil, draws))}},
	}, nil
}

func (y *toy) runIn(ctx context.Context, args ...string) outcome {
	var stdout, stderr strings.Builder
	a := &app{args: append([]string{"toy"}, args...), stdout: &stdout, stderr: &stderr, terminal: y.terminal}
	root := newRootCommand(a)
	root.AddCommand(y.command(a))
	return outcome{a.execute(ctx, root), stdout.String(), stderr.String()}
}

func (y *toy) run(args ...string) outcome { return y.runIn(context.Background(), args...) }

// inToyFolder moves the test to an empty folder and returns an input outside it.
func inToyFolder(t *testing.T) string {
	t.Chdir(t.TempDir())
	return tempFile(t, "genes.v2.fasta.gz", "ACGT")
}

func toyFiles(t *testing.T, pattern string) []string {
	names, err := filepath.Glob(pattern)
	require.NoError(t, err)
	return names
}

func toyFile(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestAnalysisWritesItsFiles(t *testing.T) {
	input := inToyFolder(t)
	tree := new(toy).run(input).ok(t)
	assert.Equal(t, []string{
		"genes.v2.toy.ckp", "genes.v2.toy.draws", "genes.v2.toy.html",
		"genes.v2.toy.json", "genes.v2.toy.log", "genes.v2.toy.treefile",
	}, toyFiles(t, "*"))
	assert.Equal(t, tree, toyFile(t, "genes.v2.toy.treefile"))
	assert.Equal(t, new(toy).run(input, "--no-files", "--json").ok(t), toyFile(t, "genes.v2.toy.json"))
	for _, name := range []string{"genes.v2.toy.json", "genes.v2.toy.html", "genes.v2.toy.log"} {
		assert.Equal(t, 1, strings.Count(toyFile(t, name), "draw 1 is odd"), name)
	}
}

func TestAnalysisWithoutFiles(t *testing.T) {
	input := inToyFolder(t)
	y := &toy{terminal: true}
	tree := y.run(input, "--no-files").ok(t)
	assert.True(t, strings.HasPrefix(tree, "(a:"), "with nothing saved, a terminal gets the tree")
	assert.Equal(t, tree, y.run("-").ok(t))
	assert.Empty(t, toyFiles(t, "*"))

	y.run("-", "--prefix", "new/folder/out").ok(t)
	assert.Equal(t, tree, toyFile(t, "new/folder/out.treefile"))
	y.run(input, "--prefix", "new/").ok(t)
	assert.Equal(t, tree, toyFile(t, "new/genes.v2.toy.treefile"))
}

func TestAnalysisSummaryOnTerminal(t *testing.T) {
	input := inToyFolder(t)
	y := &toy{terminal: true}
	summary := y.run(input, "--prefix", "out").ok(t)
	for _, phrase := range []string{"A toy", "six", "draw 1 is odd", "out.treefile", "out.html", "out.draws", "out.log"} {
		assert.Contains(t, summary, phrase)
	}
	assert.Equal(t, summary, y.run(input, "--prefix", "out").ok(t))
	assert.Equal(t, toyFile(t, "out.json"), y.run(input, "--prefix", "out", "--json").ok(t))
}

func TestFinishedAnalysisIsReplayed(t *testing.T) {
	input := inToyFolder(t)
	tree := new(toy).run(input, "--prefix", "out").ok(t)
	page := toyFile(t, "out.html")
	require.NoError(t, os.Remove("out.html"))
	require.NoError(t, os.Remove("out.draws"))
	require.NoError(t, os.WriteFile("out.treefile", []byte("edited"), 0o666))

	y := new(toy)
	again := y.run(input, "--prefix", "out", "--quiet", "-T", "1")
	assert.Equal(t, tree, again.ok(t))
	assert.Zero(t, y.computed.Load())
	assert.Equal(t, "Warning: draw 1 is odd\nWarning: out.draws is gone; add --redo to make it again.\n", again.stderr)
	assert.Equal(t, page, toyFile(t, "out.html"))
	assert.Equal(t, "edited", toyFile(t, "out.treefile"))

	assert.Equal(t, tree, y.run(input, "--prefix", "out", "--redo").ok(t))
	assert.EqualValues(t, 6, y.computed.Load())
}

func TestDifferentAnalysesKeepApart(t *testing.T) {
	input := inToyFolder(t)
	y := new(toy)
	first := y.run(input).ok(t)
	second := y.run(input, "--seed", "2", "--redo").ok(t)
	assert.NotEqual(t, first, second)
	assert.Equal(t, first, toyFile(t, "genes.v2.toy.treefile"))
	hashed := toyFiles(t, "genes.v2.toy-*.treefile")
	require.Len(t, hashed, 1)
	assert.Equal(t, second, toyFile(t, hashed[0]))

	y.run(input, "--prefix", "out").ok(t)
	require.NoError(t, os.WriteFile(input, []byte("ACGA"), 0o666))
	y.run(input, "--prefix", "out", "--scale", "2").
		refused(t, "the alignment has changed", "--scale was 1, and is now 2", "--redo")
	assert.Equal(t, first, toyFile(t, "out.treefile"))
	assert.Equal(t, y.run(input, "--prefix", "out", "--scale", "2", "--redo").ok(t), toyFile(t, "out.treefile"))
}

func TestInterruptedAnalysisResumes(t *testing.T) {
	for signal, status := range map[os.Signal]int{os.Interrupt: 130, syscall.SIGTERM: 143} {
		input := inToyFolder(t)
		ctx, cancel := context.WithCancelCause(t.Context())
		y := &toy{before: func(_ context.Context, task int) error {
			if task == 4 {
				cancel(Interruption{signal})
			}
			return nil
		}}
		stopped := y.runIn(ctx, input, "--prefix", "out", "--json", "-T", "1")
		assert.Equal(t, status, stopped.status)
		assert.Empty(t, stopped.stdout)
		assert.Equal(t, []string{"out.ckp", "out.log", "out.partial.treefile"}, toyFiles(t, "*"))
		assert.Equal(t, "(a,b,c);\n", toyFile(t, "out.partial.treefile"))

		y = new(toy)
		resumed := y.run(input, "--prefix", "out", "--json").ok(t)
		assert.EqualValues(t, 2, y.computed.Load())
		assert.Equal(t, y.run(input, "--no-files", "--json").ok(t), resumed, "warnings included")
		assert.NoFileExists(t, "out.partial.treefile")
	}
}

func TestResultOutlivesItsFiles(t *testing.T) {
	input := inToyFolder(t)
	want := new(toy).run(input, "--no-files").ok(t)
	y := &toy{terminal: true, before: func(context.Context, int) error { return os.MkdirAll("out.treefile", 0o777) }}
	failed := y.run(input, "--prefix", "out")
	assert.Equal(t, statusFault, failed.status)
	assert.Equal(t, want, failed.stdout)
	assert.Contains(t, failed.stderr, "cannot write out.treefile")
	assert.FileExists(t, "out.json")

	require.NoError(t, os.Remove("out.treefile"))
	y = new(toy)
	assert.Equal(t, want, y.run(input, "--prefix", "out").ok(t))
	assert.Zero(t, y.computed.Load())
}

func TestFailedAnalysis(t *testing.T) {
	input := inToyFolder(t)
	failAt := func(at int, fail func() error) *toy {
		return &toy{before: func(_ context.Context, task int) error {
			if task == at {
				return fail()
			}
			return nil
		}}
	}
	failAt(0, func() error { return fault.Input("no such outgroup") }).
		run(input, "--prefix", "out", "--scale", "3", "-T", "1").refused(t, "no such outgroup")
	assert.Contains(t, toyFile(t, "out.log"), "Error: no such outgroup")

	// The mended command finds the prefix free, and a later fault keeps its work.
	crashed := failAt(3, func() error { panic("out of range") }).run(input, "--prefix", "out", "-T", "1")
	assert.Equal(t, statusFault, crashed.status)
	assert.Contains(t, crashed.stderr, "internal fault: out of range")
	assert.NotContains(t, crashed.stderr, "goroutine")
	y := new(toy)
	y.run(input, "--prefix", "out").ok(t)
	assert.EqualValues(t, 3, y.computed.Load())
}

func TestAnalysisSparesItsInputs(t *testing.T) {
	input := inToyFolder(t)
	y := new(toy)
	tree := y.run(input).ok(t)
	y.run(input, "genes.v2.toy.treefile", "--prefix", "genes.v2.toy", "--redo").refused(t, "would overwrite the input")
	y.run(input, "genes.v2.toy.treefile", "--scale", "2", "--redo").ok(t)
	assert.Equal(t, tree, toyFile(t, "genes.v2.toy.treefile"))
}

func TestBadCheckpointInterval(t *testing.T) {
	input := inToyFolder(t)
	t.Setenv("PHYLO_CHECKPOINT_SECONDS", "soon")
	new(toy).run(input).refused(t, "PHYLO_CHECKPOINT_SECONDS")
}

func TestKilledAnalysisEndsWithTheSameBytes(t *testing.T) {
	const childInput, tasks = "PHYLO_TEST_TOY_INPUT", 100
	if input := os.Getenv(childInput); input != "" {
		// The child says when it is under way, and never gets past the last task.
		(&toy{tasks: tasks, before: func(_ context.Context, task int) error {
			fmt.Print(".")
			if task == tasks-1 {
				time.Sleep(time.Minute)
				return errors.New("not killed")
			}
			return nil
		}}).run(input, "--prefix", "out")
		return
	}
	self, err := os.Executable()
	require.NoError(t, err)
	input := inToyFolder(t)
	moments := run.Stream(1, "kill", 0)
	for range 20 {
		child := exec.Command(self, "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), childInput+"="+input, "PHYLO_CHECKPOINT_SECONDS=0")
		started, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		first := make([]byte, 1)
		_, err = started.Read(first)
		time.Sleep(time.Duration(moments.IntN(5000)) * time.Microsecond)
		require.NoError(t, errors.Join(err, child.Process.Kill()))
		require.Error(t, child.Wait())
		require.Equal(t, ".", string(first), "the child was refused the prefix")
	}
	y := &toy{tasks: tasks}
	resumed := y.run(input, "--prefix", "out", "--json")
	assert.NotContains(t, resumed.stderr, "damaged")
	assert.Equal(t, y.run(input, "--no-files", "--json").ok(t), resumed.ok(t))
	assert.Len(t, toyFiles(t, "*"), 6, "no lock or temporary file is left")
}
