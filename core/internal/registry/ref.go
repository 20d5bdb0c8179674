package registry

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/store"
)

// Ref names an object, and the API version in which it is handled.
type Ref struct {
	Version   *catalog.Version
	Namespace string
	// Name is empty for a create, which takes it from the object.
	Name string
	// Subresource is recorded with the field manager and shown to stages. A
	// write to "status" changes status alone.
	Subresource string
}

// Key returns the object's place in the store.
func (ref Ref) Key() store.Key {
	return store.Key{Collection: ref.Version.Resource.Collection, ID: ID(ref.Namespace, ref.Name)}
}

func (ref Ref) groupResource() kschema.GroupResource { return ref.Version.Resource.GroupResource() }

// ID returns the store's ID for an object. With no name, it is the prefix of all
// IDs in the namespace.
func ID(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "/" + name
}

// SplitID undoes ID.
func SplitID(id string) (namespace, name string) {
	if namespace, name, ok := strings.Cut(id, "/"); ok {
		return namespace, name
	}
	return "", id
}

// Ref names an object of a built-in resource, in its storage version. Those are
// always in the catalog, so it panics on any other; use RefAt for them.
func (r *Registry) Ref(resource kschema.GroupResource, namespace, name string) Ref {
	ref, ok := r.RefAt(store.Key{Collection: resource.String(), ID: ID(namespace, name)})
	if !ok {
		panic(fmt.Sprintf("%s is not a stored resource", resource))
	}
	return ref
}

// RefAt names the object at key, in its storage version. It reports false if no
// resource in the catalog owns the collection.
func (r *Registry) RefAt(key store.Key) (Ref, bool) {
	resource := r.catalog.Table().Collection(key.Collection)
	if resource == nil {
		return Ref{}, false
	}
	namespace, name := SplitID(key.ID)
	return Ref{Version: resource.Stored, Namespace: namespace, Name: name}, true
}

// checkPlace refuses an object whose name or namespace contradicts its URL.
func checkPlace(ref Ref, obj *unstructured.Unstructured) error {
	if name := obj.GetName(); ref.Name != "" && name != ref.Name {
		return apierrors.NewBadRequest(fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", name, ref.Name))
	}
	if namespace := obj.GetNamespace(); namespace != "" && ref.Namespace != "" && namespace != ref.Namespace {
		return apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	return nil
}
