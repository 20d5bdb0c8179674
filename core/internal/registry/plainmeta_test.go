package registry

import (
	"reflect"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"

	"github.com/outrigger-project/outrigger/core/internal/object/objecttest"
)

func TestPlainMetadata_IsWhatTheLibraryLeavesAlone(t *testing.T) {
	plain := map[string]bool{}
	names := []string{"name", "generateName", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "labels", "annotations", "finalizers", "ownerReferences"}
	for seed := range uint64(4000) {
		s := objecttest.New(seed)
		owner := map[string]any{"apiVersion": "v1", "kind": "K", "name": "n", "uid": ""}
		owner[objecttest.Pick(s, "controller", "blockOwnerDeletion", "name", "other")] = objecttest.Pick[any](s, true, false, s.Value(0))
		name := objecttest.Pick(s, append(names, "Name", "deletionTimestamp", "other")...)
		meta := map[string]any{name: objecttest.Pick[any](s, s.Value(1), s.Value(1), int64(0), []any{}, []any{owner},
			objecttest.Pick[any](s, "2030-01-01T00:00:00Z", "2030-01-01T00:00:00.5Z", "2030-01-01T1:00:00.5Z", "2030-01-01T00:00:00+01:00", "0001-01-01T00:00:00Z"))}
		if !isPlainMetadata(meta) {
			continue
		}
		plain[name] = true
		obj := map[string]any{"metadata": meta}
		typed, _, unknown, err := objectmeta.GetObjectMetaWithOptions(obj, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
		if err == nil {
			err = objectmeta.SetObjectMeta(obj, typed)
		}
		if err != nil || len(unknown) > 0 || !reflect.DeepEqual(obj["metadata"], any(meta)) {
			t.Fatalf("%#v passed as plain, and the library makes it %#v, %q, %v", meta, obj["metadata"], unknown, err)
		}
	}
	if len(plain) != len(names) {
		t.Errorf("only %v were ever plain", plain)
	}
}
