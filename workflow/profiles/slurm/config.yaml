# For Snakemake 7. Set SBATCH_PARTITION and SBATCH_ACCOUNT if the cluster needs them.
cluster: >-
  mkdir -p results/logs &&
  sbatch --parsable --job-name=phylo-{rule} --output=results/logs/slurm-%j.out
  --cpus-per-task={threads} --mem={resources.mem_mb} --time={resources.runtime}
cluster-status: status.sh
cluster-cancel: scancel
default-resources: [runtime=720]
jobs: 100
retries: 2
latency-wait: 60
