package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"phylo/internal/crossval"
	"phylo/internal/fault"
	"phylo/internal/report"
	"phylo/internal/textio"
	"phylo/internal/tree"
)

// splitJSON is the file by which score knows the sites that another program searched.
type splitJSON struct {
	Digest       string  `json:"digest"`
	TestFraction float64 `json:"test_fraction"`
	crossval.Division
}

func newCrossvalSplitCommand(a *app) *cobra.Command {
	var f crossvalFlags
	var folder string
	cmd := &cobra.Command{
		Use:   "split ALIGNMENT",
		Short: "Write training and test alignments, for another program to search",
		Long: `Write the splits that 'phylo crossval' uses with the same seed. Each is a training
alignment, a test alignment and a JSON file that 'phylo crossval score' takes.
Partitioned data also get a NEXUS partition file for each alignment.
The table has a row for each split, naming its files.`,
		Example: `  phylo crossval split genes.fasta --out splits
  phylo crossval split genes.fasta -p genes.part --splits 20 --out splits`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.crossvalSplit(cmd, args, &f, folder) },
	}
	f.registerData(cmd)
	f.registerDesign(cmd)
	cmd.Flags().StringVar(&folder, "out", "", "write into this `folder` (default: ALIGNMENT.splits)")
	cmd.Flags().BoolVar(&a.files.redo, "redo", false, "replace other splits that the folder holds")
	return cmd
}

func (a *app) crossvalSplit(cmd *cobra.Command, args []string, f *crossvalFlags, folder string) error {
	if err := f.checkDesign(); err != nil {
		return err
	}
	p, path, err := f.load(a, cmd, args)
	if err != nil {
		return err
	}
	name, _ := inputName(path)
	folder, f.options.Seed = cmp.Or(folder, name+".splits"), a.seed
	subject, inputs := crossval.NewSubject(name, p, f.options.Design), f.input.files(args)
	if err := errors.Join(f.options.Validate(p), crossval.CheckWritable(p)); err != nil {
		return err
	}
	if err := a.openSplitFolder(folder, subject); err != nil {
		return err
	}
	type row struct {
		Split int    `json:"split"`
		Train string `json:"train"`
		Test  string `json:"test"`
		File  string `json:"file"`
	}
	var rows []row
	for number := 1; number <= f.options.Splits; number++ {
		s, err := f.options.Split(p, number)
		if err = cmp.Or(err, cmd.Context().Err()); err != nil {
			return err
		}
		s.Warn(a.console)
		stem := filepath.Join(folder, fmt.Sprintf("split-%02d", number))
		train, test := s.Alignments()
		description, err := report.Envelope{Version: version, Seed: a.seed}.Wrap(splitJSON{subject.Digest, subject.TestFraction, s.Division})
		files := []extraFile{{suffix: jsonSuffix, write: writeBytes(description)}, {suffix: ".train.fasta", write: train.WriteFASTA}, {suffix: ".test.fasta", write: test.WriteFASTA}}
		if len(p.Partitions) > 1 {
			files = append(files, extraFile{suffix: ".train.nex", write: train.WritePartitions}, extraFile{suffix: ".test.nex", write: test.WritePartitions})
		}
		for i := 0; i < len(files) && err == nil; i++ {
			err = writeOutput(stem+files[i].suffix, inputs, files[i].write)
		}
		if err != nil {
			return err
		}
		rows = append(rows, row{number, stem + files[1].suffix, stem + files[2].suffix, stem + jsonSuffix})
	}
	if a.json {
		return a.printJSON(map[string]any{"splits": rows})
	}
	table := a.newTable("split", "train", "test", "file")
	for _, r := range rows {
		table.Row(r.Split, r.Train, r.Test, r.File)
	}
	return table.Flush()
}

