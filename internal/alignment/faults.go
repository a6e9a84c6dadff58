package alignment

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"phylo/internal/fault"
)

// maxFaults is how many faults of one file are spelt out.
const maxFaults = 25

// faults collects what is wrong with a file, so that all of it can be mended at once.
type faults struct {
	file  string
	found []lineFault
	count int
}

type lineFault struct {
	line int
	err  error
}

func (f *faults) add(line int, format string, args ...any) {
	if f.count++; f.count <= maxFaults {
		f.found = append(f.found, lineFault{line, fault.At(f.file, line, format, args...)})
	}
}

// err returns the faults in the order of their lines, or nil.
func (f *faults) err() error {
	slices.SortStableFunc(f.found, func(a, b lineFault) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, found := range f.found {
		errs = append(errs, found.err)
	}
	if f.count > maxFaults {
		errs = append(errs, fault.At(f.file, 0, "and %s", plural(f.count-maxFaults, "more fault", "more faults")))
	}
	return errors.Join(errs...)
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func sites(n int) string { return plural(n, "site", "sites") }

// some lists the first few of items for a message.
func some(items []string) string {
	const shown = 10
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}
