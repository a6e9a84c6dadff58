package cli

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// ulimitBytes returns the memory that ulimit -v and -d leave, as some batch systems set them.
var ulimitBytes = sync.OnceValues(func() (uint64, error) {
	var space, data unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_AS, &space); err != nil {
		return 0, err
	}
	if err := unix.Getrlimit(unix.RLIMIT_DATA, &data); err != nil || space.Cur == unix.RLIM_INFINITY {
		return data.Cur, err
	}
	// The runtime has reserved hundreds of megabytes of addresses that hold no data.
	var mapped, resident uint64
	statm, err := os.ReadFile("/proc/self/statm")
	if err == nil {
		_, err = fmt.Sscan(string(statm), &mapped, &resident)
	}
	const arena = 64 << 20 // of which the heap can still use the first
	reserved := (mapped-resident)*uint64(os.Getpagesize()) - arena
	return min(data.Cur, space.Cur-min(reserved, space.Cur)), err
})
