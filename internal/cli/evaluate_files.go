package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/evaluate"
	"phylo/internal/likelihood"
	"phylo/internal/problem"
	"phylo/internal/report"
	"phylo/internal/tree"
)

const (
	siteValuesSuffix      = ".sitelh"
	siteRatesSuffix       = ".rates.tsv"
	ancestorsSuffix       = ".ancestral.fasta"
	ancestralStatesSuffix = ".ancestral.tsv"
)

// siteValuesFile is in TREE-PUZZLE's format, which CONSEL's makermt --puzzle reads.
func siteValuesFile(p *problem.Problem, values [][]float64) extraFile {
	return extraFile{siteValuesSuffix, "the site log-likelihoods, for CONSEL", func(w io.Writer) error {
		sites := evaluate.Sites(p)
		_, err := fmt.Fprintln(w, len(values), len(sites))
		for i := 0; i < len(values) && err == nil; i++ {
			line := fmt.Appendf(nil, "Tree%-6d", i+1)
			for _, site := range sites {
				line = strconv.AppendFloat(append(line, ' '), values[i][site.Offset+site.Pattern], 'f', 7, 64)
			}
			_, err = w.Write(append(line, '\n'))
		}
		return err
	}}
}

func siteRatesFile(p *problem.Problem, rates []evaluate.Rate) extraFile {
	return extraFile{siteRatesSuffix, "the rate of each site", func(w io.Writer) error {
		table := report.NewTSV(w, "site", "partition", "rate", "category", "category_rate", "probability")
		for _, site := range evaluate.Sites(p) {
			r := rates[site.Offset+site.Pattern]
			table.Row(site.Column+1, p.Data.Parts[site.Partition].Name,
				report.Fixed(r.Mean, 5), r.Category, report.Fixed(r.CategoryRate, 5), report.Fixed(r.Probability, 5))
		}
		return table.Flush()
	}}
}

type ancestralJSON struct {
	Tree  string         `json:"tree"`
	Nodes []ancestorJSON `json:"nodes"`
}

type ancestorJSON struct {
	Name     string `json:"name"`
	Sequence string `json:"sequence"`
	// Probability is that of the sequence's states, on average.
	Probability float64 `json:"mean_probability"`
}

// reconstruction holds the most probable sequences. The probabilities of all the
// states are too many to keep, so they are computed again as they are written.
type reconstruction struct {
	ancestralJSON
	scored  evaluate.Scored
	named   *tree.Tree
	machine likelihood.Options
	sites   []evaluate.Site
}

func reconstruct(ctx context.Context, s evaluate.Scored, named *tree.Tree, machine likelihood.Options) *reconstruction {
	r := &reconstruction{ancestralJSON{Tree: named.Newick()}, s, named, machine, evaluate.Sites(s.Problem)}
	for ancestor := range s.Ancestors(ctx, machine) {
		sequence, sum := bytes.Repeat([]byte{'-'}, s.Problem.Data.Sites), 0.0
		for _, site := range r.sites {
			symbols, shares := r.statesAt(ancestor, site)
			state := floats.MaxIdx(shares)
			sequence[site.Column], sum = symbols[state], sum+shares[state]
		}
		r.Nodes = append(r.Nodes, ancestorJSON{named.Name(ancestor.Node), string(sequence), sum / float64(len(r.sites))})
	}
	return r
}

func (r *reconstruction) statesAt(ancestor evaluate.Ancestor, site evaluate.Site) (symbols string, shares []float64) {
	a := r.scored.Problem.Partitions[site.Partition].Patterns.Alphabet
	return a.Symbols[:a.States], ancestor.Probabilities[site.Partition][site.Pattern*a.States:][:a.States]
}

func (r *reconstruction) files(ctx context.Context) []extraFile {
	return []extraFile{
		{ancestorsSuffix, "the most probable sequence at each inner node", func(w io.Writer) (err error) {
			for i := 0; i < len(r.Nodes) && err == nil; i++ {
				_, err = fmt.Fprintf(w, ">%s\n%s\n", r.Nodes[i].Name, r.Nodes[i].Sequence)
			}
			return err
		}},
		{ancestralStatesSuffix, "the probability of each state at each node and site", func(w io.Writer) error { return r.writeStates(ctx, w) }},
	}
}

// writeStates has a column for each symbol of any partition, with 0 where a partition lacks it.
func (r *reconstruction) writeStates(ctx context.Context, w io.Writer) error {
	all, columns := "", []string{"node", "site", "state"}
	for _, part := range r.scored.Problem.Partitions {
		for _, symbol := range part.Patterns.Alphabet.Symbols[:part.Patterns.Alphabet.States] {
			if !strings.ContainsRune(all, symbol) {
				all, columns = all+string(symbol), append(columns, "p_"+string(symbol))
			}
		}
	}
	if err := report.NewTSV(w, columns...).Flush(); err != nil {
		return err
	}
	// Rows are put together by hand, since there may be a hundred million numbers.
	blank := strings.Repeat("\t0.00000", len(all)) + "\n"
	var text []byte
	for ancestor := range r.scored.Ancestors(ctx, r.machine) {
		var cell bytes.Buffer
		_ = report.NewTSV(&cell, r.named.Name(ancestor.Node)).Flush() // quotes the name if need be
		name := append(bytes.TrimSuffix(cell.Bytes(), []byte("\n")), '\t')
		for sites := range slices.Chunk(r.sites, 4096) {
			text = text[:0]
			for _, site := range sites {
				symbols, shares := r.statesAt(ancestor, site)
				text = strconv.AppendInt(append(text, name...), int64(site.Column+1), 10)
				text = append(append(text, '\t', symbols[floats.MaxIdx(shares)]), blank...)
				for state, share := range shares {
					putProbability(text[len(text)-len(blank)+8*strings.IndexByte(all, symbols[state])+1:], share)
				}
			}
			if _, err := w.Write(text); err != nil {
				return err
			}
		}
	}
	return nil
}

// putProbability writes p over the text 0.00000.
func putProbability(text []byte, p float64) {
	n := int(p*1e5 + 0.5)
	for i := 6; i > 1; i-- {
		text[i], n = byte('0'+n%10), n/10
	}
	text[0] = byte('0' + n)
}
