package mcmc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"phylo/internal/branchwise"
	"phylo/internal/models"
	"phylo/internal/split"
	"phylo/internal/topology"
)

const (
	startStep    = 0.2
	targetChance = 0.8
	// largestCoupled is the longest vector whose correlations are worth learning.
	largestCoupled = 6
	// leastSeen is the fewest generations from which to learn them.
	leastSeen = 20
)

// tuning is what the dynamics know of the scale of each value. It changes only
// during burn-in. Along a trajectory the directions must be constant, so they depend on
// these typical values, the topology and the classes, and on nothing else.
type tuning struct {
	Step    float64
	Adapted int // times, since the directions last changed
	// Lengths has a typical length for each split that was seen. Others are taken to be short.
	Lengths map[split.Key]float64
	// Vectors has a typical vector for each partition and aspect, and Shares the partitions' shares.
	Vectors [][models.Aspects]typicalVectors
	Shares  []float64
	// Factor holds the columns of a root of the covariance of the coupled values, if that is known.
	Factor [][]float64
	// Seen holds the coupled values in each generation since Factor was made.
	Seen [][]float64
}

type typicalVectors struct {
	Mean           []float64
	Concentrations [2]float64
}

// clone shares all that is replaced and never modified.
func (t tuning) clone() tuning {
	t.Seen = slices.Clip(t.Seen)
	return t
}

func (t *tuning) adaptStep(chance float64) {
	t.Adapted++
	t.Step = min(t.Step*math.Exp((chance-targetChance)*2/float64(t.Adapted+3)), 1)
	t.Step = max(t.Step, 1e-4)
}

// warm runs one of the generations, counted from 1, of a warm-up. Each window of
// adaptation is twice as long as the last, and a sixth is left for the step to settle.
func (c *chain) warm(generation, total int) {
	if c.generation(true); generation <= total*5/6 {
		c.observe()
	}
	for end := total * 5 / 6; end >= 8; end /= 2 {
		if generation == end {
			c.retune()
		}
	}
}

// observe notes the coupled values for the next retune.
func (c *chain) observe() {
	t := c.newTrajectory()
	var seen []float64
	for _, own := range t.coupled() {
		seen = append(seen, *own.value)
	}
	c.tuning.Seen = append(c.tuning.Seen, append(seen, math.Log(floats.Sum(c.Lengths()))))
}

// retune takes the present state as typical, and learns from what has been seen.
func (c *chain) retune() {
	own := &c.tuning
	own.Adapted, own.Lengths, own.Vectors = 0, map[split.Key]float64{}, nil
	for edge, key := range c.Splits() {
		own.Lengths[key] = c.Length(topology.Edge(edge), 0)
	}
	for i := range c.Parts {
		var typical [models.Aspects]typicalVectors
		for aspect := range typical {
			typical[aspect] = typicalVectors{towardsEven(c.Mean(i, models.Aspect(aspect)), c.power*c.Sites(i)), c.Parts[i].Vectors[aspect].Concentrations}
		}
		own.Vectors = append(own.Vectors, typical)
	}
	if c.Shares != nil {
		own.Shares = branchwise.Simplex(nil, c.Shares)
	}
	if len(own.Seen) >= leastSeen {
		own.Factor = covarianceRoot(own.Seen)
	}
	own.Seen = nil
}

// towardsEven allows for a vector that rests on few counts being elsewhere next time.
func towardsEven(vector []float64, counts float64) []float64 {
	const doubt = 5
	for j, x := range vector {
		vector[j] = (counts*x + doubt) / (counts + doubt*float64(len(vector)))
	}
	return vector
}

// covarianceRoot returns the columns of a Cholesky factor. With few rows for their
// length, the correlations are drawn towards 0.
func covarianceRoot(rows [][]float64) (columns [][]float64) {
	n := len(rows[0])
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, mat.NewDense(len(rows), n, slices.Concat(rows...)), nil)
	trust := float64(len(rows)) / float64(len(rows)+n)
	for i := range n {
		for j := range i {
			covariance.SetSym(i, j, trust*covariance.At(i, j))
		}
		covariance.SetSym(i, i, covariance.At(i, i)+1e-8)
	}
	var factor mat.Cholesky
	if !factor.Factorize(&covariance) {
		return nil
	}
	var lower mat.TriDense
	factor.LTo(&lower)
	for j := range n {
		columns = append(columns, mat.Col(nil, j, &lower))
	}
	return columns
}

