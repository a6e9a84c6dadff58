//go:build !linux && !darwin && !freebsd

package crossval

import "time"

// threadTime reads the wall clock, where there is no clock for a thread.
func threadTime() time.Duration { return time.Duration(time.Now().UnixNano()) }
