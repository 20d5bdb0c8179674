package openapi

import (
	"bytes"
	"fmt"
	"io"
	"maps"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"google.golang.org/protobuf/proto"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
)

func (r *renderer) v2JSON(w io.Writer, versions []*catalog.Version) error {
	var definitions members = func(yield func(string, object) bool) {
		for _, m := range models(versions) {
			if !yield(m.name, downgrade(r.define(m))) {
				return
			}
		}
	}
	return r.writeV2(w, v2Paths(versions), definitions)
}

func (r *renderer) writeV2(w io.Writer, paths, definitions members) error {
	return writeJSON(w,
		`{"swagger":"2.0","info":`, r.info,
		`,"paths":`, paths,
		`,"definitions":`, definitions,
		`,"securityDefinitions":{"BearerToken":{"type":"apiKey","in":"header","name":"Authorization"}},"security":[{"BearerToken":[]}]}`)
}

// v2Protobuf relies on protobuf's rule that messages in a row decode as one. The
// converter needs many times a document's size in memory, so it is given one
// resource's paths, or one model, at a time.
func (r *renderer) v2Protobuf(w io.Writer, versions []*catalog.Version) error {
	none := maps.All(map[string]object{})
	head, err := r.convert(none, none)
	if err != nil {
		return err
	}
	if err := writeMessage(w, head); err != nil {
		return err
	}
	for i, v := range versions {
		part, err := r.convert(v2Paths(versions[i:i+1]), none)
		if err != nil {
			return fmt.Errorf("describe %s: %w", v.GVR(), err)
		}
		if err := writeMessage(w, &openapiv2.Document{Paths: part.GetPaths()}); err != nil {
			return err
		}
	}
	for _, m := range models(versions) {
		convert := func(def object) (*openapiv2.Document, error) {
			return r.convert(none, maps.All(map[string]object{m.name: downgrade(def)}))
		}
		part, err := convert(r.define(m))
		if err != nil {
			part, err = convert(r.freeForm(m, err))
		}
		if err != nil {
			return fmt.Errorf("describe %s: %w", m.name, err)
		}
		if err := writeMessage(w, &openapiv2.Document{Definitions: part.GetDefinitions()}); err != nil {
			return err
		}
	}
	return nil
}

func (r *renderer) convert(paths, definitions members) (*openapiv2.Document, error) {
	var text bytes.Buffer
	if err := r.writeV2(&text, paths, definitions); err != nil {
		return nil, err
	}
	doc, err := openapiv2.ParseDocument(text.Bytes())
	if err != nil {
		return nil, fmt.Errorf("convert to protobuf: %w", err)
	}
	return doc, nil
}

func writeMessage(w io.Writer, doc *openapiv2.Document) error {
	data, err := proto.Marshal(doc)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

func v2Paths(versions []*catalog.Version) members {
	return dialect{v2Parameter, v2Payloads}.paths(versions)
}

func v2Parameter(p parameter, in string) object {
	return object{"name": p.name, "in": in, "description": p.description, "type": p.typ}
}

func v2Payloads(out object, op *operation) {
	if op.body != "" {
		query, _ := out["parameters"].([]object)
		out["parameters"] = append(query, object{"name": "body", "in": "body", "required": !op.optionalBody, "schema": downgrade(ref(op.body))})
		out["consumes"] = op.consumes
	}
	if op.reply != "" {
		out["produces"] = replyMedia()
	}
	out["responses"] = op.responses("schema", downgrade(ref(op.reply)))
}
