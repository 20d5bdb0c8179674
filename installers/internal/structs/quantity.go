package structs

import (
	"errors"
	"slices"
	"strings"
)

var errHugeQuantity = errors.New("a quantity must have at most 128 characters, and at most 3 digits in its exponent")

// MayStall reports whether a JSON value holds text that would be slow to parse as
// a quantity. That takes time in proportion to its digits, written or implied, so
// the dozen bytes of 1e-999999999 are enough.
func MayStall(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			if MayStall(member) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, MayStall)
	case string:
		text := strings.TrimSpace(value)
		suffix := strings.TrimLeft(text, "+-.0123456789")
		exponent := strings.TrimLeft(suffix, "eE+-")
		return len(text)-len(suffix) > 128 || len(exponent) > 3 && exponent != suffix && strings.Trim(exponent, "0123456789") == ""
	}
	return false
}
