# Exit status 3 says that some loci failed. The status table names them, and the rest go on.


checkpoint check:
    input:
        data,
    output:
        "results/{analysis}/check.json",
    log:
        "results/logs/{analysis}.check.log",
    params:
        reading=reading,
    resources:
        mem_mb=lambda wildcards, input, attempt: attempt * (500 + int(10 * max(Path(p).stat().st_size for p in input) / 1e6)),
    shell:
        "{PHYLO:q} check {params.reading:q} --json -T 1 > {output:q} 2> {log:q} || [ $? -eq 3 ]"


# A shard's checkpoint is no output of the rule, so a job that is tried again resumes from it.
rule shard:
    input:
        sizes_file,
    output:
        touch(f"results/{{analysis}}/done/{{shard}}-of-{SHARDS}"),
    log:
        "results/logs/{analysis}.shard-{shard}.log",
    params:
        command=command,
    threads: job_threads
    resources:
        mem_mb=job_memory,
    shell:
        "{params.command:q} --shard {wildcards.shard}/{SHARDS} -T {threads} 2> {log:q}"


rule gather:
    input:
        sizes_file,
        expand("results/{{analysis}}/done/{shard}-of-{shards}", shard=range(1, SHARDS + 1), shards=SHARDS),
    output:
        "results/{analysis}.{extension}",
    log:
        "results/logs/{analysis}.{extension}.log",
    params:
        command=command,
    threads: job_threads
    resources:
        mem_mb=job_memory,
    shell:
        "{params.command:q} -T {threads} > {output:q} 2> {log:q} || [ $? -eq 3 ]"
