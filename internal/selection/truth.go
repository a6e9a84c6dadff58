package selection

import (
	"errors"
	"math"
	"slices"

	"phylo/internal/fault"
	"phylo/internal/models"
	"phylo/internal/problem"
	"phylo/internal/split"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// Truth is what is known of simulated data. Any part may be missing.
type Truth struct {
	Tree *tree.Tree
	// Model is one more strategy. Values in braces stay fixed.
	Model string
	// Root has a symbol for each column: the sequence at the node where the taxon Outgroup joins the tree.
	Root     []byte
	Outgroup string
}

// Error is how far a strategy's inference is from the truth. What is not known is nil.
type Error struct {
	RF          *int     `json:"rf"`
	BranchScore *float64 `json:"branch_score"`
	// Root is the share of the root's sites that are wrong.
	Root *float64 `json:"root"`
}

func (t Truth) check(p *problem.Problem) error {
	var errs []error
	if t.Tree != nil {
		_, err := p.Topology(t.Tree)
		errs = append(errs, err)
	}
	for _, part := range p.Partitions {
		if t.Model == "" {
			break
		}
		model, err := models.Parse(t.Model, part.Patterns.Alphabet, part.Patterns.Counts)
		if err == nil && model.Ascertained() && !part.Model.Ascertained() {
			err = fault.Input("the true model has +ASC, but these data have constant sites")
		}
		if err != nil {
			return err
		}
	}
	if t.Root != nil && len(t.Root) != p.Data.Sites {
		errs = append(errs, fault.Input("the true root has %d sites and the alignment %d; check that the two files belong together", len(t.Root), p.Data.Sites))
	}
	if t.Root != nil {
		found, err := p.Outgroup([]string{t.Outgroup})
		if err == nil && len(found) == 0 {
			err = fault.Input("-o names no taxon that has data; give one that has")
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (e *experiment) errorOf(t *trial, named *tree.Tree) (*Error, error) {
	truth := e.Truth
	if truth.Tree == nil && truth.Root == nil {
		return nil, nil
	}
	found := &Error{}
	if truth.Tree != nil {
		d, err := split.Compare(truth.Tree.Without(e.Data.Empty), named)
		if err != nil {
			return nil, err
		}
		if found.RF = &d.RF; d.BranchScore < math.Inf(1) { // false for NaN
			found.BranchScore = &d.BranchScore
		}
	}
	if truth.Root != nil {
		outgroup, _ := e.Outgroup([]string{truth.Outgroup})
		row := slices.IndexFunc(e.Names, func(names []string) bool { return slices.Contains(names, outgroup[0]) })
		own := t.topology()
		states, wrong := t.ancestors[fork(own, own.WatchKeys(), topology.Edge(row).Arc())], 0
		for _, part := range e.Data.Parts {
			for i, column := range part.Columns {
				if part.Alphabet.Symbols[states[part.PatternOf[i]]] != truth.Root[column] {
					wrong++
				}
			}
			states = states[len(part.Weights):]
		}
		found.Root = new(float64(wrong) / float64(e.Sites()))
	}
	return found, nil
}
