package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/alignment"
	"phylo/internal/kernel"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/run"
	"phylo/internal/search"
	"phylo/internal/selection"
	"phylo/internal/tree"
)

// modelFlags are the flags of every command that computes likelihoods.
type modelFlags struct{ problem.Options }

func (f *modelFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.Model, "model", "m", "", "the substitution `model`, such as GTR+G4 or LG+F+R4 (default: GTR+FO+I+G4 for DNA)")
	f.registerLinkage(cmd)
}

func (f *modelFlags) registerLinkage(cmd *cobra.Command) {
	cmd.Flags().Var(wordFlag[problem.Linkage]{value: &f.Linkage, words: problem.LinkageNames()},
		"branch-lengths", "the `link` between partitions' branch lengths: proportional, shared or separate")
}

// problemIdentity covers the data and their models, also those read from files.
func problemIdentity(p *problem.Problem) run.Identity {
	models := run.Digest(func(w io.Writer) {
		for _, part := range p.Partitions {
			_, _ = fmt.Fprintln(w, part.Model.Name(), part.Model, part.Model.FreeParameters(), part.Rate)
		}
		_, _ = fmt.Fprintln(w, p.Unchosen)
	})
	if len(p.Partitions) == 1 {
		models = p.Partitions[0].Model.Name() + " " + models
	}
	return run.Identity{}.
		With("the alignment or its partitions", fmt.Sprintf("%x", p.Data.Digest())).
		With("the model", models).
		With("--branch-lengths", problem.LinkageNames()[p.Linkage])
}

// readOptionalTree returns nil if no path was given.
func readOptionalTree(cmd *cobra.Command, path string) (*tree.Tree, error) {
	if path == "" {
		return nil, nil
	}
	return tree.ReadOne(path, cmd.InOrStdin())
}

func treeDigest(t *tree.Tree) string {
	if t == nil {
		return "none"
	}
	return run.Digest(func(w io.Writer) { _, _ = io.WriteString(w, t.Newick()) })
}

// engineOptions returns what this machine and the command line allow an engine.
func (a *app) engineOptions() (likelihood.Options, error) {
	isa, err := kernel.Choose()
	return likelihood.Options{ISA: isa, Threads: a.threads}, err
}

// searchOptions refuses a search of p that cannot fit in memory, with extra bytes
// for other work. It also returns how many such searches can run at once.
func (a *app) searchOptions(p *problem.Problem, extra int64) (o search.Options, workers int, err error) {
	rows := &alignment.Dataset{}
	for _, part := range p.Partitions {
		rows.Parts = append(rows.Parts, part.Patterns)
	}
	memory := likelihood.SearchMemory(rows)
	fixed := memory.Program + memory.Fixed
	if err := a.requireMemory(fixed + memory.Least + extra); err != nil {
		return o, 0, err
	}
	allowed, _ := a.allowedMemory()
	messages := min(memory.Usual, allowed-fixed-extra)
	needed := fixed + messages
	o = search.Options{Seed: a.seed, Reporter: a.console, SpareMemory: (allowed - needed - extra) / 2}
	o.Engine, err = a.engineOptions()
	if messages < memory.All {
		o.Engine.MessageBytes = messages
	}
	return o, int(min(int64(a.threads), 1+o.SpareMemory/needed)), err
}

// refuseSplitModel recognises a model string that the shell has expanded, as it
// makes F{1,2} into F1 F2. The first of those could pass for another model.
func refuseSplitModel(args []string) error {
	for i := 0; i+2 < len(args); i++ {
		if args[i] != "-m" && args[i] != "--model" {
			continue
		}
		name := args[i+1][:max(strings.IndexAny(args[i+1], "0123456789"), 0)]
		rest, repeated := strings.CutPrefix(args[i+2], name)
		if _, err := os.Stat(args[i+2]); name != "" && repeated && strings.IndexAny(rest, "0123456789") == 0 && err != nil {
			return fmt.Errorf("the shell seems to have split the model into %s, %s and so on; put it in single quotes, or separate the values in braces with /", args[i+1], args[i+2])
		}
	}
	return nil
}

// chooseModels selects the models that neither -m nor the partition file gave, and says what is to be analysed.
func (a *app) chooseModels(ctx context.Context, p *problem.Problem, o search.Options, workers int) error {
	if len(p.Unchosen) > 0 {
		if _, err := selection.Run(ctx, p, selection.Options{Criteria: []selection.Criterion{selection.BIC}, Search: o, Workers: workers}); err != nil {
			return err
		}
	}
	a.console.Notef("%s", describeProblem(p))
	return nil
}
