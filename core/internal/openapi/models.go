package openapi

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/schema"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
)

// The models that every document has, under Kubernetes' names.
const (
	metaPrefix         = "io.k8s.apimachinery.pkg.apis.meta.v1."
	modelObjectMeta    = metaPrefix + "ObjectMeta"
	modelListMeta      = metaPrefix + "ListMeta"
	modelStatus        = metaPrefix + "Status"
	modelDeleteOptions = metaPrefix + "DeleteOptions"
	modelPatch         = metaPrefix + "Patch"
)

const (
	extensionKind       = "x-kubernetes-group-version-kind"
	extensionSelectable = "x-kubernetes-selectable-fields"
	// extensionEncrypted tells a console that the kind holds secrets.
	extensionEncrypted = "x-outrigger-encrypted"
)

// model is a named schema.
type model struct {
	name string
	// kind is empty for a model that is only part of others.
	kind kschema.GroupVersionKind
	// Either literal is the schema, or load returns it as JSON.
	literal object
	load    func() ([]byte, error)
	// resource marks a schema from the catalog: it lacks the fields
	// that all objects have.
	resource  bool
	encrypted bool
	// selectable is set for a kind and for its list.
	selectable []installers.SelectableField
}

// models returns what a document of versions defines. A resource's own model
// comes before a subresource's claim to the same name.
func models(versions []*catalog.Version) []model {
	all := []model{
		{name: modelObjectMeta, load: native.Format[metav1.ObjectMeta]().Schema},
		{name: modelListMeta, load: native.Format[metav1.ListMeta]().Schema},
		{name: modelStatus, load: native.Format[metav1.Status]().Schema},
		{name: modelDeleteOptions, load: native.Format[metav1.DeleteOptions]().Schema},
		{name: modelPatch, literal: object{"type": "object", "description": "A patch, in the format that its Content-Type names."}},
	}
	for _, v := range versions {
		all = append(all, ownModels(v)...)
	}
	for _, v := range versions {
		all = append(all, subresourceModels(v)...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(m model) bool {
		repeated := seen[m.name]
		seen[m.name] = true
		return repeated
	})
}

func ownModels(v *catalog.Version) []model {
	item := resourceModel(v.GVK, v.Format)
	item.selectable, item.encrypted = v.SelectableFields, v.Resource.Encrypted
	if !slices.Contains(v.Resource.Verbs(), "list") {
		return []model{item}
	}
	kind := v.GVK.GroupVersion().WithKind(v.Resource.ListKind)
	return []model{item, {name: modelName(kind, v.Format), kind: kind, selectable: item.selectable, literal: object{
		"type":        "object",
		"description": kind.Kind + " is a list of " + v.GVK.Kind + " objects.",
		"required":    []any{"items"},
		"properties": object{
			"apiVersion": object{"type": "string", "description": "The group and version of the list and its items."},
			"kind":       object{"type": "string", "description": "The kind of the list."},
			"metadata":   describedRef(modelListMeta, "Where the list stands in the history, and how to get its next page."),
			"items":      object{"type": "array", "description": "The objects.", "items": ref(item.name)},
		},
	}}}
}

func subresourceModels(v *catalog.Version) []model {
	var all []model
	if v.Scale != nil {
		all = append(all, scaleModel())
	}
	for _, sub := range v.Subresources {
		if sub.Kind != v.GVK {
			all = append(all, resourceModel(sub.Kind, sub.Format))
		}
	}
	return all
}

func scaleModel() model {
	return resourceModel(autoscalingv1.SchemeGroupVersion.WithKind("Scale"), native.Format[autoscalingv1.Scale]())
}

func resourceModel(kind kschema.GroupVersionKind, format installers.Format) model {
	return model{name: modelName(kind, format), kind: kind, load: format.Schema, resource: true}
}

// modelName follows Kubernetes: its own kinds are named after their Go packages,
// and the others after their group, reversed.
func modelName(kind kschema.GroupVersionKind, format installers.Format) string {
	labels := strings.Split(kind.Group, ".")
	switch {
	case kind.Group == "":
		labels = []string{"io.k8s.api.core"}
	case format.Native != nil && (len(labels) == 1 || strings.HasSuffix(kind.Group, ".k8s.io")):
		labels = []string{"io.k8s.api", labels[0]}
	default:
		slices.Reverse(labels)
	}
	return strings.Join(append(labels, kind.Version, kind.Kind), ".")
}

// define returns m in OpenAPI v3. If its schema is broken, the kind is described
// as free-form, so that the rest of the document stays usable.
func (r *renderer) define(m model) object {
	if m.literal != nil {
		return m.tagged(m.literal)
	}
	def, err := m.parse()
	if err != nil {
		return r.freeForm(m, err)
	}
	return m.tagged(def)
}

func (r *renderer) freeForm(m model, cause error) object {
	r.log.Warn("cannot publish a schema in OpenAPI", "model", m.name, "error", cause)
	return m.tagged(object{
		"type":                   "object",
		"description":            "The schema cannot be shown. The server's log says why.",
		extensionPreserveUnknown: true,
	})
}

func (m model) tagged(def object) object {
	if !m.kind.Empty() {
		def[extensionKind] = []any{kindObject(m.kind)}
	}
	if m.encrypted {
		def[extensionEncrypted] = true
	}
	var fields []any
	for _, f := range m.selectable {
		fields = append(fields, object{"fieldPath": f.Name})
	}
	if fields != nil {
		def[extensionSelectable] = fields
	}
	return def
}

func (m model) parse() (object, error) {
	text, err := m.load()
	if err != nil {
		return nil, fmt.Errorf("load schema: %w", err)
	}
	if m.resource {
		parsed, err := schema.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("parse schema: %w", err)
		}
		s, err := parsed.OpenAPI()
		if err != nil {
			return nil, fmt.Errorf("parse schema: %w", err)
		}
		delete(s.Properties, "metadata")
		if text, err = json.Marshal(s); err != nil {
			return nil, fmt.Errorf("encode schema: %w", err)
		}
	}
	def := object{}
	if err := kjson.Unmarshal(text, &def); err != nil {
		return nil, fmt.Errorf("decode schema: %w", err)
	}
	if properties, ok := def["properties"].(object); ok && m.resource {
		properties["metadata"] = describedRef(modelObjectMeta, metav1.PartialObjectMetadata{}.SwaggerDoc()["metadata"])
	}
	return def, nil
}

// reference names a model. Unlike a $ref in an installer's schema, it is known
// to lead somewhere.
type reference string

func (r reference) MarshalText() ([]byte, error) { return []byte("#/components/schemas/" + r), nil }

func ref(name string) object { return object{"$ref": reference(name)} }

// describedRef wraps the reference, since v3 ignores whatever stands beside one.
func describedRef(name, description string) object {
	return object{"allOf": []any{ref(name)}, "description": description}
}

func kindObject(kind kschema.GroupVersionKind) object {
	return object{"group": kind.Group, "version": kind.Version, "kind": kind.Kind}
}
