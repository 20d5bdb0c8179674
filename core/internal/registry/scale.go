package registry

import (
	"context"
	"math"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/core/internal/catalog"
	"github.com/outrigger-project/outrigger/internal/native"
)

// ScaleShape returns the shape of the scale subresource.
func ScaleShape() Shape {
	return Shape{Kind: autoscalingv1.SchemeGroupVersion.WithKind("Scale"), Native: native.Format[autoscalingv1.Scale]().Native}
}

// ScaleOf returns obj as its scale subresource shows it.
func ScaleOf(v *catalog.Version, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	scale, errs := readScale(v, obj)
	if len(errs) > 0 {
		return nil, apierrors.NewInvalid(v.GVK.GroupKind(), obj.GetName(), errs)
	}
	return native.Encode(scale)
}

func readScale(v *catalog.Version, obj *unstructured.Unstructured) (*autoscalingv1.Scale, field.ErrorList) {
	paths := v.Scale
	var errs field.ErrorList
	replicas := func(path string) int32 {
		value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, splitPath(path)...)
		n, ok := value.(int64)
		if value != nil && (!ok || n < 0 || n > math.MaxInt32) {
			errs = append(errs, field.Invalid(field.NewPath(path), value, "should be a non-negative integer of 32 bits"))
		}
		return int32(n)
	}
	scale := &autoscalingv1.Scale{
		TypeMeta: metav1.TypeMeta{APIVersion: autoscalingv1.SchemeGroupVersion.String(), Kind: "Scale"},
		ObjectMeta: metav1.ObjectMeta{
			Name: obj.GetName(), Namespace: obj.GetNamespace(), UID: obj.GetUID(),
			ResourceVersion: obj.GetResourceVersion(), CreationTimestamp: obj.GetCreationTimestamp(),
		},
		Spec:   autoscalingv1.ScaleSpec{Replicas: replicas(paths.SpecReplicasPath)},
		Status: autoscalingv1.ScaleStatus{Replicas: replicas(paths.StatusReplicasPath)},
	}
	if path := paths.LabelSelectorPath; path != "" {
		value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, splitPath(path)...)
		if selector, ok := value.(map[string]any); ok && v.Resource.Source.Origin != catalog.CRD {
			value = selectorText(selector)
		}
		var ok bool
		if scale.Status.Selector, ok = value.(string); value != nil && !ok {
			errs = append(errs, field.Invalid(field.NewPath(path), value, "should be a string"))
		}
	}
	return scale, errs
}

// selectorText spells out a map of labels or a LabelSelector. It is empty for a
// malformed one, which is for the kind's own validation to refuse.
func selectorText(selector map[string]any) string {
	if set, _, err := unstructured.NestedStringMap(selector); err == nil {
		return labels.Set(set).String()
	}
	typed, err := native.Decode[metav1.LabelSelector](&unstructured.Unstructured{Object: selector})
	if err != nil {
		return ""
	}
	parsed, err := metav1.LabelSelectorAsSelector(typed)
	if err != nil {
		return ""
	}
	return parsed.String()
}

// UpdateScale is Update for the scale subresource: edit gets and returns a Scale.
func (r *Registry) UpdateScale(ctx context.Context, ref Ref, edit Edit, opts Options) (*Result, error) {
	parentOpts := opts
	parentOpts.Complaints = nil
	result, err := r.Update(ctx, ref, func(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		scale, err := ScaleOf(ref.Version, obj)
		if err != nil {
			return nil, err
		}
		if scale, err = edit(scale); err != nil {
			return nil, err
		}
		if uid := scale.GetUID(); uid != "" && uid != obj.GetUID() {
			return nil, preconditionError(ref, "UID", uid, obj.GetUID())
		}
		return obj, copyScale(ctx, ref, scale, obj, opts)
	}, parentOpts)
	if err != nil {
		return nil, err
	}
	return scaled(ref, result)
}

// ApplyScale is Apply for the scale subresource: config is a Scale.
func (r *Registry) ApplyScale(ctx context.Context, ref Ref, config *unstructured.Unstructured, opts Options) (*Result, error) {
	_, setsReplicas, _ := unstructured.NestedFieldNoCopy(config.Object, "spec", "replicas")
	parent := empty(ref.Version.GVK)
	parent.SetName(ref.Name)
	if err := copyScale(ctx, ref, config, parent, opts); err != nil {
		return nil, err
	}
	if !setsReplicas {
		delete(parent.Object, "spec")
	}
	opts.Complaints = nil
	result, err := r.Apply(ctx, ref, parent, opts)
	if err != nil {
		return nil, err
	}
	return scaled(ref, result)
}

func copyScale(ctx context.Context, ref Ref, scale, parent *unstructured.Unstructured, opts Options) error {
	if err := ScaleShape().Normalize(ctx, scale, opts); err != nil {
		return err
	}
	if err := checkPlace(ref, scale); err != nil {
		return err
	}
	replicas, _, _ := unstructured.NestedInt64(scale.Object, "spec", "replicas")
	parent.SetResourceVersion(scale.GetResourceVersion())
	if err := SetReplicas(ref.Version, parent, replicas); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return nil
}

// SetReplicas sets the field of obj that its Scale shows as spec.replicas.
func SetReplicas(v *catalog.Version, obj *unstructured.Unstructured, replicas int64) error {
	return unstructured.SetNestedField(obj.Object, replicas, splitPath(v.Scale.SpecReplicasPath)...)
}

// scaled turns the result of a write into that of its scale subresource.
func scaled(ref Ref, result *Result) (_ *Result, err error) {
	result.Object, err = ScaleOf(ref.Version, result.Object)
	result.encoded = nil
	return result, err
}

func splitPath(path string) []string { return strings.Split(strings.TrimPrefix(path, "."), ".") }
