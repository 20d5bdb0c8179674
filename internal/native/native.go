// Package native serves kinds that have a Go type in k8s.io/api, apiextensions
// or metav1. It describes them, converts between their typed and unstructured
// forms, and lets their hooks be written against the type.
//
// It links only the types that its callers name. To support another, add it to
// gen/roots.go and run go generate.
package native

import (
	"context"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/outrigger-project/outrigger/installers"
)

//go:generate go run ./gen

// Format describes T. The schema is built anew on each call, so that only what
// the caller keeps stays in memory.
func Format[T any]() installers.Format {
	return format(reflect.TypeFor[T]())
}

func format(t reflect.Type) installers.Format {
	hasQuantities := sync.OnceValue(func() bool { return holdsQuantity(t, map[reflect.Type]bool{}) })
	return installers.Format{
		Schema: func() ([]byte, error) { return schemaOf(t) },
		Native: &installers.Native{
			Normalize: func(_ context.Context, obj *unstructured.Unstructured) ([]string, error) {
				if hasQuantities() {
					if err := checkQuantities(t, obj.Object); err != nil {
						return nil, err
					}
				}
				return normalize(t, obj)
			},
			DecodeProtobuf: func(_ context.Context, message []byte) (*unstructured.Unstructured, error) {
				return decodeProtobuf(t, message)
			},
		},
	}
}
