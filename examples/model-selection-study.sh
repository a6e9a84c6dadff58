#!/usr/bin/env bash
# Does it matter which criterion selects the model, or whether one is selected at all?
# This repeats the simulations of Abadi, Azouri, Pupko and Mayrose (2019), Nat Commun 10:934.
#
#   model-selection-study.sh [ALIGNMENTS [FOLDER]]
#
# ALIGNMENTS is the number in each set (default 240), and FOLDER is where the data and
# the results go (default model-selection-study). Running it again resumes it, or extends it.
#
# The environment may set PHYLO (the program), JOBS (alignments at a time; default: every core),
# SETS, CRITERIA, SEED, and the largest sizes, TAXA (from 8) and SITES (from 200). The sets are:
#
#   c0  one of the 24 models, each in turn
#   c1  a model for each block of 50 sites
#   c2  the same, with a rate for each site that no +I or +G describes
#   c3  the M8 codon model
set -euo pipefail
export LC_ALL=C

count=${1:-240}
folder=${2:-model-selection-study}
export PHYLO=${PHYLO:-phylo} SEED=${SEED:-1} TAXA=${TAXA:-24} SITES=${SITES:-1500}
export CRITERIA=${CRITERIA:-bic,aic,aicc,dt,dlrt}
jobs=${JOBS:-$(getconf _NPROCESSORS_ONLN)}
read -ra sets <<<"${SETS:-c0 c1 c2 c3}"

refuse() { echo "$0: $*" >&2; exit 2; }
for number in "$count" "$jobs" "$SEED" "$TAXA" "$SITES"; do
	[[ $number =~ ^[1-9][0-9]{0,6}$ ]] || refuse "'$number' is not a whole number from 1 to 9999999; usage: $0 [ALIGNMENTS [FOLDER]]"
done
((TAXA >= 8 && SITES >= 200)) || refuse "TAXA must be at least 8, and SITES at least 200"
for set in "${sets[@]}"; do
	[[ $set =~ ^c[0-3]$ ]] || refuse "there is no set '$set'; give some of c0 c1 c2 c3"
done
command -v "$PHYLO" >/dev/null || refuse "cannot find $PHYLO; put it on the PATH, or set PHYLO"

# Results are reused, so a folder holds only one design.
design="SEED=$SEED TAXA=$TAXA SITES=$SITES CRITERIA=$CRITERIA"
mkdir -p -- "$folder"
[[ -e $folder/design.txt ]] || echo "$design" >"$folder/design.txt"
[[ $(<"$folder/design.txt") == "$design" ]] || refuse "$folder holds a study with $(<"$folder/design.txt"); name another folder"

