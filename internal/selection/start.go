package selection

import (
	"slices"

	"phylo/internal/models"
)

// startFor returns where a model should start, given a fit with a like process and one with like rates among sites.
func startFor(model *models.Model, process, sites *fit, rates models.SiteRates) *fit {
	start := &fit{model: model.Clone(), tree: sites.tree, rate: sites.rate}
	start.model.StartFrom(process.model, rates)
	return start
}

// Stand-ins for what a start cannot learn from another model.
const (
	usualShape     = 0.8
	usualInvariant = 0.2
	// limitShape makes +G as near to uniform rates as it can be.
	limitShape = 1000
)

// translate guesses, from the rates among sites under one model, those under a model with another form.
func translate(from, form models.SiteRates) models.SiteRates {
	to := models.SiteRates{Invariant: from.Invariant, Shape: from.Shape, Categories: slices.Clone(from.Categories)}
	if to.Shape == 0 {
		to.Shape = usualShape
	}
	count := len(form.Categories)
	if len(to.Categories) == 1 || from.Shape > 0 && len(to.Categories) != count {
		to.Categories = models.GammaCategories(min(to.Shape, 4), count)
	}
	switch slowest := &to.Categories[0]; {
	case form.Invariant > 0 && from.Invariant == 0 && len(to.Categories) > count:
		to.Invariant, to.Categories = slowest.Weight*max(1-slowest.Rate/to.Categories[1].Rate, 0.1), to.Categories[1:]
	case form.Invariant > 0 && from.Invariant == 0:
		to.Invariant, to.Shape = usualInvariant, 1.5*to.Shape
		if count > 1 && form.Shape == 0 {
			slowest.Weight, slowest.Rate = slowest.Weight/2, min(2*slowest.Rate, to.Categories[1].Rate)
			to.Invariant = slowest.Weight
		}
	}
	to.Categories = resize(to.Categories, count, 0.4)
	return to
}

// embed returns rates among sites that have a richer form, and almost the same effect.
func embed(from, form models.SiteRates) models.SiteRates {
	to := models.SiteRates{Invariant: from.Invariant, Shape: from.Shape, Categories: slices.Clone(from.Categories)}
	if to.Shape == 0 {
		to.Shape = limitShape
	}
	if form.Invariant == 0 && from.Invariant > 0 {
		to.Categories = slices.Insert(to.Categories, 0, models.Category{Rate: to.Categories[0].Rate * 1e-4, Weight: from.Invariant})
	}
	to.Categories = resize(to.Categories, len(form.Categories), 0.03)
	return to
}

// resize joins the closest neighbours, or splits the category that carries the
// most change into two whose rates differ from its own by the share spread.
func resize(categories []models.Category, count int, spread float64) []models.Category {
	for len(categories) > count {
		at := 0
		for i := range len(categories) - 1 {
			if categories[i].Rate*categories[at+1].Rate > categories[at].Rate*categories[i+1].Rate {
				at = i
			}
		}
		a, b := categories[at], categories[at+1]
		weight := a.Weight + b.Weight
		categories = slices.Replace(categories, at, at+2, models.Category{Rate: (a.Rate*a.Weight + b.Rate*b.Weight) / weight, Weight: weight})
	}
	for len(categories) < count {
		at := 0
		for i, c := range categories {
			if c.Rate*c.Weight > categories[at].Rate*categories[at].Weight {
				at = i
			}
		}
		c := categories[at]
		categories = slices.Replace(categories, at, at+1,
			models.Category{Rate: c.Rate * (1 - spread), Weight: c.Weight / 2}, models.Category{Rate: c.Rate * (1 + spread), Weight: c.Weight / 2})
	}
	return categories
}

// guesses returns starts for +R from rates among sites with one parameter fewer. A new category
// may be wanted among the others, at the slow end or for a few very fast sites, and a fit
// seldom moves it from one of those places to another.
func guesses(from, form models.SiteRates) []models.SiteRates {
	all := []models.SiteRates{translate(from, form)}
	if len(form.Categories) == len(from.Categories) {
		return all
	}
	slowest, fastest := from.Categories[0], from.Categories[len(from.Categories)-1]
	slow := models.Category{Rate: slowest.Rate / 10, Weight: max(from.Invariant, slowest.Weight/3)}
	fast := models.Category{Rate: 3 * fastest.Rate, Weight: fastest.Weight / 10}
	all = append(all, models.SiteRates{Invariant: from.Invariant, Categories: slices.Insert(slices.Clone(from.Categories), 0, slow)})
	return append(all, models.SiteRates{Invariant: from.Invariant, Categories: append(slices.Clone(from.Categories), fast)})
}
