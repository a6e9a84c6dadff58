package stats

import (
	"encoding/json"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"
)

// Value is a number that may be undefined, which is NaN here and null in JSON.
type Value float64

// MarshalJSON writes what is not finite as null.
func (v Value) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(v))
}

// UnmarshalJSON reads null as NaN.
func (v *Value) UnmarshalJSON(text []byte) error {
	*v = Value(math.NaN())
	return json.Unmarshal(text, (*float64)(v))
}

// ChiSquare is a test whose statistic is χ² under its null hypothesis.
type ChiSquare struct {
	Statistic Value `json:"statistic"`
	DF        int   `json:"df"`
	P         Value `json:"p_value"`
}

// NewChiSquare takes the upper tail. With no degrees of freedom the test is undefined.
func NewChiSquare(statistic float64, df int) ChiSquare {
	if df <= 0 {
		return ChiSquare{Value(math.NaN()), 0, Value(math.NaN())}
	}
	statistic = max(statistic, 0)
	return ChiSquare{Value(statistic), df, Value(mathext.GammaIncRegComp(float64(df)/2, statistic/2))}
}

// Symmetry holds the matched-pairs tests of two sequences (Ababneh et al. 2006).
type Symmetry struct {
	// Bowker tests for symmetry. It divides into Stuart's test of equal composition, and Ababneh's of the rest.
	Bowker  ChiSquare `json:"bowker"`
	Stuart  ChiSquare `json:"stuart"`
	Ababneh ChiSquare `json:"ababneh"`
}

// MatchedPairs tests a row-major table that counts the sites with state i in one sequence and j in another.
func MatchedPairs(counts []float64, states int) Symmetry {
	bowker, df, undefined := 0.0, 0, NewChiSquare(0, 0)
	differences, covariance := make([]float64, states), mat.NewSymDense(states, nil)
	for i := range states {
		for j := range i {
			there, back := counts[i*states+j], counts[j*states+i]
			if there+back == 0 {
				continue
			}
			bowker, df = bowker+(there-back)*(there-back)/(there+back), df+1
			differences[i] += there - back
			differences[j] -= there - back
			covariance.SetSym(i, j, -there-back)
			covariance.SetSym(i, i, covariance.At(i, i)+there+back)
			covariance.SetSym(j, j, covariance.At(j, j)+there+back)
		}
	}
	s := Symmetry{NewChiSquare(bowker, df), undefined, undefined}
	var factor mat.Cholesky
	if !linked(covariance) || !factor.Factorize(covariance.SliceSym(0, states-1)) {
		return s
	}
	solved := mat.NewVecDense(states-1, nil)
	_ = factor.SolveVecTo(solved, mat.NewVecDense(states-1, differences[:states-1])) // only warns of ill conditioning
	stuart := floats.Dot(solved.RawVector().Data, differences[:states-1])
	s.Stuart, s.Ababneh = NewChiSquare(stuart, states-1), NewChiSquare(bowker-stuart, df-states+1)
	return s
}

// linked reports whether changes connect all the states, which is just when Stuart's covariance has an inverse.
func linked(covariance *mat.SymDense) bool {
	reached, seen := []int{0}, uint64(1)
	for next := 0; next < len(reached); next++ {
		for j := range covariance.SymmetricDim() {
			if seen>>j&1 == 0 && covariance.At(reached[next], j) != 0 {
				reached, seen = append(reached, j), seen|1<<j
			}
		}
	}
	return len(reached) == covariance.SymmetricDim()
}

// RowDeviations returns each row's part of Pearson's X² for the independence of a table's rows and columns.
func RowDeviations(table [][]float64) []float64 {
	columns, deviations := make([]float64, len(table[0])), make([]float64, len(table))
	for _, row := range table {
		floats.Add(columns, row)
	}
	total := floats.Sum(columns)
	for i, row := range table {
		share := floats.Sum(row) / total
		for j, observed := range row {
			if expected := share * columns[j]; expected > 0 {
				deviations[i] += (observed - expected) * (observed - expected) / expected
			}
		}
	}
	return deviations
}
