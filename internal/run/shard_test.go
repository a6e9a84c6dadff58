package run

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func shardRequest(t *testing.T) Request {
	return Request{Prefix: filepath.Join(t.TempDir(), "run"), Identity: Identity{}.With("job", 1), Interval: time.Hour, Alertf: t.Errorf}
}

func TestGatheringDoesOnlyWhatNoShardDid(t *testing.T) {
	r := shardRequest(t)
	var done []int
	squares := func(shard Shard) ([]int, error) {
		r.Shard, done = shard, nil
		w, err := Claim(r)
		require.NoError(t, err)
		defer w.Close()
		defer func() { require.NoError(t, w.Checkpoint.Flush()) }()
		return Spread(t.Context(), w.Checkpoint, "squares", 0, 7, 1, func(_ context.Context, i int) (int, error) {
			done = append(done, i)
			return i * i, nil
		})
	}
	for _, step := range []struct {
		shard Shard
		tasks []int
	}{{Shard{1, 3}, []int{0, 3, 6}}, {Shard{1, 3}, nil}, {Shard{3, 3}, []int{2, 5}}} {
		_, err := squares(step.shard)
		require.ErrorIs(t, err, ErrShardDone)
		assert.Equal(t, step.tasks, done)
	}
	all, err := squares(Shard{})
	require.NoError(t, err)
	assert.Equal(t, []int{0, 1, 4, 9, 16, 25, 36}, all)
	assert.Equal(t, []int{1, 4}, done)
}

func TestOnlyDifferentShardsShareAPrefix(t *testing.T) {
	t.Parallel()
	r := shardRequest(t)
	for _, shard := range []Shard{{1, 2}, {2, 2}} {
		r.Shard = shard
		w, err := Claim(r)
		require.NoError(t, err)
		t.Cleanup(w.Close)
	}
	for _, r.Shard = range []Shard{{2, 2}, {}} {
		_, err := Claim(r)
		assert.ErrorContains(t, err, "is running")
	}
}

func TestNestedCheckpointsAreSavedUntilDone(t *testing.T) {
	r := shardRequest(t)
	for _, want := range []int{0, 5, 0} {
		w, err := Claim(r)
		require.NoError(t, err)
		nested, done := w.Checkpoint.Nested("locus")
		got := 0
		nested.Load("step", &got)
		assert.Equal(t, want, got)
		require.NoError(t, nested.Store("step", 5))
		assert.False(t, w.Checkpoint.Load("step", &got))
		if want == 5 {
			done()
		}
		require.NoError(t, w.Checkpoint.Flush())
		w.Close()
	}
}
