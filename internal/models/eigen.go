package models

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// smallMatrix is the largest size at which Jacobi's rotations beat LAPACK's overhead. With
// a process on every branch, decomposing them is otherwise most of a sampler's work.
const smallMatrix = 4

// eigensystem decomposes a symmetric row-major matrix, which it overwrites with the
// eigenvectors as rows, in descending order of the eigenvalues.
func eigensystem(matrix, values []float64) {
	n := len(values)
	if n <= smallMatrix {
		jacobi(matrix, values)
		return
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(n, matrix), true) {
		panic("models: the rate matrix is not finite")
	}
	for k := range n {
		values[k] = eigen.RawValues()[n-1-k]
		mat.Col(matrix[k*n:][:n], n-1-k, eigen.RawQ())
	}
}

func jacobi(matrix, values []float64) {
	n := len(values)
	var a, vectors [smallMatrix][smallMatrix]float64
	for i := range n {
		copy(a[i][:], matrix[i*n:][:n])
		vectors[i][i] = 1
	}
	// In this order each rotation is independent of its neighbour, and the processor overlaps them.
	pairs := [...][2]uint8{{0, 1}, {2, 3}, {0, 2}, {1, 3}, {0, 3}, {1, 2}}
	for rotated := true; rotated; {
		rotated = false
		for _, pair := range pairs {
			p, q := pair[0]%smallMatrix, pair[1]%smallMatrix
			off, gap := a[p][q], a[q][q]-a[p][p]
			if !(off*off > 1e-34*(a[p][p]*a[p][p]+a[q][q]*a[q][q])) {
				continue
			}
			rotated = true
			tangent := 2 * off / (gap + math.Copysign(math.Sqrt(gap*gap+4*off*off), gap))
			cosine := 1 / math.Sqrt(1+tangent*tangent)
			sine, first, second := tangent*cosine, a[p][p]-tangent*off, a[q][q]+tangent*off
			for k := range smallMatrix {
				x, y := a[p][k], a[q][k]
				a[p][k], a[q][k] = cosine*x-sine*y, sine*x+cosine*y
				x, y = vectors[p][k], vectors[q][k]
				vectors[p][k], vectors[q][k] = cosine*x-sine*y, sine*x+cosine*y
			}
			a[p][p], a[q][q], a[p][q], a[q][p] = first, second, 0, 0
			for k := range smallMatrix {
				a[k][p], a[k][q] = a[p][k], a[q][k]
			}
		}
	}
	for i := range n {
		rank := 0
		for j := range n {
			if a[j][j] > a[i][i] || a[j][j] == a[i][i] && j < i {
				rank++
			}
		}
		values[rank] = a[i][i]
		copy(matrix[rank*n:][:n], vectors[i][:])
	}
}
