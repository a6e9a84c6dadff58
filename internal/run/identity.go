package run

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Field is one thing that an analysis's result depends on. Its name is the one
// users know it by, such as "alignment" or "--model".
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Identity lists, in a fixed order, all that an analysis's result depends on:
// digests of its inputs, and the options that matter.
type Identity []Field

// With returns the identity with one more field, formatted as by fmt.Sprint.
// The value must therefore hold no pointers.
func (id Identity) With(name string, value any) Identity {
	text := fmt.Sprint(value)
	if !utf8.ValidString(text) {
		text = strconv.Quote(text) // JSON would not give it back
	}
	return append(slices.Clip(id), Field{name, text})
}

const digestTag = "sha256:"

// Digest returns a fingerprint of what write writes, to be a field's value.
// The writer is buffered and never fails.
func Digest(write func(w io.Writer)) string {
	hash := sha256.New()
	buffered := bufio.NewWriter(hash)
	write(buffered)
	_ = buffered.Flush()
	return digestTag + hex.EncodeToString(hash.Sum(nil))
}

// shortHash returns eight hexadecimal digits that stand for the identity.
func (id Identity) shortHash() string {
	given := slices.DeleteFunc(slices.Clone(id), func(f Field) bool { return f.Value == "" })
	digest := Digest(func(w io.Writer) { _, _ = fmt.Fprintf(w, "%q", given) })
	return digest[len(digestTag):][:8]
}

// differences says in words how the identity differs from an earlier one.
// It returns nothing if they are the same analysis.
func (id Identity) differences(earlier Identity) []string {
	var names, lines []string
	for _, field := range slices.Concat(id, earlier) {
		if slices.Contains(names, field.Name) {
			continue
		}
		names = append(names, field.Name)
		was, is := earlier.values(field.Name), id.values(field.Name)
		switch {
		case slices.Equal(was, is):
		case describe(was) == describe(is):
			lines = append(lines, field.Name+" has changed")
		default:
			lines = append(lines, fmt.Sprintf("%s was %s, and is now %s", field.Name, describe(was), describe(is)))
		}
	}
	return lines
}

// values returns the values under a name. An empty value counts as none, so
// that a new option left unset does not make old analyses differ.
func (id Identity) values(name string) []string {
	var values []string
	for _, field := range id {
		if field.Name == name && field.Value != "" {
			values = append(values, field.Value)
		}
	}
	return values
}

// digests matches what would tell a reader nothing.
var digests = regexp.MustCompile(`(` + digestTag + `)?[0-9a-f]{64}`)

func describe(values []string) string {
	if len(values) == 0 {
		return "not given"
	}
	return cmp.Or(strings.Trim(digests.ReplaceAllString(strings.Join(values, ", "), ""), ", "), "given")
}
