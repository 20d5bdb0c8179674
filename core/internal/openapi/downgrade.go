package openapi

import (
	"slices"
	"strings"
)

const extensionPreserveUnknown = "x-kubernetes-preserve-unknown-fields"

// downgrade rewrites a v3 schema for v2. kubectl validates objects against the
// result, so wherever v2 or kubectl cannot express a rule, the result is looser:
// it must never refuse what the server accepts.
func downgrade(s object) object {
	out := object{}
	for key, value := range s {
		if carriesOver(key) {
			out[key] = value
		}
	}
	if name := referent(s); name != "" {
		out["$ref"] = "#/definitions/" + name
		return out
	}
	items, hasItems := s["items"].(object)
	values, hasValues := s["additionalProperties"].(object)
	properties, _ := s["properties"].(object)
	switch {
	case !plainType(s), s["type"] == "array" && !hasItems, nullable(s), nullable(items), nullable(values),
		s[extensionPreserveUnknown] == true, s["additionalProperties"] == true:
		delete(out, "type") // any value will do
	case hasItems:
		out["items"] = downgrade(items)
	case hasValues:
		out["additionalProperties"] = downgrade(values)
	case len(properties) > 0:
		downgraded := object{}
		for name, property := range properties {
			property, _ := property.(object)
			downgraded[name] = downgrade(property)
		}
		out["properties"] = downgraded
		if names := required(s, properties); len(names) > 0 {
			out["required"] = names
		}
	}
	return out
}

// carriesOver reports whether a keyword means the same in v2, and holds no schema.
func carriesOver(keyword string) bool {
	switch keyword {
	case "type", "format", "title", "description", "enum", "pattern", "multipleOf",
		"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
		"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		return true
	}
	return strings.HasPrefix(keyword, "x-")
}

// referent returns the model that s stands for, or "".
func referent(s object) string {
	if all, _ := s["allOf"].([]any); len(all) == 1 {
		s, _ = all[0].(object)
	}
	name, _ := s["$ref"].(reference)
	return string(name)
}

// plainType reports whether kubectl knows s's type. One that it does not know
// makes it refuse the whole document.
func plainType(s object) bool {
	name, _ := s["type"].(string)
	return slices.Contains([]string{"object", "array", "string", "integer", "number", "boolean"}, name)
}

func nullable(s object) bool { return s["nullable"] == true }

// required leaves out the fields that may be null, and those that the server
// fills in.
func required(s, properties object) []any {
	names, _ := s["required"].([]any)
	return slices.DeleteFunc(slices.Clone(names), func(name any) bool {
		key, _ := name.(string)
		property, _ := properties[key].(object)
		return nullable(property) || property["default"] != nil
	})
}
