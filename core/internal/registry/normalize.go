package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/core/internal/schema"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/apierr"
)

// Shape is a kind with what it may hold. Virtual resources read their bodies
// through one too, so that a body means the same wherever it is sent.
type Shape struct {
	Kind   kschema.GroupVersionKind
	Native *installers.Native
	Parsed func() (*schema.Schema, error)

	// keepNulls leaves nulls for validation to refuse; see Write.appliesNull.
	keepNulls bool
}

// ShapeOf returns the shape of a version's objects.
func ShapeOf(v *catalog.Version) Shape { return Shape{Kind: v.GVK, Native: v.Native, Parsed: v.Parsed} }

// Normalize checks obj's kind and prunes it, in place. What it drops is ignored,
// warned of or refused, as opts.FieldValidation says.
func (s Shape) Normalize(ctx context.Context, obj *unstructured.Unstructured, opts Options) error {
	if err := s.checkKind(obj); err != nil {
		return err
	}
	unknown, err := s.prune(ctx, obj)
	if err != nil {
		return err
	}
	complaints := slices.Clone(opts.Complaints)
	for _, path := range unknown {
		complaints = append(complaints, fmt.Sprintf("unknown field %q", path))
	}
	switch {
	case len(complaints) == 0 || opts.FieldValidation == metav1.FieldValidationIgnore:
	case opts.FieldValidation == metav1.FieldValidationStrict:
		return &DecodeError{s.Kind, errors.New("strict decoding error: " + strings.Join(complaints, ", "))}
	default:
		for _, complaint := range complaints {
			request.Warn(ctx, complaint)
		}
	}
	return nil
}

// Default fills in the schema's defaults.
func (s Shape) Default(obj *unstructured.Unstructured) error {
	if s.Native != nil {
		return nil
	}
	parsed, err := s.Parsed()
	if err == nil {
		parsed.Default(obj.Object)
	}
	return err
}

// checkKind lets a body leave out what the URL says already.
func (s Shape) checkKind(obj *unstructured.Unstructured) error {
	if obj.Object == nil {
		obj.Object = map[string]any{}
	}
	for _, f := range [...]struct{ name, label, want string }{
		{"apiVersion", "API version", s.Kind.GroupVersion().String()},
		{"kind", "kind", s.Kind.Kind},
	} {
		if got := obj.Object[f.name]; got != nil && got != "" && got != f.want {
			return apierrors.NewBadRequest(fmt.Sprintf("the %s in the data (%v) does not match the expected %[1]s (%[3]s)", f.label, got, f.want))
		}
		obj.Object[f.name] = f.want
	}
	return nil
}

// UnknownFields returns the paths of what Normalize would drop, or none if it would fail.
func (s Shape) UnknownFields(ctx context.Context, obj *unstructured.Unstructured) []string {
	unknown, _ := s.prune(ctx, obj.DeepCopy())
	return unknown
}

func (s Shape) prune(ctx context.Context, obj *unstructured.Unstructured) (unknown []string, err error) {
	// managedFields are large, and the field manager reads them in any case.
	managed := managedFields(obj)
	if entries, isList := managed.([]any); managed != nil && !isList {
		return nil, &DecodeError{s.Kind, errors.New("metadata.managedFields must be a list")}
	} else if len(entries) == 0 && s.Native == nil {
		managed = nil // in Kubernetes, an empty list resets them on built-in kinds alone
	}
	setManagedFields(obj, nil)

	if s.Native != nil {
		unknown, err = s.Native.Normalize(ctx, obj)
	} else {
		var parsed *schema.Schema
		if parsed, err = s.Parsed(); err != nil {
			return nil, err
		}
		unknown, err = s.pruneCustom(parsed, obj)
	}
	if err != nil && !apierr.HasStatus(err) {
		err = &DecodeError{s.Kind, err}
	}
	setManagedFields(obj, managed)
	return unknown, err
}

func (s Shape) pruneCustom(parsed *schema.Schema, obj *unstructured.Unstructured) ([]string, error) {
	prune := parsed.Prune
	if s.keepNulls {
		prune = parsed.PruneKeepingNulls
	}
	if isPlainMetadata(metadata(obj)) {
		return prune(obj.Object)
	}
	meta, found, unknown, err := objectmeta.GetObjectMetaWithOptions(obj.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return nil, err
	}
	if !found {
		meta = &metav1.ObjectMeta{}
	}
	pruned, err := prune(obj.Object)
	if err != nil {
		return nil, err
	}
	return append(unknown, pruned...), objectmeta.SetObjectMeta(obj.Object, meta)
}
