//go:build !windows

package cli

import (
	"errors"
	"syscall"
)

// isClosedPipe reports whether err says that the reader of our output has left.
func isClosedPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }
