//go:build unix

package main

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const asProgram = "PHYLO_TEST_AS_PROGRAM"

// TestMain lets the test binary stand in for the program.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	os.Exit(m.Run())
}

func program(t *testing.T, args ...string) (cmd *exec.Cmd, stderr *strings.Builder) {
	self, err := os.Executable()
	require.NoError(t, err)
	cmd, stderr = exec.CommandContext(t.Context(), self, args...), new(strings.Builder)
	cmd.Env, cmd.Stderr = append(os.Environ(), asProgram+"=1"), stderr
	return cmd, stderr
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	cmd, stderr := program(t, "version")
	cmd.Stdout = writer
	assert.NoError(t, cmd.Run())
	assert.Empty(t, stderr.String())
	require.NoError(t, writer.Close())
}

func TestFullDiskIsAFault(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("this system has no /dev/full")
	}
	cmd, stderr := program(t, "version")
	cmd.Stdout = full
	require.Error(t, cmd.Run())
	assert.Equal(t, 1, cmd.ProcessState.ExitCode())
	assert.Contains(t, stderr.String(), "no space left")
	require.NoError(t, full.Close())
}

func TestSignalEndsACommandWaitingForInput(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		cmd, _ := program(t, "check", "-")
		stdin, err := cmd.StdinPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		// More than a pipe holds: once it is written, the program is reading.
		_, err = stdin.Write(append([]byte(">a\n"), bytes.Repeat([]byte("ACGT\n"), 1<<18)...))
		require.NoError(t, err)
		require.NoError(t, cmd.Process.Signal(signal))
		require.Error(t, cmd.Wait())
		assert.Equal(t, status, cmd.ProcessState.ExitCode())
	}
}
