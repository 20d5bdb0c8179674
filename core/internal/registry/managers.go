package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/ownership"
	"github.com/outrigger-project/outrigger/core/internal/schema"
	"github.com/outrigger-project/outrigger/internal/apierr"
)

// serverManager is the field manager of the server's own writes.
const serverManager = "outrigger"

// recordManager gives the writer the fields that it changed.
func (w *Write) recordManager(ctx context.Context) error {
	var before any
	if w.Old != nil {
		before = managedFields(w.Old)
	}
	given := managedFields(w.Object)
	untouched := given == nil || object.Equal(given, before)
	if !untouched {
		entries, err := decodeManagedFields(w.Object)
		if err != nil {
			return &DecodeError{w.Ref.Version.GVK, err}
		}
		if errs := metavalidation.ValidateManagedFields(entries, metadataPath.Child("managedFields")); len(errs) > 0 && readableManagedFields(w.Object) {
			return w.invalid(errs...)
		}
	}
	types, err := catalog.Derive(w.Ref.Version, newFieldTypes)
	if err != nil {
		return err
	}
	live := w.live()
	if native := w.Ref.Version.Native; native != nil && w.Old == nil {
		// A Go type spells out some fields that are unset. Those are not the writer's.
		if _, err := native.Normalize(ctx, live); err != nil {
			return err
		}
	}
	if untouched {
		if entries, ok := types.quick.Update(live.Object, w.Object.Object, w.writer()); ok {
			if setManagedFields(w.Object, nil); entries != nil {
				setManagedFields(w.Object, entries)
			}
			return nil
		}
	}
	manager, _, err := w.fieldManager(ctx, types)
	if err != nil {
		return err
	}
	// It fails on an object that breaks its schema, for which validation has the
	// better words, and when another version is out of reach. As in Kubernetes,
	// neither stops the write here.
	if updated, err := manager.Update(live, w.Object, w.writer().Manager); err != nil {
		setManagedFields(w.Object, runtime.DeepCopyJSONValue(before))
	} else {
		w.Object = asUnstructured(updated)
	}
	return nil
}

// merge lays an apply configuration over the live object.
func (w *Write) merge(ctx context.Context, config *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if managedFields(config) != nil {
		return nil, apierrors.NewBadRequest("metadata.managedFields must be nil")
	}
	types, err := catalog.Derive(w.Ref.Version, newFieldTypes)
	if err != nil {
		return nil, err
	}
	if merged, ok := types.quick.Apply(w.live().Object, config.Object, w.writer(), w.Options.Force); ok {
		return &unstructured.Unstructured{Object: merged}, nil
	}
	manager, versions, err := w.fieldManager(ctx, types)
	if err != nil {
		return nil, err
	}
	merged, err := manager.Apply(w.live(), config, w.writer().Manager, w.Options.Force)
	switch {
	case err == nil:
		// The result can share values with Old, which must stay as it is.
		return asUnstructured(merged).DeepCopy(), nil
	case versions.err != nil:
		return nil, versions.err
	case apierr.HasStatus(err):
		return nil, err
	}
	return nil, apierrors.NewBadRequest(err.Error())
}

func (w *Write) live() *unstructured.Unstructured {
	if w.Old != nil {
		return w.Old
	}
	return empty(w.Ref.Version.GVK)
}

// writer reads the machine's clock, as the library does.
func (w *Write) writer() ownership.Writer {
	return ownership.Writer{Manager: cmp.Or(w.Options.FieldManager, serverManager), Subresource: w.Subresource, Time: time.Now()}
}

func (w *Write) fieldManager(ctx context.Context, types *fieldTypes) (*managedfields.FieldManager, *versions, error) {
	v := w.Ref.Version
	ignored := types.ignoredByMain
	if w.Subresource == "status" {
		ignored = types.ignoredByStatus
	}
	all := &versions{ctx: ctx, home: v}
	manager, err := managedfields.NewDefaultCRDFieldManager(types.converter, all, all, all, v.GVK, v.GVK.GroupVersion(), w.Subresource, ignored)
	return manager, all, err
}

// fieldTypes is what the field manager must know of a resource's versions.
type fieldTypes struct {
	quick                          ownership.Kind
	converter                      managedfields.TypeConverter
	ignoredByMain, ignoredByStatus map[fieldpath.APIVersion]fieldpath.Filter
}

