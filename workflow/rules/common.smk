import json
import shlex
from collections import namedtuple
from pathlib import Path

Analysis = namedtuple("Analysis", "command extension")
ANALYSES = {
    "gene_trees": Analysis("infer", "nwk"),
    "crossval": Analysis("crossval", "tsv"),
    "merge": Analysis("merge", "nwk"),
}
PHYLO = config.get("phylo", "phylo")
SHARDS = int(config.get("shards", 1))
MAX_THREADS = int(config.get("max_threads", 8))


wildcard_constraints:
    analysis="|".join(ANALYSES),
    extension="nwk|tsv",
    shard=r"\d+",


def wanted():
    return [name for name in ANALYSES if (config.get(name) or {}).get("input")]


def data(wildcards):
    """The input and, for a folder, each file in it, so that a changed locus is noticed."""
    path = Path(config[wildcards.analysis]["input"])
    return [str(p) for p in [path, *sorted(path.glob("[!.]*"))]]


def reading(wildcards):
    settings = config[wildcards.analysis]
    return [str(settings["input"]), *shlex.split(settings.get("reading") or "")]


def command(wildcards):
    """The command line that the shards and the job that gathers them have in common."""
    name = wildcards.analysis
    options = shlex.split(config[name].get("options") or "")
    return [PHYLO, ANALYSES[name].command, *reading(wildcards), *options, "--prefix", f"results/{name}/"]


def sizes_file(wildcards):
    return checkpoints.check.get(analysis=wildcards.analysis).output[0]


def sizes(wildcards):
    """What phylo check found of each sound alignment."""
    with open(sizes_file(wildcards)) as file:
        result = json.load(file)
    return [locus for locus in result.get("loci", [result]) if "memory_bytes" in locus]


def job_threads(wildcards):
    """A shard's loci run side by side, so a job can use the threads of them all."""
    useful = sum(locus["threads"] for locus in sizes(wildcards))
    if len(sizes(wildcards)) > 1:
        useful //= SHARDS
    return max(1, min(useful, MAX_THREADS))


def job_memory(wildcards, threads, attempt):
    """A search of the largest alignment on each thread, half as much again, and the results."""
    loci = sizes(wildcards)
    searches = threads * max((locus["memory_bytes"] for locus in loci), default=0)
    results = 1000 * sum(locus["taxa"] for locus in loci)
    return attempt * (200 + int((1.5 * searches + results) / 1e6))
