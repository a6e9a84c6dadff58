#!/bin/sh
# Runs one phylo command as a Slurm array of shards, and then gathers them:
#
#   workflow/sbatch/array.sh 20 phylo infer genes/ -B 1000 --prefix genes
#
# The result goes to the usual files under the prefix. Choose resources below, or
# with SBATCH_PARTITION, SBATCH_TIMELIMIT and sbatch's other variables.
set -eu
[ $# -ge 3 ] || { echo "usage: $0 SHARDS phylo COMMAND ARGUMENT..." >&2; exit 2; }
shards=$1
shift
threads=${THREADS:-2}
memory=${MEMORY:-2G}

array=$(sbatch --parsable --job-name=phylo-shard --array="1-$shards" --cpus-per-task="$threads" --mem="$memory" /dev/stdin "$@" <<'END'
#!/bin/sh
exec "$@" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT"
END
)

# With afterany, the last job also does whatever a shard that was killed left undone.
sbatch --parsable --job-name=phylo-gather --dependency="afterany:${array%%;*}" --cpus-per-task="$threads" --mem="$memory" /dev/stdin "$@" <<'END'
#!/bin/sh
exec "$@"
END
