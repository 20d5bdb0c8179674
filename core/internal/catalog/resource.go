package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/outrigger-project/outrigger/core/internal/schema"
	"github.com/outrigger-project/outrigger/installers"
)

// The collections of the two kinds that other objects cannot outlive.
const (
	Namespaces = "namespaces"
	// Definitions holds CustomResourceDefinitions. Each one's ID is the collection of its objects.
	Definitions = "customresourcedefinitions.apiextensions.k8s.io"
)

// Resource is a description with its defaults filled in. It never changes: a new
// description makes a new Resource, so a pointer identifies one revision of it.
type Resource struct {
	installers.Resource
	// Source is who described it.
	Source Source
	// Collection holds its objects in the store. It is empty if it is virtual.
	Collection string
	// All holds every version, served or not, the preferred one first.
	All []*Version
	// Stored is the version that objects are written in. With StoredAs, it
	// belongs to the other resource. It is nil if the resource is virtual.
	Stored *Version
}

// Version is one API version of a Resource.
type Version struct {
	installers.Version
	Resource *Resource
	GVK      kschema.GroupVersionKind
	// APIVersion is "group/version", or the version alone in the core group.
	APIVersion string
	// Parsed returns the schema, which is parsed on first use, and let go when unused.
	Parsed func() (*schema.Schema, error)
	// Subresources are the virtual ones. Status and scale are not among them.
	Subresources []*Subresource

	served  bool
	derived sync.Map
}

// Subresource is a virtual subresource of one Version, with Kind and Format
// filled in.
type Subresource struct {
	installers.Subresource
	Parsed func() (*schema.Schema, error)
}

func newResource(source Source, desc installers.Resource) *Resource {
	desc.Singular = cmp.Or(desc.Singular, strings.ToLower(desc.Kind))
	desc.ListKind = cmp.Or(desc.ListKind, desc.Kind+"List")
	desc.StorageVersion = cmp.Or(desc.StorageVersion, desc.Versions[0].Name)
	r := &Resource{Resource: desc, Source: source}
	for _, v := range desc.Versions {
		r.All = append(r.All, newVersion(r, v))
	}
	slices.SortFunc(r.All, func(a, b *Version) int { return version.CompareKubeAwareVersionStrings(b.Name, a.Name) })
	if desc.Virtual == nil {
		r.Collection = desc.GroupResource().String()
		r.Stored = r.Version(desc.StorageVersion)
	}
	return r
}

func newVersion(r *Resource, desc installers.Version) *Version {
	gv := kschema.GroupVersion{Group: r.Group, Version: desc.Name}
	v := &Version{Version: desc, Resource: r, GVK: gv.WithKind(r.Kind), APIVersion: gv.String()}
	v.Parsed = parser(&v.GVK, desc.Schema)
	for _, desc := range r.Subresources {
		sub := &Subresource{Subresource: desc, Parsed: v.Parsed}
		if desc.Kind.Empty() {
			sub.Kind, sub.Format = v.GVK, v.Format
		} else {
			sub.Parsed = parser(&sub.Kind, desc.Schema)
		}
		v.Subresources = append(v.Subresources, sub)
	}
	return v
}

func parser(kind *kschema.GroupVersionKind, load func() ([]byte, error)) func() (*schema.Schema, error) {
	c := &cached[schema.Schema]{build: func() (*schema.Schema, error) {
		text, err := load()
		if err != nil {
			return nil, fmt.Errorf("load schema of %s: %w", kind.GroupKind(), err)
		}
		parsed, err := schema.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("parse schema of %s: %w", kind.GroupKind(), err)
		}
		return parsed, nil
	}}
	return c.get
}

// Version returns the version of that name, served or not, or nil.
func (r *Resource) Version(name string) *Version {
	for _, v := range r.All {
		if v.Name == name {
			return v
		}
	}
	return nil
}

// OwnsCollection reports whether r is stored, and under its own name.
// Controllers skip the rest, so that they meet each object once.
func (r *Resource) OwnsCollection() bool { return r.Stored != nil && r.Stored.Resource == r }

// GVR returns the version's full name.
func (v *Version) GVR() kschema.GroupVersionResource {
	return v.GVK.GroupVersion().WithResource(v.Resource.Plural)
}

// Prefix returns the path of the version's API, such as /api/v1 or /apis/apps/v1.
func (v *Version) Prefix() string {
	if v.GVK.Group == "" {
		return "/api/" + v.APIVersion
	}
	return "/apis/" + v.APIVersion
}

// Subresource returns the virtual subresource of that name, or nil.
func (v *Version) Subresource(name string) *Subresource {
	for _, sub := range v.Subresources {
		if sub.Name == name {
			return sub
		}
	}
	return nil
}
