package openapi

import (
	"io"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
)

func (r *renderer) v3(w io.Writer, versions []*catalog.Version) error {
	var schemas members = func(yield func(string, object) bool) {
		for _, m := range models(versions) {
			if !yield(m.name, r.define(m)) {
				return
			}
		}
	}
	return writeJSON(w,
		`{"openapi":"3.0.0","info":`, r.info,
		`,"paths":`, dialect{v3Parameter, v3Payloads}.paths(versions),
		`,"components":{"schemas":`, schemas,
		`,"securitySchemes":{"BearerToken":{"type":"http","scheme":"bearer"}}},"security":[{"BearerToken":[]}]}`)
}

func v3Parameter(p parameter, in string) object {
	return object{"name": p.name, "in": in, "description": p.description, "schema": object{"type": p.typ}}
}

func v3Payloads(out object, op *operation) {
	if op.body != "" {
		out["requestBody"] = object{"content": v3Content(op.consumes, op.body), "required": !op.optionalBody}
	}
	out["responses"] = op.responses("content", v3Content(replyMedia(), op.reply))
}

func v3Content(mediaTypes []string, model string) object {
	content := object{}
	for _, media := range mediaTypes {
		content[media] = object{"schema": ref(model)}
	}
	return content
}
