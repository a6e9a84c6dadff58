package mcmc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"phylo/internal/branchwise"
	"phylo/internal/models"
)

const concentrationRange = models.MaxConcentration - models.MinConcentration

// pull is how much of what Model.Information guesses is left for one branch's vector, when its neighbours' are free too.
const pull = 0.5

// deviations are the coordinates of vectors of the form Shrunk. With the concentration a,
// and data that count for d, a vector's logarithms are
//
//	typical + a/(a+d)·(reference − typical) + z/√(a+d).
//
// So vectors follow their reference and their concentration as far as their prior outweighs
// their data, and z has about the same scale wherever those go (Papaspiliopoulos et al. 2007).
type deviations struct {
	vectors, slopes *branchwise.Vectors
	levels          []int
	counts, typical []float64
	z               [][]float64
	// logits place the concentrations in their range, unless they are fixed.
	logits []float64
}

func (t *trajectory) newDeviations(i int, aspect models.Aspect, counts []float64) *deviations {
	v := &t.Parts[i].Vectors[aspect]
	d := &deviations{
		vectors: v, slopes: &t.slopes.Parts[i].Vectors[aspect], levels: t.levels[aspect],
		counts: floats.ScaleTo(make([]float64, len(counts)), pull, counts), typical: branchwise.Logs(t.tuning.Vectors[i][aspect].Mean),
		z: slices.Collect(slices.Chunk(slices.Concat(v.Logs...), len(v.Reference))),
	}
	for k, z := range d.z {
		share, scale := d.weights(k)
		for j, typical := range d.typical {
			z[j] = (z[j] - typical - share*(v.Reference[j]-typical)) / scale
		}
	}
	for level := 0; level < 2 && t.Heterogeneity[aspect].Concentrations[0] == 0; level++ {
		d.logits = append(d.logits, logit((v.Concentrations[level]-models.MinConcentration)/concentrationRange))
	}
	return d
}

func (d *deviations) weights(k int) (share, scale float64) {
	a := d.vectors.Concentrations[d.levels[k]]
	return a / (a + d.counts[k]), 1 / math.Sqrt(a+d.counts[k])
}

// place sets the vectors and the concentrations from the coordinates.
func (d *deviations) place() {
	v := d.vectors
	for level, x := range d.logits {
		v.Concentrations[level] = models.MinConcentration + concentrationRange*logistic(x)
	}
	for k, z := range d.z {
		share, scale := d.weights(k)
		for j, typical := range d.typical {
			v.Logs[k][j] = typical + share*(v.Reference[j]-typical) + scale*z[j]
		}
	}
}

// pullBack turns the slopes into those by the coordinates, and returns the logarithm of
// the Jacobian, which for a concentration is also its density.
func (d *deviations) pullBack() (density float64) {
	v, slopes, free := d.vectors, d.slopes, float64(len(d.typical)-1)
	for k, z := range d.z {
		share, scale := d.weights(k)
		byConcentration := -free / 2
		for j, slope := range slopes.Logs[k] {
			byConcentration += slope * ((1-share)*(v.Reference[j]-d.typical[j]) - scale*z[j]/2)
			slopes.Reference[j] += share * slope
			slopes.Logs[k][j] *= scale
		}
		slopes.Concentrations[d.levels[k]] += byConcentration * scale * scale
		density += free * math.Log(scale)
	}
	for level, x := range d.logits {
		place := logistic(x)
		slopes.Concentrations[level] = slopes.Concentrations[level]*concentrationRange*place*(1-place) + 1 - 2*place
		density += math.Log(place * (1 - place))
	}
	return density
}

// direct gives each coordinate a direction.
func (d *deviations) direct(t *trajectory, typical typicalVectors) {
	v := d.vectors
	// pooled is what the vectors' data say of the reference, and spreads what they say of the concentrations.
	pooled, spreads := 0.0, [2]float64{1, 1}
	for k, count := range d.counts {
		a := typical.Concentrations[d.levels[k]]
		for j, mean := range typical.Mean {
			t.add(&d.z[k][j], &d.slopes.Logs[k][j], 1/math.Sqrt(mean*(a+count/pull)/(a+count)+1/(a+count)))
			t.direction()
		}
		share := count / (a/2 + count)
		pooled += count * (1 - share*share)
		spreads[d.levels[k]] += float64(len(d.typical)-1) * (0.03 + share*(1+share)/4)
	}
	for j := 0; v.Held == 0 && j < len(d.typical); j++ {
		// Moving the reference also changes the spread that the vectors should have.
		t.add(&v.Reference[j], &d.slopes.Reference[j], 1/math.Sqrt(1+float64(len(d.z))/2+pooled*typical.Mean[j]))
		t.direction()
	}
	for level := range d.logits {
		t.add(&d.logits[level], &d.slopes.Concentrations[level], 1/math.Sqrt(spreads[level]))
		t.direction()
	}
}
