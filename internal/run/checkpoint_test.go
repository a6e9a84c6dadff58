package run

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFloatsComeBackExactly(t *testing.T) {
	want := []float64{math.Copysign(0, -1), math.SmallestNonzeroFloat64, math.MaxFloat64}
	for random := Stream(1, "floats", 0); len(want) < 5000; {
		if x := math.Float64frombits(random.Uint64()); !math.IsNaN(x) && !math.IsInf(x, 0) {
			want = append(want, x)
		}
	}
	r, _ := request(t)
	w := claim(t, r)
	require.NoError(t, w.Checkpoint.Store("an \"odd\"\nname", want))
	require.Error(t, w.Checkpoint.Store("infinite", math.Inf(-1)))
	require.NoError(t, w.Checkpoint.Flush())
	w.Close()

	w = claim(t, r)
	defer w.Close()
	var got []float64
	require.True(t, w.Checkpoint.Load("an \"odd\"\nname", &got))
	for i, x := range want {
		require.Equal(t, math.Float64bits(x), math.Float64bits(got[i]))
	}
	assert.False(t, w.Checkpoint.Load("infinite", &got))
}

func TestWhenCheckpointsAreWritten(t *testing.T) {
	stored := func(interval time.Duration) func() bool {
		r, _ := request(t)
		r.Interval = interval
		w := claim(t, r)
		t.Cleanup(w.Close)
		require.NoError(t, w.Checkpoint.Store("x", 1))
		return func() bool {
			_, values, _ := readCheckpoint(r.Prefix)
			return len(values) == 1
		}
	}
	assert.True(t, stored(0)())
	assert.False(t, stored(time.Hour)())
	assert.Eventually(t, stored(20*time.Millisecond), time.Minute, 5*time.Millisecond, "with no further Store")
}

func TestFailedWriteIsToldOnceAndTriedAgain(t *testing.T) {
	r, alerts := request(t)
	r.Interval = 0
	w := claim(t, r)
	defer w.Close()
	require.NoError(t, errors.Join(os.Remove(r.Prefix+".ckp"), os.Mkdir(r.Prefix+".ckp", 0o777)))
	require.NoError(t, errors.Join(w.Checkpoint.Store("x", 1), w.Checkpoint.Store("y", 2)))
	assert.Len(t, *alerts, 1)
	require.Error(t, w.Checkpoint.Flush())

	require.NoError(t, errors.Join(os.Remove(r.Prefix+".ckp"), w.Checkpoint.Flush()))
	_, values, err := readCheckpoint(r.Prefix)
	require.NoError(t, err)
	assert.Len(t, values, 2)
}

func TestFormatOneOpens(t *testing.T) {
	h, values, err := readCheckpoint(filepath.Join("testdata", "format1"))
	require.NoError(t, err)
	assert.Equal(t, Identity{{"--model", "GTR"}}, h.Identity)
	assert.Equal(t, map[string][]byte{"best": []byte(`{"LogL":-12.5}`), "start#0": []byte("[1,2]")}, values)
}

func TestDamageNeverChangesAValue(t *testing.T) {
	whole := []byte(get(t, "testdata/format1.ckp"))
	wantHeader, want, err := decodeCheckpoint(whole)
	require.NoError(t, err)
	check := func(data []byte) {
		if h, values, err := decodeCheckpoint(data); err == nil {
			require.Equal(t, want, values)
			require.Equal(t, wantHeader, h)
		}
	}
	for i := range whole {
		check(whole[:i])
		for bit := range 8 {
			flipped := bytes.Clone(whole)
			flipped[i] ^= 1 << bit
			check(flipped)
		}
	}
}

func FuzzCheckpoint(f *testing.F) {
	seed, err := os.ReadFile("testdata/format1.ckp")
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		h, values, err := decodeCheckpoint(data)
		if err != nil {
			return
		}
		var again bytes.Buffer
		require.NoError(t, encodeCheckpoint(&again, *h, values))
		_, same, err := decodeCheckpoint(again.Bytes())
		require.NoError(t, err)
		require.Equal(t, values, same)
	})
}

func TestTasksKeepOrderAndSkipWhatIsStored(t *testing.T) {
	for _, workers := range []int{0, 1, 3, 100} {
		var calls atomic.Int64
		square := func(_ context.Context, task int) (int, error) {
			calls.Add(1)
			return task * task, nil
		}
		c := MemoryCheckpoint()
		for _, checkpoint := range []*Checkpoint{nil, c} {
			got, err := Tasks(t.Context(), checkpoint, "square", 2, 5, workers, square)
			require.NoError(t, err)
			assert.Equal(t, []int{4, 9, 16}, got)
		}
		got, err := Tasks(t.Context(), c, "square", 0, 6, workers, square)
		require.NoError(t, err)
		assert.Equal(t, []int{0, 1, 4, 9, 16, 25}, got)
		assert.EqualValues(t, 9, calls.Load())

		require.NoError(t, c.Store("squares", 1))
		c.Forget("square")
		assert.Equal(t, 1, c.Len())
	}
}

func TestTasksStop(t *testing.T) {
	failure := errors.New("failure")
	c := MemoryCheckpoint()
	_, err := Tasks(t.Context(), c, "x", 0, 1000, 2, func(ctx context.Context, task int) (int, error) {
		if task == 1 {
			return 0, failure
		}
		<-ctx.Done() // cut short, though it does not say so
		return 0, nil
	})
	assert.Equal(t, failure, err)
	assert.Zero(t, c.Len())

	_, err = Tasks(t.Context(), c, "x", 0, 10, 4, func(context.Context, int) (int, error) { panic("oops") })
	assert.ErrorAs(t, err, new(*Panic))
}

func TestStreamsAreFixedAndIndependent(t *testing.T) {
	assert.Equal(t, Stream(1, "start", 3).Uint64(), Stream(1, "start", 3).Uint64())
	// The first draws of neighbouring tasks are as uniform as one stream's:
	// 37.7 is the 0.999 quantile of chi-squared with 15 degrees of freedom.
	for name, first := range map[string]func(i int) int{
		"index": func(i int) int { return Stream(1, "a", i).IntN(16) },
		"seed":  func(i int) int { return Stream(uint64(i), "a", 0).IntN(16) },
		"name":  func(i int) int { return Stream(1, strconv.Itoa(i), 0).IntN(16) },
	} {
		var counts [16]float64
		for i := range 1600 {
			counts[first(i)]++
		}
		chiSquared := 0.0
		for _, count := range counts {
			chiSquared += (count - 100) * (count - 100) / 100
		}
		assert.Less(t, chiSquared, 37.7, name)
	}
}
