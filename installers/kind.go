package installers

import (
	"context"
	"fmt"
	"time"
)

// Kind is an APIInstaller for one stored resource, whose objects are of the type
// Object[Spec, Status]. Only APIVersion is required.
//
// Its schema comes from the fields of Spec and Status. A field is required
// unless it is omitempty, omitzero, has a default or lies directly in Status.
// These tags say more:
//
//	doc:"Text for kubectl explain."
//	default:"1500"                      text for a string, and JSON otherwise
//	enum:"up,down"
//	min:"68" max:"9216"
//	minLength:"1" maxLength:"15"
//	pattern:"^[a-z]+$" format:"ipv4"
//	minItems:"1" maxItems:"8"           for a list or a map
//	listType:"set" listKeys:"name"      what makes a list's items distinct
//	patchStrategy:"merge" patchMergeKey:"name"   for strategic merge patches
//	rule:"self > 0" message:"Why."      in CEL
//	column:"MTU" column:"MTU,wide"      for kubectl get
//	selectable:"true"                   for field selectors
//
// A tag that is misplaced, or nearly one of these, fails the install.
//
// On a list or a map, the tags from enum to format apply to its values. A blank
// field, _ struct{}, carries the doc and the rules of the struct around it. A
// type with the method OpenAPISchema() string supplies its own schema, as YAML
// or JSON.
//
// *Spec may have the methods Default() and Validate() error, which run before
// the hooks of those names. The method Validate is skipped while the spec stays
// the same, so that a stricter rule never traps an older object.
type Kind[Spec, Status any] struct {
	// APIVersion is like net.example.com/v1. Objects are stored in this version.
	APIVersion string
	// Name is the kind. The default is the name of the type Spec, less a final "Spec".
	Name string
	// Plural is the name in URLs. The default follows the rules of English.
	Plural string
	// The next five are as in Resource.
	ShortNames []string
	Categories []string
	Namespaced bool
	Encrypted  bool
	MinRole    Role

	// Default changes obj, and Validate refuses it, as those of Hooks do. On a
	// create, old is nil. Writes to the status skip them.
	Default  func(ctx context.Context, obj, old *Object[Spec, Status]) error
	Validate func(ctx context.Context, obj, old *Object[Spec, Status]) error

	// Reconcile makes the world match obj.Spec, and reports in obj.Status, which
	// is saved even if it fails. It runs after each change outside the status,
	// and for every object at start-up; never twice at once for one object. The
	// outcome is shown as the Ready condition. A failure is also recorded as an
	// Event, and retried with backoff.
	Reconcile func(ctx context.Context, obj *Object[Spec, Status]) error
	// Resync, if set, also runs Reconcile this often.
	Resync time.Duration
	// Finalize undoes Reconcile, which may never have run. A deleted object
	// stays until it has succeeded.
	Finalize func(ctx context.Context, obj *Object[Spec, Status]) error

	// Versions come from NewKindVersion, and are served beside APIVersion. Hooks
	// never see their types.
	Versions     []KindVersion[Spec, Status]
	Subresources []Subresource
}

// InstallAPI adds the kind to c.
func (k Kind[Spec, Status]) InstallAPI(_ context.Context, c *Container) ([]string, error) {
	r, err := k.Resource()
	if err != nil {
		return nil, err
	}
	return c.add(r), nil
}

// Resource returns the plain description that k stands for, for an installer
// that wants to adjust it before adding it to Container.Resources.
func (k Kind[Spec, Status]) Resource() (Resource, error) {
	b := k.blueprint()
	r, loose, err := b.resource()
	if err != nil {
		return Resource{}, err
	}
	r.Hooks = k.hooks(b, loose)
	return r, nil
}

// Client returns a client for the kind's objects.
func (k Kind[Spec, Status]) Client(c *Client) ResourceClient[Object[Spec, Status]] {
	return k.blueprint().client(c)
}

func (k Kind[Spec, Status]) blueprint() *blueprint[Spec, Status] {
	b := newBlueprint(k.APIVersion, k.Versions, Resource{
		Kind: k.Name, Plural: k.Plural, ShortNames: k.ShortNames, Categories: k.Categories,
		Namespaced: k.Namespaced, Encrypted: k.Encrypted, MinRole: k.MinRole, Subresources: k.Subresources,
	})
	b.stored, b.reconciled = true, k.Reconcile != nil
	return b
}

// add returns the start-up log's line for each version of r.
func (c *Container) add(r Resource) []string {
	c.Resources = append(c.Resources, r)
	var lines []string
	for _, v := range r.Versions {
		lines = append(lines, fmt.Sprintf("%s at /apis/%s/%s/%s", r.Kind, r.Group, v.Name, r.Plural))
	}
	return lines
}
