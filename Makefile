# How many times `make bench` measures each benchmark.
COUNT ?= 3

.PHONY: build test lint generate bench

build:
	go build -o phylo ./cmd/phylo

test:
	go test ./...

lint:
	@files=$$(gofmt -l .) && test -z "$$files" || { echo "gofmt would change: $$files"; exit 1; }
	go vet ./...
	golangci-lint run ./...

generate:
	go generate ./...

bench:
	go test ./bench -run '^$$' -bench . -benchtime 1x -count $(COUNT)
