package workloads

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/internal/native/review"
)

func specPath(more ...string) *field.Path { return field.NewPath("spec", more...) }

func writesStatus(r *review.Report) bool { return r.Subresource == "status" }

func notNegative[N int32 | int64](r *review.Report, path *field.Path, n *N) {
	if n != nil && *n < 0 {
		r.Invalid(path, *n, "must be greater than or equal to 0")
	}
}

// validateCounts checks the counters of a status, by their names.
func validateCounts(r *review.Report, counts map[string]int32) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		notNegative(r, field.NewPath("status", name), new(counts[name]))
	}
}

// ifSet is Report.Text for a string that may be empty.
func ifSet(r *review.Report, path *field.Path, value string, rule func(string) []string) {
	if value != "" {
		r.Text(path, value, rule)
	}
}

// required is Report.Text for a string that must not be empty.
func required(r *review.Report, path *field.Path, value string, rule func(string) []string) {
	if r.Require(path, value != "") {
		r.Text(path, value, rule)
	}
}

func validateSelector(r *review.Report, path *field.Path, selector *metav1.LabelSelector) {
	r.Add(metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, path)...)
}

func validatePort(r *review.Report, path *field.Path, port intstr.IntOrString) {
	if port.Type == intstr.Int {
		r.PortNumber(path, port.IntVal)
	} else {
		r.Text(path, port.StrVal, validation.IsValidPortName)
	}
}

// validateShare checks a number of pods or a percentage of them, and returns its
// figure, or -1 for a malformed one.
func validateShare(r *review.Report, path *field.Path, share *intstr.IntOrString, capped bool) int {
	switch {
	case share == nil:
		return 0
	case share.Type == intstr.Int:
		notNegative(r, path, &share.IntVal)
		return int(share.IntVal)
	}
	percent, err := strconv.Atoi(strings.TrimSuffix(share.StrVal, "%"))
	if err != nil || validation.IsValidPercent(share.StrVal) != nil {
		r.Invalid(path, share.StrVal, "must be a number or a percentage, as in 25%")
		return -1
	}
	if capped && percent > 100 {
		r.Invalid(path, share.StrVal, "must not be greater than 100%")
	}
	return percent
}

// validateAmounts refuses the negative quantities of a list.
func validateAmounts(r *review.Report, path *field.Path, amounts corev1.ResourceList) {
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		if amount := amounts[name]; amount.Sign() < 0 {
			r.Invalid(path.Key(string(name)), amount.String(), "must be greater than or equal to 0")
		}
	}
}

// validateRelativePath keeps a path inside its volume.
func validateRelativePath(r *review.Report, path *field.Path, value string) {
	if strings.HasPrefix(value, "/") {
		r.Invalid(path, value, "must be a relative path")
	}
	refuseBacksteps(r, path, value)
}

func refuseBacksteps(r *review.Report, path *field.Path, value string) {
	if slices.Contains(strings.Split(value, "/"), "..") {
		r.Invalid(path, value, "must not contain '..'")
	}
}
