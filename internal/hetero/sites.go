package hetero

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"phylo/internal/alignment"
)

// Site is a column of the alignment, counted from 1, and its place among the patterns of all the partitions.
type Site struct {
	Number, Pattern int
	Partition       string
}

// Sites lists the sites that are analysed, in order.
func Sites(d *alignment.Dataset) (sites []Site) {
	offset := 0
	for _, part := range d.Parts {
		for i, column := range part.Columns {
			sites = append(sites, Site{int(column) + 1, offset + int(part.PatternOf[i]), part.Name})
		}
		offset += len(part.Weights)
	}
	slices.SortFunc(sites, func(a, b Site) int { return a.Number - b.Number })
	return sites
}

// SiteError returns the standard error of a difference in LPML that comes from having only these sites.
func SiteError(d *alignment.Dataset, a, b *Posterior) float64 {
	var differences []float64
	for _, site := range Sites(d) {
		differences = append(differences, a.CPO[site.Pattern]-b.CPO[site.Pattern])
	}
	return stat.StdDev(differences, nil) * math.Sqrt(float64(len(differences)))
}
