package installers

import (
	"context"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
)

// Storage is an installer's own keeping of a virtual resource. Discovery shows
// the verbs whose functions are set, and patch if both Get and Update are. The
// server checks bodies against the schema, applies selectors and prints tables.
// It may change the objects that it is given, so return copies.
//
// Get, List, Create and Update can answer with a Status in the place of an
// object, by returning SuccessStatus.
type Storage struct {
	// Get returns one object, or an apierrors NotFound.
	Get func(context.Context, Request) (*unstructured.Unstructured, error)
	// List returns the objects of Request.Namespace, or of all if that is empty.
	// With Watch, the list's resourceVersion is where a watch can go on from.
	List func(context.Context, Request) (*unstructured.UnstructuredList, error)
	// Watch sends each change after Request.ResourceVersion until ctx ends. If
	// it cannot start there, it returns apierrors.NewResourceExpired, and
	// clients list again. It needs List.
	Watch func(ctx context.Context, req Request, send func(WatchEvent) error) error
	// Create and Update return the reply, which may be of another kind.
	Create func(context.Context, Request, *unstructured.Unstructured) (*unstructured.Unstructured, error)
	Update func(context.Context, Request, *unstructured.Unstructured) (*unstructured.Unstructured, error)
	// Delete removes one object, or returns an apierrors NotFound.
	Delete func(context.Context, Request) error
	// Connect serves a subresource as a raw stream, with no deadline. It takes
	// the methods that no other function does. request.From names the object.
	Connect http.Handler
	// DryRun says that Create, Update and Delete honour Request.DryRun. Without
	// it, dry runs are refused.
	DryRun bool
}

// Request says which objects a Storage is asked about.
type Request struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Version is the API version that the caller uses, and wants the reply in.
	Version   string
	Namespace string
	// Name is empty for List and Watch. For a subresource it is the parent's.
	Name string
	// ResourceVersion is set for Watch.
	ResourceVersion string
	// DryRun asks for the reply with nothing changed.
	DryRun bool
	// Propagation is what a Delete asks to be done with dependents, or is empty.
	Propagation metav1.DeletionPropagation
}

// SuccessStatus returns the error by which a Storage or a VirtualKind answers with
// a Status of success. The code is from 200 to 299, and 204 is sent with no body.
func SuccessStatus(code int32, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusSuccess, Code: code, Message: message}}
}

// WatchEvent is one change of a virtual resource.
type WatchEvent struct {
	// Type is watch.Added, watch.Modified or watch.Deleted.
	Type   watch.EventType
	Object *unstructured.Unstructured
}
