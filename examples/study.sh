#!/usr/bin/env bash
# Cross-validate every alignment in a folder, several at once, and pool the trends.
#
#   examples/study.sh ALIGNMENTS RESULTS [options for phylo crossval]
#   JOBS=8 examples/study.sh testdata results --search spr,draft
#
# NAME.true.nwk beside NAME.fasta is taken as its true tree. Running the script again
# resumes it. PHYLO names the program if it is not on the PATH.
set -euo pipefail

if (($# < 2)); then
  echo "usage: $0 ALIGNMENTS RESULTS [options for phylo crossval]" >&2
  exit 2
fi
export PHYLO=${PHYLO:-phylo} results=$2
alignments=$1
shift 2
mkdir -p "$results"

# The alignment comes last, where xargs puts it.
study() {
  local alignment=${!#} options=("${@:1:$#-1}")
  local truth=${alignment%.*}.true.nwk
  if [[ -f $truth ]]; then
    options+=(--true-tree "$truth")
  fi
  "$PHYLO" crossval "$alignment" --prefix "$results/" -T 1 --quiet ${options[@]+"${options[@]}"} >/dev/null
}
export -f study

# One bad alignment does not stop the others, or the summary.
status=0
find -L "$alignments" -maxdepth 1 -type f \( -name '*.fasta' -o -name '*.fa' -o -name '*.phy' -o -name '*.nex' \) -print0 |
  xargs -0 -r -n 1 -P "${JOBS:-$(getconf _NPROCESSORS_ONLN)}" bash -c 'study "$@"' study "$@" || status=3

"$PHYLO" crossval summarize "$results" --plot "$results/trends.svg" --html "$results/trends.html"
exit $status
