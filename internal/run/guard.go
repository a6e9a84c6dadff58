package run

import (
	"fmt"
	"runtime/debug"
)

// Panic is a panic that Guard turned into an error.
type Panic struct {
	Value any
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprintf("internal fault: %v", p.Value) }

// Guard calls f and returns a panic in it as a *Panic. Unguarded, a panic on
// any goroutine ends the program with the exit status that means bad input.
func Guard(f func() error) (err error) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case *Panic: // passed on from another goroutine
			err = value
		default:
			err = &Panic{Value: value, Stack: debug.Stack()}
		}
	}()
	return f()
}
