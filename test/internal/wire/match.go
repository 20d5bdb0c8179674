package wire

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// Fields parses the inside of a YAML flow mapping.
func Fields(text string) map[string]any {
	return Decode("{" + text + "}")
}

// Decode parses an object in YAML or JSON.
func Decode(text string) map[string]any {
	obj, _ := parse(text).(map[string]any)
	return obj
}

// parse panics on bad text, which is a mistake in a test's source.
func parse(text string) (v any) {
	data, err := yaml.YAMLToJSONStrict([]byte(strings.ReplaceAll(text, "\t", " ")))
	if err == nil {
		err = json.Unmarshal(data, &v)
	}
	if err != nil {
		panic(fmt.Errorf("parse %s: %w", text, err))
	}
	return v
}

// Match returns the first way in which obj differs from a pattern, the inside
// of a YAML flow mapping:
//
//   - A mapping names only the fields that matter, and null is an absent field.
//   - A string that starts with ~ is a regular expression.
//   - A sequence matches item by item. If its first item is ..., each of the
//     others must match some item, in any order.
func Match(obj map[string]any, pattern string) error {
	return match("", obj, Fields(pattern))
}

func match(path string, got, want any) error {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			return matchFields(path, got, want)
		}
	case []any:
		if got, ok := got.([]any); ok {
			return matchItems(path, got, want)
		}
	case string:
		expr, isExpr := strings.CutPrefix(want, "~")
		if got, ok := got.(string); ok && (got == want || isExpr && regexp.MustCompile(expr).MatchString(got)) {
			return nil
		}
	default:
		if got == want {
			return nil
		}
	}
	return mismatch(path, got, want)
}

func matchFields(path string, got, want map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if err := match(path+"."+key, got[key], want[key]); err != nil {
			return err
		}
	}
	return nil
}

func matchItems(path string, got, want []any) error {
	if len(want) > 0 && want[0] == "..." {
		for _, item := range want[1:] {
			if !slices.ContainsFunc(got, func(g any) bool { return match(path, g, item) == nil }) {
				return fmt.Errorf("%s has no item like %s in %.600s", path, Encode(item), Encode(got))
			}
		}
		return nil
	}
	if len(got) != len(want) {
		return mismatch(path, got, want)
	}
	for i := range want {
		if err := match(fmt.Sprintf("%s[%d]", path, i), got[i], want[i]); err != nil {
			return err
		}
	}
	return nil
}

func mismatch(path string, got, want any) error {
	return fmt.Errorf("%s = %.600s, want %s", path, Encode(got), Encode(want))
}
