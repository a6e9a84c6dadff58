package likelihood

import (
	"slices"

	"phylo/internal/alphabet"
)

// The work per operation, in rows, that repays handing it to a thread, and that repays moving it between threads.
const (
	minShareRows   = 200
	spareShareRows = 700
)

// layout is tiles that cover every pattern once, dealt into shares for the threads.
type layout struct {
	tiles  []*tile
	shares [][]*tile
	rows   int // of one vector over all the tiles: the cost of an operation
}

// lay gives each partition new tiles. Each pattern keeps at least the categories in its
// span; a partition with no spans keeps all.
func (e *Engine) lay(spans func(part int) []span) *layout {
	byPart := make([][]outline, len(e.parts))
	e.team.each(e.threads, len(e.parts), func(_, i int) { byPart[i] = e.parts[i].cut(spans(i)) })
	outlines := slices.Concat(byPart...)
	tiles := make([]*tile, len(outlines))
	e.team.each(e.threads, len(tiles), func(_, i int) { tiles[i] = outlines[i].tile() })
	rest := tiles
	for i, p := range e.parts {
		p.tiles, rest = rest[:len(byPart[i])], rest[len(byPart[i]):]
	}
	return newLayout(tiles, e.Threads)
}

func newLayout(tiles []*tile, threads int) *layout {
	l := &layout{tiles: tiles}
	total := 1
	for _, t := range tiles {
		total += t.cost
		l.rows += t.shape.Categories * t.shape.Blocks * (t.States + 1) * t.States / 4
	}
	shares := min(threads, l.rows/minShareRows)
	if threads > 1 {
		shares = max(shares, l.rows/spareShareRows/threads*threads)
	}
	l.shares = make([][]*tile, max(1, min(shares, len(tiles))))
	done := 0
	for _, t := range tiles {
		share := (done + t.cost/2) * len(l.shares) / total
		l.shares[share] = append(l.shares[share], t)
		done += t.cost
	}
	return l
}

// outline is what a tile will hold.
type outline struct {
	*part
	patterns []int32 // nil for the constant patterns of +ASC
	span
}

func (o outline) tile() (t *tile) {
	if o.patterns == nil {
		t = o.constantTile()
	} else {
		t = o.newTile(len(o.patterns), o.span, func(taxon int, codes []alphabet.Code) {
			row := o.Patterns.Rows[taxon]
			codes = codes[:len(o.patterns)]
			for i, pattern := range o.patterns {
				codes[i] = row[pattern]
			}
		})
		t.patterns = o.patterns
		t.weigh(nil)
	}
	t.loadProfiles()
	t.refreshInvariant()
	return t
}

// cut divides the patterns among tiles.
func (p *part) cut(spans []span) (outlines []outline) {
	all := span{0, p.categories}
	spanOf := func(pattern int32) span {
		if spans == nil {
			return all
		}
		return spans[pattern]
	}
	for _, group := range p.groups {
		if spans != nil {
			group = bySpan(group, spans, p.categories)
		}
		var blocks []span
		for chunk := range slices.Chunk(group, p.Lanes) {
			s := spanOf(chunk[0])
			for _, pattern := range chunk {
				s = s.with(spanOf(pattern))
			}
			blocks = append(blocks, s)
		}
		for _, r := range p.cheapestRuns(blocks) {
			outlines = append(outlines, outline{p, group[r.start*p.Lanes : min(r.stop*p.Lanes, len(group))], r.span})
		}
	}
	if p.Model.Ascertained() {
		outlines = append(outlines, outline{part: p})
	}
	return outlines
}

// bySpan returns the patterns in the order of their spans' first categories, and then of their last.
func bySpan(patterns []int32, spans []span, categories int) []int32 {
	buckets := make([][]int32, categories*categories)
	for _, pattern := range patterns {
		i := spans[pattern].first*categories + spans[pattern].end - 1
		buckets[i] = append(buckets[i], pattern)
	}
	return slices.Concat(buckets...)
}

// run is consecutive blocks and the categories that they need between them.
type run struct {
	start, stop int
	span
}

// cheapestRuns balances the cost of more tiles against that of needless categories.
func (p *part) cheapestRuns(blocks []span) (runs []run) {
	costs, best := make([]int, len(blocks)+1), make([]run, len(blocks))
	largest := p.largestTile()
	for start := len(blocks) - 1; start >= 0; start-- {
		s := blocks[start]
		for stop := start + 1; stop <= len(blocks); stop++ {
			s = s.with(blocks[stop-1])
			size := (stop - start) * (s.end - s.first)
			if size > largest {
				break
			}
			if cost := callCost + size*(p.States+1) + costs[stop]; stop == start+1 || cost <= costs[start] {
				costs[start], best[start] = cost, run{start, stop, s}
			}
		}
	}
	for start := 0; start < len(blocks); start = best[start].stop {
		runs = append(runs, best[start])
	}
	return runs
}
