package installers

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Hooks give a stored resource its behaviour. All are optional. Default and
// Validate can run several times for one request, and in dry runs, so they must
// have no side effects.
type Hooks struct {
	// Default fills in Change.Object on a create or an update, after the
	// schema's defaults. On a create it sees the UID, and may assign the name.
	Default func(context.Context, *Change) error
	// Validate refuses a create or an update that the schema allows. A
	// *field.Error, or several joined or aggregated, becomes a 422 with one
	// cause each; any other plain error becomes a 422 with its text.
	Validate func(context.Context, *Change) error
	// Convert returns objs in another API version, in the same order. It may
	// change them in place. Without it, versions differ only in name.
	Convert func(ctx context.Context, objs []*unstructured.Unstructured, apiVersion string) ([]*unstructured.Unstructured, error)
	// Self answers a get of the name ~ with the object that stands for the caller,
	// in the storage version. No object can then have that name.
	Self func(context.Context) (*unstructured.Unstructured, error)

	// Reconcile makes the world match obj, which is in the storage version. It
	// runs after each change outside status, and for every object at start-up;
	// never twice at once for one object. What it leaves in status is saved. The
	// outcome is shown as the Ready condition, and a failure is also recorded
	// as an Event and retried with backoff.
	Reconcile func(ctx context.Context, obj *unstructured.Unstructured) error
	// Resync, if set, also runs Reconcile this often.
	Resync time.Duration
	// Finalize undoes Reconcile. A deleted object stays until it has succeeded.
	Finalize func(ctx context.Context, obj *unstructured.Unstructured) error
}

// Admission reviews writes to stored resources, other installers' too. A plain
// error refuses the write with 403, and field errors refuse it with 422.
type Admission struct {
	// Name identifies the hook in errors.
	Name string
	// Resources are those to review. "*" stands for any group or any resource.
	Resources []schema.GroupResource
	// Mutate may change Change.Object on a create or an update.
	Mutate func(context.Context, *Change) error
	// Validate sees the final object, and deletions too.
	Validate func(context.Context, *Change) error
}

// Operation is what a write does to an object.
type Operation string

// The operations. A patch is an Update, or a Create if it makes the object.
const (
	Create Operation = "CREATE"
	Update Operation = "UPDATE"
	Delete Operation = "DELETE"
)

// Change is a write under review. Its objects are in the caller's API version.
type Change struct {
	_ [0]func() // not comparable, so that it can gain any field

	Operation   Operation
	Resource    schema.GroupVersionResource
	Subresource string
	// Object is what is about to be stored. It is nil for a Delete.
	Object *unstructured.Unstructured
	// Old is what is stored now, and is read-only. It is nil for a Create.
	Old    *unstructured.Unstructured
	DryRun bool
}