// openSplitFolder makes the folder if need be. It never mixes the splits of two designs, since
// trees from the old training sites would then be scored on sites that they have seen.
func (a *app) openSplitFolder(folder string, subject crossval.Subject) error {
	err := os.MkdirAll(folder, 0o777)
	entries, listErr := os.ReadDir(folder)
	if err = cmp.Or(err, listErr); err != nil {
		return fault.At(folder, 0, "cannot be used as a folder (%w); give --out another", err)
	}
	ours := regexp.MustCompile(`^(split-\d+)\.(json|(train|test)\.(fasta|nex))$`)
	var stale []string
	for _, entry := range entries {
		match := ours.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		old, design, err := readSplit(filepath.Join(folder, match[1]+jsonSuffix), nil)
		if err == nil && old.Digest == subject.Digest && design == subject.Design {
			continue
		}
		if stale = append(stale, filepath.Join(folder, entry.Name())); !a.files.redo {
			return fault.At(folder, 0, "holds %s, from other data or options; choose another folder, or add --redo to replace its splits", entry.Name())
		}
	}
	for _, path := range stale {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

func readSplit(path string, stdin io.Reader) (splitJSON, crossval.Design, error) {
	var file struct {
		Seed uint64
		splitJSON
	}
	text, err := textio.ReadFile(path, stdin)
	if err == nil && (json.Unmarshal(text, &file) != nil || file.Digest == "" || file.Number < 1 || !(file.TestFraction > 0 && file.TestFraction < 1)) {
		err = fault.At(textio.Name(path), 0, "this is not the file of a split; give --split one that 'phylo crossval split' wrote, such as split-01.json")
	}
	return file.splitJSON, crossval.Design{Seed: file.Seed, TestFraction: file.TestFraction}, err
}

type scoreFlags struct {
	crossvalFlags
	split, trees, label string
	onlyGains           bool
}

func newCrossvalScoreCommand(a *app) *cobra.Command {
	var f scoreFlags
	cmd := &cobra.Command{
		Use:   "score ALIGNMENT --split FILE -t TREES",
		Short: "Score another program's trees on a split",
		Long: `Refit a list of trees, in order, to the training sites and to the test sites of a
split. ALIGNMENT is the whole one that was given to 'phylo crossval split'.

The table has a row for each tree, with its two log-likelihoods. With --json the
result is a study of one split, and 'phylo crossval summarize' finds the trends
of all the splits that share a --label.`,
		Example: `  phylo crossval score genes.fasta --split splits/split-01.json -t visited.nwk
  phylo crossval score genes.fasta --split splits/split-01.json -t run.treels \
      --improving --label iqtree --json > splits/split-01.iqtree.json`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.crossvalScore(cmd, args, &f) },
	}
	f.registerData(cmd)
	f.registerScoring(cmd, "none")
	flags := cmd.Flags()
	flags.StringVar(&f.split, "split", "", "the split's JSON `file`, from 'phylo crossval split'")
	flags.StringVarP(&f.trees, "tree", "t", "", "the `file` of trees, in the order in which the search accepted them")
	flags.StringVar(&f.label, "label", "other", "the `name` of the search in results")
	flags.BoolVar(&f.onlyGains, "improving", false, "keep only the trees that fit the training sites better than all before them")
	return cmd
}

func (a *app) crossvalScore(cmd *cobra.Command, args []string, f *scoreFlags) error {
	switch err := f.settleScoring(cmd); {
	case err != nil:
		return err
	case f.split == "" || f.trees == "":
		return fault.Input("give the split's file with --split and the trees with -t, as in: %s genes.fasta --split splits/split-01.json -t trees.nwk", cmd.CommandPath())
	case f.options.Estimate:
		return fault.Input("difficulty is estimated by 'phylo crossval' itself; give --difficulty a number, or leave it out")
	}
	if _, err := strconv.Atoi(f.split); err == nil {
		return fault.Input("--split takes a file, which says how the sites were drawn; give one that 'phylo crossval split' wrote, such as split-01.json")
	}
	o := f.options
	recorded, design, err := readSplit(f.split, a.stdin)
	if err != nil {
		return err
	}
	p, path, err := f.load(a, cmd, args)
	if err != nil {
		return err
	}
	o.Design, a.seed = design, design.Seed
	if o.Machine, o.Workers, err = a.searchOptions(p, 0); err != nil {
		return err
	}
	if err := a.chooseModels(cmd.Context(), p, o.Machine, o.Workers); err != nil {
		return err
	}
	name, _ := inputName(path)
	subject := crossval.NewSubject(name, p, design)
	s, err := design.Split(p, recorded.Number)
	if subject.Digest != recorded.Digest || err == nil && !slices.Equal(s.TestSites, recorded.TestSites) {
		return fault.At(textio.Name(f.split), 0, "this is a split of other data; give the whole alignment, and any partitions, that were given to 'phylo crossval split'")
	} else if err != nil {
		return err
	}
	s.Warn(a.console)
	curves, err := s.Score(cmd.Context(), tree.Stream(f.trees, a.stdin), f.onlyGains, o)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(studiesJSON{[]crossval.Study{crossval.NewStudy(subject, f.label, crossval.Given(o.Difficulty), o.Thresholds, []crossval.Curves{*curves})}})
	}
	columns := []string{"split", "point", "train", "test", "accuracy"}
	if o.TrueTree == nil {
		columns = columns[:4]
	}
	table := a.newTable(columns...)
	for i, test := range curves.Test {
		row := []any{curves.Number, i + 1, report.Fixed(curves.Train[i], 3), report.Fixed(test, 3)}
		if o.TrueTree != nil {
			row = append(row, curves.Accuracy[i])
		}
		table.Row(row...)
	}
	return table.Flush()
}
