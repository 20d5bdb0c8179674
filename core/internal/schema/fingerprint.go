package schema

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// Fingerprint identifies what Prune and Default do: an object written under one
// fingerprint needs neither when it is read under the same. Descriptions and
// validations do not count.
func (s *Schema) Fingerprint() uint64 { return s.fingerprint() }

// shape is the part of a schema that pruning and defaulting read. Fingerprints
// of its JSON are stored, so changing it makes every stored object slow to read.
type shape struct {
	Properties map[string]*shape `json:"properties,omitempty"`
	Items      *shape            `json:"items,omitempty"`
	Values     *shape            `json:"values,omitempty"`
	Default    any               `json:"default,omitempty"`
	Map        bool              `json:"map,omitempty"`
	Nullable   bool              `json:"nullable,omitempty"`
	Open       bool              `json:"open,omitempty"`
	Embedded   bool              `json:"embedded,omitempty"`
}

// fingerprint falls back on the whole text for a schema that is not structural.
func fingerprint(text []byte, structure func() (*structural.Structural, error)) uint64 {
	if st, err := structure(); err == nil {
		if encoded, err := json.Marshal(shapeOf(st)); err == nil {
			text = encoded
		}
	}
	sum := sha256.Sum256(text)
	return binary.BigEndian.Uint64(sum[:])
}

func shapeOf(s *structural.Structural) *shape {
	if s == nil {
		return nil
	}
	out := &shape{
		Properties: make(map[string]*shape, len(s.Properties)),
		Items:      shapeOf(s.Items),
		Default:    s.Default.Object,
		Nullable:   s.Nullable,
		Open:       s.XPreserveUnknownFields,
		Embedded:   s.XEmbeddedResource,
	}
	for name, property := range s.Properties {
		out.Properties[name] = shapeOf(&property)
	}
	if s.AdditionalProperties != nil {
		out.Map, out.Values = true, shapeOf(s.AdditionalProperties.Structural)
	}
	return out
}
