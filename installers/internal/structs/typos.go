package structs

import "strings"

// intendedTag returns the tag that an unknown key was probably meant to be. For
// the rest it returns nothing, since structs also carry other libraries' tags.
func intendedTag(key string) string {
	key = strings.ToLower(key)
	switch key {
	case "description", "desc", "help":
		return "doc"
	case "minimum", "maximum":
		return key[:3]
	case "minlen", "maxlen":
		return key[:3] + "Length"
	case "cel", "validation":
		return "rule"
	case "regex", "regexp":
		return "pattern"
	case "printcolumn":
		return "column"
	case "listmapkey", "listmapkeys":
		return "listKeys"
	case "required", "optional":
		return "the JSON option omitempty, without which a field is required"
	case "bson": // one letter from json
		return ""
	}
	for known := range strings.FieldsSeq("json doc default enum min max minLength maxLength minItems maxItems " +
		"pattern format rule message listType listKeys patchStrategy patchMergeKey column selectable") {
		if oneSlipApart(key, strings.ToLower(known)) {
			return known
		}
	}
	return ""
}

// oneSlipApart reports whether a and b differ by no more than one letter that is
// added, changed, or swapped with the next.
func oneSlipApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= 1
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]
	return swapped || a[1:] == b || a == b[1:] || a[1:] == b[1:]
}
