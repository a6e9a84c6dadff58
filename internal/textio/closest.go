package textio

import (
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Closest returns the candidate that name is most likely a misspelling of, if any is near enough.
// Letter case, and underscores in place of spaces, do not count. Ties go to the earlier candidate.
func Closest(name string, candidates []string) (string, bool) {
	const longest = 1000 // the edit distance takes quadratic time
	name = fold(name)
	length := utf8.RuneCountInString(name)
	if length > longest {
		return "", false
	}
	best, found, bound := "", false, min(max(1, length/3), 4)
	for _, candidate := range candidates {
		if gap := utf8.RuneCountInString(candidate) - length; max(gap, -gap) > bound {
			continue
		}
		if d := levenshtein.ComputeDistance(name, fold(candidate)); d <= bound && d < length {
			best, found, bound = candidate, true, d-1
		}
	}
	return best, found
}

func fold(s string) string { return strings.ToLower(strings.ReplaceAll(s, " ", "_")) }
