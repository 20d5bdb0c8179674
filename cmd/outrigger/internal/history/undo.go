package history

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/cmd/outrigger/internal/client"
)

// Undone is what an undo has done.
type Undone struct {
	Revision int64
	// Before is nil if the object had been deleted.
	Before, After map[string]any
	// GoneOwners names the owners that the version had, and the object has not.
	GoneOwners []string
}

// UnknownError is an undo whose answer was lost.
type UnknownError struct {
	Revision int64
	Cause    error
}

func (e *UnknownError) Error() string {
	return fmt.Sprintf("%v; whether the undo was made is not known, so repeat it with --to-revision %d, which does no harm if it was", e.Cause, e.Revision)
}

// Undo writes a revision back as the caller, or the one before the present if that is 0.
func (s Subject) Undo(ctx context.Context, revision int64, dryRun bool) (done Undone, err error) {
	var first record
	for tries := range 10 {
		// The object is read first, so that its resourceVersion also guards what the history says.
		var live unstructured.Unstructured
		if err := s.Client.Get(ctx, s.path(), &live.Object); err != nil && !apierrors.IsNotFound(err) {
			return done, err
		}
		var r record
		if r, err = s.read(ctx); err != nil {
			return done, err
		}
		if tries == 0 {
			first = r
		} else if r.Metadata != first.Metadata || r.Versions[0].Revision != first.Versions[0].Revision {
			return done, fmt.Errorf("%s has just been changed by somebody else; see its history, and try again", s)
		}
		// A write of its status is no reason to fail.
		if done, err = s.restore(ctx, live, r, revision, dryRun); !apierrors.IsConflict(err) || apierrors.HasStatusCause(err, "OnTrial") {
			break
		}
	}
	if !dryRun && done.Revision != 0 && client.Uncertain(err) {
		err = &UnknownError{done.Revision, err}
	}
	return done, err
}

func (s Subject) restore(ctx context.Context, live unstructured.Unstructured, r record, revision int64, dryRun bool) (done Undone, _ error) {
	target, err := s.choose(r, revision)
	switch {
	case err != nil:
		return done, err
	case live.Object != nil && live.GetUID() != r.Metadata.UID:
		return done, fmt.Errorf("the name of %s now belongs to another object; delete that one first", s)
	case live.GetDeletionTimestamp() != nil:
		return done, fmt.Errorf("%s is being deleted; undo that once it is gone", s)
	}
	obj := unstructured.Unstructured{Object: target.Object}
	if done.GoneOwners, err = s.dropGoneOwners(ctx, &obj); err != nil {
		return done, err
	}
	kind, method, name := s.Kind, http.MethodPost, ""
	kind.Version = obj.GroupVersionKind().Version // another, while its conversion is down
	if live.Object != nil {
		method, name = http.MethodPut, s.Name
		obj.SetUID(live.GetUID())
		obj.SetResourceVersion(live.GetResourceVersion())
		obj.SetFinalizers(live.GetFinalizers())
		if status, ok := live.Object["status"]; ok {
			obj.Object["status"] = status
		}
	}
	path := kind.Path(s.Client.Namespace, name) + "?fieldManager=outrigger-undo"
	if dryRun {
		path += "&dryRun=All"
	}
	done.Revision, done.Before = target.Revision, live.Object
	err = s.Client.Do(ctx, method, path, obj.Object, &done.After)
	return done, err
}

func (s Subject) choose(r record, revision int64) (version, error) {
	var kept []string
	for i, v := range r.Versions {
		// By default it never jumps a gap, which would take back more than one change.
		if previous := revision == 0 && i > 0 && v.Revision == r.Versions[0].Revision-int64(i); v.Object != nil && (previous || v.Revision == revision) {
			return v, nil
		} else if v.Object != nil {
			kept = append(kept, strconv.FormatInt(v.Revision, 10))
		}
	}
	switch {
	case revision == 0 && r.Versions[0].Revision == 1:
		return version{}, fmt.Errorf("%s has not changed since it was created; to take that back, delete it", s)
	case len(kept) == 0:
		return version{}, fmt.Errorf("no version of %s is kept", s)
	case revision == 0:
		return version{}, fmt.Errorf("the last version of %s is no longer kept; give --to-revision, with one of %s", s, strings.Join(kept, ", "))
	}
	return version{}, fmt.Errorf("%s has no version with the revision %d; give one of %s", s, revision, strings.Join(kept, ", "))
}

// dropGoneOwners keeps the garbage collector from deleting what has just been restored.
func (s Subject) dropGoneOwners(ctx context.Context, obj *unstructured.Unstructured) (gone []string, failed error) {
	owners := slices.DeleteFunc(obj.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		kind, served := s.Kinds.Of(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind())
		if !served {
			return false
		}
		var owner metav1.PartialObjectMetadata
		err := s.Client.Get(ctx, kind.Path(s.Client.Namespace, ref.Name), &owner)
		if apierrors.IsNotFound(err) || err == nil && owner.UID != ref.UID {
			gone = append(gone, ref.Kind+" "+strconv.Quote(ref.Name))
			return true
		}
		if err != nil && !apierrors.IsForbidden(err) { // one that the caller may not see counts as there
			failed = err
		}
		return false
	})
	if len(gone) > 0 {
		obj.SetOwnerReferences(owners)
	}
	return gone, failed
}
