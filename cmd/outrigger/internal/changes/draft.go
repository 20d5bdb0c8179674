package changes

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/client"
	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/manifest"
)

// Options hold for a whole set.
type Options struct {
	// Name is made up if it is empty.
	Name         string
	FieldManager string
	Force        bool
	// IgnoreNotFound lets a deletion find nothing.
	IgnoreNotFound bool
	// IfUnchanged makes preconditions of each object's uid and resourceVersion.
	IfUnchanged                bool
	ConfirmWithin, ReadyWithin time.Duration
}

// Draft is a set in the making, which remembers where each operation comes from.
type Draft struct {
	// Problems are those that were found without the server. They keep the set from being committed.
	Problems []manifest.Problem

	client     *client.Client
	options    Options
	operations []operation
	// places finds a field of each operation's object.
	places []func(field string) manifest.Place
}

// NewDraft returns one without operations.
func NewDraft(c *client.Client, options Options) *Draft { return &Draft{client: c, options: options} }

// Apply adds a server-side apply.
func (d *Draft) Apply(obj manifest.Object) {
	op := operation{Apply: obj.Object, Force: d.options.Force, Preconditions: d.preconditions(obj)}
	op.Preconditions.Absent = d.options.IfUnchanged && op.Preconditions == preconditions{}
	// What kubectl get has printed can be applied later, and elsewhere.
	for _, field := range []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "selfLink",
	} {
		unstructured.RemoveNestedField(op.Apply, "metadata", field)
	}
	d.add(op, obj)
}

// Delete adds the deletion of an object in a file.
func (d *Draft) Delete(obj manifest.Object) {
	ref := Reference{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
	d.add(operation{Delete: &ref, IgnoreNotFound: d.options.IgnoreNotFound, Preconditions: d.preconditions(obj)}, obj)
}

// DeleteNamed adds the deletion of an object in the client's namespace, which problems call source.
func (d *Draft) DeleteNamed(kind client.Kind, name, source string) {
	ref := Reference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: name}
	d.operations = append(d.operations, operation{Delete: &ref, IgnoreNotFound: d.options.IgnoreNotFound})
	d.places = append(d.places, func(string) manifest.Place { return manifest.Place{File: source} })
}

// Put adds the replacement of the object at its resourceVersion, or its creation if it has none.
func (d *Draft) Put(obj unstructured.Unstructured) {
	op := operation{Update: obj.Object}
	if obj.GetResourceVersion() == "" {
		op = operation{Apply: obj.Object, Preconditions: preconditions{Absent: true}}
	}
	d.operations = append(d.operations, op)
	d.places = append(d.places, func(string) manifest.Place { return manifest.Place{} })
}

func (d *Draft) preconditions(obj manifest.Object) preconditions {
	if !d.options.IfUnchanged {
		return preconditions{}
	}
	return preconditions{UID: string(obj.GetUID()), ResourceVersion: obj.GetResourceVersion()}
}

func (d *Draft) add(op operation, obj manifest.Object) {
	if given := d.client.Namespace; d.client.NamespaceGiven && cmp.Or(obj.GetNamespace(), given) != given {
		d.Problems = append(d.Problems, manifest.Problem{
			Place: obj.Place("metadata.namespace"),
			Text:  fmt.Sprintf("the namespace is %q, but --namespace is %q; leave out one of them", obj.GetNamespace(), given),
		})
		return
	}
	d.operations, d.places = append(d.operations, op), append(d.places, obj.Place)
}

func (d *Draft) set(name string) Set {
	text := func(limit time.Duration) string {
		if limit == 0 {
			return ""
		}
		return limit.String()
	}
	return Set{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiVersion, Kind: "ChangeSet"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: spec{
			Operations: d.operations, Namespace: d.client.Namespace, FieldManager: d.options.FieldManager,
			ConfirmWithin: text(d.options.ConfirmWithin), ReadyWithin: text(d.options.ReadyWithin),
		},
	}
}
