#!/usr/bin/env bash
# Taxa that share a composition, or exchange rates, attract each other under a homogeneous
# model. This follows Figure 7 of Foster (2025), bioRxiv 2025.03.14.643246.
#
#   attraction.sh [SITES [SEED]]
#
# The true tree is AB|CD. The table gives, for each pattern and model, the likeliest
# split and its probability in percent. PHYLO names the program if it is not on the PATH.
set -euo pipefail

phylo=${PHYLO:-phylo} sites=${1:-100000} seed=${2:-1}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
echo '((A:0.4,B:0.4):0.02,C:0.4,D:0.4);' >"$scratch/true.nwk"

# analyse KIND PATTERN [options that give some branches a process of their own]
analyse() {
  local kind=$1 pattern=$2 model
  shift 2
  "$phylo" simulate -m JC -t "$scratch/true.nwk" --sites "$sites" --seed "$seed" --quiet "$@" >"$scratch/data.fasta"
  for model in GTR GTR+NDCH2+NDRH2; do
    printf '%s\t%s\t%s\t' "$kind" "$pattern" "$model"
    "$phylo" hetero mcmc "$scratch/data.fasta" -m "$model" --seed "$seed" --no-files --quiet |
      sed -E 's/:[-0-9.e]+//g; s/^\(([A-D]),([A-D]),\(([A-D]),([A-D])\)([0-9.]+)\);$/\1\2|\3\4 \5/; s/^\(A,\(([A-D]),([A-D])\)([0-9.]+),([A-D])\);$/A\4|\1\2 \3/; s/^\(.*/none NA/' |
      tr ' ' '\t'
  done
}

# patterns KIND PROCESS OTHER_PROCESS
patterns() {
  analyse "$1" follow --branch A --branch B --class-model "$2" --class-model "$2"
  analyse "$1" attract --branch A,C --class-model "$2"
  analyse "$1" repel --branch A --branch B --class-model "$2" --class-model "$3"
  analyse "$1" complex --branch A,C --branch B --class-model "$2" --class-model "$3"
}

printf 'heterogeneity\tpattern\tmodel\tsplit\tsupport\n'
analyse none none
patterns composition 'F81+F{0.05,0.45,0.45,0.05}' 'F81+F{0.45,0.05,0.05,0.45}'
patterns rates 'SYM{1,12,1,1,12,1}' 'SYM{12,1,1,1,1,12}'
