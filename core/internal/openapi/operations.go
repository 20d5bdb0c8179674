package openapi

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
)

// operation is one verb at an endpoint, in neither version of OpenAPI.
type operation struct {
	method string
	// action is Kubernetes' name for it, and id starts its operationId.
	action, id string
	summary    string
	query      []parameter
	// body and reply name models. Both are empty for a raw stream.
	body, reply  string
	optionalBody bool
	consumes     []string
	// creates says that the reply may be a 201.
	creates bool
}

type parameter struct {
	name, typ, description string
}

func (e *endpoint) operation(verb string) operation {
	objects := []string{runtime.ContentTypeJSON, runtime.ContentTypeYAML}
	if e.protobuf {
		objects = append(objects, runtime.ContentTypeProtobuf)
	}
	op := operation{method: verb, action: verb, id: verb, reply: e.model, consumes: objects}
	kind := e.kind.Kind
	switch verb {
	case "get":
		op.id, op.summary = "read", "read a "+kind
	case "list":
		op.method, op.summary = "get", "list or watch objects of kind "+kind
		op.query, op.reply = listParameters(), e.listModel
	case "create":
		op.method, op.action, op.summary = "post", "post", "create a "+kind
		op.query, op.body, op.creates = writeParameters(), e.model, true
	case "update":
		op.method, op.action, op.id, op.summary = "put", "put", "replace", "replace a "+kind
		op.query, op.body, op.creates = writeParameters(), e.model, true
	case "patch":
		op.summary, op.body, op.creates = "change part of a "+kind, modelPatch, true
		op.query = append(writeParameters(), parameter{"force", "boolean", "In an apply, take over the fields that other managers own."})
		op.consumes = []string{string(types.JSONPatchType), string(types.MergePatchType), string(types.ApplyYAMLPatchType)}
		if e.strategicMerge {
			op.consumes = append(op.consumes, string(types.StrategicMergePatchType))
		}
	case "delete":
		op.summary, op.query, op.body, op.optionalBody = "delete a "+kind, deleteParameters(), modelDeleteOptions, true
		if !e.returnDeleted {
			op.reply = modelStatus
		}
	case "deletecollection":
		op.method, op.id, op.summary = "delete", "deleteCollection", "delete objects of kind "+kind
		op.query, op.reply = slices.Concat(selectorParameters(), deleteParameters()), e.listModel
		op.body, op.optionalBody = modelDeleteOptions, true
	case "connect get":
		op = operation{method: "get", action: "connect", id: "connectGet", summary: "open a raw stream"}
	case "connect create":
		op = operation{method: "post", action: "connect", id: "connectPost", summary: "open a raw stream"}
	}
	return op
}

func selectorParameters() []parameter {
	return []parameter{
		{"labelSelector", "string", "Take only the objects whose labels match."},
		{"fieldSelector", "string", "Take only the objects whose fields match."},
	}
}

func listParameters() []parameter {
	return append(selectorParameters(), []parameter{
		{"limit", "integer", "The most objects that a page may hold."},
		{"continue", "string", "The metadata.continue of the page before."},
		{"resourceVersion", "string", "The state to list, or to watch from."},
		{"resourceVersionMatch", "string", "Exact or NotOlderThan."},
		{"watch", "boolean", "Stream changes instead of listing."},
		{"allowWatchBookmarks", "boolean", "Let a watch send BOOKMARK events."},
		{"sendInitialEvents", "boolean", "Start a watch with the existing objects."},
		{"timeoutSeconds", "integer", "End the call after this long."},
	}...)
}

func dryRunParameter() parameter {
	return parameter{"dryRun", "string", "With All, answer as usual but store nothing."}
}

func writeParameters() []parameter {
	return []parameter{
		dryRunParameter(),
		{"fieldManager", "string", "Who is recorded as the owner of the fields written."},
		{"fieldValidation", "string", "What unknown and repeated fields cause: Ignore, Warn or Strict."},
	}
}

func deleteParameters() []parameter {
	return []parameter{
		dryRunParameter(),
		{"propagationPolicy", "string", "What becomes of dependents: Background, Foreground or Orphan."},
	}
}

// dialect is what differs between the paths of v2 and those of v3.
type dialect struct {
	parameter func(p parameter, in string) object
	// payloads adds the request's body and the replies to a rendered operation.
	payloads func(out object, op *operation)
}

// paths renders the endpoints of versions.
func (d dialect) paths(versions []*catalog.Version) members {
	return func(yield func(string, object) bool) {
		for _, v := range versions {
			for _, e := range endpoints(v) {
				if !yield(e.path, d.pathItem(&e)) {
					return
				}
			}
		}
	}
}

func (d dialect) pathItem(e *endpoint) object {
	var inPath []parameter
	for _, name := range []string{"namespace", "name"} {
		if strings.Contains(e.path, "{"+name+"}") {
			inPath = append(inPath, parameter{name, "string", "The object's " + name + "."})
		}
	}
	item := object{"parameters": d.parameters(inPath, "path")}
	for _, verb := range e.verbs {
		op := e.operation(verb)
		out := object{
			"operationId":         op.id + e.id,
			"description":         op.summary,
			"parameters":          d.parameters(op.query, "query"),
			"x-kubernetes-action": op.action,
			extensionKind:         kindObject(e.kind),
		}
		if e.deprecated {
			out["deprecated"] = true
		}
		d.payloads(out, &op)
		item[op.method] = out
	}
	return item
}

func (d dialect) parameters(all []parameter, in string) []object {
	out := make([]object, len(all))
	for i, p := range all {
		out[i] = d.parameter(p, in)
		if in == "path" {
			out[i]["required"] = true
		}
	}
	return out
}

// responses returns op's replies, each with the given member if it has a schema.
func (op *operation) responses(member string, value object) object {
	reply := func(description string) object {
		if op.reply == "" {
			return object{"description": description}
		}
		return object{"description": description, member: value}
	}
	all := object{"200": reply("OK"), "401": object{"description": "Unauthorized"}}
	if op.creates {
		all["201"] = reply("Created")
	}
	return all
}

func replyMedia() []string { return []string{runtime.ContentTypeJSON, runtime.ContentTypeYAML} }
