package workloads

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/internal/native"
	"github.com/outrigger-project/outrigger/internal/native/column"
	"github.com/outrigger-project/outrigger/internal/native/review"
)

// limitRanges has no Roles, since edit may not write them. The server's default
// roles let view read them.
func limitRanges() installers.Resource {
	return installers.Resource{
		Kind: "LimitRange", Plural: "limitranges", ShortNames: []string{"limits"}, Namespaced: true,
		Conventions: installers.Conventions{CreateOnUpdate: true, UnconditionalUpdate: true, StrategicMerge: true, NoGeneration: true},
		Versions: []installers.Version{{
			Name: "v1", Format: native.Format[corev1.LimitRange](),
			Columns: []installers.Column{column.Text("Created At", "When the object was created.", "metadata", "creationTimestamp")},
		}},
		Hooks: installers.Hooks{Default: native.Default(defaultLimitRange), Validate: review.Hook(validateLimitRange)},
	}
}

func defaultLimitRange(limits, _ *corev1.LimitRange) {
	for i := range limits.Spec.Limits {
		item := &limits.Spec.Limits[i]
		if item.Type == corev1.LimitTypeContainer {
			inherit(&item.Default, item.Max)
			inherit(&item.DefaultRequest, item.Default)
			inherit(&item.DefaultRequest, item.Min)
		}
		roundUp(item.Min, item.Max, item.Default, item.DefaultRequest, item.MaxLimitRequestRatio)
	}
}

func validateLimitRange(r *review.Report, limits, _ *corev1.LimitRange) {
	types := map[corev1.LimitType]bool{}
	for i := range limits.Spec.Limits {
		path, item := specPath("limits").Index(i), &limits.Spec.Limits[i]
		standard := []corev1.LimitType{corev1.LimitTypePod, corev1.LimitTypeContainer, corev1.LimitTypePersistentVolumeClaim}
		if !slices.Contains(standard, item.Type) && !strings.Contains(string(item.Type), "/") {
			r.Invalid(path.Child("type"), item.Type, "must be Pod, Container or PersistentVolumeClaim, or have a domain")
		}
		review.Unique(r, path.Child("type"), item.Type, types)
		if item.Type == corev1.LimitTypePod {
			r.Forbid(path.Child("default"), len(item.Default) > 0, "may not be specified when `type` is 'Pod'")
			r.Forbid(path.Child("defaultRequest"), len(item.DefaultRequest) > 0, "may not be specified when `type` is 'Pod'")
		}
		notAbove(r, path.Child("min"), item.Min, item.Max, "min is greater than max")
		notAbove(r, path.Child("defaultRequest"), item.Min, item.DefaultRequest, "min is greater than defaultRequest")
		notAbove(r, path.Child("defaultRequest"), item.DefaultRequest, item.Max, "defaultRequest is greater than max")
		notAbove(r, path.Child("defaultRequest"), item.DefaultRequest, item.Default, "defaultRequest is greater than default")
		notAbove(r, path.Child("default"), item.Min, item.Default, "min is greater than default")
		notAbove(r, path.Child("default"), item.Default, item.Max, "default is greater than max")
	}
}

func notAbove(r *review.Report, path *field.Path, lower, upper corev1.ResourceList, why string) {
	for _, name := range slices.Sorted(maps.Keys(lower)) {
		low := lower[name]
		if high, ok := upper[name]; ok && low.Cmp(high) > 0 {
			r.Invalid(path.Key(string(name)), low.String(), why)
		}
	}
}
