package history

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Restoration is the write that puts a version back.
type Restoration struct {
	Revision int64
	// Live is empty if the object has been deleted. Otherwise Object has its resourceVersion.
	Live, Object unstructured.Unstructured
	// GoneOwners names the owners that the version had, and that Object lacks.
	GoneOwners []string
}

// Undo has write restore a revision, or the one before the present if that is 0. It
// calls write again after a conflict with what is no change, such as a new status.
func (s Subject) Undo(ctx context.Context, revision int64, write func(Restoration) error) (err error) {
	var first record
	for tries := range 10 {
		// The object is read first, so that its resourceVersion also guards what the history says.
		var live unstructured.Unstructured
		if err := s.Client.Get(ctx, s.path(), &live.Object); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		var r record
		if r, err = s.read(ctx); err != nil {
			return err
		}
		if tries == 0 {
			first = r
		} else if r.Metadata != first.Metadata || r.Versions[0].Revision != first.Versions[0].Revision {
			return fmt.Errorf("%s has just been changed by somebody else; see its history, and try again", s)
		}
		var planned Restoration
		if planned, err = s.plan(ctx, live, r, revision); err != nil {
			return err
		}
		if err = write(planned); !apierrors.IsConflict(err) || apierrors.HasStatusCause(err, "OnTrial") {
			break
		}
	}
	return err
}

func (s Subject) plan(ctx context.Context, live unstructured.Unstructured, r record, revision int64) (Restoration, error) {
	target, err := s.choose(r, revision)
	switch {
	case err != nil:
		return Restoration{}, err
	case live.Object != nil && live.GetUID() != r.Metadata.UID:
		return Restoration{}, fmt.Errorf("the name of %s now belongs to another object; delete that one first", s)
	case live.GetDeletionTimestamp() != nil:
		return Restoration{}, fmt.Errorf("%s is being deleted; undo that once it is gone", s)
	}
	obj := unstructured.Unstructured{Object: target.Object}
	obj.SetUID(live.GetUID())
	obj.SetResourceVersion(live.GetResourceVersion())
	obj.SetFinalizers(live.GetFinalizers())
	if status, ok := live.Object["status"]; ok {
		obj.Object["status"] = status
	}
	gone, err := s.dropGoneOwners(ctx, &obj)
	return Restoration{Revision: target.Revision, Live: live, Object: obj, GoneOwners: gone}, err
}

func (s Subject) choose(r record, revision int64) (version, error) {
	if revision == 0 && r.endsInRevert() {
		return version{}, fmt.Errorf("the server has already taken back the last change of %s; to go on, give --to-revision from its history", s)
	}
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

// endsInRevert reports whether the version before the present is one that has failed its
// trial. It may have cut the link, so nobody should get it back by default.
func (r record) endsInRevert() bool {
	all := r.Versions
	return len(all) > 2 && strings.HasPrefix(all[0].Author, "system:changeset:") && all[0].Object != nil && reflect.DeepEqual(all[0].Object, all[2].Object)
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
	if len(owners) == 0 {
		owners = nil // which removes the field
	}
	obj.SetOwnerReferences(owners)
	return gone, failed
}
