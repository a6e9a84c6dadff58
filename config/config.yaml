# The program, if it is not on the path.
phylo: phylo
# The number of jobs that each analysis is divided into.
shards: 3
# The most threads that one job may ask for.
max_threads: 8

# An analysis without an input is left out. Flags that say how to read the
# input (-p, --type, --names) go in `reading`, and all others in `options`.
gene_trees:
  input: testdata  # a folder of alignments, or a list file
  reading: ""
  options: -B 1000

crossval:
  input: testdata/example.fasta  # an alignment, a folder or a list file
  reading: ""
  options: --search spr,spr+kh-mult

merge:
  input: testdata/dna-200.fasta
  reading: ""
  options: --max-size 50
