package native

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/outrigger-project/outrigger/internal/native/layout"
)

// Parsing a quantity takes time and memory in proportion to its digits, written
// or implied, so the dozen bytes of 1e-999999999 could stall the server.
const (
	maxQuantityLength = 128
	maxExponentDigits = 3
)

var errHugeQuantity = fmt.Errorf("a quantity must have at most %d characters, and at most %d digits in its exponent", maxQuantityLength, maxExponentDigits)

func isQuantity(t reflect.Type) bool { return t == reflect.TypeFor[resource.Quantity]() }

func checkQuantity(text string) error {
	_, exponent, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "e")
	if len(text) > maxQuantityLength || len(strings.TrimLeft(exponent, "+-")) > maxExponentDigits {
		return errHugeQuantity
	}
	return nil
}

// checkQuantities checks every quantity in obj, which is meant to be a t.
func checkQuantities(t reflect.Type, obj map[string]any) error {
	return eachLeaf(t, obj, nil, func(t reflect.Type, value any) error {
		if text, ok := value.(string); ok && isQuantity(t) {
			return checkQuantity(text)
		}
		return nil
	})
}

// holdsQuantity reports whether a t can, so that other types are spared the check.
func holdsQuantity(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return holdsQuantity(t.Elem(), seen)
	case reflect.Struct:
		return isQuantity(t) || slices.ContainsFunc(layout.Fields(t), func(f layout.Field) bool { return holdsQuantity(f.Type, seen) })
	default:
		return false
	}
}
