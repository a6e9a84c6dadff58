package cli

import (
	"errors"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"phylo/internal/fault"
)

// threadsFlag is a thread count, with 0 for as many as are allowed.
type threadsFlag int

func (f *threadsFlag) Type() string   { return "number" }
func (f *threadsFlag) String() string { return strconv.Itoa(int(*f)) }

func (f *threadsFlag) Set(s string) error {
	if strings.EqualFold(s, "auto") {
		s = "0"
	}
	n, err := strconv.Atoi(s)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return errors.New("give a whole number, or auto")
	}
	*f = threadsFlag(max(n, 0))
	return nil
}

// settleThreads turns the ceiling that -T gave into the number to use.
func (a *app) settleThreads() {
	allowed, by := allowedThreads()
	if a.threads > allowed {
		a.console.Notef("Using %d of the %d threads asked for: %s allows no more.", allowed, a.threads, by)
	}
	if a.threads == 0 || a.threads > allowed {
		a.threads = allowed
	}
}

// allowedThreads returns how many threads may run at once, and who says so.
func allowedThreads() (n int, by string) {
	// The runtime has already taken affinity and the cgroup's quota into account.
	n, by = runtime.GOMAXPROCS(0), "this system"
	for _, name := range []string{"SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"} {
		if granted, err := strconv.Atoi(os.Getenv(name)); err == nil && granted > 0 && granted < n {
			n, by = granted, "Slurm ("+name+")"
		}
	}
	return n, by
}

// memoryFlag is a size in bytes, with 0 for no cap.
type memoryFlag int64

func (f *memoryFlag) Type() string   { return "size" }
func (f *memoryFlag) String() string { return strconv.FormatInt(int64(*f), 10) }

func (f *memoryFlag) Set(s string) error {
	// The lower bound catches a forgotten unit, and a decimal comma would be
	// dropped as a thousands separator.
	size, err := humanize.ParseBytes(s)
	if err != nil || size < humanize.MByte || size > math.MaxInt64 || strings.Contains(s, ",") {
		return errors.New("give a size of 1M or more with its unit, such as 500M, 1.5G or 16GiB")
	}
	*f = memoryFlag(size)
	return nil
}

// allowedMemory returns how many bytes may be used, and who says so.
func (a *app) allowedMemory() (bytes int64, by string) {
	if a.memory > 0 {
		return a.memory, "--memory"
	}
	bytes = math.MaxInt64
	consider := func(name string, limit uint64, err error) {
		if err == nil && limit > 0 && limit < uint64(bytes) {
			bytes, by = int64(limit), name
		}
	}
	limit, err := memlimit.FromSystem()
	consider("this machine", limit, err)
	limit, err = memlimit.FromCgroup()
	consider("the cgroup", limit, err)
	limit, err = ulimitBytes()
	consider("ulimit", limit, err)
	limit, err = strconv.ParseUint(os.Getenv("SLURM_MEM_PER_NODE"), 10, 32)
	consider("Slurm", limit*humanize.MiByte, err)
	return bytes, by
}

// requireMemory refuses, before it starts, a job that needs more than is allowed.
func (a *app) requireMemory(needed int64) error {
	allowed, by := a.allowedMemory()
	if a.member != nil {
		a.member.needed = max(a.member.needed, needed)
	}
	if needed <= allowed {
		return nil
	}
	return fault.Input("this job needs about %s of memory, but %s allows %s; allow it more, or analyse fewer taxa or sites",
		humanize.Bytes(roundedUp(needed)), by, humanize.Bytes(uint64(allowed)))
}

// roundedUp keeps two digits, so that the memory which a message names is enough to ask for.
func roundedUp(bytes int64) uint64 {
	unit := int64(1)
	for bytes > 100*unit {
		unit *= 10
	}
	return uint64((bytes + unit - 1) / unit * unit)
}

// limitRuntime makes the garbage collector, too, keep to the threads and the memory allowed.
func (a *app) limitRuntime() {
	runtime.GOMAXPROCS(a.threads)
	allowed, _ := a.allowedMemory()
	debug.SetMemoryLimit(allowed)
}
