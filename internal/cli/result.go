package cli

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"phylo/internal/report"
	"phylo/internal/run"
)

// Suffixes of the files that every analysis writes.
const (
	treeSuffix    = ".treefile"
	jsonSuffix    = ".json"
	htmlSuffix    = ".html"
	partialSuffix = ".partial.treefile"
)

// renderedResult is a finished result in every form that it is shown in.
// The checkpoint keeps it, for when the analysis is run again.
type renderedResult struct {
	Plain    []byte // for standard output
	Tree     []byte
	JSON     []byte
	HTML     []byte
	Summary  report.Page   // only the head
	Extra    []report.File // by suffix; too large to keep a second copy of
	Warnings []string      // given while computing, so not by a run that replays
}

// standardFile is one of the files that a renderedResult holds whole.
type standardFile struct {
	suffix, about string
	content       []byte
}

func (r renderedResult) standardFiles() []standardFile {
	files := []standardFile{
		{treeSuffix, "the tree, in Newick", r.Tree},
		{htmlSuffix, "the report, to open in a browser", r.HTML},
		{jsonSuffix, "the result, for scripts", r.JSON},
	}
	if len(r.Tree) == 0 {
		return files[1:]
	}
	return files
}

// render makes the forms of a result that standard output may need.
func (a *app) render(result analysisResult) (out renderedResult, err error) {
	out.Tree = newickLine(result.tree)
	out.Plain = out.Tree
	if result.table != nil {
		var text bytes.Buffer
		if err := result.table.WriteTSV(&text); err != nil {
			return out, err
		}
		out.Plain = text.Bytes()
	}
	page := result.page
	out.Summary = report.Page{Title: page.Title, Subject: page.Subject, Figures: page.Figures, Warnings: a.console.Warnings()}
	out.JSON, err = a.envelope().Wrap(result.json)
	return out, err
}

// finish writes the files and prints the result. A file that cannot be written
// stops neither the others nor the printing. If the result is final, it replaces the work in the checkpoint.
func (a *app) finish(w *run.Workspace, result analysisResult, out renderedResult, final bool) error {
	page := result.page
	page.Warnings, page.Command, page.Version = out.Summary.Warnings, a.commandLine(), version
	var err error
	out.HTML, err = page.HTML()
	for _, file := range out.standardFiles() {
		if len(file.content) > 0 {
			err = errors.Join(err, w.Write(file.suffix, writeBytes(file.content)))
		}
	}
	for _, file := range result.extra {
		out.Extra = append(out.Extra, report.File{Path: file.suffix, About: file.about})
		err = errors.Join(err, w.Write(file.suffix, file.write))
	}
	if err != nil {
		// With the work saved, a run after the fault is mended has little to do.
		return a.printUnsaved(out, errors.Join(err, w.Checkpoint.Flush()))
	}
	w.Remove(partialSuffix)
	if final {
		err = w.Checkpoint.Conclude(storedResult, out)
	} else if err = w.Checkpoint.Flush(); len(out.Tree) == 0 {
		w.Remove(treeSuffix) // an earlier run's
	}
	if err != nil {
		return a.printUnsaved(out, err)
	}
	w.RemoveShards()
	a.console.EndProgress()
	a.console.Notef("Finished in %s. The files are %s.*", report.Duration(a.console.Elapsed()), w.Prefix)
	return a.printResult(out, w)
}

// replay prints a stored result, and puts back those of its files that are gone.
func (a *app) replay(w *run.Workspace, out renderedResult) error {
	a.console.Notef("This analysis has already finished, under the prefix %s. Add --redo to run it again.", w.Prefix)
	a.repeat(out.Warnings)
	w.RemoveShards()
	var err error
	for _, file := range out.standardFiles() {
		if !w.Has(file.suffix) {
			err = errors.Join(err, w.Write(file.suffix, writeBytes(file.content)))
		}
	}
	if err != nil {
		return a.printUnsaved(out, err)
	}
	for _, file := range out.Extra {
		if !w.Has(file.Path) {
			a.console.Alertf("Warning: %s is gone; add --redo to make it again.", w.Prefix+file.Path)
		}
	}
	return a.printResult(out, w)
}

// printUnsaved prints a result whose files failed, and returns that failure
// even if the reader of standard output has left.
func (a *app) printUnsaved(out renderedResult, failure error) error {
	if err := a.printResult(out, nil); err != nil && !isClosedPipe(err) {
		return errors.Join(failure, err)
	}
	return failure
}

// printResult prints a result. saved is where its files are, or nil.
func (a *app) printResult(out renderedResult, saved *run.Workspace) error {
	a.saving.Store(false) // a reader that has stalled must not hold off an interruption
	if a.json {
		return a.print(out.JSON)
	}
	if saved == nil || !a.terminal {
		return a.print(out.Plain)
	}
	var files []report.File
	for _, file := range out.standardFiles() {
		files = append(files, report.File{Path: saved.Prefix + file.suffix, About: file.about})
	}
	for _, file := range out.Extra {
		files = append(files, report.File{Path: saved.Prefix + file.Path, About: file.About})
	}
	files = append(files, report.File{Path: saved.Prefix + run.LogSuffix, About: "what happened, and when"})
	return a.print([]byte(out.Summary.Summary(files)))
}

// newickLine returns a tree as one line of text, or nothing if there is none.
func newickLine(tree string) []byte {
	if tree == "" {
		return nil
	}
	return []byte(strings.TrimSpace(tree) + "\n")
}

func writeBytes(content []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
}
