package cli

import (
	"errors"

	"golang.org/x/sys/windows"
)

// isClosedPipe reports whether err says that the reader of our output has left.
func isClosedPipe(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}
