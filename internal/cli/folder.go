package cli

import (
	"os"
	"path/filepath"
	"regexp"

	"phylo/internal/fault"
	"phylo/internal/run"
)

// openFolder makes a folder for numbered files if need be, and returns those of
// their kind that it already holds, which only --redo may replace.
func openFolder(folder string, ours *regexp.Regexp, kind string, redo bool) (stale []string, err error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, fault.At(folder, 0, "cannot be used as a folder (%w); give --out another", err)
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, fault.At(folder, 0, "cannot be listed (%w); give --out another folder", err)
	}
	for _, entry := range entries {
		if !ours.MatchString(entry.Name()) {
			continue
		}
		if !redo {
			return nil, fault.At(folder, 0, "already holds %s; choose another folder, or add --redo to replace its %s", entry.Name(), kind)
		}
		stale = append(stale, filepath.Join(folder, entry.Name()))
	}
	return stale, nil
}

// removeStale deletes what openFolder found, unless some of it is input.
func removeStale(stale, inputs []string) error {
	for _, path := range stale {
		if input, found := run.SameFileAs(path, inputs); found {
			return fault.At(path, 0, "replacing it would delete the input %s; give --out another folder", input)
		}
	}
	for _, path := range stale {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}
