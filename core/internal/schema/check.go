package schema

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Check holds a schema to the rules of a CustomResourceDefinition's: it must be
// structural, with valid defaults and CEL rules of bounded cost. Unknown keywords
// are refused too. The errors' paths start with "schema".
func Check(text []byte) field.ErrorList {
	path := field.NewPath("schema")
	root, err := decodeOpenAPI(text)
	if err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	props, err := decodeProps(text)
	if err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	errs := validation.ValidateCustomResourceDefinition(context.Background(), definitionWith(props))
	for _, err := range errs {
		err.Field = strings.Replace(err.Field, "spec.validation.openAPIV3Schema", path.String(), 1)
	}
	walk(path, root, func(path *field.Path, s *spec.Schema) {
		for _, keyword := range slices.Sorted(maps.Keys(s.ExtraProps)) {
			errs = append(errs, field.Forbidden(path.Child(keyword), "is not a schema keyword; check its spelling"))
		}
	})
	return errs
}

// definitionWith wraps props in a definition that is otherwise valid, since
// upstream exports no way to check a schema alone.
func definitionWith(props *apiextensions.JSONSchemaProps) *apiextensions.CustomResourceDefinition {
	return &apiextensions.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "things.example.com"},
		Spec: apiextensions.CustomResourceDefinitionSpec{
			Group:                 "example.com",
			Names:                 apiextensions.CustomResourceDefinitionNames{Plural: "things", Singular: "thing", Kind: "Thing", ListKind: "ThingList"},
			Scope:                 apiextensions.NamespaceScoped,
			Versions:              []apiextensions.CustomResourceDefinitionVersion{{Name: "v1", Served: true, Storage: true}},
			Validation:            &apiextensions.CustomResourceValidation{OpenAPIV3Schema: props},
			PreserveUnknownFields: new(false),
		},
		Status: apiextensions.CustomResourceDefinitionStatus{StoredVersions: []string{"v1"}},
	}
}
