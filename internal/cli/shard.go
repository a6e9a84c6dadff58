package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/run"
)

// shardFlag is I/N.
type shardFlag run.Shard

func (f *shardFlag) Type() string { return "I/N" }

func (f *shardFlag) String() string {
	if f.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", f.Index, f.Count)
}

func (f *shardFlag) Set(text string) error {
	left, right, _ := strings.Cut(text, "/")
	index, err := strconv.Atoi(left)
	count, otherErr := strconv.Atoi(right)
	if err != nil || otherErr != nil || index < 1 || index > count {
		return errors.New("give I/N with I from 1 to N, such as 2/10")
	}
	f.Index, f.Count = index, count
	return nil
}

// addShardFlag is for an analysis that hands its tasks, which the help names, to run.Spread.
func (a *app) addShardFlag(cmd *cobra.Command, tasks string) {
	cmd.Flags().Var((*shardFlag)(&a.files.shard), "shard", "do only share `I/N` of the "+tasks+"; the same command without --shard gathers them")
}

// endShard saves a shard's work. Its result is left for the run that gathers.
func (a *app) endShard(w *run.Workspace) error {
	if err := w.Checkpoint.Flush(); err != nil {
		return err
	}
	a.saving.Store(false)
	a.console.EndProgress()
	a.console.Notef("Shard %v is done. Once all are, run the same command without --shard to gather them.", (*shardFlag)(&a.files.shard))
	if a.json {
		return a.printJSON(map[string]int{"shard": a.files.shard.Index, "shards": a.files.shard.Count})
	}
	return nil
}
