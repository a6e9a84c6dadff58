// Package fault tells mistakes in a user's input or usage from faults of the
// program or the system. The former end the program with exit status 2.
package fault

import (
	"errors"
	"fmt"
)

type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// Input formats an error, as fmt.Errorf does, and marks it as the user's to mend.
func Input(format string, args ...any) error {
	return inputError{fmt.Errorf(format, args...)}
}

// At is Input for a place in a file. A line of 0 means the file as a whole.
func At(file string, line int, format string, args ...any) error {
	if line == 0 {
		return Input("%s: %w", file, fmt.Errorf(format, args...))
	}
	return Input("%s, line %d: %w", file, line, fmt.Errorf(format, args...))
}

// IsInput reports whether err or any error that it wraps was made by this package.
func IsInput(err error) bool {
	return errors.As(err, new(inputError))
}
