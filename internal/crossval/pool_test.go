package crossval

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/fault"
)

func TestWindows(t *testing.T) {
	for points, want := range map[int][]int{1: {1, 1, 1, 1}, 2: {2, 2, 2, 2}, 10: {2, 2, 2, 3}, 30: {2, 3, 6, 9}, 31: {2, 4, 7, 10}} {
		for i, w := range Windows() {
			assert.Len(t, w.Of(make([]float64, points)), want[i], "%s of %d", w.Name, points)
		}
	}
}

// curvesWith returns curves of two points, with so many falling, rising and nearly level.
func curvesWith(falling, rising, level int) [][]float64 {
	return slices.Concat(slices.Repeat([][]float64{{0, -1}}, falling), slices.Repeat([][]float64{{0, 0.1}}, rising), slices.Repeat([][]float64{{0, 0.099}}, level))
}

func TestTrendsOfThePapersExamples(t *testing.T) {
	for _, c := range []struct {
		curves [][]float64
		p      float64
		want   Direction
	}{
		{curvesWith(8, 1, 1), 10.0 / 512, Negative}, {curvesWith(7, 2, 1), 46.0 / 512, NonSignificant},
		{curvesWith(0, 5, 5), 1.0 / 32, Positive}, {curvesWith(4, 0, 6), 1.0 / 16, NonSignificant}, {curvesWith(0, 0, 10), 1, NonSignificant},
	} {
		trend := Trends(c.curves, 0.1)[0]
		assert.InDelta(t, c.p, trend.P, 1e-12)
		assert.Equal(t, c.want, trend.Direction)
		assert.Zero(t, trend.Slopes[9])
	}
	assert.Equal(t, 1, Trends([][]float64{slices.Repeat([]float64{0.1}, 70)}, 0)[3].Zero, "rounding is no slope")
}

// result is the JSON of some splits of a study, numbered from first.
func result(t testing.TB, name, kind string, difficulty float64, first int, curves [][]float64) string {
	var splits []Curves
	for i, curve := range curves {
		splits = append(splits, Curves{Number: first + i, Test: curve})
	}
	s := NewStudy(Subject{Alignment: name, Digest: name, Type: kind}, "spr", Given(&difficulty), DefaultThresholds(), splits)
	text, err := json.Marshal(map[string]any{"studies": []Study{s}})
	require.NoError(t, err)
	return string(text)
}

func TestPoolJoinsSplitsAndCountsTrends(t *testing.T) {
	var pool Pool
	for _, text := range []string{
		result(t, "a", "dna", 0.1, 4, curvesWith(3, 0, 0)) + result(t, "a", "dna", 0.1, 1, curvesWith(4, 0, 0)),
		result(t, "b", "dna", 0.8, 1, curvesWith(0, 6, 0)),
		result(t, "c", "protein", 0.2, 1, curvesWith(3, 3, 0)),
		result(t, "too few", "dna", 0.2, 1, curvesWith(3, 0, 0)),
	} {
		require.NoError(t, pool.Read("file", text))
	}
	assert.Equal(t, 1, pool.Repeats)
	counts := map[[2]string][4]int{}
	for _, tally := range Summarise(pool.Studies()) {
		if tally.Window == "20%" {
			counts[[2]string{tally.Type, tally.Difficulty}] = [4]int{tally.Studies, tally.Positive, tally.NonSignificant, tally.Negative}
		}
	}
	assert.Equal(t, map[[2]string][4]int{
		{All, All}: {3, 1, 1, 1}, {All, "easy"}: {2, 0, 1, 1}, {All, "hard"}: {1, 1, 0, 0},
		{"dna", All}: {2, 1, 0, 1}, {"dna", "easy"}: {1, 0, 0, 1}, {"dna", "hard"}: {1, 1, 0, 0},
		{"protein", All}: {1, 0, 1, 0}, {"protein", "easy"}: {1, 0, 1, 0},
	}, counts)
	assert.ErrorContains(t, pool.Read("file", result(t, "b", "dna", 0.8, 1, curvesWith(1, 0, 0))), "a different curve for split 1")
}

func FuzzPool(f *testing.F) {
	for _, text := range []string{result(f, "a", "dna", 0.1, 1, curvesWith(5, 1, 1)), "", "{}", "[1]", `{"studies":[null,{"splits":[{"test":[1e308,-1e308]}]}]}`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var pool Pool
		if err := pool.Read("file", text); err != nil {
			require.True(t, fault.IsInput(err), err)
			return
		}
		studies := pool.Studies()
		_, err := json.Marshal([]any{studies, Summarise(studies)})
		require.NoError(t, err)
	})
}
