package installers

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// ResourceClient reads and writes the objects of one resource, as values of T.
// ClientFor and Kind.Client make one. Writes leave their argument alone, and return
// the object as the server has it. It is safe for concurrent use.
type ResourceClient[T any] struct {
	client                   *Client
	apiVersion, plural, kind string
	namespace                string
	labels, fields           string
}

// ClientFor returns a client for one resource. T is an Object, a struct from
// k8s.io/api or one like it, or unstructured.Unstructured. An object that is
// written without its kind is given the name of its type, or of its Spec's.
//
//	settings := installers.ClientFor[corev1.ConfigMap](c.Client, "v1", "configmaps").In("default")
func ClientFor[T any](c *Client, apiVersion, plural string) ResourceClient[T] {
	kind := reflect.TypeFor[T]().Name()
	if obj, ok := any(new(T)).(interface{ defaultKind() string }); ok {
		kind = obj.defaultKind()
	}
	return ResourceClient[T]{client: c, apiVersion: apiVersion, plural: plural, kind: kind}
}

// In returns a client for one namespace. Without it, List and Watch span all
// namespaces, and an object is written to the one that it names.
func (r ResourceClient[T]) In(namespace string) ResourceClient[T] {
	r.namespace = namespace
	return r
}

// MatchingLabels returns a client whose List and Watch see only what a label
// selector, such as zone=north, picks. It takes the place of any earlier one.
func (r ResourceClient[T]) MatchingLabels(selector string) ResourceClient[T] {
	r.labels = selector
	return r
}

// MatchingFields is MatchingLabels for a field selector, such as spec.mode=auto.
// A client can have one of each.
func (r ResourceClient[T]) MatchingFields(selector string) ResourceClient[T] {
	r.fields = selector
	return r
}

// Get returns one object.
func (r ResourceClient[T]) Get(ctx context.Context, name string) (*T, error) {
	return r.call(ctx, http.MethodGet, name, "", "", nil)
}

// Create adds an object.
func (r ResourceClient[T]) Create(ctx context.Context, obj *T) (*T, error) {
	r, _, body, err := r.encode(obj)
	if err != nil {
		return nil, err
	}
	path, err := r.path()
	if err != nil {
		return nil, err
	}
	return r.exchange(ctx, http.MethodPost, path, jsonType, body)
}

// Update replaces an object, apart from its status. It fails with a conflict if
// the object has changed since it was read.
func (r ResourceClient[T]) Update(ctx context.Context, obj *T) (*T, error) {
	return r.write(ctx, http.MethodPut, "", jsonType, obj)
}

// UpdateStatus is Update for the status alone.
func (r ResourceClient[T]) UpdateStatus(ctx context.Context, obj *T) (*T, error) {
	return r.write(ctx, http.MethodPut, "/status", jsonType, obj)
}

// Apply creates or updates an object by server-side apply. The manager takes
// over each field that obj's JSON holds, and gives up those that it has left out.
func (r ResourceClient[T]) Apply(ctx context.Context, manager string, obj *T) (*T, error) {
	return r.write(ctx, http.MethodPatch, "?force=true&fieldManager="+url.QueryEscape(manager), string(types.ApplyYAMLPatchType), obj)
}

// Patch changes part of an object.
func (r ResourceClient[T]) Patch(ctx context.Context, name string, format types.PatchType, patch []byte) (*T, error) {
	return r.call(ctx, http.MethodPatch, name, "", string(format), patch)
}

// Delete asks for an object's removal. One with finalizers stays until they are done.
func (r ResourceClient[T]) Delete(ctx context.Context, name string) error {
	path, err := r.path(name)
	if err != nil {
		return err
	}
	return r.client.Call(ctx, http.MethodDelete, path, nil, nil)
}

func (r ResourceClient[T]) write(ctx context.Context, method, suffix, contentType string, obj *T) (*T, error) {
	r, name, body, err := r.encode(obj)
	if err != nil {
		return nil, err
	}
	return r.call(ctx, method, name, suffix, contentType, body)
}

func (r ResourceClient[T]) call(ctx context.Context, method, name, suffix, contentType string, body []byte) (*T, error) {
	path, err := r.path(name)
	if err != nil {
		return nil, err
	}
	return r.exchange(ctx, method, path+suffix, contentType, body)
}

func (r ResourceClient[T]) exchange(ctx context.Context, method, path, contentType string, body []byte) (*T, error) {
	out := new(T)
	if err := r.client.exchange(ctx, method, path, contentType, body, out); err != nil {
		return nil, err
	}
	return out, nil
}

// encode returns the client for obj's namespace, and obj's name and JSON.
func (r ResourceClient[T]) encode(obj *T) (in ResourceClient[T], name string, body []byte, err error) {
	u, err := toUnstructured(obj)
	if err != nil {
		return r, "", nil, fmt.Errorf("encode %s: %w", r.plural, err)
	}
	u.SetAPIVersion(cmp.Or(u.GetAPIVersion(), r.apiVersion))
	u.SetKind(cmp.Or(u.GetKind(), r.kind))
	body, err = json.Marshal(u.Object)
	return r.In(cmp.Or(r.namespace, u.GetNamespace())), u.GetName(), body, err
}

// path returns where the collection is, or with a name, one of its objects.
func (r ResourceClient[T]) path(name ...string) (string, error) {
	path := "/api/" + r.apiVersion
	if strings.Contains(r.apiVersion, "/") {
		path = "/apis/" + r.apiVersion
	}
	segments := append([]string{r.plural}, name...)
	if r.namespace != "" {
		segments = append([]string{"namespaces", r.namespace}, segments...)
	}
	for i, segment := range segments {
		// Names often come from users, and must not lead to some other path.
		if segment == "" || segment == "." || segment == ".." || strings.Contains(segment, "/") {
			return "", apierrors.NewBadRequest(fmt.Sprintf("address %s: %q is not a name", r.plural, segment))
		}
		segments[i] = url.PathEscape(segment)
	}
	return path + "/" + strings.Join(segments, "/"), nil
}

func toUnstructured(obj any) (*unstructured.Unstructured, error) {
	data, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	u := &unstructured.Unstructured{}
	return u, unmarshal(data, u)
}
