#!/usr/bin/env bash
# Which finds slight heterogeneity more often: a matched-pairs test, or a likelihood-ratio
# test between models? This follows Figure 8 of Foster (2025), bioRxiv 2025.03.14.643246.
#
#   power.sh [ALIGNMENTS]
#
# On a tree of four taxa, the branch to D differs a little. The table gives the percentage
# of alignments (default 500) in which each test has p < 0.05; the matched-pairs tests
# compare D with its sister. PHYLO names the program if it is not on the PATH.
set -euo pipefail

phylo=${PHYLO:-phylo} count=${1:-500}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tree=$scratch/true.nwk data=$scratch/data.fasta
echo '(A:0.2,B:0.3,(C:0.25,D:0.35):0.1);' >"$tree"
usual='GTR{1,3,1,1,4,1}+F{0.3,0.2,0.2,0.3}'

# study KIND PROCESS_OF_D
study() {
  for ((seed = 1; seed <= count; seed++)); do
    "$phylo" simulate -m "$usual" -t "$tree" --branch D --class-model "$2" --sites 10000 --seed "$seed" --quiet >"$data"
    "$phylo" hetero test "$data" -m GTR -t "$tree" --pairs --simulations 20 --quiet
    "$phylo" hetero fit "$data" -m GTR -t "$tree" --branch D --no-files --quiet
  done | awk -F '\t' -v kind="$1" -v count="$count" '
    $2 == "C" && $3 == "D" { stuart += $10 < 0.05; ababneh += $13 < 0.05 }
    $2 == "ndch" { ndch += $8 < 0.05 }
    $2 == "ndrh" { ndrh += $8 < 0.05 }
    END { printf "%s\t%.1f\t%.1f\t%.1f\t%.1f\n", kind, 100 * stuart / count, 100 * ndch / count, 100 * ababneh / count, 100 * ndrh / count }'
}

printf 'heterogeneity\tstuart\tndch\tababneh\tndrh\n'
study none "$usual"
study composition 'GTR{1,3,1,1,4,1}+F{0.28,0.22,0.22,0.28}'
study rates 'GTR{1.4,3,1,1,4,1}+F{0.3,0.2,0.2,0.3}'
