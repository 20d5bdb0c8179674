package rest

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/core/internal/object"
	"github.com/outrigger-project/outrigger/core/internal/registry"
)

const (
	jsonPatch      = string(types.JSONPatchType)
	mergePatch     = string(types.MergePatchType)
	strategicPatch = string(types.StrategicMergePatchType)
	applyPatch     = string(types.ApplyYAMLPatchType)
)

func (x *exchange) patch(ctx context.Context, k keeper) error {
	accepted := []string{jsonPatch, mergePatch, applyPatch}
	if x.ref.Version.Resource.Conventions.StrategicMerge {
		accepted = append(accepted, strategicPatch)
	}
	if !slices.Contains(accepted, x.mediaType()) {
		return x.unsupported(accepted...)
	}
	opts, err := x.writeOptions()
	if err != nil {
		return err
	}
	body, err := x.readBody()
	if err != nil {
		return err
	}

	if x.mediaType() == applyPatch {
		var config *unstructured.Unstructured
		if config, opts.Complaints, err = parse(object.ParseYAML, body); err != nil {
			return err
		}
		x.inward(config.Object)
		return x.replyResult(k.apply(ctx, config, opts))
	}

	var change patcher
	if change, opts.Complaints, err = x.readPatch(body); err != nil {
		return err
	}
	result, err := k.update(ctx, func(current *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		patched, err := change(x.form.alias.outward(current.Object))
		x.inward(patched)
		return &unstructured.Unstructured{Object: patched}, err
	}, opts)
	if unreadable, ok := errors.AsType[*registry.DecodeError](err); ok {
		err = x.misfit(unreadable.Cause)
	}
	return x.replyResult(result, err)
}

// patcher applies one patch. It may change its argument.
type patcher func(map[string]any) (map[string]any, error)

func (x *exchange) readPatch(body []byte) (_ patcher, complaints []string, _ error) {
	if x.mediaType() == jsonPatch {
		return func(obj map[string]any) (map[string]any, error) {
			patched, err := object.JSONPatch(obj, body)
			switch {
			case errors.Is(err, object.ErrMalformedPatch), errors.Is(err, object.ErrTooLarge):
				return nil, malformed(err)
			case err != nil:
				return nil, x.misfit(err)
			}
			return patched, nil
		}, nil, nil
	}
	patch, complaints, err := parse(object.ParseJSON, body)
	if err != nil {
		return nil, nil, err
	}
	if x.mediaType() == mergePatch {
		return func(obj map[string]any) (map[string]any, error) { return object.MergePatch(obj, patch.Object), nil }, complaints, nil
	}
	schema := x.shape.Parsed
	if schema == nil { // a Scale, which has no list to merge
		schema = x.ref.Version.Parsed
	}
	parsed, err := schema()
	if err != nil {
		return nil, nil, err
	}
	return func(obj map[string]any) (map[string]any, error) {
		patched, err := object.StrategicMergePatch(obj, patch.Object, parsed.PatchMeta())
		if err != nil {
			return nil, apierrors.NewBadRequest("cannot apply the strategic merge patch: " + err.Error())
		}
		return patched, nil
	}, complaints, nil
}

// misfit is the answer to a well-formed patch that this object cannot take.
func (x *exchange) misfit(cause error) error {
	return apierrors.NewInvalid(x.shape.Kind.GroupKind(), x.ref.Name,
		field.ErrorList{field.Invalid(field.NewPath("patch"), field.OmitValueType{}, cause.Error())})
}
