package cli

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fault"
)

// probe runs "phylo group probe" with a body, and returns the app that it saw.
func probe(t *testing.T, body func(a *app) error, args ...string) (*app, outcome) {
	var stdout, stderr strings.Builder
	a := &app{args: append([]string{"group"}, args...), stdout: &stdout, stderr: &stderr}
	cmd := &cobra.Command{Use: "probe", Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error { return body(a) }}
	a.addAnalysisFlags(cmd)
	group, root := &cobra.Command{Use: "group"}, newRootCommand(a)
	group.AddCommand(cmd)
	root.AddCommand(group)
	status := a.execute(t.Context(), root)
	return a, outcome{status, stdout.String(), stderr.String()}
}

func succeed(*app) error { return nil }

func TestExitStatus(t *testing.T) {
	for status, body := range map[int]func(*app) error{
		0: succeed,
		1: func(*app) error { return errors.New("disk full") },
		2: func(*app) error { return fault.At("x.fasta", 3, "bad") },
	} {
		_, got := probe(t, body, "probe")
		assert.Equal(t, status, got.status)
		assert.Empty(t, got.stdout)
	}
	_, crashed := probe(t, func(*app) error { panic("oops") }, "probe")
	assert.Equal(t, 1, crashed.status)
	assert.Contains(t, crashed.stderr, "oops")
}

func TestUsageErrors(t *testing.T) {
	for _, args := range []string{
		"prob", "probe extra", "probe --nonsense", "probe --seed", "probe --seed -1", "probe -T many",
		"probe --memory 16", "probe --memory 1,5G", "probe --memory lots",
	} {
		_, got := probe(t, succeed, strings.Fields(args)...)
		got.refused(t, "--help")
		assert.Empty(t, got.stdout, args)
	}
	runPhylo(t, "", "versoin").refused(t, "Did you mean", "version")
	assert.Contains(t, runPhylo(t, "").ok(t), "Usage:")
}

func TestThreadsAreACeiling(t *testing.T) {
	t.Setenv("SLURM_CPUS_PER_TASK", "")
	t.Setenv("SLURM_CPUS_ON_NODE", "")
	all := runtime.GOMAXPROCS(0)
	for value, want := range map[string]int{"1": 1, "AUTO": all, "0": all, "-1": all, "99999999999999999999": all} {
		a, got := probe(t, succeed, "probe", "-T", value)
		got.ok(t)
		assert.Equal(t, want, a.threads, value)
	}
	t.Setenv("SLURM_CPUS_PER_TASK", "1")
	a, got := probe(t, succeed, "probe")
	assert.Equal(t, 1, a.threads)
	assert.Empty(t, got.stderr)
	_, got = probe(t, succeed, "probe", "-T", "8")
	assert.Contains(t, got.stderr, "Using 1 of the 8 threads")
}

func TestJobsThatCannotFitAreRefused(t *testing.T) {
	needs := func(bytes int64) func(*app) error { return func(a *app) error { return a.requireMemory(bytes) } }
	_, got := probe(t, needs(1_500_000_000), "probe", "--memory", "1.5g")
	got.ok(t)
	_, got = probe(t, needs(2e9), "probe", "--memory", "1.5G")
	got.refused(t, "needs about 2.0 GB", "--memory allows 1.5 GB")
	_, got = probe(t, needs(1<<60), "probe")
	got.refused(t, "needs about")
	t.Setenv("SLURM_MEM_PER_NODE", "100")
	_, got = probe(t, needs(2e8), "probe")
	got.refused(t, "Slurm allows 105 MB")
}

func TestEveryJSONObjectHasTheEnvelope(t *testing.T) {
	var object map[string]any
	runPhylo(t, "", "version", "--json", "--seed", "5").decode(t, &object)
	assert.Subset(t, object, map[string]any{"format": 1.0, "version": version, "seed": 5.0, "warnings": []any{}})
}

func TestEveryCommandHasExamples(t *testing.T) {
	for queue := []*cobra.Command{newRootCommand(new(app))}; len(queue) > 0; queue = queue[1:] {
		cmd := queue[0]
		require.Contains(t, cmd.Example, cmd.CommandPath())
		queue = append(queue, cmd.Commands()...)
	}
}
