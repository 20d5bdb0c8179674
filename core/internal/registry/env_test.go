package registry_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/controller/controllertest"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/installers"
)

type (
	obj     = unstructured.Unstructured
	options = registry.Options
)

// linkSchema takes the default of spec.mtu, and the name of the field for the
// far end: peer in v1, and remote in v2.
const linkSchema = `
type: object
properties:
  spec:
    type: object
    properties:
      mtu: {type: integer, minimum: 68, default: %d}
      %s: {type: string}
      up: {type: boolean}
      replicas: {type: integer}
      device: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}]}
      free: {type: object, x-kubernetes-preserve-unknown-fields: true}
      ports:
        type: array
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [name]
        items: {type: object, required: [name], properties: {name: {type: string}, number: {type: integer}}}
  status:
    type: object
    properties: {replicas: {type: integer}, selector: {type: string}}`

func linkVersion(name string, mtu int, peer string) installers.Version {
	return installers.Version{
		Name:   name,
		Format: installers.Format{Schema: func() ([]byte, error) { return yaml.YAMLToJSON(fmt.Appendf(nil, linkSchema, mtu, peer)) }},
		Status: true,
		Scale:  &installers.Scale{SpecReplicasPath: ".spec.replicas", StatusReplicasPath: ".status.replicas", LabelSelectorPath: ".status.selector"},

		SelectableFields: []installers.SelectableField{{Name: "spec.mtu"}, {Name: "spec.up"}, {Name: "peer", Path: "spec." + peer}},
	}
}

// convertLinks renames the far end, and gives objects a label in v2 alone.
func convertLinks(_ context.Context, objs []*obj, apiVersion string) ([]*obj, error) {
	for _, link := range objs {
		from, to := "remote", "peer"
		unstructured.RemoveNestedField(link.Object, "metadata", "labels", "modern")
		if apiVersion == "net.test/v2" {
			from, to = to, from
			if err := unstructured.SetNestedField(link.Object, "a", "metadata", "labels", "modern"); err != nil {
				return nil, err
			}
		}
		if spec, _ := link.Object["spec"].(map[string]any); spec[from] != nil {
			spec[to] = spec[from]
		}
	}
	return objs, nil
}

// env is a registry with the kind Link, in a synctest bubble.
type env struct {
	*controllertest.Env
	links installers.Resource
}

func test(t *testing.T, scenario func(*env)) {
	t.Helper()
	controllertest.Test(t, func(base *controllertest.Env) {
		e := &env{Env: base, links: installers.Resource{
			Group: "net.test", Kind: "Link", Plural: "links", Namespaced: true,
			Versions: []installers.Version{linkVersion("v1", 1500, "peer"), linkVersion("v2", 1500, "remote")},
			Hooks:    installers.Hooks{Convert: convertLinks},
		}}
		e.redescribe(func(*installers.Resource) {})
		scenario(e)
	})
}

func (e *env) redescribe(change func(*installers.Resource)) {
	e.Helper()
	e.links.Versions = append([]installers.Version(nil), e.links.Versions...)
	change(&e.links)
	e.Describe("links", e.links)
}

func (e *env) version(name string) *catalog.Version {
	return e.Catalog.Table().Resource(e.links.GroupResource()).Version(name)
}

// link returns the Link lab/a of v1, with a merge patch in YAML laid over it.
func (e *env) link(patch string) *obj {
	e.Helper()
	return e.merged(e.Parse("{apiVersion: net.test/v1, kind: Link, metadata: {namespace: lab, name: a}}"), patch)
}

func (e *env) merged(base *obj, patch string) *obj {
	e.Helper()
	return &obj{Object: object.MergePatch(base.DeepCopy().Object, e.Parse("{"+patch+"}").Object)}
}

// ref names lab/a in v1, or one of its subresources.
func (e *env) ref(subresource string) registry.Ref {
	return registry.Ref{Version: e.version("v1"), Namespace: "lab", Name: "a", Subresource: subresource}
}

func (e *env) create(patch string) (*registry.Result, error) {
	link := e.link(patch)
	return e.Registry.Create(e.Context(), e.Ref(link), link, options{})
}

func (e *env) merging(patch string) registry.Edit {
	return func(current *obj) (*obj, error) { return e.merged(current, patch), nil }
}

func (e *env) patch(subresource, patch string) (*registry.Result, error) {
	return e.Registry.Update(e.Context(), e.ref(subresource), e.merging(patch), options{})
}

func (e *env) apply(manager, patch string) (*registry.Result, error) {
	link := e.link(patch)
	return e.Registry.Apply(e.Context(), e.Ref(link), link, options{FieldManager: manager})
}

func (e *env) delete(del metav1.DeleteOptions) (*registry.Result, error) {
	return e.Registry.Delete(e.Context(), e.ref(""), del, options{})
}

func (e *env) get() *obj {
	e.Helper()
	link, err := e.Registry.Get(e.Context(), e.ref(""))
	e.Must(err)
	return link
}

func (e *env) ok(result *registry.Result, err error) *obj {
	e.Helper()
	e.Must(err)
	return result.Object
}

// want compares the value at a dotted path with YAML, where null is absent.
func (e *env) want(in *obj, path, value string) {
	e.Helper()
	got, _, _ := unstructured.NestedFieldNoCopy(in.Object, strings.Split(path, ".")...)
	if diff := cmp.Diff(e.Parse("value: " + value).Object["value"], got); diff != "" {
		e.Errorf("%s (-want +got):\n%s", path, diff)
	}
}

// refused checks that write fails with that code and text, and stores nothing.
func (e *env) refused(code int32, text string, write func() (*registry.Result, error)) {
	e.Helper()
	e.WantIdle(func() {
		e.Helper()
		_, err := write()
		e.wantStatus(err, code, text)
	})
}

func (e *env) wantStatus(err error, code int32, text string) {
	e.Helper()
	var status apierrors.APIStatus
	if !errors.As(err, &status) || status.Status().Code != code || !strings.Contains(status.Status().Message, text) {
		e.Errorf("error %.300v, want a %d with %q", err, code, text)
	}
}
