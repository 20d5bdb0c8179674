package schema

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Validate checks obj's values, embedded resources, list types and CEL rules.
// old is nil on a create. On an update, most errors in what has not changed are
// forgiven, so that tightening a schema does not freeze existing objects.
func (s *Schema) Validate(ctx context.Context, obj, old map[string]any) field.ErrorList {
	v, err := s.validators()
	if err != nil {
		return field.ErrorList{field.InternalError(nil, err)}
	}
	pair := v.correlate(obj, old)
	errs := v.checkValues(v.structure, obj, func(library *valueValidators) field.ErrorList {
		if pair == nil {
			return validation.ValidateCustomResource(nil, obj, library.object)
		}
		return validation.ValidateCustomResourceUpdate(nil, obj, old, library.object, validation.WithRatcheting(pair))
	})
	if s.embeds() {
		errs = append(errs, objectmeta.Validate(ctx, nil, obj, v.structure, false)...)
	}
	errs = append(errs, v.checkLists(obj, old)...)
	return append(errs, v.checkRules(ctx, obj, pair, errs)...)
}

// ValidateStatus is Validate for a write to the status subresource. It checks
// the values of status alone, but runs every CEL rule.
func (s *Schema) ValidateStatus(ctx context.Context, obj, old map[string]any) field.ErrorList {
	v, err := s.validators()
	if err != nil {
		return field.ErrorList{field.InternalError(nil, err)}
	}
	var errs field.ErrorList
	pair := v.correlate(obj, old)
	if status, ok := obj["status"]; ok {
		structure := v.structure.Properties["status"]
		errs = v.checkValues(&structure, status, func(library *valueValidators) field.ErrorList {
			return validation.ValidateCustomResourceUpdate(field.NewPath("status"), status, old["status"], library.status,
				validation.WithRatcheting(pair.Key("status")))
		})
	}
	errs = append(errs, v.checkLists(obj, old)...)
	return append(errs, v.checkRules(ctx, obj, pair, errs)...)
}

type validators struct {
	structure *structural.Structural
	screen    screen
	library   func() (*valueValidators, error) // built when the screen first declines
	rules     *cel.Validator                   // nil if the schema has no rules
}

func newValidators(text []byte, structure func() (*structural.Structural, error)) (*validators, error) {
	st, err := structure()
	if err != nil {
		return nil, err
	}
	return &validators{
		structure: st, rules: cel.NewValidator(st, true, celconfig.PerCallLimit),
		library: sync.OnceValues(func() (*valueValidators, error) { return newValueValidators(text) }),
	}, nil
}

// checkValues calls judge unless the screen passes value.
func (v *validators) checkValues(s *structural.Structural, value any, judge func(*valueValidators) field.ErrorList) field.ErrorList {
	if v.screen.passes(*s, value) {
		return nil
	}
	library, err := v.library()
	if err != nil {
		return field.ErrorList{field.InternalError(nil, err)}
	}
	return slices.DeleteFunc(judge(library), isRangeNoise)
}

type valueValidators struct {
	object validation.SchemaValidator
	status validation.SchemaValidator // nil if the schema has no status
}

func newValueValidators(text []byte) (*valueValidators, error) {
	props, err := decodeProps(text)
	if err != nil {
		return nil, err
	}
	root := &spec.Schema{}
	if err := validation.ConvertJSONSchemaPropsWithPostProcess(props, root, dropUnchecked); err != nil {
		return nil, fmt.Errorf("build validator: %w", err)
	}
	v := &valueValidators{object: validation.NewSchemaValidatorFromOpenAPI(root)}
	if status, ok := root.Properties["status"]; ok {
		v.status = validation.NewSchemaValidatorFromOpenAPI(&status)
	}
	return v, nil
}

// dropUnchecked takes out what validation does not use. That includes the formats
// of numbers, which the library checks and Kubernetes 1.34 does not.
func dropUnchecked(s *spec.Schema) error {
	s.Description = ""
	if s.Type.Contains("integer") || s.Type.Contains("number") {
		s.Format = ""
	}
	return validation.StripUnsupportedFormatsPostProcessorForVersion(version.MajorMinor(1, 34))(s)
}

// isRangeNoise reports whether err is the library's complaint that a number is no
// int64. About a value, it repeats the type error. About a bound such as
// -9223372036854775808, it would refuse every value; the bound is checked anyway.
func isRangeNoise(err *field.Error) bool {
	subject, _, found := strings.Cut(err.Detail, " value must be of type integer (default format) in ")
	return found && slices.Contains([]string{"Checked", "Minimum boundary", "Maximum boundary", "MultipleOf"}, subject)
}

// correlate pairs obj's values with old's. It returns nil on a create.
func (v *validators) correlate(obj, old map[string]any) *common.CorrelatedObject {
	if old == nil {
		return nil
	}
	return common.NewCorrelatedObject(obj, old, &model.Structural{Structural: v.structure})
}

// checkLists finds duplicates in sets and keyed lists, unless old had some too.
func (v *validators) checkLists(obj, old map[string]any) field.ErrorList {
	errs := listtype.ValidateListSetsAndMaps(nil, v.structure, obj)
	if len(errs) > 0 && len(listtype.ValidateListSetsAndMaps(nil, v.structure, old)) > 0 {
		return nil
	}
	return errs
}

func (v *validators) checkRules(ctx context.Context, obj map[string]any, pair *common.CorrelatedObject, found field.ErrorList) field.ErrorList {
	if v.rules == nil {
		return nil
	}
	if slices.ContainsFunc(found, blocksRules) {
		return field.ErrorList{field.Invalid(nil, nil,
			"some validation rules were not checked because the object was invalid; correct the existing errors to complete validation")}
	}
	var old any
	var options []cel.Option
	if pair != nil {
		old, options = pair.OldValue, []cel.Option{cel.WithRatcheting(pair)}
	}
	errs, _ := v.rules.Validate(ctx, nil, v.structure, obj, old, celconfig.RuntimeCELCostBudget, options...)
	return errs
}

// blocksRules reports whether err breaks a type or a bound that the rules, and
// the estimates of their cost, take for granted.
func blocksRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}
