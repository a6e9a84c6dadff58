package run

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"strconv"
)

// A checkpoint file is text. Its first line names the format. Every other line
// is a CRC-32 in hexadecimal, a space, and what it sums: first the header as
// JSON, then for each value its quoted name and its JSON. A sum for each line
// lets a damaged file still say which analysis it belonged to.
const (
	magic            = "phylo checkpoint "
	checkpointFormat = 1
)

var (
	errDamaged     = errors.New("damaged")
	errOtherFormat = errors.New("written by another version of phylo")
)

type header struct {
	Identity Identity `json:"identity"`
	Outputs  []string `json:"outputs"`           // suffixes of the analysis's files
	Members  []string `json:"members,omitempty"` // relative to the prefix's folder
	Values   int      `json:"values"`
}

func encodeCheckpoint(w io.Writer, h header, values map[string][]byte) error {
	h.Values = len(values)
	first, err := json.Marshal(h)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "%s%d\n%08x %s\n", magic, checkpointFormat, crc32.ChecksumIEEE(first), first); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		key := strconv.AppendQuote(nil, name)
		sum := crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, values[name])
		if _, err := fmt.Fprintf(w, "%08x %s%s\n", sum, key, values[name]); err != nil {
			return err
		}
	}
	return nil
}

// decodeCheckpoint reads a checkpoint file. With errDamaged it still returns
// the header if that is sound.
func decodeCheckpoint(data []byte) (*header, map[string][]byte, error) {
	line, data, _ := bytes.Cut(data, []byte("\n"))
	number, ours := bytes.CutPrefix(line, []byte(magic))
	format, err := strconv.Atoi(string(bytes.TrimSpace(number)))
	if !ours || err != nil {
		return nil, nil, errDamaged
	}
	if format != checkpointFormat {
		return nil, nil, errOtherFormat
	}
	h := new(header)
	line, data, sound := cutSummed(data)
	if !sound || json.Unmarshal(line, h) != nil {
		return nil, nil, errDamaged
	}
	values := map[string][]byte{}
	for len(data) > 0 {
		if line, data, sound = cutSummed(data); !sound {
			return h, nil, errDamaged
		}
		key, err := strconv.QuotedPrefix(string(line))
		if err != nil {
			return h, nil, errDamaged
		}
		name, _ := strconv.Unquote(key)
		values[name] = line[len(key):]
	}
	if len(values) != h.Values {
		return h, nil, errDamaged
	}
	return h, values, nil
}

// cutSummed cuts the first line off data and checks it against its sum.
func cutSummed(data []byte) (content, rest []byte, sound bool) {
	line, rest, _ := bytes.Cut(data, []byte("\n"))
	sum, content, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("\r")), []byte(" "))
	return content, rest, string(sum) == fmt.Sprintf("%08x", crc32.ChecksumIEEE(content))
}
