package alignment

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Range is every Step-th site from First to Last, counted from 1 and inclusive.
type Range struct{ First, Last, Step int }

// LastSite, as the Last of a Range, is the end of the alignment. NEXUS writes it as a dot.
const LastSite = -1

// String writes the range as partition files do.
func (r Range) String() string {
	text := strconv.Itoa(r.First)
	if r.Last == LastSite {
		text += "-."
	} else if r.Last != r.First {
		text += "-" + strconv.Itoa(r.Last)
	}
	if r.Step > 1 && r.Last != r.First {
		text += `\` + strconv.Itoa(r.Step)
	}
	return text
}

// A word processor may have made a dash of the hyphen, and a script may have doubled the backslash.
var rangeText = regexp.MustCompile(`^(\d+)(?:[\s\p{Zs}]*[-\p{Pd}−][\s\p{Zs}]*(\d+|\.)(?:\s*(?:\\{1,2}|/)\s*(\d+))?)?(?:[\s\p{Zs},]+|$)`)

// ParseRanges reads a list of at least one range, separated by commas or spaces.
func ParseRanges(text string) ([]Range, error) {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return isBlank(r) || r == ',' })
	if text == "" {
		return nil, errors.New("no sites are listed; write them as 1-300")
	}
	var ranges []Range
	for text != "" {
		m := rangeText.FindStringSubmatch(text)
		if m == nil {
			return nil, fmt.Errorf(`cannot read the sites %.40q; write them as 1-300, or 1-300\3 for every third`, text)
		}
		number := func(text string, otherwise int) int {
			if text == "" {
				return otherwise
			}
			n, _ := strconv.Atoi(text) // an overflow gives the largest int
			return n
		}
		r := Range{First: number(m[1], 0), Step: number(m[3], 1)}
		if r.Last = number(m[2], r.First); m[2] == "." {
			r.Last = LastSite
		}
		if r.Last == r.First && r.Step > 1 {
			r.Step = 1
		}
		switch written := strings.TrimRight(m[0], " \t,"); {
		case max(r.First, r.Last, r.Step) > MaxSites:
			return nil, fmt.Errorf("%s is past the limit of %d sites", written, MaxSites)
		case r.First == 0:
			return nil, fmt.Errorf("%s starts at 0, but sites are counted from 1", written)
		case r.Step == 0:
			return nil, fmt.Errorf("%s has a stride of 0; codon positions have 3", written)
		case r.Last != LastSite && r.Last < r.First:
			return nil, fmt.Errorf("%s runs backwards; put the lower number first", written)
		}
		ranges, text = append(ranges, r), text[len(m[0]):]
	}
	return ranges, nil
}

// rangesOf packs ascending sites into ranges, with strides where three or more are evenly spaced.
func rangesOf(sites []int) []Range {
	var ranges []Range
	for len(sites) > 0 {
		n, step := 1, 1
		if len(sites) > 1 {
			step = sites[1] - sites[0]
		}
		for n < len(sites) && sites[n]-sites[n-1] == step {
			n++
		}
		if step > 1 && n < 3 {
			n, step = 1, 1
		}
		ranges, sites = append(ranges, Range{sites[0], sites[n-1], step}), sites[n:]
	}
	return ranges
}

func rangeTexts(ranges []Range) []string {
	texts := make([]string, len(ranges))
	for i, r := range ranges {
		texts[i] = r.String()
	}
	return texts
}

// FormatSites words ascending 1-based sites for a message, as in `3-120\3, 130-140`. It cuts a long list short.
func FormatSites(sites []int) string { return some(rangeTexts(rangesOf(sites))) }

// FormatRanges writes ranges in full, as ParseRanges reads them.
func FormatRanges(ranges []Range) string { return strings.Join(rangeTexts(ranges), " ") }
