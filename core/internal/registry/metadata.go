package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/store"
)

// ErrUnknownResource says that no resource in the catalog owns a collection.
var ErrUnknownResource = errors.New("the resource is not installed")

// Metadata returns the metadata of the object at key, or a NotFound. It calls no
// hook, and works also when the resource is not in the catalog.
func (r *Registry) Metadata(ctx context.Context, key store.Key) (*metav1.ObjectMeta, error) {
	record, err := r.store.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrInvalid) {
		_, name := SplitID(key.ID)
		return nil, apierrors.NewNotFound(kschema.ParseGroupResource(key.Collection), name)
	} else if err != nil {
		return nil, StatusOf(err)
	}
	return MetadataOf(record)
}

// MetadataOf returns the metadata of a record's object.
func MetadataOf(record *store.Record) (*metav1.ObjectMeta, error) {
	var partial metav1.PartialObjectMetadata
	if err := json.Unmarshal(record.Body, &partial); err != nil {
		return nil, fmt.Errorf("decode %s: %w", record.Key, err)
	}
	partial.ResourceVersion = record.Version.String()
	return &partial.ObjectMeta, nil
}

// EditMetadata changes an object's finalizers or owners for a controller, and
// removes a deleted object that nothing holds any more. It calls no hook,
// conversion or admission, so it works while a plugin or a webhook is down. edit
// is called again if another write gets in first.
func (r *Registry) EditMetadata(ctx context.Context, key store.Key, edit func(*metav1.ObjectMeta) error) error {
	return r.Transact(ctx, false, func(v *View) error {
		w, err := v.beginAsStored(ctx, key)
		if err != nil {
			return err
		}
		meta, err := MetadataOf(w.record)
		if err != nil {
			return err
		}
		if err := edit(meta); err != nil {
			return err
		}
		w.Object = w.Old.DeepCopy()
		if err := objectmeta.SetObjectMeta(w.Object.Object, meta); err != nil {
			return err
		}
		if err := w.prepare(ctx); err != nil {
			return err
		}
		_, err = w.settle(ctx, w.Object)
		return err
	})
}

// beginAsStored starts an update in the version that the object was written in.
func (v *View) beginAsStored(ctx context.Context, key store.Key) (*Write, error) {
	ref, ok := v.registry.RefAt(key)
	if !ok {
		return nil, fmt.Errorf("edit %s: %w", key, ErrUnknownResource)
	}
	record, err := v.Get(ctx, key)
	if err != nil {
		return nil, ReadError(ref, err)
	}
	if written := versionNamed(ref.Version.Resource, record.Schema); written != nil {
		ref.Version = written
	}
	w := v.newWrite(ref, installers.Update, Options{SkipAdmission: true})
	w.record, w.keepVersion = record, true
	w.Old, err = Decode(ctx, ref.Version, record)
	return w, err
}
