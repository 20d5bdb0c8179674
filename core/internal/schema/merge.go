package schema

import (
	"cmp"
	"fmt"
	"strings"

	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// TypeConverter tells field managers how the given kinds merge.
func TypeConverter(schemas map[kschema.GroupVersionKind]*Schema) (managedfields.TypeConverter, error) {
	models := make(map[string]*spec.Schema, len(schemas))
	for gvk, s := range schemas {
		model, err := s.OpenAPI()
		if err != nil {
			return nil, err
		}
		model.AddExtension("x-kubernetes-group-version-kind", []any{
			map[string]any{"group": gvk.Group, "version": gvk.Version, "kind": gvk.Kind},
		})
		models[gvk.GroupVersion().String()+"."+gvk.Kind] = model
	}
	converter, err := managedfields.NewTypeConverter(models, false)
	if err != nil {
		return nil, fmt.Errorf("build merge schema: %w", err)
	}
	return converter, nil
}

// PatchMeta tells strategic merge patches how the schema's lists merge.
func (s *Schema) PatchMeta() strategicpatch.LookupPatchMeta { return s.patchMeta() }

// newPatchMeta leaves a broken schema for the write to report.
func (s *Schema) newPatchMeta() patchMeta {
	root, _ := s.OpenAPI()
	return patchMeta{cmp.Or(root, &spec.Schema{})}
}

// patchMeta stands in for upstream's OpenAPI lookup, which fails below a map and
// inside free-form values. Here, what the schema does not describe merges as in
// a JSON merge patch.
type patchMeta struct{ schema *spec.Schema }

func (p patchMeta) Name() string { return cmp.Or(strings.Join(p.schema.Type, ""), "object") }

func (p patchMeta) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	child := p.child(key)
	return patchMeta{child}, strategyOf(child), nil
}

func (p patchMeta) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	list, item := p.child(key), &spec.Schema{}
	if list.Items != nil && list.Items.Schema != nil {
		item = list.Items.Schema
	}
	return patchMeta{item}, strategyOf(list), nil
}

func (p patchMeta) child(key string) *spec.Schema {
	if property, ok := p.schema.Properties[key]; ok {
		return &property
	}
	if values := p.schema.AdditionalProperties; values != nil && values.Schema != nil {
		return values.Schema
	}
	return &spec.Schema{}
}

func strategyOf(s *spec.Schema) strategicpatch.PatchMeta {
	var meta strategicpatch.PatchMeta
	if key, ok := s.Extensions.GetString("x-kubernetes-patch-merge-key"); ok {
		meta.SetPatchMergeKey(key)
	}
	if strategies, ok := s.Extensions.GetString("x-kubernetes-patch-strategy"); ok {
		meta.SetPatchStrategies(strings.Split(strategies, ","))
	}
	return meta
}
