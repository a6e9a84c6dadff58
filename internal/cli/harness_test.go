package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// outcome is what a user sees of a command.
type outcome struct {
	status         int
	stdout, stderr string
}

// runPhylo runs a command line with the given standard input.
func runPhylo(t testing.TB, stdin string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	status := Run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// ok requires that the command succeeded, and returns its standard output.
func (o outcome) ok(t testing.TB) string {
	t.Helper()
	require.Equal(t, statusDone, o.status, o.stderr)
	return o.stdout
}

// decode requires that the command succeeded, and reads its JSON into v.
func (o outcome) decode(t *testing.T, v any) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(o.ok(t)), v))
}

// refused requires exit status 2 and a message holding all the phrases.
func (o outcome) refused(t *testing.T, phrases ...string) {
	t.Helper()
	require.Equal(t, statusBadInput, o.status, o.stderr)
	for _, phrase := range phrases {
		require.Contains(t, o.stderr, phrase)
	}
}

// tempFile writes a file in a new temporary folder and returns its path.
func tempFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o666))
	return path
}
