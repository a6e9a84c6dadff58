package run

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fault"
)

// request returns a request for an explicit prefix in a new folder, and the
// alerts that it will give.
func request(t *testing.T) (Request, *[]string) {
	alerts := new([]string)
	return Request{
		Prefix:   filepath.Join(t.TempDir(), "out"),
		Explicit: true,
		Identity: Identity{}.With("--model", "GTR").With("--outgroup", "caf\xe9"),
		Outputs:  []string{".treefile"},
		Interval: time.Hour,
		Alertf:   func(format string, args ...any) { *alerts = append(*alerts, fmt.Sprintf(format, args...)) },
	}, alerts
}

func claim(t *testing.T, r Request) *Workspace {
	t.Helper()
	w, err := Claim(r)
	require.NoError(t, err)
	return w
}

func refused(t *testing.T, r Request, phrase string) {
	t.Helper()
	_, err := Claim(r)
	require.ErrorContains(t, err, phrase)
	assert.True(t, fault.IsInput(err))
}

func put(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(content), 0o666))
}

func get(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestIdentityDifferences(t *testing.T) {
	digest := func(s string) string { return Digest(func(w io.Writer) { _, _ = io.WriteString(w, s) }) }
	assert.Equal(t, "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", digest("abc"), "FIPS 180-4")

	was := Identity{}.With("data", digest("A")).With("-B", 1000).With("tree", digest("T"))
	is := Identity{}.With("data", digest("C")).With("-B", 100).With("-o", "Mus")
	assert.Equal(t, []string{
		"data has changed", "-B was 1000, and is now 100", "-o was not given, and is now Mus", "tree was given, and is now not given",
	}, is.differences(was))
	assert.Empty(t, was.With("-g", "").differences(was))
	assert.Equal(t, was.shortHash(), was.With("-g", "").shortHash())
}

func TestLiveRunsCannotSharePrefix(t *testing.T) {
	t.Parallel()
	r, _ := request(t)
	live := claim(t, r)
	refused(t, r, "the same analysis is running")

	other := r
	other.Identity, other.Redo = r.Identity.With("-B", 1000), true
	refused(t, other, "another run is using")
	live.Close()
	claim(t, other).Close()
	assert.NoFileExists(t, r.Prefix+".lock")
}

func TestSimultaneousAnalysesGetTheirOwnPrefixes(t *testing.T) {
	r, _ := request(t)
	r.Explicit = false
	claimAll := func() []string {
		prefixes := make([]string, 8)
		var all sync.WaitGroup
		for i := range prefixes {
			all.Go(func() {
				own := r
				own.Identity = r.Identity.With("--seed", i)
				if w, err := Claim(own); assert.NoError(t, err) {
					prefixes[i] = w.Prefix
					w.Close()
				}
			})
		}
		all.Wait()
		return prefixes
	}
	prefixes := claimAll()
	distinct := map[string]bool{}
	for _, prefix := range prefixes {
		distinct[prefix] = true
	}
	assert.Len(t, distinct, len(prefixes))
	assert.Contains(t, prefixes, r.Prefix)
	require.NoError(t, os.Remove(r.Prefix+".ckp"))
	assert.Equal(t, prefixes, claimAll(), "each finds its own again")
}

func TestLockExcludes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	var holders, held atomic.Int64
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 500 {
				if unlock, err := lock(path, false); err == nil {
					assert.EqualValues(t, 1, holders.Add(1))
					held.Add(1)
					runtime.Gosched()
					holders.Add(-1)
					unlock()
				}
			}
		})
	}
	all.Wait()
	assert.Positive(t, held.Load())
}

func TestOtherProgramsFilesAreSpared(t *testing.T) {
	r, _ := request(t)
	put(t, r.Prefix+".treefile", "(a,b,c);")
	refused(t, r, "out.treefile exists")

	r.Explicit = false
	w := claim(t, r)
	assert.Regexp(t, `out-[0-9a-f]{8}$`, w.Prefix)
	w.Close()

	r.Explicit = true
	put(t, r.Prefix+".treefile", "") // as a shell's > leaves it
	claim(t, r).Close()
}

func TestRedoRemovesTheOldResult(t *testing.T) {
	r, _ := request(t)
	r.Outputs = []string{".ufboot", ".start"}
	claim(t, r).Close()
	for _, suffix := range []string{".ufboot", ".start", ".notes", ".notes.tmp-01234567", ".ckp.tmp-01234567"} {
		put(t, r.Prefix+suffix, "old")
	}
	r.Outputs, r.Inputs, r.Redo = nil, []string{r.Prefix + ".start"}, true
	claim(t, r).Close()
	left, err := filepath.Glob(r.Prefix + "*")
	require.NoError(t, err)
	assert.Equal(t, []string{r.Prefix + ".ckp", r.Prefix + ".notes", r.Prefix + ".notes.tmp-01234567", r.Prefix + ".start"}, left)
}

func TestDamagedCheckpointIsSetAside(t *testing.T) {
	r, alerts := request(t)
	w := claim(t, r)
	require.NoError(t, w.Checkpoint.Conclude("x", 12345))
	w.Close()
	put(t, r.Prefix+".treefile", "(a,b,c);")
	whole := get(t, r.Prefix+".ckp")
	put(t, r.Prefix+".ckp", whole[:len(whole)-3])

	other := r
	other.Identity = r.Identity.With("-B", 1000)
	refused(t, other, "different analysis")

	w = claim(t, r)
	assert.Zero(t, w.Checkpoint.Len())
	w.Close()
	require.Len(t, *alerts, 1)
	assert.Contains(t, (*alerts)[0], "damaged")
	assert.Equal(t, whole[:len(whole)-3], get(t, r.Prefix+".ckp.damaged"))

	put(t, r.Prefix+".ckp", "phylo checkpoint 2\n")
	refused(t, r, "another version")
}

func TestUnwritablePrefix(t *testing.T) {
	r, _ := request(t)
	put(t, r.Prefix, "a file, not a folder")
	r.Prefix = filepath.Join(r.Prefix, "out")
	refused(t, r, "--no-files")
	assert.False(t, fault.IsInput(cannotWrite("out", syscall.ENOSPC)))

	if os.Geteuid() <= 0 {
		t.Skip("permissions do not stop this user")
	}
	r, _ = request(t)
	require.NoError(t, os.Chmod(filepath.Dir(r.Prefix), 0o555))
	refused(t, r, "permission denied")
}

func TestFilesAppearWholeOrNotAtAll(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "out")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	err := WriteWith(path, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<20))
		assert.Equal(t, "old", get(t, path))
		return errors.New("gave up")
	})
	require.ErrorContains(t, err, "gave up")
	assert.Equal(t, "old", get(t, path))
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Len(t, entries, 1)

	link := filepath.Join(folder, "link")
	if os.Symlink(path, link) != nil {
		t.Skip("no symbolic links here")
	}
	require.NoError(t, WriteFile(link, []byte("new")))
	assert.Equal(t, "new", get(t, path))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	assert.True(t, fault.IsInput(WriteOutput(link, []string{path}, nil)))
}

func TestDescriptorsAreWrittenNotReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "all")
	put(t, path, "old ")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0) // as a shell's >> does
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	descriptor := fmt.Sprint("/dev/fd/", file.Fd())
	if _, err := os.Stat(descriptor); err != nil {
		t.Skip("this system has no /dev/fd")
	}
	require.NoError(t, WriteFile(descriptor, []byte("new")))
	assert.Equal(t, "old new", get(t, path))
}
