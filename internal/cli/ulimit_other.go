//go:build !linux

package cli

import "errors"

func ulimitBytes() (uint64, error) { return 0, errors.ErrUnsupported }
