package schema

import (
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/outrigger-project/outrigger/internal/native"
)

// OpenAPI returns the schema with apiVersion, kind and metadata spelled out, at
// the root and in embedded resources. It is decoded anew, since it is
// several times the size of the text. The metadata is shared and read-only.
func (s *Schema) OpenAPI() (*spec.Schema, error) {
	root, err := decodeOpenAPI(s.text)
	if err != nil {
		return nil, err
	}
	metadata, err := objectMeta()
	if err != nil {
		return nil, err
	}
	return complete(root, metadata), nil
}

func complete(root, metadata *spec.Schema) *spec.Schema {
	walk(nil, root, func(_ *field.Path, s *spec.Schema) {
		if embedded, _ := s.Extensions.GetBool("x-kubernetes-embedded-resource"); !embedded {
			return
		}
		addObjectFields(s, *metadata)
		for _, name := range []string{"kind", "apiVersion"} {
			if !slices.Contains(s.Required, name) {
				s.Required = append(s.Required, name)
			}
		}
	})
	addObjectFields(root, *metadata)
	return root
}

func addObjectFields(s *spec.Schema, metadata spec.Schema) {
	for _, name := range []string{"apiVersion", "kind"} {
		s.SetProperty(name, *spec.StringProperty().WithDescription(metav1.TypeMeta{}.SwaggerDoc()[name]))
	}
	metadata.Description = metav1.PartialObjectMetadata{}.SwaggerDoc()["metadata"]
	s.SetProperty("metadata", metadata)
}

// objectMeta is a constant that is too costly to build at start-up. All schemas
// share its maps.
var objectMeta = sync.OnceValues(func() (*spec.Schema, error) {
	text, err := native.Format[metav1.ObjectMeta]().Schema()
	if err != nil {
		return nil, err
	}
	return decodeOpenAPI(text)
})

// walk shows visit the schema of every field and item, innermost first. It may
// change them.
func walk(path *field.Path, s *spec.Schema, visit func(*field.Path, *spec.Schema)) {
	if s == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		property := s.Properties[name]
		walk(path.Child("properties").Key(name), &property, visit)
		s.Properties[name] = property
	}
	if s.Items != nil {
		walk(path.Child("items"), s.Items.Schema, visit)
	}
	if s.AdditionalProperties != nil {
		walk(path.Child("additionalProperties"), s.AdditionalProperties.Schema, visit)
	}
	visit(path, s)
}