# draw SET NUMBER PREFIX prints a seed, the taxa, the sites, the mean branch length, a model with values and
# its name, and writes any blocks and rates. It has its own generator, so that every awk draws alike.
draw() {
	PREFIX=$3 awk -v set="$1" -v number="$2" '
	function uniform(low, high) { state = state * 48271 % 2147483647; return low + (high - low) * state / 2147483647 }
	function logUniform(low, high) { return exp(uniform(log(low), log(high))) }
	function near(value, factor) { return value * logUniform(1 / factor, factor) }
	function frequencies(factor,   i, f, sum) {
		for (i = 1; i <= 4; i++) sum += f[i] = near(base[i], factor)
		return sprintf("%.4f,%.4f,%.4f,%.4f", f[1] / sum, f[2] / sum, f[3] / sum, f[4] / sum)
	}
	# model returns one of the 24, with values near those of this alignment, and sets name.
	function model(which,   matrix, text) {
		matrix = which % 6
		text = name = matrices[matrix + 1]
		if (matrix >= 4) text = text sprintf("{%.3f,%.3f,%.3f,%.3f,%.3f}", near(1, 2.5), near(kappa, 2), near(1, 2.5), near(1, 2.5), near(kappa, 2))
		else if (matrix >= 2) text = text sprintf("{%.3f}", near(kappa, 1.5))
		if (matrix % 2) text = text "+F{" frequencies(1.3) "}"
		if (int(which / 6) % 2) { name = name "+I"; text = text sprintf("+I{%.3f}", uniform(0.05, 0.5)) }
		if (which >= 12) { name = name "+G4"; text = text sprintf("+G4{%.3f}", logUniform(0.3, 2.5)) }
		return text
	}
	BEGIN {
		split("JC F81 K80 HKY SYM GTR", matrices, " ")
		state = ENVIRON["SEED"]
		for (i = 1; i <= 6; i++) { # Squaring keeps neighbouring numbers from drawing in step.
			uniform(0, 1)
			state = (state + (state % 65521) ^ 2 + 4 * number + substr(set, 2)) % 2147483646 + 1
		}
		seed = state
		taxa = int(logUniform(5, ENVIRON["TAXA"] + 1))
		sites = 150 * int(logUniform(150, ENVIRON["SITES"] + 150) / 150)
		mean = logUniform(0.16, 5.18) / (2 * taxa - 3) # the middle of the tree lengths in the paper
		kappa = logUniform(1.5, 8)
		for (i = 1; i <= 4; i++) base[i] = near(1, 1.5)

		if (set == "c0") text = model((number - 1) % 24)
		else if (set == "c3") text = sprintf("M8{%.3f,%.3f,%.3f,%.3f,%.3f}+F3X4{%s,%s,%s}", kappa, uniform(0.9, 1),
			logUniform(0.2, 1), logUniform(1, 5), uniform(1, 4), frequencies(1.3), frequencies(1.3), frequencies(1.8))
		else for (i = 0; i < sites; i += 50) {
			text = model(int(uniform(0, set == "c1" ? 24 : 6)))
			printf "%s, block%d = %d-%d\n", text, i / 50 + 1, i + 1, i + 50 > (ENVIRON["PREFIX"] ".part")
		}
		if (set == "c2") { # Conserved and free sites, in runs, each kind with a wide spread of its own.
			for (i = 0; i < sites; i++) {
				if (i == 0 || uniform(0, 1) < 0.1) level = uniform(0, 1) < 0.6 ? 0.1 : 1
				total += rate[i] = near(near(level, 3), 3)
			}
			for (i = 0; i < sites; i++) printf "%.5f\n", rate[i] * sites / total > (ENVIRON["PREFIX"] ".rates")
		}
		printf "%d %d %d %.4f %s %s\n", seed, taxa - 1, sites, mean, text, name
	}'
}

# analyse FOLDER SET NUMBER simulates one alignment, and infers from it under every strategy.
analyse() {
	local prefix=$1/$2/$3 seed taxa sites mean model name source known=()
	[[ -e $prefix.json ]] && return
	read -r seed taxa sites mean model name <<<"$(draw "$2" "$3" "$prefix")"
	case $2 in
	c0) source=(-m "$model") known=(--true-model "$name") ;;
	c1) source=(-p "$prefix.part") ;;
	c2) source=(-p "$prefix.part" --site-rates "$prefix.rates") ;;
	c3) source=(-m "$model") ;;
	esac
	"$PHYLO" simulate "${source[@]}" --taxa "$taxa" -o outgroup --sites "$sites" --mean-length "$mean" --rate-spread 0.5 \
		--tree-out "$prefix.nwk" --ancestors "$prefix.nodes" --seed "$seed" --quiet >"$prefix.fasta"
	"$PHYLO" select-model "$prefix.fasta" --models 24 --criterion "$CRITERIA" -t bionj --search-each --impact \
		--true-tree "$prefix.nwk" --true-root "$prefix.nodes" -o outgroup ${known[@]+"${known[@]}"} \
		--no-files --json --quiet -T 1 >"$prefix.unfinished" 2>"$prefix.log" || { cat -- "$prefix.log" >&2; return 1; }
	mv -- "$prefix.unfinished" "$prefix.json"
}
export -f draw analyse

folder=$(cd -- "$folder" && pwd)
for set in "${sets[@]}"; do
	echo "Set $set: $count alignments" >&2
	mkdir -p "$folder/$set"
	seq -f %.0f "$count" | xargs -n 1 -P "$jobs" bash -euc 'analyse "$@"' analyse "$folder" "$set"
	results=()
	for ((i = 1; i <= count; i++)); do results+=("$folder/$set/$i.json"); done
	"$PHYLO" select-model summarize "${results[@]}" >"$folder/$set.strategies.tsv"
	"$PHYLO" select-model summarize "${results[@]}" --pairs >"$folder/$set.pairs.tsv"
	printf '# %s: the error of each strategy\n%s\n\n# %s: disagreement and Wilcoxon tests\n%s\n\n' \
		"$set" "$(<"$folder/$set.strategies.tsv")" "$set" "$(<"$folder/$set.pairs.tsv")"
done
