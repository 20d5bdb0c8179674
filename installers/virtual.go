package installers

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
)

// VirtualKind is an APIInstaller for a resource whose objects the server does
// not store, such as a machine's network links. It serves the verbs whose
// functions are set. Names, versions, tags and Spec's methods are as for Kind.
type VirtualKind[Spec, Status any] struct {
	// These are as in Kind.
	APIVersion string
	Name       string
	Plural     string
	ShortNames []string
	Categories []string
	Namespaced bool
	MinRole    Role

	// List returns the objects of Request.Namespace, or of all if that is empty.
	// The server applies selectors.
	List func(context.Context, Request) ([]Object[Spec, Status], error)
	// Get returns one object, or an apierrors NotFound. The default searches List.
	Get func(context.Context, Request) (*Object[Spec, Status], error)
	// Watch sends changes until ctx ends. It needs List.
	Watch func(ctx context.Context, req Request, send func(watch.EventType, *Object[Spec, Status]) error) error
	// ResourceVersion, if set, names the present moment, and is read before each
	// List. Watch then starts after Request.ResourceVersion, or returns
	// apierrors.NewResourceExpired, and a client misses nothing between the two.
	ResourceVersion func(context.Context, Request) (string, error)

	// Create and Update return the reply. Patches come with Get and Update.
	Create func(context.Context, Request, *Object[Spec, Status]) (*Object[Spec, Status], error)
	Update func(context.Context, Request, *Object[Spec, Status]) (*Object[Spec, Status], error)
	// Delete removes one object, or returns an apierrors NotFound.
	Delete func(context.Context, Request) error
	// DryRun says that Create, Update and Delete honour Request.DryRun. Without
	// it, dry runs are refused.
	DryRun bool

	Versions     []KindVersion[Spec, Status]
	Subresources []Subresource
}

// InstallAPI adds the kind to c.
func (k VirtualKind[Spec, Status]) InstallAPI(_ context.Context, c *Container) ([]string, error) {
	r, err := k.Resource()
	if err != nil {
		return nil, err
	}
	return c.add(r), nil
}

// Resource returns the plain description that k stands for, for an installer
// that wants to adjust it before adding it to Container.Resources.
func (k VirtualKind[Spec, Status]) Resource() (Resource, error) {
	b := k.blueprint()
	r, _, err := b.resource()
	if err != nil {
		return Resource{}, err
	}
	r.Virtual = typedStorage[Spec, Status]{k, b}.storage()
	return r, nil
}

// Subresource returns k as a subresource of another kind, as in NAME/restart.
// Request.Name is then the parent's. A mistake in k fails the parent's install.
func (k VirtualKind[Spec, Status]) Subresource(name string) Subresource {
	b := k.blueprint()
	r, _, err := b.resource()
	if k.Plural != "" || k.Namespaced || k.MinRole != "" || len(k.ShortNames)+len(k.Categories)+len(k.Versions)+len(k.Subresources) > 0 {
		err = errors.New("it has no Plural, ShortNames, Categories, Namespaced, MinRole, Versions or Subresources of its own")
	}
	return Subresource{
		Name:    name,
		Kind:    schema.FromAPIVersionAndKind(k.APIVersion, r.Kind),
		Storage: *typedStorage[Spec, Status]{k, b}.storage(),
		Format: Format{Schema: func() ([]byte, error) {
			if err != nil {
				return nil, err
			}
			return r.Versions[0].Schema()
		}},
	}
}

// Client returns a client for the kind's objects.
func (k VirtualKind[Spec, Status]) Client(c *Client) ResourceClient[Object[Spec, Status]] {
	return k.blueprint().client(c)
}

func (k VirtualKind[Spec, Status]) blueprint() *blueprint[Spec, Status] {
	return newBlueprint(k.APIVersion, k.Versions, Resource{
		Kind: k.Name, Plural: k.Plural, ShortNames: k.ShortNames, Categories: k.Categories,
		Namespaced: k.Namespaced, MinRole: k.MinRole, Subresources: k.Subresources,
	})
}
