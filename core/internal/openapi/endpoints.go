package openapi

import (
	"slices"
	"strings"

	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
)

// endpoint is a path with what can be done there. It holds only plain values, so
// that it can be hashed as it prints.
type endpoint struct {
	path string
	// id ends the ids of its operations.
	id    string
	verbs []string
	kind  kschema.GroupVersionKind
	// model and listModel name the schemas of an object and of a list.
	model, listModel string

	protobuf, strategicMerge, returnDeleted, deprecated bool
}

func endpoints(v *catalog.Version) []endpoint {
	r := v.Resource
	var all []endpoint
	add := func(e endpoint, path, id string, verbs []string) {
		if len(verbs) > 0 {
			e.path, e.id, e.verbs = v.Prefix()+path, groupVersionID(v)+id, verbs
			all = append(all, e)
		}
	}
	among := func(wanted ...string) []string {
		return slices.DeleteFunc(r.Verbs(), func(verb string) bool { return !slices.Contains(wanted, verb) })
	}
	own := endpoint{
		kind:           v.GVK,
		model:          modelName(v.GVK, v.Format),
		listModel:      modelName(v.GVK.GroupVersion().WithKind(r.ListKind), v.Format),
		protobuf:       v.Native != nil,
		strategicMerge: r.Conventions.StrategicMerge,
		returnDeleted:  r.Conventions.ReturnDeleted,
		deprecated:     v.Deprecation != "",
	}
	path, id := "/"+r.Plural, r.Kind
	if r.Namespaced {
		add(own, path, id+"ForAllNamespaces", among("list"))
		path, id = "/namespaces/{namespace}"+path, "Namespaced"+id
	}
	add(own, path, id, among("list", "create", "deletecollection"))
	path += "/{name}"
	add(own, path, id, among("get", "update", "patch", "delete"))

	if v.Status {
		add(own, path+"/status", id+"Status", catalog.PartVerbs())
	}
	if v.Scale != nil {
		e, scale := own, scaleModel()
		e.kind, e.model, e.protobuf = scale.kind, scale.name, true
		add(e, path+"/scale", id+"Scale", catalog.PartVerbs())
	}
	for _, sub := range v.Subresources {
		e := endpoint{kind: sub.Kind, model: modelName(sub.Kind, sub.Format), protobuf: sub.Native != nil, deprecated: own.deprecated}
		verbs := sub.Verbs()
		for i, verb := range verbs {
			// These two are listed for a raw stream too, which has no schema.
			if verb == "get" && sub.Storage.Get == nil || verb == "create" && sub.Storage.Create == nil {
				verbs[i] = "connect " + verb
			}
		}
		add(e, path+"/"+sub.Name, id+camel(sub.Name), verbs)
	}
	return all
}

// groupVersionID is like CoreV1 or NetExampleComV1.
func groupVersionID(v *catalog.Version) string {
	if v.GVK.Group == "" {
		return "Core" + camel(v.Name)
	}
	return camel(strings.TrimSuffix(v.GVK.Group, ".k8s.io")) + camel(v.Name)
}

// camel joins the words of a DNS name, each with a capital.
func camel(name string) string {
	var b strings.Builder
	for _, word := range strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' }) {
		b.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return b.String()
}
