package manifests

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/core/internal/controller"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/store"
)

// collection holds a history for each default that there has ever been. It outlives the
// object, which is how one that was deleted stays so.
const collection = "server:manifests"

// outcome is what has become of one default.
type outcome struct {
	// action is empty if the default is as it was before.
	action string
	kept   []string
}

var errNoKind = errors.New("is not served; check the spelling, and that its plugin or its CustomResourceDefinition is there")

// apply commits an object together with its history, so neither a crash nor another
// replica can part them.
func (a *Applier) apply(ctx context.Context, m manifest) (result outcome, err error) {
	attempt := func(view *registry.View) error {
		result, err = a.applyIn(ctx, view, m)
		return err
	}
	if err = a.cfg.Registry.Transact(ctx, false, attempt); apierrors.IsAlreadyExists(err) { // another was quicker
		err = a.cfg.Registry.Transact(ctx, false, attempt)
	}
	return result, err
}

func (a *Applier) applyIn(ctx context.Context, view *registry.View, m manifest) (outcome, error) {
	key := store.Key{Collection: collection, ID: m.id()}
	was, version, err := load[history](ctx, view, key)
	if err != nil || object.Equal(was.Default, digest(m.Object)) {
		return outcome{}, err
	}
	ref, err := a.refOf(m)
	if err != nil {
		return outcome{}, err
	}
	result, untouched, err := write(ctx, view, ref, m, was)
	if err != nil {
		return outcome{}, err
	}
	body, err := json.Marshal(history{Default: digest(m.Object), Untouched: untouched})
	// The digest of a weak password gives it away.
	view.Put(key, version, store.Value{Header: store.Header{Secret: ref.Version.Resource.Encrypted}, Body: body})
	return result, err
}

// write returns the next history.Untouched too.
func write(ctx context.Context, view *registry.View, ref registry.Ref, m manifest, was history) (outcome, any, error) {
	opts := registry.Options{FieldManager: "outrigger-manifests", FieldValidation: metav1.FieldValidationStrict}
	record, err := view.Get(ctx, ref.Key())
	switch missing := errors.Is(err, store.ErrNotFound); {
	case missing && was.Default == nil:
		obj := m.DeepCopy()
		obj.SetNamespace(ref.Namespace)
		created, err := view.Create(asRequest(ctx, "create", ref), ref, obj, opts)
		if err != nil {
			return outcome{}, nil, err
		}
		return outcome{action: "created"}, digest(withoutSystemFields(created.Object.Object)), nil
	case missing || controller.Deleting(record):
		return outcome{action: "left deleted"}, digest(m.Object), nil
	case err != nil:
		return outcome{}, nil, err
	case was.Default == nil:
		return outcome{action: "left as it is, since it was there first"}, digest(m.Object), nil
	}

	var changes merger
	var sent, untouched any
	updated, err := view.Update(asRequest(ctx, "update", ref), ref, func(live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		var merged any
		merged, untouched = changes.merge("", was, m.DeepCopy().Object, live.Object)
		live.Object = copyOf(merged)
		live.SetAPIVersion(m.GetAPIVersion())
		live.SetNamespace(ref.Namespace)
		sent = digest(withoutSystemFields(live.Object))
		return live, nil
	}, opts)
	if err != nil {
		return outcome{}, nil, err
	}
	return outcome{action: "updated", kept: changes.kept}, asStored(untouched, sent, digest(withoutSystemFields(updated.Object.Object))), nil
}

// asRequest gives a write a caller, since hooks may ask what that one is allowed.
func asRequest(ctx context.Context, verb string, ref registry.Ref) context.Context {
	resource := ref.Version.GVR()
	return request.NewContext(ctx, &request.Info{
		User: &request.User{Name: "system:manifests", Groups: []string{request.GroupMasters}},
		Verb: verb, Group: resource.Group, Version: resource.Version, Resource: resource.Resource,
		Namespace: ref.Namespace, AuthorizedIn: ref.Namespace, Name: ref.Name,
	})
}

func (a *Applier) refOf(m manifest) (registry.Ref, error) {
	ref := registry.Ref{Version: a.cfg.Catalog.Table().ServedKind(m.GroupVersionKind()), Name: m.GetName()}
	switch {
	case ref.Version == nil:
		return ref, fmt.Errorf("the kind %s of %s %w", m.GetKind(), m.GetAPIVersion(), errNoKind)
	case ref.Version.Resource.Collection == "":
		return ref, apierrors.NewBadRequest("the server does not store this kind, so it can have no defaults")
	case ref.Version.Resource.Namespaced:
		ref.Namespace = m.namespace()
	}
	return ref, nil
}

type getter interface {
	Get(context.Context, store.Key) (*store.Record, error)
}

// load returns a record of our own, and the condition on which it can be replaced. One
// that is missing or damaged is the zero value.
func load[T any](ctx context.Context, from getter, key store.Key) (value T, _ store.Version, _ error) {
	record, err := from.Get(ctx, key)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return value, store.Absent, nil
	case controller.Damaged(err):
		return value, store.Present, nil
	case err != nil:
		return value, store.Absent, err
	}
	err = json.Unmarshal(record.Body, &value)
	return value, record.Version, err
}
