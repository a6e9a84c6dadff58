package cli

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"phylo/internal/alphabet"
	"phylo/internal/fixture"
)

var randomAnalyses = flag.Int("random-analyses", 80, "how many seeded random analyses to run")

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// randomModel returns a model to simulate under, a model to fit, and the word for their type.
func randomModel(rng *rand.Rand) (truth, fitted, kind string) {
	rates := pick(rng, "", "", "+G4{0.02}", "+G4{0.5}", "+G4{1000}", "+I{0.9}")
	terms := pick(rng, "", "+G4", "+G4", "+I", "+I+G4", "+R3", "+I+R2", "+G8{0.02}", "+G4{1000}", "+ASC", "+G4+ASC")
	switch rng.IntN(6) {
	case 0:
		truth, fitted, kind = "LG", pick(rng, "LG", "WAG+F", "mtART", "JTT+FO", "Poisson"), "protein"
	case 1:
		truth, fitted, kind = pick(rng, "MK", "MULTI5_MK"), pick(rng, "MK", "ORDERED", "GTRX", "MK+FO"), "standard"
	default:
		truth = pick(rng, "JC", "HKY{50}+F{0.49,0.49,0.01,0.01}", "GTR{1,4,1,2,6}+F{0.3,0.2,0.2,0.3}", "F81+F{0.9997,0.0001,0.0001,0.0001}")
		fitted, kind = pick(rng, "JC", "K80", "HKY", "HKY+F", "TIM2", "SYM", "GTR", "GTR+F"), "dna"
	}
	return truth + rates, fitted + terms, kind
}

// randomDamage returns an edit that leaves rows empty, alike, unrelated or without a site in common.
func randomDamage(rng *rand.Rand) func([]alphabet.Code, *alphabet.Alphabet, *rand.Rand) {
	var first []alphabet.Code
	share := pick(rng, 0, 0, 0.2, 0.8)
	return func(row []alphabet.Code, a *alphabet.Alphabet, rng *rand.Rand) {
		if first == nil {
			first = slices.Clone(row)
			return
		}
		if rng.Float64() >= share {
			return
		}
		blank := slices.Repeat([]alphabet.Code{a.Missing()}, len(row))
		switch rng.IntN(6) {
		case 0:
			copy(row, blank)
		case 1:
			copy(row, first)
		case 2:
			slices.Reverse(row)
		case 3:
			copy(row[len(row)/2:], blank)
		case 4:
			copy(row[:len(row)/2], blank)
		default:
			fixture.Untidy(row, a, rng)
		}
	}
}

// randomAnalysis writes the input of an analysis, and returns its command line and the options that describe its data.
func randomAnalysis(t *testing.T, seed uint64) (line, input string) {
	rng := rand.New(rand.NewPCG(seed, 1))
	truth, fitted, kind := randomModel(rng)
	sites := pick(rng, 1, 2, 6, 12, 40, 40, 150, 150)
	d := fixture.Simulate(t, fixture.Recipe{
		Model: truth, Taxa: pick(rng, 2, 3, 4, 5, 6, 8, 8, 13, 20), Sites: sites,
		MeanLength: pick(rng, 1e-7, 0.003, 0.05, 0.05, 0.2, 0.2, 1, 20), Seed: seed, Edit: randomDamage(rng),
	})
	writeText(t, "in.fasta", string(d.FASTA))
	writeText(t, "true.nwk", d.True.Newick())
	input = " in.fasta --type " + kind
	partitions := ""
	if sites > 2 && rng.IntN(4) == 0 {
		writeText(t, "in.part", pick(rng, "a = 1-.\\3\nb = 2-.\\3\nc = 3-.\\3\n", fmt.Sprintf("a = 1-%d\nb = %d-.\n", sites/2, sites/2+1), "a = 1\nb = 2-.\n"))
		partitions = " -p in.part --branch-lengths " + pick(rng, "proportional", "shared", "separate")
	}
	model, outgroup := " -m "+fitted, " -o "+d.Taxa[0]
	few := map[string]string{"dna": " --models 24", "protein": " --models LG,WAG+G,LG+I+G"}[kind]
	switch rng.IntN(12) {
	case 0:
		line = "select-model" + pick(rng, few, few+" --impact", few+" -t bionj --search-each", few+" -t true.nwk", " --merge-partitions -p in.part", "")
	case 1:
		line = "crossval --splits 3" + model + pick(rng, "", " --search nni,draft", " --stopping", " --true-tree true.nwk")
	case 2:
		line = "merge --max-size 5" + model + " --method " + pick(rng, "gtm", "treemerge", "njmerge", "inc") + pick(rng, "", " --no-polish", " --alrt 100", " --iterations 2 -t true.nwk")
	case 3:
		line = "hetero " + pick(rng, "test --simulations 39"+model, "fit -t true.nwk --branch "+d.Taxa[0]+model, "fit -t true.nwk -b 2"+model,
			"mcmc --generations 40"+model+pick(rng, "", "+NDCH2", "+NDCH(2)+NDRH2", "+NDRH-fully"), "--generations 40"+model)
	case 4:
		line = "evaluate -t true.nwk" + model + pick(rng, "", " --fixed-lengths", " -t true.nwk --test --replicates 1000", " --ancestral --site-rates")
	default:
		line = "infer" + pick(rng, model, model, model, " -m auto"+few) + " --search " + pick(rng, "standard", "fast", "fast", "draft", "spr", "nni", "holdout") +
			pick(rng, "", "", " -B 1000 --alrt 100", " -b 3 --tbe", " --collapse --abayes", " -t true.nwk", " -g true.nwk", " --stop kh-mult") + pick(rng, "", "", outgroup, " --midpoint")
	}
	return line + input + partitions + " --json --prefix out", input
}

// Whatever the data, an analysis is refused or gives finite numbers, and evaluate reproduces its likelihood.
func TestRandomAnalyses(t *testing.T) {
	reproduced := 0
	for seed := range uint64(*randomAnalyses) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Chdir(t.TempDir())
			line, input := randomAnalysis(t, seed)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var stdout, stderr strings.Builder
			status := Run(ctx, strings.Fields(line), strings.NewReader(""), &stdout, &stderr)
			t.Log(line, "\n", stderr.String())
			if status == statusBadInput {
				return
			}
			require.Equal(t, statusDone, status)
			require.NotRegexp(t, `\b(NaN|Inf)\b`, stdout.String()+stderr.String())

			type fit struct {
				LogLikelihood *float64 `json:"log_likelihood"`
			}
			var result struct {
				fit
				Trees []fit
			}
			require.NoError(t, json.Unmarshal([]byte(stdout.String()), &result))
			if strings.HasPrefix(line, "evaluate") {
				result.fit = result.Trees[0]
			}
			if result.LogLikelihood == nil {
				require.Regexp(t, "^(crossval|hetero)", line)
				return
			}
			reported := *result.LogLikelihood
			runLine(t, "evaluate -t out.treefile -m out.json --fixed-lengths --json"+input).decode(t, &result)
			require.InDelta(t, reported, *result.Trees[0].LogLikelihood, 0.001)
			reproduced++
		})
	}
	t.Logf("%d of %d likelihoods were reproduced", reproduced, *randomAnalyses)
}
