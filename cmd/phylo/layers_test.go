package main

import (
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPackagesImportOnlyThoseListedAboveThem(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	require.NoError(t, err)
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\|[a-z ]+\\| `([a-z]+)` \\|").FindAllSubmatch(page, -1) {
		listed = append(listed, string(row[1]))
	}
	folders, err := os.ReadDir("../../internal")
	require.NoError(t, err)
	require.Len(t, listed, len(folders))
	for _, folder := range folders {
		place := slices.Index(listed, folder.Name())
		require.GreaterOrEqual(t, place, 0, "the architecture page lacks %s", folder.Name())
		source, err := build.ImportDir(filepath.Join("../../internal", folder.Name()), 0)
		require.NoError(t, err)
		for _, path := range source.Imports {
			if name, ours := strings.CutPrefix(path, "phylo/internal/"); ours {
				assert.Contains(t, listed[:place], name, "%s imports it", folder.Name())
			}
		}
	}
}
