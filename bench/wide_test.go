//go:build unix

package bench

import (
	"flag"
	"fmt"
	"math"
	"os/exec"
	"strings"
	"testing"
)

var peerLimit = flag.Float64("peer-limit", 10, "stop a peer once it has had this many times phylo's CPU time; 0 runs no peer")

// job is one row of the wide benchmark: our command, and that of the peer that Debian has for the task.
type job struct{ name, command, peer string }

func jobs() []job {
	const gtr, iqtree = " -m GTR+FO+G4", "iqtree2 -T 1 -seed 1 -pre out -quiet -s "
	// infer runs both programs with options that they spell alike.
	infer := func(name, options string) job { return job{"infer-" + name, "infer " + options, iqtree + options} }
	return []job{
		infer("8-taxa", "@tiny.fasta -m GTR+FO+I+G4"),
		infer("4-taxa", "@quartet.fasta"+gtr),
		infer("25-taxa", "@small.fasta"+gtr),
		infer("100-taxa", "@medium.fasta"+gtr),
		infer("protein", "@protein.fasta -m LG+G4"),
		infer("fast", "@medium.fasta --fast"+gtr),
		infer("fast-tenfold-sites", "@medium-long.fasta --fast"+gtr),
		infer("fast-tenfold-taxa", "@medium-many.fasta --fast"+gtr),
		infer("fast-invariant", "@medium.fasta --fast -m GTR+FO+I+G4"),
		infer("fast-free-rates", "@medium.fasta --fast -m GTR+FO+R4"),
		infer("fast-million-sites", "@genome.fasta --fast"+gtr),
		infer("fast-nearly-identical", "@outbreak.fasta --fast"+gtr),
		infer("fast-gappy", "@gappy.fasta --fast"+gtr),
		infer("fast-500-partitions", "@partitions.fasta -p @partitions.part --fast"+gtr),
		infer("fast-long-protein", "@protein-long.fasta --fast -m LG+G4"),
		infer("fast-ladder", "@ladder.fasta --fast"+gtr),
		infer("supports-small", "@small.fasta -B 1000 --alrt 1000"+gtr),
		infer("supports-large", "@medium.fasta -B 1000 --alrt 1000"+gtr),
		infer("bootstrap", "@small.fasta --fast -b 50"+gtr),
		{"infer-draft-small", "infer @medium.fasta --search draft" + gtr, "FastTree -quiet -nt -gtr -gamma @medium.fasta"},
		{"infer-draft-large", "infer @many.fasta --search draft" + gtr, "FastTree -quiet -nt -gtr -gamma @many.fasta"},
		{"infer-draft-nearly-identical", "infer @outbreak.fasta --search draft" + gtr, "FastTree -quiet -nt -gtr -gamma @outbreak.fasta"},
		{"infer-100-loci", "infer @loci" + gtr, "iqtree2 -T 1 -seed 1 -pre out -quiet -S @loci" + gtr},
		{"merge-small", "merge @medium-many.fasta" + gtr, iqtree + "@medium-many.fasta --fast" + gtr},
		{"merge-large", "merge @many.fasta" + gtr, "FastTree -quiet -nt -gtr -gamma @many.fasta"},
		{"evaluate-small", "evaluate @small.fasta -t @small.nwk" + gtr, iqtree + "@small.fasta -te @small.nwk" + gtr},
		{"evaluate-large", "evaluate @many.fasta -t @many.nwk" + gtr, iqtree + "@many.fasta -te @many.nwk" + gtr},
		{"evaluate-tests", "evaluate @medium.fasta -t @medium.trees --test" + gtr, iqtree + "@medium.fasta -te @medium.nwk -z @medium.trees -zb 10000 -au" + gtr},
		{"evaluate-ancestors", "evaluate @medium.fasta -t @medium.nwk --ancestral" + gtr, iqtree + "@medium.fasta -te @medium.nwk -asr" + gtr},
		{"select-model-small", "select-model @small.fasta", iqtree + "@small.fasta -m MF"},
		{"select-model-large", "select-model @medium-long.fasta", iqtree + "@medium-long.fasta -m MF"},
		{"select-model-protein", "select-model @protein.fasta", iqtree + "@protein.fasta -m MF"},
		{"select-model-merging", "select-model @gappy.fasta -p @gappy.part --merge-partitions", iqtree + "@gappy.fasta -p @gappy.part -m MF+MERGE"},
		{"crossval-small", "crossval @small.fasta", ""},
		{"crossval-large", "crossval @medium.fasta", ""},
		{"hetero-test-small", "hetero test @small.fasta", ""},
		{"hetero-test-large", "hetero test @medium-many.fasta", ""},
		{"hetero-mcmc-small", "hetero mcmc @tiny.fasta -m GTR+G4+NDCH2", ""},
		{"hetero-mcmc-large", "hetero mcmc @small.fasta -m GTR+G4+NDCH2 -t @small.nwk --fixed-topology", ""},
		{"check-small", "check @small.fasta", ""},
		{"check-large", "check @genome.fasta", ""},
		{"simulate-large", "simulate -t @many.nwk --sites 10000 -m " + dna, ""},
		{"compare-large", "compare @many.nwk @many.nwk", ""},
		{"tree-consensus-large", "tree consensus @many.trees", "iqtree2 -pre out -quiet -con -t @many.trees"},
		{"tree-support-large", "tree support @many.nwk @many.trees --method tbe", ""},
		{"tree-draw-large", "tree draw @many.nwk --format svg", ""},
	}
}

// BenchmarkWide times every command on one thread, on inputs of many shapes, beside its peer.
func BenchmarkWide(b *testing.B) {
	w := workshop{build(b), b.TempDir()}
	for _, j := range jobs() {
		var ours outcome
		b.Run("job="+j.name+"/program=phylo", func(b *testing.B) {
			ours = w.phylo.measure(b, w.resolve(b, j.command+" -T 1")...)
		})
		peer, options, _ := strings.Cut(j.peer, " ")
		if peer == "" || *peerLimit == 0 || ours.cpu == 0 {
			continue
		}
		b.Run("job="+j.name+"/program="+peer, func(b *testing.B) {
			if _, err := exec.LookPath(peer); err != nil {
				b.Skipf("needs %s", peer)
			}
			// The shell's limit on CPU time ends the peer, which then counts as stopped.
			limit := math.Ceil(*peerLimit * ours.cpu.Seconds())
			script := fmt.Sprintf(`ulimit -t %.0f; "$@" >/dev/null; status=$?; [ $status -gt 128 ] && echo stopped || exit $status`, limit)
			theirs := program("sh").measure(b, append([]string{"-c", script, "sh", peer}, w.resolve(b, options)...)...)
			b.ReportMetric(theirs.cpu.Seconds()/ours.cpu.Seconds(), "times-phylo")
			b.ReportMetric(float64(min(len(theirs.stdout), 1)), "stopped")
		})
	}
}
