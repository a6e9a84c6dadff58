package cli

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/alignment"
	"phylo/internal/fault"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/textio"
)

// maxLoci bounds a batch, whose results are all held in memory.
const maxLoci = 1_000_000

// locus is one alignment of a batch.
type locus struct {
	name, path string
	cells      int64
}

// addBatchFlags is for a command that calls eachAlignment. Its tasks are what shards divide besides loci.
func (a *app) addBatchFlags(cmd *cobra.Command, input *inputFlags, tasks string) {
	input.registerList(cmd)
	a.addShardFlag(cmd, tasks)
}

func (f *inputFlags) registerList(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.list, "list", "", "take each of the alignments that this `file` names, one on a line")
}

// isBatch reports whether the command line asks for alignments to be analysed one by one.
func (f *inputFlags) isBatch(args []string) bool {
	paths := f.paths(args)
	if f.list != "" || f.concatenate || len(paths) != 1 {
		return f.list != "" || !f.concatenate && len(paths) > 1
	}
	info, err := os.Stat(paths[0])
	return err == nil && (info.IsDir() || info.Mode().IsRegular() && isList(paths[0]))
}

// isList reports whether the first entry of a file is the path of another, as no alignment's is.
func isList(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	head, _ := bufio.NewReader(file).Peek(4096)
	entries := listedPaths(path, strings.TrimPrefix(string(head), "\ufeff"))
	if len(entries) == 0 {
		return false
	}
	info, err := os.Stat(entries[0])
	return err == nil && info.Mode().IsRegular()
}

// listedPaths takes a relative path to start from the list's folder or, if it is not there, from the current one.
func listedPaths(list, text string) (paths []string) {
	for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		beside := filepath.Join(filepath.Dir(list), line)
		if _, err := os.Stat(beside); err == nil && !filepath.IsAbs(line) {
			line = beside
		}
		paths = append(paths, line)
	}
	return paths
}

// findLoci returns the loci in order of name, and the files and folders by which the command line gave them.
func (a *app) findLoci(f *inputFlags, args []string) (loci []locus, sources []string, err error) {
	paths, list := f.paths(args), f.list
	if list == "" && len(paths) == 1 && isList(paths[0]) {
		list, paths = paths[0], nil
	}
	if sources = paths; list != "" {
		text, err := textio.ReadFile(list, a.stdin)
		if err != nil {
			return nil, nil, err
		}
		sources, paths = append([]string{list}, paths...), slices.Concat(paths, listedPaths(list, string(text)))
	}
	files, skipped, err := alignment.Files(paths)
	switch {
	case err != nil:
		return nil, nil, err
	case f.concatenate:
		return nil, nil, fault.Input("--list is for a batch; give --concatenate a folder or the files themselves")
	case len(files) == 0:
		return nil, nil, fault.At(textio.Name(list), 0, "the list names no alignments; write a path on each line")
	case len(files) > maxLoci:
		return nil, nil, fault.Input("%d loci pass the limit of %d; divide them into several batches", len(files), maxLoci)
	case len(skipped) > 0:
		a.console.Notef("Note: not taken for loci: %s", problem.List(skipped))
	}
	uses := map[string]int{}
	for i, file := range files {
		if info, err := os.Stat(file); file == "-" || err == nil && !info.Mode().IsRegular() {
			return nil, nil, fault.At(textio.Name(file), 0, "a batch reads each locus twice, so it must be a file and not a pipe")
		}
		files[i] = filepath.Clean(file)
	}
	slices.Sort(files)
	files = slices.Compact(files)
	for _, file := range files {
		uses[alignment.LocusName(file)]++
	}
	for _, file := range files {
		name := alignment.LocusName(file)
		if uses[name] > 1 {
			name = filepath.ToSlash(file)
		}
		loci = append(loci, locus{name: name, path: file})
	}
	slices.SortFunc(loci, func(a, b locus) int { return cmp.Compare(a.name, b.name) })
	return loci, sources, nil
}

// survey reads every locus once, for its size and so that one rule for names serves them all.
// A locus that cannot be read is left to fail in its turn.
func (a *app) survey(ctx context.Context, loci []locus, options alignment.ReadOptions) (*alignment.Namer, error) {
	var namer alignment.Namer
	done := 0
	for chunk := range slices.Chunk(loci, min(a.threads, 4)) {
		read, err := run.Tasks(ctx, nil, "", 0, len(chunk), len(chunk), func(_ context.Context, i int) (*alignment.Alignment, error) {
			if found, err := alignment.Read(chunk[i].path, io.MultiReader(), options); err == nil {
				return found, nil
			}
			return nil, nil
		})
		if err != nil {
			return nil, err
		}
		for i, found := range read {
			if found != nil {
				chunk[i].cells = int64(len(found.Names)) * int64(found.Sites)
				namer.Add(found)
			}
		}
		done += len(chunk)
		a.console.Progress("Reading", float64(done)/float64(len(loci)), "")
	}
	return &namer, nil
}
