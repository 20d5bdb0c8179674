// Package kit is what the OpenShift areas share: it makes resources of Go structs
// that stand for whole objects, with the conventions that oc expects of them.
package kit

import (
	"cmp"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/installers"
)

// Version is the only version of every group.
const Version = "v1"

// Kind names a resource whose objects are of the type T; see installers.VersionFor.
type Kind[T any] struct {
	// Group is the first label alone: build stands for build.openshift.io.
	Group string
	// Name is the kind. The default is the name of T.
	Name string
	// Plural is the kind in lower case, with an s, by default.
	Plural     string
	ShortNames []string
	Categories []string
	Namespaced bool
	NameRule   installers.NameRule
	// Columns, if set, take the place of those from T's tags.
	Columns []installers.Column
}

// Group returns the API group that a first label stands for.
func Group(label string) string { return label + ".openshift.io" }

// GVK returns the kind's full name.
func (k Kind[T]) GVK() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: Group(k.Group), Version: Version, Kind: cmp.Or(k.Name, reflect.TypeFor[T]().Name())}
}

// GVR returns the resource's full name.
func (k Kind[T]) GVR() schema.GroupVersionResource {
	gvk := k.GVK()
	return gvk.GroupVersion().WithResource(cmp.Or(k.Plural, strings.ToLower(gvk.Kind)+"s"))
}

// TypeMeta returns what an object of the kind starts with.
func (k Kind[T]) TypeMeta() metav1.TypeMeta {
	apiVersion, kind := k.GVK().ToAPIVersionAndKind()
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}

// Client returns a client for the objects.
func (k Kind[T]) Client(c *installers.Client) installers.ResourceClient[T] {
	gvr := k.GVR()
	return installers.ClientFor[T](c, gvr.GroupVersion().String(), gvr.Resource)
}

// TextColumn returns a column whose cells a CEL expression computes.
func TextColumn(name, expression string) installers.Column {
	return installers.Column{Name: name, Type: "string", Expression: expression}
}

// version leaves a mistake in T for Add to report.
func (k Kind[T]) version() installers.Version {
	v, err := installers.VersionFor[T](Version)
	if err != nil {
		return installers.Version{Name: Version, Format: installers.Format{Schema: func() ([]byte, error) { return nil, err }}}
	}
	if k.Columns != nil {
		v.Columns = k.Columns
	}
	return v
}

func (k Kind[T]) resource() installers.Resource {
	return installers.Resource{
		Group: k.GVK().Group, Kind: k.GVK().Kind, Plural: k.GVR().Resource, ShortNames: k.ShortNames, Categories: k.Categories,
		Namespaced: k.Namespaced, NameRule: k.NameRule, Versions: []installers.Version{k.version()},
		Conventions: installers.Conventions{StrategicMerge: true},
	}
}
