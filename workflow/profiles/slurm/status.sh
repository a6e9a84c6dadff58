#!/bin/sh
# Tells Snakemake how a job stands, so that one which Slurm killed is tried again.
job=${1%%;*}
answer=$(squeue --noheader --states=all --jobs="$job" --format=%T 2>&1) ||
  case $answer in
    # The queue forgets a job some minutes after it ends.
    *"Invalid job id"*) answer=$(sacct --noheader --allocations --parsable2 --jobs="$job" --format=State 2>/dev/null) ;;
    *) answer=UNREACHABLE ;;
  esac
case $answer in
  COMPLETED) echo success ;;
  "" | BOOT_FAIL* | CANCELLED* | DEADLINE* | FAILED* | NODE_FAIL* | OUT_OF_MEMORY* | PREEMPTED* | TIMEOUT*) echo failed ;;
  *) echo running ;;
esac
