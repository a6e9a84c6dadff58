// Package bench measures the phylo program as users run it. See docs/performance.md.
package bench
