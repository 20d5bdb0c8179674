package crd

import (
	"context"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
)

// InstallAPI describes the kind CustomResourceDefinition.
func (d *Definitions) InstallAPI(_ context.Context, c *installers.Container) ([]string, error) {
	c.Resources = append(c.Resources, installers.Resource{
		Group: v1.GroupName, Kind: "CustomResourceDefinition", Plural: "customresourcedefinitions",
		ShortNames:  []string{"crd", "crds"},
		Categories:  []string{"api-extensions"},
		Conventions: installers.Conventions{StrategicMerge: true},
		Versions: []installers.Version{{
			Name:   "v1",
			Format: native.Format[v1.CustomResourceDefinition](),
			Status: true,
			Columns: []installers.Column{{
				Name: "Created At", Type: "string", Description: metav1.ObjectMeta{}.SwaggerDoc()["creationTimestamp"],
				Cell: func(obj *unstructured.Unstructured) string {
					return obj.GetCreationTimestamp().UTC().Format(time.RFC3339)
				},
			}},
		}},
		Hooks: installers.Hooks{Default: setDefaults, Validate: d.validate},
	})
	return []string{"custom resource definitions at /apis/" + v1.SchemeGroupVersion.String()}, nil
}

func setDefaults(_ context.Context, change *installers.Change) error {
	return edit(change.Object, func(crd *v1.CustomResourceDefinition) {
		v1.SetObjectDefaults_CustomResourceDefinition(crd)
		if change.Subresource == "status" {
			return // which is how a migration trims storedVersions
		}
		for _, v := range crd.Spec.Versions {
			if v.Storage && !slices.Contains(crd.Status.StoredVersions, v.Name) {
				crd.Status.StoredVersions = append(crd.Status.StoredVersions, v.Name)
			}
		}
	})
}

// outline returns a definition, typed, without its schemas. They can be a
// megabyte of JSON, which only validation needs.
func outline(obj *unstructured.Unstructured) (*v1.CustomResourceDefinition, error) {
	content := maps.Clone(obj.Object)
	if spec, ok := content["spec"].(map[string]any); ok {
		versions, _ := spec["versions"].([]any)
		spec, versions = maps.Clone(spec), slices.Clone(versions)
		for i := range versions {
			if v, ok := versions[i].(map[string]any); ok {
				v = maps.Clone(v)
				delete(v, "schema")
				versions[i] = v
			}
		}
		content["spec"], spec["versions"] = spec, versions
	}
	return native.Decode[v1.CustomResourceDefinition](&unstructured.Unstructured{Object: content})
}

// edit shows change the outline of obj, and keeps what it does to the status,
// the names and the conversion.
func edit(obj *unstructured.Unstructured, change func(*v1.CustomResourceDefinition)) error {
	crd, err := outline(obj)
	if err != nil {
		return err
	}
	change(crd)
	changed, err := native.Encode(crd)
	if err != nil {
		return err
	}
	for _, path := range [][]string{{"status"}, {"spec", "names"}, {"spec", "conversion"}} {
		if value, found, _ := unstructured.NestedFieldNoCopy(changed.Object, path...); found {
			if err := unstructured.SetNestedField(obj.Object, value, path...); err != nil {
				return err
			}
		}
	}
	return nil
}
