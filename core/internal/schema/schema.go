// Package schema prunes, defaults and validates objects as Kubernetes does for
// custom resources, and describes them to OpenAPI, patches and field managers.
package schema

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Schema is the schema of one version of a kind. Each part is built on first
// use, so a kind that is only read never compiles its CEL rules. It is safe for
// concurrent use.
//
// OpenAPI, PatchMeta and TypeConverter work with any schema. The other methods
// need a structural one, which Check ensures.
type Schema struct {
	text        []byte
	patchMeta   func() patchMeta
	structure   func() (*structural.Structural, error)
	embeds      func() bool
	validators  func() (*validators, error)
	fingerprint func() uint64
}

// Parse takes an OpenAPI v3 schema as a JSON object, which must not change
// afterwards. A fault in its keywords shows on first use, or in Check.
func Parse(text []byte) (*Schema, error) {
	var isObject *struct{}
	if err := json.Unmarshal(text, &isObject); err != nil || isObject == nil {
		return nil, fmt.Errorf("decode schema: %w", cmp.Or(err, errNull))
	}
	s := &Schema{text: text}
	s.patchMeta = sync.OnceValue(s.newPatchMeta)
	s.structure = sync.OnceValues(func() (*structural.Structural, error) { return newStructure(text) })
	s.embeds = sync.OnceValue(s.findEmbedded)
	s.validators = sync.OnceValues(func() (*validators, error) { return newValidators(text, s.structure) })
	s.fingerprint = sync.OnceValue(func() uint64 { return fingerprint(text, s.structure) })
	return s, nil
}

var errNull = errors.New("it is null, and must be an object")

// Prune drops the fields that the schema does not know, and returns their paths.
// It also drops nulls that are neither allowed nor defaulted, and normalizes the
// metadata of embedded resources. It leaves obj's own metadata alone.
func (s *Schema) Prune(obj map[string]any) (unknown []string, err error) { return s.prune(obj, false) }

// PruneKeepingNulls is Prune, but leaves nulls for Validate to refuse.
func (s *Schema) PruneKeepingNulls(obj map[string]any) (unknown []string, err error) {
	return s.prune(obj, true)
}

func (s *Schema) prune(obj map[string]any, keepNulls bool) (unknown []string, err error) {
	structure, err := s.structure()
	if err != nil {
		return nil, err
	}
	unknown = pruning.PruneWithOptions(obj, structure, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	if !keepNulls {
		defaulting.PruneNonNullableNullsWithoutDefaults(obj, structure)
	}
	if !s.embeds() {
		return unknown, nil
	}
	invalid, embedded := objectmeta.CoerceWithOptions(nil, obj, structure, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if invalid != nil {
		return nil, invalid
	}
	return append(unknown, embedded...), nil
}

// Default fills in the schema's defaults. A schema that is not structural has
// none; Prune and Validate report it.
func (s *Schema) Default(obj map[string]any) {
	if structure, err := s.structure(); err == nil {
		defaulting.Default(obj, structure)
	}
}

// findEmbedded reports whether the schema has an embedded resource. Few do, and
// the others' objects are spared two walks.
func (s *Schema) findEmbedded() bool {
	structure, _ := s.structure()
	return hasEmbedded(structure)
}

func hasEmbedded(s *structural.Structural) bool {
	if s == nil {
		return false
	}
	for _, property := range s.Properties {
		if hasEmbedded(&property) {
			return true
		}
	}
	return s.XEmbeddedResource || hasEmbedded(s.Items) || s.AdditionalProperties != nil && hasEmbedded(s.AdditionalProperties.Structural)
}

func decodeOpenAPI(text []byte) (*spec.Schema, error) {
	var root *spec.Schema
	if err := json.Unmarshal(text, &root); err != nil {
		return nil, fmt.Errorf("decode schema: %w", err)
	}
	if root == nil {
		return nil, fmt.Errorf("decode schema: %w", errNull)
	}
	return root, nil
}

func decodeProps(text []byte) (*apiextensions.JSONSchemaProps, error) {
	var external apiextensionsv1.JSONSchemaProps
	if err := json.Unmarshal(text, &external); err != nil {
		return nil, fmt.Errorf("decode schema: %w", err)
	}
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &props, nil); err != nil {
		return nil, fmt.Errorf("decode schema: %w", err)
	}
	return &props, nil
}

func newStructure(text []byte) (*structural.Structural, error) {
	props, err := decodeProps(text)
	if err != nil {
		return nil, err
	}
	structure, err := structural.NewStructural(props)
	if err != nil {
		return nil, fmt.Errorf("build structural schema: %w", err)
	}
	if err := defaulting.PruneDefaults(structure); err != nil {
		return nil, fmt.Errorf("prune the schema's defaults: %w", err)
	}
	dropDescriptions := structural.Visitor{Structural: func(s *structural.Structural) bool {
		s.Description = "" // they are most of a schema's text
		return true
	}}
	dropDescriptions.Visit(structure)
	return structure, nil
}
