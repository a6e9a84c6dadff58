package report

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Format is the version of the JSON objects' layout.
const Format = 1

// Envelope holds the keys that every JSON object has, besides format.
type Envelope struct {
	Version  string   `json:"version"`
	Seed     uint64   `json:"seed"`
	Warnings []string `json:"warnings"`
}

// Wrap returns one indented JSON object with the envelope's keys followed by
// those of body, which is nil or a struct or map.
func (e Envelope) Wrap(body any) ([]byte, error) {
	if e.Warnings == nil {
		e.Warnings = []string{}
	}
	object, err := CompactJSON(struct {
		Format int `json:"format"`
		Envelope
	}{Format, e})
	if err != nil {
		return nil, err
	}
	keys, err := CompactJSON(body)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot write the result as JSON: %w", err)
	case body == nil || string(keys) == "{}":
	case keys[0] == '{':
		object[len(object)-1] = ','
		object = append(object, keys[1:]...)
	default:
		return nil, fmt.Errorf("cannot write the result as JSON: %T is not an object", body)
	}
	var out bytes.Buffer
	if err := json.Indent(&out, object, "", "  "); err != nil {
		return nil, err
	}
	return append(out.Bytes(), '\n'), nil
}

// CompactJSON is json.Marshal without the escapes that only HTML needs.
func CompactJSON(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSpace(out.Bytes()), err
}
