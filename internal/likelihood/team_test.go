package likelihood

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTeamDoesEachItemOnceAndOneAtATimeOnEachThread(t *testing.T) {
	team := newTeam(7)
	for round := range 2000 {
		threads, items := 1+round%7, round%41
		counts, busy := make([]int, items), make([]atomic.Bool, threads)
		team.each(threads, items, func(thread, item int) {
			if busy[thread].CompareAndSwap(false, true) {
				counts[item]++
				busy[thread].Store(false)
			}
		})
		require.Equal(t, slices.Repeat([]int{1}, items), counts)
	}
}
