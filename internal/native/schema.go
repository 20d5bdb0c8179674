package native

import (
	"compress/gzip"
	"embed"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/outrigger-project/outrigger/internal/native/layout"
)

//go:embed schemas
var schemas embed.FS

// schemaOf returns t's generated schema, with descriptions.
func schemaOf(t reflect.Type) ([]byte, error) {
	file, err := schemas.Open("schemas/" + layout.File(t))
	if err != nil {
		return nil, fmt.Errorf("find the schema of %v: %w; add the type to gen/roots.go and run go generate", t, err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("unpack the schema of %v: %w", t, err)
	}
	var s layout.Schema
	if err := json.NewDecoder(text).Decode(&s); err != nil {
		return nil, fmt.Errorf("read the schema of %v: %w", t, err)
	}
	describe(&s, t)
	if _, ok := t.FieldByName("ObjectMeta"); ok {
		// A structural schema may say nothing more about an object's metadata.
		s.Properties["metadata"] = &layout.Schema{Type: "object"}
	}
	return json.Marshal(&s)
}

// describe fills in the descriptions of s, the schema of t, and of all below it.
func describe(s *layout.Schema, t reflect.Type) {
	t = layout.Indirect(t)
	switch {
	case s.Items != nil:
		describe(s.Items, t.Elem())
	case s.AdditionalProperties != nil:
		describe(s.AdditionalProperties, t.Elem())
	case s.Properties != nil:
		s.Description = docs(t)[""]
		for _, f := range layout.Fields(t) {
			property := s.Properties[f.Key]
			describe(property, f.Type)
			if text := docs(f.Owner)[f.Key]; text != "" {
				property.Description = text
			}
		}
	}
}

// docs returns the descriptions of t's members by name, and t's own under "".
func docs(t reflect.Type) map[string]string {
	if documented, ok := reflect.TypeAssert[interface{ SwaggerDoc() map[string]string }](reflect.Zero(t)); ok {
		return documented.SwaggerDoc()
	}
	return definitionDocs(t.Name())
}
