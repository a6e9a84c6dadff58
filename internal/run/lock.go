package run

import (
	"errors"
	"io/fs"
	"os"
	"runtime"

	"github.com/gofrs/flock"
)

var (
	errLocked  = errors.New("locked")
	errNoLocks = errors.New("the file system has no locks")
)

// lock takes the system's lock on a file, which it makes if need be. The system
// lets go when the process dies, so a file left by a killed run means nothing.
// Several may hold a shared lock at once, so they leave its file behind.
func lock(path string, shared bool) (unlock func(), err error) {
	for {
		// NFS grants an exclusive lock only on a file that is open for writing.
		file := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
		try := file.TryLock
		if shared {
			try = file.TryRLock
		}
		locked, err := try()
		if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen {
			return nil, reason(err)
		}
		if err != nil {
			_ = os.Remove(path)
			return nil, errNoLocks
		}
		if !locked {
			return nil, errLocked
		}
		held, err := file.Stat()
		if err != nil {
			return nil, errors.Join(err, file.Unlock())
		}
		// The last holder may have removed the file after we opened it.
		if named, err := os.Stat(path); err == nil && os.SameFile(held, named) {
			if shared {
				return func() { _ = file.Unlock() }, nil
			}
			return func() { release(file) }, nil
		}
		_ = file.Unlock()
	}
}

// release removes the lock file in the order that no other run can slip into:
// while it is held, except on Windows, which removes no file that is open.
func release(file *flock.Flock) {
	if runtime.GOOS == "windows" {
		_ = file.Unlock()
		_ = os.Remove(file.Path())
		return
	}
	_ = os.Remove(file.Path())
	_ = file.Unlock()
}