func newFieldTypes(home *catalog.Version) (_ *fieldTypes, err error) {
	types := &fieldTypes{
		ignoredByMain:   map[fieldpath.APIVersion]fieldpath.Filter{},
		ignoredByStatus: map[fieldpath.APIVersion]fieldpath.Filter{},
	}
	schemas := map[kschema.GroupVersionKind]*schema.Schema{}
	for _, v := range append(slices.Clone(home.Resource.All), home.Resource.Stored) {
		if schemas[v.GVK], err = v.Parsed(); err != nil {
			return nil, err
		}
		if v.Status {
			name := fieldpath.APIVersion(v.APIVersion)
			types.ignoredByMain[name] = fieldpath.NewExcludeSetFilter(fieldpath.NewSet(fieldpath.MakePathOrDie("status")))
			types.ignoredByStatus[name] = fieldpath.NewIncludeMatcherFilter(fieldpath.MakePrefixMatcherOrDie("status"))
		}
	}
	if types.converter, err = schema.TypeConverter(schemas); err != nil {
		return nil, fmt.Errorf("prepare field management of %s: %w", home.GVK.GroupKind(), err)
	}
	typed, err := types.converter.ObjectToTyped(empty(home.GVK))
	if err != nil {
		return nil, fmt.Errorf("prepare field management of %s: %w", home.GVK.GroupKind(), err)
	}
	types.quick = ownership.Kind{APIVersion: home.APIVersion, Schema: typed.Schema(), Root: typed.TypeRef(), Status: home.Status}
	return types, nil
}

// versions is the scheme that the field manager asks for, for one write.
type versions struct {
	ctx  context.Context // its methods are given none
	home *catalog.Version
	err  error // kept, because the field manager flattens errors to text
}

func (s *versions) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	obj := asUnstructured(in)
	gv, _ := target.(kschema.GroupVersion)
	if obj.GetAPIVersion() == gv.String() {
		return obj, nil
	}
	to := versionNamed(s.home.Resource, gv.String())
	if to == nil {
		return nil, runtime.NewNotRegisteredErrForKind("outrigger", gv.WithKind(obj.GetKind()))
	}
	converted, err := convert(s.ctx, s.home.Resource, to, obj.DeepCopy())
	if err != nil {
		s.err = err
		return nil, err
	}
	return converted, nil
}

func (*versions) New(kind kschema.GroupVersionKind) (runtime.Object, error) { return empty(kind), nil }

// Default does nothing, since the pipeline defaults what a merge returns.
func (*versions) Default(runtime.Object) {}

func (*versions) Convert(_, _, _ any) error { return errors.ErrUnsupported }

func (*versions) ConvertFieldLabel(kschema.GroupVersionKind, string, string) (_, _ string, _ error) {
	return "", "", errors.ErrUnsupported
}

// keepManagerTimes keeps a write that would only move the managers' timestamps
// from counting as a change.
func keepManagerTimes(obj, old *unstructured.Unstructured) {
	entries, _ := managedFields(obj).([]any)
	before, _ := managedFields(old).([]any)
	if len(entries) != len(before) || !object.EqualExcept(obj.Object, old.Object, "metadata") ||
		!object.EqualExcept(metadata(obj), metadata(old), "managedFields") {
		return
	}
	for _, entry := range entries {
		a, _ := entry.(map[string]any)
		if !slices.ContainsFunc(before, func(other any) bool {
			b, _ := other.(map[string]any)
			return object.EqualExcept(a, b, "time")
		}) {
			return
		}
	}
	setManagedFields(obj, runtime.DeepCopyJSONValue(managedFields(old)))
}

func readableManagedFields(obj *unstructured.Unstructured) bool {
	entries, err := decodeManagedFields(obj)
	return err == nil && managedfields.ValidateManagedFields(entries) == nil
}

// decodeManagedFields returns the error that GetManagedFields would only log.
func decodeManagedFields(obj *unstructured.Unstructured) ([]metav1.ManagedFieldsEntry, error) {
	var entries []metav1.ManagedFieldsEntry
	text, err := object.Append(nil, managedFields(obj))
	if err == nil {
		err = json.Unmarshal(text, &entries)
	}
	if err != nil {
		return nil, fmt.Errorf("metadata.managedFields: %w", err)
	}
	return entries, nil
}
