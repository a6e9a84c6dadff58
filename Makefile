# How many times `make bench` measures each benchmark.
COUNT ?= 3

.PHONY: build test lint generate bench bench-wide dist test-workflow

build:
	CGO_ENABLED=0 go build -buildvcs=auto -o phylo ./cmd/phylo

test:
	go test ./...

lint:
	@files=$$(gofmt -l .) && test -z "$$files" || { echo "gofmt would change: $$files"; exit 1; }
	go vet ./...
	golangci-lint run ./...

generate:
	go generate ./...

bench:
	go test ./bench -run '^$$' -bench '^BenchmarkInfer$$' -benchtime 1x -count $(COUNT)

# Peers are stopped once they have had PEER_LIMIT times phylo's CPU time.
PEER_LIMIT ?= 10

bench-wide:
	go test ./bench -run '^$$' -bench '^BenchmarkWide$$' -benchtime 1x -timeout 0 -peer-limit $(PEER_LIMIT)

# Without goreleaser on the path, micromamba fetches it from conda-forge.
GORELEASER ?= $(or $(shell command -v goreleaser),build/goreleaser/bin/goreleaser)

build/goreleaser/bin/goreleaser:
	@command -v micromamba >/dev/null || { echo "make dist needs goreleaser 2.6 or later, or micromamba to fetch it"; exit 1; }
	micromamba create -y -q -p "$(CURDIR)/build/goreleaser" --override-channels -c conda-forge goreleaser

dist: $(GORELEASER)
	rm -rf build/release
	VERSION=$$(sed -n 's/^version: //p' CITATION.cff) $(GORELEASER) release --snapshot --clean

# Needs Snakemake and Slurm's daemons, which it starts and stops; see the script.
test-workflow:
	workflow/test/run
