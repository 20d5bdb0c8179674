package crd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	schemavalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/outrigger-project/outrigger/core/internal/webhook/conversion"
	"github.com/outrigger-project/outrigger/filters/request"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
)

func (d *Definitions) validate(ctx context.Context, change *installers.Change) error {
	brief, err := outline(change.Object)
	if err != nil {
		return err
	}
	if change.Subresource == "status" {
		return validateStatus(brief)
	}
	crd, err := toInternal(change.Object)
	if err != nil {
		return err
	}
	var errs field.ErrorList
	var knownFormats []string
	if change.Old == nil {
		errs = append(d.validateGroup(crd.Spec.Group), validation.ValidateCustomResourceDefinition(ctx, crd)...)
	} else {
		old, err := toInternal(change.Old)
		if err != nil {
			return err
		}
		errs, knownFormats = validation.ValidateCustomResourceDefinitionUpdate(ctx, crd, old), unrecognizedFormats(old)
	}
	errs = slices.DeleteFunc(errs, repeatsRegistry)
	if value, set := crd.Annotations[encryptedAnnotation]; set && value != "true" && value != "false" {
		errs = append(errs, field.NotSupported(field.NewPath("metadata", "annotations").Key(encryptedAnnotation), value, []string{"true", "false"}))
	}
	if len(errs) > 0 {
		return errs.ToAggregate()
	}

	for _, format := range unrecognizedFormats(crd) {
		if !slices.Contains(knownFormats, format) {
			request.Warn(ctx, fmt.Sprintf("unrecognized format %q", format))
		}
	}
	if config := conversionWebhook(&brief.Spec); config != nil {
		if err := conversion.Endpoint(config).Callable(); err != nil {
			request.Warn(ctx, "spec.conversion.webhook.clientConfig: "+err.Error())
		}
	}
	return nil
}

func (d *Definitions) validateGroup(group string) field.ErrorList {
	owner, taken := d.cfg.GroupOwner(group)
	if !taken || group == "" { // upstream's validation has better words for a missing group
		return nil
	}
	return field.ErrorList{field.Invalid(field.NewPath("spec", "group"), group, fmt.Sprintf("belongs to %s; choose another group", owner))}
}

func validateStatus(crd *v1.CustomResourceDefinition) error {
	var status apiextensions.CustomResourceDefinitionStatus
	if err := v1.Convert_v1_CustomResourceDefinitionStatus_To_apiextensions_CustomResourceDefinitionStatus(&crd.Status, &status, nil); err != nil {
		return err
	}
	return validation.ValidateCustomResourceDefinitionStatus(&status, field.NewPath("status")).ToAggregate()
}

// toInternal returns a definition in the form that upstream's validation takes.
func toInternal(obj *unstructured.Unstructured) (*apiextensions.CustomResourceDefinition, error) {
	external, err := native.Decode[v1.CustomResourceDefinition](obj)
	if err != nil {
		return nil, err
	}
	crd := &apiextensions.CustomResourceDefinition{}
	if err := v1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(external, crd, nil); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return crd, nil
}

// repeatsRegistry reports whether err is about a rule for all metadata, which the
// registry has checked.
func repeatsRegistry(err *field.Error) bool {
	return strings.HasPrefix(err.Field, "metadata.") &&
		!strings.Contains(err.Field, v1.KubeAPIApprovedAnnotation) && !strings.Contains(err.Detail, "spec.names.plural")
}

// unrecognizedFormats lists the formats in crd's schemas that nothing checks.
func unrecognizedFormats(crd *apiextensions.CustomResourceDefinition) []string {
	var formats []string
	collect := func(s *apiextensions.JSONSchemaProps) bool {
		if s.Format != "" {
			typed := (&spec.Schema{}).Typed(s.Type, s.Format)
			formats = append(formats, schemavalidation.GetUnrecognizedFormats(typed, environment.DefaultCompatibilityVersion())...)
		}
		return false
	}
	validation.HasSchemaWith(&crd.Spec, func(root *apiextensions.JSONSchemaProps) bool { return validation.SchemaHas(root, collect) })
	slices.Sort(formats)
	return slices.Compact(formats)
}
