//go:build unix

package main

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInputThatMemoryCannotHoldIsRefused(t *testing.T) {
	var taxa, partitions []byte
	for i := range 200_000 {
		taxa, partitions = fmt.Appendf(taxa, ">%d\nA\n", i), fmt.Appendf(partitions, "p%d = 1\n", i)
	}
	for _, test := range []struct {
		things string
		input  []byte
		args   []string
	}{
		{"MB of text", bytes.Repeat([]byte(">a\nACGT\n"), 3<<20), []string{"check", "-"}},
		{"taxa", taxa, []string{"check", "-"}},
		{"bytes", partitions, []string{"check", "../../testdata/example.fasta", "-p", "-"}},
		{"commands", append([]byte("#NEXUS\nbegin sets;"), bytes.Repeat([]byte("a;"), 100_000)...), []string{"check", "-"}},
		{"nodes", bytes.Repeat([]byte("("), 1<<20), []string{"tree", "root", "--midpoint"}},
	} {
		cmd, stderr := program(t, append(test.args, "--memory", "60M")...)
		cmd.Stdin = bytes.NewReader(test.input)
		require.Error(t, cmd.Run())
		assert.Equal(t, 2, cmd.ProcessState.ExitCode())
		assert.Contains(t, stderr.String(), test.things+", which is the limit with the memory allowed")
	}
}
