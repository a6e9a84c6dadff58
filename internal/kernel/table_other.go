//go:build !amd64 && !arm64

package kernel

func assembled(ISA) []Set { return nil }

func assembledFitch(ISA) []Fitch { return nil }
