#!/usr/bin/env bash
# Ask whether IQ-TREE's search overfits an alignment.
#
#   examples/iqtree-trajectory.sh ALIGNMENT FOLDER [options for IQ-TREE]
#   MODEL=LG+G4 examples/iqtree-trajectory.sh proteins.fasta results
#
# IQ-TREE lists each local optimum that it visits, and --improving keeps those that beat
# all before them. SPLITS is the number of splits. PHYLO and IQTREE name the programs.
set -euo pipefail

if (($# < 2)); then
  echo "usage: $0 ALIGNMENT FOLDER [options for IQ-TREE]" >&2
  exit 2
fi
phylo=${PHYLO:-phylo} iqtree=${IQTREE:-iqtree2} model=${MODEL:-GTR+FO+G4}
alignment=$1 folder=$2
shift 2

"$phylo" crossval split "$alignment" -m "$model" --splits "${SPLITS:-10}" --out "$folder" |
  tail -n +2 | while IFS=$'\t' read -r number train _ split; do
  run=${split%.json}.iqtree
  # Without -keep-ident, the listed trees lack sequences that are identical in the training sites.
  "$iqtree" -s "$train" -m "$model" --treels -keep-ident --seed "$number" --prefix "$run" --redo --quiet "$@" </dev/null >&2
  cat "$run.treels" "$run.treefile" |
    "$phylo" crossval score "$alignment" -m "$model" --split "$split" -t - --improving --label iqtree --json --quiet >"$run.json"
done

"$phylo" crossval summarize "$folder"/split-*.iqtree.json --each
