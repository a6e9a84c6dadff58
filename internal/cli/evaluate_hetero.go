package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"phylo/internal/alignment"
	"phylo/internal/branchwise"
	"phylo/internal/evaluate"
	"phylo/internal/fault"
	"phylo/internal/hetero"
	"phylo/internal/likelihood"
	"phylo/internal/models"
	"phylo/internal/problem"
	"phylo/internal/run"
)

// evaluateVarying is evaluate under a model that changes over the tree. Base is the rest of -m.
func (a *app) evaluateVarying(cmd *cobra.Command, args []string, f *evaluateFlags, d *alignment.Dataset, path, base string) error {
	options, reporter := f.model.Options, run.Reporter(a.console)
	if options.Model, options.KeepCopies = base, true; f.varying.saved != nil {
		reporter = run.Silent{} // the default models stand in for nothing
	}
	p, err := problem.New(d, options, reporter)
	if err != nil {
		return err
	}
	if err := hetero.Check(p, hetero.MaxTaxa); err != nil {
		return err
	}
	var starts []*branchwise.Model
	o, err := a.evaluateOptions(p, f, 1)
	if err != nil {
		return err
	}
	digest := run.Digest(func(w io.Writer) {
		err = a.eachTree(cmd.Context(), f.trees, func(t sourcedTree) error {
			m, err := f.varyingStart(p, d, t, p.Engine(o.Engine))
			if err == nil {
				starts = append(starts, m)
				_, _ = fmt.Fprintln(w, m.Snapshot())
			}
			return err
		})
	})
	if err := errors.Join(err, a.requireMemory(int64(o.Workers)*branchwise.Bytes(d)+int64(len(starts))*hetero.FitBytes(p))); err != nil {
		return err
	}
	return a.analyseTrees(cmd, args, f, p, path, digest, len(starts), func(ctx context.Context, checkpoint *run.Checkpoint) (evaluation, error) {
		o.Checkpoint = checkpoint
		scored, err := evaluate.ScoreVarying(ctx, p, starts, o)
		return evaluation{machine: o.Engine, scored: scored}, err
	})
}

// varyingStart returns the model to fit on one tree.
func (f *evaluateFlags) varyingStart(p *problem.Problem, d *alignment.Dataset, t sourcedTree, engine likelihood.Options) (*branchwise.Model, error) {
	rooted, err := hetero.Root(p, t.Tree, nil, false)
	if err == nil {
		_, err = evaluate.Prepare(p, t.Tree, f.fixedLengths)
	}
	if err != nil {
		return nil, err
	}
	v := &f.varying
	if v.saved != nil {
		return v.saved.Load(v.file, rooted.Tree, d.Taxa, d.Parts, engine)
	}
	classes, err := v.classes.classes(rooted.Tree, rooted.Marks, d.Taxa, d.Empty)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", t, err)
	}
	m := hetero.NewModel(p, rooted.Tree, p.Partitions, engine)
	if v.heterogeneity != (models.Heterogeneity{}) {
		return m, hetero.Vary(m, v.heterogeneity, classes)
	}
	base := p.Partitions[0].Model
	if v.classModels == nil {
		return nil, fault.Input("--branch and --clade need a model that can change there; add +NDCH, +NDRH or both to -m, or give --class-model")
	} else if len(p.Partitions) > 1 || base.HasFreeProcess() {
		return nil, fault.Input("--class-model needs one partition, and the matrix and frequencies of the other branches in braces in -m")
	}
	processes, err := v.processes(base.Alphabet(), classes)
	if err == nil {
		m.Assign(classes, slices.Concat([]*models.Model{base}, processes))
	}
	return m, err
}
