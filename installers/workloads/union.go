package workloads

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/internal/native/review"
)

// chosen returns the JSON names of the pointers that are set in a struct.
func chosen[Union any](union *Union) (names []string) {
	value := reflect.ValueOf(union).Elem()
	for i := range value.NumField() {
		if member := value.Field(i); member.Kind() == reflect.Pointer && !member.IsNil() {
			name, _, _ := strings.Cut(value.Type().Field(i).Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}

// exactlyOne checks a struct whose pointers are alternatives.
func exactlyOne[Union any](r *review.Report, path *field.Path, union *Union, what string) {
	names := chosen(union)
	if len(names) == 0 {
		r.Add(field.Required(path, "must specify a "+what))
		return
	}
	for _, name := range names[1:] {
		r.Add(field.Forbidden(path.Child(name), "may not specify more than 1 "+what))
	}
}
