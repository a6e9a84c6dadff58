package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"phylo/internal/alignment"
	"phylo/internal/fault"
	"phylo/internal/run"
)

// writeReplicates writes an alignment for each replicate, numbered to one width so that the files sort in order.
func (s *simulation) writeReplicates(ctx context.Context) error {
	stale, err := s.openFolder()
	if err != nil {
		return err
	}
	if err := s.writeTrees(); err != nil {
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
		for ; len(stale) > 0; stale = stale[1:] {
			if err := os.Remove(stale[0]); err != nil {
				return err
			}
		}
		files[i] = filepath.Join(s.folder, fmt.Sprintf("replicate-%0*d.fasta", len(strconv.Itoa(s.replicates)), i+1))
		err = run.WriteOutput(files[i], s.inputs, func(w io.Writer) error {
			return alignment.WriteFASTA(w, names, rows, s.model.Alphabet())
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

// openFolder makes the folder if need be, and returns the replicates in it that --redo replaces.
func (s *simulation) openFolder() (stale []string, err error) {
	if err := os.MkdirAll(s.folder, 0o777); err != nil {
		return nil, fault.At(s.folder, 0, "cannot be used as a folder (%w); give --out another", err)
	}
	entries, err := os.ReadDir(s.folder)
	if err != nil {
		return nil, fault.At(s.folder, 0, "cannot be listed (%w); give --out another folder", err)
	}
	replicate := regexp.MustCompile(`^replicate-[0-9]+\.fasta$`)
	for _, entry := range entries {
		if !replicate.MatchString(entry.Name()) {
			continue
		}
		if !s.redo {
			return nil, fault.At(s.folder, 0, "already holds %s; choose another folder, or add --redo to replace its replicates", entry.Name())
		}
		stale = append(stale, filepath.Join(s.folder, entry.Name()))
	}
	return stale, nil
}
