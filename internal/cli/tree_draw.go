package cli

import (
	"bytes"
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"phylo/internal/draw"
	"phylo/internal/fault"
	"phylo/internal/tree"
)

type pictureFormat uint8

const (
	pictureText pictureFormat = iota
	pictureSVG
	picturePNG
)

const maxPictureWidth = 100_000

func newTreeDrawCommand(a *app) *cobra.Command {
	d := treeDrawer{app: a}
	cmd := &cobra.Command{
		Use:   "draw [TREES...]",
		Short: "Draw a tree as text, SVG or PNG",
		Long: `Draw trees as text on standard output or, with --out, draw a tree in a file whose
ending chooses the format: .svg, .png or .txt. The picture grows to fit the tree
and its names. Labels of inner nodes, such as supports, are shown by their branches.

An unrooted tree is drawn from wherever its file starts it, which says nothing
about its ancestor: use 'phylo tree root' first, or --layout radial.`,
		Example: `  phylo tree draw genes.infer.treefile
  phylo tree root genes.infer.treefile --midpoint | phylo tree draw --out tree.svg
  phylo tree draw gene_trees.nwk --index 3 --layout circular --out gene3.png`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := d.settle(cmd.Flags().Changed("format")); err != nil {
				return err
			}
			return d.run(cmd.Context(), args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&d.out, "out", "", "write the picture to this `file`")
	flags.Var(wordFlag[pictureFormat]{value: &d.format, words: []string{"text", "svg", "png"}}, "format", "the `format`, whatever the file's ending: text, svg or png")
	flags.Var(wordFlag[draw.Layout]{value: &d.options.Layout, words: []string{"rectangular", "circular", "radial"}}, "layout", "the `layout` of an image: rectangular, circular or radial")
	flags.IntVar(&d.options.Width, "width", 0, "room for the branches, as a `number` of columns or pixels (default 50, or 640 and up)")
	flags.IntVar(&d.index, "index", 0, "draw only the tree with this `number`, counting from 1")
	flags.BoolVar(&d.options.Cladogram, "cladogram", false, "ignore branch lengths and line the tips up")
	flags.BoolVar(&d.options.NoLabels, "no-labels", false, "leave out supports and other labels of inner nodes")
	flags.BoolVar(&d.keepOrder, "keep-order", false, "keep the file's order of tips instead of sorting clades by size")
	return cmd
}

type treeDrawer struct {
	*app
	out       string
	format    pictureFormat
	options   draw.Options
	index     int
	keepOrder bool
}

// settle chooses the format and checks that the flags agree.
func (d *treeDrawer) settle(formatGiven bool) error {
	if d.out == "-" {
		d.out = ""
	}
	if d.out != "" && !formatGiven {
		var known bool
		endings := map[string]pictureFormat{".txt": pictureText, ".svg": pictureSVG, ".png": picturePNG}
		if d.format, known = endings[strings.ToLower(filepath.Ext(d.out))]; !known {
			return fault.At(d.out, 0, "the name must end in .svg, .png or .txt; or give --format")
		}
	}
	switch {
	case d.options.Width < 0 || d.options.Width > maxPictureWidth:
		return fault.Input("--width must be from 1 to %d", maxPictureWidth)
	case d.index < 0:
		return fault.Input("--index counts from 1")
	case d.format == pictureText && d.options.Layout != draw.Rectangular:
		return fault.Input("text has only the rectangular layout; draw an image, as with --out tree.svg")
	case d.format == picturePNG && d.out == "" && (d.terminal || d.json):
		return fault.Input("a PNG is not text; name a file for it with --out")
	}
	return nil
}

func (d *treeDrawer) run(ctx context.Context, args []string) error {
	if d.out == "" && !d.json {
		return d.drawAll(ctx, args, d.stdout)
	}
	// Drawing first leaves an existing file alone if the input is at fault.
	var picture bytes.Buffer
	if err := d.drawAll(ctx, args, &picture); err != nil {
		return err
	}
	if d.out == "" {
		return d.printJSON(map[string]string{"picture": picture.String()})
	}
	if err := writeOutput(d.out, args, writeBytes(picture.Bytes())); err != nil || !d.json {
		return err
	}
	return d.printJSON(map[string]string{"file": d.out})
}

// drawAll draws text a tree at a time, but an image only once it is sure which tree is meant.
func (d *treeDrawer) drawAll(ctx context.Context, args []string, w io.Writer) error {
	var chosen *tree.Tree
	count := 0
	err := d.eachTree(ctx, args, func(t sourcedTree) error {
		if count++; d.index != 0 && count != d.index {
			return nil
		}
		if chosen != nil {
			if d.format != pictureText {
				return t.Errorf(t.Root(), "a second tree starts here, but an image holds one; choose it with --index")
			}
			if _, err := io.WriteString(w, "\n"); err != nil {
				return err
			}
		}
		if chosen = t.Tree; !d.keepOrder {
			chosen = chosen.Ladderised()
		}
		if d.format == pictureText {
			return draw.Text(w, chosen, d.options)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case chosen == nil:
		return fault.Input("--index is %d, but the last tree is number %d", d.index, count)
	case d.format == pictureSVG:
		return draw.SVG(w, chosen, d.options)
	case d.format == picturePNG:
		return draw.PNG(w, chosen, d.options)
	}
	return nil
}
