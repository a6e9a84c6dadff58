package report

// Page is an analysis's result as people read it, whatever the command.
// It becomes the HTML report, and its head the summary on a terminal.
// All its strings are plain text.
type Page struct {
	Title    string   // what was found, such as "Maximum-likelihood tree"
	Subject  string   // what from, such as the alignment's name
	Figures  []Figure // a handful of key figures
	Warnings []string
	Sections []Section

	Methods    string // a paragraph to paste into a paper
	References []Reference
	Command    []string // the command line, a word each
	Version    string
}

// Figure is a key figure.
type Figure struct {
	Label, Value string
	Note         string // an optional aside, such as "1,130 patterns"
}

// Section is a part of the page. It shows those of its contents that are set,
// in the order of the fields.
type Section struct {
	Title    string
	Text     string
	Tree     *Tree
	HeatMap  *HeatMap
	Plots    []Plot
	Pictures []Picture
	Tables   []Table
	Code     string // text to copy, such as a model string
}

// Tree is a tree to draw.
type Tree struct {
	Newick string
	Rooted bool // if not, the page says that the root drawn means nothing
	// Supports describes the numbers in inner labels such as 95.2/100, in order.
	Supports  []Support
	Unit      string // of branch lengths; "substitutions per site" if empty
	Colouring *Colouring
}

// Colouring colours a tree's branches by a share from 0 to 1.
type Colouring struct {
	Name   string
	Values []float64 // by node, in the preorder of the Newick text
}

// Support is one kind of branch support.
type Support struct {
	Name    string  // such as "SH-aLRT"
	Meaning string  // a sentence on how to read it
	Strong  float64 // the value from which a branch counts as well supported
}

// Table is a table. Cells are as for TSV.Row.
type Table struct {
	Title   string
	Columns []string
	Rows    [][]any
}

// Plot is a set of lines on one pair of axes.
type Plot struct {
	Title          string
	XLabel, YLabel string
	Lines          []Line
}

// Line is a curve in a plot. Points that are not finite are left out.
type Line struct {
	Name  string
	X, Y  []float64
	Steps bool // each value holds until the next, as a best score so far does
	Bare  bool // the points are not marked, however few
}

// Reference is a work that the methods paragraph cites.
type Reference struct {
	Text string // authors, year, title, journal and pages
	DOI  string // optional, such as "10.1007/BF01734359"
}
