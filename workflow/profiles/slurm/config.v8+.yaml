# For Snakemake 8 and later, with snakemake-executor-plugin-cluster-generic.
# Set SBATCH_PARTITION and SBATCH_ACCOUNT if the cluster needs them.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  mkdir -p results/logs &&
  sbatch --parsable --job-name=phylo-{rule} --output=results/logs/slurm-%j.out
  --cpus-per-task={threads} --mem={resources.mem_mb} --time={resources.runtime}
cluster-generic-status-cmd: status.sh
cluster-generic-cancel-cmd: scancel
default-resources: [runtime=720]
jobs: 100
retries: 2
latency-wait: 60
