//go:build unix

package bench

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// program is the path of something to run.
type program string

// build compiles phylo into a folder that lasts as long as b.
func build(b *testing.B) program {
	b.Helper()
	path := filepath.Join(b.TempDir(), "phylo")
	output, err := exec.CommandContext(b.Context(), "go", "build", "-o", path, "../cmd/phylo").CombinedOutput()
	require.NoError(b, err, string(output))
	return program(path)
}

// outcome is what a run printed and what it took.
type outcome struct {
	stdout    []byte
	cpu, wall time.Duration
	peakBytes int64
}

// run runs the program in an empty folder, so that nothing is resumed.
func (p program) run(b *testing.B, stdin []byte, args ...string) outcome {
	b.Helper()
	// A child's peak starts from its parent's, so shrink that and, on Linux, reset it.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(b.Context(), string(p), args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = b.TempDir(), bytes.NewReader(stdin), &stderr
	begun := time.Now()
	stdout, err := cmd.Output()
	wall := time.Since(begun)
	require.NoError(b, err, "%v: %s", args, &stderr)
	peak := int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // 32 bits on some platforms
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return outcome{stdout, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), wall, peak}
}

// measure runs the program for as long as b asks, reports its mean CPU time and
// its peak memory beside the wall time, and returns the last run.
func (p program) measure(b *testing.B, args ...string) (last outcome) {
	b.Helper()
	var cpu time.Duration
	for b.Loop() {
		last = p.run(b, nil, args...)
		cpu += last.cpu
	}
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-sec/op")
	b.ReportMetric(float64(last.peakBytes), "peak-bytes")
	return last
}

func (o outcome) decode(b *testing.B, v any) {
	b.Helper()
	require.NoError(b, json.Unmarshal(o.stdout, v))
}

func testdata(b *testing.B, name string) string {
	b.Helper()
	path, err := filepath.Abs(filepath.Join("../testdata", name))
	require.NoError(b, err)
	return path
}
