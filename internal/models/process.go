package models

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// MaxStates is the largest number of states that a process may have.
const MaxStates = 32

// Process is a reversible Markov process, scaled to one expected change per
// unit time, with its eigensystem. It is never modified once made.
type Process struct {
	States int
	// Frequencies is the stationary distribution, and Q the row-major rate matrix.
	Frequencies, Q []float64
	// Values are the eigenvalues in descending order. Values[0], the stationary one, is exactly 0.
	Values []float64
	// Right and Left are row-major, with Q = Right·diag(Values)·Left and Left = Right⁻¹.
	// Column 0 of Right is all ones, and row 0 of Left is Frequencies.
	Right, Left []float64
}

// NewProcess makes the process with the given exchange rates and state
// frequencies, both of any scale. The rates are the upper triangle row by row:
// for DNA, AC, AG, AT, CG, CT, GT. Some may be zero, provided that every state
// can still be reached.
func NewProcess(exchange, frequencies []float64) (*Process, error) {
	if err := checkProcess(exchange, frequencies); err != nil {
		return nil, err
	}
	return decompose(exchange, normalised(frequencies)), nil
}

func checkProcess(exchange, frequencies []float64) error {
	n := len(frequencies)
	switch {
	case n < 2 || n > MaxStates:
		return fmt.Errorf("a process needs 2 to %d states, not %d", MaxStates, n)
	case len(exchange) != pairCount(n):
		return fmt.Errorf("%d states need %d exchange rates, not %d", n, pairCount(n), len(exchange))
	case slices.ContainsFunc(frequencies, func(f float64) bool { return !(f > 0) || math.IsInf(f, 0) }):
		return errors.New("state frequencies must be positive and finite")
	case slices.ContainsFunc(exchange, func(r float64) bool { return !(r >= 0) || math.IsInf(r, 0) }):
		return errors.New("exchange rates must be finite and not negative")
	case slices.Contains(exchange, 0) && !connected(exchange, n):
		return errors.New("the rates of zero leave some states unreachable from the others; make one of them positive")
	}
	return nil
}

func pairCount(states int) int { return states * (states - 1) / 2 }

// pairIndex returns the place of the pair i < j in the upper triangle, read row by row.
func pairIndex(i, j, states int) int { return pairCount(states) - pairCount(states-i) + j - i - 1 }

// connected reports whether positive rates link every state to the first.
func connected(exchange []float64, states int) bool {
	reached := []int{0}
	for next := 0; next < len(reached); next++ {
		i := reached[next]
		for j := range states {
			if !slices.Contains(reached, j) && exchange[pairIndex(min(i, j), max(i, j), states)] > 0 {
				reached = append(reached, j)
			}
		}
	}
	return len(reached) == states
}

// normalised returns a copy of values that sums to 1.
func normalised(values []float64) []float64 {
	out := slices.Clone(values)
	floats.Scale(1/floats.Sum(out), out)
	return out
}

// rateMatrix returns Q, row-major, with one expected change per unit time.
func rateMatrix(exchange, frequencies []float64) []float64 {
	n := len(frequencies)
	q := make([]float64, n*n)
	largest, flow, pair := slices.Max(exchange), 0.0, 0
	for i, from := range frequencies {
		for j := i + 1; j < n; j++ {
			rate := exchange[pair] / largest
			pair++
			q[i*n+j], q[j*n+i] = rate*frequencies[j], rate*from
		}
		q[i*n+i] = -floats.Sum(q[i*n : (i+1)*n])
		flow -= from * q[i*n+i]
	}
	floats.Scale(1/flow, q)
	return q
}

// decompose diagonalises Q through the symmetric matrix Π^½·Q·Π^-½.
func decompose(exchange, frequencies []float64) *Process {
	n := len(frequencies)
	store := make([]float64, 2*n*n+2*n)
	p := &Process{
		States: n, Frequencies: frequencies, Q: rateMatrix(exchange, frequencies),
		Values: store[:n:n], Right: store[2*n:][: n*n : n*n], Left: store[2*n+n*n:],
	}
	root := store[n:][:n]
	for i, f := range frequencies {
		root[i] = math.Sqrt(f)
	}
	// Adding root·rootᵀ lifts the stationary eigenvalue from 0 to 1 and leaves the
	// others alone, so that its vector cannot mix with that of a very slow mode.
	vectors := p.Left
	for i := range n {
		for j := i; j < n; j++ {
			vectors[i*n+j] = p.Q[i*n+j]*root[i]/root[j] + root[i]*root[j]
			vectors[j*n+i] = vectors[i*n+j]
		}
	}
	eigensystem(vectors, p.Values)
	p.Values[0] = 0
	for i := range n {
		p.Right[i*n], p.Left[i] = 1, frequencies[i]
	}
	for k := 1; k < n; k++ {
		p.Values[k] = min(p.Values[k], 0)
		for i, v := range vectors[k*n:][:n] {
			p.Right[i*n+k], p.Left[k*n+i] = v/root[i], v*root[i]
		}
	}
	return p
}

// Transition writes the row-major matrix P(t) to dst, which holds States² values.
// It computes I + Right·diag(expm1(λt))·Left, which stays accurate on the
// shortest branches, and never gives a negative entry.
func (p *Process) Transition(t float64, dst []float64) {
	n := p.States
	var change [MaxStates]float64
	for k := 1; k < n; k++ {
		change[k] = math.Expm1(p.Values[k] * t)
	}
	for i := range n {
		row := dst[i*n:][:n]
		clear(row)
		for k := 1; k < n; k++ {
			weight := p.Right[i*n+k] * change[k]
			for j, left := range p.Left[k*n:][:n] {
				row[j] += weight * left
			}
		}
		row[i]++
		for j, v := range row {
			if v < 0 {
				row[j] = 0
			}
		}
	}
}
