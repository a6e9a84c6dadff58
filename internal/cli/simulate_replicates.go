package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"

	"phylo/internal/alignment"
	"phylo/internal/run"
)

// writeReplicates writes an alignment for each replicate, numbered to one width so that the files sort in order.
func (s *simulation) writeReplicates(ctx context.Context) error {
	stale, err := openFolder(s.folder, regexp.MustCompile(`^replicate-[0-9]+\.fasta$`), "replicates", s.redo)
	if err != nil {
		return err
	}
	if err := s.writeTruth(); err != nil {
		return err
	}
	files := make([]string, s.replicates)
	for i := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		names, rows, err := s.sequencesOf(s.treeOf(i+1), i+1)
		if err != nil {
			return err
		}
		// Old replicates go all at once, so that the folder never mixes two
		// simulations, but only when the new one has proved possible.
		if err := removeStale(stale, s.inputs); err != nil {
			return err
		}
		stale = nil
		files[i] = filepath.Join(s.folder, fmt.Sprintf("replicate-%0*d.fasta", len(strconv.Itoa(s.replicates)), i+1))
		err = run.WriteOutput(files[i], s.inputs, func(w io.Writer) error {
			return alignment.WriteFASTA(w, names, rows, s.alphabet)
		})
		if err != nil {
			return err
		}
		s.console.Progress("Simulating", float64(i+1)/float64(s.replicates), "")
	}
	if s.json {
		return s.printJSON(struct {
			simulated
			Files []string `json:"files"`
		}{s.describe(), files})
	}
	table := s.newTable("replicate", "file")
	for i, file := range files {
		table.Row(i+1, file)
	}
	return table.Flush()
}
