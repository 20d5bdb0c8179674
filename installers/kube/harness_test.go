package kube

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
)

const testNamespace = "lab"

func installed(t testing.TB) []installers.Resource {
	t.Helper()
	var c installers.Container
	if _, err := New().InstallAPI(t.Context(), &c); err != nil {
		t.Fatal(err)
	}
	return c.Resources
}

// kind takes one resource's objects through its hooks, as the server does.
type kind struct {
	installers.Resource
	t testing.TB
}

func kindOf(t testing.TB, apiVersion, name string) kind {
	t.Helper()
	for _, r := range installed(t) {
		if k := (kind{r, t}); k.apiVersion() == apiVersion && r.Kind == name {
			return k
		}
	}
	t.Fatalf("%s %s is not installed", apiVersion, name)
	return kind{}
}

func (k kind) apiVersion() string {
	return schema.GroupVersion{Group: k.Group, Version: k.Versions[0].Name}.String()
}

// parse reads an object from YAML, and gives it its type and a name.
func (k kind) parse(manifest []byte) *unstructured.Unstructured {
	k.t.Helper()
	obj := &unstructured.Unstructured{}
	if err := utilyaml.Unmarshal(manifest, &obj.Object); err != nil {
		k.t.Fatal(err)
	}
	obj.SetAPIVersion(k.apiVersion())
	obj.SetKind(k.Kind)
	obj.SetName(cmp.Or(obj.GetName(), "test"))
	if k.Namespaced {
		obj.SetNamespace(cmp.Or(obj.GetNamespace(), testNamespace))
	}
	return obj
}

// patched returns a copy of obj with a JSON merge patch applied.
func (k kind) patched(obj *unstructured.Unstructured, patch []byte) *unstructured.Unstructured {
	k.t.Helper()
	text, err := obj.MarshalJSON()
	if err == nil {
		text, err = jsonpatch.MergePatch(text, patch)
	}
	if err != nil {
		k.t.Fatal(err)
	}
	return k.parse(text)
}

// write defaults change.Object in place. It returns the warnings, and the errors
// in order, each as "path Type".
func (k kind) write(change installers.Change) (warnings, errs []string) {
	k.t.Helper()
	info := &request.Info{}
	ctx := request.NewContext(k.t.Context(), info)
	if unknown, err := k.Versions[0].Native.Normalize(ctx, change.Object); err != nil || unknown != nil {
		k.t.Fatalf("Normalize = %q, %v", unknown, err)
	}
	if fill := k.Hooks.Default; fill != nil {
		first := fill(ctx, &change)
		once := change.Object.DeepCopy()
		if err := errors.Join(first, fill(ctx, &change)); err != nil {
			k.t.Fatal(err)
		}
		if diff := gocmp.Diff(once, change.Object); diff != "" {
			k.t.Errorf("a second Default changed the object:\n%s", diff)
		}
	}
	err := k.Hooks.Validate(ctx, &change)
	if err == nil {
		return info.Warnings(), nil
	}
	all, ok := errors.AsType[utilerrors.Aggregate](err)
	if !ok {
		k.t.Fatal(err)
	}
	for _, err := range all.Errors() {
		if cause, ok := errors.AsType[*field.Error](err); ok {
			errs = append(errs, cause.Field+" "+strings.TrimPrefix(string(cause.Type), "FieldValue"))
		}
	}
	slices.Sort(errs)
	return info.Warnings(), slices.Compact(errs)
}

func (k kind) cell(obj *unstructured.Unstructured, name string) string {
	k.t.Helper()
	for _, c := range k.Versions[0].Columns {
		if c.Name == name {
			return c.Cell(obj)
		}
	}
	k.t.Fatalf("%s has no column %s", k.Kind, name)
	return ""
}
