package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// The AU test resamples 0.5, 0.6, …, 1.4 times as many sites as there are.
const firstScale, scaleCount = 5, 10

// handicaps is the number of steps in which a tree's handicap falls to nothing.
const handicaps = 8

// multiscale counts one tree's wins at each scale.
//
// A tree that almost never wins leaves too few counts to fit, and the fit can
// then come out at any value. As in CONSEL (Shimodaira and Hasegawa 2001), the
// tree is therefore first given a handicap equal to its deficit, with which it
// wins about half the time, and the p-value is followed as the handicap is
// withdrawn, for as long as it can be fitted and moves the right way.
type multiscale struct {
	// deficit is how far the tree is behind the best other tree on the real data.
	deficit float64
	// wins[h] is counted with a handicap of deficit·h/handicaps.
	wins [handicaps + 1][scaleCount]float64
}

// add records a replicate at scale k, in which the tree was behind by margin for each alignment's worth of sites.
func (m *multiscale) add(k int, margin float64) {
	for h := range m.wins {
		if margin <= m.deficit*float64(h)/handicaps {
			m.wins[h][k]++
		}
	}
}

func (m *multiscale) pValue(scales [scaleCount]float64, replicates float64) float64 {
	p, found := 0.0, false
	for h := handicaps; h >= 0; h-- {
		next, ok := fitAU(m.wins[h], scales, replicates)
		if ok && (!found || (next-p)*m.deficit <= 0) {
			p, found = next, true
		}
	}
	if !found && 2*m.wins[0][10-firstScale] > replicates {
		return 1
	}
	return p
}

// probitFit is the weighted least-squares fit of z = d·√r + c/√r.
type probitFit struct{ dd, dc, cc, dz, cz float64 }

func (f *probitFit) add(scale, z, weight float64) {
	root := math.Sqrt(scale)
	f.dd += weight * scale
	f.dc += weight
	f.cc += weight / scale
	f.dz += weight * z * root
	f.cz += weight * z / root
}

// solve fails unless two different scales have been added.
func (f *probitFit) solve() (d, c float64, ok bool) {
	determinant := f.dd*f.cc - f.dc*f.dc
	return (f.dz*f.cc - f.cz*f.dc) / determinant, (f.cz*f.dd - f.dz*f.dc) / determinant, determinant > 1e-9*f.dd*f.cc
}

// fitAU fits the distance d and the curvature c with which a tree wins at scale
// r with probability Φ(−d√r − c/√r), and returns the p-value 1 − Φ(d − c).
func fitAU(wins, scales [scaleCount]float64, replicates float64) (p float64, ok bool) {
	normal := distuv.UnitNormal
	information := func(z float64) float64 { return normal.Prob(z) * normal.Prob(z) / (normal.CDF(z) * normal.CDF(-z)) }
	var start probitFit
	for k, scale := range scales {
		if share := wins[k] / replicates; share > 0 && share < 1 {
			z := -mathext.NormalQuantile(share)
			start.add(scale, z, information(z))
		}
	}
	d, c, ok := start.solve()
	if !ok {
		return 0, false
	}
	leastSquares := normal.CDF(c - d)
	// Fisher scoring maximises the binomial likelihood, which also uses the scales with no wins.
	for range 50 {
		var step probitFit
		for k, scale := range scales {
			if z := d*math.Sqrt(scale) + c/math.Sqrt(scale); math.Abs(z) < 20 {
				step.add(scale, (normal.CDF(-z)-wins[k]/replicates)/normal.Prob(z), information(z))
			}
		}
		dStep, cStep, ok := step.solve()
		if !ok {
			break
		}
		if d, c = d+dStep, c+cStep; math.Abs(dStep)+math.Abs(cStep) < 1e-8 {
			return normal.CDF(c - d), true
		}
	}
	return leastSquares, true
}
