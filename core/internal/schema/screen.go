package schema

import (
	"cmp"
	"math"
	"reflect"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
)

// screen passes the values that are plainly valid. The library, which builds a
// validator for every field of every object, judges the rest, and words the errors.
type screen struct {
	patterns sync.Map // from text to *regexp.Regexp, which is nil if it does not compile
	noRules  structural.ValueValidation
}

// passes takes the schema by value, as maps hold it: a pointer to that copy would escape.
func (sc *screen) passes(s structural.Structural, value any) bool {
	rules := cmp.Or(s.ValueValidation, &sc.noRules)
	if !isPlain(&s, rules) || len(rules.Enum) > 0 && !inEnum(rules.Enum, value) {
		return false
	}
	untyped := s.Type == "" && !s.XIntOrString
	switch value := value.(type) {
	case nil:
		return s.Nullable || untyped
	case bool:
		return s.Type == "boolean" || untyped
	case string:
		return (s.Type == "string" || s.Type == "") && sc.passesText(rules, value)
	case int64:
		return (s.Type == "integer" || s.Type == "number" || s.Type == "") && inRange(rules, float64(value))
	case float64:
		return (s.Type == "number" || untyped) && inRange(rules, value)
	case []any:
		return (s.Type == "array" || untyped) && between(rules.MinItems, len(value), rules.MaxItems) &&
			(s.Items == nil || !slices.ContainsFunc(value, func(item any) bool { return !sc.passes(*s.Items, item) }))
	case map[string]any:
		return (s.Type == "object" || untyped) && between(rules.MinProperties, len(value), rules.MaxProperties) && sc.passesFields(&s, rules, value)
	}
	return false
}

// isPlain reports whether the screen knows all of a schema's own keywords.
func isPlain(s *structural.Structural, rules *structural.ValueValidation) bool {
	is := func(i int, kind string) bool {
		return reflect.DeepEqual(rules.AnyOf[i], structural.NestedValueValidation{ForbiddenGenerics: structural.Generic{Type: kind}})
	}
	return len(rules.AllOf) == 0 && len(rules.OneOf) == 0 && rules.Not == nil && rules.MultipleOf == nil && !rules.UniqueItems &&
		(rules.Format == "" || s.Type != "") && (s.Type == "" || !s.XIntOrString) &&
		(len(rules.AnyOf) == 0 || s.XIntOrString && len(rules.AnyOf) == 2 && is(0, "integer") && is(1, "string"))
}

func inEnum(enum []structural.JSON, value any) bool {
	switch value.(type) {
	case string, int64, bool:
		return slices.Contains(enum, structural.JSON{Object: value})
	}
	return false
}

func (sc *screen) passesFields(s *structural.Structural, rules *structural.ValueValidation, fields map[string]any) bool {
	for _, name := range rules.Required {
		if _, ok := fields[name]; !ok {
			return false
		}
	}
	for name, value := range fields {
		property, declared := s.Properties[name]
		switch other := s.AdditionalProperties; {
		case declared:
		case other == nil || other.Structural == nil && other.Bool:
			continue
		case other.Structural == nil:
			return false
		default:
			property = *other.Structural
		}
		if !sc.passes(property, value) {
			return false
		}
	}
	return true
}

func (sc *screen) passesText(rules *structural.ValueValidation, text string) bool {
	return between(rules.MinLength, utf8.RuneCountInString(text), rules.MaxLength) &&
		(rules.Pattern == "" || sc.matches(rules.Pattern, text)) &&
		(rules.Format == "" || strfmt.Default.Validates(rules.Format, text))
}

func (sc *screen) matches(pattern, text string) bool {
	known, ok := sc.patterns.Load(pattern)
	if !ok {
		known, _ = regexp.Compile(pattern)
		sc.patterns.Store(pattern, known)
	}
	compiled, _ := known.(*regexp.Regexp)
	return compiled != nil && compiled.MatchString(text)
}

func between(least *int64, n int, most *int64) bool {
	return (least == nil || int64(n) >= *least) && (most == nil || int64(n) <= *most)
}

// inRange leaves to the library the bounds that it would round.
func inRange(rules *structural.ValueValidation, n float64) bool {
	within := func(bound *float64, exclusive bool, sign float64) bool {
		return bound == nil || *bound == math.Trunc(*bound) && math.Abs(*bound) < 1<<53 && (sign*n < sign**bound || n == *bound && !exclusive)
	}
	return within(rules.Minimum, rules.ExclusiveMinimum, -1) && within(rules.Maximum, rules.ExclusiveMaximum, +1)
}
