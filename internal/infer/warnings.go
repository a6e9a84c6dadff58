package infer

import (
	"fmt"
	"slices"
	"strings"

	"phylo/internal/hetero"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/topology"
)

// warnOfData tells of data that cannot determine a tree.
func (a *analysis) warnOfData() {
	reporter, variable := a.Search.Reporter, 0
	for _, p := range a.Partitions {
		variable += len(p.Patterns.Columns) - p.Patterns.ConstantSites()
	}
	if variable == 0 {
		reporter.Warnf("no site varies, so the data hold no signal about the tree")
	}
	if warning := hetero.Screen(a.Data); warning != "" {
		reporter.Warnf("%s", warning)
	}
	if groups := a.Identical(); len(groups) > 0 {
		var lists []string
		for _, names := range groups {
			lists = append(lists, "("+problem.List(names)+")")
		}
		reporter.Notef("Note: identical sequences are joined by branches of no length: %s", problem.List(lists))
	}
}

// warnOfLengths names the taxa whose branches are saturated, or long and far longer than nearly all others.
func (a *analysis) warnOfLengths() {
	lengths := make([]float64, a.best.Taxa())
	for row := range lengths {
		lengths[row] = a.Length(a.best, topology.Edge(row))
	}
	usual := slices.Sorted(slices.Values(lengths))[(len(lengths)-1)*9/10]
	var extreme []string
	for row, length := range lengths {
		if len(a.Names[row]) > 0 && length > min(max(1, 5*usual), 0.99*likelihood.MaxLength) {
			extreme = append(extreme, fmt.Sprintf("%s (%.3g)", strings.Join(a.Names[row], " = "), length))
		}
	}
	if len(extreme) > 0 {
		a.Search.Reporter.Warnf("an extremely long branch leads to %s; check for the wrong strand, a misalignment or a sequence that is not homologous", problem.List(extreme))
	}
}
