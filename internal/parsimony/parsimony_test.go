package parsimony

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"phylo/internal/alignment"
	"phylo/internal/fixture"
	"phylo/internal/kernel"
	"phylo/internal/topology"
	"phylo/internal/tree"
)

// sankoff counts the changes at informative sites by dynamic programming over states.
func sankoff(t *topology.Tree, p *alignment.Patterns) (total int) {
	informative := (&Matrix{unique: make([]int, t.Taxa()), known: make([]int, t.Taxa())}).survey(p)
	for pattern, weight := range p.Weights {
		var costs func(a topology.Arc) []int // at the far end of a's branch
		costs = func(a topology.Arc) []int {
			own := make([]int, p.Alphabet.States)
			if t.IsTip(a) {
				for state := range own {
					own[state] = int(1 - p.Alphabet.Masks[p.Rows[a.Edge()][pattern]]>>state&1)
				}
				return own
			}
			left, right := t.Children(a)
			for _, child := range [][]int{costs(left), costs(right)} {
				for state, cost := range child {
					own[state] += cost
				}
			}
			for state, least := 0, slices.Min(own); state < len(own); state++ {
				own[state] = min(own[state], least+1)
			}
			return own
		}
		least, rest := math.MaxInt, costs(t.Top())
		for state, cost := range rest {
			if p.Alphabet.Masks[p.Rows[0][pattern]]>>state&1 == 1 {
				least = min(least, cost)
			}
		}
		if informative[pattern] {
			total += weight * least
		}
	}
	return total
}

func TestScoresAndRegraftsMatchSankoff(t *testing.T) {
	for _, model := range []string{"HKY{2}+FQ", "LG", "MK"} {
		d := fixture.Simulate(t, fixture.Recipe{Model: model, Taxa: 9, Sites: 70, MeanLength: 0.2, Seed: 1, Edit: fixture.Untidy})
		for _, isa := range kernel.Supported() {
			tr, rng := d.Topology(t), rand.New(rand.NewPCG(1, 1))
			s := NewScorer(NewMatrix(d.Parts, isa), tr, nil)
			for range 5 {
				fixture.RandomMove(tr, rng)
				score, subtree := s.Score(), topology.Edge(rng.IntN(tr.Edges())).Arc()
				require.Equal(t, sankoff(tr, d.Parts[0]), score)
				for _, r := range slices.Clone(s.Regrafts(subtree, Reach{Radius: 99, Slack: 9999})) {
					tr.Begin()
					tr.Move(subtree, r.Target.Edge())
					require.Equal(t, sankoff(tr, d.Parts[0])-score, int(r.Changes))
					tr.Undo()
				}
			}
		}
	}
}

// The guard must offer exactly the moves after which the constraint still holds.
func TestGuardOffersJustTheMovesThatKeepAConstraint(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: "JC", Taxa: 14, Sites: 60, MeanLength: 0.2, Seed: 2})
	m, refused := NewMatrix(d.Parts, kernel.Supported()[0]), 0
	for seed := range uint64(30) {
		rng := rand.New(rand.NewPCG(seed, 2))
		var free []string
		for _, taxon := range rng.Perm(14)[:rng.IntN(6)] {
			free = append(free, d.Taxa[taxon])
		}
		other := fixture.Simulate(t, fixture.Recipe{Model: "JC", Taxa: 14, Sites: 10, MeanLength: 1, Seed: 100 + seed}).True
		source := other.Without(free).Collapse(func(tree.Node) bool { return rng.IntN(3) == 0 })
		taxonOf, err := source.MatchTaxa(d.Taxa, false)
		require.NoError(t, err)
		c := topology.NewConstraint(source, taxonOf, 14)
		require.NotNil(t, c)
		s, err := Stepwise(t.Context(), m, 1, c, rng)
		require.NoError(t, err)
		require.NoError(t, s.Climb(t.Context(), Reach{Radius: 5, Slack: 5}, rng))
		tr := s.Tree()
		require.True(t, c.Allows(tr))

		unguarded, far := NewScorer(m, tr, nil), Reach{Radius: 99, Slack: 9999}
		for subtree := range topology.Arc(2 * tr.Edges()) {
			if tr.IsTip(subtree.Reverse()) {
				continue
			}
			var allowed, offered []topology.Edge
			for _, r := range unguarded.Regrafts(subtree, far) {
				tr.Begin()
				if tr.Move(subtree, r.Target.Edge()); c.Allows(tr) {
					allowed = append(allowed, r.Target.Edge())
				} else {
					refused++
				}
				tr.Undo()
			}
			for _, r := range s.Regrafts(subtree, far) {
				offered = append(offered, r.Target.Edge())
			}
			require.ElementsMatch(t, allowed, offered, "seed %d, subtree %d", seed, subtree)
		}
	}
	assert.Positive(t, refused)
}

func TestStepwiseFindsAClearTree(t *testing.T) {
	d := fixture.Simulate(t, fixture.Recipe{Model: "JC", Taxa: 12, Sites: 20000, MeanLength: 0.02, Seed: 3})
	rng := rand.New(rand.NewPCG(1, 3))
	s, err := Stepwise(t.Context(), NewMatrix(d.Parts, kernel.Supported()[0]), 1, nil, rng)
	require.NoError(t, err)
	require.NoError(t, s.Climb(t.Context(), Reach{Radius: 10, Slack: 20}, rng))
	assert.Equal(t, d.Topology(t).Fingerprint(), s.Tree().Fingerprint())
}
