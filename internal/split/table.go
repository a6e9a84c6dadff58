package split

// cell is a non-zero entry in one line of a sparse table.
type cell struct {
	index int32 // of the line that crosses here
	taxa  uint64
}

// sparse is a table by lines. Line i is cells[starts[i]:starts[i+1]].
type sparse struct {
	cells  []cell
	starts []int
}

func (s sparse) lines() int        { return len(s.starts) - 1 }
func (s sparse) line(i int) []cell { return s.cells[s.starts[i]:s.starts[i+1]] }

// margin holds the sums over one row or column that the claims need. With m a
// cell of the line, and x the total of the line that crosses there:
type margin struct {
	total   uint64 // Σ m
	squares uint64 // Σ m²
	crossed uint64 // Σ m·x
}

// table is scratch space for counting the claims in the table of two nodes.
// Tables are sparse, so two large polytomies need no more than linear memory.
type table struct {
	rows, columns []margin
	byRow         sparse
	overlap       []uint64
}

// count returns how many claims two nodes share, and how many pairs of their
// claims resolve one quartet in different ways.
func (t *table) count(byColumn sparse, rowTotals []uint64, taxa uint64) (agreed, opposed uint64) {
	t.rows, t.columns = zeroed(t.rows, len(rowTotals)), zeroed(t.columns, byColumn.lines())
	var cellSquares, totalSquares uint64
	for i, total := range rowTotals {
		t.rows[i].total = total
		totalSquares += total * total
	}
	for j := range t.columns {
		column := &t.columns[j]
		for _, c := range byColumn.line(j) {
			column.total += c.taxa
			column.squares += c.taxa * c.taxa
			column.crossed += c.taxa * rowTotals[c.index]
		}
		for _, c := range byColumn.line(j) {
			t.rows[c.index].squares += c.taxa * c.taxa
			t.rows[c.index].crossed += c.taxa * column.total
		}
		cellSquares += column.squares
		totalSquares += column.total * column.total
	}

	for j, column := range t.columns {
		for _, c := range byColumn.line(j) {
			m, row := c.taxa, t.rows[c.index]
			x, y := row.total-m, column.total-m // in this row or column, but not this cell
			rest := taxa - m - x - y            // in neither

			// Two taxa of this cell, with two of the rest that share no row or column.
			inLine := totalSquares - 2*(row.crossed+column.crossed) + row.squares + column.squares - x*x - y*y
			inCell := cellSquares - row.squares - column.squares + m*m
			agreed += pairs(m) * ((rest*rest - inLine + inCell) / 2)

			// One taxon each of this cell, its row, its column and the rest, the last
			// in line with none. Those in line with two are taken off twice here.
			opposed += m * (x*y*rest - x*(column.crossed-column.squares-m*x) - y*(row.crossed-row.squares-m*y))
		}
	}
	return agreed, opposed + t.rectangles(byColumn)
}

// rectangles counts the ordered choices of four taxa at the corners of a rectangle of cells.
func (t *table) rectangles(byColumn sparse) (count uint64) {
	t.transpose(byColumn)
	// Pairing the lines of the shorter side keeps the whole comparison quadratic.
	few, many := t.byRow, byColumn
	if few.lines() > many.lines() {
		few, many = many, few
	}
	t.overlap = zeroed(t.overlap, few.lines())
	for i := range int32(few.lines()) {
		for _, a := range few.line(int(i)) {
			for _, b := range many.line(int(a.index)) {
				if b.index >= i {
					break
				}
				count += a.taxa * b.taxa * t.overlap[b.index]
				t.overlap[b.index] += a.taxa * b.taxa
			}
		}
		clear(t.overlap[:i])
	}
	return 4 * count
}

func (t *table) transpose(byColumn sparse) {
	used := byColumn.cells[byColumn.starts[0]:]
	starts := zeroed(t.byRow.starts, len(t.rows)+2)
	for _, c := range used {
		starts[c.index+2]++
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	cells := zeroed(t.byRow.cells, len(used))
	for j := range byColumn.lines() {
		for _, c := range byColumn.line(j) {
			cells[starts[c.index+1]] = cell{int32(j), c.taxa}
			starts[c.index+1]++
		}
	}
	t.byRow = sparse{cells, starts[:len(t.rows)+1]}
}