func isCoupled(v *branchwise.Vectors) bool {
	return len(v.Logs) == 1 && v.Held == 0 && len(v.Logs[0]) <= largestCoupled
}

// coupled lists the few values that bear on the whole tree, each with a guess at its
// standard deviation. They lie on ridges with each other and with the tree's length.
func (t *trajectory) coupled() (terms []term) {
	lengths := t.typicalLengths()
	for i, u := range t.sites {
		for k := range u {
			terms = append(terms, term{coordinate{&u[k], &t.slopes.Parts[i].SiteRates[k]}, 1 / math.Sqrt(2+t.power*t.Sites(i)/4)})
		}
		for aspect := range models.Aspects {
			if v := &t.Parts[i].Vectors[aspect]; isCoupled(v) {
				count := t.power * t.Information(i, aspect, lengths)[0]
				for j, mean := range t.tuning.Vectors[i][aspect].Mean {
					terms = append(terms, term{coordinate{&v.Logs[0][j], &t.slopes.Parts[i].Vectors[aspect].Logs[0][j]}, 1 / math.Sqrt(1+count*mean)})
				}
			}
		}
	}
	return terms
}

func (c *chain) typicalLengths() []float64 {
	lengths, short := make([]float64, c.Edges()), 1/(c.power*c.LengthInformation(0)/4+1/c.MeanLength)
	for edge, key := range c.Splits() {
		if !c.Absent[edge] {
			lengths[edge] = max(c.tuning.Lengths[key], short)
		}
	}
	return lengths
}

func (t *trajectory) add(value, slope *float64, weight float64) {
	t.terms = append(t.terms, term{coordinate{value, slope}, weight})
}

// direction makes a direction of the terms that have been added since the last.
func (t *trajectory) direction() { t.ends = append(t.ends, len(t.terms)) }

// chooseDirections makes each direction about a standard deviation long.
func (t *trajectory) chooseDirections() {
	lengths := t.typicalLengths()
	scaling := make([]float64, len(lengths)) // how y grows with the logarithm of its length
	for _, e := range t.branches {
		t.add(&t.y[e], &t.slopes.Lengths[e], math.Sqrt(t.unit/(t.power*t.LengthInformation(lengths[e])+4/t.MeanLength)))
		t.direction()
		root := math.Sqrt(lengths[e] * t.unit)
		scaling[e] = root / (-2 * math.Expm1(-root))
	}
	coupled := t.coupled()
	for _, column := range t.tuning.Factor {
		for k, own := range coupled {
			if column[k] != 0 {
				t.add(own.value, own.slope, column[k])
			}
		}
		for _, e := range t.branches {
			t.add(&t.y[e], &t.slopes.Lengths[e], column[len(coupled)]*scaling[e])
		}
		t.direction()
	}
	for k := 0; t.tuning.Factor == nil && k < len(coupled); k++ {
		t.terms = append(t.terms, coupled[k])
		t.direction()
	}

	changes := 0.0
	for i := range t.Parts {
		changes += t.power * floats.Sum(t.Information(i, models.Exchange, lengths))
		for aspect := range models.Aspects {
			if !isCoupled(&t.Parts[i].Vectors[aspect]) {
				t.directVectors(i, aspect, t.Information(i, aspect, lengths))
			}
		}
	}
	for i, share := range t.tuning.Shares {
		t.add(&t.Shares[i], &t.slopes.Shares[i], 1/math.Sqrt(1+changes*share))
		t.direction()
	}
}

// directVectors gives each entry of each free vector a direction.
func (t *trajectory) directVectors(i int, aspect models.Aspect, counts []float64) {
	v, slopes, typical := &t.Parts[i].Vectors[aspect], &t.slopes.Parts[i].Vectors[aspect], t.tuning.Vectors[i][aspect]
	if floats.Scale(t.power, counts); v.Reference != nil {
		own := t.newDeviations(i, aspect, counts)
		own.direct(t, typical)
		t.shrunk = append(t.shrunk, own)
		return
	}
	for k := v.Held; k < len(v.Logs); k++ {
		for j, mean := range typical.Mean {
			t.add(&v.Logs[k][j], &slopes.Logs[k][j], 1/math.Sqrt(1+counts[k]*mean))
			t.direction()
		}
	}
}
